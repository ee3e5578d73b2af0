"""Runs in Blender: click through the manual's walk-throughs, and save their pictures. Linux.

xvfb-run -a -s "-screen 0 1280x900x24 -ac -nocursor -fbdir /tmp" \
    python tools/dev.py run tools/manual_pictures.py --window --blender 4.3 -- /tmp/Xvfb_screen0

Blender's own screenshots are black under Xvfb, so pictures are cut from Xvfb's screen file.
Places are pixels from the top left of that screen. If a panel's layout changes, so must they.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import bpy
import numpy as np
from window_steps import Steps, run_steps

Box: TypeAlias = tuple[int, int, int, int]  # left, top, right, bottom

SCREEN = Path(sys.argv[-1])
PICTURES = Path(__file__).parent.parent / "docs" / "pictures"
WIDTH, HEIGHT = 1280, 900
UPPER, LOWER = (260, 82, 1057, 640), (260, 254, 1057, 812)  # parts of the viewport
WITH_TIMELINE, RENDER = (260, 82, 1057, 878), (147, 218, 911, 646)
EMPTY_SPACE = (120, 700)
QUALITY = 75
REDRAW, PATIENCE = 1.0, 600.0  # s


def window() -> bpy.types.Window:
    """The main one, or the preferences while they are open."""
    return bpy.context.window_manager.windows[-1]


def scene() -> bpy.types.Scene:
    return window().scene


def send(kind: str, value: str, place: tuple[int, int], **more: str) -> None:
    window().event_simulate(kind, value, x=place[0], y=window().height - place[1], **more)


def move(x: int, y: int) -> Steps:
    for place in ((x - 2, y), (x, y)):  # a button wakes only once the mouse moves on it
        send("MOUSEMOVE", "NOTHING", place)
        yield 0.3


def press(key: str, place: tuple[int, int] = EMPTY_SPACE) -> Steps:
    yield from move(*place)
    for value in ("PRESS", "RELEASE"):
        send(key, value, place)
    yield REDRAW


def click(x: int, y: int) -> Steps:
    yield from press("LEFTMOUSE", (x, y))


def until(is_done: Callable[[], object]) -> Steps:
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError("A click did not do what the manual says: has the layout changed?")
        yield 0.1


def save(name: str, box: Box) -> None:
    """The screen file is in XWD format, and ends with its pixels, as blue, green, red and 0."""
    left, top, right, bottom = box
    screen = np.frombuffer(SCREEN.read_bytes()[-4 * WIDTH * HEIGHT :], np.uint8)
    pixels = screen.reshape(HEIGHT, WIDTH, 4)[top:bottom, left:right][::-1, :, [2, 1, 0, 3]] / 255
    pixels[..., 3] = 1
    image = bpy.data.images.new(name, right - left, bottom - top)
    image.pixels.foreach_set(pixels.astype(np.float32).ravel())
    image.file_format = "WEBP"
    image.save(filepath=str(PICTURES / f"{name}.webp"), quality=QUALITY)
    bpy.data.images.remove(image)


def picture(name: str, box: Box = UPPER) -> Steps:
    yield from move(*EMPTY_SPACE)
    yield 2 * REDRAW
    save(name, box)


def stop_at(frame: int) -> Steps:
    """Waits for a bake, which plays when it is done."""
    yield from move(*EMPTY_SPACE)
    yield from until(lambda: window().screen.is_animation_playing)
    yield from press("SPACE")
    scene().frame_set(frame)
    yield REDRAW


def render(name: str) -> Steps:
    yield from press("F12")
    yield from until(lambda: not bpy.app.is_job_running("RENDER"))
    yield from picture(name, RENDER)
    yield from press("ESC")


def add_example(picture_name: str, y: int) -> Steps:
    yield from click(283, 41)  # Add
    yield from click(350, 468)  # PIAvatar Example
    yield from move(450, 468)
    yield from move(490, y)
    save(picture_name, (176, 28, 640, 540))
    yield from click(490, y)
    yield from press("HOME", (600, 850))  # fit the timeline to the frames


def install() -> Steps:
    bpy.context.preferences.active_section = "ADDONS"
    yield from move(WIDTH // 2, HEIGHT // 2)  # they open around the mouse
    with bpy.context.temp_override(window=window()):
        bpy.ops.screen.userpref_show("INVOKE_DEFAULT")
    yield 3 * REDRAW
    shown = window()
    yield from click(shown.width - 18, 19)  # the menu at the top right
    top = HEIGHT - shown.y - shown.height
    save("install-preferences", (shown.x, top, shown.x + shown.width, top + 364))
    yield from press("ESC", (shown.width - 18, 19))
    with bpy.context.temp_override(window=shown):
        bpy.ops.wm.window_close()
    yield REDRAW
    yield from press("N")
    yield from click(1044, 255)  # the PIAvatar tab
    yield from picture("install-sidebar", (400, 82, 1057, 600))


def character() -> Steps:
    yield from add_example("character-add", 469)
    yield from picture("character-roles")

    yield from click(860, 569)  # open Check and Report
    yield from click(900, 601)  # Check
    yield from move(*EMPTY_SPACE)
    yield from until(lambda: scene().piavatar.report)
    yield from picture("character-check", LOWER)
    yield from click(860, 569)

    yield from click(900, 133)  # Simulate Avatar
    yield from move(*EMPTY_SPACE)
    yield from until(lambda: scene().frame_current >= 23)  # the playhead follows the bake
    yield 0.3
    save("character-baking", WITH_TIMELINE)
    yield from stop_at(24)

    yield from click(840, 216)  # Ball, in the list
    yield from click(948, 341)  # Mass
    send("EIGHT", "PRESS", (948, 341), unicode="8")
    yield from press("RET", (948, 341))
    yield from picture("character-stale")
    yield from click(900, 133)  # Simulate Avatar
    yield from stop_at(24)

    yield from click(840, 237)  # Footballer, in the list
    yield from click(900, 341)  # Fleshy
    yield from click(958, 164)  # Final
    yield from picture("character-flesh")
    yield from click(900, 133)  # Simulate Avatar
    yield from stop_at(24)

    yield from press("PAGE_DOWN", (900, 649))
    yield from picture("character-influence", LOWER)
    yield from press("PAGE_UP", (900, 649))
    yield from render("character-render")


def tree() -> Steps:
    window().scene = bpy.data.scenes["Scene"]
    yield from add_example("tree-add", 515)
    yield from click(815, 97)  # close the Avatar panel
    yield from click(978, 192)  # Storm
    yield from click(825, 250)  # open Wind
    yield from picture("tree-wind")
    yield from click(825, 250)

    yield from click(900, 161)  # Bake Wind
    yield from stop_at(1)
    yield from picture("tree-baked")

    yield from click(822, 302)  # open Tree
    yield from click(887, 407)  # Show Branches
    yield from picture("tree-branches")
    yield from click(887, 407)
    yield from click(822, 302)

    yield from click(887, 408)  # Record
    yield from click(880, 359)  # Drag Branch
    yield from move(485, 385)
    send("LEFTMOUSE", "PRESS", (485, 385))
    for x in range(480, 400, -20):
        yield from move(x, 410)
    yield 2 * REDRAW
    save("tree-drag", UPPER)
    send("LEFTMOUSE", "RELEASE", (420, 410))
    yield from until(lambda: not window().modal_operators)
    scene().frame_set(90)  # while the branch is held
    yield from render("tree-render")


def forest() -> Steps:
    with bpy.context.temp_override(window=window()):
        bpy.ops.piavatar.add_example(example="FOREST")
    yield 3 * REDRAW
    yield from click(900, 161)  # Bake Wind
    yield from stop_at(170)
    yield from click(825, 302)  # open Wind
    yield from picture("forest")


def walk() -> Steps:
    bpy.context.preferences.use_preferences_save = False
    bpy.context.preferences.view.show_tooltips = False
    bpy.context.preferences.view.render_display_type = "AREA"
    yield 3 * REDRAW
    for part in (install, character, tree, forest):
        yield from part()


run_steps(walk())
