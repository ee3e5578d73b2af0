"""The kernels that resolve a substep's contacts."""

from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from ..runtime.threads import WHOLE
from ..shot import Quality
from .gauss_seidel import LAST_CURB, SEPARATE, STOP, solve_pairs, start_pairs
from .multi_field import measure_contacts, move_bodies, push_contacts
from .tuning import BRACED_ITERATIONS, CONTACT_ITERATIONS

THREADS_ON_GPU = 16384


def impulse_stage(arrays: Arrays, quality: Quality) -> Stage:
    """Stop every contact closing. Hard pairs are swept between the iterations for flesh."""
    threads = THREADS_ON_GPU if arrays.device.is_cuda else 1
    has_pairs = int(arrays.counts["pairs"] > 0)
    sweeps = int(has_pairs or arrays.table("ties").any())
    sweep = arrays.kernel(solve_pairs, sweeps, STOP, STOP)
    steps = [arrays.kernel(start_pairs, sweeps), sweep]
    measuring = [
        arrays.kernel(measure_contacts, threads, threads, braces, block=WHOLE)
        for braces in (False, True)
    ]
    pushing = [
        arrays.kernel(each, threads, threads, block=WHOLE) for each in (push_contacts, move_bodies)
    ]
    for left in range(CONTACT_ITERATIONS[quality] * (arrays.counts["cells"] > 0), 0, -1):
        steps += [measuring[has_pairs * (left == BRACED_ITERATIONS)], *pushing, sweep]
    return Stage(*steps)


def restitution_stage(arrays: Arrays) -> Stage:
    """Take rigid bodies out of each other, and give them the speed that they keep."""
    has_props = int(arrays.table("bodies")["is_rigid"].any())
    return Stage(arrays.kernel(solve_pairs, has_props, SEPARATE, LAST_CURB))
