"""What stops a bake, and what would spoil one. Each message names its object and the remedy."""

import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np

from ...engine.errors import BakeError, MachineError
from ...engine.io.file_system import check_writable
from ...engine.limits import MOST_BODIES, MOST_FRAMES, require_at_most
from ...engine.shot import WORLD, Body, Shot
from ..bakes.cache_files import cache_folder, resolved
from ..bakes.record import check_takes_bake
from ..common.dependencies import with_sources
from ..common.extension import user_folder
from ..common.hierarchy import is_cloth, is_loose
from ..common.reports import amount
from ..common.timeline import frames_of
from .carriers import carrying_errors, carrying_warnings
from .cast import Actor, has_trees, require_rig
from .joints import joint_errors
from .scene_sharing import check_sharing

FEWEST_SOFT_VERTICES = 100
SAMPLE_BYTES = 12  # for each vertex
USUAL_SAMPLES = 2  # stored for each frame, on average


def check_range(scene: bpy.types.Scene, cast: list[Actor]) -> None:
    frames = frames_of(scene)
    if len(frames) < 2:
        raise BakeError(
            f"The frame range of '{scene.name}' is empty ({frames.start} to {frames.stop - 1}): "
            f"{subject_of(cast)} needs at least two frames to move"
        )
    require_at_most(f"The range of '{scene.name}'", len(frames), MOST_FRAMES, "frames")
    require_at_most(f"'{scene.name}'", len(cast), MOST_BODIES, "bodies")


def subject_of(cast: list[Actor]) -> str:
    """Colliders are alone in a shot only to bend trees."""
    movers = [actor for actor in cast if actor.role != "COLLIDER"]
    return ", ".join(f"'{actor.owner.name}'" for actor in movers or cast)


def check_actor(scene: bpy.types.Scene, actor: Actor) -> None:
    name = actor.owner.name
    if actor.role == "AVATAR":
        require_rig(actor.owner)
    if actor.has_flesh and any(obj.type != "MESH" for obj in actor.meshes):
        raise BakeError(f"'{name}' is not a mesh, so it cannot be soft")
    if not actor.meshes:
        raise BakeError(f"'{name}' has no rendered mesh: nothing is skinned or parented to it")
    for obj in actor.baked:
        check_takes_bake(obj)
        check_sharing(scene, obj, actor.has_flesh)


def errors_in(scene: bpy.types.Scene, cast: list[Actor]) -> Iterator[BakeError]:
    """Those that show without reading any frame."""
    if all(actor.role == "COLLIDER" for actor in cast) and not (cast and has_trees(scene)):
        yield BakeError(
            "There is nothing to simulate: select a rigged character, or mark an avatar or a prop"
        )
    for check, subject in [*((check_actor, actor) for actor in cast), (check_range, cast)]:
        try:
            check(scene, subject)  # type: ignore[operator]
        except BakeError as error:
            yield error
    yield from carrying_errors(scene, cast)
    yield from joint_errors(scene, cast)


def cache_bytes(cast: list[Actor], vertex_counts: list[int], frame_count: int) -> int:
    """With one sample for each frame, which is the least."""
    counts = zip(cast, vertex_counts, strict=True)
    return SAMPLE_BYTES * frame_count * sum(count for actor, count in counts if actor.has_flesh)


def check_disks(scene: bpy.types.Scene, subject: str, cache: int) -> None:
    """That each folder can be written, and has room for a cache of that many bytes or more."""
    # The animation and the samples that are being converted; the solver's samples; the result.
    needs = {Path(bpy.app.tempdir): 3 * cache, user_folder("unfinished"): cache}
    if scene.piavatar.output == "POINT_CACHE" and cache:
        needs[resolved(cache_folder())] = cache
    by_disk: Counter[int] = Counter()
    for folder, need in needs.items():
        remedy = "Save the file elsewhere, or choose a cache folder in the preferences"
        nearest = check_writable(folder, subject, remedy)
        by_disk[disk := nearest.stat().st_dev] += need
        if by_disk[disk] > (free := shutil.disk_usage(nearest).free):
            raise MachineError(
                f"The bake of {subject} needs at least {amount(by_disk[disk])} on the disk of "
                f"'{folder}', which has {amount(free)}. Make room, or shorten the frame range"
            )


