"""Import SMPL-X, against the formula that the engine's tests hold to the `smplx` package."""

import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from bl_ext.user_default.piavatar.piavatar_addon.avatar.smplx_import import import_smplx
from builders import furthest, positions
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).parents[2] / "engine"))
from smplx_files import model_arrays, motion_arrays, posed

MODEL = model_arrays(count=1100)
HALF_BAR = 5e-5  # m


def imported(folder, motion, **options):
    np.savez(folder / "SMPLX_NEUTRAL.npz", **MODEL)
    np.savez(folder / "Tänzer 1.npz", **motion)
    assert bpy.ops.piavatar.import_smplx(filepath=str(folder / "Tänzer 1.npz"), **options) == {
        "FINISHED"
    }
    return bpy.data.objects["Tänzer 1 Body"]


@pytest.mark.parametrize("z_up", [True, False])
def test_the_character_is_the_models_with_shape_expression_and_correctives(z_up, tmp_path):
    motion = motion_arrays(z_up=z_up)
    body = imported(tmp_path, motion)
    to_z_up = Rotation.from_euler("x", 0 if z_up else np.pi / 2)
    for frame in range(6):
        assert (
            furthest(positions(body, 1 + frame), to_z_up.apply(posed(MODEL, motion, frame)))
            < HALF_BAR
        )
    assert bpy.context.object == body.parent
    assert all(
        curve.driver.is_simple_expression for curve in body.data.shape_keys.animation_data.drivers
    )


def test_120_fps_plays_in_real_time_and_a_spin_goes_on_past_half_a_turn(tmp_path):
    motion = motion_arrays(frames=26) | {"mocap_frame_rate": 120}
    del motion["expression"], motion["gender"]
    body = imported(tmp_path, motion)
    assert furthest(positions(body, 6), posed(MODEL, motion, 25)) < HALF_BAR
    turns = []
    for frame in np.arange(1, 6.1, 0.25):
        positions(body, frame)
        turns.append(np.array(body.parent.pose.bones["pelvis"].matrix)[:3, :3])
    turns = Rotation.from_matrix(turns)
    assert (turns[1:] * turns[:-1].inv()).magnitude() == pytest.approx(1.5 / 20, rel=0.02)


@pytest.mark.parametrize(("options", "row"), [({}, 5), ({"fps": 12}, 2)])
def test_a_missing_frame_rate_is_30_unless_one_is_given(options, row, tmp_path):
    motion = motion_arrays(frames=11)
    del motion["mocap_frame_rate"]
    body = imported(tmp_path, motion, **options)
    assert furthest(positions(body, 5), posed(MODEL, motion, row)) < HALF_BAR


def test_a_motion_given_as_the_model_is_refused_and_nothing_is_added(tmp_path):
    with pytest.raises(RuntimeError, match=r"'Tänzer 1.npz' is not an SMPL-X model"):
        imported(tmp_path, motion_arrays(), model=str(tmp_path / "Tänzer 1.npz"))
    assert not bpy.data.objects


def test_an_smpl_h_motion_plays_on_the_average_body_and_says_so(tmp_path):
    motion = motion_arrays()
    motion["poses"][:, 66:75] = 0
    del motion["expression"]
    body = imported(tmp_path, motion | {"poses": np.delete(motion["poses"], range(66, 75), 1)})
    average = posed(MODEL, motion | {"betas": np.zeros(10)}, 2)
    assert furthest(positions(body, 3), average) < HALF_BAR
    outcome = import_smplx(bpy.context, tmp_path, tmp_path / "Tänzer 1.npz", "AUTO", 0)
    assert outcome.is_warning and "SMPL-H" in outcome.text
