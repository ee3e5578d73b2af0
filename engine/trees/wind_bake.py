"""Bake wind onto a tree, or onto each plant of a whole capture."""

from collections import abc
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from ..errors import BakeError
from ..runtime.cores import array_threads
from ..shot import Array
from .branches import Branches
from .captures import joining
from .captures.capture import Capture, find_capture
from .captures.segmenting import split_by
from .diffusion.model import Sampler, SpectrumModel
from .flutter import Flutter, hang_leaves
from .fronts import Fronts, fronts_of
from .generating import Generator
from .leaves import Leaves, find_leaves, on_stalks
from .planting import Stance, Surveyed, find_plant, survey_tree
from .response import Response, response_of
from .rigging import TreeRig, attach_floaters, rig_plant
from .sparse_scans import is_ragged, unseen_trunk
from .spectrum import Voxels, VoxelSpectrum
from .timing import Timing, choose_cycles, choose_timing, share_loop
from .tree import GENERATORS, Tree, Wind
from .weather import Weather

MOST_THREADS = 4  # each holds a plant's points and its beams
SEGMENTED, RIGGED = 0.25, 0.65  # shares of a capture's time


@dataclass
class Plants:
    """Those of a capture, from the largest down."""

    node_starts: Array  # (plants + 1,) each one's range of the branch graph
    frequencies: Array  # (plants,) the first natural one of each, Hz
    speed_ups: Array  # (plants,) see `Timing`
    still: Array  # (S, 3) some of what stands on the ground and does not move, rig space, m


@dataclass
class WindBake:
    rig: TreeRig
    response: Response  # in rig space
    wind: Wind  # that was asked for
    weather: Weather  # in which that prevails
    cycles: Array  # (K,) of each bin in a loop, rising
    timing: Timing  # of the largest plant
    generator: str = ""  # that made it, which may not be the one that was asked for
    plants: Plants | None = None  # if it is a whole capture
    flutter: Flutter | None = None  # if it has modelled leaves

    @cached_property
    def spectrum(self) -> VoxelSpectrum:
        """In the wind that was asked for."""
        heading = self.rig.stance.heading(self.wind.direction)
        return self.response.spectrum(self.wind, heading, self.timing.loop_frames, self.cycles)

    @cached_property
    def fronts(self) -> Fronts:
        return fronts_of(self.cycles, self.timing, self.wind, self.weather, self.rig.stance.height)

    def phase(self, frame: float) -> float:
        """Of the loop, at a frame of keys and drivers."""
        return (frame - self.weather.first) / self.timing.loop_frames

    def heading(self, frame: float, to_rig: Array) -> float:
        """The wind's, in rig space, rad. The (3, 3) `to_rig` takes the world there."""
        heading = self.weather.at(frame)[1]
        x, y, _ = to_rig @ (np.cos(heading), np.sin(heading), 0)
        return float(np.arctan2(y, x))

    def amounts(self, frame: float, to_rig: Array, place: Array) -> Array:
        """(B,) of the shapes, for a copy that stands at a (3,) place, m from the baked plant."""
        speed, _, gustiness, flutter, _ = self.weather.at(frame)
        lean, waves = self.response.amounts(speed, self.heading(frame, to_rig), gustiness, flutter)
        phases = self.cycles * self.phase(frame) + self.fronts.shifts(place)
        return lean + (np.exp(2j * np.pi * phases) @ waves).real

    def offsets(self, frame: float, to_rig: Array, place: Array) -> Array:
        """(n, 3) of the voxels, for those `amounts`."""
        amounts = self.amounts(frame, to_rig, place)
        return np.tensordot(amounts.astype(np.float32), self.response.shapes, 1)

    def plant_of(self, voxel: int) -> int:
        """For one that moves."""
        node = self.rig.weights[voxel].indices[0]
        return (
            int(np.searchsorted(self.plants.node_starts, node, "right")) - 1 if self.plants else 0
        )

    def only_plant(self, number: int) -> tuple[TreeRig, float]:
        """A rig that moves only that one, and its first frequency as it is played, Hz."""
        rig, plants = self.rig, self.plants
        if plants is None:
            return rig, self.timing.frequency * self.timing.speed_up
        first, end = plants.node_starts[number : number + 2]
        whole, weights = rig.branches, rig.weights[:, first:end]
        own = {name: each[first:end] for name, each in vars(whole).items() if np.ndim(each)}
        is_own = (whole.touching[:, 0] >= first) & (whole.touching[:, 0] < end)
        own["touching"], own["touch_widths"] = (
            whole.touching[is_own] - first,
            whole.touch_widths[is_own],
        )
        own["parents"] = np.maximum(own["parents"] - first, -1)
        rows = (weights.data, weights.indices, weights.indptr)
        played = plants.frequencies[number] * plants.speed_ups[number]
        return replace(rig, branches=replace(whole, **own), weight_rows=rows), float(played)


# All that a bake is made of. Stored bakes name these and their fields: see `wind.data_meshes`.
RECORDS = (
    WindBake,
    TreeRig,
    Stance,
    Voxels,
    Branches,
    Response,
    Wind,
    Timing,
    Plants,
    Flutter,
    Weather,
)
Steps = abc.Generator[tuple[str, float], None, WindBake]  # what is being done, and the share done


def model_for(tree: Tree, sampler: Sampler | None) -> SpectrumModel | None:
    try:
        return SpectrumModel(sampler or Sampler()) if tree.generator == "LEARNED" else None
    except BakeError as error:
        raise BakeError(f"'{tree.name}' cannot be baked: {error}") from None


