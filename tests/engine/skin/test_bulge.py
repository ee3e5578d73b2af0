"""Joints keep their volume and crease, dents come out in a rim, and flesh spreads on a seat."""

from dataclasses import replace

import numpy as np
import pytest
from fleshy import LIMB_RADIUS, dummy, limb, nearest_vertex, of_pieces, sitter
from piavatar.engine.geometry.vectors import normals_at_vertices, smoothstep
from piavatar.engine.shot import Body, Regions, Shot
from scenes import (
    FPS,
    Playback,
    ball,
    box,
    capsule,
    floor,
    moving_collider,
    shifted,
    sphere,
    tube,
    turn_about,
)
from scipy.spatial.transform import Rotation
from skin_measures import inversions, self_overlaps, volume

CREASE_BARS = {"DRAFT": 6e-3, "FINAL": 3e-3}  # m


def held(body, quality="DRAFT", frame=1):
    """Its vertices at that frame, when it holds one pose."""
    given = body.vertices if body.animation.frames is None else body.animation.frames[frame]
    return given + Playback(Shot([body], frame + 1, quality=quality)).value(0, frame)


def regained(body, ours):
    rest, skinned, now = (
        volume(each, body.triangles) for each in (body.animation.rest_vertices, body.vertices, ours)
    )
    assert skinned < 0.98 * rest
    return (now - skinned) / (rest - skinned)


def inverted(body, time, skinned, ours):
    animation = body.animation
    skin = (body.triangles, animation.vertex_bones, animation.vertex_weights)
    return inversions(*skin, animation.matrices[time], animation.rest_vertices, skinned, ours)


def waist(body, points):
    """The least radius at its joint, when it is straight, m."""
    at_joint = np.abs(body.animation.rest_vertices[:, 2]) < 0.03
    return np.linalg.norm(points[at_joint, :2], axis=1).min()


@pytest.mark.parametrize("turn", [(90, 0, 0), (0, 130, 0), (0, 0, 120), (70, 0, 70)])
def test_a_joint_regains_its_volume(turn):
    body = limb(lambda time: turn, 2)
    assert 0.7 < regained(body, held(body)) < 1.3


def bent_arm(heights, sides, *others):
    """A tube with rings at those heights, that hangs from a trunk, and bends by 150° at z = 0."""
    radii = np.r_[0, np.full(len(heights), LIMB_RADIUS), 0]
    rest, triangles = tube(np.c_[radii, np.r_[heights[0], heights, heights[-1]]], sides)
    lower, hand = smoothstep(0.06, -0.06, rest[:, 2]), smoothstep(-0.24, -0.28, rest[:, 2])
    arm = (rest, triangles, np.c_[0 * hand, 1 - lower, lower - hand, hand])
    trunk = (*capsule(0.2, 0.6, 1.2, step=0.05), (1, 0, 0, 0))
    bend = turn_about(np.zeros(3), Rotation.from_euler("x", 150, degrees=True))
    heads = [(0, 0, z) for z in (0.9, 0.4, 0, -0.26)]
    pose = [np.eye(4), np.eye(4), bend, bend]
    return of_pieces([arm, trunk, *others], lambda time: pose, 2, [-1, 0, 1, 2], heads)


def regained_by_arm(body):
    rest, skinned, ours = (
        volume(each, body.triangles)
        for each in (body.animation.rest_vertices, body.vertices, held(body))
    )
    return (ours - skinned) / (rest - skinned)


def test_an_elbow_whose_faces_reach_to_the_hand_regains_its_volume():
    assert 0.7 < regained_by_arm(bent_arm([-0.36, -0.3, 0, 0.2, 0.42], 6)) < 1.3


def test_an_elbow_beside_a_shield_regains_its_volume():
    plates = [(*box(np.array([0.01, 0.3, 0.4]), (x, 0, 0)), (0, 0, 1, 0)) for x in (0.08, 0.1)]
    assert 0.7 < regained_by_arm(bent_arm(np.arange(-0.36, 0.43, 0.06), 8, *plates)) < 1.3


