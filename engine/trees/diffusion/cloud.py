"""What the network reads: a cloud in the wind's axes, as occupied voxels."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...geometry.geodesics import shortest_paths
from ...geometry.grains import make_grains, thin
from ...shot import Array
from ..spectrum import RESOLUTION

MOST_POINTS = 50_000  # about the most in training; more are thinned, which also bounds the time
PATH_GRAIN, MOST_PATH_GRAINS = 1 / 64, 12_000  # of the longest side
FEATURES = 14


@dataclass
class Cloud:
    """Lengths are shares of the height, from the root, with the wind along X and Z up."""

    size: float  # of a voxel
    cubes: Array  # (n, 3) integers
    octants: Array  # (n, 2, 2, 2) which cubes of the grid twice as fine are occupied
    distances: Array  # (n,) from the root, along the cloud

    @property
    def places(self) -> Array:
        """(n, 3) centres."""
        return ((self.cubes + 0.5) * self.size).astype(np.float32)

    def mirrored(self) -> "Cloud":
        """Across the wind."""
        cubes = self.cubes * (1, -1, 1) - (0, 1, 0)
        return Cloud(self.size, cubes, self.octants[:, :, ::-1], self.distances)

    def features(self) -> Array:
        """(n, FEATURES), each of about unit size."""
        places = self.places
        radii = np.hypot(places[:, 0], places[:, 1])
        lengths = np.c_[places[:, :2], places[:, 2] - 0.6, radii - 0.2, self.distances - 0.8]
        sizes = np.full(len(places), np.log(self.size * RESOLUTION))
        return np.c_[self.octants.reshape(-1, 8), 4 * lengths, sizes].astype(np.float32)


def averaging(groups: Array) -> sparse.csr_matrix:
    """(groups, N), which takes the mean of each group's rows."""
    shares = 1 / np.bincount(groups)[groups]
    return sparse.csr_matrix((shares, (groups, np.arange(len(groups)))), dtype=np.float32)


def voxelise_cloud(points: Array) -> tuple[Cloud, Array]:
    """The cloud of (N, 3) points, and the voxel that each is in."""
    side = float(np.ptp(points, axis=0).max())
    size = side / RESOLUTION
    chosen, voxels = thin(points, size)
    octants = np.zeros((len(chosen), 2, 2, 2), bool)
    octants[voxels, *(points / size % 1 >= 0.5).T.astype(int)] = True
    grains = make_grains(points[chosen], PATH_GRAIN * side, MOST_PATH_GRAINS)
    from_root = np.linalg.norm(grains.positions, axis=1)
    distances = shortest_paths(grains, from_root.argmin()).distances + from_root.min()
    cubes = np.floor(points[chosen] / size).astype(np.int16)
    return Cloud(size, cubes, octants, distances[grains.point_grains].astype(np.float32)), voxels
