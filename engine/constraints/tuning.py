"""The constants of holds and joints. Those that interact stand together."""

# A catch. The end of the flight is steered, and whatever miss is left is eased out in the hand.
STEERING_TIME, STEERED_SHARE = 0.75, 2 / 3  # s, and of the flight: the lesser counts
GREATEST_STEERING = 25.0  # m/s²
AIRBORNE = 5.0  # m/s² apart from gravity: with more, something bears it
EASING_ACCELERATION = 40.0  # m/s²
REACHING_TIME = 1.0  # s before a catch, from which the hands pass through the prop

# A hold. A limb's drive damps only the limb, so a heavy load would bob on it as on a spring.
STEADYING = 16.0  # 1/s, times the limb's strength
LEAST_GIVE = 1e-4  # of a holder's mobility, in each direction

# Joints. Their errors are undone as overlaps are, with a speed that the bodies do not keep.
RECOVERY = 0.4  # the share of an error that one substep undoes
GREATEST_RECOVERY = (2.0, 10.0)  # m/s; rad/s
YIELDING_RECOVERY = 0.5  # of that speed, which an avatar does keep: nothing else can move it
# A door's two hinges are never quite in line, and would lock each other if they had no give.
SOFTNESS = 3e-3  # of the mobility of the heaviest prop that is joined to them
TENSION_TIME = 0.02  # s, for which a joint is braced for its greatest load
GREATEST_TURN = 0.1  # rad in a substep, that is foreseen
MOST_PASSES = 12  # in which limits take hold or let go
MET_SPEED = 1e-5  # m/s or rad/s: a smaller shortfall is left
