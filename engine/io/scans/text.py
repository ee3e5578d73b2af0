"""Point lists in text. The first rows settle the layout, and every later row must keep to it."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ...errors import BakeError
from ...limits import LONGEST_HEADER, MOST_POINTS
from ...shot import Array
from .scan import Scan, unit_colours
from .text_layout import COMMENT, NUMBER, Layout, Line, axis_count, find_layout, refusal

SAMPLE_ROWS = 500
MAX_HEADER_LINES = 1000
LENGTH_SLACK = 1.25  # how much longer than any of the first rows the rest may be, on average
SEPARATORS = ' \t\n,;"'
COUNT = re.compile(r"[0-9]{1,15}")
QUOTED_DECIMAL = re.compile(r'"([-+]?[0-9]*),([-+0-9eE]+)"')
# LAS classes and return numbers, which also come as three small integers, stay below this.
LEAST_COLOUR_PEAK = 32


class Rows:
    """The lines that hold points. numpy takes one at a time, so `last` is the one it rejected."""

    def __init__(self, lines: Iterable[Line], declared: int | None) -> None:
        self.lines = lines
        self.declared = declared  # points, if the file has count lines
        self.last: Line = (0, "")

    def __iter__(self) -> Iterator[Line]:
        for line in self.lines:
            text = line[1].strip(SEPARATORS)
            if not text or COMMENT.match(text):
                continue
            # A .pts file has a count before each scanner position's points.
            if self.declared is not None and COUNT.fullmatch(text):
                self.declared += int(text)
            else:
                yield line

    def texts(self, sample: list[Line], layout: Layout) -> Iterator[str]:
        for line in chain(sample, self):
            self.last = line
            text = line[1].strip(" \n")
            # numpy would take the rows below as part of the quoted text.
            if text.count('"') % 2:
                raise refusal(line, "has a quotation mark that is not closed")
            if layout.decimal_comma and layout.separator == ",":
                text = QUOTED_DECIMAL.sub(r"\1.\2", text)
            elif layout.decimal_comma:
                text = text.replace(",", ".")
            yield text


def numbered_lines(file: TextIO) -> Iterator[Line]:
    for line in enumerate(iter(partial(file.readline, LONGEST_HEADER), ""), 1):
        if len(line[1]) == LONGEST_HEADER:
            raise refusal(line, "does not end, so this is not a list of points")
        yield line


def read_text(path: Path) -> Scan:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = numbered_lines(file)
        above, first = split_header(lines)
        counts = [text for _, line in above if COUNT.fullmatch(text := line.strip(SEPARATORS))]
        rows = Rows(chain([first], lines), int(counts[-1]) if counts else None)
        sample = list(islice(rows, SAMPLE_ROWS))
        layout = find_layout(above, sample)
        # Refused by its length where that is clear, since counting would take minutes.
        fewest = path.stat().st_size / (LENGTH_SLACK * max(len(text) + 1 for _, text in sample))
        table = np.empty(0) if fewest > MOST_POINTS else load(rows, sample, layout)
    if max(fewest, len(table)) > MOST_POINTS:
        raise BakeError(f"it has more points than the limit of {MOST_POINTS:,}")
    if rows.declared not in (None, len(table)):
        raise BakeError(
            f"it is cut off or was edited: its count line declares {rows.declared:,} points, "
            f"and it has {len(table):,}"
        )
    channels = layout.colours or unnamed_colours(table, layout, path.suffix.lower() == ".pts")
    colours = unit_colours(columns(table, channels)) if channels else None
    return Scan(columns(table, layout.axes), colours)


def split_header(lines: Iterator[Line]) -> tuple[list[Line], Line]:
    """The lines above the first row of points, and that row."""
    above: list[Line] = []
    named = False
    for line in islice(lines, MAX_HEADER_LINES):
        text = line[1].strip(SEPARATORS)
        words = re.split(f"[{SEPARATORS}]+", text)
        numbers = sum(bool(NUMBER.fullmatch(word.strip("()−-"))) for word in words)
        # A first row with a spoilt value must count as a row, or it would vanish as a title.
        is_row = numbers >= 3 or (numbers == 2 and (named or len(words) <= 4))
        if is_row and not COMMENT.match(text):
            return above, line
        if text:
            above.append(line)
            named = named or axis_count(text) == 3
    raise BakeError("it has no points: no rows of x, y and z were found in it as UTF-8 text")


def load(rows: Rows, sample: list[Line], layout: Layout) -> Array:
    """A structured array with a field for every column, so that a row of another width fails."""
    wanted = {*layout.axes, *layout.colours, *layout.byte_columns}
    dtype = [(str(index), "f8" if index in wanted else "U1") for index in range(layout.width)]
    try:
        lines = islice(rows.texts(sample, layout), MOST_POINTS + 1)
        separator = layout.separator
        return np.loadtxt(lines, dtype, delimiter=separator, comments=None, quotechar='"', ndmin=1)
    except ValueError:
        raise refusal(rows.last, layout.fault(rows.last[1], sorted(wanted))) from None


def columns(table: Array, indices: list[int]) -> Array:
    return np.stack([table[str(index)] for index in indices], axis=1)


def unnamed_colours(table: Array, layout: Layout, is_pts: bool) -> list[int]:
    """The three adjacent columns of bytes, if there is just one such run."""
    if is_pts and layout.width == 7 and {4, 5, 6} <= set(layout.byte_columns):
        # The format has the intensity first.
        return [4, 5, 6]
    found = set()
    for index in layout.byte_columns:
        values = table[str(index)]
        if (values == values.astype(np.uint8)).all() and values.max() >= LEAST_COLOUR_PEAK:
            found.add(index)
    # An alpha column that is opaque throughout.
    if len(found) > 3 and (table[str(max(found))] == 255).all():
        found.remove(max(found))
    starts = [index for index in found if {index + 1, index + 2} <= found]
    return list(range(starts[0], starts[0] + 3)) if len(starts) == 1 else []
