"""Judge a bake by the meshes that it shows. Nothing here comes from the solver."""

import itertools

import numpy as np
import warp as wp
from scenes import FPS, distances_to, least_distance, sphere

BARS = {"DRAFT": 0.010, "FINAL": 0.005}  # m
WAYS = np.r_[np.eye(3), -np.eye(3), sphere(1.0, np.zeros(3), 80)[0]]
SHIFTS = [mm / 1e3 for mm in (0.5, 1, 2, 3, 4, 5, 7, 10, 15, 25, 50, 100)]  # m
STEPS_PER_FRAME = 8
PULLED = 0.05  # m


@wp.kernel(enable_backward=False)
def crossed(
    mesh: wp.uint64,
    starts: wp.array[wp.vec3],
    ends: wp.array[wp.vec3],
    shifts: wp.array[wp.vec3],
    results: wp.array[int],
):
    shift, edge = wp.tid()
    way = ends[edge] - starts[edge]
    if results[shift] == 0:
        start = starts[edge] + shifts[shift]
        if wp.mesh_query_ray_anyhit(mesh, start, wp.normalize(way), wp.length(way)):
            results[shift] = 1


@wp.kernel(enable_backward=False)
def add_passages(
    mesh: wp.uint64, starts: wp.array[wp.vec3], ends: wp.array[wp.vec3], sums: wp.array[wp.vec3]
):
    """Each face that a point goes through adds its forward normal. Going back out undoes that."""
    index = wp.tid()
    way, gone = ends[index] - starts[index], float(0.0)  # noqa: UP018
    for _ in range(8):
        start = starts[index] + gone * wp.normalize(way)
        hit = wp.mesh_query_ray(mesh, start, wp.normalize(way), wp.length(way) - gone)
        if not hit.result:
            break
        sums[index] = sums[index] + hit.normal * wp.sign(wp.dot(hit.normal, way))
        gone += hit.t + 2e-6


def vectors(points):
    return wp.array(np.ascontiguousarray(points), dtype=wp.vec3, device="cpu")


def warp_mesh(points, faces):
    return wp.Mesh(vectors(points), wp.array(faces.ravel(), dtype=int, device="cpu"))


def near_faces(points, faces, others, reach):
    corners = points[faces]
    is_near = (corners.max(axis=1) >= others.min(axis=0) - reach).all(axis=1)
    return faces[is_near & (corners.min(axis=1) <= others.max(axis=0) + reach).all(axis=1)]


def frees(first, second, shifts):
    """Whether any of those shifts of the first mesh leaves no edge of either through the other."""
    reach = np.abs(shifts).max()
    meshes = [(a[0], near_faces(*a, b[0], reach)) for a, b in ((first, second), (second, first))]
    if not all(len(faces) for _, faces in meshes):
        return True
    results = wp.zeros(len(shifts), dtype=int, device="cpu")
    for (points, faces), other, sign in zip(meshes, meshes[::-1], (1, -1), strict=True):
        edges = [vectors(points[each.ravel()]) for each in (faces, np.roll(faces, 1, axis=1))]
        surface = warp_mesh(*other)
        inputs = [surface.id, *edges, vectors(sign * shifts), results]
        wp.launch(crossed, (len(shifts), faces.size), inputs, device="cpu")
    return not results.numpy().all()