def test_a_wrist_that_is_thinner_than_a_cell_keeps_its_radius():
    body = limb(lambda time: (0, 0, 120), 2, spacing=0.07)
    assert waist(body, body.vertices) < 0.55 * LIMB_RADIUS
    assert 0.85 * LIMB_RADIUS < waist(body, held(body)) < 1.05 * LIMB_RADIUS


@pytest.mark.parametrize("share", [0.5, 1.0])
def test_what_a_corrective_has_restored_is_not_restored_again(share):
    body = limb(lambda time: (0, 0, 120), 2)
    rest, corrected = body.animation.rest_vertices, body.vertices.copy()
    radii, pinched = (np.linalg.norm(each[:, :2], axis=1) + 1e-9 for each in (rest, corrected))
    corrected[:, :2] *= (1 + share * (radii / pinched - 1))[:, None]
    body.animation.frames = np.array([corrected, corrected])
    assert np.linalg.norm(held(body)[:, :2], axis=1) == pytest.approx(radii, abs=1e-3)


def test_a_shape_key_that_thins_a_straight_limb_and_a_scaled_bone_are_left_alone():
    thinned, scaled = (limb(lambda time: (0, 0, 0), 2) for _ in range(2))
    thinned.animation.frames = np.array([thinned.vertices, thinned.vertices * (0.6, 0.6, 1)])
    assert np.abs(held(thinned) - thinned.animation.frames[1]).max() < 1e-4
    scaled.animation.matrices[..., :2, :2] *= 1 + scaled.animation.times[:, None, None, None] / 2
    assert Playback(Shot([replace(scaled, jiggle=0)], 2)).greatest_offset(0) < 1e-4


def test_bulge_follows_its_keys_and_its_paint():
    body = limb(lambda time: (0, 0, 120), 3, bulge=np.array([0, 0.5, 1]))
    playback = Playback(Shot([body], 3))
    waists = [waist(body, playback.mesh(0, frame)) / LIMB_RADIUS for frame in range(3)]
    assert waists == pytest.approx([0.5, 0.75, 1], abs=0.04)
    is_left = body.vertices[:, 0] < 0
    moved = held(replace(body, bulge=1, regions=Regions(bulge=1.0 * is_left))) - body.vertices
    assert np.abs(moved[body.vertices[:, 0] > 0.02]).max() < 1e-4 < 0.02 < np.abs(moved).max()


@pytest.mark.parametrize(
    ("quality", "blend", "radii"),
    [("DRAFT", 0.06, (0.06, 0.06)), ("DRAFT", 0.1, (0.075, 0.05)), ("FINAL", 0.05, (0.07, 0.055))],
)
def test_a_deep_bend_presses_both_sides_flat_and_both_bulge(quality, blend, radii):
    body = limb(lambda time: (150, 0, 0), 2, blend, radii)
    ours, rest = held(body, quality), body.animation.rest_vertices
    assert self_overlaps(body.vertices, body.triangles).max() > 0.06
    assert self_overlaps(ours, body.triangles).max() < CREASE_BARS[quality]
    assert 0.7 < regained(body, ours) < 1.3
    assert not inverted(body, 0, body.vertices, ours).any()
    for side in (-1, 1):
        beside = np.abs(side * rest[:, 2] - 0.1) < 0.02
        assert np.ptp(ours[beside, 0]) > 1.05 * np.ptp(rest[beside, 0])


@pytest.mark.parametrize("parents", [(-1, 2, 0, 1), (-1, 0, 0, 1)])
def test_twist_bones_in_line_or_beside_the_limb_do_not_spoil_its_crease(parents):
    body = limb(lambda time: (150, 0, 0), 2, 0.05)
    animation, heights = body.animation, body.animation.rest_vertices[:, 2]
    lower, upper = animation.vertex_weights.T[:2]
    near, far = smoothstep(-0.2, -0.1, heights), smoothstep(0.1, 0.2, heights)
    animation.vertex_weights = np.c_[
        lower * (1 - near), upper * (1 - far), lower * near, upper * far
    ]
    animation.vertex_bones = np.tile(np.arange(4), (len(heights), 1))
    animation.matrices, animation.parents = animation.matrices[:, [0, 1, 0, 1]], np.array(parents)
    animation.heads = np.array([(0, 0, z) for z in (-0.3, 0, -0.15, 0.15)])
    assert self_overlaps(held(body), body.triangles).max() < CREASE_BARS["DRAFT"]


