"""A shot's settings, which are part of `Scene.piavatar`."""

from typing import Any

import bpy
from bpy.props import IntProperty, PointerProperty, StringProperty

from ..common.settings import FIXED, choice, number, share, switch
from ..common.trial_strip import trials_as_json
from .cast import owner_of

FURTHEST_FRAME = 1_048_574  # Blender's own
LONGEST_WORDS = 100  # bytes


def get_active_body(settings: Any) -> int:
    obj, objects = bpy.context.object, settings.id_data.objects.values()
    return objects.index(owner) if obj and (owner := owner_of(obj)) in objects else -1


def set_active_body(settings: Any, index: int) -> None:
    chosen, objects = settings.id_data.objects.values()[index], bpy.context.view_layer.objects
    if chosen.name in objects and bpy.context.mode == "OBJECT":
        for obj in bpy.context.selected_objects:
            obj.select_set(False)
        chosen.select_set(True)
        objects.active = chosen


def frame(name: str, default: int) -> Any:
    return IntProperty(
        name=name,
        description=f"The {name.lower()} of the range that is baked",
        default=default,
        min=-FURTHEST_FRAME,
        max=FURTHEST_FRAME,
        **FIXED,
    )


def body(name: str, description: str) -> Any:
    return PointerProperty(
        name=name,
        description=description,
        type=bpy.types.Object,
        poll=lambda _, obj: obj.piavatar.role in {"AVATAR", "PROP"},
    )


def words(name: str, description: str) -> Any:
    return StringProperty(name=name, description=description, maxlen=LONGEST_WORDS, **FIXED)


class MatchSettings:
    match_goal: choice(
        "Goal",
        "What should happen",
        ("LANDING", "Landing", "A prop first comes down at the target", 0),
        ("DENT", "Dent", "An avatar's deepest dent has this depth", 1),
        ("DESCRIPTION", "Description", "A model that sees pictures finds that a word fits", 2),
    )
    match_body: body("Body", "The prop that lands, the avatar that is dented, or what is described")
    match_target: PointerProperty(
        name="Target",
        description="An object, such as an empty, on the surface where the prop should land",
        type=bpy.types.Object,
    )
    match_depth: number(
        "Depth",
        "How deep the deepest dent of the whole shot should be",
        default=0.03,
        min=1e-4,
        soft_max=0.2,
        subtype="DISTANCE",
    )
    match_word: words("Word", "What the body should look like, such as lying")
    match_opposite: words("Opposite", "The opposite of that word, such as standing")
    match_amount: share(
        "Toward Word",
        "How far toward the Word the result should be. 0 is the extreme that looks most like the "
        "Opposite, and 1 is the one that looks most like the Word",
        0.75,
    )
    match_noun: words("Called", "What the judge is told that the body is, such as man or ball")
    match_frames: choice(
        "Show",
        "What each trial's picture shows",
        ("LAST", "Last Frame", "How the shot ends", 0),
        ("CURRENT", "Current Frame", "The frame that the playhead is on, such as an impact", 1),
        ("FOUR", "Four Frames", "Four frames that are spread over the range, in one picture", 2),
    )
    match_trials: StringProperty(
        description="The trials of the last Description, as JSON. They are not saved",
        get=lambda settings: trials_as_json(settings.id_data),
        options=set(),
    )
    match_quantity: choice(
        "Find",
        "The setting to change, to reach the goal",
        ("AUTO", "Auto", "Change the stiffness for a dent, and otherwise the mass", 0),
        ("MASS", "Mass", "Try from a thirtieth of the present mass to thirty times it", 1),
        ("STIFFNESS", "Stiffness", "Try from 2 to 500 kPa", 2),
        ("BOTH", "Both", "For a Description: search mass and stiffness together", 3),
    )
    match_varied: body("Of", "The body whose setting is changed. If empty, Match chooses")


class ShotSettings(MatchSettings):
    quality: choice(
        "Quality",
        "How finely the flesh is simulated",
        ("DRAFT", "Draft", "Bakes quickly, for trying things out", 0),
        ("FINAL", "Final", "Gives finer dents, and takes longer", 1),
    )
    output: choice(
        "Output",
        "How the bake is stored. Either kind plays without the add-on",
        ("POINT_CACHE", "Point Cache", "A PC2 file for each mesh, beside the .blend file", 0),
        ("SHAPE_KEYS", "Shape Keys", "Stored inside the .blend file", 1),
    )
    use_range: switch("Own Range", "Bake from Start to End instead of the scene's frame range")
    frame_start: frame("Start", 1)
    frame_end: frame("End", 250)
    real_size: number(
        "Real Size (m)",
        "The real height or length of the largest avatar, which scales the whole shot. At 0 the "
        "modelled size is used, unless it is under 8 cm or over 12 m",
        max=1000.0,
        soft_max=12.0,
    )
    show_particles: switch("Particles", "Show the particles that the flesh is made of")
    show_bones: switch("Bone Particles", "Show the particles that are held to the skeleton")
    show_strain: switch("Strain", "Show how far flesh is deformed, from yellow at 3% to red at 30%")
    active_body: IntProperty(
        name="Body",
        description="Click to select it",
        get=get_active_body,
        set=set_active_body,
        options=set(),
    )
    report: StringProperty(description="The last check's or bake's findings, as JSON", **FIXED)
