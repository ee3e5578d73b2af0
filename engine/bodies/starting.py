"""The solver's state at the first frame."""

from collections import Counter
from typing import Any

import numpy as np
import warp as wp

from ..mpm import state
from ..mpm.floors import NONE_TOUCHED
from ..shot import Array
from .members import Assembly, Member
from .rows import array_fields, table

FIRST_SLOTS, FIRST_CONTACTS, FIRST_PAIR_CONTACTS = 4, 4096, 1024  # pools grow from these
IDENTITY_TURN = (0.0, 0.0, 0.0, 1.0)
START_OVERLAP = 0.15  # of a body's size: how deep an overlap at the first frame is recognised
LONG_AGO = -2  # as a step
# The arrays of `State` that have a row for each row of a table.
ARRAYS = {
    "bodies": "falling stirred departed has_history faintness body_urgencies absent props "
    "recoveries last_floors is_astray blows shocks flesh_loads",
    "parts": "parts joints part_impulses part_responses buried",
    "bone_parts": "held_bones",
    "tissues": "offsets strains velocities gradients",
    "node_bodies": "node_velocities node_urgencies",
    "patches": "patch_slots patch_depths patch_clearances patch_changes",
    "vertices": "vertex_dents layers",
    "samples": "sample_clearances",
}
# And those that have a row of such for each lane.
LANE_ARRAYS = {
    "bodies": "floor_heights",
    "parts": "bone_shifts bone_moments jiggle_impulses floor_frictions",
    "node_bodies": "node_impulses",
}


def blank_state(counts: Counter[str], lanes: int, points: wp.array) -> Any:
    sizes: dict[str, Any] = {
        name: counts[rows] for rows, names in ARRAYS.items() for name in names.split()
    }
    sizes |= {"clock": 1, "contact_counts": lanes, "pair_contact_counts": lanes, "shortages": 3}
    sizes |= {"pairs": counts["pairs"], "near_pairs": counts["pairs"] + 1}
    for rows, names in LANE_ARRAYS.items():
        sizes |= dict.fromkeys(names.split(), (lanes, counts[rows]))
    sizes["buried"] = (counts["parts"], counts["bodies"])
    sizes["tangled"] = (2, *sizes["buried"])
    slots = min(FIRST_SLOTS, max(counts["shells"] - 1, 1))
    sizes["patch_targets"], sizes["touches"] = (
        (counts["patches"], slots),
        (counts["samples"], slots),
    )
    sizes["contacts"] = (lanes, FIRST_CONTACTS)
    sizes["pair_contacts"] = (2, lanes, FIRST_PAIR_CONTACTS * (counts["pairs"] > 0))
    blank = state.State()
    for name, kind in array_fields(state.State).items():
        if name != "points":
            setattr(blank, name, wp.zeros(sizes[name], dtype=kind.dtype, device=points.device))
    blank.points = points
    return blank


def start_afresh(arrays: dict[str, Array], member: Member, masses: Array) -> None:
    body, rows = member.prepared.body, member.rows
    for kind, names in ARRAYS.items():
        for name in names.split():
            arrays[name][rows[kind]] = 0
    parts = arrays["parts"][rows["parts"]]
    parts["turn"], parts["planted"] = IDENTITY_TURN, LONG_AGO
    arrays["stirred"][member.index] = LONG_AGO
    if body.kind in ("SOFT", "RIGID"):
        parts["momentum"] = masses[rows["parts"]] * body.velocity
        arrays["node_velocities"][rows["node_bodies"]] = body.velocity
        arrays["falling"][member.index] = not body.wait_for_touch
        arrays["departed"][member.index] = True


def allow_overlaps(assembly: Assembly) -> None:
    """Have the next substep look deep enough to find what already overlaps."""
    for member in assembly.members:
        if (rows := member.rows["patches"]).stop > rows.start:
            assembly.state.patch_depths[rows].fill_(START_OVERLAP * member.prepared.size)


def restart(assembly: Assembly, keeping: list[Member]) -> None:
    """Bodies that it is `keeping` go on as a pre-roll left them."""
    start = assembly.state
    arrays = {name: getattr(start, name).numpy() for name in " ".join(ARRAYS.values()).split()}
    for member in assembly.members:
        if member in keeping:
            arrays["stirred"][member.index] = 1  # awake until the first row is recorded
        else:
            start_afresh(arrays, member, assembly.tables["parts"]["mass"])
    arrays["patch_slots"][:] = 0
    arrays["last_floors"][:] = -np.inf
    for name, values in arrays.items():
        getattr(start, name).assign(np.array(values))
    allow_overlaps(assembly)
    start.jiggle_impulses.zero_()
    start.floor_heights.fill_(NONE_TOUCHED)
    start.tangled.zero_()
    start.patch_targets.fill_(-1)
    for name, kind in (("touches", state.Touch), ("pairs", state.Pair)):
        rows = getattr(start, name)
        if rows.size:
            rows.assign(table(kind, rows.size, step=LONG_AGO).reshape(rows.shape))
