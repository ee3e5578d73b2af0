"""The wind's part of `Object.piavatar` and of `Scene.piavatar`."""

import bpy
from bpy.props import (
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...engine.presets import WIND_SPEEDS
from ..common.settings import FIXED, KEYABLE, choice, number, preset, share, switch


class Spot(bpy.types.PropertyGroup):
    location: FloatVectorProperty(
        name="Location", description="In the object's own space", subtype="TRANSLATION", **FIXED
    )
    kind: choice(
        "Kind",
        "What the thing at this place is",
        ("STILL", "Still", "It stays still", 0),
        ("PLANT", "Plant", "It is a plant", 1),
    )


class WindSettings:
    wind_preset: preset("Wind", "wind_speed", WIND_SPEEDS, "m/s")
    wind_speed: number(
        "Speed (m/s)",
        "The wind's speed in the open. Slender plants bend further than stout ones",
        default=WIND_SPEEDS["WIND"],
        max=100.0,
        soft_max=30.0,
        precision=1,
        options={"ANIMATABLE"},
    )
    wind_direction: FloatProperty(
        name="Direction",
        description="Where the wind blows toward, as an angle from the X axis. If the scene has a "
        "Wind force field, that sets the direction instead",
        subtype="ANGLE",
        **KEYABLE,
    )
    gustiness: share(
        "Gustiness", "How much the tree sways back and forth. At 0 it only leans", 0.5, KEYABLE
    )
    flutter: share("Leaf Flutter", "How much the leaves shake on their twigs", 0.5, KEYABLE)
    wood_stiffness: number(
        "Stiffness",
        "How stiff the wood is. 1 is living wood. A stiffer tree sways less, and faster",
        default=1.0,
        min=0.05,
        max=100.0,
        soft_min=0.25,
        soft_max=4.0,
    )
    loop_frames: IntProperty(
        name="Loop Frames",
        description="At 0 the loop lasts at least eight seconds, and four sways of the trunk",
        min=0,
        max=100_000,
        **FIXED,
    )
    seed: IntProperty(name="Seed", description="Each seed gives different gusts", min=0, **FIXED)
    generator: choice(
        "Generator",
        "How the branches' motion is made",
        ("LEARNED", "Learned", "A trained model guesses at the branches that leaves hide", 1),
        ("PHYSICAL", "Physical", "Simulates the wood that it can see, and is quicker", 0),
        default="LEARNED",
    )
    up_axis: choice(
        "Up",
        "The world's axis that the tree grows along",
        *[
            (name, name.title(), "Guessed" if name == "AUTO" else f"It grows along {name}", n)
            for n, name in enumerate(("AUTO", "Z", "Y", "-Y", "X", "-X", "-Z"))
        ],
    )
    real_height: number(
        "Height (m)",
        "The real height of the tree with any pot, which sets how fast it sways. At 0 the modelled "
        "height is used, unless it is under 8 cm or over 120 m",
        max=200.0,
    )
    tree_root: PointerProperty(
        name="Root",
        description="An object, such as an empty, that you place at the foot of the trunk",
        type=bpy.types.Object,
        **KEYABLE,
    )
    use_ground: switch("Set Ground", "Set the ground's level yourself, instead of the guess")
    ground: share("Ground", "Everything below this level stays still. 1 is the tree's top", 0.0)
    pin_group: StringProperty(
        name="Pin Group",
        description="A vertex group or float attribute. Weight 1 holds that part of the tree "
        "still, and lower weights stiffen it",
        **FIXED,
    )
    plant_group: StringProperty(
        name="Plant Group",
        description="A vertex group or float attribute. Anything with a dab of weight 1 on it is "
        "a plant, even if it looks like a wall, a rock or a post",
        **FIXED,
    )
    spots: CollectionProperty(
        name="Marks",
        description="The places that were clicked with Mark Still and Mark Plant",
        type=Spot,
        options=set(),
        override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"},
    )


class WindSceneSettings:
    wind_output: choice(
        "Output",
        "How the wind is stored. Each kind plays without the add-on",
        ("GEOMETRY_NODES", "Geometry Nodes", "Small and quick, and branches can be dragged", 0),
        ("SHAPE_KEYS", "Shape Keys", "Driven shape keys. Works only on meshes", 1),
        ("POINT_CACHE", "Point Cache", "One loop in a PC2 file. Works only on meshes", 2),
    )
    drag_basis: choice(
        "Modes",
        "How the rest of the tree moves when you pull a branch",
        ("BRANCHES", "Branches", "The other branches stay nearly still", 0),
        ("SPECTRUM", "Spectrum", "The tree bends as in its wind, so distant branches move too", 1),
    )
    record_drag: switch(
        "Record", "Key each drag from the current frame on. It plays on top of the wind"
    )
    show_branches: switch("Show Branches", "Show the root and the branches that the bake found")


WEATHER_SETTINGS = ("wind_speed", "wind_direction", "gustiness", "flutter")  # can be keyed
# What a tree's bake depends on. A preset only stands for another setting, and spots are a list.
TREE_SETTINGS = WindSettings.__annotations__.keys() - {"wind_preset", "spots"}
