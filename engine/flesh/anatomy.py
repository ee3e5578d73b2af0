"""Tell bone, muscle and fat apart by a body's shape alone.

Bone is the inner volume of each limb. What ends a limb is bone all through: a skull, a hand, a
hoof. Flesh is fat where it lies thick on the bone, as a belly, a breast or a buttock does.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import cg
from scipy.spatial import cKDTree

from ..articulation.rig import Rig
from ..geometry.filling import Filling
from ..geometry.grouping import group_means
from ..geometry.vectors import smoothstep, unit
from ..shot import Array

# Of the radius of a limb
BONE_DEPTH = 0.55  # anything deeper is bone,
BONE_REACH = 1.3  # unless it is further than this from the rig's own bones
SPINE = 0.3  # and so is anything this near to them
SLENDER = 0.3  # what is thinner keeps its shape, as an ear or a buckle does
COMPACT = 4.0  # the longest that a head is, with its neck
NECK = 0.8  # the widest that a large one hangs by
# Of the body's mass, in a link and all that hangs from it
LIGHT_END = 0.15  # at most, in any other end of a limb
FOOT = 0.03  # at most, with its toes
THIGH = (0.07, 0.13)  # from a shin to a thigh
HAUNCH = (0.55, 0.75)  # the same by its radius, over the trunk's
HEAD = 0.25  # of the mass that hangs from a link: what bears one that heavy is no head itself
BROAD_BASE = 0.3  # of its skin's area: a link that sits on more is a lobe, like a breast
# Of the body's size
FAT = (0.024, 0.036)  # the thickness at which muscle turns into fat
LONGEST_END, TIP = 0.16, 0.11  # of a longer one, such as a forearm with its hand, only the tip is
SMALLEST_SKULL = 0.03  # radius
OWN_BALL = 0.5  # of the ball of a skull: the least that belongs to its head


@dataclass
class Skull:
    links: Array  # (links,) whether each is of this head
    centre: Array  # (3,) of the largest ball in it, m
    radius: float  # m
    crown: Array  # (3,) away from the neck


@dataclass
class Ends:
    """Heads, hands and feet."""

    joints: Array  # (links, 3) m
    starts: Array  # (links,) how far from its joint one begins, m; infinite if it has none
    blend: float  # m

    def at(self, points: Array, links: Array) -> Array:
        """1 in one of them, and 0 outside, for (..., 3) points of those links."""
        beyond = np.linalg.norm(points - self.joints[links], axis=-1) - self.starts[links]
        return smoothstep(-self.blend, 0.0, beyond)


@dataclass
class Anatomy:
    """Of each particle, unless it says otherwise."""

    is_bone: Array
    radii: Array  # of the limb around it, m
    thicknesses: Array  # of the flesh that it is in, m
    fat: Array  # 0 for muscle, to 1
    fleshiness: Array  # (links,) 0 for a shin or a forearm, and 1 for a thigh or a trunk
    ends: Ends
    link_radii: Array  # (links,) m
    skulls: list[Skull]


def cheeks(skulls: list[Skull], points: Array, links: Array) -> Array:
    """(N,) the depth of the flesh on a face, as a share of the most that it has.

    That is what lies outside the ball of the skull, on the side of the neck.
    """
    depths = np.zeros(len(points))
    for skull in skulls:
        levers = (points[skull.links[links]] - skull.centre) / skull.radius
        outside = smoothstep(0.85, 1.1, np.linalg.norm(levers, axis=1))
        depths[skull.links[links]] = outside * smoothstep(0.15, 0.6, -levers @ skull.crown)
    return depths


def depths_and_radii(filling: Filling) -> tuple[Array, Array]:
    """(P,) under the skin, and (P,) of the nearest point on a limb's medial axis, m."""
    filled, corner = filling.lattice(1)
    places, field = tuple((filling.indices - corner).T), ndimage.distance_transform_edt(filled)
    depths = (field[places] - 0.5) * filling.spacing
    on_axis = ndimage.maximum_filter(field, 3)[places] - field[places] < 0.3
    nearest = cKDTree(filling.indices[on_axis]).query(filling.indices)[1]
    return depths, depths[on_axis][nearest]


