"""The solver's time, and the instants at which a result is recorded."""

import warp as wp

NOW, NEXT = 0, 1
LONG_AGO = -2  # as a step
REGULAR_RECORDS = (2, 8)  # least and most time samples in a frame, apart from impacts
INSTANTS = 2**24  # as the substeps in a frame, so that one takes no time: for the first frame
# What a time sample holds: the links, their skin too, or that with its creases and bulges redone.
RECORD_NOTHING, RECORD_LINKS, RECORD_SKIN, RECORD_ALL = range(4)


@wp.struct
class Clock:
    """Set by the host at the start of a frame."""

    dt: float  # s
    substeps: int  # in this frame
    substep: int
    step: int  # since the first frame
    frame: int
    gravity: wp.vec3  # m/s²
    first_step: int  # of the shot, or since a cut: whatever overlaps then is left so
    margin: float  # how far any gap can close in a substep, m
    # Self-contact is dear, so slow limbs look for each other only in some substeps.
    limb_skips: int  # substeps from one such look to the next, less one
    limb_margin: float  # as `margin`, for all of that time
    last_limb_step: int
    limbs_pressed_until: int  # the step up to which they look in every substep even so
    meshes_may_lag: int  # nothing else can look for one that deforms in this frame
    record_every: int  # substeps
    skin_every: int  # substeps
    recording: int  # what this substep records
    recorded: int  # time samples in this frame
    impact_until: int  # the step up to which every substep is recorded


@wp.func
def frame_fraction(clock: Clock, instant: int) -> float:
    return float(clock.substep + instant) / float(clock.substeps)


@wp.func
def keyed_value(ends: wp.array2d[float], clock: Clock, index: int) -> float:
    """Of a setting that is given at both ends of the frame."""
    return wp.lerp(ends[0, index], ends[1, index], frame_fraction(clock, NOW))


@wp.func
def is_limb_substep(clock: Clock) -> bool:
    """A frame's last always is, so that its skin shows what limbs touch."""
    return (clock.substeps - 1 - clock.substep) % (clock.limb_skips + 1) == 0


@wp.kernel
def tick(
    clocks: wp.array[Clock],
    times: wp.array[float],
    kinds: wp.array[int],
    is_skin_due: wp.array[int],
) -> None:
    """End a substep, and open a time sample if one is due."""
    clock = clocks[0]
    if is_limb_substep(clock):
        clock.last_limb_step = clock.step
    if clock.step < clock.limbs_pressed_until:
        clock.limb_skips = 0
    clock.substep += 1
    clock.step += 1
    regular_to_come = (clock.substeps - clock.substep) // clock.record_every + 2
    has_room = clock.recorded + regular_to_come < times.shape[0]
    in_impact = clock.step <= clock.impact_until and has_room and clock.substeps < INSTANTS
    clock.recording = RECORD_NOTHING
    if clock.substep == clock.substeps or (clock.substeps == INSTANTS and clock.substep == 2):
        clock.recording = RECORD_ALL
    elif in_impact or clock.substep % clock.skin_every == 0:
        clock.recording = RECORD_SKIN
    elif clock.substep % clock.record_every == 0:
        clock.recording = RECORD_LINKS
    if clock.frame < 0:  # a pre-roll is never shown
        clock.recording = RECORD_NOTHING
    if clock.recording:
        times[clock.recorded] = frame_fraction(clock, NOW)
        kinds[clock.recorded] = clock.recording
        clock.recorded += 1
    clocks[0] = clock
    is_skin_due[0] = int(clock.recording == RECORD_SKIN)
