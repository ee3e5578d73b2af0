"""E57 laser scans: any number of scans, each with a pose, which an XML section describes."""

import struct
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from ...errors import BakeError
from ...geometry.products import product
from ...limits import LONGEST_DESCRIPTION, require_at_most, require_modest_expansion
from ...shot import Array
from .e57_pages import CUT_OFF, PAGE, Pages, byte_streams, unpacked
from .scan import Scan, check_count, unit_colours

# The signature, the major version, the file's length, the XML's place and length, a page's size.
HEADER = struct.Struct("<8sI4xQQQQ")
CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOURS = ("colorRed", "colorGreen", "colorBlue")
ENDS = ("Minimum", "Maximum")
GREY = 0.5  # of a point with no colour, among some that have one
PLACE_BYTES = 24  # of a point that has been read


@dataclass
class Records:
    """The points of one scan."""

    count: int
    fields: dict[str, Element]
    streams: dict[str, list[memoryview]]

    def has(self, names: tuple[str, ...]) -> bool:
        return self.fields.keys() >= set(names)

    def values(self, name: str) -> Array:
        """(count,)"""
        field, stream = self.fields[name], b"".join(self.streams[name])
        if field.get("type") == "Float":
            size = 4 if field.get("precision") == "single" else 8
            return unpacked(stream, 8 * size, self.count).view(f"<f{size}")
        low, high = int(field.get("minimum", -(2**63))), int(field.get("maximum", 2**63 - 1))
        if not -(2**63) <= low <= high < 2**63:
            raise ValueError(f"the limits of {name} are impossible")
        steps = unpacked(stream, (high - low).bit_length(), self.count)
        return scaled(field, steps.astype(np.int64) + low)

    def are_valid(self, flag: str) -> Array:
        """(count,)"""
        return self.values(flag) == 0 if flag in self.fields else np.ones(self.count, bool)


