"""Put a forest with wind in the place of a scatter's instances."""

import uuid
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix

from ....engine.shot import Array
from ....engine.trees.stands import choose_variants, typical_placement
from ....engine.trees.wind_bake import WindBake
from ...bakes.clearing import clear_bakes, own_modifiers
from ...bakes.influence import influence_of, set_input, strength_input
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
        obj.matrix_world = Matrix((typical_placement(stand.matrices) @ matrix).tolist())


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
            obj.matrix_world = moved @ Matrix((typical_placement(stand.matrices) @ matrix).tolist())
    return variants


def hide_instances(host: bpy.types.Object, are_instances: bool) -> None:
    if instances_collection(host) or not are_instances:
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


def plant_forest(
    hosts: list[bpy.types.Object],
    stands: list[Stand],
    bakes: list[Baked | None],
    scene: bpy.types.Scene,
    inputs: list[str],
) -> None:
    """Stands with no bake stay still. It replaces the hosts' earlier bakes."""
    lead, are_instances = hosts[0], may_scatter(hosts[0])
    main = max(filter(None, bakes), key=lambda baked: baked.bake.rig.stance.height)
    clear_bakes(hosts)
    columns, yaws = [], []
    for number, (stand, baked) in enumerate(zip(stands, bakes, strict=True)):
        turns, count = (
            stand.matrices @ np.linalg.inv(typical_placement(stand.matrices)),
            len(stand.matrices),
        )
        root, chosen = np.eye(4)[3], (np.zeros(1), np.zeros(count, int), np.zeros(count))
        if baked:
            stance, (x, y, _) = baked.bake.rig.stance, baked.bake.wind.direction
            root = np.linalg.solve(stance.to_rig, np.r_[stance.root, 1])
            root[:3] /= baked.pieces[0].unit
            chosen = choose_variants(turns[:, :3, :3], np.arctan2(y, x))
        yaws.append(chosen[0])
        columns.append(((turns @ root)[:, :3], np.full(count, number), *chosen[1:], stand.matrices))
    roots, numbers, variants, rests, matrices = map(np.concatenate, zip(*columns, strict=True))
    places = scene.unit_settings.scale_length * (roots - roots.mean(axis=0))
    own = {STAND: numbers, VARIANT: variants, YAW: rests, PLACE: places}
    forest = new_table(f"{lead.name} Forest", roots, **own)
    set_attribute(forest.data, MATRIX, "FLOAT4X4", matrices.swapaxes(1, 2))

    frames, take = frames_of(main.bake), uuid.uuid4().hex[:8]
    for host, stored in zip(hosts, inputs, strict=True):
        record = start_record(host, Take(frames, take, stored))
        record["forest"], record["generated"], record["loops"] = (
            len(roots),
            forest,
            main.bake.weather.is_steady,
        )
        if host != lead:
            record["lead"] = lead
        hide_instances(host, are_instances)
    adopt(lead, forest, scene, Take(frames, take, inputs[0]))
    note_findings(main.bake, main.pieces[0], record_of(lead))
    record_of(lead).update(dict.fromkeys((BRANCHES, PLANTS, STILL), b""))
    if len(hosts) == 1:
        forest.parent, forest.matrix_parent_inverse = lead, lead.matrix_world.inverted_safe()
    modifier = add_modifier(forest, "NODES", 0)
    for baked in filter(None, bakes):
        attach_wind(baked.bake, baked.pieces, scene, "GEOMETRY_NODES")
    shown = [
        (make_variants(stand, baked, own_yaws) if baked else [stand.pieces], baked and baked.bake)
        for stand, baked, own_yaws in zip(stands, bakes, yaws, strict=True)
    ]
    modifier.node_group = forest_nodes(lead.name, shown)
    for obj in (obj for own, _ in shown for pieces in own for obj, _ in pieces):
        for wind in own_modifiers(obj):
            drive(*strength_input(wind), "strength", strength=influence_of(forest))
    if lead.hide_viewport and forest.name in bpy.context.view_layer.objects:
        forest.select_set(True)
        bpy.context.view_layer.objects.active = forest
