"""Record where each link is, in a time sample."""

import warp as wp

from ..bodies.arrays import Bodies
from ..kinematics.clock import Clock
from ..runtime.arrays import Arrays, scratch, system
from ..runtime.graphs import Stage


@system
class Recording:
    clock: wp.array[Clock]
    animated: wp.array2d[wp.quat] = scratch("time_samples", "links")  # the axes of skins' offsets
    departures: wp.array2d[wp.transform] = scratch("time_samples", "links")


@wp.kernel
def record_links(bodies: Bodies, recording: Recording) -> None:
    link = wp.tid()
    if bodies.clock[0].recording:
        row = bodies.clock[0].recorded - 1
        recording.animated[row, link] = bodies.skeletons.states[link].now.animated
        recording.departures[row, link] = bodies.skeletons.states[link].now.departure


def recording_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(record_links, "links"))
