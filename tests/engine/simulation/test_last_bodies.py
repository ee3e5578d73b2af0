"""Flesh that is kept from the last shot, and vertices that are worked out once, change nothing."""

from dataclasses import replace

import numpy as np
import pytest
from piavatar.engine.shot import Regions
from piavatar.engine.simulation.baking import Baking
from piavatar.engine.simulation.last_bodies import LAST
from piavatar.engine.simulation.trial_shot import trial_shot

SHOT = replace(trial_shot(0.025), device="cpu", frame_count=4)
LIMB, *OTHERS = SHOT.bodies


def baked(limb):
    baking = Baking(replace(SHOT, bodies=[limb, *OTHERS]))
    return baking.solver.prepared[0].sampling, [frame[0].values[-1] for frame in baking]


def faster():
    matrices = LIMB.animation.matrices.copy()
    matrices[..., 3] *= 2
    return replace(LIMB.animation, matrices=matrices)


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        ({"animation": faster(), "jiggle": 0.5, "self_contact": True, "name": "Other"}, True),
        ({"pose_strength": 0.6}, False),  # since legs that may step keep their smallest joints
        ({"stiffness": 3e4, "mass": 3.0, "friction": 0.4}, True),
        ({"bulge": 0.0}, False),
        ({"vertices": LIMB.vertices * (1, 1, 1.1)}, False),
        ({"regions": Regions(follow=(LIMB.vertices[:, 0] > 0) * 1.0)}, False),
    ],
)
def test_a_bake_is_the_same_whatever_was_baked_before(change, is_kept):
    first_sampling, first = baked(LIMB)
    sampling, second = baked(replace(LIMB, **change))
    LAST.clear()
    assert (sampling is first_sampling) == is_kept
    assert np.array_equal(second, baked(replace(LIMB, **change))[1])
    assert not np.array_equal(second, first)


def test_flesh_that_is_built_ahead_for_one_who_faints_later_is_kept():
    ahead, _ = baked(replace(LIMB, may_give_way=True))
    assert baked(replace(LIMB, pose_strength=np.array([1, 1, 0.5, 0])))[0] is ahead


def test_a_mesh_that_is_split_at_every_edge_stays_whole_and_moves_as_the_welded_one_does():
    corners, rig = LIMB.triangles.ravel(), LIMB.animation
    weights = {name: getattr(rig, name)[corners] for name in ("vertex_bones", "vertex_weights")}
    split = replace(
        LIMB,
        vertices=LIMB.vertices[corners],
        triangles=np.arange(len(corners)).reshape(-1, 3),
        animation=replace(rig, **weights),
    )
    whole, pieces = np.array(baked(LIMB)[1]), np.array(baked(split)[1])
    firsts = np.unique(corners, return_index=True)[1]
    assert np.array_equal(pieces, pieces[:, firsts[corners]])
    assert np.abs(pieces - whole[:, corners]).max() < 0.1 * np.abs(whole).max()
