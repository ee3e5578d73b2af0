"""A random body model and motions in SMPL-X's layouts, and the published formula for posing it."""

import numpy as np
from scipy.spatial.transform import Rotation

VERTICES, JOINTS = 10475, 55
PARENTS = [
    -1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 15, 15, 15,
    *(parent for wrist, first in ((20, 25), (21, 40)) for root in range(first, first + 15, 3)
      for parent in (wrist, root, root + 1)),
]  # fmt: skip


def model_arrays(shapes=20, count=VERTICES, seed=0):
    rng = np.random.default_rng(seed)
    joints = np.zeros((JOINTS, 3))
    for joint, parent in list(enumerate(PARENTS))[1:]:
        joints[joint] = joints[parent] + rng.normal(0, 0.08, 3)
    owners = np.arange(count) % JOINTS
    weights = np.eye(JOINTS)[owners]
    for _ in range(5):
        weights[np.arange(count), rng.integers(JOINTS, size=count)] += 0.2 * rng.random(count)
    regressor = np.eye(JOINTS)[owners].T * rng.random(count) ** 20
    return {
        "v_template": joints[owners] + rng.normal(0, 0.03, (count, 3)),
        "f": (np.arange(count - 2 * JOINTS)[:, None] + JOINTS * np.arange(3)).astype(np.uint32),
        "shapedirs": 0.01 * rng.standard_normal((count, 3, shapes), np.float32),
        "posedirs": 0.002 * rng.standard_normal((count, 3, 486), np.float32),
        "J_regressor": regressor / regressor.sum(axis=1, keepdims=True),
        "weights": weights / weights.sum(axis=1, keepdims=True),
        "kintree_table": np.array([PARENTS, range(JOINTS)]).astype(np.uint32),
        "joint2num": np.array({"Pelvis": 0}),  # pickled, as in the real files
        **{f"hands_mean{side}": np.zeros(45) for side in "lr"},
        **{f"hands_components{side}": np.eye(45) for side in "lr"},
        "lmk_faces_idx": np.zeros(51, int),
        "lmk_bary_coords": np.full((51, 3), 1 / 3),
    }


def motion_arrays(frames=6, z_up=True, seed=1):
    """Its root spins about the vertical, through 180° and on."""
    rng = np.random.default_rng(seed)
    poses = rng.normal(0, 0.3, (JOINTS, 3)) + np.cumsum(rng.normal(0, 0.05, (frames, JOINTS, 3)), 0)
    root = Rotation.from_rotvec(np.outer(np.linspace(2.5, 4, frames), (0, 1, 0)))
    poses[:, 0] = (Rotation.from_euler("x", z_up * np.pi / 2) * root).as_rotvec()
    return {
        "poses": poses.reshape(frames, -1),
        "trans": rng.normal(0, 0.5, (frames, 3)),
        "betas": rng.normal(size=10),
        "expression": rng.normal(size=(frames, 10)),
        "gender": np.array("female"),
        "mocap_frame_rate": np.array(24.0),
    }


def posed(model, motion, frame):
    """(V, 3), in the motion's own axes."""
    shapes = model["shapedirs"]
    first = 10 if shapes.shape[2] == 20 else 300
    expression = motion["expression"][frame] if "expression" in motion else np.zeros(10)
    shaped = model["v_template"] + shapes[..., :10] @ motion["betas"]
    shaped += shapes[..., first : first + 10] @ expression
    joints = model["J_regressor"] @ shaped
    turns = Rotation.from_rotvec(motion["poses"][frame].reshape(-1, 3)).as_matrix()
    corrected = shaped + model["posedirs"] @ (turns[1:] - np.eye(3)).ravel()
    axes, places = [turns[0]], [joints[0] + motion["trans"][frame]]
    for joint, parent in list(enumerate(PARENTS))[1:]:
        axes.append(axes[parent] @ turns[joint])
        places.append(places[parent] + axes[parent] @ (joints[joint] - joints[parent]))
    return sum(
        model["weights"][:, [n]] * ((corrected - joints[n]) @ axes[n].T + places[n])
        for n in range(JOINTS)
    )
