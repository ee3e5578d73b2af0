"""Run some of the solver's stages, without the rest."""

from dataclasses import replace

import numpy as np
import warp as wp
from piavatar.engine.articulation.arrays import Skeletons
from piavatar.engine.articulation.stages import joint_stage
from piavatar.engine.kinematics.clock import Clock
from piavatar.engine.kinematics.guide import Guide
from piavatar.engine.runtime.arrays import Arrays, table
from piavatar.engine.runtime.graphs import capture
from piavatar.engine.runtime.thread_pool import ThreadPool
from piavatar.engine.simulation.assembly import Assembly
from piavatar.engine.simulation.feeding import Feeder
from piavatar.engine.simulation.substep import pose_stages


def still_skeleton(tables, device=None):
    """The guide and the skeletons, for one body whose bones stay at rest."""
    arrays = Arrays(wp.get_device(device))
    arrays.add(tables | {"bodies": np.zeros(1)})
    arrays.counts["time_samples"] = 1
    guide = arrays.build("guide", Guide)
    skeletons = arrays.build("skeletons", Skeletons, clock=guide.clock, up=wp.vec3(0, 0, 1))
    guide.knots.fill_(np.eye(3, 4).tolist())
    skeletons.knot_rotations.fill_(wp.quat_identity())
    skeletons.strengths.fill_(1.0)
    return arrays


def set_clock(arrays, dt, gravity=(0, 0, 0), margin=0.0):
    """In a pre-roll, which records nothing."""
    never = dict.fromkeys(["substeps", "record_every", "skin_every"], 10**6)
    clock = table(Clock, 1, dt=dt, gravity=gravity, margin=margin, frame=-1, **never)
    arrays.systems["guide"].clock.assign(clock)


def run_stages(arrays, stages, count=1):
    capture(stages, arrays.device, ThreadPool(arrays.counts["threads"]))(count)


def posed(shot, dt, margin):
    """Every system's arrays, with the bodies where the first frame has them."""
    assembly = Assembly(replace(shot, threads=1))
    Feeder(assembly).load(0)
    set_clock(assembly.arrays, dt, margin=margin)
    run_stages(assembly.arrays, [*pose_stages(assembly), joint_stage(assembly.arrays)])
    return assembly
