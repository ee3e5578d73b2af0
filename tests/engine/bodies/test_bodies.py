"""Messy meshes and rigs become sound bodies, or are refused by name."""

from dataclasses import replace

import numpy as np
import pytest
import warp as wp
from piavatar.engine.bake import bake
from piavatar.engine.bodies.avatar import Avatar
from piavatar.engine.bodies.kinds import KINDS, Collider
from piavatar.engine.bodies.spikes import FleshRange
from piavatar.engine.errors import BakeError
from piavatar.engine.geometry.filling import fill
from piavatar.engine.geometry.meshes import Mesh, mend
from piavatar.engine.runtime.protocol import load_record, save_record
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.tasks import SHOT_RECORDS
from scenes import HIP, KNEE, NO_GRAVITY, Playback, ball, box, floor, leg, sphere, swinging
from scipy.spatial import cKDTree

RADIUS = 0.2
VERTICES, TRIANGLES = sphere(RADIUS, np.zeros(3))
SPHERES = {
    "closed": Mesh(VERTICES, TRIANGLES),
    "inside out": Mesh(VERTICES, TRIANGLES[:, ::-1]),
    "unwelded": Mesh(VERTICES[TRIANGLES].reshape(-1, 3), np.arange(TRIANGLES.size).reshape(-1, 3)),
    "open": Mesh(VERTICES, TRIANGLES[VERTICES[TRIANGLES][:, 0, 2] < 0.93 * RADIUS]),
    "nested": Mesh(
        np.r_[VERTICES, 0.6 * VERTICES], np.r_[TRIANGLES, TRIANGLES[:, ::-1] + len(VERTICES)]
    ),
}


@pytest.mark.parametrize("name", SPHERES)
def test_a_sphere_is_filled_to_its_volume(name):
    filling = fill(mend(SPHERES[name]), 0.02, wp.get_device())
    assert filling.volumes.sum() == pytest.approx(4 / 3 * np.pi * RADIUS**3, rel=0.04)


def test_a_plate_thinner_than_the_lattice_keeps_a_layer_of_particles():
    filling = fill(mend(Mesh(*box(np.array([0.4, 0.4, 0.001]), (0, 0, 0)))), 0.02, wp.get_device())
    on_plate = np.random.default_rng(0).uniform(-0.2, 0.2, (200, 3)) * (1, 1, 0)
    assert cKDTree(filling.positions).query(on_plate)[0].max() < 0.025


@pytest.mark.parametrize("parents", [[-1, 0, 1], [-1, 0, 0], [-1, -1, -1]])
def test_links_are_jointed_where_their_flesh_meets_whatever_the_hierarchy(parents):
    body = leg()
    body.animation.parents = np.array(parents)
    rig = Avatar(body, "DRAFT", FleshRange(), wp.get_device()).rig
    assert rig.bones.tolist() == [0, 1, 2]
    assert rig.parents.tolist() == [-1, 0, 1]
    assert rig.joints[1:] == pytest.approx(np.array([HIP, KNEE]))


def test_a_shot_survives_its_files(tmp_path):
    shot = Shot([leg(swinging, 3, jiggle=0.5), ball((1, 2, 3))], 3, quality="FINAL")
    save_record(shot, tmp_path, "shot")
    loaded = load_record(tmp_path, "shot", SHOT_RECORDS)
    assert (loaded.quality, loaded.bodies[0].jiggle, loaded.bodies[1].animation) == (
        "FINAL",
        0.5,
        None,
    )
    assert np.array_equal(loaded.bodies[0].animation.matrices, shot.bodies[0].animation.matrices)


BALL = ball((0, 0, 1))


@pytest.mark.parametrize(
    ("shot", "message"),
    [
        (Shot([floor()], 5), "nothing to simulate"),
        (Shot([replace(BALL, kind="CLOUD")], 5), "'Ball' is of the kind 'CLOUD'"),
        (Shot([BALL], 1), "frame range is empty"),
        (Shot([replace(BALL, vertices=BALL.vertices * np.nan)], 5), "'Ball'.*not a finite number"),
        (
            Shot([Body("Dot", "RIGID", np.zeros((3, 3)), np.array([[0, 1, 2]]))], 5),
            "'Dot' has no faces",
        ),
        (Shot([replace(BALL, kind="SOFT", stiffness=1e9)], 5), "'Ball' is too stiff"),
        (Shot([replace(BALL, mass=1e30, velocity=(1e8, 0, 0))], 5), "solver lost 'Ball'"),
    ],
)
def test_a_shot_that_cannot_be_simulated_is_refused_by_name(shot, message):
    with pytest.raises(BakeError, match=message):
        list(bake(shot))


def test_a_new_kind_of_body_needs_only_its_class(monkeypatch):
    class Sand(Collider):
        bounce_share = 0.5

    monkeypatch.setitem(KINDS, "SAND", Sand)
    dropped = ball((0, 0, 0.3), velocity=(0, 0, -4), bounce=0.8)
    shot = Shot([replace(floor(), kind="SAND"), dropped], 6, gravity=NO_GRAVITY)
    assert Playback(shot).velocity(1, 5)[2] == pytest.approx(4 * 0.8 * 0.5, rel=0.03)
