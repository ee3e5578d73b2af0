"""A body's settings, which are part of `Object.piavatar`, and those of its bones."""

from typing import Any

from bpy.props import FloatVectorProperty, StringProperty

from ...engine.presets import TISSUE_STIFFNESSES
from ..common.settings import FIXED, KEYABLE, choice, number, preset, share, switch

FLESH_PRESETS = {name: TISSUE_STIFFNESSES[name] for name in ("FIRM", "FLESHY", "JELLY")}
PAINTS = {
    "softness": ("Softness", "Where it is 1, flesh is thirty times as soft"),
    "jiggle": ("Jiggle", "Where the flesh jiggles, as a share of Jiggle"),
    "bulge": ("Bulge", "Where the flesh bulges and creases, as a share of Bulge"),
    "follow": ("Follow", "Where it is 1, the mesh keeps to its bones and does not dent"),
    "squash": ("Squash", "The deepest dent, as a share of Squash Depth"),
}
ROLES = [
    ("NONE", "None", "Takes no part in the simulation", "BLANK1", 0),
    ("AVATAR", "Avatar", "Flesh that follows its armature's animation", "OUTLINER_OB_ARMATURE", 1),
    ("PROP", "Prop", "Moves freely, and pushes back by its mass", "RIGID_BODY", 2),
    (
        "COLLIDER",
        "Collider",
        "Stays put or follows its animation, and nothing moves it",
        "MOD_PHYSICS",
        3,
    ),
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
        "This mesh's material, as part of its avatar",
        ("AUTO", "Auto", "The avatar's flesh, or rigid if it is an extra on one bone", 0),
        *(preset_item(name, n + 1) for n, name in enumerate(FLESH_PRESETS)),
        preset_item("CLOTH", 4, ", and light: clothes that lie on the body"),
        preset_item("HAIR", 5, ", and light"),
        ("RIGID", "Rigid", "Keeps its shape, like armour", 6),
        ("LOOSE", "Loose Garment", "Touches nothing, and is left to Blender's Cloth", 7),
    )
    softness_group: paint_group("softness")
    jiggle_group: paint_group("jiggle")
    bulge_group: paint_group("bulge")
    follow_group: paint_group("follow")
    squash_group: paint_group("squash")
    squash_depth: number(
        "Squash Depth",
        "The dent at which bone takes the load. At 0, nearly half of a limb's radius",
        max=1e6,
        soft_max=0.2,
        subtype="DISTANCE",
    )
    loop_jiggle: switch(
        "Loop Jiggle",
        "Treat the frame range as a cycle, so that the jiggle ends as it began. "
        "An exact cycle is found without this",
    )
    pose_strength: share(
        "Pose Strength",
        "1 holds the animation, 0.4 is knocked aside and recovers, and 0 goes limp and falls",
        1.0,
        KEYABLE,
    )
    stay_upright: switch(
        "Stay Upright",
        "Recover from any blow. When off, a hard one knocks the character out",
        default=True,
    )
    self_contact: choice(
        "Self-Contact",
        "Whether limbs push each other",
        ("AUTO", "Auto", "Only if its Pose Strength is ever under 1, or it can be knocked out", 0),
        ("ON", "On", "Also where the animation itself puts one limb through another", 1),
        ("OFF", "Off", "Limbs pass through each other, which is quicker", 2),
    )


# Not in a group, since Blender 4.3 cannot key a bone's property that is.
BONE_STRENGTH = share(
    "Pose Strength", "A share of the avatar's, for this bone and all below it", 1.0, KEYABLE
)


class BodySettings(FleshSettings):
    role: choice("Role", "Its part in Simulate Avatar", *ROLES)
    mass: number(
        "Mass",
        "In kilograms. At 0 it follows from the volume: avatars are as dense as water, "
        "and props a tenth of that",
        max=1e9,
        soft_max=500.0,
        unit="MASS",
    )
    jiggle: share(
        "Jiggle", "How much the flesh wobbles as the character moves. 0 is none", 1.0, KEYABLE
    )
    bulge: share(
        "Bulge",
        "How far joints keep their volume, and flesh creases and spreads where it is pressed. "
        "0 leaves the skinning as it is",
        1.0,
        KEYABLE,
    )
    is_soft: switch("Soft", "Let the prop squash and bend. It needs enough vertices to show that")
    material: choice(
        "Material",
        "How it resists being squashed",
        ("NEO_HOOKEAN", "Neo-Hookean", "Like flesh and rubber", 0),
        ("COROTATED", "Corotated", "Resists being crushed more, like foam; slower to bake", 1),
    )
    stiffness: number(
        "Stiffness",
        "In kilopascals: jelly is about 10 and firm flesh 100. Stiffer takes longer to bake",
        default=100.0,
        min=0.1,
        max=1e5,
        soft_max=1000.0,
        step=100,
        precision=1,
    )
    bounce: share(
        "Bounce", "The share of its speed that the prop keeps when it hits something", 0.6
    )
    friction: number(
        "Friction",
        "Coulomb coefficient. Two bodies that touch use the geometric mean of theirs",
        default=0.5,
        max=10.0,
        soft_max=2.0,
    )
    velocity: FloatVectorProperty(
        name="Starting Velocity",
        description="The prop's velocity at the first frame, along the world's axes",
        subtype="VELOCITY",
        min=-1e5,
        max=1e5,
        **FIXED,
    )
    wait_for_touch: switch(
        "Wait for Touch", "Gravity leaves the prop alone until something touches it"
    )


# What a shot's bake depends on. A preset only stands for another setting.
BODY_SETTINGS = {*FleshSettings.__annotations__, *BodySettings.__annotations__}
BODY_SETTINGS -= {"flesh_preset", "role"}
