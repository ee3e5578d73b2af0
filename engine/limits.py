"""The most that is accepted. It imports nothing heavy, so that a refusal is quick."""

from .errors import BakeError

MOST_FRAMES = 100_000
MOST_BODIES = 250
MOST_VERTICES = 5_000_000  # in a shot
MOST_PARTICLES = 10_000_000  # in a shot
MOST_POINTS = 50_000_000  # in a scan, or a tree
MOST_FILE_BYTES = 16_000_000_000
LONGEST_HEADER = 1_000_000  # bytes of a PLY header, or characters of one line of text
LONGEST_DESCRIPTION = 32_000_000  # bytes of an E57 file's XML, which has a few kB for each scan
# Measured data packs to a tenth or so. Only repeated bytes pack to less than this share.
GREATEST_EXPANSION, HARMLESS_BYTES = 200, 64_000_000


def require_at_most(subject: str, count: float, limit: int, things: str) -> None:
    if count > limit:
        raise BakeError(f"{subject} has {count:,.0f} {things}, and the limit is {limit:,}")


def require_modest_expansion(subject: str, packed: int, unpacked: int) -> None:
    """In bytes."""
    if unpacked > max(HARMLESS_BYTES, GREATEST_EXPANSION * packed):
        raise BakeError(
            f"{subject} is cut off or damaged: it would unpack to {unpacked // packed:,} times its "
            f"size, and the limit is {GREATEST_EXPANSION}"
        )
