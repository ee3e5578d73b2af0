"""Skeletons against closed forms, with no flesh and no contact."""

from collections import Counter

import numpy as np
import pytest
from alone import run_stages, set_clock, still_skeleton
from piavatar.engine.articulation.arrays import DRIVEN
from piavatar.engine.articulation.rig import single_link
from piavatar.engine.articulation.stages import advance_stage, joint_stage, pose_stage
from piavatar.engine.articulation.tables import set_free, skeleton_tables
from piavatar.engine.geometry.mass_properties import mass_properties
from piavatar.engine.geometry.meshes import Mesh
from scenes import box

DT = 2e-4
SHAPE = mass_properties(Mesh(*box(np.array([0.4, 0.2, 0.1]), (0, 0, 0))))


def one_link(velocity=(0, 0, 0)):
    tables = skeleton_tables(single_link(np.zeros(3)), 1.0, Counter())
    set_free(tables, 3.0, SHAPE, velocity)
    return tables


def shift_after(tables, seconds, gravity=(0, 0, 0)):
    arrays = still_skeleton(tables)
    set_clock(arrays, DT, gravity)
    stages = [pose_stage(arrays), joint_stage(arrays), advance_stage(arrays)]
    run_stages(arrays, stages, round(seconds / DT))
    return arrays.systems["skeletons"].states.numpy()["shift"][0]


@pytest.mark.parametrize("frequency", [10.0, 20.0])
def test_a_drive_returns_as_a_critically_damped_spring(frequency):
    tables = one_link()
    tables["skeletons"]["motion"], tables["skeletons"]["drive_frequency"] = DRIVEN, frequency
    tables["link_states"]["shift"] = (0.1, 0, 0)
    expected = 0.1 * (1 + 0.15 * frequency) * np.exp(-0.15 * frequency)
    assert shift_after(tables, 0.15)[0] == pytest.approx(expected, rel=0.01)


def test_a_driven_link_that_is_struck_goes_as_far_as_its_spring_allows():
    tables = one_link(velocity=(2, 0, 0))
    tables["skeletons"]["motion"], tables["skeletons"]["drive_frequency"] = DRIVEN, 20.0
    assert shift_after(tables, 1 / 20)[0] == pytest.approx(2 / 20 / np.e, rel=0.01)
