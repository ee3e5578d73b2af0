"""Small bodies with known shapes and motions, for the engine's tests and benchmarks."""

import numpy as np
import warp as wp
from piavatar.engine.flesh.particles import unpacked
from piavatar.engine.kinematics.skinning import Skin, matrices_at
from piavatar.engine.shot import Animation, Body
from piavatar.engine.simulation.baking import Baking
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

FPS = 24
NO_GRAVITY = (0.0, 0.0, 0.0)
LEG_RADIUS = 0.07
HIP, KNEE, ANKLE = np.array([[0, 0, 1.0], [0, 0, 0.55], [0, 0, 0.15]])


def tube(profile, sides):
    """A closed surface of revolution about Z, from (radius, z) pairs that start and end on it."""
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    rings = [np.c_[r * np.cos(angles), r * np.sin(angles), np.full(sides, z)] for r, z in profile]
    a = (sides * np.arange(len(rings) - 1)[:, None] + np.arange(sides)).ravel()
    b = a - a % sides + (a + 1) % sides
    return np.concatenate(rings), np.r_[np.c_[a, b, b + sides], np.c_[a, b + sides, a + sides]]


def capsule(radius, low, high, step=0.012):
    angles = np.linspace(0, np.pi / 2, 9)
    cap = radius * np.c_[np.sin(angles), np.cos(angles)]
    shaft = [(radius, z) for z in np.arange(low + step, high - step / 2, step)]
    profile = [*((r, low - z) for r, z in cap), *shaft, *((r, high + z) for r, z in cap[::-1])]
    return tube(profile, 32)


def sphere(radius, centre, count=800):
    heights = np.linspace(-1, 1, count)
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    rings = np.sqrt(1 - heights**2)
    points = np.c_[rings * np.cos(angles), rings * np.sin(angles), heights]
    return radius * points + centre, outward_hull(points)


def outward_hull(points):
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) < 0
    return np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)


def box(sides, centre):
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * sides
    return corners + centre, outward_hull(corners)


def ball(centre, radius=0.11, kind="RIGID", **settings):
    return Body("Ball", kind, *sphere(radius, np.array(centre)), **settings)


def floor(tilt=0.0, **settings):
    corners = 20.0 * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    corners = Rotation.from_euler("y", tilt).apply(corners)
    return Body("Floor", "COLLIDER", corners, np.array([[0, 1, 2], [0, 2, 3]]), **settings)


def turn_about(point, rotation):
    matrix = np.eye(4)
    matrix[:3, :3] = rotation.as_matrix()
    matrix[:3, 3] = point - rotation.apply(point)
    return matrix


def shifted(shift):
    matrix = np.eye(4)
    matrix[:3, 3] = shift
    return matrix


def animate(vertices, pose, frames, parents, heads, bones, weights):
    """`pose` gives the bones' (B, 4, 4) matrices at a time in seconds."""
    times = np.arange(16 * (frames - 1) + 1) / 16
    matrices = np.array([pose(time / FPS) for time in times])[:, :, :3]
    animation = Animation(times, matrices, np.array(parents), np.array(heads), bones, weights)
    return Skin(vertices, bones, weights).posed(matrices[0]), animation


def leg_pose(hip, knee, shift=(0, 0, 0)):
    """The pelvis, thigh and shin, for angles about X."""
    pelvis = shifted(shift)
    thigh = pelvis @ turn_about(HIP, Rotation.from_euler("x", hip))
    return [pelvis, thigh, thigh @ turn_about(KNEE, Rotation.from_euler("x", knee))]


def leg(pose=lambda time: leg_pose(0, 0), frames=2, **settings):
    """A limb that hangs from a heavy pelvis, as two overlapping shells."""
    limb, limb_faces = capsule(LEG_RADIUS, ANKLE[2], HIP[2])
    trunk, trunk_faces = capsule(0.15, 1.1, 1.55, step=0.025)
    vertices, triangles = np.r_[limb, trunk], np.r_[limb_faces, trunk_faces + len(limb)]
    below_hip = np.r_[np.clip((1.03 - limb[:, 2]) / 0.1, 0, 1), np.zeros(len(trunk))]
    below_knee = np.clip((KNEE[2] + 0.05 - vertices[:, 2]) / 0.1, 0, 1)
    weights = np.c_[1 - below_hip, below_hip - below_knee, below_knee, 0 * below_knee]
    bones = np.tile([0, 1, 2, 0], (len(vertices), 1))
    heads = [(0, 0, 1.2), HIP, KNEE]
    vertices, animation = animate(vertices, pose, frames, [-1, 0, 1], heads, bones, weights)
    return Body("Leg", "AVATAR", vertices, triangles, animation, **settings)


def swinging(time):
    return leg_pose(0.9 * np.sin(7 * time), -0.6 + 0.6 * np.cos(9 * time), (0.3 * time, 0, 0))


