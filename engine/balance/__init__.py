"""Reflexes: a character with legs steps to catch itself, breaks its fall, and gets up again."""
