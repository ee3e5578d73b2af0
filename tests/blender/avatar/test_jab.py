"""A fist, with all its fingers, jabs boxes off a narrow shelf."""

import numpy as np
import pytest
from bl_ext.user_default.piavatar.examples.kick import add_pitch
from bl_ext.user_default.piavatar.examples.measuring import gap, positions
from bl_ext.user_default.piavatar.examples.staging import add_box, add_player, key, pose, simulate

POSES = {
    1: {"upperarm_r": (-0.35, 0.05, -1), "lowerarm_r": (-0.25, -0.3, -1)},
    6: {"upperarm_r": (-0.2, 0.2, -1), "lowerarm_r": (0, -1, 0.3)},
    10: {"upperarm_r": (0, -1, -0.5), "lowerarm_r": (0, -1, -0.3)},
    16: {"upperarm_r": (-0.2, 0.2, -1), "lowerarm_r": (0, -1, 0.3)},
}


def build_jab(count):
    add_pitch()
    rig, body = add_player("Boxer")
    for frame, aims in POSES.items():
        pose(rig, aims, frame)
    key(rig, "location", {6: (0, 0, 0), 10: (0, -0.15, 0), 16: (0, 0.1, 0)})
    add_box("Shelf", (-0.2, -0.62, 1.05), (0.15, 0.15, 0.05), role="COLLIDER")
    sides = (0.25, 0.25, 0.25)
    return body, [
        add_box("Box", (-0.2, -0.62, 1.2 + 0.25 * n), sides, mass=1) for n in range(count)
    ]


@pytest.mark.parametrize("count", [1, 3])
def test_jabbed_boxes_fall_and_the_fingers_stay_out_of_them(count):
    body, boxes = build_jab(count)
    simulate(30)
    assert min(positions(boxes[0], frame)[:, 2].max() for frame in range(15, 31)) < 0.6
    for frame in np.arange(7, 18, 0.5):
        assert min(gap(positions(body, frame), box, frame) for box in boxes) > -0.005
