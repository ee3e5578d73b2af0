"""The host side of one plant of a shot.

Its rods follow one another, which a GPU does far more slowly than a CPU. So they are always solved
on the CPU, and only its probes go to the device that has the bodies.
"""

from functools import cached_property

import numpy as np
import warp as wp

from ..bodies.arrays import Bodies
from ..collision.arrays import Collision
from ..errors import BakeError
from ..geometry.vectors import transformed
from ..runtime.arrays import Arrays, Tables, table
from ..shot import Array, TreeBody
from . import tuning
from .arrays import Plant, Push
from .posing import place_probes, pose_rods
from .solving import step_plant
from .tables import Build, branches_of, plant_tables, scale_of
from .touching import NO_BODY, Brush, Meeting, find_pushes, measure_drifts, push_back


class Standing:
    """It is built when something first comes near, since most of a capture is never touched."""

    def __init__(self, tree: TreeBody, number: int, bodies: Bodies, fps: float) -> None:
        self.tree, self.bodies, self.fps = tree, bodies, fps
        self.nodes = nodes = slice(*tree.node_starts[number : number + 2].tolist())
        self.frequency = float(tree.frequencies[number])
        self.places = transformed(tree.to_world, tree.positions[nodes].astype(float))
        is_own = (tree.point_nodes >= nodes.start) & (tree.point_nodes < nodes.stop)
        self.points = transformed(tree.to_world, tree.points[is_own].astype(float))
        self.point_nodes = tree.point_nodes[is_own] - nodes.start
        self.size = float(np.ptp(self.places, axis=0).max())  # m
        # (J, 1) how far from each node its probes can be, m
        self.reaches = scale_of(tree) * tree.radii[nodes, None] + tuning.PROBE_SPACING
        levers = np.linalg.norm(self.points - self.places[self.point_nodes], axis=1)
        np.maximum.at(self.reaches[:, 0], self.point_nodes, levers + tuning.PROBE_SPACING)
        self.is_bent = False  # it is off its wind
        self.motions = np.zeros((len(self.places), 7), np.float32)  # see `Baking.bends`

    @cached_property
    def arrays(self) -> Arrays:
        build = Build(branches_of(self.tree, self.nodes), self.frequency)
        arrays = Arrays(wp.get_device("cpu"))
        arrays.add(plant_tables(build, self.places, self.points, self.point_nodes))
        arrays.counts["links"] = len(self.bodies.skeletons.links)
        arrays.build("plant", Plant, damping=build.damping)
        return arrays

    @property
    def plant(self) -> Plant:
        return self.arrays.systems["plant"]

    @cached_property
    def meeting(self) -> Meeting:
        meeting, device, count = Meeting(), self.bodies.traits.device, len(self.plant.probes)
        brushes = table(Brush, count * tuning.SLOTS).reshape(count, -1)
        brushes["touch"]["target"] = NO_BODY
        meeting.probes, meeting.friction = self.plant.probes.to(device), self.tree.friction
        meeting.brushes = wp.array(brushes, dtype=Brush, device=device)
        meeting.pushes = wp.empty(brushes.size, dtype=Push, device=device)
        meeting.count = wp.zeros(1, dtype=int, device=device)
        meeting.drifts = wp.zeros(len(self.bodies.traits), dtype=wp.vec3, device=device)
        return meeting

    def blow(self, frame: int) -> tuple[Array, Array]:
        """Take the wind from that frame to the next. Returns (J, 3) corners of each node's box."""
        wind = np.array([self.tree.wind[frame + end][self.nodes] for end in range(2)])
        self.blown = self.places + wind @ self.tree.to_world[:3, :3].T
        ends = self.blown + self.motions[:, :3]
        return ends.min(axis=0) - self.reaches, ends.max(axis=0) + self.reaches

    def receive(self, visitors: wp.array, boxes: wp.array) -> None:
        """For this frame."""
        self.plant.blown.assign(self.blown.astype(np.float32))
        self.meeting.visitors, self.meeting.boxes = visitors, boxes

    def forget(self) -> None:
        """What it has touched, once it is on its wind and nothing is near."""
        vars(self).pop("meeting", None)

    def _pose(self, fraction: float) -> None:
        self.arrays.kernel(pose_rods, 1, fraction, self.fps)()

    def _find_pushes(self, collision: Collision, dt: float) -> wp.array:
        meeting, device = self.meeting, self.bodies.traits.device
        self.arrays.kernel(place_probes, "probes")()
        meeting.spots, meeting.dt = self.plant.spots.to(device), dt
        meeting.count.zero_()
        wp.launch(measure_drifts, len(meeting.visitors), [self.bodies, meeting], device=device)
        wp.launch(find_pushes, len(meeting.spots), [self.bodies, collision, meeting], device=device)
        count = int(meeting.count.numpy()[0])
        return meeting.pushes[:count].to("cpu") if count else wp.empty(0, dtype=Push, device="cpu")

    def step(self, collision: Collision, fraction: float, dt: float) -> None:
        """From that fraction of the frame, by `dt` s."""
        self._pose(fraction)
        pushes, device = self._find_pushes(collision, dt), self.bodies.traits.device
        if not self.is_bent:
            rows = pushes.numpy()
            self.is_bent = bool(len(rows) and (rows["target"] * rows["normal"]).sum(1).max() > 0)
        if self.is_bent:
            self.arrays.kernel(step_plant, 1, pushes, dt)()
            inputs = [self.bodies, self.meeting, pushes.to(device)]
            wp.launch(push_back, len(pushes), inputs, device=device)

    def finish_frame(self) -> None:
        """Note where it is. Once it has rung down and nothing leans on it, it is on its wind."""
        if not self.is_bent:
            return
        self._pose(1.0)
        plant, poses = self.plant, self.plant.poses.numpy()
        self.motions = np.c_[poses["shift"], poses["rotation"]]
        if not np.isfinite(self.motions).all():
            raise BakeError(
                f"The solver lost '{self.tree.name}': its motion is no longer finite. "
                "Check its size, and the speed of what strikes it"
            )
        swings = plant.velocities.numpy()[:, 3:] / (2 * np.pi * self.frequency)
        is_still = np.hypot(poses["shift"], swings).max() < tuning.STILL * self.size
        if is_still and not plant.loads.numpy().any():
            plant.turns.fill_(wp.quat_identity())
            plant.velocities.zero_()
            self.is_bent, self.motions = False, 0 * self.motions

    def save(self) -> Tables:
        """Nothing, if it is on its wind and nothing is near."""
        if "meeting" not in vars(self):
            return {}
        own = {"is_bent": np.array(self.is_bent), "motions": self.motions}
        return self.arrays.save() | own | {"brushes": self.meeting.brushes.numpy().copy()}

    def restore(self, saved: Tables) -> None:
        if saved:
            self.arrays.restore(saved)
            self.meeting.brushes.assign(saved["brushes"])
            self.is_bent, self.motions = bool(saved["is_bent"]), saved["motions"]
