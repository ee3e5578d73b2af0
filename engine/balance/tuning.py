"""The constants of stepping, which trade against each other.

Lengths are in leg lengths. Times are in 1/ω, where ω = √(g / leg length) is the rate at which a
body topples: 0.31 s for a human. So a mouse scurries, and a giant lumbers.
"""

SUPPORT = 0.11  # how far weight can shift on the feet: 25 N s for a human of 70 kg
STUMBLE_TIME, STRIDE_TIME = 0.9, 1.05  # of a step that catches, and of one that returns
PAUSE = 1.2  # between the two, in which he gathers himself
FEWEST_STEP_FRAMES = 4
LONGEST_STEP, STRIDE = 0.8, 0.6  # the same, as offsets from the other foot's
WALKING_STRIDES = (0.9, 0.65, 0.5)  # added to a walker's own step: against, across and along it
FOOTFALL = 0.88  # of his speed, that he keeps as a foot lands
STEP_HEIGHT = 0.1
OVERSTRETCH = 0.6  # a foot that is further behind must step, whether or not the other is down
URGENT = (
    0.25  # with the capture point this far out, a walker skips and does not wait for his stride
)
RETURN_RATE = 2.6  # with which the body follows its feet home, in ω
# Stay Upright: the most by which the capture point may lead the feet. It shrinks with each step.
GREATEST_LEAD, LEAD_DECAY = 0.5, 0.45
FASTEST, SPEED_DECAY = 0.9, 0.55  # likewise his speed, in leg lengths each 1/ω
# Without it, he falls if his steps leave the capture point this far out, which is less with each
# step, or if he leans this far.
HOPELESS, TIRING, TOPPLED = 1.2, 0.6, 0.62
SPLITS = (1.4, 0.4)  # or if his feet are this far apart, and this much further than animated

LIFTED = 0.02  # a sole that is this much higher than the lowest is off the ground
AIRBORNE = 0.3  # and with its lowest sole this high, a character is not standing
SEATED = 0.7  # nor with its hips lower than this
WALKING_SPEED = 0.12  # of a foot past its hip, in leg lengths each 1/ω
SLIPPERY = 0.1  # with less friction than this, feet slide and do not step
GRIP = 8.0  # times the friction: a planted foot is pressed down harder in a stumble
