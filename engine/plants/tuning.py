"""The constants that set how a plant gives way. Those that interact stand together."""

# Time steps. A plant is stepped implicitly, and so less often than flesh.
LONGEST_STEP = 1 / 96  # s
STRIDE = 0.05  # m that a body near it may travel in a step
GREATEST_TURN = 0.5  # rad, of a joint in a step
# An implicit step damps a mode by half its angular frequency times the step. Shorter steps add
# what they lack of that, so that a plant rings alike at any frame rate and beside any body.
RELAXATION_TIME = LONGEST_STEP  # s
STILL = 1e-4  # of its size: a plant that swings less is put back on its wind exactly

# What holds it together. A scan cannot tear, so what touches in it must never part far.
BENDING_STRAIN = 0.1  # of what a joint carries, at which it is twice as stiff: so it never kinks
JOINT_SLACKS = (0.08, 0.5)  # rad, the least and the most that it bends by then
TOUCH_SLACK = 0.1  # of a touch's span: stretched by so much, its spring is twice as stiff
MOST_STIFFENING = 60.0

# The hardest that it pushes. Past that, leaves fold and twigs slip, and a body goes on through.
FOLIAGE_STRENGTH = 1e4  # Pa, on the square of the probes' finest spacing
WOOD_STRENGTH = 1.5e6  # Pa, on the square of the radius
GIVE = 0.004  # m, that a probe sinks in by the time that it pushes so hard
DEEPEST = 0.06  # m: a probe whose centre is further in is let go
RECOVERY_SPEED = 0.7  # m/s, the most at which an overlap is undone
SLIPPERINESS = 0.4  # of the friction, since leaves and twigs roll off what they touch

# Probes
PROBE_SPACING, FEWEST_PROBES_ACROSS = 0.04, 30  # m, on a plant that is large enough for so many
MOST_LEAF_PROBES = 6000  # a larger crown has them further apart
SLOTS = 3  # bodies that one probe can touch at once

# Each pass chooses the contacts that push, and solves the joints exactly for those. Its conjugate
# gradients then settle the springs between branches that touch.
PASSES, GRADIENT_STEPS = 3, 2
