"""A body made ready for the solver. Each kind is a subclass, and `kinds.py` lists them."""

import numpy as np
import warp as wp

from ..articulation.rig import single_link
from ..articulation.tables import skeleton_tables
from ..flesh.tables import Solid, flesh_tables
from ..geometry.meshes import Mesh, mend
from ..geometry.sampling import Sampling, sample_vertices
from ..kinematics.guide import SkinPoint
from ..kinematics.skinning import Skin, moves_rigidly, unskin
from ..runtime.arrays import Rows, Starts, Tables, table
from ..shot import Array, Body, Quality
from .arrays import Footprint, Sample, Traits
from .spikes import FleshRange, with_spikes


class Prepared:
    """Its flags are all that the rest of the engine knows of its kind."""

    has_flesh = False  # it is made of particles, and its samples look for contacts
    is_soft = False  # no link stands behind that flesh, to take a load or to carry it
    is_driven = False  # it acts out an animation, which already stands on its floor
    is_rigid = False  # it is one free link, which bounces by Newton's rule
    is_kinematic = False  # nothing moves it but its keys, so it can be a floor or a seat
    bounce_share = 1.0  # of a rigid body's bounce, that is left against this one
    density = 100.0  # kg/m³, when no mass is given

    def __init__(
        self, body: Body, quality: Quality, flesh: FleshRange, device: wp.Device, threads: int = 1
    ) -> None:
        """A hard body must not slip between the samples of that `flesh`."""
        self.body, self.quality, self.device, self.threads = body, quality, device, threads
        self.skin, self.animation = unskin(body)  # of the vertices; from reference space
        self.mesh = self.mended()  # in reference space
        self.size = self.mesh.size()  # m
        self.rig = single_link(self.mesh.vertices.mean(axis=0), len(self.animation.parents))
        self.mass = 0.0  # kg
        self.spacing = 0.0  # between samples, m
        self.stride = np.inf  # the length that motion in a substep is measured against, m
        self.deforms = True  # or its mesh only moves rigidly
        self.solid: Solid | None = None
        self.rows: Rows = {}  # once it is in a shot
        self.sampling: Sampling | None = None  # if it keeps its shape and has no spikes
        self.sample_skin: Skin | None = None
        self.prepare(flesh)
        self.touching = np.zeros(len(self.rig.bones), bool)  # the links that have self-contact

    @property
    def index(self) -> int:
        return int(self.rows["bodies"].start)

    @property
    def roams(self) -> bool:
        """Whether it has flesh that can end up far from its animation."""
        return self.is_soft or self.body.can_go_limp

    @property
    def spikes(self) -> Array:
        """(N, 3) at the first frame, m."""
        if not (self.sampling and (count := self.sampling.spike_count)):
            return np.zeros((0, 3))
        return np.asarray(self.sampling.blend[-count:] @ self.body.vertices)

    def mended(self) -> Mesh:
        return mend(Mesh(self.skin.positions, self.body.triangles))

    def prepare(self, flesh: FleshRange) -> None:
        """As a hard body: sample its spikes, and all of its vertices if it deforms."""
        body, mesh, animation = self.body, self.mesh, self.animation
        self.deforms = not moves_rigidly(animation)
        self.spacing = flesh.spacing if np.isfinite(flesh.spacing) else 0.0
        self.moves = not self.is_kinematic or animation.frames is not None
        self.moves |= bool(np.ptp(animation.matrices, 0).any())
        sampling = sample_vertices(mesh, len(mesh.vertices) * self.deforms)
        if self.spacing:
            sampling = with_spikes(sampling, mesh, flesh, None if self.moves else body.vertices)
        if len(sampling.faces):
            self.sampling, self.sample_skin = sampling, self.skin.resampled(sampling.blend)

    def skin_points(self, skin: Skin, starts: Starts) -> Array:
        return table(
            SkinPoint,
            len(skin.positions),
            body=starts["bodies"],
            link=self.rig.bone_links[skin.bones[:, 0]] + starts["links"],
            position=skin.positions,
            bones=skin.bones + starts["bones"],
            weights=skin.weights,
        )

    def tables(self, starts: Starts) -> Tables:
        """Its rows in the tables of skeletons, flesh and bodies."""
        flags = ("has_flesh", "is_soft", "is_driven", "is_rigid", "is_kinematic", "bounce_share")
        traits = table(
            Traits,
            1,
            **{name: getattr(self, name) for name in (*flags, "size", "spacing")},
            mesh_deforms=self.deforms,
            first_link=starts["links"],
            first_sample=starts["samples"],
            friction=self.body.friction,
            rolling_lever=np.inf,
        )
        tables = {"bodies": traits, "insides": np.zeros((len(self.rig.bones), 3))}
        tables |= skeleton_tables(self.rig, self.size, starts)
        tables |= flesh_tables(self.solid, self.body, self.rig, starts)
        if self.is_rigid or self.is_soft:
            tables["statuses"]["is_falling"] = not self.body.wait_for_touch
            tables["statuses"]["has_departed"] = True
        if self.sample_skin:
            points = self.skin_points(self.sample_skin, starts)
            tables["samples"] = table(Sample, len(points), skin=points, particle=-1)
            tables["footprints"] = table(Footprint, len(points))
        return tables
