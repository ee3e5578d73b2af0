"""An avatar: flesh on a skeleton that is driven by an animation."""

from typing import ClassVar

import numpy as np

from ..articulation.joint_ranges import joint_ranges
from ..articulation.loose import loose_links
from ..articulation.physique import Physique, find_physique, outlines_of
from ..articulation.rig import Rig, build_rig, detail_of
from ..articulation.tables import add_drives
from ..flesh.painting import Painter
from ..flesh.tissues import Tissues, avatar_tissues
from ..geometry.filling import Filling
from ..geometry.meshes import Mesh, mend, without_degenerate_faces
from ..kinematics.centres import rotation_levers
from ..kinematics.skinning import Skin, matrices_at, rotations_of
from ..runtime.arrays import Starts, Tables
from ..shot import Animation, Array
from .fleshy import Fleshy


class Avatar(Fleshy):
    is_driven = True
    bounce_share = 0.75
    density = greatest_density = 1000.0  # so a heavy one pushes harder, and rings as ever
    surface_particles: ClassVar = {"DRAFT": 4500, "FINAL": 15000}  # 2 and 1.1 cm, on a human

    def mended(self) -> Mesh:
        """Vertices that coincide at rest are no seam if they follow different bones."""
        apart = Mesh(self.skin.parted(), self.body.triangles)
        return without_degenerate_faces(Mesh(self.skin.positions, mend(apart).triangles))

    def find_rig(self, filling: Filling, masses: Array, cells: Skin, cell_masses: Array) -> Rig:
        return build_rig(
            self.animation, self.sample_skin, cells, cell_masses, self.size, detail_of(self.body)
        )

    def find_tissues(self, painter: Painter) -> Tissues:
        # Shells that overlap have skin inside the body too, which says nothing of what is there.
        outer = self.sample_skin.bones[painter.nearest[painter.filling.nearest_outer()], 0]
        self.skin_links = self.rig.bone_links[outer]  # (P,) unlike the solid's, not by whole cells
        tissues, self.anatomy = avatar_tissues(
            self.body, painter, self.mesh, self.skin, self.rig, self.skin_links
        )
        regions = painter.regions
        shares = painter.painted(regions.bulge, 1.0, self.skin.positions)
        if regions.bulge is not None:
            shares = np.where(np.isnan(regions.bulge), shares, regions.bulge).clip(0, 1)
        tissues.vertex_gives = tissues.vertex_gives * shares
        if self.body.bulges:
            is_left = tissues.rigid_vertices | (painter.on_vertices(regions.keeps_volume, 0) > 0.5)
            levers = rotation_levers(self.skin, self.mesh.vertex_areas())
            self.levers = (shares * ~is_left)[:, None] * levers
        return tissues

    def find_physique(self) -> Physique | None:
        """Only one that can give way needs it."""
        if not detail_of(self.body).has_steps:
            return None
        (masses, centres, _), rig, skin = self.link_moments, self.rig, self.sample_skin
        outlines = outlines_of(skin.positions, rig.bone_links[skin.bones[:, 0]], centres)
        first_pose = rotations_of(matrices_at(self.animation, np.zeros(1))[0, rig.bones])
        return find_physique(rig, masses, centres, outlines, first_pose)

    def joint_ranges(self, animation: Animation) -> dict[str, Array]:
        """As far as those poses show them."""
        centres, is_loose = self.link_moments[1], loose_links(self.body, self.rig.bones)
        return joint_ranges(self.rig, animation, centres, self.size, self.physique, is_loose)

    def tables(self, starts: Starts) -> Tables:
        tables, self.physique = super().tables(starts), self.find_physique()
        add_drives(tables, self.body, self.rig, self.size, self.link_moments)
        for name, column in self.joint_ranges(self.animation).items():
            tables["links"][name] = column
        return tables
