"""`Object.piavatar`. Files store enum items by number: never reuse one."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty

from .flesh.properties import FleshSettings
from .setting_kinds import FIXED, KEYABLE, share
from .wind.properties import WindSettings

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


class ObjectSettings(WindSettings, FleshSettings, bpy.types.PropertyGroup):
    role: EnumProperty(
        name="Role",
        description="Its part in Simulate Avatar",
        items=ROLES,
        **FIXED,
    )
    mass: FloatProperty(
        name="Mass",
        description="In kilograms. At 0 it follows from the volume: avatars are as dense as water, "
        "and props a tenth of that",
        min=0.0,
        max=1e9,
        soft_max=500.0,
        unit="MASS",
        **FIXED,
    )
    jiggle: share(
        "Jiggle",
        "How much the flesh wobbles as the character moves. 0 is none",
        1.0,
        KEYABLE,
    )
    bulge: share(
        "Bulge",
        "How far joints keep their volume, and flesh creases and spreads where it is pressed. "
        "0 leaves the skinning as it is",
        1.0,
        KEYABLE,
    )
    is_soft: BoolProperty(
        name="Soft",
        description="Let the prop squash and bend. It needs enough vertices to show that",
        **FIXED,
    )
    material: EnumProperty(
        name="Material",
        description="How it resists being squashed",
        items=[
            ("NEO_HOOKEAN", "Neo-Hookean", "Like flesh and rubber", 0),
            ("COROTATED", "Corotated", "Resists being crushed more, like foam; slower to bake", 1),
        ],
        **FIXED,
    )
    stiffness: FloatProperty(
        name="Stiffness",
        description="In kilopascals: jelly is about 10 and firm flesh 100. "
        "Stiffer takes longer to bake",
        default=100.0,
        min=0.1,
        max=1e5,
        soft_max=1000.0,
        step=100,
        precision=1,
        **FIXED,
    )
    bounce: share(
        "Bounce", "The share of its speed that the prop keeps when it hits something", 0.6
    )
    friction: FloatProperty(
        name="Friction",
        description="Coulomb coefficient. Two bodies that touch use the geometric mean of theirs",
        default=0.5,
        min=0.0,
        max=10.0,
        soft_max=2.0,
        **FIXED,
    )
    velocity: FloatVectorProperty(
        name="Starting Velocity",
        description="The prop's velocity at the first frame, along the world's axes",
        subtype="VELOCITY",
        min=-1e5,
        max=1e5,
        **FIXED,
    )
    wait_for_touch: BoolProperty(
        name="Wait for Touch",
        description="Gravity leaves the prop alone until something touches it",
        **FIXED,
    )


# What each kind of bake depends on. A preset only stands for another setting.
TREE_SETTINGS = WindSettings.__annotations__.keys() - {"wind_preset"}
BODY_SETTINGS = {*FleshSettings.__annotations__, *ObjectSettings.__annotations__} - {
    "flesh_preset",
    "role",
}
CLASSES = (ObjectSettings,)
