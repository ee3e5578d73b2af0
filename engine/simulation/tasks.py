"""What a worker does with a shot: bake it, check it, or match it to a goal."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path

from threadpoolctl import ThreadpoolController

from ..errors import BakeError
from ..force_field import ForceField
from ..judge.description import DESCRIPTION_RECORDS
from ..runtime.arrays import Arrays
from ..runtime.devices import choose_device
from ..runtime.protocol import FINISHED, Events, Home, first_saved, load_record
from ..shot import Animation, Body, Goal, Hold, Joint, Regions, Shot, Trajectory, TreeBody
from .assembly import add_bodies
from .baking import Baking
from .checks import check_shot
from .device_choice import on_best_device
from .digests import shot_key
from .estimate import estimate
from .result_files import append_bend, append_cells, append_samples, save_particles
from .resuming import Checkpoints
from .takes import forget_old, lock_on
from .warming import warm_up as warm_up

SHOT_RECORDS = (Shot, Body, Animation, Regions, TreeBody, Trajectory, Hold, Joint, ForceField)
# Its threads spin for a while after each product, on the cores that the solver's need.
BLAS = ThreadpoolController()


def with_shot(
    folder: Path, home: Home, attempt: Callable[[Shot], Events], is_frame_by_frame: bool = True
) -> Events:
    shot = load_record(folder, "shot", SHOT_RECORDS, is_mapped=True)
    frames = 1 if is_frame_by_frame else shot.frame_count
    with BLAS.limit(limits=1):
        yield from on_best_device(lambda on: attempt(replace(shot, device=on)), shot, home, frames)
    home.compiled.touch()


def build_ahead(folder: Path, home: Home) -> Events:
    """The flesh of the shot's opening, if that comes while the rest is still being read.

    `last_bodies` keeps it for the shot itself.
    """

    def attempt(device: str) -> Events:
        # What is wrong is told once the whole shot has been checked.
        with suppress(BakeError), BLAS.limit(limits=1):
            check_shot(opening)
            add_bodies(Arrays(choose_device(device)), replace(opening, device=device))
        return iter(())

    if first_saved(folder, "shot", "opening") == "opening":
        opening = load_record(folder, "opening", SHOT_RECORDS)
        yield from on_best_device(attempt, opening, home)


def simulate(folder: Path, home: Home) -> Events:
    """Results go to a folder of their own, which outlasts the job: see `takes`."""

    locks = ExitStack()  # held until the parent has read the results

    def attempt(shot: Shot) -> Events:
        baking, results = Baking(shot), home.unfinished / shot_key(shot)
        if lock := lock_on(results):
            locks.callback(lock.release)
        else:  # another Blender is baking the same shot
            results = folder
        checkpoints = Checkpoints(results, baking)
        checkpoints.restore()
        forget_old(home.unfinished, results)
        save_particles(results, *baking.particle_layout())
        if not (done := baking.solver.frame):
            append_cells(results, *baking.solver.probe())
        cast = {"particles": baking.particle_counts(), "legless": baking.legless()}
        yield {"results": str(results), "resumed": done, "done": done, **cast}
        for bodies in baking:
            for index, samples in enumerate(bodies):
                if samples is not None:
                    append_samples(results, index, samples.times, samples.values, samples.bones)
            for (tree, plant), motions in baking.bends().items():
                append_bend(results, tree, plant, baking.solver.frame, motions)
            append_cells(results, *baking.solver.probe())
            checkpoints.save_if_due()
            yield {"done": baking.solver.frame}
        yield {"overlap": (overlap := baking.deepest_overlap()) and asdict(overlap)}

    yield from build_ahead(folder, home)
    with locks:
        yield from with_shot(folder, home, attempt)
        yield FINISHED


def check(folder: Path, home: Home) -> Events:
    yield from with_shot(folder, home, lambda shot: iter([estimate(shot)]))
    yield FINISHED


def match(folder: Path, home: Home) -> Events:
    from . import matching  # scikit-learn would slow the start of every bake

    def attempt(shot: Shot) -> Events:
        trials = []
        for trial in matching.match(shot, load_record(folder, "goal", [Goal])):
            trials.append(asdict(trial))
            yield {"trials": trials, "most_trials": matching.MOST_TRIALS}

    yield from with_shot(folder, home, attempt, is_frame_by_frame=False)
    yield FINISHED


def describe(folder: Path, home: Home) -> Events:
    from .describing import Describing

    def attempt(shot: Shot) -> Events:
        search = Describing(shot, load_record(folder, "goal", DESCRIPTION_RECORDS))
        for is_judging in search:
            yield {
                "trials": [asdict(trial) for trial in search.trials],
                **{name: getattr(search, name) for name in ("most_trials", "best", "refusal")},
                "is_judging": is_judging,
                "on_gpu": shot.device != "cpu" and not is_judging,  # a slow judge is no hung GPU
            }

    yield from with_shot(folder, home, attempt, is_frame_by_frame=False)
    yield FINISHED
