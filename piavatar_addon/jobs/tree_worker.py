"""Have the worker bake one tree, while the artist works on."""

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

from ...engine.errors import BakeError
from ...engine.trees.tree import Tree
from ...engine.trees.weather import Weather
from ..common.meshes import point_count
from ..wind.reading import Piece
from .progress import Bookmark, Progress
from .worker import Worker

if TYPE_CHECKING:
    from ...engine.trees.wind_bake import WindBake

READY = 0.9  # of the job, when the worker is done


def baking(
    tree: Tree,
    weather: Weather,
    meanwhile: Callable[[], object] = lambda: None,
    span: tuple[float, float] = (0, READY),
) -> Generator[Progress, None, "WindBake"]:
    """It takes up that `span` of the job."""
    with Worker("trees.bake_wind", f"'{tree.name}'") as worker:
        worker.send("tree", tree)
        # This loads scipy, which can happen while the worker is at it.
        from ...engine.trees.wind_bake import RECORDS

        meanwhile()
        yield from worker.wait(
            lambda: Progress(
                worker.facts.get("stage", "Reading the points"),
                span[0] + (span[1] - span[0]) * worker.facts.get("share", 0),
            )
        )
        bake: WindBake = worker.receive("wind", RECORDS)
    bake.weather = weather
    return bake


class Watch:
    """On objects that the artist may edit, or undo, while the worker runs."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.marks = [(p, Bookmark(p.obj, "objects"), point_count(p.obj)) for p in pieces]

    def find(self) -> None:
        for piece, mark, count in self.marks:
            piece.obj = mark.find()
            if point_count(piece.obj) != count:
                raise BakeError(f"'{piece.obj.name}' was edited during the bake")


def summary(subject: str, bake: "WindBake") -> str:
    loop = f"a loop of {bake.timing.loop_frames} frames"
    return f"Baked wind on {subject}: {loop if bake.weather.is_steady else 'keyed weather'}"
