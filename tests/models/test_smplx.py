"""SMPL-X models and AMASS motions, against the `smplx` package."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import smplx
import torch
from piavatar.engine.errors import BakeError
from piavatar.models.smplx.body import animate, model_path, read_model, shape_warning
from piavatar.models.smplx.motion import read_motion
from scipy.spatial.transform import Rotation
from smplx_files import model_arrays, motion_arrays, posed

MOTION = motion_arrays()
JOINTS = MOTION["poses"].reshape(6, 55, 3)
# The Blender tests hold the import within as much again of `posed`.
HALF_BAR = 5e-5  # m


def saved(path, arrays):
    np.savez(path, **{name: value for name, value in arrays.items() if value is not None})
    return path


@pytest.mark.parametrize("shapes", [20, 400])
def test_a_posed_body_is_that_of_the_smplx_package(shapes, tmp_path):
    arrays = model_arrays(shapes)
    path = saved(tmp_path / "SMPLX_NEUTRAL.npz", arrays)
    pieces = {
        "global_orient": JOINTS[:, 0], "body_pose": JOINTS[:, 1:22], "jaw_pose": JOINTS[:, 22],
        "leye_pose": JOINTS[:, 23], "reye_pose": JOINTS[:, 24], "left_hand_pose": JOINTS[:, 25:40],
        "right_hand_pose": JOINTS[:, 40:], "transl": MOTION["trans"],
        "betas": np.tile(MOTION["betas"], (6, 1)), "expression": MOTION["expression"],
    }  # fmt: skip
    reference = smplx.SMPLX(str(path), use_pca=False, flat_hand_mean=True, batch_size=6)
    inputs = {name: torch.tensor(value).float().flatten(1) for name, value in pieces.items()}
    expected = reference(**inputs).vertices.detach().numpy()

    model = read_model(path)
    character = animate(model, read_motion(saved(tmp_path / "walk.npz", MOTION)))
    for frame in (0, 5):
        bends = Rotation.from_rotvec(JOINTS[frame, 1:]).as_matrix() - np.eye(3)
        rest = character.vertices + model.expressions[..., :10] @ character.expressions[frame]
        rest += np.tensordot(model.correctives, bends, 3)
        blended = np.tensordot(model.weights, character.skinning[frame], 1)
        ours = np.einsum("vij,vj->vi", blended[:, :3, :3], rest) + blended[:, :3, 3]
        assert np.abs(ours - expected[frame]).max() < HALF_BAR
        assert np.abs(posed(arrays, MOTION, frame) - expected[frame]).max() < HALF_BAR


def test_a_motion_needs_only_its_poses(tmp_path):
    motion = read_motion(saved(tmp_path / "bare.npz", {"poses": JOINTS}))
    assert (motion.gender, motion.fps, motion.expressions.shape) == ("neutral", None, (6, 0))
    assert not motion.translations.any()
    assert np.array_equal(motion.poses, JOINTS)


def test_other_layouts_give_the_same_poses(tmp_path):
    flat = MOTION["poses"]
    pieces = dict(zip(["root_orient", "pose_body", "pose_jaw", "pose_eye", "pose_hand"],
                      np.split(flat, [3, 66, 69, 75], axis=1), strict=True))  # fmt: skip
    assert np.array_equal(read_motion(saved(tmp_path / "a.npz", pieces)).poses, JOINTS)
    smpl_h = {"poses": np.delete(flat, range(66, 75), 1), "mocap_framerate": 120, "gender": b"Male"}
    motion = read_motion(saved(tmp_path / "b.npz", smpl_h))
    assert (motion.fps, motion.gender) == (120, "male")
    assert np.array_equal(motion.poses[:, 25:], JOINTS[:, 25:])
    assert not motion.poses[:, 22:25].any()


@pytest.mark.parametrize(
    ("change", "model", "is_shaped", "words"),
    [
        ({}, "SMPLX_FEMALE", True, ""),
        ({"poses": np.zeros((6, 156))}, "SMPLX_FEMALE", False, "is for SMPL-H,"),
        ({"poses": np.zeros((6, 24, 3))}, "SMPLX_FEMALE", False, "is for SMPL,"),
        ({"surface_model_type": "smpl+h"}, "SMPLX_FEMALE", False, "is for SMPL-H,"),
        ({"poses": np.zeros((6, 156)), "betas": np.zeros(16)}, "SMPLX_FEMALE", False, ""),
        ({"poses": np.zeros((6, 66)), "expression": None}, "SMPLX_FEMALE", True, "does not say"),
        ({}, "SMPLX_MALE", True, "is for the female model"),
    ],
)
def test_a_shape_is_never_silently_another_models(change, model, is_shaped, words, tmp_path):
    body = read_model(saved(tmp_path / "model.npz", model_arrays(count=200)))
    motion = read_motion(saved(tmp_path / "walk.npz", MOTION | change))
    resampled = motion.at(np.array([0.0, 0.5]))
    assert np.array_equal(animate(body, resampled).vertices, body.template) != is_shaped
    warning = shape_warning(motion, Path(f"{model}.npz"))
    assert words in warning and bool(words) == bool(warning)


@pytest.mark.parametrize("z_up", [False, True])
def test_up_is_found_and_a_root_turns_on_past_half_a_circle(z_up, tmp_path):
    motion = read_motion(saved(tmp_path / "spin.npz", motion_arrays(z_up=z_up)))
    assert motion.is_z_up() == z_up
    roots = Rotation.from_rotvec(motion.at(np.linspace(0, 5, 31)).poses[:, 0])
    assert (roots[1:] * roots[:-1].inv()).magnitude() == pytest.approx(1.5 / 30)


def test_a_folder_gives_the_model_of_the_gender_or_the_neutral_one(tmp_path):
    with pytest.raises(BakeError, match="no SMPLX_MALE"):
        model_path(tmp_path, "male")
    for name in ("SMPLX_NEUTRAL.npz", "SMPLX_FEMALE.npz"):
        (tmp_path / name).touch()
    assert model_path(tmp_path, "female").name == "SMPLX_FEMALE.npz"
    assert model_path(tmp_path, "male").name == "SMPLX_NEUTRAL.npz"


class Witness:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_ever_unpickled(tmp_path):
    witness = Witness(tmp_path / "unpickled")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(witness))
    with pytest.raises(BakeError, match=r"'model.pkl'.*never opened"):
        read_model(tmp_path / "model.pkl")
    with pytest.raises(BakeError, match="'poses' that is damaged, or is not a plain array"):
        read_motion(saved(tmp_path / "walk.npz", {"poses": np.array(witness)}))
    assert not witness.path.exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"poses": None}, "is not a motion"),
        ({"poses": np.zeros((6, 100))}, "not 165 numbers"),
        ({"poses": np.zeros((0, 165))}, "has no frames"),
        ({"trans": np.zeros((4, 3))}, "'trans' of shape"),
        ({"betas": np.array([np.nan])}, "'betas' that is not all finite"),
        ({"mocap_frame_rate": 0}, "not one positive number"),
    ],
)
def test_a_bad_motion_is_refused_by_name(change, message, tmp_path):
    with pytest.raises(BakeError, match=f"'walk.npz' .*{message}"):
        read_motion(saved(tmp_path / "walk.npz", MOTION | change))


def test_damaged_bytes_give_a_motion_or_a_message(tmp_path):
    whole, rng = saved(tmp_path / "walk.npz", MOTION).read_bytes(), np.random.default_rng(0)
    for _ in range(300):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.choice([*range(200), *range(-600, 0)], 2)] = rng.integers(256, size=2)
        (tmp_path / "walk.npz").write_bytes(damaged.tobytes())
        try:
            assert np.isfinite(read_motion(tmp_path / "walk.npz").poses).all()
        except BakeError as error:
            assert "'walk.npz'" in str(error)


@pytest.mark.parametrize("gender", [np.array(b"\x93male"), np.array([0xFFFFFFFF], "u4").view("U1")])
def test_a_damaged_gender_does_not_stop_a_motion_from_being_read(gender, tmp_path):
    motion = read_motion(saved(tmp_path / "walk.npz", MOTION | {"gender": gender}))
    assert len(motion.poses) == len(JOINTS)