def cut_areas(filling: Filling, links: Array, below: Array) -> tuple[Array, Array]:
    """(links,) the section by which all that is `below` each link hangs, and its skin, m²."""
    count, sections = len(below), np.zeros((len(below), 3))
    bare = 6.0 * np.bincount(links, minlength=count)
    for axis, following in enumerate(filling.neighbours()):
        joined = np.zeros((count, count))
        np.add.at(joined, (links[following >= 0], links[following[following >= 0]]), 1)
        sections[:, axis] = (joined.sum(axis=1) - joined.sum(axis=0)) @ below
        bare -= joined.sum(axis=1) + joined.sum(axis=0)
    # A lattice's steps have half as much area again as the skin that they follow.
    area = filling.spacing**2
    return np.linalg.norm(sections, axis=1) * area, bare @ below * area / 1.5


def ends_and_lobes(
    filling: Filling, links: Array, rig: Rig, radii: Array, size: float
) -> tuple[Ends, Array]:
    """For the (links,) radii. Lobes are (links,) whether each is one."""
    below, count = rig.hangs_from(), len(rig.parents)
    shares = np.bincount(links, filling.volumes, count) @ below / filling.volumes.sum()
    sections, skins = cut_areas(filling, links, below)
    widest = (below * radii[:, None]).max(axis=0)
    some = slice(None, None, len(links) // 20_000 + 1)
    spans = np.linalg.norm(filling.positions[some, None] - rig.joints, axis=2)
    lengths = (spans * below[links[some]]).max(axis=0)
    has_parent, is_leaf = rig.parents >= 0, below.sum(axis=0) == 1
    siblings = ((rig.parents[:, None] == rig.parents) * shares).max(axis=1)
    lobes = has_parent & (sections > BROAD_BASE * skins) & (shares < siblings)
    has_neck, is_compact = sections < np.pi * (NECK * widest) ** 2, lengths < COMPACT * widest
    bears_head = (below & has_neck[:, None] & (shares[:, None] > HEAD * shares)).sum(axis=0)
    is_foot = (lengths < LONGEST_END * size) & (shares < FOOT)
    is_end = has_parent & ~lobes & (is_leaf | is_foot | (is_compact & (bears_head == has_neck)))
    is_end &= (shares < LIGHT_END) | has_neck
    lobes = below @ lobes
    starts = np.where(below @ (is_end & ~lobes), 0.0, np.inf)
    is_long = is_end & ~is_compact & (lengths > LONGEST_END * size)
    starts[is_long] = lengths[is_long] - TIP * size
    return Ends(rig.joints, starts, 0.3 * TIP * size), lobes


def distances_to_rig(points: Array, rig: Rig, tips: Array, bony: Array) -> tuple[Array, Array]:
    """(N,) m, to the nearest line from a `bony` link's joint to a child's or its tip; that link."""
    children = np.nonzero((rig.parents >= 0) & bony)[0]
    leaves = np.setdiff1d(np.nonzero(bony)[0], rig.parents[children])
    owners = np.r_[rig.parents[children], leaves]
    starts, ends = rig.joints[owners], np.r_[rig.joints[children], tips[leaves]]
    shares = np.linspace(0, 1, 24)[:, None, None]
    distances, nearest = cKDTree((starts + shares * (ends - starts)).reshape(-1, 3)).query(points)
    return distances, owners[nearest % len(owners)]


def flesh_thicknesses(filling: Filling, is_bone: Array, size: float) -> Array:
    """(P,) of the flat layer that would sag as far under its weight, m.

    The sag ψ solves ∇²ψ = -1, and is 0 in bone. A layer of thickness h has 2ψ + |∇ψ|² = h².
    """
    count, following = len(is_bone), filling.neighbours()
    axes, firsts = np.nonzero(following >= 0)
    seconds, bonds = following[axes, firsts], np.arange(len(firsts))
    entries = np.repeat([-1.0, 1.0], len(bonds)), (np.r_[bonds, bonds], np.r_[firsts, seconds])
    slopes = sparse.csr_matrix(entries, (len(bonds), count))[:, ~is_bone] / filling.spacing
    # A little support everywhere holds up a piece that has no bone in it.
    system = slopes.T @ slopes + sparse.identity(slopes.shape[1]) / (0.5 * size) ** 2
    sags = np.zeros(count)
    sags[~is_bone] = cg(system, np.ones(slopes.shape[1]), maxiter=300)[0]
    steepness = 0.5 * np.bincount(
        np.r_[firsts, seconds], np.tile(slopes @ sags[~is_bone], 2) ** 2, count
    )
    return np.sqrt(2 * sags.clip(0) + steepness)


def find_skulls(
    filling: Filling, links: Array, rig: Rig, depths: Array, ends: Array, size: float
) -> Iterator[Skull]:
    """Among the (links,) `ends`. A short leg or a neck is deepest where it is sunk in the trunk."""
    positions, below = filling.positions, rig.hangs_from()
    for link in np.nonzero(ends & ~ends[rig.parents])[0]:
        is_own = below[links, link]
        left = is_own.copy()
        while left.any() and (radius := depths[left].max()) > SMALLEST_SKULL * size:
            centre = positions[left & (depths > 0.85 * radius)].mean(axis=0)
            in_ball = np.linalg.norm(positions - centre, axis=1) < radius
            if np.count_nonzero(is_own & in_ball) >= OWN_BALL * np.count_nonzero(in_ball):
                crown = unit(centre - rig.joints[rig.parents[link]])
                yield Skull(below[:, link], centre, radius + 0.25 * filling.spacing, crown)
                break
            left &= links != links[left][depths[left].argmax()]


def find_anatomy(filling: Filling, links: Array, rig: Rig, size: float) -> Anatomy:
    positions, count = filling.positions, len(rig.parents)
    depths, radii = depths_and_radii(filling)
    link_radii = np.zeros(count)
    np.maximum.at(link_radii, links, depths)
    link_radii += 0.25 * filling.spacing
    all_ends, lobes = ends_and_lobes(filling, links, rig, link_radii, size)
    below, ends = rig.hangs_from(), all_ends.starts == 0
    is_end = all_ends.at(positions, links) > 0.5

    skulls = [*find_skulls(filling, links, rig, depths, ends, size)]
    on_face = cheeks(skulls, positions, links)

    centres = group_means(links, positions, count)
    apart, nearest = distances_to_rig(positions, rig, 2 * centres - rig.joints, ~lobes)
    limb = link_radii[nearest]
    is_thin = radii < np.maximum(SLENDER * limb, filling.spacing)
    is_inner = (depths >= BONE_DEPTH * radii) & (is_thin | is_end | (apart < BONE_REACH * limb))
    # The grid cannot tell a jaw from the cheek that lies on it, so the two hang from the skull.
    is_bone = (is_inner | (apart < SPINE * limb) | is_end) & (on_face < 0.4)

    thicknesses = flesh_thicknesses(filling, is_bone, size)
    shares = np.bincount(links, filling.volumes, count) @ below / filling.volumes.sum()
    trunk = link_radii[~ends].max()
    fleshiness = np.maximum(smoothstep(*THIGH, shares), smoothstep(*HAUNCH, link_radii / trunk))
    fleshiness = np.maximum(fleshiness, lobes) * np.isinf(all_ends.starts)
    fat = np.maximum(smoothstep(*FAT, thicknesses / size) * fleshiness[links], on_face)
    radii = radii + 0.25 * filling.spacing
    return Anatomy(is_bone, radii, thicknesses, fat, fleshiness, all_ends, link_radii, skulls)
