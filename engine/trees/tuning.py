"""The constants that set how a tree moves. Those in one group trade against each other.

Those that only find a scan's ground and branches are at the top of the file that uses them.
"""

from ..presets import WIND_SPEEDS

# How far it sways, at default settings. The size is set, not predicted: see `sway`.
REFERENCE_SPEED = WIND_SPEEDS["WIND"]  # m/s, at which motions are generated and measured
REACH = 0.03  # of the height, at the top: a forest tree's moves by 1 to 9% at that speed
LEAN = 0.57  # of the sway about it, so that the wind's direction shows
FURTHEST = 0.045  # of the height, for any branch, so that no thin one whips about
GROWTH = 1.15  # sway goes as this power of speed: crowns streamline, so not as its square
GREATEST_STRENGTH = 4.0  # times the sway at the reference speed, since the motion is linear

# How far that may stretch the scan, as strain between neighbouring points. More shows as tearing.
# Flutter uses up a part of these, so more of it leaves less for the sway.
MOST_STRETCH = 0.04  # between any neighbours, at the reference speed
MOST_STORM_STRETCH = 0.042  # between joined ones, in a storm
FLUTTER_STRETCH = 0.01  # at the reference speed and default flutter
FLUTTER_BINS = 4  # the fastest, since leaves shake faster than branches
GREATEST_ROCKING = 0.04  # rad, of a clump of leaves in each of those, where little stretch shows
GREATEST_FLUTTER = 1.4  # times that at the reference speed, so that a storm does not shred leaves

# What is tried, in this order, while a motion is past those bounds.
# 1. Learned fits again. Joints even out the motion over each of these shares of the height in turn.
FIT_REACHES = (0.03, 0.06, 0.12, 0.24, 0.5)
SLIGHT_EXCESS = 1.25  # times the bounds: the trunk can take that on, so no stiffer fit is tried
LEAST_GAIN = 0.93  # of the stretch before: a stiffer fit that leaves more is the last
# 2. Each of these shares of the motion moves to the lower trunk, which stretches no crown.
TRUNK_SHARES = (0.0, 0.2, 0.4, 0.55, 0.7, 0.85, 0.95)
LEAST_TRUNK_SWAY = 0.1  # at half height, of the top's: less looks like a crown on a post
MOST_FOR_TRUNKS_SAKE = 0.7  # the greatest share that is moved for that reason alone
# 3. The whole sway is made smaller.
GREATEST_CUT = 2.0  # times, so that a ragged scan still moves

# Damping, as shares of critical. Real trees have about 0.05 bare, and 0.12 in leaf.
TRUNK_DAMPING = 0.07  # of the whole tree's sway, which also sets the width of its bin
BRANCH_DAMPING = 0.12  # of the other modes, which carry leaves
DRAG_DAMPING = 0.08  # of all modes after a drag, so that it rings about as the trunk does in wind

# The fastest motions, in Hz. At 24 frames a second, nothing above 12 Hz can be shown.
FASTEST_TRUNK = 2.5  # a stiffer plant is slowed to this, which leaves room for bins above it
FASTEST_LIMB = 4.0  # of one that follows a cursor, so that it is seen to spring back
FASTEST_BIN = 7.0  # of the spectrum, which keeps more than three frames to a cycle
BUZZ = 12.0  # faster modes of a drag cannot be seen ringing, and are damped hard
