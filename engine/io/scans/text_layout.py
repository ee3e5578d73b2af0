"""What the columns of a point list are, from its header and first rows. Doubt is a refusal."""

import csv
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

from ...errors import BakeError

Line: TypeAlias = tuple[int, str]  # its number from 1, and its text

# A spreadsheet's #N/A or #DIV/0! starts a spoilt row, not a comment.
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|//|%|```)")
NUMBER = re.compile(r"[-+]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A)
INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
BYTE = re.compile(r"([01]?[0-9]?[0-9]|2[0-4][0-9]|25[0-5])([.,]0*)?")
UNITS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
# What R, pandas and spreadsheets call columns that have no name.
PLACEHOLDER = re.compile(r"(v|col|column|field)? ?[0-9]*")
FILLERS = {"pos", "position", "coord", "coordinate", "point", "m", "cm", "mm", "ft"}
SYNONYMS = {
    "easting": "x",
    "east": "x",
    "northing": "y",
    "north": "y",
    "elevation": "z",
    "height": "z",
    "red": "r",
    "green": "g",
    "blue": "b",
}
DEGREES = {"lat", "latitude", "lon", "long", "longitude"}
NAME_THEM = "Put a header above the points that names every column, with x, y and z among them"


@dataclass
class Layout:
    separator: str | None  # None is any run of spaces and tabs
    width: int  # columns in each row
    axes: list[int]  # columns of x, y and z
    colours: list[int] = field(default_factory=list)  # columns named red, green and blue
    byte_columns: list[int] = field(default_factory=list)  # unnamed, and may be colours
    decimal_comma: bool = False

    def fault(self, text: str, numeric: list[int]) -> str:
        """Why a row does not fit."""
        values = split(text, self.separator)
        if len(values) != self.width:
            return (
                f"has {len(values)} columns where the first row has {self.width}, "
                "so the file is cut off or its separators are mixed"
            )
        for index in numeric:
            value = values[index]
            if not NUMBER.fullmatch(value) or ("," in value and not self.decimal_comma):
                return f'has "{value[:30]}" in column {index + 1}, where a plain number should be'
        return "is not a row of plain numbers"


def refusal(line: Line, cause: str) -> BakeError:
    shown = "".join(letter if letter.isprintable() else " " for letter in line[1].strip()[:60])
    return BakeError(f'line {line[0]} ("{shown}") {cause}')


def split(text: str, separator: str | None) -> list[str]:
    text = text.strip(" \n")
    if separator is None:
        return [value.strip('"') for value in re.findall(r'"[^"]*"|\S+', text)]
    values = next(csv.reader([text[: csv.field_size_limit()]], delimiter=separator), [])
    return [value.strip() for value in values]


def column_names(text: str) -> list[str]:
    """A header's names, with "Position X (m)" and "Easting" both as "x"."""
    text = UNITS.sub("", text.lower()).lstrip("#/% ")
    separator = next((mark for mark in ";,\t" if mark in text.strip()), None)
    words = [re.findall(r"[^\W_]+", name) for name in split(text, separator)]
    names = [" ".join(word for word in name if word not in FILLERS) for name in words]
    # A column of heights beside a column z is something else.
    return [name if SYNONYMS.get(name) in names else SYNONYMS.get(name, name) for name in names]


def axis_count(text: str) -> int:
    return len({"x", "y", "z"} & set(column_names(text)))


def find_separator(sample: list[Line]) -> str | None:
    """The separator that yields the most numbers. Decimal commas count as part of a number."""
    texts = [text for _, text in sample[:20]]

    def numbers(separator: str | None) -> int:
        values = [value for text in texts for value in split(text, separator)]
        return sum(bool(NUMBER.fullmatch(value)) for value in values)

    # Tabs count as white space unless that would move columns: empty cells, spaces within cells.
    cells = [split(text, "\t") for text in texts]
    tabbed = min(map(len, cells)) >= 3 and cells != [split(text, None) for text in texts]
    return max((";", "\t" if tabbed else None, ","), key=numbers)


def find_layout(above: list[Line], sample: list[Line]) -> Layout:
    separator = find_separator(sample)
    rows = [split(text, separator) for _, text in sample]
    width = len(rows[0])
    if width < 3:
        raise refusal(sample[0], "does not have the three columns x, y and z")
    layout = Layout(separator, width, [0, 1, 2])
    even = [row for row in rows if len(row) == width]
    # A separator at the end of each line adds no column.
    filled = max(index + 1 for row in even for index in range(width) if row[index] or index < 3)
    names = header_names(above, filled, width)
    if names:
        layout.axes = [names.index(axis) for axis in "xyz"]
        if {"r", "g", "b"} <= set(names[:filled]):
            layout.colours = [names.index(channel) for channel in "rgb"]
    else:
        place_unnamed(
            layout, [list(values) for values in zip(*even, strict=True)][:filled], sample[0]
        )
    for line, row in zip(sample, rows, strict=True):
        if len(row) != width:
            raise refusal(line, layout.fault(line[1], []))
    layout.decimal_comma = has_decimal_commas(layout, sample, rows)
    return layout


def header_names(above: list[Line], filled: int, width: int) -> list[str]:
    """The names of the columns, or none if x, y and z must be found without them."""
    if not above:
        return []
    header = max(reversed(above), key=lambda line: axis_count(line[1]))
    names = column_names(header[1])
    fits = filled <= len(names) and not any(names[width:])
    if axis_count(header[1]) == 3:
        if fits and any(names.count(axis) > 1 for axis in "xyz"):
            raise refusal(header, "names x, y or z twice")
        if fits:
            return names
        # A remark such as "# x y z in metres" agrees with what is assumed without a header.
        if [name for name in names if name in ("x", "y", "z")] == ["x", "y", "z"] and (
            names[0] == "x" or COMMENT.match(header[1])
        ):
            return []
        raise refusal(header, f"names {len(names)} columns, and the rows have {filled}")
    for line in above:
        names = column_names(line[1])
        if COMMENT.match(line[1]) or len(names) < filled or any(names[width:]):
            continue
        if DEGREES & set(names):
            raise refusal(line, "names latitude or longitude. Export x, y and z as lengths")
        has_meaning = not all(PLACEHOLDER.fullmatch(name) for name in names)
        if axis_count(line[1]) or (filled > 3 and has_meaning):
            raise refusal(line, "does not say which columns are x, y and z. Give them those names")
    return []


def place_unnamed(layout: Layout, columns: list[list[str]], first: Line) -> None:
    """Take the first three columns of numbers, unless the rows could as well mean another thing."""
    start = 0
    while start + 3 < len(columns) and not any(map(NUMBER.fullmatch, columns[start])):
        start += 1
    layout.axes = [start, start + 1, start + 2]
    whole = [all(map(INTEGER.fullmatch, values)) for values in columns[start:]]
    if len(whole) > 3 and layout.separator == "," and all(whole[:4]):
        raise refusal(first, f"is ambiguous: its commas may be decimal commas. {NAME_THEM}")
    if len(whole) > 3 and whole[0] and any(map(NUMBER.fullmatch, columns[start + 3])):
        counts_up = all(int(b) == int(a) + 1 for a, b in pairwise(columns[start]))
        if not whole[1] or (counts_up and len(columns[start]) > 2):
            raise refusal(first, f"is ambiguous: it starts with x or a point number. {NAME_THEM}")
    is_ordinal = all(values[0] == str(index) for index, values in enumerate(columns))
    if is_ordinal and not any(whole[:3]):
        raise refusal(first, f"is ambiguous: it is a point or the columns' numbers. {NAME_THEM}")
    later = range(start + 3, len(columns))
    layout.byte_columns = [n for n in later if all(map(BYTE.fullmatch, columns[n]))]


def has_decimal_commas(layout: Layout, sample: list[Line], rows: list[list[str]]) -> bool:
    values = [
        (line, row[index]) for line, row in zip(sample, rows, strict=True) for index in layout.axes
    ]
    commas = [(line, value) for line, value in values if "," in value]
    if not commas:
        return False
    line, value = commas[0]
    # If every value has three digits after a comma, the two readings differ only in their unit.
    may_group = len(commas) < len(values) and all(GROUPED.fullmatch(text) for _, text in commas)
    if may_group or any("." in text for _, text in values):
        raise refusal(
            line,
            f'is ambiguous: the comma in "{value[:30]}" may mark decimals or thousands. '
            "Save the file with decimal points and no thousands separators",
        )
    return True
