"""A shot as plain arrays: all that the solver is told about a scene. Needs only numpy."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .force_field import ForceField

Array: TypeAlias = NDArray[Any]
Kind: TypeAlias = str  # "AVATAR", "SOFT", "RIGID" or "COLLIDER"; see `bodies.kinds`
Material: TypeAlias = Literal["NEO_HOOKEAN", "COROTATED"]
Quality: TypeAlias = Literal["DRAFT", "FINAL"]

BONES_PER_VERTEX = 4
# The guide is resampled to this many intervals a frame, so bones need no finer sampling.
KNOTS_PER_FRAME = 64
FIRM_POSE = 0.25  # below this pose strength, weight and inertia fade in
PRE_ROLL = 0.75  # s, in which any earlier jiggle dies away
WORLD = -1  # in place of a body's index: all that the simulation does not move


@dataclass
class Animation:
    """Bones that carry a mesh between frames, and the mesh itself at each frame.

    Skinning gives the arcs. Whatever it does not explain in `frames` (shape keys, bendy bones,
    lattices) is added on top, so the guide equals `frames` at every whole frame.
    """

    times: Array  # (T,) frames since the first, rising; any before 0 are a pre-roll for jiggle
    matrices: Array  # (T, B, 3, 4) rest space to world, m
    parents: Array  # (B,) index of each bone's parent, or -1
    heads: Array  # (B, 3) joints in rest space, m
    vertex_bones: Array  # (V, 4) bone indices
    vertex_weights: Array  # (V, 4), each row summing to 1
    frames: Array | None = None  # (F, V, 3) world, m; None if skinning explains everything
    first_frame: int = 0  # that `frames` starts at; its first and last rows hold beyond it
    # A pose to find the rest pose from, for a body that is not at its full size at the first frame.
    full_matrices: Array | None = None  # (B, 3, 4)
    full_vertices: Array | None = None  # (V, 3) world, m
    rest_vertices: Array | None = None  # (V, 3) rest space, m; if None, found from that pose

    def mesh_at(self, frame: int) -> Array:
        """(V, 3) world, m."""
        assert self.frames is not None
        return self.frames[np.clip(frame - self.first_frame, 0, len(self.frames) - 1)]


@dataclass
class Trajectory:
    """How keys move something rigid. It is linear between its times, and stands still beyond."""

    times: Array  # (T,) frames since the first, rising
    motions: Array  # (T, 3, 4) from where it is at the start, m


@dataclass
class Hold(Trajectory):
    """A time in which a rigid prop is carried, from one whole frame to a later one."""

    holder: int = WORLD  # the body that has it. An avatar's departure moves it too
    bone: int = 0  # of that avatar's animation; -1 in Live, if a bake has moved it already

    @property
    def start(self) -> int:
        return round(self.times[0])

    @property
    def end(self) -> int:
        return round(self.times[-1])


@dataclass
class Regions:
    """How a body's material varies over its mesh. Each is (V,), or None to be the same all over.

    A vertex with NaN takes the nearest value that there is, so clothes follow the paint beneath.
    """

    stiffness: Array | None = None  # Pa, in place of the body's; 0 is the body's
    corotated: Array | None = None  # 0 or 1, in place of the body's material
    cover: Array | None = None  # 1 for hair and cloth, which are light and lie over the flesh
    softness: Array | None = None  # 0 to 1
    jiggle: Array | None = None  # a share of the body's, in place of what its shape suggests
    follow: Array | None = None  # 0 to 1, where it keeps to its bones exactly
    squash: Array | None = None  # a share of the greatest depth
    bulge: Array | None = None  # a share of the body's
    keeps_volume: Array | None = None  # 1 where it is skinned by dual quaternions


@dataclass
class Body:
    """One avatar, prop or collider."""

    name: str
    kind: Kind
    vertices: Array  # (V, 3) world positions at the first frame, m
    triangles: Array  # (N, 3) vertex indices
    animation: Animation | None = None  # avatars and moving colliders
    mass: float = 0.0  # kg; 0 takes it from the volume
    friction: float = 0.5  # Coulomb coefficient
    bounce: float = 0.5  # props: restitution, 0 to 1
    velocity: tuple[float, float, float] = (0.0, 0.0, 0.0)  # props: at the first frame, m/s
    wait_for_touch: bool = False  # props: gravity starts at the first touch
    material: Material = "NEO_HOOKEAN"
    stiffness: float = 1e5  # Young's modulus, Pa
    poisson_ratio: float = 0.3
    # Avatars: one number from 0 to 1, or (F,) for each frame.
    jiggle: float | Array = 0.0  # the share of the guide's acceleration that flesh feels
    bulge: float | Array = 0.0  # how far joints keep their volume, and skin creases and spreads
    pose_pull: float = 20.0  # avatars: natural frequency of the drives that hold the pose, rad/s
    shape_rate: float = 8.0  # avatars: rate of shape preservation, 1/s
    regions: Regions | None = None
    spacing: float = 0.0  # between particles, m; 0 takes it from the quality
    squash_depth: float = 0.0  # avatars: the deepest dent, m; 0 takes it from each limb's radius
    # Avatars: 1 holds the animation and 0 is limp. One number, or (F, B) for each frame and bone.
    pose_strength: float | Array = 1.0
    stays_upright: bool = True  # avatars: if not, a hard blow leaves it limp
    may_give_way: bool = False  # avatars: later, even if those two do not say so yet
    self_contact: bool | None = None  # avatars: None turns it on if the pose can give way
    loops: bool = False  # avatars: jiggle ends the shot as it began it
    # (F,) whether it is there from each frame to the next. While it is not, it touches nothing.
    presence: Array | None = None
    holds: list[Hold] | None = None  # rigid props: in order. Between them it is free

    @property
    def is_carried(self) -> bool:
        """Whether it may be, at some time."""
        return self.holds is not None

    @property
    def jiggles(self) -> bool:
        return bool(self.kind == "AVATAR" and np.any(self.jiggle))

    @property
    def bulges(self) -> bool:
        return bool(self.kind == "AVATAR" and np.any(self.bulge))

    @property
    def can_go_limp(self) -> bool:
        is_weakened = np.min(self.pose_strength) < FIRM_POSE or not self.stays_upright
        return bool(self.kind == "AVATAR" and is_weakened)

    @property
    def gives_way(self) -> bool:
        """Whether all of it does, and not only some weak bones."""
        strengths = np.asarray(self.pose_strength)
        firmest = strengths.max(axis=1) if strengths.ndim == 2 else strengths
        return bool(self.kind == "AVATAR" and (firmest.min() < 1 or not self.stays_upright))

    @property
    def touches_all_over(self) -> bool:
        wanted = self.gives_way if self.self_contact is None else self.self_contact
        return bool(self.kind == "AVATAR" and wanted)

    @property
    def touches_itself(self) -> bool:
        """If only with its weak bones."""
        has_weak_bones = self.self_contact is None and np.min(self.pose_strength) < 1
        return bool(self.touches_all_over or (self.kind == "AVATAR" and has_weak_bones))


@dataclass
class Joint:
    """Between a rigid prop and another, an avatar or the world. Each end keeps a copy of its frame.

    Its six coordinates start at 0. They are the place of the second end's copy in the first's, m,
    and then that copy's Euler angles about X, Y and Z, rad.
    """

    name: str
    ends: tuple[int, int]  # bodies, or WORLD
    frame: Array  # (3, 4) its axes and its pivot at the first frame, m
    limits: Array  # (6, 2) the least and the most of each coordinate; infinite where it is free
    # (6,) of springs that draw each back to 0
    stiffness: Array = field(default_factory=lambda: np.zeros(6))  # N/m and N m/rad
    damping: Array = field(default_factory=lambda: np.zeros(6))  # N s/m and N m s/rad
    anchor: Trajectory | None = None  # of the end that is WORLD
    bone: int = -1  # of an end that is an avatar; -1 takes that of the nearest vertex
    enabled: Array | None = None  # (F,) from each frame to the next
    passing: list[tuple[int, int]] = field(default_factory=list)  # bodies, for as long as it holds
    # It breaks if any axis takes more than this within that time.
    breaking_impulses: tuple[float, float] = (np.inf, np.inf)  # N s and N m s
    breaking_time: float = 1 / 240  # s


@dataclass
class TreeBody:
    """A tree with baked wind, or all the plants of a capture. Places are in its rig space."""

    name: str
    to_world: Array  # (4, 4) from rig space, m
    # Its branch graph, as `trees.branches.Branches` explains
    positions: Array
    parents: Array
    radii: Array
    overhangs: Array
    leaf_areas: Array
    pins: Array
    touching: Array
    touch_widths: Array
    node_starts: Array  # (plants + 1,) each plant's range of that graph
    frequencies: Array  # (plants,) the first one of each, as its wind plays it, Hz
    points: Array  # (N, 3) that fill its foliage, m
    point_nodes: Array  # (N,) the node that carries each
    wind: Array  # (F, J, 3) the nodes' offsets at each frame, m
    friction: float = 0.5  # Coulomb coefficient


@dataclass
class Shot:
    """Bodies, a frame range and the solver's settings."""

    bodies: list[Body]
    frame_count: int  # the first frame included
    fps: float = 24.0
    quality: Quality = "DRAFT"
    # m/s². One vector, or (F, 3) for the time from each frame to the next.
    gravity: tuple[float, float, float] | Array = (0.0, 0.0, -9.81)
    device: str | None = None  # a Warp device; None takes CUDA if there is one
    threads: int = 0  # on a CPU; 0 suits the cores and the shot
    sleeping: bool = True  # skip flesh that nothing has disturbed
    single_field: bool = False  # the paper's ablation: bodies that touch share one velocity
    trees: list[TreeBody] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    fields: list[ForceField] = field(default_factory=list)


@dataclass
class Goal:
    """What should happen in a shot, and what may be changed so that it does."""

    kind: Literal["LANDING", "DENT"]
    body: int  # the prop that lands, or the avatar that is dented
    varied: int  # a body
    quantity: Literal["mass", "stiffness"]
    place: tuple[float, float, float] = (0.0, 0.0, 0.0)  # of the landing, m
    depth: float = 0.0  # of the deepest dent, m
