"""The broad phase and the narrow phase, which find the contacts."""
