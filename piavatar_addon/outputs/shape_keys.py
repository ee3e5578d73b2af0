"""Play a mesh's bake as shape keys: one for each row that differs from the animation."""

import bpy
import numpy as np

from ...engine.shot import Array
from ..bake_record import INFLUENCE, KEY_PREFIX, RECORD, adopt, remove_drivers, start_record
from ..stand_ins import StandIns, entry_index
from .curves import HOLD, drive
from .mesh_bake import MeshBake


def takes_shape_keys(obj: bpy.types.Object) -> bool:
    """Keys come before every modifier, cannot join a linked mesh, and are shared with its users."""
    mesh = obj.data
    if mesh.library or mesh.override_library or mesh.users - mesh.use_fake_user > 1:
        return False
    if mesh.shape_keys and (not mesh.shape_keys.use_relative or obj.show_only_shape_key):
        return False
    return entry_index(obj) == 0


def generate_copy(obj: bpy.types.Object, scene: bpy.types.Scene, frames: range) -> bpy.types.Object:
    """A copy with the modifiers before the bake applied, which is shown in the object's place."""
    with StandIns(scene, bpy.context.view_layer) as stand_ins:
        base = stand_ins.base(obj)
        stand_ins.go_to(frames[0])
        depsgraph = stand_ins.view_layer.depsgraph
        mesh = bpy.data.meshes.new_from_object(
            stand_ins.evaluated(base), preserve_all_data_layers=True, depsgraph=depsgraph
        )
    copy = obj.copy()
    copy.data, copy.name, mesh.name = mesh, f"{obj.name} Baked", f"{obj.data.name} Baked"
    copy.show_only_shape_key = False
    copy.piavatar.role = "NONE"
    copy.pop(INFLUENCE, None)
    for modifier in copy.modifiers[: entry_index(obj)]:
        remove_drivers(copy, modifier)
        copy.modifiers.remove(modifier)
    adopt(obj, copy, scene, frames)
    obj[RECORD]["was_hidden"] = (obj.hide_viewport, obj.hide_render)
    obj.hide_viewport = obj.hide_render = True
    return copy


def fade(times: Array, row: int) -> str:
    """An expression that is 1 at a row's time, and falls to 0 at its neighbours'."""
    now = times[row]
    rise = f"1 + (frame - {now:.6f}) / {now - times[row - 1]:.6f}"
    if row == len(times) - 1:
        return f"max(0, min(1, {rise})) * (frame <= {now + HOLD})"
    return f"max(0, min({rise}, 1 - (frame - {now:.6f}) / {times[row + 1] - now:.6f}))"


def attach_shape_keys(
    bake: MeshBake, scene: bpy.types.Scene, frames: range, lead: bpy.types.Object
) -> None:
    """`lead` is the mesh whose influence the others of its avatar follow."""
    obj = bake.obj
    record = start_record(obj, frames)
    if lead == obj:
        obj[INFLUENCE] = 1.0
        obj.id_properties_ui(INFLUENCE).update(min=0.0, max=1.0, default=1.0, subtype="FACTOR")
    else:
        record["lead"] = lead
    holder = obj if takes_shape_keys(obj) else generate_copy(obj, scene, frames)
    if holder == obj:
        keys = obj.data.shape_keys
        record["had_keys"] = keys is not None
        record["had_key_animation"] = bool(keys and keys.animation_data)
    if not holder.data.shape_keys:
        holder.shape_key_add(name="Basis", from_mix=False)
    basis = np.empty((len(holder.data.vertices), 3), np.float32)
    holder.data.shape_keys.reference_key.points.foreach_get("co", basis.ravel())

    names = {}
    for row, (base, offsets) in enumerate(bake.rows()):
        # A copy has none of the artist's keys, so ours take on what those did.
        positions = (basis if holder == obj else base) + offsets
        if row and not np.array_equal(positions, basis):
            block = holder.shape_key_add(name=f"{KEY_PREFIX}{bake.times[row]:.3f}", from_mix=False)
            block.points.foreach_set("co", positions.ravel())
            block.value = 0.0
            drive(
                block,
                "value",
                f"influence * {fade(bake.times, row)}",
                influence=(lead, f'["{INFLUENCE}"]'),
            )
            names[block.name] = row
    if holder == obj:
        record["keys"] = names
