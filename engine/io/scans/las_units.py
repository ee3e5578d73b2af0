"""The units of a LAS file, from its coordinate system: well-known text, or else GeoTIFF's keys."""

import re
import struct

import numpy as np

from ...shot import Array

PROJECTION = "LASF_Projection"  # the user of those records, and their numbers:
WKT, KEYS, DOUBLES, CITATIONS = 2112, 34735, 34736, 34737
LINEAR_UNITS, LINEAR_UNIT_SIZE, VERTICAL_SYSTEM, VERTICAL_UNITS = 3076, 3077, 4096, 4099
FOOT, SURVEY_FOOT = 0.3048, 1200 / 3937  # m
# By EPSG code.
UNITS = {9001: 1.0, 9002: FOOT, 9003: SURVEY_FOOT, 9036: 1000.0, 1025: 0.001, 1033: 0.01}
VERTICAL_SYSTEMS = {5703: 1.0, 8228: FOOT, 6360: SURVEY_FOOT, 5702: SURVEY_FOOT}
CITED = {"(ftUS)": SURVEY_FOOT, "(ft)": FOOT}  # as the name of a system ends
LEVEL = {"PROJCS", "PROJCRS", "PROJECTEDCRS", "LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"}
VERTICAL = {"VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"}
TOKEN = re.compile(r'"[^"]*"|(\w+)\s*[\[(]|([\])])|,\s*([-+.\d][-+.\deE]*)')


def units_in_text(text: str) -> tuple[float | None, float | None]:
    """m, across and upward. Ellipsoids and parameters have units too, which do not count."""
    across = upward = None
    nesting: list[str] = []
    for token in TOKEN.finditer(text):
        opened, closed, number = token.groups()
        if opened:
            nesting += [opened.upper()]
        elif closed:
            del nesting[-1:]
        elif number and nesting[-1:] in (["UNIT"], ["LENGTHUNIT"]):
            owner = next((name for name in nesting[-2:-4:-1] if name != "AXIS"), "")
            across = across or (float(number) if owner in LEVEL else None)
            upward = upward or (float(number) if owner in VERTICAL else None)
    return across, upward


def units_in_keys(records: dict[int, bytes]) -> tuple[float | None, float | None]:
    """m, across and upward."""
    table, doubles = records.get(KEYS, b"")[8:], records.get(DOUBLES, b"")
    rows = struct.iter_unpack("<4H", table[: len(table) // 8 * 8])
    keys = {key: value for key, _, _, value in rows}
    across = UNITS.get(keys.get(LINEAR_UNITS, 0))
    if not across and 8 * keys.get(LINEAR_UNIT_SIZE, len(doubles)) + 8 <= len(doubles):
        (across,) = struct.unpack_from("<d", doubles, 8 * keys[LINEAR_UNIT_SIZE])
    # The citation of a compound system names the level one first.
    citation = records.get(CITATIONS, b"").decode("latin-1").split(" + ")[0]
    across = across or next((size for name, size in CITED.items() if name in citation), None)
    upward = UNITS.get(keys.get(VERTICAL_UNITS, 0))
    return across, upward or VERTICAL_SYSTEMS.get(keys.get(VERTICAL_SYSTEM, 0))


def metres_per_unit(records: dict[int, bytes]) -> Array:
    """(3,) from the PROJECTION records, by their numbers. A single unit stands for both."""
    by_text = units_in_text(records.get(WKT, b"").decode("latin-1"))
    by_keys = units_in_keys(records)
    across, upward = (
        next((size for size in sizes if size and 0 < size < np.inf), None)
        for sizes in zip(by_text, by_keys, strict=True)
    )
    return np.array([*[across or upward or 1.0] * 2, upward or across or 1.0])
