"""Set Blender's own Cloth up on a loose garment, pinned to an avatar and colliding with it."""

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.shot import Array
from ..bakes.evaluation import Evaluator
from ..bakes.modifier_stack import DEFORMERS
from ..bakes.record import shown_for
from ..common.hierarchy import is_follower, rig_of
from .splat_binding import bind, body_under, nearest_faces, surface_of

CLOTH, PIN_GROUP = "PIAvatar Cloth", "PIAvatar Pin"
PINNED_BAND = (0.08, 0.2)  # of the garment's height, from its top: fully pinned, and then free
SKIN_GAP = 0.004  # of the avatar's size, kept by the cloth and again by the body
MASS, STEPS, COLLISION_STEPS = 0.15, 12, 4  # Cloth's own settings, raised for fast limbs


def pin_weights(points: Array, gaps: Array, size: float) -> Array:
    """A garment hangs from its top: a waistband, a collar or shoulders. Where that fits, pin it."""
    drops = (points[:, 2].max() - points[:, 2]) / (np.ptp(points[:, 2]) or 1)
    weights = np.interp(drops, PINNED_BAND, (1, 0))
    closest = gaps[weights > 0].min()
    return weights * np.interp(gaps - closest, (0.04 * size, 0.08 * size), (1, 0))


def collide_with(obj: bpy.types.Object, gap: float) -> None:
    if not any(modifier.type == "COLLISION" for modifier in obj.modifiers):
        obj.modifiers.new("PIAvatar Collision", "COLLISION")
        obj.collision.thickness_outer, obj.collision.cloth_friction = gap, 2.0


def make_garment(context: bpy.types.Context, obj: bpy.types.Object, rig: bpy.types.Object) -> None:
    """Cloth that it has already is kept, with its settings and its pins."""
    scene = context.scene
    body = body_under(context, obj, rig)
    if not body:
        raise BakeError(
            f"'{obj.name}' is all of '{rig.name}': a garment has to be a mesh of its own"
        )
    if obj.library or obj.data.library or not obj.data.polygons:
        raise BakeError(f"'{obj.name}' cannot take Cloth: it has to be a local mesh, with faces")
    corners = surface_of(context, body)[2]
    with Evaluator(scene, context.view_layer) as evaluator:
        copy = evaluator.guide(obj)
        for modifier in [m for m in copy.modifiers if m.type not in DEFORMERS]:
            copy.modifiers.remove(modifier)
        evaluator.go_to(scene.frame_current)
        points = evaluator.world_positions(copy)
    size = float(np.ptp(corners, axis=(0, 1)).max())
    weights = pin_weights(points, nearest_faces(points, corners)[1], size)
    if rig_of(obj) != rig and not is_follower(obj):
        bind(context, obj, rig)

    obj.piavatar.tissue = "LOOSE"
    for mesh in body:
        for each in {mesh, shown_for(mesh)}:
            collide_with(each, SKIN_GAP * size)
    if any(modifier.type == "CLOTH" for modifier in obj.modifiers):
        return
    pins = obj.vertex_groups.new(name=PIN_GROUP)
    for vertex in np.nonzero(weights)[0]:
        pins.add([int(vertex)], weights[vertex], "REPLACE")
    cloth = obj.modifiers.new(CLOTH, "CLOTH")
    # Before subdivision and thickness, and after all that poses it.
    posing = [
        n for n, m in enumerate(obj.modifiers) if m.type in ("ARMATURE", "MIRROR", "MESH_CACHE")
    ]
    obj.modifiers.move(obj.modifiers.find(CLOTH), max(posing, default=is_follower(obj) - 1) + 1)
    cloth.settings.vertex_group_mass, cloth.settings.mass = pins.name, MASS
    cloth.settings.quality, cloth.collision_settings.collision_quality = STEPS, COLLISION_STEPS
    cloth.collision_settings.distance_min = SKIN_GAP * size
    cloth.point_cache.frame_start, cloth.point_cache.frame_end = scene.frame_start, scene.frame_end
