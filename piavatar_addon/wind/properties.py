"""The wind's part of `Object.piavatar` and of `Scene.piavatar`."""

import bpy
from bpy.props import FloatProperty, IntProperty, PointerProperty, StringProperty

from ...engine.presets import WIND_SPEEDS
from ..common.settings import FIXED, KEYABLE, choice, number, preset, share, switch


class WindSettings:
    wind_preset: preset("Wind", "wind_speed", WIND_SPEEDS, "m/s")
    wind_speed: number(
        "Speed (m/s)",
        "At 10 m/s the top moves by about 3% of the tree's height",
        default=WIND_SPEEDS["WIND"],
        max=100.0,
        soft_max=30.0,
        precision=1,
    )
    wind_direction: FloatProperty(
        name="Direction",
        description="Where the wind blows toward, turned from the X axis. A Wind force "
        "field that blows across the ground replaces it",
        subtype="ANGLE",
        **FIXED,
    )
    gustiness: share("Gustiness", "How much the tree sways about its lean", 0.5)
    flutter: share("Leaf Flutter", "How much the leaves shake by themselves", 0.5)
    wood_stiffness: number(
        "Stiffness",
        "Times that of green wood. A stiffer tree sways less, and faster",
        default=1.0,
        min=0.05,
        max=100.0,
        soft_min=0.25,
        soft_max=4.0,
    )
    loop_frames: IntProperty(
        name="Loop Frames",
        description="At 0, the loop lasts at least four sways of the trunk, and eight seconds",
        min=0,
        max=100_000,
        **FIXED,
    )
    seed: IntProperty(name="Seed", description="Each seed gives other gusts", min=0, **FIXED)
    generator: choice(
        "Generator",
        "What makes the branches' motion",
        ("LEARNED", "Learned", "A trained model guesses at the branches that leaves hide", 1),
        ("PHYSICAL", "Physical", "Quicker: beams are fitted to the wood that shows", 0),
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
        "The real height of the tree with any pot, which sets how fast it sways. At 0 "
        "it is guessed",
        max=200.0,
    )
    tree_root: PointerProperty(
        name="Root",
        description="An object, such as an empty, placed where the trunk leaves the ground or pot",
        type=bpy.types.Object,
        **KEYABLE,
    )
    use_ground: switch("Set Ground", "Cut the ground off at a level, in place of the guess")
    ground: share("Ground", "Everything below this share of the height stays still", 0.0)
    pin_group: StringProperty(
        name="Pin Group",
        description="A vertex group or float attribute: 1 pins, and less than that stiffens",
        **FIXED,
    )


class WindSceneSettings:
    wind_output: choice(
        "Output",
        "How the wind is stored. Each kind plays without the add-on",
        ("GEOMETRY_NODES", "Geometry Nodes", "Small and quick, and branches can be dragged", 0),
        ("SHAPE_KEYS", "Shape Keys", "Two keys for each frequency; for meshes", 1),
        ("POINT_CACHE", "Point Cache", "One loop in a PC2 file; for meshes", 2),
    )
    drag_basis: choice(
        "Modes",
        "The shapes that a dragged tree bends in",
        ("BRANCHES", "Branches", "The branches' own modes: other limbs stay nearly still", 0),
        ("SPECTRUM", "Spectrum", "The wind's shapes as modes: the whole tree moves in step", 1),
    )
    record_drag: switch(
        "Record", "Keep each drag as keys from the current frame on, layered over the wind"
    )
    show_branches: switch("Show Branches", "Show the root and the branches that were found")


# What a tree's bake depends on. A preset only stands for another setting.
TREE_SETTINGS = WindSettings.__annotations__.keys() - {"wind_preset"}
