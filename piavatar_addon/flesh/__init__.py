"""An avatar's materials and pose, and what is bound to it."""
