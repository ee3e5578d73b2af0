"""Give each particle its material: from the body's anatomy, and from the regions of its mesh."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..articulation.rig import Rig
from ..geometry.meshes import Mesh
from ..geometry.vectors import smoothstep
from ..kinematics.skinning import Skin
from ..presets import TISSUE_STIFFNESSES
from ..shot import Array, Body
from .anatomy import Anatomy, cheeks, find_anatomy
from .armour import hard_vertices
from .painting import THICKEST_COVER, Painter

FIRM = 1e3 * TISSUE_STIFFNESSES["FIRM"]  # Pa
SOFTEST = 1 / 30  # of the stiffness, at a softness of 1
RIGID = 0.99  # as a weight to follow

# A layer of thickness h, with shear waves of speed c, rings at c / 4h. These are of Firm flesh.
FAT_FREQUENCY, MUSCLE_FREQUENCY = 4.5, 8.5  # Hz
THINNEST_MUSCLE, THINNEST_FAT = 0.025, 0.02  # of the body's size: the grid resolves no less
SHEAR_SPEEDS = (0.5, 3.5)  # m/s, from the softest fat to what lies on a skull
CHEEK_SPEED = 0.9  # body sizes a second; any slower, and the grid damps its wobble away
DAMPING_TIME = 0.007  # s, of shear
SWING = 0.5  # of its thickness: the furthest that a steady acceleration moves flesh
FULL_JIGGLE = 0.9  # body sizes a second, as the speed of shear waves
LEAN_JIGGLE, CHEEK_JIGGLE = 0.18, 0.12  # of a thigh's

SQUASH = 0.45  # of a limb's radius
PADDING = 0.55  # of that, on a seat
FAT_SQUASH = 0.6  # of the fat's thickness
CHEEK_DENT = 0.25  # of a skull's radius
FIRM_DENT = 0.002  # of the body's size, in a skull, a hand or a foot
ARMOUR_MARGIN = 0.025  # of the body's size: flesh this near to armour must not bulge through it


@dataclass
class Tissues:
    """Of each particle, unless it says otherwise. Moduli are over its share of flesh's density."""

    shears: Array  # Pa
    lames: Array  # Pa
    corotated: Array
    anchors: Array  # 1 for bone
    damping_times: Array  # s
    jiggles: Array
    greatest_accelerations: Array  # that it feels as jiggle, m/s²
    radii: Array  # of the limb around it, m
    squashes: Array  # (S,) the deepest dent at each sample, m
    paddings: Array  # (S,) how far a seat flattens it, m
    rigid_vertices: Array  # (V,)
    vertex_reaches: Array  # (V,) the furthest that skin leaves the tracked pose, m
    vertex_gives: Array  # (V,) how much it bulges and creases, 0 to 1
    vertex_firmness: Array  # (V,) 1 on a head, a hand or a foot
    is_flesh: Array  # and not hair, cloth or armour


def plain_tissues(body: Body, painter: Painter, radii: Array) -> Tissues:
    """One elastic solid, as a soft prop is."""
    regions, ratio = painter.regions, body.poisson_ratio
    stiffness = regions.stiffness
    if stiffness is not None:
        stiffness = np.where(stiffness == 0, body.stiffness, stiffness)
    young = painter.layered(stiffness, body.stiffness) / painter.densities
    young *= SOFTEST ** painter.painted(regions.softness, 0.0).clip(0, 1)
    none, far = np.zeros(len(young)), np.finfo(np.float32).max ** 0.4
    return Tissues(
        shears=young / (2 * (1 + ratio)),
        lames=young * ratio / ((1 + ratio) * (1 - 2 * ratio)),
        corotated=painter.layered(regions.corotated, body.material == "COROTATED") > 0.5,
        anchors=none,
        damping_times=none,
        jiggles=none,
        greatest_accelerations=none,
        radii=radii,
        squashes=np.zeros(len(painter.sampling.faces)),
        paddings=np.zeros(len(painter.sampling.faces)),
        rigid_vertices=np.zeros(painter.count, bool),
        vertex_reaches=np.full(painter.count, far),
        vertex_gives=np.zeros(painter.count),
        vertex_firmness=np.zeros(painter.count),
        is_flesh=none > 0,
    )


def follow_weights(painter: Painter, mesh: Mesh, skin: Skin) -> Array:
    """(V,) as painted, and 1 on armour that the artist has said nothing about."""
    regions, follow = painter.regions, painter.on_vertices(painter.regions.follow, 0.0)
    marks = (regions.stiffness, regions.softness, regions.jiggle)
    is_marked = np.any([painter.on_vertices(values, 0.0) > 0 for values in marks], axis=0)
    return np.maximum(follow, hard_vertices(mesh, skin) & ~is_marked)


