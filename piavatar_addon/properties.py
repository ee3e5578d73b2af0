"""The settings that artists and scripts see. Files store enum items by number: never reuse one."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty

from .flesh.properties import FleshSettings
from .wind.properties import FIXED, WindSettings


class ObjectSettings(WindSettings, FleshSettings, bpy.types.PropertyGroup):
    role: EnumProperty(
        name="Role",
        items=[
            ("NONE", "None", "Takes no part in the simulation", 0),
            ("AVATAR", "Avatar", "Flesh that follows this armature's animation", 1),
            ("PROP", "Prop", "Moves freely, and pushes back by its mass", 2),
            ("COLLIDER", "Collider", "Stays put or follows its animation, and nothing moves it", 3),
        ],
        options=FIXED,
    )
    mass: FloatProperty(
        name="Mass",
        description="In kilograms. At 0 it follows from the volume: avatars are as dense as water, "
        "and props a tenth of that",
        min=0.0,
        max=1e9,
        soft_max=500.0,
        unit="MASS",
        options=FIXED,
    )
    jiggle: FloatProperty(
        name="Jiggle",
        description="How much the flesh lags and wobbles when the body speeds up or stops",
        min=0.0,
        max=1.0,
        subtype="FACTOR",
        options=FIXED,
    )
    is_soft: BoolProperty(
        name="Soft",
        description="Let the prop squash and bend. It needs enough vertices to show that",
        options=FIXED,
    )
    material: EnumProperty(
        name="Material",
        items=[
            ("NEO_HOOKEAN", "Neo-Hookean", "Like flesh and rubber", 0),
            ("COROTATED", "Corotated", "Resists being crushed more, like foam; slower to bake", 1),
        ],
        options=FIXED,
    )
    stiffness: FloatProperty(
        name="Stiffness",
        description="Young's modulus, in kilopascals: jelly is about 10 and firm flesh 100. "
        "Stiffer takes longer to bake",
        default=100.0,
        min=0.1,
        max=1e5,
        soft_max=1000.0,
        step=100,
        precision=1,
        options=FIXED,
    )
    bounce: FloatProperty(
        name="Bounce",
        description="The share of its speed that the prop keeps when it hits something",
        default=0.6,
        min=0.0,
        max=1.0,
        subtype="FACTOR",
        options=FIXED,
    )
    friction: FloatProperty(
        name="Friction",
        description="Coulomb coefficient. Two bodies that touch use the geometric mean of theirs",
        default=0.5,
        min=0.0,
        max=10.0,
        soft_max=2.0,
        options=FIXED,
    )
    velocity: FloatVectorProperty(
        name="Starting Velocity",
        description="The prop's velocity at the first frame, along the world's axes",
        subtype="VELOCITY",
        min=-1e5,
        max=1e5,
        options=FIXED,
    )
    wait_for_touch: BoolProperty(
        name="Wait for Touch",
        description="Gravity leaves the prop alone until something touches it",
        options=FIXED,
    )


class SceneSettings(bpy.types.PropertyGroup):
    quality: EnumProperty(
        name="Quality",
        items=[
            ("DRAFT", "Draft", "Quick, for trying things out", 0),
            ("FINAL", "Final", "Six times the particles, for finer dents and closer contact", 1),
        ],
        options=FIXED,
    )
    output: EnumProperty(
        name="Output",
        items=[
            ("POINT_CACHE", "Point Cache", "A PC2 file for each mesh, beside the .blend file", 0),
            ("SHAPE_KEYS", "Shape Keys", "Stored inside the .blend file", 1),
        ],
        options=FIXED,
    )
    wind_output: EnumProperty(
        name="Output",
        items=[
            ("GEOMETRY_NODES", "Geometry Nodes", "Small and quick, and branches can be dragged", 0),
            ("SHAPE_KEYS", "Shape Keys", "Two keys for each frequency; for meshes", 1),
            ("POINT_CACHE", "Point Cache", "One loop in a PC2 file; for meshes", 2),
        ],
        options=FIXED,
    )
    drag_basis: EnumProperty(
        name="Modes",
        items=[
            ("BRANCHES", "Branches", "The branches' own modes: other limbs stay nearly still", 0),
            ("SPECTRUM", "Spectrum", "The wind's shapes as modes: the whole tree moves in step", 1),
        ],
        options=FIXED,
    )
    record_drag: BoolProperty(
        name="Record",
        description="Keep each drag as keys from the current frame on, layered over the wind",
        options=FIXED,
    )


CLASSES = (ObjectSettings, SceneSettings)
