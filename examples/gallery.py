"""Every example that checks itself, and where to look at it from."""

from collections.abc import Callable
from dataclasses import dataclass

from . import (
    balancing,
    blowing,
    bush,
    carrying,
    dressing,
    falling,
    hinges,
    lifting,
    meeting,
    softness,
)
from .measuring import Figure
from .staging import Point


@dataclass
class Example:
    run: Callable[[], list[Figure]]  # builds it in the current scene, and bakes it
    camera: Point
    target: Point


EXAMPLES = {
    example.run.__name__: example
    for example in (
        Example(meeting.punch, (-2.2, -0.1, 1.4), (0, -0.4, 1.3)),
        Example(meeting.hug, (-2.6, -0.9, 1.7), (0, 0, 1.25)),
        Example(meeting.thighs, (0.3, -2.6, 0.9), (0, 0, 0.8)),
        Example(meeting.shove, (-4.0, -0.9, 1.0), (0, 0, 0.92)),
        Example(meeting.crowd, (-2.6, -4.2, 1.6), (0, -0.2, 0.9)),
        Example(softness.belly, (-2.0, -1.0, 1.25), (0, -0.1, 1.25)),
        Example(softness.layers, (2.6, -2.2, 1.3), (0.2, 0, 0.25)),
        Example(dressing.garment, (-3.0, -1.8, 1.1), (0, 0, 0.95)),
        Example(dressing.splats, (-2.4, -1.6, 1.4), (0, 0, 1.15)),
        Example(bush.bush, (-2.6, -4.6, 1.4), (0.1, -0.3, 0.95)),
        Example(carrying.throw_and_catch, (-4.9, -1.6, 1.5), (0, -1.6, 1.1)),
        Example(carrying.heavy_carry, (-0.2, -4.6, 1.3), (-0.2, 0, 0.9)),
        Example(hinges.door, (-4.0, 1.4, 1.9), (0, -0.5, 1.0)),
        Example(hinges.punch_bag, (-4.6, -0.4, 1.4), (0, -0.5, 1.25)),
        Example(lifting.lift, (1.6, -4.0, 1.6), (0.2, -0.2, 0.9)),
        Example(blowing.gust, (0.2, 4.6, 2.4), (0, 0, 0.75)),
        Example(falling.slope, (1.0, -4.2, 2.2), (0, 0.4, 0.7)),
        Example(falling.ragdoll, (-7.0, -3.0, 1.8), (0, -2.7, 1.1)),
        Example(falling.draft_predicts_final, (-4.6, -0.4, 1.1), (0, -1.25, 0.9)),
        Example(balancing.stumble, (-3.4, -3.6, 1.5), (0.5, 0.3, 0.9)),
        Example(balancing.jostle, (-2.2, -6.0, 1.6), (-0.2, 0.2, 0.9)),
        Example(balancing.pig, (-1.2, -2.9, 1.1), (0.15, 0, 0.4)),
        Example(balancing.fall, (-5.6, 0.4, 1.4), (0.2, 1.3, 0.8)),
        Example(balancing.faint, (-1.8, -4.6, 1.7), (0, 0, 0.75)),
        Example(balancing.tail, (-5.2, 0.6, 1.4), (0, 0.1, 1.0)),
    )
}
