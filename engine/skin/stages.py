"""The kernels that put the rendered vertices in a time sample."""

import warp as wp

from ..bodies.prepared import Prepared
from ..runtime.arrays import Arrays, Launch
from ..runtime.graphs import Stage
from .arrays import FACE_PASSES
from .bulging import ROUNDS, add_threads, measure_volumes, raise_zones, share_volumes
from .creasing import RELAXATIONS, find_frames, find_neighbours, find_retreats, relax_folds
from .imprints import clear_faces, measure_faces
from .untangling import UNTANGLINGS, finish_untangling, measure_tangles, start_untangling, untangle
from .vertices import blend_layers, press_vertices, raise_vertices, record_vertices

ZONE_BLOCK = 16  # there are only a few hundred


def bulging_mesh(arrays: Arrays, prepared: Prepared) -> wp.Mesh:
    """Of its vertices as they are recorded."""
    skins, mesh = arrays.systems["skins"], prepared.mesh
    points = skins.risen[prepared.rows["vertices"]]
    points.assign(mesh.vertices.astype("f"))
    built = wp.Mesh(points, wp.array(mesh.triangles.ravel(), dtype=wp.int32, device=arrays.device))
    skins.meshes[prepared.rows["bodies"]].fill_(built.id)
    return built


def bulging_stage(arrays: Arrays, meshes: list[wp.Mesh], press: Launch) -> Stage:
    """Crease and press the skin, raise it by the volume that is missing, and do that again."""
    on = arrays.kernel
    relaxing = [on(relax_folds, "vertices", parity) for parity in range(2)]
    retreating = on(find_retreats, "vertices")
    folding = Stage(meshes, retreating, Stage(*relaxing, repeats=RELAXATIONS // 2), press)
    raising = Stage(on(raise_zones, "zones", block=ZONE_BLOCK), on(raise_vertices, "vertices"))
    rounds = (
        Stage(
            on(measure_volumes, "skin_faces", turn),
            on(add_threads, "zones", turn),
            on(share_volumes, "zones", turn, block=ZONE_BLOCK),
            raising,
            folding,
        )
        for turn in range(ROUNDS)
    )
    neighbours = on(find_neighbours, "zones", block=ZONE_BLOCK)
    return Stage(
        on(find_frames, "links"), neighbours, folding, *rounds, on(blend_layers, "vertices")
    )


def untangling_stage(arrays: Arrays) -> Stage:
    on, is_tangled = arrays.kernel, arrays.systems["skins"].is_tangled
    moving = on(untangle, "vertices")
    steps = (
        Stage(
            on(measure_tangles, "skin_faces", gives_up),
            moving,
            when=is_tangled,
            repeats=UNTANGLINGS,
        )
        for gives_up in (False, True)
    )
    return Stage(on(start_untangling, "vertices"), *steps, on(finish_untangling, "vertices"))


def skin_stages(
    arrays: Arrays, kind: int, with_contact: bool, bulging: list[wp.Mesh]
) -> list[Stage]:
    """They do nothing unless the clock asks for a time sample of that kind."""
    on, has_work = arrays.kernel, arrays.systems["skins"].face_passes
    press = on(press_vertices, "vertices", kind)
    pressing = bulging_stage(arrays, bulging, press) if bulging else press
    stages = [Stage(on(record_vertices, "vertices", kind), pressing)]
    for turn in range(FACE_PASSES * with_contact):
        measuring, clearing = (
            on(measure_faces, "facets", kind, turn),
            on(clear_faces, "vertices", kind, turn),
        )
        stages.append(Stage(measuring, clearing, when=has_work[turn : turn + 1]))
    return stages + ([untangling_stage(arrays)] if bulging else [])