def finished(
    tree: Tree,
    rig: TreeRig,
    generators: list[Generator],
    states: list[Array],
    cycles: Array,
    timing: Timing,
    leaves: Leaves | None,
) -> WindBake:
    """From each plant's generator and its states. The `rig` has all of them."""
    wind, rigs = tree.wind, [generator.rig for generator in generators]
    response = response_of(states, rigs, wind, rig.stance.heading(wind.direction), cycles)
    flutter = hang_leaves(rig, tree, leaves, timing) if leaves else None
    used = generators[0].used
    return WindBake(rig, response, wind, Weather.of(wind), cycles, timing, used, flutter=flutter)


def capture_steps(tree: Tree, capture: Capture, sampler: Sampler | None) -> Steps:
    """Many plants are all Physical, since the model takes as long for a shrub as for a tree."""
    numbers = split_by(capture.owners, np.arange(len(capture.owners)), capture.owners.max() + 1)
    details, plants = joining.details_of(np.array([len(each) for each in numbers])), []
    # The plants fill the cores, so BLAS's own threads would only wait for each other.
    with threadpool_limits(1), array_threads(MOST_THREADS) as threads:
        found = threads.map(lambda *own: joining.plant_alone(capture, tree, *own), numbers, details)
        for done, plant in enumerate(found, 1):
            plants += [plant] if plant else []
            share = SEGMENTED + (RIGGED - SEGMENTED) * done / len(numbers)
            yield f"Finding the branches of plant {done} of {len(numbers)}", share
        if not plants:
            raise BakeError(f"Nothing of '{tree.name}' can move: all of its plants are pinned")
        generators = [plant.generator for plant in plants]
        timings, cycles = share_loop([each.frequency for each in generators], tree.wind)
        model, states = model_for(tree, sampler) if len(plants) == 1 else None, []
        for own in threads.map(lambda g, t: g.states(t, cycles, model), generators, timings):
            states.append(own)
            share = RIGGED + (1 - RIGGED) * len(states) / len(plants)
            yield f"Swaying plant {len(states)} of {len(plants)}", share
    described = Plants(
        joining.starts_of([len(each.rig.branches.parents) for each in generators]),
        np.array([timing.frequency for timing in timings]),
        np.array([timing.speed_up for timing in timings]),
        capture.built.astype(np.float32),
    )
    rig = joining.joined_rig(capture, plants, len(tree.points))
    leaves = find_leaves(tree, capture.stance, rig.free_points())
    bake = finished(tree, rig, generators, states, cycles, timings[0], leaves)
    return replace(bake, plants=described)


def wind_steps(tree: Tree, sampler: Sampler | None = None) -> Steps:
    if tree.generator not in GENERATORS:
        raise BakeError(f"'{tree.name}' asks for a generator that is not one of {GENERATORS}")
    yield "Finding the ground and the plants", 0.05
    surveyed = survey_tree(tree)
    is_cloud = len(surveyed.points) == len(tree.points)
    is_marked = tree.plant_spots or tree.still_spots or tree.marks is not None
    if is_marked or not (is_cloud and len(trunk := unseen_trunk(surveyed.site))):
        if capture := capture_in(tree, surveyed):
            return (yield from capture_steps(tree, capture, sampler))
        return (yield from plant_steps(tree, surveyed, sampler))
    whole = with_points(replace(tree, up=surveyed.site.up), trunk)
    bake = yield from plant_steps(whole, survey_tree(whole), sampler)
    bake.rig.voxels.point_cells = bake.rig.voxels.point_cells[: len(tree.points)]
    return bake


def with_points(tree: Tree, points: Array) -> Tree:
    """After its own. They are neither pinned nor marked."""
    pins, marks = (
        None if each is None else np.pad(each, (0, len(points))) for each in (tree.pins, tree.marks)
    )
    return replace(tree, points=np.r_[tree.points, points], pins=pins, marks=marks)


def capture_in(tree: Tree, surveyed: Surveyed) -> Capture | None:
    """A root or a ground that is given says that there is only one plant."""
    if tree.root is not None or tree.ground is not None:
        return None
    try:
        return find_capture(tree, surveyed.site.up, surveyed.points)
    except BakeError:  # it has found no plant
        if tree.still_spots or not is_ragged(surveyed.site):
            raise
        return None


def plant_steps(tree: Tree, surveyed: Surveyed, sampler: Sampler | None) -> Steps:
    yield "Finding branches and their sway", 0.5
    model, plant = model_for(tree, sampler), find_plant(tree, surveyed)
    aloft = plant.numbers[~plant.is_base[: len(plant.numbers)]]
    leaves = find_leaves(tree, plant.stance, np.r_[aloft, plant.floaters])
    wood, foliage = on_stalks(tree, plant, leaves) if leaves else (plant, None)
    rig = rig_plant(tree, wood, tree.detail, foliage)
    generator = Generator(rig, tree, plant.points, leaves)
    timing = choose_timing(generator.frequency, tree.wind)
    cycles = choose_cycles(timing, tree.wind)
    states = generator.states(timing, cycles, model)
    attach_floaters(rig, tree, plant)
    return finished(tree, rig, [generator], [states], cycles, timing, leaves)


def bake_wind(tree: Tree, sampler: Sampler | None = None) -> WindBake:
    """A `sampler` replaces the learned generator's own weights and settings."""
    steps = wind_steps(tree, sampler)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value
