"""The files of a SOG scene: meta.json and its pictures, in a folder or in a zip."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ...errors import BakeError
from ...limits import LONGEST_HEADER, require_at_most, require_modest_expansion
from ...shot import Array
from .pictures import Decoder, picture_size

META = "meta.json"
SPARE_PIXELS = 1 << 20  # beyond twice those that are needed: writers round their sizes up
PIXEL_BYTES = 8  # twice what a picture takes with no compression
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
STREAMED = (
    "it is a streamed SOG, with several levels of detail. Export the scene as one .sog file, or "
    "import the meta.json in each of its folders whose name starts with 0_"
)


def outside(name: str) -> BakeError:
    return BakeError(f'it names the file "{name[:60]}", which is outside its folder')


@dataclass
class SogFiles:
    size_of: Callable[[str], int]  # in bytes, by name. It raises KeyError for one that is missing
    bytes_of: Callable[[str], bytes]
    meta_name: str
    decode: Decoder

    def size(self, name: str) -> int:
        # Windows' rules know both kinds of slash, and drives.
        if (path := PureWindowsPath(name)).anchor or ".." in path.parts or "\0" in name:
            raise outside(name)
        try:
            return self.size_of(name)
        except KeyError:
            raise BakeError(f'its file "{name[:60]}" is missing') from None

    def read(self, name: str, most_bytes: int) -> bytes:
        require_at_most(f'its "{name}"', self.size(name), most_bytes, "bytes")
        return self.bytes_of(name)

    def meta(self) -> Any:
        try:
            meta = json.loads(self.read(self.meta_name, LONGEST_HEADER))
        except (ValueError, RecursionError) as error:
            raise BakeError(f"it is damaged, cut off or not SOG splats ({error})") from None
        if not isinstance(meta, dict) or "means" not in meta:
            is_streamed = isinstance(meta, dict) and "lodLevels" in meta
            raise BakeError(STREAMED if is_streamed else "it is not the meta.json of SOG splats")
        return meta

    def picture(self, name: str, fewest: int, most: int) -> Array:
        """(height, width, 4) bytes, of one that is expected to have that many pixels."""
        most = 2 * most + SPARE_PIXELS
        data = self.read(name, PIXEL_BYTES * most)
        try:
            width, height = picture_size(data)
            if not fewest <= width * height <= most:
                raise BakeError(f"is damaged: {width} by {height} pixels do not fit its splats")
            pixels = self.decode(data)
        except BakeError as error:
            raise BakeError(f'its picture "{name}" {error}') from None
        except ValueError:
            raise BakeError(f'its picture "{name}" is damaged or cut off') from None
        if pixels.shape != (height, width, 4):
            raise BakeError(f'its picture "{name}" is damaged')
        return pixels


def in_folder(meta: Path, decode: Decoder) -> SogFiles:
    def size_of(name: str) -> int:
        if not (meta.parent / name).is_file():
            raise KeyError(name)
        if not (meta.parent / name).resolve().is_relative_to(meta.resolve().parent):
            raise outside(name)
        return (meta.parent / name).stat().st_size

    return SogFiles(size_of, lambda name: (meta.parent / name).read_bytes(), meta.name, decode)


def in_archive(archive: zipfile.ZipFile, packed: int, decode: Decoder) -> SogFiles:
    """Whoever zips the folder by hand gets its files one level down."""
    members = archive.infolist()
    require_modest_expansion("it", packed, sum(member.file_size for member in members))
    # Python unpacks the other kinds with no bound.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise BakeError("it is damaged, or is zipped by another method than Deflate")
    paths = [PurePosixPath(member.filename) for member in members]
    if any(path.name == f"lod-{META}" for path in paths):
        raise BakeError(STREAMED)
    folder = min((path.parent for path in paths if path.name == META), default=PurePosixPath())
    named = dict(zip(paths, members, strict=True))

    def bytes_of(name: str) -> bytes:
        # With no size, it would unpack all that there is before it cut that to the declared size.
        with archive.open(member := named[folder / name]) as file:
            return file.read(member.file_size)

    return SogFiles(lambda name: named[folder / name].file_size, bytes_of, META, decode)


@contextmanager
def sog_files(path: Path, decode: Decoder) -> Iterator[SogFiles]:
    if path.suffix.lower() == ".json":
        yield in_folder(path, decode)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            yield in_archive(archive, path.stat().st_size, decode)
    except ZIP_ERRORS as error:
        raise BakeError(f"it is damaged, cut off or not a SOG file ({error})") from None
