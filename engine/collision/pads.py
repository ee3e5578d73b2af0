"""Sum up the touches of each of an avatar's links on a rigid prop as one pad, which may grip it."""

import numpy as np
import warp as wp

from ..articulation.links import keyed_travel
from ..bodies.arrays import Bodies
from ..bodies.rigid import keyed_spin
from ..bodies.surface import guide_travel, place_sample
from ..contact.grips import NONE, Grips, Pad, grip_props
from ..kinematics.clock import NEXT
from ..kinematics.guide import Guide, tracked_bone
from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from ..runtime.team_vectors import team_total
from ..runtime.threads import Thread, meet_team, own_item, team_size, team_sum
from .arrays import Collision
from .tuning import PAD_GAP, SQUEEZE

RANKS = 1024  # of nearness, by which a link chooses between props


@wp.struct
class Sums:
    """Over a pad's samples, each by its weight."""

    weight: float
    lever: wp.vec3  # from the link's joint, m
    spread: float  # the square of that, m²
    normal: wp.vec3
    travel: wp.vec3  # by the guide, m
    turn: wp.vec3  # likewise, rad


@wp.func
def prop_near(bodies: Bodies, collision: Collision, patch: int, slot: int) -> int:
    target = collision.patch_targets[patch, slot]
    if target < 0:
        return NONE
    body = collision.shapes[target].body
    return wp.where(bodies.traits[body].is_rigid and bodies.guide.cuts[body] == 0, body, NONE)


@wp.func
def nearness(bodies: Bodies, collision: Collision, sample: int, slot: int, prop: int) -> float:
    """1 if it lay on the prop in the last substep, and 0 if no squeeze would bring it there."""
    touch = collision.touches[sample, slot]
    if touch.step != bodies.clock[0].step - 1 or touch.target != prop:
        return 0.0
    size = bodies.traits[bodies.samples[sample].skin.body].size
    return wp.clamp(1.0 - touch.gap / (PAD_GAP * size), 0.0, 1.0)


@wp.func
def bone_turn(guide: Guide, bone: int) -> wp.vec3:
    """By the guide in this substep, rad. A hand may be too small to be a link of its own."""
    now, turn = tracked_bone(guide, bone), wp.vec3()
    ahead = guide.bones[NEXT, bone] + guide.bone_departures[NEXT, bone]
    for k in range(3):
        turn += 0.5 * wp.cross(wp.normalize(now[:, k]), wp.normalize(ahead[:, k]))
    return turn


@wp.func
def vote(bodies: Bodies, collision: Collision, grips: Grips, link: int, patch: int) -> None:
    """For the prop that the link already grips, or else for the nearest."""
    grip = grips.holds[link]
    for slot in range(collision.patch_slots[patch]):
        prop, near = prop_near(bodies, collision, patch, slot), float(0.0)
        if prop != NONE:
            own = collision.patches[patch]
            for place in range(own.first_sample, own.end_sample):
                sample = collision.patch_samples[place]
                near = wp.max(near, nearness(bodies, collision, sample, slot, prop))
        if near > 0.0:
            if grip.prop == prop and grip.step == bodies.clock[0].step - 1:
                near = 2.0
            rank = int(near * float(RANKS))
            wp.atomic_max(grips.choices, link, rank * bodies.traits.shape[0] + prop)


@wp.func
def add_patch(
    bodies: Bodies, collision: Collision, grips: Grips, link: int, patch: int, sums: Sums
) -> Sums:
    prop, own = grips.choices[link] % bodies.traits.shape[0], collision.patches[patch]
    for slot in range(collision.patch_slots[patch]):
        is_chosen = collision.patch_targets[patch, slot] == prop
        for place in range(own.first_sample, wp.where(is_chosen, own.end_sample, 0)):
            sample = collision.patch_samples[place]
            weight = nearness(bodies, collision, sample, slot, prop)
            if weight > 0.0:
                touch, placed = collision.touches[sample, slot], place_sample(bodies, sample)
                travel, _departure = guide_travel(bodies, sample, placed)
                lever = placed.position - bodies.skeletons.states[link].origin
                sums.weight += weight
                sums.lever += weight * lever
                sums.spread += weight * wp.length_sq(lever)
                sums.normal -= weight * touch.normal
                sums.travel += weight * travel
                sums.turn += weight * bone_turn(bodies.guide, bodies.samples[sample].skin.bones[0])
                depth = wp.dot(placed.departure + placed.dent, touch.normal) - touch.gap
                wp.atomic_max(grips.depths, link, depth)
    return sums


