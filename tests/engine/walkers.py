"""A biped and a quadruped of capsules, standing on z = 0 and facing -Y."""

import numpy as np
from piavatar.engine.shot import Body
from scenes import animate, capsule, shifted
from scipy.spatial.transform import Rotation

# Each bone's parent, head, tail and radius. Those that end in "_l" are mirrored.
BIPED = {
    "hips": ("", (0, 0, 0.98), (0, 0, 1.15), 0.14),
    "chest": ("hips", (0, 0, 1.15), (0, 0, 1.4), 0.15),
    "head": ("chest", (0, 0, 1.52), (0, 0, 1.68), 0.09),
    "thigh_l": ("hips", (0.1, 0, 0.92), (0.11, -0.02, 0.5), 0.07),
    "shin_l": ("thigh_l", (0.11, -0.02, 0.5), (0.12, 0.02, 0.1), 0.05),
    "foot_l": ("shin_l", (0.12, 0.02, 0.045), (0.12, -0.14, 0.045), 0.045),
    "arm_l": ("chest", (0.2, 0, 1.42), (0.33, 0.02, 1.16), 0.05),
    "forearm_l": ("arm_l", (0.33, 0.02, 1.16), (0.42, -0.06, 0.92), 0.042),
    "hand_l": ("forearm_l", (0.42, -0.06, 0.92), (0.45, -0.09, 0.82), 0.042),
}
QUADRUPED = {
    "hips": ("", (0, 0.35, 0.62), (0, 0, 0.62), 0.15),
    "chest": ("hips", (0, 0, 0.62), (0, -0.35, 0.62), 0.16),
    "head": ("chest", (0, -0.45, 0.7), (0, -0.68, 0.85), 0.09),
    "tail": ("hips", (0, 0.5, 0.66), (0, 0.75, 0.66), 0.035),
    "tip": ("tail", (0, 0.75, 0.66), (0, 1.0, 0.66), 0.035),
    "thigh_l": ("hips", (0.12, 0.35, 0.55), (0.13, 0.28, 0.32), 0.055),
    "shin_l": ("thigh_l", (0.13, 0.28, 0.32), (0.13, 0.38, 0.12), 0.04),
    "foot_l": ("shin_l", (0.13, 0.38, 0.12), (0.13, 0.34, 0.04), 0.04),
    "arm_l": ("chest", (0.12, -0.33, 0.55), (0.13, -0.27, 0.32), 0.055),
    "forearm_l": ("arm_l", (0.13, -0.27, 0.32), (0.13, -0.33, 0.12), 0.04),
    "hand_l": ("forearm_l", (0.13, -0.33, 0.12), (0.13, -0.36, 0.04), 0.04),
}


def bones_of(build):
    bones = dict(build)
    for name, (parent, head, tail, radius) in build.items():
        if name.endswith("_l"):
            ends = (np.multiply(end, (-1, 1, 1)) for end in (head, tail))
            bones[name[:-1] + "r"] = (parent.replace("_l", "_r"), *ends, radius)
    return bones


def walker(build, frames, path=lambda time: (0, 0, 0), turn=0.0, scale=1.0, **settings):
    """It keeps its rest pose, turned about Z, and moves along that path."""
    bones, place = bones_of(build), scale * Rotation.from_euler("z", turn).as_matrix()
    pieces, faces, owners = [], [], []
    for number, (_, head, tail, radius) in enumerate(bones.values()):
        span = np.subtract(tail, head)
        points, triangles = capsule(radius, 0, np.linalg.norm(span), step=0.05)
        faces.append(triangles + sum(map(len, pieces)))
        pieces.append(Rotation.align_vectors([span], [(0, 0, 1)])[0].apply(points) + head)
        owners += [[number, 0, 0, 0]] * len(points)
    parents = [list(bones).index(bone[0]) if bone[0] else -1 for bone in bones.values()]
    vertices, animation = animate(
        np.concatenate(pieces) @ place.T,
        lambda time: [shifted(path(time))] * len(bones),
        frames,
        parents,
        np.array([bone[1] for bone in bones.values()]) @ place.T,
        np.array(owners),
        np.tile([1.0, 0, 0, 0], (len(owners), 1)),
    )
    settings.setdefault("spacing", 0.04 * scale)
    return Body("Walker", "AVATAR", vertices, np.concatenate(faces), animation, **settings)


def part(build, body, *names):
    """(V,) which vertices are on those bones."""
    numbers = [list(bones_of(build)).index(name) for name in names]
    return np.isin(body.animation.vertex_bones[:, 0], numbers)