@pytest.mark.parametrize("seed", range(4))
def test_any_bend_is_smooth_in_time_and_inverts_nothing(seed):
    turn = Rotation.random(None, seed).apply((140, 0, 0))
    body = limb(lambda time: turn * min(time * FPS / 12, 1), 13, jiggle=0)
    playback = Playback(Shot([body], 13))
    offsets = np.array([playback.value(0, frame) for frame in range(13)])
    assert np.abs(offsets[0]).max() < 1e-4
    assert np.linalg.norm(np.diff(offsets, 2, axis=0), axis=2).max() < 0.25 * LIMB_RADIUS
    skinned = playback.animated(0, 12)
    assert not inverted(body, -1, skinned, playback.mesh(0, 12)).any()


def test_a_blow_to_a_creased_limb_inverts_nothing():
    body = limb(lambda time: (150, 0, 0), 7, 0.03)
    thrown = ball((LIMB_RADIUS + 0.12, -0.14, -0.24), mass=1, velocity=(-3, 0, 0))
    playback = Playback(Shot([body, thrown], 7))
    for frame in range(7):
        assert not inverted(body, 0, body.vertices, playback.mesh(0, frame)).any()


def pressed(place, way, depth, radius, frames=13):
    """A dummy, and a ball that goes that far into it in a quarter of a second."""
    body, way = dummy(lambda time: (0, 0, 0), frames), np.divide(way, np.linalg.norm(way))
    spot = body.vertices[nearest_vertex(body, place)]
    ball = moving_collider(
        sphere(radius, spot - way * (radius + 0.01)),
        lambda time: way * (depth + 0.01) * min(4 * time, 1),
        frames,
    )
    return body, spot, Playback(Shot([body, ball], frames))


@pytest.mark.parametrize(("place", "way"), [((0, -1, 1.03), (0, 1, 0)), ((1, 0, 1.1), (-1, 0, 0))])
def test_a_dent_comes_out_in_a_smooth_rim(place, way):
    body, spot, playback = pressed(np.multiply(place, (0.3, 0.4, 1)), way, 0.04, 0.06)
    moved, normals = playback.value(0, 12), normals_at_vertices(body.vertices, body.triangles)
    heights, apart = (moved * normals).sum(axis=1), np.linalg.norm(body.vertices - spot, axis=1)
    assert heights.min() < -0.035
    whole = volume(body.vertices, body.triangles)
    dent = whole - volume(body.vertices + moved * (heights < 0)[:, None], body.triangles)
    rim = volume(body.vertices + moved * ((heights > 0) & (apart < 0.3))[:, None], body.triangles)
    assert 0.8 < (rim - whole) / dent < 1.2
    assert np.abs(moved[body.vertices[:, 2] > 1.65]).max() < 1e-4
    # A pucker would show as heights that differ around a ring.
    ring = (np.abs(apart - 0.06) < 0.004) & (heights < 0.01)
    assert ring.sum() > 10
    assert heights[ring].std() < 0.1 * 0.04


def test_a_cheek_dents_over_a_skull_that_does_not():
    def dent(place, way):
        body, _, playback = pressed(place, way, 0.025, 0.035)
        head = playback.mesh(0, 12)[body.vertices[:, 2] > 1.53]
        fit = np.linalg.lstsq(
            np.c_[2 * head, np.ones(len(head))], (head**2).sum(axis=1), rcond=None
        )[0]
        return 0.1 - np.linalg.norm(head - fit[:3], axis=1).min()

    assert dent((0.07, -0.07, 1.53), (-1, 1, 0.8)) > 0.008
    assert dent((0, -0.1, 1.68), (0, 1, -0.7)) < 0.005