@wp.func
def pad_from(bodies: Bodies, link: int, prop: int, sums: Sums) -> Pad:
    """With the sums of all the team."""
    skeletons, dt, share = bodies.skeletons, bodies.clock[0].dt, 1.0 / team_sum(sums.weight)
    body, other = skeletons.links[link].body, bodies.traits[prop].first_link
    lever = share * team_total(sums.lever)
    middle = skeletons.states[link].origin + lever
    pad = Pad()
    pad.prop = prop
    pad.own.link = link
    pad.own.lever = lever
    pad.own.sample = NONE
    pad.other.link = other
    pad.other.lever = middle - skeletons.states[other].origin
    pad.other.sample = NONE
    pad.normal = wp.normalize(team_total(sums.normal))
    spread = wp.max(share * team_sum(sums.spread) - wp.length_sq(lever), 0.0)
    pad.radius = wp.sqrt(spread + 0.25 * bodies.traits[body].spacing ** 2.0)  # a sample's own too
    travel = keyed_travel(skeletons, other, middle) - share * team_total(sums.travel)
    pad.drift = travel / dt
    pad.turning = wp.dot(keyed_spin(bodies, prop) - share * team_total(sums.turn) / dt, pad.normal)
    pad.friction = wp.sqrt(bodies.traits[body].friction * bodies.traits[prop].friction)
    mass = float(0.0)
    for each in range(skeletons.models[body].first_link, skeletons.models[body].end_link):
        mass += skeletons.links[each].mass
    pad.greatest_squeeze = SQUEEZE * mass * skeletons.states[link].strength ** 2.0  # as a drive's
    pad.velocity = skeletons.states[link].velocity
    return pad


@wp.kernel
def find_pads(bodies: Bodies, collision: Collision, grips: Grips, thread: Thread) -> None:
    """A team shares a link's patches."""
    number, member = wp.tid()
    link = own_item(thread, number)
    grips.pads[link].prop = NONE
    grips.choices[link] = NONE
    grips.depths[link] = -wp.inf
    if bodies.guide.cuts[bodies.skeletons.links[link].body]:
        return
    meet_team()
    for place in range(member, grips.link_patches.shape[1], team_size()):
        if grips.link_patches[link, place] == NONE:
            break
        vote(bodies, collision, grips, link, grips.link_patches[link, place])
    meet_team()
    if grips.choices[link] == NONE:
        return
    sums = Sums()
    for place in range(member, grips.link_patches.shape[1], team_size()):
        if grips.link_patches[link, place] != NONE:
            sums = add_patch(bodies, collision, grips, link, grips.link_patches[link, place], sums)
    meet_team()
    pad = pad_from(bodies, link, grips.choices[link] % bodies.traits.shape[0], sums)
    if member == 0:
        pad.depth = grips.depths[link]
        grips.pads[link] = pad
        grips.touched[pad.prop] = bodies.clock[0].step


def add_grips(arrays: Arrays) -> None:
    """If the shot has both an avatar and a rigid prop."""
    bodies = arrays.table("bodies")
    if not (bodies["is_driven"].any() and bodies["is_rigid"].any()):
        return
    skin = arrays.table("samples")["skin"][arrays.table("patches")["sample"]]
    links = np.where(bodies["is_driven"][skin["body"]], skin["link"], NONE)
    rows = np.full((arrays.counts["links"], np.bincount(links[links != NONE]).max()), NONE)
    for link in np.unique(links[links != NONE]):
        patches = np.nonzero(links == link)[0]
        rows[link, : len(patches)] = patches
    arrays.add({"link_patches": rows.astype(np.int32)})
    arrays.build("grips", Grips)


def grip_stages(arrays: Arrays) -> list[Stage]:
    """Before the skeletons are solved."""
    if "grips" not in arrays.systems:
        return []
    finding = arrays.kernel(find_pads, ("links", arrays.team), block=2)
    return [Stage(finding, arrays.kernel(grip_props, "bodies"))]
