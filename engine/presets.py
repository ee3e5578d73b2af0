"""Named values that the interface shows. It imports nothing, so that Blender starts quickly."""

WIND_SPEEDS = {"BREEZE": 4.0, "WIND": 10.0, "STORM": 20.0}  # m/s
