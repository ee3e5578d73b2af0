"""The arrays that hold as many contacts as a shot turns out to have.

A kernel cannot allocate. One that finds no room notes how much it wanted, and the frame is then
simulated again from its start with more, so no contact is ever lost.
"""

from typing import Any

import warp as wp

from ..shot import Array
from .state import CONTACTS, PAIR_CONTACTS, SLOTS

# Each grows along its last axis. New slots are empty, and new touches are of no shell.
POOLS = {
    "patch_targets": SLOTS,
    "touches": SLOTS,
    "contacts": CONTACTS,
    "pair_contacts": PAIR_CONTACTS,
}
HEADROOM = 2


def resize(state: Any, name: str, size: int) -> None:
    old = getattr(state, name)
    new = wp.zeros((*old.shape[:-1], size), dtype=old.dtype, device=old.device)
    values = new.numpy()
    if POOLS[name] == SLOTS:
        (values["target"] if name == "touches" else values)[...] = -1
    kept = min(size, old.shape[-1])
    values[..., :kept] = old.numpy()[..., :kept]
    new.assign(values)
    setattr(state, name, new)


def grow(state: Any, shortages: Array) -> None:
    for name, kind in POOLS.items():
        if shortages[kind]:
            resize(state, name, HEADROOM * int(shortages[kind]))
