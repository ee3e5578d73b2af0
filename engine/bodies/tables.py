"""A prepared body as rows of the model's tables, numbered after the bodies before it."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.grouping import group_sums
from ..geometry.vectors import unit
from ..mpm import state
from ..mpm.particles import packed
from ..mpm.timestep import GREATEST_SHEAR, HIGHEST_FREQUENCY, flesh_of, greatest_viscosity
from ..shot import Array
from .bulge_tables import bulge_rows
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
STEADY_SHARE = 0.85  # of what the time step allows, that pressure may take; shear has the rest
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

    hangs_from = rig.hangs_from()
    distances = np.linalg.norm(centres[:, None] - rig.joints, axis=2)
    hanging = (hangs_from * (masses[:, None] * distances**2 + traces[:, None])).sum(axis=0)
    least = masses.sum() * (LEAST_PULL_RADIUS * prepared.size) ** 2
    rows["pull_inertia"], rows["hanging_inertia"] = hanging + least, hanging + LEAST_SLACK * least
    for name, column in joint_ranges(rig, prepared.animation, centres, prepared.size).items():
        rows[name] = column
    return rows


def sound_modulus(prepared: Prepared) -> float:
    """The square of the speed of sound where the body is stiffest, m²/s²."""
    assert prepared.solid
    shears, lames = prepared.solid.tissues.shears, prepared.solid.tissues.lames
    moduli = lames + 2 * shears
    if prepared.body.kind == "AVATAR":
        moduli = np.maximum(lames, shears / GREATEST_SHEAR)
    return float(moduli.max() / prepared.solid.density)


def tissue_rows(prepared: Prepared) -> Array:
    assert prepared.solid
    grid, tissues, modulus = prepared.solid.grid, prepared.solid.tissues, sound_modulus(prepared)
    shears, lames = (each / prepared.solid.density for each in (tissues.shears, tissues.lames))
    if prepared.body.kind == "AVATAR":
        # A nearly empty cell would ring faster than all the rest, and shorten the time step.
        fastest = STEADY_SHARE * modulus * (HIGHEST_FREQUENCY / grid.cell_size) ** 2
        lames = (
            lames
            * (fastest / (grid.pressure_rates(lames) + 1e-30)).clip(max=1)[grid.particle_cells]
        )
    viscosities = np.minimum(
        shears * tissues.damping_times, greatest_viscosity(modulus, grid.cell_size)
    )
    columns = (shears, lames, viscosities, tissues.corotated, tissues.anchors, tissues.jiggles)
    values = np.stack([grid.cell_masses, *map(grid.by_place, columns)], axis=2)
    return packed(values.reshape(grid.cell_masses.size, -1), state.Tissue)


def grid_rows(prepared: Prepared, starts: Starts) -> dict[str, Array]:
    solid = prepared.solid
    if solid is None:
        return {}
    grid, tissues = solid.grid, solid.tissues
    skin = solid.cell_skin.take(
        np.arange(len(grid.cell_masses)).clip(max=grid.particle_cells.max())
    )
    parts = prepared.rig.bone_parts[skin.bones] + starts["parts"]
    jiggling = grid.cell_masses * grid.by_place(tissues.jiggles)
    accelerations = (jiggling * grid.by_place(tissues.greatest_accelerations)).sum(axis=1)
    cells = table(
        state.Cell,
        len(parts),
        body=starts["bodies"],
        part=parts[:, 0],
        second_part=parts[:, 1],
        second_weight=skin.weights[:, 1] / skin.weights[:, :2].sum(axis=1),
        centre=grid.cell_centres,
        reach=grid.by_place(tissues.radii).max(axis=1) + solid.filling.spacing,
        jiggle_mass=jiggling.sum(axis=1),
        greatest_acceleration=accelerations / (jiggling.sum(axis=1) + 1e-30),
        masses=grid.cell_masses,
    )
    return {
        "cells": cells,
        "tissues": tissue_rows(prepared),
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
        flesh = flesh_of(body, sound_modulus(prepared), solid.grid.cell_size)
        bodies["flesh"] = table(state.Flesh, 1, **flesh)
    return {
        "bodies": bodies,
        "parts": parts,
        "bone_parts": prepared.rig.bone_parts + starts["parts"],
        **grid_rows(prepared, starts),
        **surface_rows(prepared, starts),
        **bulge_rows(prepared, starts),
    }
