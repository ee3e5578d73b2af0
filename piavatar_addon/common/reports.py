"""What a check or a bake found. The scene keeps the last, for the panel and for scripts."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import bpy

VERSION = 1


@dataclass
class Outcome:
    """What to tell the artist at the end."""

    text: str
    is_warning: bool = False


@dataclass
class Report:
    kind: str  # CHECK or BAKE
    errors: list[str] = field(default_factory=list)  # each stops a bake
    warnings: list[str] = field(default_factory=list)
    device: str = ""
    frames: list[int] = field(default_factory=list)  # the first and the last
    real_size: float = 0.0  # m, of the largest avatar
    particles: dict[str, int] = field(default_factory=dict)  # by body
    seconds: list[float] = field(default_factory=list)  # expected least and most, or those taken
    memory: float = 0.0  # bytes, expected
    disk: float = 0.0  # bytes, expected
    resumed_at: int | None = None  # a frame
    overlap: dict[str, Any] | None = None  # depth in m, frame, place in Blender's world, bodies
    version: int = VERSION

    def store(self, scene: bpy.types.Scene) -> None:
        scene.piavatar.report = json.dumps(asdict(self))

    def figures(self) -> dict[str, str]:
        """In words, by label."""
        figures = {
            "Particles": self.particles and f"{sum(self.particles.values()):,}",
            "Time": " to ".join(dict.fromkeys(map(duration, self.seconds))),
            "Memory": self.memory and amount(self.memory),
            "Disk": self.disk and amount(self.disk),
            "Device": self.device.removeprefix("the "),
            "Real Size": self.real_size and f"{self.real_size:.3g} m",
            "Resumed": self.resumed_at is not None and f"At frame {self.resumed_at}",
        }
        return {label: str(text) for label, text in figures.items() if text}

    def overlap_text(self) -> str:
        if not self.overlap:
            return ""
        bodies = " and ".join(f"'{name}'" for name in dict.fromkeys(self.overlap["bodies"]))
        place = ", ".join(f"{x:.2f}" for x in self.overlap["place"])
        depth, frame = 1e3 * self.overlap["depth"], self.overlap["frame"]
        return f"Deepest overlap: {depth:.1f} mm, of {bodies}, at frame {frame:.1f}, at ({place})"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def amount(size: float) -> str:
    """Of bytes."""
    return f"{max(size / 1e6, 1):.0f} MB" if size < 1e9 else f"{size / 1e9:.1f} GB"


def report_of(scene: bpy.types.Scene) -> Report | None:
    stored = json.loads(scene.piavatar.report or "{}")
    return Report(**stored) if stored.get("version") == VERSION else None


def go_to_overlap(context: bpy.types.Context) -> None:
    scene, report = context.scene, report_of(context.scene)
    if report and report.overlap:
        scene.frame_set(round(report.overlap["frame"]))
        scene.cursor.location = report.overlap["place"]
        if context.space_data and context.space_data.type == "VIEW_3D":
            context.space_data.region_3d.view_location = scene.cursor.location
