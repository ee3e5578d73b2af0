"""An avatar's materials and pose, which are part of `Object.piavatar`, and its bones' settings."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty

from ...engine.presets import TISSUE_STIFFNESSES
from ..setting_kinds import FIXED, KEYABLE, preset, share

FLESH_PRESETS = {name: TISSUE_STIFFNESSES[name] for name in ("FIRM", "FLESHY", "JELLY")}
PAINTS = {
    "softness": ("Softness", "Where it is 1, flesh is thirty times as soft"),
    "jiggle": ("Jiggle", "Where the flesh jiggles, as a share of Jiggle"),
    "bulge": ("Bulge", "Where the flesh bulges and creases, as a share of Bulge"),
    "follow": ("Follow", "Where it is 1, the mesh keeps to its bones and does not dent"),
    "squash": ("Squash", "The deepest dent, as a share of Squash Depth"),
}


def preset_item(name: str, number: int, remark: str = "") -> tuple[str, str, str, int]:
    return name, name.title(), f"{TISSUE_STIFFNESSES[name]:g} kPa{remark}", number


def paint_group(paint: str) -> Any:
    label, meaning = PAINTS[paint]
    return StringProperty(name=label, description=f"A vertex group. {meaning}", **FIXED)


class FleshSettings:
    flesh_preset: preset("Flesh", "stiffness", FLESH_PRESETS, "kPa")
    tissue: EnumProperty(
        name="Made Of",
        description="This mesh's material, as part of its avatar",
        items=[
            ("AUTO", "Auto", "The avatar's flesh, or rigid if it is an extra on one bone", 0),
            *(preset_item(name, number + 1) for number, name in enumerate(FLESH_PRESETS)),
            preset_item("CLOTH", 4, ", and light: clothes that lie on the body"),
            preset_item("HAIR", 5, ", and light"),
            ("RIGID", "Rigid", "Keeps its shape, like armour", 6),
            ("LOOSE", "Loose Garment", "Touches nothing, and is left to Blender's Cloth", 7),
        ],
        **FIXED,
    )
    softness_group: paint_group("softness")
    jiggle_group: paint_group("jiggle")
    bulge_group: paint_group("bulge")
    follow_group: paint_group("follow")
    squash_group: paint_group("squash")
    squash_depth: FloatProperty(
        name="Squash Depth",
        description="The dent at which bone takes the load. At 0, nearly half of a limb's radius",
        min=0.0,
        max=1e6,
        soft_max=0.2,
        subtype="DISTANCE",
        **FIXED,
    )
    loop_jiggle: BoolProperty(
        name="Loop Jiggle",
        description="Treat the frame range as a cycle, so that the jiggle ends as it began. "
        "An exact cycle is found without this",
        **FIXED,
    )
    pose_strength: share(
        "Pose Strength",
        "1 holds the animation, 0.4 is knocked aside and recovers, and 0 goes limp and falls",
        1.0,
        KEYABLE,
    )
    stay_upright: BoolProperty(
        name="Stay Upright",
        description="Recover from any blow. When off, a hard one knocks the character out",
        default=True,
        **FIXED,
    )
    self_contact: EnumProperty(
        name="Self-Contact",
        description="Whether limbs push each other",
        items=[
            (
                "AUTO",
                "Auto",
                "Only if its Pose Strength is ever under 1, or it can be knocked out",
                0,
            ),
            ("ON", "On", "Also where the animation itself puts one limb through another", 1),
            ("OFF", "Off", "Limbs pass through each other, which is quicker", 2),
        ],
        **FIXED,
    )


# Not in a group, since Blender 4.3 cannot key a bone's property that is.
BONE_STRENGTH = share(
    "Pose Strength", "A share of the avatar's, for this bone and all below it", 1.0, KEYABLE
)
