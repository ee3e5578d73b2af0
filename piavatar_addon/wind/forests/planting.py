"""Put a forest with wind in the place of a scatter's instances."""

import uuid
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ....engine.shot import Array
from ....engine.trees.stands import choose_variants
from ....engine.trees.wind_bake import WindBake
from ...bakes.clearing import clear_bakes, own_modifiers
from ...bakes.influence import set_input, strength_input
from ...bakes.point_cache import add_modifier
from ...bakes.record import RECORD, Take, adopt, modifier_of, record_of, start_record
from ...bakes.shape_keys import hide
from ...common.fcurves import drive
from ...common.meshes import set_attribute
from ..gusting import new_table
from ..playback import IN_FOREST
from ..reading import Piece
from ..selection import (
    BRANCHES,
    PLANTS,
    STILL,
    instances_collection,
    may_scatter,
    scatters_particles,
)
from ..write_back import attach_wind, frames_of, note_findings
from .instancing import MATRIX, PLACE, STAND, VARIANT, YAW, forest_nodes, without_instances
from .scatters import Placed, Stand

APART = 7.3  # heights between variants, which sets their phases


@dataclass
class Baked:
    bake: WindBake
    pieces: list[Piece]


def place_model(stand: Stand) -> None:
    """Where its pieces are baked."""
    for obj, matrix in stand.pieces:
        obj.matrix_world = Matrix((stand.model @ matrix).tolist())


def make_variants(stand: Stand, baked: Baked, yaws: Array) -> list[Placed]:
    """Hidden copies of the baked pieces, turned so that each leans for its own heading."""
    for piece in baked.pieces:
        set_input(modifier_of(piece.obj), IN_FOREST, 1.0)
        piece.obj.animation_data_clear()
        del piece.obj[RECORD]
    variants = [stand.pieces, *([(o.copy(), m) for o, m in stand.pieces] for _ in yaws[1:])]
    step = APART * baked.bake.rig.stance.height / baked.pieces[0].unit
    for number, (pieces, yaw) in enumerate(zip(variants, yaws, strict=True)):
        moved = Matrix.Translation((number * step, 0, 0)) @ Matrix.Rotation(yaw, 4, "Z")
        for obj, matrix in pieces:
            obj.matrix_world = moved @ Matrix((stand.model @ matrix).tolist())
    return variants


def hide_instances(host: bpy.types.Object) -> None:
    if instances_collection(host) or not may_scatter(host):
        hide(host)
        return
    record = record_of(host)
    record["particles"] = {}
    for modifier in filter(scatters_particles, host.modifiers):
        record["particles"][modifier.name] = (modifier.show_viewport, modifier.show_render)
        modifier.show_viewport = modifier.show_render = False
    if any(modifier.type == "NODES" for modifier in host.modifiers):
        last = add_modifier(host, "NODES", len(host.modifiers), "clearing_modifier")
        last.node_group = without_instances(host.name)


def placed(stand: Stand, baked: Baked | None) -> tuple[Array, ...]:
    """What `choose_variants` gives, and (N, 3) roots in the world."""
    count = len(stand.matrices)
    if baked is None:
        return np.zeros(1), np.zeros(count, int), np.zeros(count), stand.matrices[:, :3, 3]
    turns = stand.matrices @ np.linalg.inv(stand.model)
    stance, (x, y, _) = baked.bake.rig.stance, baked.bake.wind.direction
    root = stance.root_in(stance.to_rig) / baked.pieces[0].unit
    roots = turns[:, :3, :3] @ root + turns[:, :3, 3]
    return *choose_variants(turns[:, :3, :3], np.arctan2(y, x)), roots


def forest_points(
    name: str, stands: list[Stand], bakes: list[Baked | None], unit: float
) -> tuple[bpy.types.Object, tuple[Array, ...]]:
    """A point for each instance, and the turns of each stand's variants."""
    yaws, *columns = zip(*map(placed, stands, bakes), strict=True)
    variants, rests, roots = map(np.concatenate, columns)
    numbers = np.repeat(np.arange(len(stands)), [len(stand.matrices) for stand in stands])
    places = unit * (roots - roots.mean(axis=0))
    forest = new_table(
        name, roots, **{STAND: numbers, VARIANT: variants, YAW: rests, PLACE: places}
    )
    matrices = np.concatenate([stand.matrices for stand in stands])
    set_attribute(forest.data, MATRIX, "FLOAT4X4", matrices.swapaxes(1, 2))
    return forest, yaws


def record_forest(
    hosts: list[bpy.types.Object], forest: bpy.types.Object, main: Baked, inputs: list[str]
) -> None:
    """The panel shows what was found of the `main` stand."""
    lead, frames, take = hosts[0], frames_of(main.bake), uuid.uuid4().hex[:8]
    for host, stored in zip(hosts, inputs, strict=True):
        record = start_record(host, Take(frames, take, stored))
        record["forest"], record["generated"] = len(forest.data.vertices), forest
        record["loops"] = main.bake.weather.is_steady
        if host != lead:
            record["lead"] = lead
        hide_instances(host)
    adopt(lead, forest, bpy.context.scene, Take(frames, take, inputs[0]))
    note_findings(main.bake, main.pieces[0], record_of(lead))
    record_of(lead).update(dict.fromkeys((BRANCHES, PLANTS, STILL), b""))


def plant_forest(
    hosts: list[bpy.types.Object], stands: list[Stand], bakes: list[Baked | None], inputs: list[str]
) -> None:
    """In the current scene, in place of the hosts' earlier bakes. Stands with none stay still."""
    lead, scene = hosts[0], bpy.context.scene
    main = max(filter(None, bakes), key=lambda baked: baked.bake.rig.stance.height)
    clear_bakes(hosts)
    forest, yaws = forest_points(f"{lead.name} Forest", stands, bakes, main.pieces[0].unit)
    record_forest(hosts, forest, main, inputs)
    if len(hosts) == 1:
        forest.parent, forest.matrix_parent_inverse = lead, lead.matrix_world.inverted_safe()
    modifier = add_modifier(forest, "NODES", 0)
    for baked in filter(None, bakes):
        attach_wind(baked.bake, baked.pieces, scene, "GEOMETRY_NODES")
    shown = [
        (make_variants(stand, baked, own_yaws), baked.bake) if baked else ([stand.pieces], None)
        for stand, baked, own_yaws in zip(stands, bakes, yaws, strict=True)
    ]
    modifier.node_group = forest_nodes(lead.name, shown)
    for obj in (obj for own, _ in shown for pieces in own for obj, _ in pieces):
        for wind in own_modifiers(obj):
            drive(*strength_input(wind), "strength", strength=strength_input(modifier))
    bpy.context.view_layer.update()
    if lead.hide_viewport and forest.name in bpy.context.view_layer.objects:
        forest.select_set(True)
        bpy.context.view_layer.objects.active = forest
