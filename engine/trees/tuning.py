"""The constants that set how a tree moves. Those in one group trade against each other.

Those that only find a scan's ground and branches are at the top of the file that uses them.
"""

import numpy as np

from ..presets import WIND_SPEEDS
from ..shot import Array

# The wind at default settings. How far a plant sways in it follows from `drag` and `beams`.
REFERENCE_SPEED = WIND_SPEEDS["WIND"]  # m/s
OPEN_WIND, FOREST_WIND = 0.8, 0.45  # of the speed: the mean at the top of a plant that stands so
TURBULENCE = 0.3  # the standard deviation of the speed there, of its mean
SLOWEST_EDDIES = 2.0  # m/s, so that a calm has gusts of a finite size
GREATEST_SWING = 0.27  # rad about the lean: a spectrum moves in straight lines, which stretches

# How far that may stretch the scan, as strain between neighbouring points. More shows as tearing.
# Flutter uses up a part of these, so more of it leaves less for the sway.
MOST_STRETCH = 0.043  # of a mesh's edges, and between any neighbours up to the reference speed
LOOSE_STRETCH = 5.0  # times that, between the separate strands of a willow or blades of grass
FLUTTER_STRETCH = 0.018  # at the reference speed and default flutter
WITH_LEAVES = 0.3  # of that, where modelled leaves flutter by themselves
FLUTTER_BINS = 4  # the fastest, since leaves shake faster than branches
GREATEST_ROCKING = 0.06  # rad, of a clump of leaves in each of those, where little stretch shows
LEAF_TURN = 0.45  # rad, at most, of a modelled leaf about its stalk
GREATEST_FLUTTER = 1.2  # times that at the reference speed, so that a storm does not shred leaves

# What is tried, in this order, while a motion is past those bounds.
# 1. Limbs keep only each of these shares of their own motion. The lower trunk takes on the rest.
LIMB_SHARES = (1.0, 0.75, 0.55, 0.4, 0.28, 0.18, 0.1, 0.01)
# 2. The whole sway is made smaller.
GREATEST_CUT = 2.0  # times, so that a ragged scan still moves
FIT_REACH = 0.03  # of the height, over which joints even out the motion that Learned draws

# Damping, as shares of critical.
BARE_DAMPING, LEAFY_DAMPING = 0.05, 0.12  # of all modes in wind, as measured on real trees
DRAG_DAMPING = 0.08  # of all modes after a drag, so that it rings about as the trunk does in wind

# The fastest motions, in Hz. At 24 frames a second, nothing above 12 Hz can be shown.
FASTEST_TRUNK = 2.5  # a stiffer plant is slowed to this, which leaves room for bins above it
FASTEST_LIMB = 4.0  # of one that follows a cursor, so that it is seen to spring back
FASTEST_BIN = 7.0  # of the spectrum, which keeps more than three frames to a cycle
BUZZ = 12.0  # faster modes of a drag cannot be seen ringing, and are damped hard


def flutter_in(speed: Array | float) -> Array:
    """How much leaves flutter at that speed, m/s, of what they do at the reference speed."""
    return np.minimum((speed / REFERENCE_SPEED) ** 0.5, GREATEST_FLUTTER)
