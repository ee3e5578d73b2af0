"""Point lists give the same points however they were saved, or a message with the line."""

import numpy as np
import pytest
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans import text as text_reader
from piavatar.engine.io.scans.reading import read_scan
from scan_writers import cloud, text

# More rows than settle the layout.
POINTS, COLOURS = cloud(600)
POINTS = (POINTS + np.array([512_345.0, 5_412_345.0, 0.0])).round(3)
ROWS = POINTS.tolist()
CLEAN = text(ROWS)
NUMBERED = [[index, *row] for index, row in enumerate(ROWS)]

SAME = {
    "spaces": CLEAN,
    "aligned": "".join("{:16} {:16} {:16}  \n".format(*row) for row in ROWS),
    "tabs": text(ROWS, "\t"),
    "tabs, then spaces": text(ROWS[:300], "\t") + text(ROWS[300:]),
    "commas": text(ROWS, ","),
    "commas and spaces": text(ROWS, ", "),
    "semicolons": text(ROWS, ";"),
    "decimal commas and semicolons": text(ROWS, ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(".", ","),
    "decimal commas and tabs": text(ROWS, "\t").replace(".", ","),
    "decimal commas in quotes": text([[f'"{v}"' for v in r] for r in ROWS], ",").replace(".", ","),
    "exponents": text([[f"{value:.12E}" for value in row] for row in ROWS]),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank lines": "\n" + CLEAN.replace("\n", "\n \n"),
    "no last line end": CLEAN.rstrip(),
    "comments": "# 1 2 3\n" + text(ROWS[:550]) + "// more\n" + text(ROWS[550:]),
    "remark": "# x y z in metres\n" + CLEAN,
    "title": "Oak tree scan\nExported 2024\n\n" + CLEAN,
    "cloudcompare": "//X Y Z\n600\n" + CLEAN,
    "counts": "550\n" + text(ROWS[:550]) + "50\n" + text(ROWS[550:]),
    "placeholders": "V1,V2,V3,V4\n" + text([[*row, 0.5] for row in ROWS], ","),
    "columns in reverse": "Z [m] Y [m] X [m]\n" + text([row[::-1] for row in ROWS]),
    "named point numbers": "Point ID\tEasting\tNorthing\tHeight\n" + text(NUMBERED, "\t"),
    "pandas index": ",x,y,z\n" + text(NUMBERED, ","),
    "height beside z": "height,x,y,z\n" + text(NUMBERED, ","),
    "labels first": text([["P", *row] for row in ROWS]),
    "labels last": text([[*row, "big old oak"] for row in ROWS], ","),
    "spreadsheet": "sep=;\nx;y;z;\nm;m;m;\n" + text([[*row, ""] for row in ROWS], ";") + ";;;\n",
    "not finite": "nan 1 2\n" + CLEAN + "1 inf 2\n",
    "normals": text([[*row, 0.6, 0.0, 0.8] for row in ROWS]),
    "returns and classes": text([[*row, 1, 2, 5] for row in ROWS]),
}
REFUSED = {
    "1,5,2,25,3,75\n4,5,5,5,6,5\n": "line 1 .* may be decimal commas",
    "x,y,z\n1,5,2,25,3,75\n": "line 2 .* may be decimal commas",
    "1,234;567;89\n": "line 1 .* decimals or thousands",
    "1.5;2.5;3.5\n1,234.5;2.5;3.5\n": "line 2 .* decimals or thousands",
    text(NUMBERED): "line 1 .* point number",
    "0,1,2\n" + text(ROWS, ","): "line 1 .* columns' numbers",
    "id,a,b,c\n" + text(NUMBERED, ","): "line 1 .* which columns",
    "x,y,intensity\n1.5,2.5,3.5\n": "line 1 .* which columns",
    "lat,lon,alt\n1.5,2.5,3.5\n": "line 1 .* latitude",
    "x,y,z,x\n1.5,2.5,3.5,4.5\n": "line 1 .* twice",
    "id x y z\n1.5 2.5 3.5\n": "line 1 .* names 4 columns",
    "1.5 2.5\n": "line 1 .* three columns",
    "n/a 2.5 3.5\n" + CLEAN: 'line 1 .* "n/a" in column 1',
    "1.5\t\t3.5\t4.5\n": 'line 1 .* "" in column 2',
    "\n" + CLEAN + "1.5 oak 3.5\n" + CLEAN: 'line 602 .* "oak" in column 2',
    CLEAN + "1.5 2,5 3.5\n": 'line 601 .* "2,5" in column 2',
    CLEAN + "1.5 2.5 3.5 4.5\n": "line 601 .* 4 columns",
    CLEAN + "1.5 2.": "line 601 .* cut off",
    "601\n" + CLEAN: "declares 601 points, and it has 600",
    "512 345.5\t5 412 345.5\t7.5\n": 'line 1 .* "512 345.5" in column 1',
    '1.5,2.5,3.5,oak\n1.5,2.5,3.5,"ash\n1.5,2.5,3.5,elm\n': "line 2 .* not closed",
    "#DIV/0!,2.5,3.5\n1.5,2.5,3.5\n": 'line 1 .* "#DIV/0!" in column 1',
    "x,y,z\n": "no points",
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="oak.txt"):
        (tmp_path / name).write_bytes(content.encode())
        return read_scan(tmp_path / name)

    return read


@pytest.mark.parametrize("name", SAME)
def test_a_list_gives_the_points_of_the_clean_file(read, name):
    scan = read(SAME[name])
    assert np.array_equal(scan.positions, POINTS)
    assert (scan.colours, scan.usual_up) == (None, "Z")


@pytest.mark.parametrize("content", REFUSED, ids=REFUSED.values())
def test_a_doubtful_list_is_refused_with_its_line_and_cause(read, content):
    with pytest.raises(BakeError, match=f"oak.txt.*{REFUSED[content]}"):
        read(content)


def with_columns(*extras):
    return text(zip(*POINTS.T, *extras, strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.xyz", with_columns(*COLOURS.T)),
        ("alpha.xyz", with_columns(*COLOURS.T, [255] * 600)),
        ("normals.asc", with_columns(*POINTS.T / 1e7, *COLOURS.T)),
        ("intensity.pts", "600\n" + with_columns(COLOURS[::-1, 0], *COLOURS.T)),
        ("fractions.csv", "x y z Blue Green Red\n" + with_columns(*COLOURS.T[::-1] / 255)),
        ("deep.csv", "x y z R G B\n" + with_columns(*COLOURS.T * 257)),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_columns_that_are_clearly_colours_are_read(read, name, content):
    assert read(content, name).colours == pytest.approx(COLOURS / 255, abs=1e-6)


def test_four_unnamed_columns_of_bytes_are_not_taken_as_colours(read):
    assert read(with_columns(COLOURS[::-1, 0], *COLOURS.T)).colours is None


def test_a_list_stops_at_the_limit_on_points(read, monkeypatch):
    monkeypatch.setattr(text_reader, "MOST_POINTS", 599)
    with pytest.raises(BakeError, match="limit of 599"):
        read(CLEAN)
