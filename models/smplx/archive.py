"""Arrays from a user's .npz file. Nothing in it is ever unpickled."""

import zipfile
from pathlib import Path

import numpy as np

from ...engine.errors import BakeError
from ...engine.limits import require_modest_expansion
from ...engine.shot import Array

MOST_BYTES = 2_000_000_000  # unpacked; the largest SMPL-X model has about 250 MB
DAMAGE = Exception  # zipfile and numpy raise a dozen kinds, down to a tokeniser's


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise self.error("does not exist")
        if not zipfile.is_zipfile(path):
            raise self.error(
                "is not a whole .npz file. A .pkl file is never opened, as it can run code"
            )
        try:
            with zipfile.ZipFile(path) as archive:
                self.names = {name.removesuffix(".npy") for name in archive.namelist()}
                size = sum(member.file_size for member in archive.infolist())
        except DAMAGE as error:
            raise self.error(f"is damaged: {error}") from None
        if size > MOST_BYTES:
            raise self.error(f"unpacks to more than {MOST_BYTES / 1e9:g} GB")
        require_modest_expansion(f"'{path.name}'", path.stat().st_size, size)

    def error(self, cause: str) -> BakeError:
        return BakeError(f"'{self.path.name}' {cause}")

    def _read(self, name: str) -> Array:
        if name not in self.names:
            raise self.error(f"has no '{name}'")
        try:
            with np.load(self.path, allow_pickle=False) as arrays:
                return np.asarray(arrays[name])
        except DAMAGE as error:
            raise self.error(
                f"has a '{name}' that is damaged, or is not a plain array: {error}"
            ) from None

    def numbers(self, name: str, *shape: int | None) -> Array:
        """Finite, and of that shape if one is given. None stands for any length."""
        values = self._read(name)
        if values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise self.error(f"has a '{name}' that is not all finite numbers")
        lengths = zip(shape, values.shape, strict=False)
        if shape and (len(shape) != values.ndim or any(a not in (None, b) for a, b in lengths)):
            wanted = ", ".join("any" if length is None else str(length) for length in shape)
            raise self.error(f"has a '{name}' of shape {values.shape}, not ({wanted})")
        return values.astype(float) if values.dtype.kind == "f" else values.astype(np.int64)

    def text(self, name: str) -> str:
        """Its ASCII. As a string, numpy would trip over damaged characters."""
        values = self._read(name)
        is_text = values.size == 1 and values.dtype.kind in "SU"
        return values.tobytes().replace(b"\0", b"").decode("ascii", "replace") * is_text
