"""A scene's frames, and how fast they play."""

import bpy


def frames_of(scene: bpy.types.Scene) -> range:
    """Those that Simulate Avatar bakes."""
    ends = scene.piavatar if scene.piavatar.use_range else scene
    return range(ends.frame_start, ends.frame_end + 1)


def fps_of(scene: bpy.types.Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def stretch_of(scene: bpy.types.Scene) -> float:
    """Time Stretching: keys and drivers are evaluated at the scene's frame times this."""
    return float(scene.render.frame_map_old / scene.render.frame_map_new)


def probe_frames(scene: bpy.types.Scene) -> list[int]:
    """A few that are spread over the range, ending on the first."""
    frames = frames_of(scene) or range(scene.frame_current, scene.frame_current + 1)
    return list(dict.fromkeys(frames[n * (len(frames) - 1) // 3] for n in (3, 2, 1, 0)))
