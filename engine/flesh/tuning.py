"""The constants that set how flesh moves. Those that interact stand together."""

# The time step is that of the fastest damped oscillator, so raising any of these shortens it.
# Rates are in units of the speed of sound over the cell size.
CFL_NUMBER = 0.85  # of the longest stable step
LONE_FREQUENCY = 2.7  # of a lone particle, which is a soft prop's worst case
HIGHEST_FREQUENCY = 2.0  # of an avatar, whose tissues are held below it
STEADY_SHARE = 0.85  # of its square, that pressure may take; shear has the rest
GREATEST_SHEAR = 1 / 6  # of an avatar's bulk modulus, so that shear keeps to that rest
LONE_SHEAR = 8.0  # the square of a lone particle's frequency, in the speed of shear waves
ANCHOR_FREQUENCY = 1.0  # of bone particles on their link: as firm as sound, and no firmer
ANCHOR_DAMPING = 0.6  # of critical, so that bone does not ring
SHEAR_DAMPING = 0.3  # of the fastest shear, by viscosity
TRANSFER_RATE = 0.3  # at which particles' momentum replaces the grid's, which damps its noise
AVATAR_VISCOSITY = 0.15  # the retardation time, in the inverse of those units
DEAD_PROP_VISCOSITY = 3.0  # the same for a soft prop, times the square of 1 - bounce
MOST_VISCOSITY = 0.75  # more would shorten the step, and `hysteresis` takes more from a bounce

# Flesh is soft until it is strained by about a third, and then its fibres take the load.
STIFFENING = 6.0  # see `Material`
GREATEST_STRAIN = 1.2  # |F - I| of an avatar's flesh, past which it would shred
UNLIMITED = 1e15  # in place of that and of a reach, for a soft prop

# Flesh sleeps once every particle is this near its guide, and this slow. Neither can be seen.
STILL_OFFSET = 2e-5  # m
STILL_SPEED = 1e-3  # m/s
# Keys have corners that no body has. Flesh feels them rounded off, so nothing buzzes.
ROUNDING_TIME = 0.012  # s
FAINTEST_CHANGE = 2e-3  # m/s; less does not wake flesh
