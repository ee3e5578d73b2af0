"""Flesh against a closed form, with no surface and no contact."""

from collections import Counter

import numpy as np
import pytest
import warp as wp
from alone import run_stages, set_clock, still_skeleton
from piavatar.engine.articulation.rig import single_link
from piavatar.engine.articulation.stages import pose_stage
from piavatar.engine.articulation.tables import skeleton_tables
from piavatar.engine.flesh.arrays import Flesh
from piavatar.engine.flesh.grid import build_grid
from piavatar.engine.flesh.painting import Painter
from piavatar.engine.flesh.stages import mpm_stages
from piavatar.engine.flesh.tables import Solid, flesh_tables
from piavatar.engine.flesh.tissues import plain_tissues
from piavatar.engine.geometry.filling import fill
from piavatar.engine.geometry.meshes import Mesh
from piavatar.engine.geometry.sampling import sample_surface
from piavatar.engine.kinematics.skinning import Skin
from piavatar.engine.shot import Body
from scenes import box


def test_a_stretched_bar_turns_back_after_half_its_period():
    body = Body("Bar", "SOFT", *box(np.array([1, 0.1, 0.1]), (0, 0, 0)), stiffness=1e5, bounce=1.0)
    mesh, rig, device = (
        Mesh(body.vertices, body.triangles),
        single_link(np.zeros(3)),
        wp.get_device(),
    )
    filling = fill(mesh, 0.02, device)
    masses, zeros = 1000 * filling.volumes, np.zeros(len(filling.volumes), int)
    grid = build_grid(filling, masses)
    painter = Painter(body, mesh, sample_surface(mesh, 0.02), filling, device)
    cells = Skin(
        filling.positions, np.zeros((len(masses), 4), int), np.full((len(masses), 4), 0.25)
    )
    solid = Solid(
        filling, masses, 1000, zeros, plain_tissues(body, painter, zeros), grid, cells, False
    )
    tables = skeleton_tables(rig, 1.0, Counter()) | flesh_tables(solid, body, rig, Counter())
    tables["node_velocities"] = start = np.sin(np.pi * grid.node_positions[:, :1]) * (0.05, 0, 0, 0)
    arrays = still_skeleton(tables)
    flesh = arrays.build("flesh", Flesh, clock=arrays.systems["guide"].clock)
    set_clock(arrays, 5e-4)
    run_stages(arrays, [pose_stage(arrays)])

    def swing():
        run_stages(arrays, mpm_stages(arrays), 50)
        weights = start * grid.node_masses[:, None]
        return (flesh.node_velocities.numpy() * weights).sum() / (start * weights).sum()

    # Sound crosses it in 0.1 s, and each of these is a quarter of that.
    assert [swing() for _ in range(4)] == pytest.approx([0.707, 0, -0.707, -1], abs=0.08)
