"""Play a mesh's bake as driven shape keys."""

import bpy
import numpy as np

from ...engine.shot import Array
from ..common.extension import NAME
from ..common.fcurves import drive, drivers_on, is_animated
from ..common.hierarchy import hand_followers_over
from ..common.meshes import values_of
from .clearing import remove_modifier
from .evaluation import Evaluator
from .influence import INFLUENCE, follow_lead
from .modifier_stack import entry_index
from .record import Take, adopt, holder_of, local_copy, record_of, records_of, start_record
from .visibility import HIDING


def takes_shape_keys(obj: bpy.types.Object) -> bool:
    """Keys cannot join a linked mesh, and would be shared with its other users."""
    mesh = obj.data
    if mesh.library or mesh.override_library or mesh.users - mesh.use_fake_user > 1:
        return False
    return not mesh.shape_keys or (mesh.shape_keys.use_relative and not obj.show_only_shape_key)


def needs_copy(obj: bpy.types.Object) -> bool:
    """For an avatar's or a soft prop's keys."""
    earlier = obj.modifiers[: entry_index(obj)]
    return any(
        not (m.type == "MESH_CACHE" and m.name.startswith(NAME)) for m in earlier
    ) or not takes_shape_keys(obj)


def hide(obj: bpy.types.Object) -> None:
    """Whatever its keys or its drivers say."""
    record = record_of(obj)
    record["was_hidden"], record["hiding_drivers"] = (obj.hide_viewport, obj.hide_render), {}
    for flag in [flag for flag in HIDING if is_animated(obj, flag)]:
        artists = drivers_on(obj, flag)
        record["hiding_drivers"][flag] = not artists  # whether the driver is ours
        for curve in artists:
            curve.mute = True
        if not artists:
            drive(obj, flag, "1")
    obj.hide_viewport = obj.hide_render = True


def generate_copy(
    obj: bpy.types.Object, scene: bpy.types.Scene, take: Take, entry: int, after: str
) -> bpy.types.Object:
    """A copy with the modifiers before the bake applied, which is shown in the object's place."""
    with Evaluator(scene, bpy.context.view_layer) as evaluator:
        evaluator.after[obj] = after
        base = evaluator.base(obj) if entry else evaluator.bare(obj)
        evaluator.go_to(take.frames[0])
        mesh = evaluator.frozen_mesh(base)
    copy = local_copy(obj)
    copy.data, copy.name, mesh.name = mesh, f"{obj.name} Baked", f"{obj.data.name} Baked"
    copy.show_only_shape_key = False
    copy.piavatar.role = "NONE"
    copy.property_unset("piavatar_keeper")
    for name in (INFLUENCE, *records_of(copy)):
        copy.pop(name, None)
    for modifier in copy.modifiers[:entry]:
        remove_modifier(copy, modifier)
    adopt(obj, copy, scene, take)
    hide(obj)
    hand_followers_over(obj, copy)
    return copy


class KeyWriter:
    """Adds a bake's driven keys to an object, or to a generated copy of it."""

    def __init__(
        self,
        obj: bpy.types.Object,
        scene: bpy.types.Scene,
        take: Take,
        lead: bpy.types.Object,
        entry: int,
        after: str = "",
    ) -> None:
        """The keys act after the first `entry` modifiers, and follow `lead`'s influence."""
        self.record, self.lead = start_record(obj, take), holder_of(lead)
        if lead == obj:
            self.lead[INFLUENCE] = 1.0
            self.lead.id_properties_ui(INFLUENCE).update(
                min=0.0, max=4.0, soft_max=1.0, default=1.0
            )
        follow_lead(obj, lead)
        self.is_copy = entry > 0 or not takes_shape_keys(obj)
        self.holder = holder = (
            generate_copy(obj, scene, take, entry, after) if self.is_copy else obj
        )
        keys = holder.data.shape_keys
        if not self.is_copy:
            self.record["keys"], self.record["had_keys"] = {}, keys is not None
            self.record["had_key_animation"] = bool(keys and keys.animation_data)
        if keys is None:
            holder.shape_key_add(name="Basis", from_mix=False)
        self.basis = values_of(holder.data.shape_keys.reference_key.points, "co", 3)

    def add(self, name: str, offsets: Array, expression: str) -> None:
        if offsets.any():
            block = self.holder.shape_key_add(name=f"{NAME} {name}", from_mix=False)
            block.points.foreach_set("co", (self.basis + offsets).astype(np.float32).ravel())
            block.slider_min, block.slider_max, block.value = -10.0, 10.0, 0.0
            influence = self.lead, f'["{INFLUENCE}"]'
            drive(block, "value", f"influence * {expression}", influence=influence)
            if not self.is_copy:
                self.record["keys"][block.name] = True
