"""The constants of the contact solvers. Those that interact stand together."""

# Undoing an overlap at once would fire bodies apart.
OVERLAP_RECOVERY = 0.4  # the share of it that one substep undoes
GREATEST_RECOVERY_SPEED = 2.0  # m/s
HARMLESS_OVERLAP = 1e-4  # m, between hard bodies: undoing less would make a stack tremble

# Impacts
SLOWEST_IMPACT = 0.3  # m/s; slower touches do not bounce, so that props come to rest
IMPACT_MEMORY = 0.2  # s, for which flesh remembers the speed that it was struck at
IMPACT_SUBSTEPS = 3  # recorded after one, since playback would cut its corner

# Jacobi iterations, wherever there is flesh
CONTACT_ITERATIONS = {"DRAFT": 6, "FINAL": 8}
BRACED_ITERATIONS = 2  # the last, in which a prop that is backed by something hard cannot give way
BRACED = 0.7  # the least cosine between the push on it and that backing
NEGLIGIBLE_SPEED = 1e-5  # m/s: a contact that needs less claims no mass

# Gauss-Seidel sweeps, between hard bodies
MOST_SWEEPS = 48
PLAIN_SWEEPS = 3  # the first, which settle most scenes before any prop is made heavier
FADING_SWEEPS = 8  # the last, which share out what cannot be met
SETTLED_SPEED = 2e-5  # m/s: a smaller change does not make a prop's other pairs sweep again
TUG_OF_WAR = 0.3  # of all that its pairs did to a prop: with less net change, it is squeezed
