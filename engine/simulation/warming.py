"""Do ahead of the first job all that needs no shot: import, compile and load."""

import gc
import importlib
import sys
from collections.abc import Iterator
from dataclasses import replace

import warp as wp

from ..runtime.protocol import Home
from ..runtime.threads import GPU_BLOCK
from .baking import Baking
from .device_choice import likely_card
from .digests import engine_digest
from .trial_shot import trial_shot

ENGINE = __name__.rsplit(".", 2)[0]
RARER = ("trees.tasks", "simulation.grove", "simulation.matching")  # than a shot of bodies
COARSE = 0.04  # m between particles


def load_kernels(device: str) -> Iterator[None]:
    """All that have been imported. One module at a time leaves the artist the other cores."""
    files = [module for name, module in sys.modules.copy().items() if name.startswith(ENGINE)]
    kernels = [each for file in files for each in vars(file).values() if type(each) is wp.Kernel]
    for module in dict.fromkeys(kernel.module for kernel in kernels):
        wp.force_load(device, [module], None if device == "cpu" else GPU_BLOCK)
        yield


def warm_up(device: str | None, home: Home) -> Iterator[None]:
    """A job may come between any two of its steps."""
    engine_digest()
    yield
    card = likely_card(device, home)
    yield from load_kernels("cpu")
    # Libraries load some of their parts only when those are first called.
    Baking(replace(trial_shot(COARSE), device="cpu")).step()
    if card:
        yield from load_kernels(card.device)
    home.compiled.touch()
    for name in RARER:
        yield
        importlib.import_module(f"{ENGINE}.{name}")
    yield from load_kernels("cpu")
    gc.collect()
    gc.freeze()
