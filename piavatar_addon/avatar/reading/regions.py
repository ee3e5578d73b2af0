"""Read what each vertex of a body is made of: its mesh's preset, and its paint."""

from dataclasses import fields

import bpy
import numpy as np

from ....engine.errors import BakeError
from ....engine.presets import TISSUE_STIFFNESSES
from ....engine.shot import Array, Regions
from ...common.vertex_groups import GroupWeights
from ..properties import PAINTS

COVERS = ("CLOTH", "HAIR")


def is_on_one_bone(groups: GroupWeights) -> bool:
    rig = groups.rig
    return rig is None or len(groups.in_use() & set(rig.pose.bones.keys())) <= 1


def mesh_regions(owner: bpy.types.Object, groups: GroupWeights, is_extra: bool) -> Regions:
    """NaN where the mesh has no say. An extra is any mesh but the avatar's main one."""
    settings, ones = owner.piavatar, np.ones(groups.count)
    names = {paint: getattr(settings, f"{paint}_group") for paint in PAINTS}
    paints = {
        paint: groups.total([name]) if name in groups.names else np.nan * ones
        for paint, name in names.items()
    }
    if owner.type != "ARMATURE":
        return Regions(softness=paints["softness"])
    tissue = groups.obj.piavatar.tissue
    stiffness = ones * TISSUE_STIFFNESSES.get(tissue, 0)
    is_painted = any(name in groups.names for name in names.values())
    if tissue == "RIGID" or (
        tissue == "AUTO" and is_extra and not is_painted and is_on_one_bone(groups)
    ):
        paints["follow"] = ones
    armatures = [each for each in groups.obj.modifiers if each.type == "ARMATURE"]
    keeps_volume = ones * any(each.use_deform_preserve_volume for each in armatures)
    paints["follow"] = np.nan_to_num(paints["follow"])
    is_cover = tissue in COVERS
    is_corotated = is_cover or settings.material == "COROTATED"
    return Regions(
        1e3 * stiffness, is_corotated * ones, is_cover * ones, keeps_volume=keeps_volume, **paints
    )


def read_regions(
    owner: bpy.types.Object, meshes: list[GroupWeights], extras: list[bool]
) -> Regions:
    for paint in PAINTS:
        name = getattr(owner.piavatar, f"{paint}_group")
        if name and not any(name in groups.names for groups in meshes):
            raise BakeError(f"'{owner.name}' has no vertex group named '{name}', for its {paint}")
    pieces = [mesh_regions(owner, *mesh) for mesh in zip(meshes, extras, strict=True)]

    def joined(name: str) -> Array | None:
        values = [getattr(piece, name) for piece in pieces]
        is_unset = values[0] is None or all(np.isnan(v).all() for v in values)
        return None if is_unset else np.concatenate(values)

    return Regions(*(joined(field.name) for field in fields(Regions)))
