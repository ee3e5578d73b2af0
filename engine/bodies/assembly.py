"""Put a shot's bodies together as the solver's model and its state at the first frame."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from ..mpm import state
from ..shot import Array, Body, Shot
from .meshes import Mesh
from .prepared import Prepared, prepare
from .tables import KINDS, body_rows, table

CONTACTS_PER_SAMPLE = 3
IDENTITY_TURN = (0.0, 0.0, 0.0, 1.0)
START_OVERLAP = 0.15  # of a body's size: how deep an overlap at the first frame is recognised


@dataclass
class Member:
    """A body, and the rows that it has in each table."""

    prepared: Prepared
    rows: dict[str, slice]

    @property
    def index(self) -> int:
        return int(self.rows["bodies"].start)


@dataclass
class Assembly:
    members: list[Member]  # in the shot's order
    tables: dict[str, Array]  # the model, on the host
    model: Any
    state: Any
    meshes: dict[int, wp.Mesh]  # by body index
    up: Array  # (3,)


def size_of(body: Body) -> float:
    return Mesh(body.vertices, body.triangles).size()


def array_fields(struct: Any) -> dict[str, Any]:
    """The array types of a Warp struct's fields, by name."""
    return {name: field.type for name, field in struct.vars.items() if hasattr(field.type, "ndim")}


def blank_state(counts: Counter[str], device: wp.Device) -> Any:
    sizes = [
        (1, "clock contact_count"),
        (counts["bodies"], "falling stirred departed body_urgencies rolling_grips rolling_twists"),
        (counts["parts"], "parts joints part_impulses part_responses bone_shifts bone_moments"),
        (counts["cells"] * state.PARTICLES_PER_CELL, "offsets strains"),
        (counts["cells"], "guide_velocities"),
        (counts["node_bodies"], "node_velocities node_impulses node_urgencies"),
        (counts["samples"], "points"),
        (counts["patches"], "patch_targets patch_depths"),
        (counts["samples"] * state.TARGETS_PER_PATCH, "touches"),
        (counts["samples"] * CONTACTS_PER_SAMPLE * (counts["bodies"] > 1), "contacts"),
    ]
    blank = state.State()
    for size, names in sizes:
        for name in names.split():
            dtype = array_fields(state.State)[name].dtype
            setattr(blank, name, wp.zeros(size, dtype=dtype, device=device))
    return blank


def set_start(start: Any, members: list[Member], tables: dict[str, Array]) -> None:
    parts = table(state.PartState, len(tables["parts"]), turn=IDENTITY_TURN)
    node_velocities = np.zeros((len(start.node_velocities), 3), np.float32)
    depths = np.zeros(len(start.patch_depths), np.float32)
    falling, departed = np.zeros((2, len(members)), np.int32)
    for member in members:
        body, rows = member.prepared.body, member.rows
        depths[rows["patches"]] = START_OVERLAP * member.prepared.size
        if body.kind in ("SOFT", "RIGID"):
            parts["momentum"][rows["parts"]] = (
                tables["parts"]["mass"][rows["parts"]] * body.velocity
            )
            node_velocities[rows["node_bodies"]] = body.velocity
            falling[member.index] = not body.wait_for_touch
            departed[member.index] = True
    start.parts.assign(parts)
    start.node_velocities.assign(node_velocities)
    start.patch_depths.assign(depths)
    start.falling.assign(falling)
    start.departed.assign(departed)
    start.stirred.fill_(-2)
    start.patch_targets.fill_(-1)
    start.touches.assign(table(state.Touch, len(start.touches), step=-2))


def target_mesh(member: Member, deforms: bool, points: wp.array) -> wp.Mesh:
    sampling = member.prepared.sampling
    if sampling is None or not deforms:
        return member.prepared.mesh.to_warp(points.device)
    own_points = points[member.rows["samples"]]
    own_points.assign(sampling.mesh.vertices.astype(np.float32))
    triangles = wp.array(sampling.mesh.triangles.ravel(), dtype=wp.int32, device=points.device)
    return wp.Mesh(own_points, triangles)


def assemble(shot: Shot, device: wp.Device) -> Assembly:
    """Softer and smaller bodies come first, since a body's samples meet later bodies' meshes."""
    sizes = [size_of(body) for body in shot.bodies]
    kinds = [KINDS[body.kind] for body in shot.bodies]
    props = [
        size for size, kind in zip(sizes, kinds, strict=True) if kind in (state.SOFT, state.RIGID)
    ]
    counts: Counter[str] = Counter()
    pieces = defaultdict(list)
    placed = {}
    for index in np.lexsort((sizes, kinds)):
        prepared = prepare(shot.bodies[index], shot.quality, min(props, default=np.inf), device)
        rows: dict[str, slice] = defaultdict(lambda: slice(0, 0))
        for name, piece in body_rows(prepared, counts).items():
            pieces[name].append(piece)
            rows[name] = slice(counts[name], counts[name] + len(piece))
            counts[name] += len(piece)
        placed[index] = Member(prepared, rows)
    members = [placed[index] for index in range(len(placed))]
    tables = {name: np.concatenate(piece, dtype=piece[0].dtype) for name, piece in pieces.items()}

    start = blank_state(counts, device)
    set_start(start, members, tables)
    meshes = {}
    for member in members:
        if member.index > 0:
            deforms = tables["bodies"]["mesh_deforms"][member.index]
            meshes[member.index] = target_mesh(member, deforms, start.points)
            tables["bodies"]["mesh"][member.index] = meshes[member.index].id

    model = state.Model()
    for name, kind in array_fields(state.Model).items():
        if name in tables:
            setattr(model, name, wp.array(tables[name], dtype=kind.dtype, device=device))
        else:
            setattr(model, name, wp.empty((0,) * kind.ndim, dtype=kind.dtype, device=device))
    weight = np.linalg.norm(shot.gravity)
    up = -np.array(shot.gravity) / weight if weight else np.array([0.0, 0.0, 1.0])
    model.gravity, model.up = wp.vec3(*shot.gravity), wp.vec3(*up)
    model.sleeping, model.single_field = int(shot.sleeping), int(shot.single_field)
    return Assembly(members, tables, model, start, meshes, up)