def body_warnings(actor: Actor, body: Body, shot: Shot, has_trees: bool) -> Iterator[str]:
    name, is_prop = body.name, actor.role == "PROP"
    has_ground = any(other.kind == "COLLIDER" for other in shot.bodies)
    is_jointed = any(
        shot.bodies[end] is body for j in shot.joints for end in j.ends if end != WORLD
    )
    is_kept = any(hold.end == shot.frame_count - 1 for hold in body.holds or ())
    can_fall = body.can_go_limp or (is_prop and not (is_jointed or is_kept))
    if can_fall and np.any(shot.gravity) and not has_ground:
        yield f"'{name}' has nothing to land on: give the floor the Collider role"
    is_alone = all(other is body or other.kind == "COLLIDER" for other in shot.bodies)
    is_alone &= not has_trees
    if body.gives_way and not (can_fall or has_ground or is_alone) and np.any(shot.gravity):
        yield f"'{name}' has nothing to step on: give the floor the Collider role"
    if (
        body.kind == "AVATAR"
        and is_alone
        and not (body.jiggles or body.bulges or body.touches_itself or has_ground)
    ):
        yield f"'{name}' will only follow its animation: add a prop, or raise Jiggle or Bulge"
    if body.kind == "SOFT" and len(body.vertices) < FEWEST_SOFT_VERTICES:
        yield f"'{name}' has too few vertices to show a squash: subdivide it"
    if is_prop:
        yield from carrying_warnings(actor, any(hold.start == 0 for hold in body.holds or ()))
    for obj in actor.meshes if actor.has_flesh else ():
        if is_cloth(obj) and not is_loose(obj):
            yield f"'{obj.name}' has a simulation that the bake cannot see: use Make Loose Garment"
    for obj in with_sources(actor.meshes) if bpy.app.autoexec_fail else ():
        owners = [obj, obj.data, getattr(obj.data, "shape_keys", None)]
        animations = [found for data in owners if (found := getattr(data, "animation_data", None))]
        drivers = [curve.driver for animation in animations for curve in animation.drivers]
        if any(each.type == "SCRIPTED" and not each.is_simple_expression for each in drivers):
            yield f"'{obj.name}' has Python drivers, which are off: let this file run scripts"


def warnings_about(scene: bpy.types.Scene, cast: list[Actor], shot: Shot) -> list[str]:
    pairs, trees = zip(cast, shot.bodies, strict=True), has_trees(scene)
    return list(dict.fromkeys(text for each in pairs for text in body_warnings(*each, shot, trees)))


def keeps_to_its_keys(body: Body, shot: Shot) -> bool:
    spans = [(hold.start, hold.end, hold.holder) for hold in body.holds or ()]
    return spans == [(0, shot.frame_count - 1, WORLD)]


def placement_warnings(cast: list[Actor], shot: Shot) -> Iterator[str]:
    """Where a body will not be shown at the place where it is simulated."""
    rigid = ((a, body) for a, body in zip(cast, shot.bodies, strict=False) if body.kind == "RIGID")
    props = {actor.owner for actor, body in rigid if not keeps_to_its_keys(body, shot)}
    for actor in cast:
        name = actor.owner.name
        sources = with_sources([actor.owner, *actor.meshes]) if actor.role != "PROP" else []
        if prop := next((obj for obj in sources if obj in props), None):
            yield f"'{name}' follows the prop '{prop.name}', but not where the bake takes that"
        if actor.is_only_a_source and actor.role != "COLLIDER":
            yield f"'{name}' is baked where it is, not where its instances are: make those real"
