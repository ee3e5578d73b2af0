"""Tissues are found from a body's shape, and each wobbles as it should."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from fleshy import SPOTS, dummy, nearest_vertex, of_pieces
from piavatar.engine.geometry.vectors import smoothstep
from piavatar.engine.shot import Shot
from scenes import FPS, Playback, box, capsule, moving_collider, sphere
from skin_measures import ringing

FAST = 4  # samples in a frame
LANDING = 0.2  # s


def landing(time):
    return 0, 0, -0.2 * min(time / LANDING, 1) ** 2


def running(time):
    return 0, 0, 0.06 * np.cos(2 * np.pi * 3 * time)


def finely(bodies, frames):
    """(FAST × frames, V, 3) the first body's offsets, with nothing left to interpolate."""
    for body in bodies:
        body.animation.times = FAST * body.animation.times
    count = FAST * (frames - 1) + 1
    playback = Playback(Shot(bodies, count, fps=FAST * FPS))
    return np.array([playback.value(0, frame) for frame in range(count)])


@cache
def landed(scale=1.0, stiffness=1e5):
    body = dummy(landing, 25, stiffness=stiffness)
    spots = {name: nearest_vertex(body, place) for name, place in SPOTS.items()}
    spots["thigh"] = nearest_vertex(body, (0.09, -0.1, 0.62))
    heights, animation = body.vertices[:, 2], body.animation
    body.vertices, animation.rest_vertices = scale * body.vertices, scale * animation.rest_vertices
    animation.heads, animation.matrices[..., 3] = (
        scale * animation.heads,
        scale * animation.matrices[..., 3],
    )
    return spots, heights, finely([body], 25)


def wobble(name, **settings):
    spots, _, offsets = landed(**settings)
    after = offsets[round(FAST * FPS * (LANDING + 0.06)) :, spots[name], 2]
    return *ringing(after, np.arange(len(after)) / (FAST * FPS)), np.abs(after).max()


@pytest.mark.parametrize("scale", [1.0, 0.6])
@pytest.mark.parametrize("name", SPOTS)
def test_fat_wobbles_at_the_pitch_of_real_flesh_and_settles(name, scale):
    frequency, damping, swing = wobble(name, scale=scale)
    assert 3 < frequency < 6
    assert 0.12 < damping < 0.4
    assert swing > 0.005 * scale


def test_muscle_is_firmer_than_fat_and_bone_is_still():
    _, heights, offsets = landed()
    assert wobble("thigh")[2] < 0.4 * wobble("belly")[2]
    assert wobble("thigh")[0] > 1.3 * wobble("belly")[0]
    assert np.linalg.norm(offsets[:, (heights > 1.56) | (heights < 0.38)], axis=2).max() < 5e-3
    assert np.abs(offsets[-1]).max() < 5e-4


def test_a_short_leg_that_is_sunk_in_the_trunk_is_no_skull_with_soft_cheeks():
    trunk, faces = capsule(0.25, 0.42, 1.3, step=0.03)
    hip = 0.9 * smoothstep(0.3, 0.2, trunk[:, 2:])
    pieces = [(trunk, faces, (1 - hip) * (1, 0, 0, 0) + hip * (0, 1, 0, 0))]
    pieces += [(*capsule(0.09, 0.03, 0.3), (0, 1, 0, 0))]
    heads = [(0, 0, 0.6), (0, 0, 0.25)]
    body = of_pieces(pieces, lambda time: [np.eye(4)] * 2, 2, [-1, 0], heads)
    assert not Playback(Shot([body], 2)).baking.solver.prepared[0].anatomy.skulls


def test_nothing_buzzes_above_half_the_frame_rate():
    offsets = landed()[2]
    power = np.abs(np.fft.rfft(offsets, axis=0)) ** 2
    frequencies = np.fft.rfftfreq(len(offsets), 1 / (FAST * FPS))
    assert power[frequencies > FPS / 2].sum() < 0.02 * power.sum()


def test_four_times_the_stiffness_doubles_the_pitch():
    assert wobble("belly")[0] / wobble("belly", stiffness=2.5e4)[0] == pytest.approx(2, rel=0.15)


def test_a_ripple_crosses_the_belly():
    body = dummy(lambda time: (0, 0, 0), 7)
    spot = body.vertices[nearest_vertex(body, (0, -0.4, 1.03))]
    fist = moving_collider(
        sphere(0.05, spot - (0, 0.055, 0)),
        lambda t: (0, np.interp(t, (0, 0.02, 0.04), (0, 0.045, -0.05)), 0),
        7,
    )
    places = [
        nearest_vertex(body, (0.3 * np.sin(a), -0.3 * np.cos(a), 1.03)) for a in (0.35, 0.6, 0.85)
    ]
    outward = body.vertices[places] * (1, 1, 0)
    troughs = (finely([body, fist], 7)[:, places] * outward).sum(axis=2)
    assert (np.diff(troughs.argmin(axis=0)) > 0).all()
    assert (troughs.min(axis=0) / np.linalg.norm(outward, axis=1)).max() < -1e-3


@pytest.mark.parametrize("frames", [17, 16])
def test_a_cycle_closes_by_itself_whether_or_not_it_repeats_its_first_pose(frames):
    playback = Playback(Shot([dummy(running, frames)], frames))
    assert playback.greatest_offset(0) > 0.01
    assert np.abs(playback.value(0, 8) - playback.value(0, 0)).max() < 5e-4
    assert np.abs(playback.value(0, frames - 1) - playback.value(0, frames - 9)).max() < 5e-4


def test_keyed_jiggle_comes_in_when_it_is_asked_for():
    body = dummy(running, 20, jiggle=1.0 * (np.arange(20) > 10), bulge=0)
    playback = Playback(Shot([body], 20))
    assert np.abs(playback.value(0, 10)).max() < 1e-5 < 5e-3 < playback.greatest_offset(0)


def test_a_plate_on_one_bone_stays_hard_without_being_marked():
    body = dummy(running, 14)
    corners, faces = box(np.array([0.16, 0.02, 0.1]), (0, 0.16, 1.3))
    animation, count = body.animation, len(body.vertices)
    plated = replace(
        body,
        vertices=np.r_[body.vertices, corners + running(0)],
        triangles=np.r_[body.triangles, faces + count],
        animation=replace(
            animation,
            rest_vertices=np.r_[animation.rest_vertices, corners],
            vertex_bones=np.r_[animation.vertex_bones, np.ones((8, 4), int)],
            vertex_weights=np.r_[animation.vertex_weights, np.tile([1, 0, 0, 0], (8, 1))],
        ),
    )
    offsets = Playback(Shot([plated], 14)).values[0]
    assert np.abs(offsets[:, count:]).max() < 1e-5 < 0.01 < np.abs(offsets).max()
