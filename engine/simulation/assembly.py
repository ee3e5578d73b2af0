"""Put a shot's bodies together as the arrays of the solver's systems."""

from collections import ChainMap
from collections.abc import Callable
from functools import partial

import numpy as np
import warp as wp

from ..articulation.arrays import Skeletons
from ..balance.reflexes import Reflexes
from ..bodies.arrays import Bodies
from ..bodies.avatar import Avatar
from ..bodies.fleshy import Fleshy
from ..bodies.kinds import kind_of
from ..bodies.prepared import Prepared
from ..bodies.sails import add_sails
from ..bodies.spikes import FleshRange
from ..collision.arrays import Collision
from ..collision.pads import add_grips
from ..collision.tables import add_shapes, patch_tables
from ..constraints.arrays import Constraints
from ..constraints.tables import add_ties
from ..contact.arrays import POOLS, Contacts
from ..flesh.arrays import Flesh
from ..flesh.particles import unpacked
from ..geometry.vectors import up_from
from ..kinematics.clock import REGULAR_RECORDS
from ..kinematics.guide import Guide
from ..kinematics.looping import with_loop_as_lead_in
from ..limits import MOST_PARTICLES, require_at_most
from ..runtime.arrays import Arrays, Tables
from ..runtime.cores import cores, side_by_side
from ..runtime.devices import choose_device
from ..runtime.graphs import Stage, capture
from ..runtime.thread_pool import ThreadPool
from ..runtime.threads import threads_for
from ..shot import Array, Body, Shot
from ..skin.arrays import Skins
from ..skin.stages import bulging_mesh
from ..skin.tables import skin_jobs
from .last_bodies import LAST, Built, key_of, shelved
from .recording import Recording

ROAMING_SPEED = 15.0  # m/s, that flesh which is free may average over a shot
SAMPLES_PER_PROP = 300  # that are as much work as a rigid prop is
VERTEX_BUDGET = 30_000_000  # that are recorded in one frame


def widen(flesh: FleshRange, prepared: Prepared, shot: Shot) -> None:
    """To hold that body too, wherever it is animated, knocked or thrown."""
    body, matrices = prepared.body, prepared.animation.matrices[:, prepared.rig.bones]
    joints = np.einsum("tbij,bj->tbi", matrices[..., :3], prepared.rig.joints) + matrices[..., 3]
    points, reach = np.r_[joints.reshape(-1, 3), body.vertices], 2 * prepared.size
    if prepared.roams:
        reach += (np.linalg.norm(body.velocity) + ROAMING_SPEED) * shot.frame_count / shot.fps
    flesh.spacing = min(flesh.spacing, prepared.spacing)
    flesh.low = np.minimum(flesh.low, points.min(axis=0) - reach)
    flesh.high = np.maximum(flesh.high, points.max(axis=0) + reach)


def build_body(
    body: Body, shot: Shot, arrays: Arrays, flesh: FleshRange, built: Built | None
) -> tuple[Prepared, Tables, Tables]:
    """With its own tables, and those of its skin."""
    if built:
        prepared = built.acting(body)
        return prepared, prepared.tables(arrays.counts), built.skin_tables
    threads = shot.threads or cores()
    prepared = kind_of(body)(body, shot.quality, flesh, arrays.device, threads)
    jobs = skin_jobs(prepared, arrays.counts)
    jobs.append(partial(prepared.tables, arrays.counts))
    *of_skin, tables = side_by_side(threads if prepared.has_flesh else 1, *jobs)
    return prepared, tables, dict(ChainMap(*of_skin))


def add_bodies(arrays: Arrays, shot: Shot) -> list[Prepared]:
    """In the shot's order. In the tables flesh comes first, and what is kinematic last."""
    kinds = [kind_of(body) for body in shot.bodies]
    ranks = [(not kind.has_flesh, kind.is_soft, kind.is_kinematic) for kind in kinds]
    placed, particles, flesh, before = {}, 0, FleshRange(), dict(LAST)
    LAST.clear()
    for index in sorted(range(len(kinds)), key=lambda index: ranks[index]):
        body = with_loop_as_lead_in(shot.bodies[index], shot)
        key = key_of(body, shot, arrays.counts) if kinds[index].has_flesh else b""
        prepared, tables, of_skin = build_body(body, shot, arrays, flesh, before.get(key))
        if isinstance(prepared, Fleshy):
            LAST[key] = shelved(prepared, of_skin)
            widen(flesh, prepared, shot)
            particles += len(prepared.solid.masses)
        require_at_most(f"With '{body.name}', the shot", particles, MOST_PARTICLES, "particles")
        tables["materials"]["can_sleep"] &= shot.sleeping
        if prepared.sampling:
            tables |= patch_tables(prepared, tables["samples"], arrays.counts)
        placed[index], prepared.rows = prepared, arrays.add(tables | of_skin)
    return [placed[index] for index in range(len(kinds))]


class Assembly:
    """Its systems are in order: each knows only those before it."""

    def __init__(self, shot: Shot) -> None:
        self.shot, self.up = shot, up_from(shot.gravity)
        self.arrays = arrays = Arrays(choose_device(shot.device))
        self.prepared, counts = add_bodies(arrays, shot), arrays.counts
        work = counts["samples"] + SAMPLES_PER_PROP * sum(each.is_rigid for each in self.prepared)
        counts["threads"] = threads_for(arrays.device, work, shot.threads)
        self.device, self.threads = arrays.device, ThreadPool(counts["threads"])
        most = VERTEX_BUDGET // max(counts["vertices"], 1)
        counts["time_samples"] = int(np.clip(most, 2 * REGULAR_RECORDS[1], 128))
        counts["bulging_vertices"] = counts["vertices"] * bool(counts["zones"])

        self.guide = arrays.build("guide", Guide)
        clock, up = self.guide.clock, wp.vec3(*self.up)
        self.skeletons = arrays.build("skeletons", Skeletons, clock=clock, up=up)
        self.flesh = arrays.build("flesh", Flesh, clock=clock)
        self.bodies = arrays.build("bodies", Bodies, clock=clock, up=up, **arrays.systems)
        add_sails(arrays, self.prepared, len(shot.fields))
        self.joints = add_ties(arrays, shot.joints, self.prepared)
        self.constraints = arrays.build("constraints", Constraints, clock=clock)
        self.shapes = add_shapes(arrays, self.prepared, self.up)
        add_grips(arrays)
        counts.update(POOLS)
        counts["slots"] = min(counts["slots"], max(counts["shapes"] - 1, 1))
        counts["manifold_points"] *= bool(counts["pairs"])
        self.contacts = arrays.build("contacts", Contacts, clock=clock)
        self.collision = arrays.build(
            "collision", Collision, clock=clock, single_field=int(shot.single_field)
        )
        walkers = [each for each in self.prepared if isinstance(each, Avatar) and each.physique]
        self.reflexes = Reflexes(arrays, walkers, self.up, shot.fps) if walkers else None
        self.skins = arrays.build("skins", Skins, clock=clock)
        self.recording = arrays.build("recording", Recording, clock=clock)
        self.bulging = [bulging_mesh(arrays, each) for each in self.prepared if each.body.bulges]

    def particle_offsets(self, prepared: Prepared) -> Array:
        """(P, 3) of one body's particles, from its tracked pose, m."""
        assert prepared.solid
        offsets = unpacked(self.flesh.offsets[prepared.rows["tissues"]].numpy())
        return offsets[prepared.solid.grid.particle_places]

    def program(self, stages: list[Stage]) -> Callable[..., None]:
        """See `graphs.capture`."""
        return capture(stages, self.device, self.threads)