def kicking(time, speed=9.0):
    """The straight leg sweeps through the vertical at a quarter second, its ankle at `speed`."""
    return leg_pose(0.8 * np.tanh((time - 0.25) * speed / 0.85 / 0.8), 0)


def moving_collider(mesh, path, frames):
    vertices, triangles = mesh
    weights = np.tile([1.0, 0, 0, 0], (len(vertices), 1))
    vertices, animation = animate(
        vertices,
        lambda time: [shifted(path(time))],
        frames,
        [-1],
        [(0, 0, 0)],
        0 * weights.astype(int),
        weights,
    )
    return Body("Press", "COLLIDER", vertices, triangles, animation)


@wp.kernel(enable_backward=False)
def signed_distances(
    mesh: wp.uint64, points: wp.array[wp.vec3], reach: float, distances: wp.array[float]
):
    index = wp.tid()
    query = wp.mesh_query_point_sign_winding_number(mesh, points[index], reach)
    distances[index] = reach
    if query.result:
        nearest = wp.mesh_eval_position(mesh, query.face, query.u, query.v)
        distances[index] = query.sign * wp.length(points[index] - nearest)


def distances_to(points, vertices, triangles, reach):
    """From points to a closed surface, m; negative inside it, and `reach` if that is less."""
    surface = wp.Mesh(
        wp.array(vertices, dtype=wp.vec3),
        wp.array(triangles.ravel(), dtype=int),
        support_winding_number=True,
    )
    distances = wp.empty(len(points), dtype=float)
    inputs = [surface.id, wp.array(points, dtype=wp.vec3), reach, distances]
    wp.launch(signed_distances, len(points), inputs)
    return distances.numpy()


def least_distance(points, vertices, triangles):
    return distances_to(points, vertices, triangles, 0.1).min()


class Playback:
    """A baked shot, played as Blender plays it: linearly between rows."""

    def __init__(self, shot):
        self.bodies = shot.bodies
        self.times, self.values, self.baking = {}, {}, Baking(shot)
        for index, rows in enumerate(zip(*self.baking, strict=True)):
            if rows[0] is not None:
                start = (
                    np.eye(3, 4) if self.bodies[index].kind == "RIGID" else 0 * rows[0].values[0]
                )
                times = np.concatenate([[0], *(row.times for row in rows)])
                values = np.concatenate([[start], *(row.values for row in rows)])
                pre_rolled = int(times[1] == 0)
                self.times[index], self.values[index] = times[pre_rolled:], values[pre_rolled:]

    def value(self, index, frame):
        place = np.interp(frame, self.times[index], np.arange(len(self.times[index])))
        before, after = self.values[index][[int(np.floor(place)), int(np.ceil(place))]]
        return before + (after - before) * (place % 1)

    def animated(self, index, frame):
        body = self.bodies[index]
        if body.animation is None or not np.ptp(body.animation.matrices, axis=0).any():
            return body.vertices
        first, now = matrices_at(body.animation, np.array([0, frame]))
        skin = Skin(body.vertices, body.animation.vertex_bones, body.animation.vertex_weights)
        start = skin.blended(first)
        skin.positions = np.linalg.solve(
            start[..., :3], (body.vertices - start[..., 3])[..., None]
        )[..., 0]
        return skin.posed(now)

    def mesh(self, index, frame):
        vertices, kind = self.animated(index, frame), self.bodies[index].kind
        if kind == "RIGID":
            motion = self.value(index, frame)
            return vertices @ motion[:, :3].T + motion[:, 3]
        return vertices if kind == "COLLIDER" else vertices + self.value(index, frame)

    def centre(self, index, frame):
        return self.mesh(index, frame).mean(axis=0)

    def velocity(self, index, frame):
        return FPS * (self.centre(index, frame) - self.centre(index, frame - 1))

    def greatest_offset(self, index):
        return np.linalg.norm(self.values[index], axis=2).max()

    def gap(self, index, other, frame):
        """From one body's vertices to the other's closed surface, m; negative for an overlap."""
        surface = (self.mesh(other, frame), self.bodies[other].triangles)
        return least_distance(self.mesh(index, frame), *surface)


def momentum(solver, index):
    """Of a body's departure from its animation, kg m/s."""
    rows = solver.prepared[index].rows
    links = solver.skeletons.states.numpy()["momentum"][rows["links"]].sum(axis=0, dtype=float)
    nodes = solver.flesh.node_velocities.numpy()[0, rows["nodes"], :3].astype(float)
    return links + (1 / solver.flesh.node_inverse_masses.numpy()[rows["nodes"]]) @ nodes


def particles(solver, index):
    """An avatar's particles: reference positions, links, and offsets from the tracked pose."""
    prepared = solver.prepared[index]
    solid = prepared.solid
    places = solid.grid.particle_places + 8 * prepared.rows["cells"].start
    return solid.filling.positions, solid.links, unpacked(solver.flesh.offsets.numpy())[places]


def run(solver, frames):
    for _ in range(frames):
        solver.step_frame()
    return solver
