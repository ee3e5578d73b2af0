"""Match a Target: search with Draft bakes, then keep the best value and bake with it."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.judge.description import Quantity
from ...engine.shot import Goal
from ..avatar.cast import Actor, owner_of
from ..avatar.problems import subject_of
from ..common.preferences import this_machine
from ..common.reports import Outcome
from ..common.timeline import frames_of
from ..common.trial_strip import UNITS
from .progress import Bookmark, Progress, wait_for_object_mode
from .simulate import checked_cast, read_shot, simulate_avatar
from .worker import Worker

GOOD_ENOUGH = 0.05  # as a relative miss


def index_to_vary(cast: list[Actor], varied: bpy.types.Object, quantity: Quantity) -> int:
    owners = [actor.owner for actor in cast]
    if varied not in owners or cast[owners.index(varied)].role == "COLLIDER":
        raise BakeError(
            f"'{varied.name}' is no avatar or prop of this shot, so it cannot be varied"
        )
    if not (quantity == "mass" or cast[owners.index(varied)].has_flesh):
        raise BakeError(f"'{varied.name}' is rigid and has no stiffness: find its mass instead")
    return owners.index(varied)


def bake_with(
    scene_mark: Bookmark, values: list[tuple[Bookmark, str, float]]
) -> Generator[Progress, None, Outcome]:
    """Set each object's quantity, in the panel's units. Unless the bake ends, they are put back."""
    yield from wait_for_object_mode(0.95)
    if bpy.context.scene != scene_mark.find():
        raise BakeError(f"The scene '{scene_mark.name}' was left during the search")
    before = [(mark, name, getattr(mark.find().piavatar, name)) for mark, name, _ in values]
    for mark, name, value in values:
        setattr(mark.find().piavatar, name, value)
    try:
        return (yield from simulate_avatar(bpy.context))
    except BaseException:  # cancelling too
        for mark, name, value in before:
            with suppress(BakeError):  # it has been deleted
                setattr(mark.find().piavatar, name, value)
        raise


def find_goal(scene: bpy.types.Scene, cast: list[Actor]) -> Goal:
    """But for its place and depth."""
    settings, owners = scene.piavatar, [actor.owner for actor in cast]
    is_landing = settings.match_goal == "LANDING"
    role = "PROP" if is_landing else "AVATAR"
    fitting = [actor.owner for actor in cast if actor.role == role]
    body = settings.match_body and owner_of(settings.match_body)
    if body is None and len(fitting) == 1:
        body = fitting[0]
    if body not in fitting:
        wanted = "prop that should land" if is_landing else "avatar that should be dented"
        raise BakeError(f"As the Body to match, choose the {wanted}")
    if is_landing and not settings.match_target:
        raise BakeError(f"Choose a Target, such as an empty, for '{body.name}' to land at")
    if settings.match_quantity == "BOTH":
        raise BakeError("Only a Description can find both: set Find to Auto, Mass or Stiffness")
    is_mass = {"AUTO": is_landing, "MASS": True}.get(settings.match_quantity, False)
    quantity: Quantity = "mass" if is_mass else "stiffness"
    varied = index_to_vary(cast, owner_of(settings.match_varied or body), quantity)
    return Goal(settings.match_goal, owners.index(body), varied, quantity)


def progress_of(worker: Worker) -> Progress:
    if not (trials := worker.facts.get("trials")):
        return Progress(worker.starting("Trial 1"), 0.05)
    closest = min(trial["miss"] for trial in trials)
    text = f"Trial {len(trials) + 1}: {100 * closest:.1f} cm off so far"
    return Progress(text, len(trials) / (worker.facts["most_trials"] + 1))


def match_target(context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
    scene, cast = context.scene, checked_cast(context)
    goal, settings = find_goal(scene, cast), scene.piavatar
    mark, scene_mark = Bookmark(cast[goal.varied].owner, "objects"), Bookmark(scene, "scenes")
    with Worker("simulation.match", subject_of(cast)) as worker:
        reading, _ = yield from read_shot(
            context, cast, frames_of(scene), worker.folder, this_machine(), 0.05
        )
        space = reading.space
        goal = replace(goal, depth=settings.match_depth * space.metres_per_unit)
        if goal.kind == "LANDING":
            x, y, z = space.points(np.array(settings.match_target.matrix_world.translation))
            goal.place = (x, y, z)
        worker.send("goal", goal)
        worker.send("shot", reading.shot)
        yield from worker.wait(lambda: progress_of(worker))
    trials = worker.facts["trials"]
    best, (unit, symbol) = min(trials, key=lambda trial: trial["error"]), UNITS[goal.quantity]
    if best["error"] > GOOD_ENOUGH and np.ptp([trial["miss"] for trial in trials]) < 1e-3:
        raise BakeError(
            f"The {goal.quantity} of '{mark.name}' makes no difference to the "
            f"{goal.kind.lower()}: check that something strikes it within the frame range"
        )

    yield from bake_with(scene_mark, [(mark, goal.quantity, best["value"] / unit)])
    is_off = best["error"] > GOOD_ENOUGH
    return Outcome(
        f"{'The closest' if is_off else 'The'} {goal.quantity} of '{mark.name}' is "
        f"{best['value'] / unit:.3g} {symbol}, which misses by {100 * best['miss']:.1f} cm "
        f"({len(trials)} trials)",
        is_warning=is_off,
    )
