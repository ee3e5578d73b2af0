"""Match a Description: fill a strip with judged trials, and bake with the one that is picked."""

from collections.abc import Generator

import bpy

from ...engine.errors import BakeError
from ...engine.judge.description import Description, Quantity, Setting
from ...engine.judge.words import check_words, plain
from ..avatar.cast import Actor, owner_of
from ..avatar.problems import subject_of
from ..avatar.reading.filming import frames_shown, read_filming
from ..common.preferences import this_judge, this_machine
from ..common.reports import Outcome
from ..common.timeline import frames_of
from ..common.trial_strip import Strip, Varied, keep_strip, strip_of
from .match import bake_with, index_to_vary
from .progress import Bookmark, Progress
from .simulate import checked_cast, read_shot
from .worker import Worker

NOUNS = {"AVATAR": "character", "PROP": "object"}
QUANTITIES: dict[str, list[Quantity]] = {"STIFFNESS": ["stiffness"], "BOTH": ["mass", "stiffness"]}


def find_subject(scene: bpy.types.Scene, cast: list[Actor]) -> Actor:
    """The Body, or else the only avatar, or else the only prop."""
    fitting = [actor for actor in cast if actor.role in NOUNS]
    if chosen := scene.piavatar.match_body:
        fitting = [actor for actor in fitting if actor.owner == owner_of(chosen)]
    fitting = [actor for actor in fitting if actor.role == "AVATAR"] or fitting
    if len(fitting) != 1:
        raise BakeError("As the Body, under Details, choose the avatar or prop that is described")
    return fitting[0]


def find_settings(scene: bpy.types.Scene, cast: list[Actor], subject: Actor) -> list[Setting]:
    """Unless one is chosen: the only prop's mass, the only flesh's stiffness, or the subject's."""
    chosen = scene.piavatar.match_varied and owner_of(scene.piavatar.match_varied)
    quantities = QUANTITIES.get(scene.piavatar.match_quantity, ["mass"])
    props = [actor.owner for actor in cast if actor.role == "PROP"]
    fleshy = [actor.owner for actor in cast if actor.has_flesh]
    soft = fleshy[0] if len(fleshy) == 1 else subject.owner
    owners = {
        "mass": chosen or (props[0] if len(props) == 1 else subject.owner),
        "stiffness": chosen if chosen and (chosen in fleshy or len(quantities) == 1) else soft,
    }
    settings = [Setting(index_to_vary(cast, owners[each], each), each) for each in quantities]
    for actor in (cast[each.body] for each in settings):
        if actor.source:
            raise BakeError(
                f"'{actor.owner.name}' takes its settings from '{actor.source.name}', so it cannot "
                "be varied: give it the role Prop"
            )
    return settings


def offer_goal(worker: Worker, goal: Description) -> None:
    """It holds the key, so it is on disk only until it is read: a crash would leave it there.

    A worker that starts again, after its GPU has failed, needs it again.
    """
    file = worker.folder / "goal.json"
    if "trials" in worker.facts:
        file.unlink(missing_ok=True)
    elif not file.exists():
        worker.send("goal", goal)


def progress_of(worker: Worker, strip: Strip, scene_uid: int) -> Progress:
    """Also brings the strip up to date. The last one stays until this has a picture."""
    facts = worker.facts
    if "trials" not in facts:
        return Progress(worker.starting("Trial 1"), 0.05)
    count, most, strip.refusal = len(facts["trials"]), facts["most_trials"], facts["refusal"]
    if count:
        if not strip.trials:
            keep_strip(scene_uid, strip)
        strip.show(facts["trials"])
    text = "Waiting for the judge" if facts["is_judging"] else f"Trial {count + 1}"
    if strip.refusal:
        text = f"Trial {min(count + 1, most)} of {most}, to pick by eye"
    return Progress(text, 0.05 + 0.9 * count / most)


def use_trial(scene_mark: Bookmark, strip: Strip, index: int) -> Generator[Progress, None, Outcome]:
    trial, values, told = strip.trials[index], [], []
    for each, value, label in zip(strip.varied, trial["values"], strip.labels(trial), strict=True):
        if not (obj := each.find()):
            raise BakeError(f"'{each.name}' has been deleted since its trials: press Match again")
        values.append((Bookmark(obj, "objects"), each.quantity, value))
        told.append(f"{each.quantity} of '{obj.name}' is {label}")
    baked = yield from bake_with(scene_mark, values)
    text = f"The {' and the '.join(told)}"
    if trial["score"] is not None:
        text += f", which scores {trial['score']:.0%} toward '{strip.word}'"
    return Outcome(f"{text}. {baked.text}", baked.is_warning)


def match_description(context: bpy.types.Context) -> Generator[Progress, None, Outcome]:
    scene, cast, chosen = context.scene, checked_cast(context), context.scene.piavatar
    check_words(word := chosen.match_word, opposite := chosen.match_opposite)
    subject, scene_mark = find_subject(scene, cast), Bookmark(scene, "scenes")
    settings, shown = find_settings(scene, cast, subject), frames_shown(scene, frames_of(scene))
    noun, amount = plain(chosen.match_noun) or NOUNS[subject.role], chosen.match_amount
    owners = [(cast[each.body].owner, each.quantity) for each in settings]
    strip = Strip(word, opposite, [Varied(obj.name, obj.session_uid, q) for obj, q in owners])
    try:
        with Worker("simulation.describe", subject_of(cast)) as worker:
            reading, _ = yield from read_shot(
                context, cast, frames_of(scene), worker.folder, this_machine(), 0.05
            )
            filming = read_filming(context, reading, cast.index(subject), shown)
            where = this_judge(), strip.folder.name
            goal = Description(noun, word, opposite, amount, settings, filming, *where)
            worker.send("shot", reading.shot)
            for progress in worker.wait(lambda: progress_of(worker, strip, scene_mark.uid)):
                offer_goal(worker, goal)
                yield progress
    finally:
        if not strip.trials:
            strip.close()
    if strip.refusal:
        raise BakeError(f"{strip.refusal}. Nothing changed: pick a trial by eye")
    best = worker.facts["trials"][worker.facts["best"]]["picture"]
    index = [trial["picture"] for trial in strip.trials].index(best)
    return (yield from use_trial(scene_mark, strip, index))


def pick_trial(context: bpy.types.Context, index: int) -> Generator[Progress, None, Outcome]:
    strip = strip_of(context.scene)
    if not strip or index >= len(strip.trials):
        raise BakeError(f"The strip of '{context.scene.name}' has no trial {index}")
    return (yield from use_trial(Bookmark(context.scene, "scenes"), strip, index))
