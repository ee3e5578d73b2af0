"""What a LAS file says about its points: their units, and which of them are noise."""

import io
import struct

import laspy
import numpy as np
import pytest
from laspy.vlrs.vlrlist import VLRList
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans.reading import read_scan

POINTS = np.random.default_rng(0).integers(0, 20_000, (50, 3)) / 1000 + (2e6, 7e5, 300)
FOOT, SURVEY_FOOT = 0.3048, 1200 / 3937
GLOBE = 'GEOGCS["NAD83",DATUM["D",SPHEROID["GRS 1980",6378137,298.257]],UNIT["degree",0.01745]]'
IN_FEET = f'PROJCS["A [zone], (2)",{GLOBE},UNIT["US survey foot",0.304800609601219]]'
NEWER = (
    'PROJCRS["Zone",BASEGEOGCRS["G",DATUM["D",ELLIPSOID["E",6378137,298.2,LENGTHUNIT["metre",1]]]],'
    'CONVERSION["C",PARAMETER["False easting",3e5,LENGTHUNIT["metre",1]]],CS[Cartesian,2],'
    'AXIS["X",east,ORDER[1],LENGTHUNIT["foot",0.3048]],AXIS["Y",north,LENGTHUNIT["foot",0.3048]]]'
)


def record(number, data):
    return laspy.VLR("LASF_Projection", number, record_data=data)


def keys(*rows):
    numbers = [1, 1, 0, len(rows), *(n for key, value in rows for n in (key, 0, 1, value))]
    return record(34735, struct.pack(f"<{len(numbers)}H", *numbers))


def text(wkt):
    return record(2112, wkt.encode() + b"\0")


def read(path, point_format=6, before=(), after=(), **fields):
    data = laspy.create(point_format=point_format)
    data.header.scales, data.header.offsets = [0.001] * 3, np.floor(POINTS[0])
    data.x, data.y, data.z = POINTS.T
    for name, values in fields.items():
        data[name] = values
    data.vlrs.extend(before)
    if after:
        data.evlrs = VLRList(after)
    data.write(file := io.BytesIO(), do_compress=path.suffix == ".laz")
    path.write_bytes(file.getvalue())
    return read_scan(path)


@pytest.mark.parametrize(
    ("records", "across", "upward"),
    [
        ([], 1, 1),
        ([keys((3076, 9003))], SURVEY_FOOT, SURVEY_FOOT),
        ([keys((3076, 9001), (4099, 9002))], 1, FOOT),
        ([keys((3076, 9003), (4096, 5703))], SURVEY_FOOT, 1),
        (
            [keys((3076, 32767), (3077, 0)), record(34736, struct.pack("<d", 0.9144))],
            0.9144,
            0.9144,
        ),
        (
            [keys((3072, 2263)), record(34737, b"NAD83 / Island (ftUS)|\0")],
            SURVEY_FOOT,
            SURVEY_FOOT,
        ),
        ([text(IN_FEET)], SURVEY_FOOT, SURVEY_FOOT),
        ([text(f'COMPD_CS["Both",{IN_FEET},VERT_CS["V",UNIT["metre",1]]]')], SURVEY_FOOT, 1),
        ([text(NEWER)], FOOT, FOOT),
        ([text(f'PROJCS["UTM",{GLOBE},UNIT["metre",1]]')], 1, 1),
    ],
)
def test_points_come_in_metres(records, across, upward, tmp_path):
    scan = read(tmp_path / "tree.las", before=records)
    assert scan.positions == pytest.approx(POINTS * (across, across, upward), abs=1e-6)


@pytest.mark.parametrize("name", ["tree.las", "tree.laz"])
def test_units_may_follow_the_points(name, tmp_path):
    scan = read(tmp_path / name, after=[laspy.VLR("Other", 1, record_data=b"x"), text(IN_FEET)])
    assert scan.positions == pytest.approx(POINTS * SURVEY_FOOT, abs=1e-6)


@pytest.mark.parametrize(("name", "point_format"), [("tree.las", 2), ("tree.laz", 7)])
def test_withheld_points_and_noise_are_dropped_with_their_colours(name, point_format, tmp_path):
    numbers = np.arange(len(POINTS))
    classes = np.r_[7, 18, 2, 5, np.ones(len(POINTS) - 4, int)]
    scan = read(
        tmp_path / name, point_format, classification=classes, withheld=numbers == 9, red=numbers
    )
    kept = np.delete(numbers, [0, 1, 9])
    assert scan.positions == pytest.approx(POINTS[kept], abs=1e-6)
    assert 255 * scan.colours[:, 0] == pytest.approx(kept, abs=1e-3)


def test_a_file_of_nothing_but_noise_is_refused_by_name(tmp_path):
    with pytest.raises(BakeError, match=r"tree\.las.*withheld or as noise"):
        read(tmp_path / "tree.las", classification=np.full(len(POINTS), 7))
