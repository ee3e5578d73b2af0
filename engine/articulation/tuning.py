"""The constants that set how a skeleton holds its pose. Those that interact stand together."""

# Drives. A shove must bend the legs before it slides the feet, so planted feet are the stiffest
# springs here, then the limits, then the drives, of 20 rad/s by default.
PLANTED_FREQUENCY = 80.0  # rad/s: static friction, which the longest substep must still resolve
LIMIT_FREQUENCY = 45.0  # rad/s, at the end of a joint's range
STANDING_DRIVE = 0.5  # of the usual frequency, in links that bear weight, so that legs yield
SOLE = 0.06  # of the body's size: the lever with which weight keeps a foot flat
# A drive has a strength, as a muscle does: past these errors it pulls no harder.
GREATEST_DRIVE_ANGLE = 0.7  # rad
GREATEST_DRIVE_DISTANCE = 0.15  # of the body's size
# A hand would be knocked about at the least touch. So each drive is tuned as if the body's mass
# also hung from it, this far out.
LEAST_DRIVE_RADIUS = 0.05  # of the body's size

# Loose links. At strength s, a chain's squared frequency is s / (1 - s) times this over its length.
LOOSE_STIFFNESS = 110.0  # m/s²
LOOSE_DAMPING = 0.3  # of the critical, so that it overshoots twice or so
DROOP = 0.12  # below this strength, weight fades in

# A ragdoll's joints resist turning, so that it comes to rest. These are for a unit of inertia.
SLACK_DAMPING, SLACK_FRICTION = 2.5, 2.5  # 1/s; rad/s²
CREEP = 0.01  # rad/s, below which that friction is viscous, so that it does not chatter
LEAST_SLACK = 0.04  # of the least drive's inertia: a hand must still flop

# Blows. Flesh may load its bones by more than the blow, since it stops a moving mass.
SHOCK_GAIN = 8.0  # the most, over the force that struck it
SHOCK_TIME = 0.25  # s, in which flesh passes a blow on: about one wobble
ASTRAY = 2e-4  # of the body's size: nearer to its animation, a skeleton need not meet floors
KNOCKOUT_DISTANCE = 0.01  # of the body's size, that a blow moves its mass on average
KNOCKOUT_TIME = 0.1  # s, in which the drives fade or return, so that the pose does not snap
