"""Captures whose every point is known: plants and structures on a slope."""

import numpy as np
from piavatar.engine.geometry.grains import thin
from piavatar.models.dataset.forms import FORMS
from piavatar.models.dataset.specimens import grow_specimen
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

DENSITY = 400  # points on a square metre
NOISE = 0.004  # m


class Garden:
    def __init__(self, seed, side=30.0, slope=0.12, density=DENSITY):
        self.rng, self.slope, self.density = np.random.default_rng(seed), slope, density
        self.is_seen = {}  # which of each thing's points are above the ground
        self.things, self.plants = {}, []
        places = self.rng.uniform(-side / 2, side / 2, (int(0.4 * density * side**2), 2))
        self.things["ground"] = np.c_[places, self.level(places)]
        self.things["ground"][:, 2] += self.rng.normal(0, 0.01, len(places))

    def level(self, places):
        return self.slope * places @ (0.8, 0.6) + 0.15 * np.sin(places * (0.4, 0.3)).sum(axis=-1)

    def add(self, name, points, place, hides=0.0, turn=None):
        """It stands at that place, and `hides` the ground within that distance."""
        place, turn = np.array(place, float), self.rng.uniform(0, 360) if turn is None else turn
        points = Rotation.from_euler("z", turn, degrees=True).apply(points)
        points = points + np.r_[place, self.level(place)] + self.rng.normal(0, NOISE, points.shape)
        self.is_seen[name] = points[:, 2] > self.level(points[:, :2])
        self.things[name] = points[self.is_seen[name]]
        ground = self.things["ground"]
        self.things["ground"] = ground[np.linalg.norm(ground[:, :2] - place, axis=1) >= hides]

    def add_plant(self, name, points, place):
        self.plants.append(name)
        self.add(name, points, place)

    def grown(self, form, height, count=30_000, in_leaf=True):
        specimen = grow_specimen(FORMS[form](self.rng), in_leaf, count, self.rng)
        return specimen.points * height / specimen.height

    def face(self, corner, one, other):
        count = int(self.density * np.linalg.norm(np.cross(one, other)))
        return corner + self.rng.random((count, 2)) @ np.array([one, other], float)

    def box(self, length, width, low, high):
        """Its sides and its top."""
        x, y, z = np.diag([length, width, high - low])
        corner = np.array([-length / 2, -width / 2, low])
        sides = [(corner, x, z), (corner + y, x, z), (corner, y, z), (corner + x, y, z)]
        return np.concatenate([self.face(*side) for side in (*sides, (corner + z, x, y))])

    def house(self):
        walls = self.box(8, 6, -1, 4)
        roofs = [
            self.face((-4.3, way * 3.3, 3.9), (8.6, 0, 0), (0, -way * 3.3, 2)) for way in (1, -1)
        ]
        gables = [self.face((x, -3, 4), (0, 6, 0), (0, 0, 2)) for x in (-4, 4)]
        gables = [each[each[:, 2] < 5.9 - np.abs(each[:, 1]) * 0.6] for each in gables]
        chimney = self.box(0.6, 0.6, 5, 6.8) + np.array([2, 1, 0])
        return np.concatenate([walls[walls[:, 2] < 3.99], *roofs, *gables, chimney])

    def car(self):
        return np.r_[self.box(4.2, 1.7, 0.25, 0.9), self.box(2.2, 1.5, 0.9, 1.45)]

    def rock(self, radius):
        ways = self.rng.normal(size=(int(self.density * 12 * radius**2), 3))
        ways /= np.linalg.norm(ways, axis=1, keepdims=True)
        return radius * ways * (1 + 0.1 * np.sin(4 * ways).sum(axis=1))[:, None] * (1.2, 0.9, 0.9)

    def post(self, height, radius=0.07):
        angles, heights = self.rng.random((2, int(4 * self.density * 6.3 * radius * height)))
        angles *= 2 * np.pi
        return np.c_[radius * np.cos(angles), radius * np.sin(angles), height * heights]

    def foliage(self, sides):
        """Leaves all through a box that stands on the ground."""
        centres = (self.rng.random((int(500 * np.prod(sides)), 3)) - (0.5, 0.5, 0)) * sides
        return centres.repeat(4, axis=0) + self.rng.normal(0, 0.015, (4 * len(centres), 3))

    @property
    def points(self):
        return np.concatenate(list(self.things.values()))

    def split(self, values):
        """By thing."""
        ends = np.cumsum([len(points) for points in self.things.values()])
        return dict(zip(self.things, np.split(values, ends[:-1]), strict=True))


def garden(seed, trees=None):
    """Crowns touch each other, the house, a post and a car. `trees` are three clouds of its own."""
    scene = Garden(seed)
    forms = (("broadleaf", 10), ("broadleaf", 8), ("conifer", 12))
    trees = trees or [scene.grown(*form) for form in forms]
    scene.add("house", scene.house(), (-7, 6), hides=3, turn=0)
    scene.add_plant("tree by the house", trees[0], (-0.8, 5))
    crown, house = scene.things["tree by the house"], scene.things["house"]
    scene.things["tree by the house"] = crown[Delaunay(house[::50]).find_simplex(crown) < 0]
    scene.add_plant("tree by the post", trees[1], (4, 1.5))
    scene.add_plant("third tree", trees[2], (-6, -7))
    scene.add_plant("shrub", scene.grown("shrub", 2.0, 8000), (10, -9))
    scene.add_plant("hedge", scene.foliage((6, 0.9, 1.6)), (9, 11))
    scene.add("post", scene.post(5.5), (5.6, 0.6))
    scene.add("lone post", scene.post(3.0, 0.05), (0, -12))
    scene.add("car", scene.car(), (4, -2), hides=0.8, turn=10)
    scene.add("wall", scene.box(7, 0.3, -1, 1.6), (-11, -2), turn=70)
    scene.add("rock", scene.rock(0.8), (-1, -6), hides=0.7)
    scene.add("ivy", scene.foliage((3, 0.25, 3.2)), (-7, 2.85), turn=0)
    return scene


def plot(seed, count, points_each, apart=5.0):
    """Trees on a rough grid, whose crowns touch."""
    across = int(np.ceil(np.sqrt(count)))
    scene = Garden(seed, apart * (across + 1))
    for number in range(count):
        place = apart * (np.array(divmod(number, across)) - (across - 1) / 2)
        form, height = scene.rng.choice(["broadleaf", "conifer"]), scene.rng.uniform(8, 14)
        points = scene.grown(form, height, points_each)
        scene.add_plant(f"tree {number}", points, place + scene.rng.uniform(-0.7, 0.7, 2))
    return scene


def degraded(scene, noise=0.0, spacing=0.0, is_patchy=False):
    """As a worse scanner sees it, m. Splats are patchy: few of them cover a plain surface."""
    for name, points in scene.things.items():
        if is_patchy and name not in scene.plants:
            texture = np.sin(points * (1.3, 1.7, 2.1)).sum(axis=1)
            points = points[scene.rng.random(len(points)) < np.interp(texture, (0, 2), (0.08, 1))]
        if spacing:
            points = points[thin(points, spacing)[0]]
        scene.things[name] = points + scene.rng.normal(0, noise, points.shape)
    return scene
