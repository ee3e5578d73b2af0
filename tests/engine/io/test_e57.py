"""E57 files give back their valid points, each scan in its pose, or are refused by name."""

import e57_writer as write
import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans.e57_pages import checksums, unpacked
from piavatar.engine.io.scans.reading import read_scan
from scan_samples import COLOURS, POINTS
from scipy.spatial.transform import Rotation


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "plot.E57").write_bytes(data if isinstance(data, bytes) else write.e57(data))
        return read_scan(tmp_path / "plot.E57")

    return read


def test_the_checksum_is_crc_32c():
    """A message that is followed by its own CRC-32C has a known one, 48674BC7."""
    page = np.random.default_rng(0).integers(0, 256, (1, 1024), np.uint8)
    state = 0xFFFFFFFF
    for bit in np.unpackbits(page[0, :1016], bitorder="little").tolist():
        state = state >> 1 ^ 0x82F63B78 * ((state ^ bit) & 1)
    page.view("<u4")[0, 254] = state ^ 0xFFFFFFFF
    assert checksums(page).tolist() == [0x48674BC7]


@pytest.mark.parametrize("width", range(64))
def test_numbers_of_any_width_are_unpacked(width):
    rng = np.random.default_rng(width)
    values = rng.integers(0, 2**width - 1, rng.integers(1, 300), endpoint=True)
    stream = write.integers(values, 0, 2**width - 1)[1]
    assert unpacked(stream, width, len(values)).tolist() == values.tolist()


def stored(local, kind):
    if kind == "scaled":
        return write.sweep(local).fields
    if kind == "spherical":
        ranges, (x, y, z) = np.linalg.norm(local, axis=1), local.T
        angles = {"Range": ranges, "Azimuth": np.arctan2(y, x), "Elevation": np.arcsin(z / ranges)}
        return {f"spherical{name}": write.floats(values) for name, values in angles.items()}
    return {name: write.floats(v, kind) for name, v in zip(write.CARTESIAN, local.T, strict=True)}


@pytest.mark.parametrize("seed", range(12))
def test_scans_of_any_kind_come_together_by_their_poses_without_invalid_points(read, seed):
    rng, sweeps, places, colours = np.random.default_rng(seed), [], [], []
    for kind in rng.permutation(["<f4", "<f8", "scaled", "spherical"]):
        count, full = rng.integers(2, 200), int(rng.choice([255, 1023, 65535]))
        local, shades = rng.uniform(-40, 40, (count, 3)), rng.integers(0, full + 1, (count, 3))
        states = np.r_[0, rng.choice([0, 0, 1, 2], count - 1)]
        sweep = write.sweep(local, shades, full)
        fields = {name: sweep.fields[name] for name in write.COLOURS} | stored(local, kind)
        flag = "sphericalInvalidState" if kind == "spherical" else "cartesianInvalidState"
        fields |= {
            flag: write.integers(states, 0, 2),
            "rowIndex": write.integers([7] * count, 7, 7),
        }
        fields["own:cartesianX"] = write.floats(rng.normal(size=count))
        sweep.fields = {name: fields[name] for name in rng.permutation(list(fields))}
        turn, shift = Rotation.from_quat(rng.normal(size=4)), rng.normal((5e5, 6e6, 200), 9)
        sweep.xml = sweep.xml * int(rng.integers(2)) + write.pose(turn.as_quat(), shift)
        sweeps += [sweep, write.Sweep(0, sweep.fields)]
        places.append((turn.apply(local) + shift)[states == 0])
        colours.append(shades[states == 0] / full)
    scan = read(write.e57(sweeps, piece=int(rng.integers(1, 300))))
    assert np.abs(scan.positions - np.concatenate(places)).max() < 1e-3
    assert np.abs(scan.colours - np.concatenate(colours)).max() < 1e-6
    assert scan.usual_up == "Z"


def test_points_with_no_colour_are_grey_among_some_that_have_one(read):
    coloured = write.sweep(POINTS, COLOURS, 65535)  # 8 bits that are declared as 16
    coloured.fields["isColorInvalid"] = write.integers(np.arange(40) < 5, 0, 1)
    colours = read([write.sweep(POINTS), coloured]).colours
    assert (colours[:45] == 0.5).all()
    assert colours[45:] == pytest.approx(COLOURS[5:] / 255)
    assert read([write.sweep(POINTS), write.sweep(POINTS, 0 * COLOURS)]).colours is None


def with_fields(count=40, **fields):
    return write.e57([write.Sweep(count, write.sweep(POINTS).fields | fields)])


def rewritten(old, new):
    return write.paged(write.unpaged(with_fields()).replace(old, new))


NOTHING = dict.fromkeys(write.CARTESIAN, write.integers([0], 0, 0))
FAULTS = {
    "checksum is wrong": lambda: with_fields()[:200] + b"?" + with_fields()[201:],
    "holds less": lambda: with_fields(41),
    "limit is 50,000,000": lambda: with_fields(10**15),
    "times its size": lambda: with_fields(40_000_000, **NOTHING),
    "no points": lambda: write.e57([]),
    "marked as invalid": lambda: with_fields(cartesianInvalidState=write.integers([2] * 40, 0, 2)),
    "neither Cartesian nor spherical": lambda: rewritten(b"cartesianZ", b"cartesianW"),
    "description is damaged": lambda: rewritten(b"</points>", b"</pounds>"),
    "not plain UTF-8 XML": lambda: rewritten(b"<formatName", b"<!ENTITY a "),
    "not where it says": lambda: rewritten(b'fileOffset="48"', b'fileOffset="49"'),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_refusal_names_the_file_and_its_cause(read, cause):
    with pytest.raises(BakeError, match=f"plot.E57.*{cause}"):
        read(FAULTS[cause]())