def read_e57(path: Path) -> Scan:
    size = path.stat().st_size
    with path.open("rb") as file:
        if not (start := file.read(HEADER.size)).startswith(b"ASTM-E57"):
            raise BakeError("it is not an E57 file")
        if size < PAGE:
            raise BakeError(CUT_OFF)
        pages = Pages(file, size)
        try:
            return joined(pages, scans_in(pages, start, size), size)
        except (ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
            raise BakeError(f"its description is damaged ({error!s:.80})") from None


def scans_in(pages: Pages, header: bytes, size: int) -> list[Element]:
    _, version, length, xml_start, xml_length, page = HEADER.unpack(header)
    pages.read(0, HEADER.size)  # for its checksum
    if (version, page) != (1, PAGE):
        raise BakeError(f"it is E57 version {version} with pages of {page} bytes, which is unknown")
    if length > size:
        raise BakeError(CUT_OFF)
    require_at_most("its description", xml_length, LONGEST_DESCRIPTION, "bytes")
    xml = pages.read(xml_start, xml_length).tobytes().rstrip(b"\0")
    if b"<!ENTITY" in xml or b"\0" in xml:  # entities can expand a hundredfold
        raise ValueError("it is not plain UTF-8 XML")
    return ElementTree.fromstring(xml).findall("{*}data3D/*[{*}points]")


def child(parent: Element, path: str) -> Element | None:
    return parent.find("/".join(f"{{*}}{name}" for name in path.split("/")))


def scaled(node: Element, raw: Array) -> Array:
    if node.get("type") != "ScaledInteger":
        return raw
    return raw * float(node.get("scale", 1)) + float(node.get("offset", 0))


def number(parent: Element, path: str, default: float = 0.0) -> float:
    """An element with no text is zero."""
    node = child(parent, path)
    return (
        default
        if node is None
        else float(scaled(node, np.array((node.text or "").strip() or 0, float)))
    )


def joined(pages: Pages, scans: list[Element], size: int) -> Scan:
    vectors = [scan.findall("{*}points")[0] for scan in scans]
    counts = [max(int(vector.attrib["recordCount"]), 0) for vector in vectors]
    check_count(sum(counts))
    require_modest_expansion("it", size, PLACE_BYTES * sum(counts))
    positions, colours, unread = [], [], size
    for scan, vector, count in zip(scans, vectors, counts, strict=True):
        if count:
            packets = pages.packets(int(vector.attrib["fileOffset"]))
            if (unread := unread - len(packets)) < 0:
                raise BakeError("it is damaged: its scans overlap in the file")
            records = records_of(vector, count, packets)
            places, is_valid = places_of(records)
            kept = slice(None) if is_valid.all() else is_valid
            positions.append(posed(scan, places[kept]))
            colours.append(colours_of(scan, records)[kept])
    if not any(map(len, positions)):
        raise BakeError("all of its points are marked as invalid")
    shades = np.concatenate(colours)
    return Scan(np.concatenate(positions), None if (shades == GREY).all() else shades)


def records_of(vector: Element, count: int, packets: Array) -> Records:
    """Each field has a stream, even one in a group, or of an extension that is not known here."""
    nodes = vector.iterfind("{*}prototype//*")
    leaves = [node for node in nodes if node.get("type") not in ("Structure", "Vector")]
    namespace = vector.tag.removesuffix("points")
    names = [leaf.tag.removeprefix(namespace) for leaf in leaves]
    streams = byte_streams(packets, len(leaves))
    return Records(
        count, dict(zip(names, leaves, strict=True)), dict(zip(names, streams, strict=True))
    )


def places_of(records: Records) -> tuple[Array, Array]:
    """(N, 3) m from the scanner, and (N,) whether the beam came back."""
    if records.has(CARTESIAN):
        places = np.stack([records.values(name) for name in CARTESIAN], axis=1, dtype=float)
        return places, records.are_valid("cartesianInvalidState")
    if not records.has(SPHERICAL):
        raise BakeError("one of its scans has neither Cartesian nor spherical coordinates")
    ranges, azimuths, elevations = (records.values(name).astype(float) for name in SPHERICAL)
    level = ranges * np.cos(elevations)
    places = np.c_[level * np.cos(azimuths), level * np.sin(azimuths), ranges * np.sin(elevations)]
    return places, records.are_valid("sphericalInvalidState")


def posed(scan: Element, places: Array) -> Array:
    """(N, 3) in the axes that the file's scans share."""
    quaternion = [number(scan, f"pose/rotation/{name}") for name in "xyzw"]
    if any(quaternion[:3]):
        places = product(places, Rotation.from_quat(quaternion).as_matrix().T)
    return places + np.array([number(scan, f"pose/translation/{name}") for name in "xyz"])


def colour_limit(scan: Element, records: Records, name: str, end: str) -> float:
    """If the scan states none, it is that of a field of whole numbers."""
    field = records.fields[name]
    own = float(field.get(end.lower(), 0)) if field.get("type") == "Integer" else 0.0
    return number(scan, f"colorLimits/{name}{end}", own)


def colours_of(scan: Element, records: Records) -> Array:
    """(N, 3) from 0 to 1."""
    if not records.has(COLOURS):
        return np.full((records.count, 3), GREY, np.float32)
    values = np.stack([records.values(name) for name in COLOURS], axis=1, dtype=np.float32)
    low, high = np.array(
        [[colour_limit(scan, records, name, end) for name in COLOURS] for end in ENDS], np.float32
    )
    # Converters of LAS files often declare 16 bits, and use 8.
    if (low < high).all() and (high.max() < 65535 or values.max() > 255):
        colours = np.nan_to_num((values - low) / (high - low)).clip(0, 1)
    else:
        colours = unit_colours(values)
    # A scanner with no camera leaves the colours at zero.
    colours[~records.are_valid("isColorInvalid") | (not values.any())] = GREY
    return colours
