"""A prepared body as rows of the model's tables, numbered after the bodies before it."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import unit
from ..grouping import group_best, group_sums
from ..mpm import state
from ..mpm.timestep import flesh_of
from ..shot import Array
from .joint_ranges import joint_ranges
from .prepared import Prepared, Solid
from .rows import Starts, table
from .surface_tables import surface_rows

KINDS = {
    "AVATAR": state.AVATAR,
    "SOFT": state.SOFT,
    "RIGID": state.RIGID,
    "COLLIDER": state.COLLIDER,
}
# Small parts hang from joints as strong as if the body's mass were this far out, in body sizes.
LEAST_PULL_RADIUS = 0.05
LEAST_SLACK = 0.04  # of that, once they are limp
ROLLING_LEVER = 0.04  # of a rigid prop's least width


def moments(solid: Solid, masses: Array, count: int, width: float) -> tuple[Array, Array, Array]:
    """Each part's mass, kg, centre, m, and sum of m r rᵀ about it, kg m².

    Each particle counts as a cube of this `width`, in spacings.
    """
    positions = solid.filling.positions
    totals = np.bincount(solid.parts, masses, count)
    centres = group_sums(solid.parts, masses[:, None] * positions, count)
    centres /= np.maximum(totals, 1e-300)[:, None]
    levers = positions - centres[solid.parts]
    own = np.eye(3) * (width * solid.filling.spacing) ** 2 / 12
    products = masses[:, None, None] * (levers[:, :, None] * levers[:, None] + own)
    return totals, centres, group_sums(solid.parts, products, count)


def inner_points(prepared: Prepared, places: Array) -> Array:
    """(N, 3) in the flesh near those places. A thin part's particles can lie outside it."""
    assert prepared.solid and prepared.sampling
    particles, surface = prepared.solid.filling.positions, prepared.sampling.mesh
    points = particles[cKDTree(particles).query(places)[1]]
    distances, nearest = cKDTree(surface.vertices).query(points)
    normals, spacing = unit(surface.vertex_normals())[nearest], prepared.solid.filling.spacing
    depths = np.minimum(prepared.solid.thicknesses[nearest] / 2, spacing)
    beneath = surface.vertices[nearest] - depths[:, None] * normals
    return np.where(distances[:, None] < spacing, beneath, points)


def part_rows(prepared: Prepared, starts: Starts) -> Array:
    rig, solid = prepared.rig, prepared.solid
    rows = table(
        state.Part,
        len(rig.bones),
        body=starts["bodies"],
        parent=np.where(rig.parents < 0, -1, rig.parents + starts["parts"]),
        bone=rig.bones + starts["bone_parts"],
        joint=rig.joints,
        centre=rig.joints,
    )
    if rigid := prepared.rigid:
        rows["mass"], rows["principal_axes"] = prepared.mass, rigid.axes
        rows["inertia"] = prepared.mass * rigid.axes.T * rigid.moments @ rigid.axes
    if solid is None:
        return rows
    masses, centres, spreads = moments(solid, solid.masses, len(rows), 1.0)
    rows["inside"] = inner_points(prepared, centres)
    if prepared.body.kind == "SOFT":
        return rows
    traces = np.trace(spreads, axis1=1, axis2=2)
    rows["mass"], rows["centre"] = masses, centres
    rows["inertia"] = traces[:, None, None] * np.eye(3) - spreads
    # Kabsch sees points, but even a line of them must have some width to define a twist.
    bone_masses = solid.grid.cell_masses.flat[solid.grid.particle_places] * solid.tissues.anchors
    bones = moments(solid, bone_masses, len(rows), 0.1)
    rows["bone_mass"], rows["bone_centre"], rows["bone_spread"] = bones

    hangs_from = np.eye(len(rows), dtype=bool)
    for part in range(1, len(rows)):
        hangs_from[part] |= hangs_from[rig.parents[part]]
    distances = np.linalg.norm(centres[:, None] - rig.joints, axis=2)
    hanging = (hangs_from * (masses[:, None] * distances**2 + traces[:, None])).sum(axis=0)
    least = masses.sum() * (LEAST_PULL_RADIUS * prepared.size) ** 2
    rows["pull_inertia"], rows["hanging_inertia"] = hanging + least, hanging + LEAST_SLACK * least
    for name, column in joint_ranges(rig, prepared.animation, centres, prepared.size).items():
        rows[name] = column
    return rows


def grid_rows(prepared: Prepared, starts: Starts) -> dict[str, Array]:
    solid = prepared.solid
    if solid is None:
        return {}
    grid, skin = solid.grid, solid.cell_skin
    parts = prepared.rig.bone_parts[skin.bones] + starts["parts"]
    tissues, radii = solid.tissues, solid.tissues.radii
    cells = table(
        state.Cell,
        len(parts),
        body=starts["bodies"],
        part=parts[:, 0],
        second_part=parts[:, 1],
        second_weight=skin.weights[:, 1] / skin.weights[:, :2].sum(axis=1),
        centre=grid.cell_centres,
        reach=radii[group_best(grid.particle_cells, radii)] + solid.filling.spacing,
        masses=grid.cell_masses,
    )
    places = table(state.Tissue, grid.cell_masses.size)
    places[grid.particle_places] = table(
        state.Tissue,
        len(radii),
        firmness=tissues.stiffnesses / (tissues.stiffnesses.max() or 1),
        corotated=tissues.corotated,
        anchor=tissues.anchors,
        jiggle=tissues.jiggles,
    )
    return {
        "cells": cells,
        "tissues": places,
        "stencils": grid.stencils + starts["node_bodies"],
        "node_bodies": np.full(len(grid.node_masses), starts["bodies"]),
        "node_inverse_masses": 1 / grid.node_masses,
    }


def body_rows(prepared: Prepared, starts: Starts) -> dict[str, Array]:
    """The body's rows of each of the model's tables that it has any in."""
    body = prepared.body
    parts = part_rows(prepared, starts)
    bodies = table(
        state.BodyModel,
        1,
        kind=KINDS[body.kind],
        first_part=starts["parts"],
        end_part=starts["parts"] + len(parts),
        first_sample=starts["samples"],
        mesh_deforms=prepared.deforms,
        friction=body.friction,
        bounce=body.bounce,
        size=prepared.size,
        spacing=prepared.spacing,
        rolling_lever=np.inf,
        pose_pull=body.pose_pull if body.kind == "AVATAR" else 0.0,
        can_go_limp=body.can_go_limp,
        stays_upright=body.stays_upright or body.kind != "AVATAR",
    )
    if prepared.rigid:
        widths = np.ptp(prepared.mesh.vertices @ prepared.rigid.axes.T, axis=0)
        bodies["rolling_lever"] = ROLLING_LEVER * widths.min()
    if solid := prepared.solid:
        bodies["first_cell"] = starts["cells"]
        bodies["end_cell"] = starts["cells"] + len(solid.grid.cell_masses)
        young = solid.tissues.stiffnesses.max() / solid.density
        bodies["flesh"] = table(state.Flesh, 1, **flesh_of(body, young, solid.grid.cell_size))
    return {
        "bodies": bodies,
        "parts": parts,
        "bone_parts": prepared.rig.bone_parts + starts["parts"],
        **grid_rows(prepared, starts),
        **surface_rows(prepared, starts),
    }
