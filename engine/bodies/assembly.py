"""Put a shot's bodies together as the solver's model and its state at the first frame."""

from collections import Counter, defaultdict

import numpy as np
import warp as wp

from ..geometry import up_from
from ..limits import MOST_PARTICLES, require_at_most
from ..mpm import state
from ..mpm.crew import lanes_for
from ..shot import Array, Body, Shot
from .guide_frames import FLOOR_ZONE
from .limbs import limb_shells
from .looping import with_loop_as_lead_in
from .members import Assembly, Member
from .meshes import Mesh
from .prepared import prepare
from .rows import Tables, array_fields, table
from .sampling import without_slivers
from .starting import blank_state, restart
from .tables import KINDS, body_rows


def size_of(body: Body) -> float:
    return Mesh(body.vertices, body.triangles).size()


def is_first_met(first: Member, members: list[Member], up: Array) -> bool:
    """Whether anything looks for the first body. If not, no mesh of it need follow its flesh."""
    own = first.prepared
    heights = own.body.vertices @ up
    walks = own.body.kind == "AVATAR" and not own.body.can_go_limp
    floor = heights.min() + FLOOR_ZONE * own.size if walks else -np.inf
    for other in (member.prepared for member in members if member != first):
        if other.body.kind == "AVATAR":
            return True
        if other.sampling and (count := other.sampling.spike_count):
            spikes = other.sampling.blend[-count:] @ other.body.vertices
            if other.moves or (spikes @ up).max() > floor:
                return True
    return False


def build_shells(members: list[Member], tables: Tables, points: wp.array, up: Array) -> None:
    """Add the tables of what samples collide with, and give each member its meshes."""
    shells = [(index, 0) for index in range(len(members))]
    patch_limbs: list[int] = []
    for member in members:
        is_met = member.index > 0 or is_first_met(member, members, up)
        prepared, rows = member.prepared, member.rows
        if is_met and not prepared.deforms:
            member.meshes = [without_slivers(prepared.mesh).to_warp(points.device)]
        if prepared.deforms and prepared.sampling:
            surface = prepared.sampling.mesh
            pieces = [surface.triangles] * is_met
            limbs: list[Array] = []
            if prepared.body.touches_itself:
                patches = tables["patches"][rows["patches"]]
                limbs, can_touch = limb_shells(prepared, patches["sample"] - rows["samples"].start)
                patches["end_limb"] = len(patch_limbs) + np.cumsum(can_touch.sum(axis=1))
                patches["first_limb"] = patches["end_limb"] - can_touch.sum(axis=1)
                patch_limbs += list(len(shells) + np.nonzero(can_touch)[1])
            own_points = points[rows["samples"]]
            own_points.assign(surface.vertices.astype(np.float32))
            member.meshes = [
                wp.Mesh(own_points, wp.array(faces.ravel(), dtype=wp.int32, device=points.device))
                for faces in pieces + limbs
            ]
            shells += [(member.index, mesh.id) for mesh in member.meshes[len(pieces) :]]
        if is_met:
            shells[member.index] = (member.index, member.meshes[0].id)
    bodies, meshes = zip(*shells, strict=True)
    tables["shells"] = table(state.Shell, len(shells), body=bodies, mesh=meshes)
    tables["patch_limbs"] = np.array(patch_limbs, np.int32)


def assemble(shot: Shot, device: wp.Device) -> Assembly:
    """Softer and smaller bodies come first, since a body's samples meet later bodies' meshes."""
    sizes = [size_of(body) for body in shot.bodies]
    kinds = [KINDS[body.kind] for body in shot.bodies]
    props = [
        size for size, kind in zip(sizes, kinds, strict=True) if kind in (state.SOFT, state.RIGID)
    ]
    counts: Counter[str] = Counter()
    pieces = defaultdict(list)
    placed, particles = {}, 0
    for index in np.lexsort((sizes, kinds)):
        body = with_loop_as_lead_in(shot.bodies[index], shot)
        prepared = prepare(body, shot.quality, min(props, default=np.inf), device)
        rows: dict[str, slice] = defaultdict(lambda: slice(0, 0))
        for name, piece in body_rows(prepared, counts).items():
            pieces[name].append(piece)
            rows[name] = slice(counts[name], counts[name] + len(piece))
            counts[name] += len(piece)
        particles += len(prepared.solid.masses) if prepared.solid else 0
        require_at_most(f"With '{body.name}', the shot", particles, MOST_PARTICLES, "particles")
        placed[index] = Member(prepared, rows)
    members = [placed[index] for index in range(len(placed))]
    tables = {name: np.concatenate(piece, dtype=piece[0].dtype) for name, piece in pieces.items()}

    has_contact = len(members) > 1 or shot.bodies[0].touches_itself
    lanes = lanes_for(device, counts["samples"], shot.threads)
    start = blank_state(counts, has_contact, lanes, device)
    up = up_from(shot.gravity)
    build_shells(members, tables, start.points, up)

    model = state.Model()
    for name, kind in array_fields(state.Model).items():
        if name in tables:
            setattr(model, name, wp.array(tables[name], dtype=kind.dtype, device=device))
        else:
            setattr(model, name, wp.empty((0,) * kind.ndim, dtype=kind.dtype, device=device))
    model.up = wp.vec3(*up)
    model.sleeping, model.single_field = int(shot.sleeping), int(shot.single_field)
    assembly = Assembly(members, tables, model, start, up)
    restart(assembly, keeping=[])
    return assembly
