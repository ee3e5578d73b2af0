"""The constants of collision detection. Those that interact stand together."""

# How far to look, in sample spacings. What is clear by more is left alone until it could have
# crossed that gap, by the clock's margin and the flesh's own stride in each substep.
PATCH_LOOK_AHEAD = 4.0  # or twice as many margins, if that is more
SAMPLE_LOOK_AHEAD = 1.5  # a wider search costs more than it saves
FLESH_STRIDE = 0.1  # that skin gains on its skeleton in a substep, kept up
FLESH_SPEED = 4.0  # m/s, that it may gain in any one: contacts that need more are dropped

# Which side of a surface a sample is on, in sample spacings, from the least doubt to the most.
ABOVE = 0.01  # what is just as much over a surface as under it is over it
LIFT = 0.03  # nearer than this, a ray cannot tell the side
DOUBT = 0.3  # nearer than this, a surface behind the skin prints no dent
BURIED = 0.5  # further through than this at the start, it prints none either
LOST = 1.5  # further through a surface that is aside, it is let go
# Cosines between a push and the skin's outward normal. A push is inward, and a pull is outward.
BEHIND, ASIDE = 0.3, -0.5
# Overlaps at the start, of the body's size
START_OVERLAP = 0.15  # the deepest that is recognised
TANGLED = 0.015  # deeper than this, two avatars would hook, and so pass through each other

# Floors and seats
LEVEL = 0.7  # the cosine of the steepest
STILL_SPEED = 0.01  # m/s: what moves faster is no floor, and pushes
FLOOR_ZONE = 0.15  # of an avatar's size above its lowest point: a stair is floor, a seat is not
UNEVENNESS = 0.05  # of that size above its last floor, which is still floor
FLOOR_SEARCH = 0.15  # of that size: how deep a foot is followed into one
PLANTED_GAP = 0.012  # of that size, since few animations put a sole just on it
PLANTED_SPEED = 1.2  # sizes a second; a faster foot only skims the floor
SINKING = 0.6  # of its padding, that skin gives to a seat before flesh feels anything

# Self-contact, which must leave one stretch of skin, and a crease, alone
SAME_SKIN = 0.04  # of the body's size: this near at rest, its surfaces only meet if they face
FACING = -0.3  # the cosine between their normals
SHARED_WEIGHT = 0.02  # with more in common, two samples are in one crease
# Sample spacings. A drive that forces a limb this deep is met in every substep, until it eases to
# that depth. An arm that only rests on the ribs stays shallower.
PRESSED, STILL_PRESSED = 0.35, 0.15
FOLD = 0.12  # of the body's size: the reach of an armpit or a groin, from its joint and across it
SELF_FRICTION = 0.2  # of a body's own: limbs that are keyed to rub should not drag each other

# Skin that squeezes a rigid prop
PAD_GAP = 0.004  # of the body's size: a hand would mould itself to a prop that is this near
SQUEEZE = 2.5  # m/s², times its mass: the most that it presses with, which is 180 N for a man

# Pairs of hard meshes
CLEARANCE = 2e-4  # m, that their shift keeps between them, so that no side is in doubt
RESTING_GAP = 5e-5  # m, less than that: so that two sheets do not flicker in a render
LEAN = 0.15  # rad; features this near the foremost may come to touch, with no spin to speak of
DEEPEST_OVERLAP = 0.75  # of the smaller body's size; from deeper, no way out is looked for
JAMMED_DEPTH = 0.05  # of that size: in a jam, features hold each other this far through
JAMMED_STEPS = 32  # until the next search for a way out, which is dear