@pytest.mark.parametrize("drop", [0.0, 0.07])
@pytest.mark.parametrize("is_floor", [False, True])
def test_flesh_spreads_on_a_seat_and_the_skeleton_stays(drop, is_floor):
    body = sitter(lambda time: (0, 0, drop * max(1 - 4 * time, 0)), 13, is_floor)
    rest = body.animation.rest_vertices
    top = rest[np.abs(rest[:, 1]) < 0.1, 2].min() + 0.04
    seat = Body("Seat", "COLLIDER", *box(np.array([1, 0.7, 0.03]), (0, 0, top - 0.015)))
    playback, on_seat = Playback(Shot([body, seat], 13)), np.abs(rest[:, 1]) < 0.3
    for frame in range(0 if drop == 0 else 12, 13, 12):
        ours = playback.mesh(0, frame)
        assert ours[on_seat, 2].min() > top - 0.005
        assert np.ptp(ours[on_seat, 0]) > 1.05 * np.ptp(rest[on_seat, 0])
    assert np.abs(playback.baking.solver.skeletons.states.numpy()["shift"]).max() < 1e-4


def test_a_piece_that_another_hides_at_rest_still_lies_on_its_seat():
    inner, outer = capsule(0.085, -0.2, 0.2), capsule(0.09, -0.04, 0.04)
    laid = Rotation.from_euler("x", 90, degrees=True).apply
    pieces = [(laid(inner[0]), inner[1], (1, 0, 0, 0)), (laid(outer[0]), outer[1], (0, 1, 0, 0))]
    pose = [np.eye(4), shifted((0, 0, 0.3))]
    body = of_pieces(pieces, lambda time: pose, 2, [-1, 0], np.zeros((2, 3)))
    seat = Body("Seat", "COLLIDER", *box(np.array([1, 1, 0.05]), (0, 0, -0.09)))
    playback = Playback(Shot([body, seat], 2))
    for frame in range(2):
        assert playback.mesh(0, frame)[:, 2].min() > -0.065 - 0.005


def test_feet_that_are_keyed_through_the_floor_launch_nobody():
    body = dummy(lambda time: (0, 0, -0.08 * np.sin(8 * time) ** 2), 13, jiggle=0)
    assert Playback(Shot([body, floor()], 13)).value(0, 5)[body.vertices[:, 2] > 0.5].max() < 1e-4


def test_with_neither_bulge_nor_jiggle_a_deep_bend_is_the_animation():
    body = limb(lambda time: (600 * time, 0, 0), 7, bulge=0, jiggle=0)
    assert Playback(Shot([body], 7, sleeping=False)).greatest_offset(0) < 1e-4


def test_a_blow_that_lands_at_the_first_frame_is_recorded():
    body = limb(lambda time: (0, 0, 0), 3)
    thrown = ball((0, -LIMB_RADIUS - 0.111, -0.15), mass=2, velocity=(0, 5, 0))
    playback = Playback(Shot([body, thrown], 3))
    assert np.abs(playback.value(0, 0)).max() < 1e-4 < 0.01 < playback.greatest_offset(0)


def test_a_mesh_whose_faces_are_all_split_creases_without_cracks():
    whole = limb(lambda time: (140, 0, 0), 2)
    corners, animation = whole.triangles.ravel(), whole.animation
    split = replace(
        whole,
        vertices=whole.vertices[corners],
        triangles=np.arange(len(corners)).reshape(-1, 3),
        animation=replace(
            animation,
            vertex_bones=animation.vertex_bones[corners],
            vertex_weights=animation.vertex_weights[corners],
            rest_vertices=animation.rest_vertices[corners],
        ),
    )
    moved, joined = held(split), np.zeros(whole.vertices.shape)
    joined[corners] = moved
    assert np.abs(moved - joined[corners]).max() < 1e-5
    assert self_overlaps(joined, whole.triangles).max() < CREASE_BARS["DRAFT"]
