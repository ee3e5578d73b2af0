"""Named values that the interface shows. It imports nothing, so that Blender starts quickly."""

WIND_SPEEDS = {"BREEZE": 4.0, "WIND": 10.0, "STORM": 20.0}  # m/s
TISSUE_STIFFNESSES = {"FIRM": 100.0, "FLESHY": 30.0, "JELLY": 8.0, "CLOTH": 1.0, "HAIR": 0.1}  # kPa
