"""Small bodies with flesh."""

import numpy as np
from piavatar.engine.geometry.vectors import smoothstep
from piavatar.engine.shot import Body
from scenes import animate, capsule, shifted, tube, turn_about
from scipy.spatial.transform import Rotation

LIMB_RADIUS, LIMB_LENGTH = 0.06, 0.3  # m, on each side of its joint
SPOTS = {"belly": (0, -0.16, 1.03), "breast": (0.07, -0.13, 1.3), "buttock": (0.07, 0.14, 0.89)}
FLESH = {"jiggle": 1.0, "bulge": 1.0}


def limb(turn, frames, blend=0.06, radii=(LIMB_RADIUS, LIMB_RADIUS), **settings):
    """Two bones along Z. `turn` gives the upper one's rotation vector, degrees, at each second."""
    rest, triangles = capsule(LIMB_RADIUS, -LIMB_LENGTH, LIMB_LENGTH, step=0.01)
    rest[:, :2] *= np.interp(rest[:, 2:], (-0.1, 0.1), radii) / LIMB_RADIUS
    upper = smoothstep(-blend, blend, rest[:, 2])
    weights, bones = np.c_[1 - upper, upper, 0 * rest[:, :2]], np.tile([0, 1, 0, 0], (len(rest), 1))

    def pose(time):
        return [np.eye(4), turn_about(np.zeros(3), Rotation.from_rotvec(turn(time), degrees=True))]

    heads = [(0, 0, -LIMB_LENGTH), (0, 0, 0)]
    vertices, animation = animate(rest, pose, frames, [-1, 0], heads, bones, weights)
    animation.rest_vertices = rest
    return Body("Limb", "AVATAR", vertices, triangles, animation, **(FLESH | settings))


def dummy(path, frames, **settings):
    """A stout figure, 1.7 m tall, that faces -Y and moves as a whole. No bone is named."""
    heights = np.arange(0.78, 1.701, 0.01)
    outline = np.interp(heights, (0.9, 1.3, 1.42, 1.47, 1.52), (0.16, 0.15, 0.11, 0.05, 0.05))
    outline *= np.sqrt(1 - ((0.9 - heights).clip(0) / 0.12) ** 2 + 1e-12)
    outline = np.maximum(
        outline * (heights < 1.56), np.sqrt((0.1**2 - (heights - 1.6) ** 2).clip(0))
    )
    trunk, triangles = tube(np.c_[outline, heights], 72)
    for name, height in {"belly": 0.11, "breast": 0.06, "buttock": 0.05}.items():
        for side in {1, -1} if SPOTS[name][0] else {1}:
            middle = np.multiply(SPOTS[name], (side, 1, 1))
            apart = np.linalg.norm(trunk - middle, axis=1) / (2.2 * height)
            trunk[:, 1] += np.sign(middle[1]) * height * smoothstep(1.0, 0.0, apart)

    def chain(points, first, joints):
        """Weights for three bones, which follow each other as z passes the two joints."""
        second, third = (smoothstep(z - way, z + way, points[:, 2]) for z, way in joints)
        weights = np.c_[1 - second, second - third, third, 0 * third]
        return np.tile([first, first + 1, first + 2, 0], (len(points), 1)), weights

    pieces, heads = (
        [(trunk, *chain(trunk, 0, [(1.2, 0.1), (1.5, 0.025)]))],
        [(0, 0.03, z) for z in (0.9, 1.2, 1.5)],
    )
    for x in (-0.09, 0.09):
        heights = np.r_[0, np.arange(0, 0.91, 0.015), 0.9]
        outline = np.interp(heights, (0.08, 0.12, 0.45, 0.75), (0.05, 0.035, 0.05, 0.075))
        leg, faces = tube(np.c_[np.r_[0, outline[1:-1], 0], heights], 24)
        triangles = np.r_[triangles, faces + sum(len(piece[0]) for piece in pieces)]
        pieces.append(
            (np.add(leg, (x, 0, 0)), *chain(leg, len(heads), [(0.45, -0.04), (0.11, -0.02)]))
        )
        heads += [(x, 0, z) for z in (0.85, 0.45, 0.11)]
    rest, bones, weights = map(np.concatenate, zip(*pieces, strict=True))
    parents = [-1, 0, 1, 0, 3, 4, 0, 6, 7]
    vertices, animation = animate(
        rest, lambda time: [shifted(path(time))] * 9, frames, parents, heads, bones, weights
    )
    animation.rest_vertices = rest
    return Body("Dummy", "AVATAR", vertices, triangles, animation, **(FLESH | settings))


def sitter(path, frames, is_on_floor, **settings):
    """Hips that face -Y, with two thighs in front and a trunk above, all on one bone.

    A foot far below keeps the floor away, unless the hips are to sit on it.
    """
    thigh, thigh_faces = capsule(0.085, -0.02, 0.35)
    thigh = Rotation.from_euler("x", 90, degrees=True).apply(thigh)
    trunk, trunk_faces = capsule(0.12, 0.08, 0.6, step=0.02)
    foot, foot_faces = capsule(0.04, 0.0 if is_on_floor else -0.45, 0.05, step=0.02)
    pieces = [thigh - (-0.085, 0, 0), thigh - (0.085, 0, 0), trunk, foot - (0, 0.42, 0)]
    starts = np.cumsum([0, *map(len, pieces)])
    faces = (thigh_faces, thigh_faces, trunk_faces, foot_faces)
    triangles = np.concatenate([each + start for each, start in zip(faces, starts, strict=False)])
    rest = np.concatenate(pieces)
    weights = np.tile([1.0, 0, 0, 0], (len(rest), 1))
    vertices, animation = animate(
        rest,
        lambda time: [shifted(path(time))],
        frames,
        [-1],
        [(0, 0, 0)],
        0 * weights.astype(int),
        weights,
    )
    animation.rest_vertices = rest
    return Body("Sitter", "AVATAR", vertices, triangles, animation, **(FLESH | settings))


def of_pieces(pieces, pose, frames, parents, heads, **settings):
    """Each piece is vertices, triangles, and the weights of four bones: (4,) or (V, 4)."""
    starts = np.cumsum([0, *(len(piece[0]) for piece in pieces)])
    rest = np.concatenate([piece[0] for piece in pieces])
    triangles = np.concatenate([p[1] + start for p, start in zip(pieces, starts, strict=False)])
    weights = np.concatenate([np.broadcast_to(p[2], (len(p[0]), 4)) for p in pieces]).astype(float)
    bones = np.tile(np.arange(4) % len(parents), (len(rest), 1))
    vertices, animation = animate(rest, pose, frames, parents, heads, bones, weights)
    animation.rest_vertices = rest
    return Body("Pieces", "AVATAR", vertices, triangles, animation, **(FLESH | settings))


def nearest_vertex(body, place):
    return np.linalg.norm(body.animation.rest_vertices - place, axis=1).argmin()
