"""Choose between the GPU and the CPU, and say in plain words why a GPU cannot be used."""

from collections.abc import Callable, Iterator
from typing import Any

import warp as wp

from .errors import MachineError

OLDEST_DRIVER = (13, 0)  # as a CUDA version
OLDEST_GPU = 75  # Turing
NO_GPU = "No NVIDIA card with a driver was found"
GO_ON = "Set the device to CPU, in PIAvatar's preferences, to go on"

Event = dict[str, Any]


def describe_cuda(driver: tuple[int, int] | None, gpus: dict[str, int]) -> str:
    """Why it cannot be used, or nothing. `gpus` has each one's architecture, by name."""
    if driver and driver < OLDEST_DRIVER:
        return "The NVIDIA driver is too old: version 580 or later is needed"
    if not gpus:
        return NO_GPU
    name = max(gpus, key=lambda name: gpus[name])
    if gpus[name] < OLDEST_GPU:
        return f"The {name} is too old: a GTX 16 or RTX 20 series card, or later, is needed"
    return ""


def cuda_problem() -> str:
    gpus = {gpu.name: gpu.arch for gpu in wp.get_cuda_devices()}
    return describe_cuda(wp.get_cuda_driver_version(), gpus)


def choose_device(wanted: str | None) -> wp.Device:
    """None takes the newest GPU if it can be used, and else the CPU."""
    if wanted != "cpu" and (problem := cuda_problem()):
        if wanted:
            raise MachineError(f"{problem}. {GO_ON}")
        wanted = "cpu"
    if wanted in (None, "cuda"):
        return max(wp.get_cuda_devices(), key=lambda gpu: gpu.arch)
    return wp.get_device(wanted)


def falling_back(
    attempt: Callable[[str], Iterator[Event]], gpu: str, may_fall_back: bool
) -> Iterator[Event]:
    """Run on a GPU. If that fails, start again on the CPU, or say how to."""
    try:
        yield from attempt(gpu)
    except RuntimeError as error:
        is_full = "allocate" in str(error) or "out of memory" in str(error)
        cause = "The GPU ran out of memory" if is_full else f"The GPU failed ({error})"
        if not may_fall_back:
            raise MachineError(f"{cause}. {GO_ON}") from error
        yield {"warning": f"{cause}, so the CPU was used", "device": "the CPU"}
        yield from attempt("cpu")


def on_best_device(
    attempt: Callable[[str], Iterator[Event]], wanted: str | None
) -> Iterator[Event]:
    """An attempt's events, after one that names the device."""
    device = choose_device(wanted)
    if device.is_cuda:
        yield {"device": f"the {device.name}"}
        yield from falling_back(attempt, device.alias, wanted is None)
        return
    yield {"device": "the CPU"}
    if wanted is None and (problem := cuda_problem()) != NO_GPU:
        yield {"warning": f"{problem}. The CPU was used"}
    yield from attempt("cpu")
