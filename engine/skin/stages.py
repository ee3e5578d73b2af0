"""The kernels that put the rendered vertices in a time sample."""

from functools import partial

import warp as wp

from ..bodies.prepared import Prepared
from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from .bulging import ROUNDS, add_threads, measure_volumes, raise_zones, share_volumes
from .creasing import RELAXATIONS, find_neighbours, find_retreats, relax_folds
from .imprints import FACE_PASSES, clear_faces, measure_faces
from .untangling import UNTANGLINGS, finish_untangling, measure_tangles, start_untangling, untangle
from .vertices import blend_layers, press_vertices, raise_vertices, record_vertices


def bulging_mesh(arrays: Arrays, prepared: Prepared) -> wp.Mesh:
    """Of its vertices as they are recorded."""
    skins, mesh = arrays.systems["skins"], prepared.mesh
    points = skins.risen[prepared.rows["vertices"]]
    points.assign(mesh.vertices.astype("f"))
    built = wp.Mesh(points, wp.array(mesh.triangles.ravel(), dtype=wp.int32, device=arrays.device))
    skins.meshes[prepared.rows["bodies"]].fill_(built.id)
    return built


def bulging_stages(arrays: Arrays, meshes: list[wp.Mesh], press: Stage) -> list[Stage]:
    """Crease and press the skin, raise it by the volume that is missing, and do that again."""
    on = arrays.kernel
    folding = [
        Stage(lambda _: [mesh.refit() for mesh in meshes]),
        Stage(on(find_retreats, "vertices"), is_parallel=True),
        Stage(*(on(relax_folds, "vertices", turn) for turn in range(RELAXATIONS))),
        press,
    ]
    stages = [Stage(on(find_neighbours, "zones")), *folding]
    for turn in range(ROUNDS):
        sharing = [on(add_threads, "zones", turn), on(share_volumes, "zones", turn)]
        stages += [
            Stage(on(measure_volumes, "skin_faces", turn), is_parallel=True),
            Stage(*sharing, on(raise_zones, "zones")),
            Stage(on(raise_vertices, "vertices"), is_parallel=True),
            *folding,
        ]
    return [*stages, Stage(on(blend_layers, "vertices"))]


def untangling_stages(arrays: Arrays) -> list[Stage]:
    on, is_tangled = arrays.kernel, arrays.systems["skins"].is_tangled.numpy()  # on a CPU, a view
    steps = (
        Stage(
            on(measure_tangles, "skin_faces", gives_up),
            on(untangle, "vertices"),
            is_due=lambda: bool(is_tangled[0]),
            repeats=UNTANGLINGS,
        )
        for gives_up in (False, True)
    )
    start, finish = (Stage(on(each, "vertices")) for each in (start_untangling, finish_untangling))
    return [start, *steps, finish]


def skin_stages(
    arrays: Arrays, kind: int, with_contact: bool, bulging: list[wp.Mesh]
) -> list[Stage]:
    """They do nothing unless the clock asks for a time sample of that kind."""
    on, skins = arrays.kernel, arrays.systems["skins"]
    clock, face_pass = skins.clock.numpy(), skins.face_pass.numpy()  # on a CPU, views

    def is_due(turn: int = 0) -> bool:
        return bool(clock["recording"][0] == kind and face_pass[0] >= turn)

    press = Stage(on(press_vertices, "vertices", kind), is_parallel=True, is_due=is_due)
    stages = [Stage(on(record_vertices, "vertices", kind), is_parallel=True, is_due=is_due)]
    stages += bulging_stages(arrays, bulging, press) if bulging else [press]
    for turn in range(FACE_PASSES * with_contact):
        has_work = partial(is_due, turn)
        stages += [
            Stage(on(measure_faces, "facets", kind, turn), is_parallel=True, is_due=has_work),
            Stage(on(clear_faces, "vertices", kind, turn), is_due=has_work),
        ]
    return stages + (untangling_stages(arrays) if bulging else [])
