"""What a prop's holds say of one frame."""

import numpy as np

from ..constraints.tuning import REACHING_TIME, STEERED_SHARE, STEERING_TIME
from ..shot import Array, Body, Hold, Trajectory


def motions_at(trajectory: Trajectory, times: Array) -> Array:
    """(len(times), 3, 4), linear between its own times."""
    places = np.interp(times, trajectory.times, np.arange(len(trajectory.times)))
    before = trajectory.motions[np.floor(places).astype(int)]
    after = trajectory.motions[np.ceil(places).astype(int)]
    return before + (after - before) * (places % 1)[:, None, None]


def hold_at(body: Body, frame: int) -> Hold | None:
    """From that frame to the next."""
    return next((hold for hold in body.holds or () if hold.start <= frame < hold.end), None)


def coming_hold(body: Body, frame: int, fps: float) -> Hold | None:
    """The next to start, once its hand is reaching for the prop."""
    last = frame + REACHING_TIME * fps
    return next((hold for hold in body.holds or () if frame < hold.start <= last), None)


def time_to_catch(body: Body, frame: int, fps: float) -> float:
    """s, of a free prop that is near enough to the end of its flight to be steered; or else 0."""
    if hold_at(body, frame) or not (coming := coming_hold(body, frame, fps)):
        return 0.0
    release = max((hold.end for hold in body.holds or () if hold.end <= frame), default=0)
    longest = min(STEERING_TIME * fps, STEERED_SHARE * (coming.start - release))
    return (coming.start - frame) / fps * (coming.start - frame <= longest)
