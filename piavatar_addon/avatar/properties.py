"""A body's settings, which are part of `Object.piavatar`, and those of its bones."""

from typing import Any

from bpy.props import FloatVectorProperty, StringProperty

from ...engine.presets import TISSUE_STIFFNESSES
from ..common.settings import FIXED, KEYABLE, choice, number, preset, share, switch

FLESH_PRESETS = {name: TISSUE_STIFFNESSES[name] for name in ("FIRM", "FLESHY", "JELLY")}
PAINTS = {
    "softness": ("Softness", "At weight 1, the flesh is thirty times as soft"),
    "jiggle": ("Jiggle", "The flesh gets the full Jiggle at weight 1, and none at 0"),
    "bulge": ("Bulge", "The flesh gets the full Bulge at weight 1, and none at 0"),
    "follow": ("Follow", "At weight 1, the mesh follows its bones exactly, and does not dent"),
    "squash": ("Squash", "The flesh dents by up to Squash Depth at weight 1, and hardly at 0"),
}
ROLES = [
    ("NONE", "None", "An object with no role is ignored", "BLANK1", 0),
    ("AVATAR", "Avatar", "An animated character that gets flesh", "OUTLINER_OB_ARMATURE", 1),
    (
        "PROP",
        "Prop",
        "A loose object that falls, bounces and can be pushed. Its keys, parent or constraints "
        "carry it until they let go",
        "RIGID_BODY",
        2,
    ),
    (
        "COLLIDER",
        "Collider",
        "A floor, wall or seat that the simulation never moves",
        "MOD_PHYSICS",
        3,
    ),
    ("TREE", "Tree", "A plant with baked wind, whose branches others can bend", "FORCE_WIND", 4),
]
ROLE_ICONS = {role: icon for role, _, _, icon, _ in ROLES}


def preset_item(name: str, value: int, remark: str = "") -> tuple[str, str, str, int]:
    return name, name.title(), f"{TISSUE_STIFFNESSES[name]:g} kPa{remark}", value


def paint_group(paint: str) -> Any:
    label, meaning = PAINTS[paint]
    return StringProperty(name=label, description=f"A vertex group. {meaning}", **FIXED)


class FleshSettings:
    flesh_preset: preset("Flesh", "stiffness", FLESH_PRESETS, "kPa")
    tissue: choice(
        "Made Of",
        "What this mesh of the avatar is made of",
        ("AUTO", "Auto", "Fat, muscle, bone and armour are found from the shape", 0),
        *(preset_item(name, n + 1) for n, name in enumerate(FLESH_PRESETS)),
        preset_item("CLOTH", 4, ", and light: clothes that lie on the body"),
        preset_item("HAIR", 5, ", and light"),
        ("RIGID", "Rigid", "Keeps its shape, like armour", 6),
        ("LOOSE", "Loose Garment", "The bake ignores it, and leaves it to Blender's Cloth", 7),
    )
    softness_group: paint_group("softness")
    jiggle_group: paint_group("jiggle")
    bulge_group: paint_group("bulge")
    follow_group: paint_group("follow")
    squash_group: paint_group("squash")
    squash_depth: number(
        "Squash Depth",
        "How deep a dent can get before it pushes the skeleton. At 0 it is nearly half of each "
        "limb's radius",
        max=1e6,
        soft_max=0.2,
        subtype="DISTANCE",
    )
    loop_jiggle: switch(
        "Loop Jiggle",
        "Treat the frame range as a cycle, so that the jiggle ends as it began. You do not need "
        "this if the range ends on its first pose",
    )
    pose_strength: share(
        "Pose Strength",
        "How firmly the character holds your animation. Below 1 it steps to catch itself when it "
        "is shoved. At 0 it faints, and it gets up when you key this up again",
        1.0,
        KEYABLE,
    )
    stay_upright: switch(
        "Stay Upright",
        "Recover from any blow. If this is off, the character falls when its steps fail",
        default=True,
    )
    self_contact: choice(
        "Self-Contact",
        "Whether limbs push each other",
        (
            "AUTO",
            "Auto",
            "On for weak bones, and all over if Pose Strength is below 1 or Stay Upright is off",
            0,
        ),
        ("ON", "On", "Stop a limb even where you keyed it through another", 1),
        ("OFF", "Off", "Limbs pass through each other, which is quicker", 2),
    )


# Not in a group, since Blender 4.3 cannot key a bone's property that is.
BONE_STRENGTH = share(
    "Pose Strength",
    "Lower this to let a tail, an ear or a ponytail trail and overshoot. It also applies to the "
    "bone's children, and near 0 they hang",
    1.0,
    KEYABLE,
)


class BodySettings(FleshSettings):
    role: choice("Role", "What this object does in Simulate Avatar", *ROLES)
    mass: number(
        "Mass",
        "A heavier body pushes harder. At 0 the mass comes from the volume: 1,000 kg/m³ for an "
        "avatar, and 100 kg/m³ for a prop",
        max=1e9,
        soft_max=500.0,
        unit="MASS",
    )
    jiggle: share(
        "Jiggle", "How much the flesh wobbles as the character moves. 0 is none", 1.0, KEYABLE
    )
    bulge: share(
        "Bulge",
        "How much joints keep their volume, and how much flesh creases and spreads where it is "
        "pressed. 0 is none",
        1.0,
        KEYABLE,
    )
    is_soft: switch(
        "Soft",
        "Let the prop squash and bend. It needs enough vertices to show that, and "
        "cannot be carried or joined",
    )
    material: choice(
        "Material",
        "How the flesh resists being squashed",
        ("NEO_HOOKEAN", "Neo-Hookean", "Behaves like flesh or rubber", 0),
        ("COROTATED", "Corotated", "More like foam, and takes longer to bake", 1),
    )
    stiffness: number(
        "Stiffness",
        "Softer flesh dents more deeply and wobbles more slowly. Jelly is 8 kPa, and firm flesh is "
        "100. Stiffer flesh takes longer to bake",
        default=100.0,
        min=0.1,
        max=1e5,
        soft_max=1000.0,
        step=100,
        precision=1,
    )
    bounce: share("Bounce", "How much of its speed the prop keeps when it bounces", 0.6)
    friction: number(
        "Friction",
        "How much the body resists sliding and rolling. At 0 it slides freely",
        default=0.5,
        max=10.0,
        soft_max=2.0,
    )
    velocity: FloatVectorProperty(
        name="Starting Velocity",
        description="How fast the prop is moving at the first frame, along the world's axes. "
        "It is not used if the prop starts out carried",
        subtype="VELOCITY",
        min=-1e5,
        max=1e5,
        **FIXED,
    )
    wait_for_touch: switch("Wait for Touch", "The prop does not fall until something touches it")


# What a shot's bake depends on. A preset only stands for another setting.
BODY_SETTINGS = {*FleshSettings.__annotations__, *BodySettings.__annotations__}
BODY_SETTINGS -= {"flesh_preset", "role"}
