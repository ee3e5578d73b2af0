"""Put a shot's bodies together as the solver's model and its state at the first frame."""

import itertools
from collections import Counter, defaultdict

import numpy as np
import warp as wp

from ..geometry.vectors import up_from
from ..limits import MOST_PARTICLES, require_at_most
from ..mpm import state
from ..mpm.crew import lanes_for
from ..shot import Array, Shot
from .faces import bound_rows, face_rows, in_tree_order
from .guide_frames import FLOOR_ZONE
from .limbs import limb_shells
from .looping import with_loop_as_lead_in
from .members import Assembly, Member
from .meshes import Mesh
from .prepared import Prepared, prepare
from .rows import Tables, array_fields, table
from .sampling import without_slivers
from .simplifying import simplified
from .spikes import FleshRange
from .starting import blank_state, restart
from .tables import KINDS, body_rows

ROAMING_SPEED = 15.0  # m/s, that flesh which is free may average over a shot
SAMPLES_PER_PROP = 300  # that are as much work as a rigid prop is


def is_looked_for(first: Member, members: list[Member], up: Array) -> bool:
    """Whether anything looks for that body. If not, no mesh of it need follow its flesh."""
    own = first.prepared
    heights = own.body.vertices @ up
    walks = own.body.kind == "AVATAR" and not own.body.can_go_limp
    floor = heights.min() + FLOOR_ZONE * own.size if walks else -np.inf
    for other in (member.prepared for member in members if member != first):
        if other.solid:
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
    hard = {}
    for member in members:
        prepared, rows = member.prepared, member.rows
        is_met = not prepared.solid or is_looked_for(member, members, up)
        if not prepared.deforms:
            hard[member.index] = in_tree_order(
                without_slivers(simplified(prepared.mesh, points.device))
            )
            member.meshes = [hard[member.index].to_warp(points.device)]
        elif prepared.sampling:
            surface = prepared.sampling.mesh
            if not prepared.solid:
                hard[member.index] = surface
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
    add_pairs(hard, tables)


def add_pairs(hard: dict[int, Mesh], tables: Tables) -> None:
    """The pairs of hard bodies, given by index, that have a prop in them, and what those need."""
    bodies, shells = tables["bodies"], tables["shells"]
    pairs = np.array(list(itertools.combinations(sorted(hard), 2)), np.int32).reshape(-1, 2)
    pairs = pairs[bodies["kind"][pairs[:, 0]] == state.RIGID]
    for index, mesh in hard.items():
        shells["face_size"][index] = mesh.face_size()
    # The finer mesh is the one that is walked, since small faces have few others near them.
    sizes = np.where(bodies["mesh_deforms"], np.inf, shells["face_size"][: len(bodies)])[pairs]
    tables["pairs"] = pairs = np.where(sizes[:, 1:] < sizes[:, :1], pairs[:, ::-1], pairs)
    rows: dict[str, list[Array]] = {"faces": [], "bounds": []}
    for index in np.unique(pairs):
        mesh, deforms = hard[index], bool(bodies["mesh_deforms"][index])
        shells["first_face"][index] = sum(map(len, rows["faces"]))
        shells["first_bound"][index] = sum(map(len, rows["bounds"]))
        rows["faces"].append(face_rows(mesh, deforms))
        if not deforms:
            rows["bounds"].append(bound_rows(mesh, index in pairs[:, 0]))
            shells["bound_count"][index] = len(rows["bounds"][-1])
    tables |= {
        name: np.concatenate(each, dtype=each[0].dtype) for name, each in rows.items() if each
    }


def widen(flesh: FleshRange, prepared: Prepared, shot: Shot) -> None:
    """To hold that body too, wherever it is animated, knocked or thrown."""
    body, matrices = prepared.body, prepared.animation.matrices[:, prepared.rig.bones]
    joints = np.einsum("tbij,bj->tbi", matrices[..., :3], prepared.rig.joints) + matrices[..., 3]
    points, reach = np.r_[joints.reshape(-1, 3), body.vertices], 2 * prepared.size
    if body.kind == "SOFT" or body.can_go_limp:
        reach += (np.linalg.norm(body.velocity) + ROAMING_SPEED) * shot.frame_count / shot.fps
    flesh.spacing = min(flesh.spacing, prepared.spacing)
    flesh.low = np.minimum(flesh.low, points.min(axis=0) - reach)
    flesh.high = np.maximum(flesh.high, points.max(axis=0) + reach)


def assemble(shot: Shot, device: wp.Device) -> Assembly:
    """Flesh comes first, then rigid props, and then colliders."""
    counts: Counter[str] = Counter()
    pieces = defaultdict(list)
    placed, particles, flesh = {}, 0, FleshRange()
    for index in np.argsort([KINDS[body.kind] for body in shot.bodies], kind="stable"):
        body = with_loop_as_lead_in(shot.bodies[index], shot)
        prepared = prepare(body, shot.quality, flesh, device)
        if prepared.solid:
            widen(flesh, prepared, shot)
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

    props = sum(body.kind == "RIGID" for body in shot.bodies)
    lanes = lanes_for(device, counts["samples"] + SAMPLES_PER_PROP * props, shot.threads)
    up, points = up_from(shot.gravity), wp.zeros(counts["samples"], dtype=wp.vec3, device=device)
    build_shells(members, tables, points, up)
    counts["pairs"], counts["shells"] = len(tables["pairs"]), len(tables["shells"])
    start = blank_state(counts, lanes, points)

    model = state.Model()
    for name, kind in array_fields(state.Model).items():
        if len(tables.get(name, ())):
            setattr(model, name, wp.array(tables[name], dtype=kind.dtype, device=device))
        else:
            setattr(model, name, wp.empty((0,) * kind.ndim, dtype=kind.dtype, device=device))
    model.up = wp.vec3(*up)
    model.sleeping, model.single_field = int(shot.sleeping), int(shot.single_field)
    assembly = Assembly(members, tables, model, start, up)
    restart(assembly, keeping=[])
    return assembly