def avatar_tissues(
    body: Body, painter: Painter, mesh: Mesh, skin: Skin, rig: Rig, links: Array
) -> tuple[Tissues, Anatomy]:
    """Living flesh is as hard to compress as the plain solid, but far easier to shear."""
    filling, size = painter.filling, mesh.size()
    is_flesh = ~painter.is_cover | painter.is_cover.all()
    anatomy = find_anatomy(filling.take(is_flesh), links[is_flesh], rig, size)
    beneath = np.arange(len(links))
    if not is_flesh.all():
        beneath = cKDTree(filling.indices[is_flesh]).query(filling.indices)[1]
    tissues = plain_tissues(body, painter, anatomy.radii[beneath])
    fat, thicknesses = anatomy.fat[beneath], anatomy.thicknesses[beneath]
    is_bone, is_flesh = anatomy.is_bone[beneath] & ~painter.is_cover, ~painter.is_cover
    is_end = anatomy.ends.at(filling.positions, links) > 0.5

    frequencies = MUSCLE_FREQUENCY + fat * (FAT_FREQUENCY - MUSCLE_FREQUENCY)
    thinnest = size * (THINNEST_MUSCLE + fat * (THINNEST_FAT - THINNEST_MUSCLE))
    layers = np.maximum(thicknesses, thinnest)
    speeds = (4 * frequencies * layers).clip(*SHEAR_SPEEDS)
    speeds[is_end] = np.where(is_bone, SHEAR_SPEEDS[1], CHEEK_SPEED * size)[is_end]
    firmness = 2 * (1 + body.poisson_ratio) * tissues.shears / FIRM
    bulk = tissues.lames + 2 / 3 * tissues.shears
    tissues.shears = np.where(is_flesh, 1000 * speeds**2 * firmness, tissues.shears)
    tissues.lames = np.where(is_flesh, bulk, tissues.lames)
    tissues.damping_times = DAMPING_TIME / np.sqrt(firmness.clip(1e-3))

    follow = follow_weights(painter, mesh, skin)
    follows = painter.layered(follow, 0.0).clip(0, 1)
    tissues.anchors = np.maximum(is_bone, follows**4)
    tissues.is_flesh = is_flesh & (follows < RIGID)
    usual = LEAN_JIGGLE + (1 - LEAN_JIGGLE) * anatomy.fleshiness[links]
    # Lean flesh rings at the pitch of fat, but only as far as its own thickness would let it.
    usual *= (speeds / (FULL_JIGGLE * size)).clip(max=1) ** 2
    usual = np.where(is_flesh, np.where(is_end, CHEEK_JIGGLE * fat, usual), 1.0)
    painted = painter.painted(painter.regions.jiggle, np.nan).clip(0, 1)
    tissues.jiggles = np.where(np.isnan(painted), usual, painted) * (1 - tissues.anchors)
    swing = SWING * np.maximum(thicknesses, 0.5 * layers)
    tissues.greatest_accelerations = (np.pi / 2 * speeds / layers) ** 2 * swing * np.sqrt(firmness)

    depths = np.maximum(SQUASH * tissues.radii, FAT_SQUASH * fat * thicknesses)
    describe_skin(body, tissues, painter, anatomy, skin, rig, follow, depths, size)
    return tissues, anatomy


def describe_skin(
    body: Body,
    tissues: Tissues,
    painter: Painter,
    anatomy: Anatomy,
    skin: Skin,
    rig: Rig,
    follow: Array,
    depths: Array,
    size: float,
) -> None:
    """How far each sample and vertex gives, from the (P,) `depths` at which bone takes a load."""
    regions, blend = painter.regions, painter.sampling.blend
    samples = painter.sampling.mesh.vertices
    links = rig.bone_links[skin.bones]
    marks = (regions.stiffness, regions.softness, regions.jiggle)
    is_marked = np.any([painter.on_vertices(values, 0.0) > 0.5 for values in marks], axis=0)
    firm = (anatomy.ends.at(skin.positions[:, None], links) * skin.weights).sum(axis=1) * ~is_marked
    on_face = cheeks(anatomy.skulls, skin.positions, links[:, 0])
    skull = max((each.radius for each in anatomy.skulls), default=0.0)
    tissues.vertex_reaches = FIRM_DENT * size / firm.clip(0.03, 1) ** 2
    tissues.vertex_reaches += CHEEK_DENT * skull * on_face
    tissues.rigid_vertices = follow >= RIGID

    squashes = depths[cKDTree(painter.filling.positions).query(samples)[1]]
    on_cover = blend @ painter.covers > 0.5
    if on_cover.any() and not on_cover.all():
        beneath = cKDTree(samples[~on_cover]).query(samples[on_cover])[0]
        squashes[on_cover] += np.minimum(beneath, THICKEST_COVER * size)
    shares = painter.painted(regions.squash, 1.0, samples).clip(0, 1)
    wanted = (body.squash_depth or squashes) * shares
    tissues.squashes = np.minimum(wanted, blend @ tissues.vertex_reaches)

    gives = np.maximum(1 - firm, on_face) * (1 - follow.clip(0, 1))
    if tissues.rigid_vertices.any():
        apart = cKDTree(skin.positions[tissues.rigid_vertices]).query(skin.positions)[0]
        gives *= smoothstep(0.0, ARMOUR_MARGIN * size, apart)
    tissues.vertex_gives, tissues.vertex_firmness = gives, firm
    limbs = blend @ (gives * (1 - firm) * (anatomy.link_radii[links] * skin.weights).sum(axis=1))
    paddings = (not body.squash_depth) * PADDING * shares * limbs
    tissues.paddings = np.maximum(tissues.squashes, paddings)