def depth_in(flesh, other):
    """Of the deepest point of the other's faces in a closed mesh, m."""
    corners, least = other[0][near_faces(*other, flesh[0], 0.0)], 0.0
    while len(corners):
        centres = corners.mean(axis=1)
        distances = distances_to(centres, *flesh, np.inf)
        radii = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
        least = min(least, distances.min())
        large = corners[(distances - radii < least) & (radii > 0.003)]  # which may go deeper
        sides = np.linalg.norm(np.roll(large, -1, axis=1) - large, axis=2)
        order = (sides.argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(large, order[..., None], axis=1).swapaxes(0, 1)
        corners = np.r_[np.stack([a, (a + b) / 2, c], 1), np.stack([(a + b) / 2, b, c], 1)]
    return -float(min(least, least_distance(other[0], *flesh)))


def overlap(first, second, flesh):
    """The least shift that frees two (points, faces), rounded up to one of `SHIFTS`, m.

    No shift frees what flesh grips from both sides, so there the depth in that flesh counts.
    """
    if frees(first, second, np.zeros((1, 3))):
        return 0.0
    shift = next((shift for shift in SHIFTS if frees(first, second, shift * WAYS)), np.inf)
    if shift > min(BARS.values()) and any(flesh):
        return min(shift, depth_in(first, second) if flesh[0] else depth_in(second, first))
    return shift


def shown(playback, index, frame):
    return playback.mesh(index, frame), playback.bodies[index].triangles


def prop_pairs(bodies):
    """Each pair that has a prop in it, with a prop first, and the smaller if both are."""
    props = [n for n, body in enumerate(bodies) if body.kind in ("RIGID", "SOFT")]
    props.sort(key=lambda n: np.ptp(bodies[n].vertices, axis=0).max())
    others = [n for n in range(len(bodies)) if n not in props]
    return [*itertools.combinations(props, 2), *itertools.product(props, others)]


def deepest_overlap(playback, frames):
    """m, its frame, and the two bodies."""
    pairs = prop_pairs(playback.bodies)
    worst = (0.0, 0, pairs[0])
    for frame in frames:
        meshes = [shown(playback, index, frame) for index in range(len(playback.bodies))]
        for a, b in pairs:
            flesh = [playback.bodies[n].kind in ("AVATAR", "SOFT") for n in (a, b)]
            worst = max(worst, (overlap(meshes[a], meshes[b], flesh), frame, (a, b)))
    return worst


def is_swallowed(playback, prop, flesh, last):
    """Whether a prop is ever in flesh, without crossing its skin."""
    for frame in np.arange(4 * last + 1) / 4:
        own, around = shown(playback, prop, frame), shown(playback, flesh, frame)
        is_within = (own[0] > around[0].min(axis=0)).all() and (
            own[0] < around[0].max(axis=0)
        ).all()
        is_whole = is_within and frees(own, around, np.zeros((1, 3)))
        if is_whole and least_distance(own[0], *around) < -BARS["FINAL"]:
            return True
    return False


def passes_through(playback, prop, other, last):
    """Whether there is a time at which every vertex of a prop has gone through the other body.

    Less far than an overlap may be deep does not count, though that is all through for a sheet.
    """
    body = playback.bodies[other]
    if body.kind in ("AVATAR", "SOFT"):
        return is_swallowed(playback, prop, other, last)
    surface = warp_mesh(body.vertices, body.triangles)
    sums = wp.zeros(len(playback.bodies[prop].vertices), dtype=wp.vec3, device="cpu")
    before = None
    for frame in np.arange(STEPS_PER_FRAME * last + 1) / STEPS_PER_FRAME:
        points = playback.mesh(prop, frame)
        if body.kind == "RIGID":
            motion = playback.value(other, frame)
            points = (points - motion[:, 3]) @ motion[:, :3]
        if before is not None:
            inputs = [surface.id, vectors(before), vectors(points), sums]
            wp.launch(add_passages, len(points), inputs, device="cpu")
        before = points
        if frame % 1 == 0 and np.linalg.norm(sums.numpy(), axis=1).min() > 0.9:
            mesh = shown(playback, other, frame)
            distances = (least_distance(point[None], *mesh) for point in playback.mesh(prop, frame))
            if any(abs(distance) > BARS["FINAL"] for distance in distances):
                return True
    return False


def mass_points(vertices, faces):
    """Points and their shares of the mass, which integrate quadratics exactly: a (P, V) blend."""
    points = vertices[faces] - vertices.mean(axis=0)
    normals = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    areas, corners = np.linalg.norm(normals, axis=1), np.eye(len(vertices))[faces]
    if np.linalg.norm(normals.sum(axis=0)) > 1e-6 * areas.sum():  # a shell: its edges' middles
        blend, weights = (corners + np.roll(corners, 1, axis=1)) / 2, np.repeat(areas, 3)
    else:  # tetrahedra on its middle, with four points in each
        corners = np.concatenate([corners, np.full_like(corners[:, :1], 1 / len(vertices))], axis=1)
        blend = 0.1381966 * corners.sum(axis=1, keepdims=True) + 0.4472136 * corners
        weights = np.repeat(np.linalg.det(points), 4)
    return blend.reshape(-1, len(vertices)), weights / weights.sum()


def energies(playback, masses, last):
    """J, of the props: at the start, and then on average over each frame. `masses` is by index."""
    total = np.zeros(last + 1)
    for index, mass in masses.items():
        blend, shares = mass_points(*shown(playback, index, 0))
        path = np.array([blend @ playback.mesh(index, frame) for frame in range(last + 1)])
        heights = path[..., 2] @ shares
        speeds = ((FPS * np.diff(path, axis=0)) ** 2).sum(axis=2) @ shares
        total += (
            mass * np.r_[9.81 * heights[0], 9.81 * (heights[1:] + heights[:-1]) / 2 + speeds / 2]
        )
    return total


def is_roofed(playback, prop, frame):
    """Whether anything else is just over a prop's edges."""
    points, faces = shown(playback, prop, frame)
    above = len(points) + faces
    fence = np.c_[faces.ravel(), np.roll(faces, 1, axis=1).ravel(), above.ravel()]
    own = (np.r_[points, points + np.array([0, 0, 0.02])], np.r_[fence, above])
    others = (shown(playback, n, frame) for n in range(len(playback.bodies)) if n != prop)
    return any(not frees(own, other, np.zeros((1, 3))) for other in others)


def furthest_pull(playback, index, last):
    """The most that all of a vertex's edges are lengthened, where it juts out like a thorn, m."""
    faces = playback.bodies[index].triangles

    def edges(frame):
        corners = playback.mesh(index, frame)[faces]
        return np.roll(corners, -1, axis=1) - corners

    def pull(now):
        least = np.full(faces.max() + 1, np.inf)
        np.minimum.at(least, faces, np.linalg.norm(now, axis=2) - lengths)
        sums, normals = np.zeros((2, len(least), 3))
        np.add.at(sums, faces, now)
        np.add.at(normals, faces, np.cross(now[:, 0], now[:, 1])[:, None])
        return least[(sums * normals).sum(axis=1) < 0].max(initial=0)

    lengths = np.linalg.norm(edges(0), axis=2)
    return max(pull(edges(frame)) for frame in range(last + 1))


def faults(playback, masses, quality, falling, rising):
    """In words, and the deepest overlap, m. After `falling` frames, gravity points up."""
    names, last = [body.name for body in playback.bodies], falling + rising
    depth, frame, (a, b) = deepest_overlap(playback, np.arange(0.5, last + 0.1, 0.5))
    found = [f"{names[a]} is {1e3 * depth:.3g} mm in {names[b]} at {frame}"] * (
        depth > BARS[quality]
    )
    for prop, other in prop_pairs(playback.bodies):
        if passes_through(playback, prop, other, last):
            found.append(f"{names[prop]} passes through {names[other]}")
    for index, body in enumerate(playback.bodies):
        if (
            body.kind in ("AVATAR", "SOFT")
            and (length := furthest_pull(playback, index, last)) > PULLED
        ):
            found.append(f"the skin of {body.name} is pulled out by {1e3 * length:.0f} mm")
    energy = energies(playback, masses, falling)
    # Flesh gives back what it stores, and a frame's mean speed is less than the speed in a bounce.
    for frame in range(1, falling + 1):
        if energy[frame] > energy[max(frame - 8, 0) : frame].max() + 0.02 * energy[0]:
            found.append(f"energy grows at {frame}")
            break
    for prop in masses:
        rise = playback.centre(prop, last) - playback.centre(prop, last - 1)
        if np.linalg.norm(rise) < 1e-3 and not is_roofed(playback, prop, last):
            found.append(f"{names[prop]} sticks")
    return found, depth
