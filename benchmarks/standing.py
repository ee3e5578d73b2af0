"""How strays, ground and a turn about the trunk change a tree's frequency and sway.

python tools/dev.py bench standing -- [FILE ...]

Each FILE is a scan or a glTF tree. With none, it grows one tree of each form. Each kind of clutter
in tests/engine/clutter.py is added to a copy, which is turned at random together with the
wind. The importer's survey also sees a scan's copy with a random up axis. The sway is the
mean reach of the top tenth.
"""

import sys
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.piavatar.engine.io.scans.reading import read_scan
from bl_ext.user_default.piavatar.engine.trees.surveying import survey
from bl_ext.user_default.piavatar.engine.trees.tree import AXES, GENERATORS, Tree, Wind
from bl_ext.user_default.piavatar.engine.trees.up_axis import upright
from bl_ext.user_default.piavatar.engine.trees.wind_bake import bake_wind
from bl_ext.user_default.piavatar.models.dataset.forms import FORMS
from bl_ext.user_default.piavatar.models.dataset.specimens import grow_specimen
from bl_ext.user_default.piavatar.piavatar_addon.wind.reading import read_tree, selected_objects

sys.path.append(str(Path(__file__).parent.parent / "tests" / "engine"))
from clutter import CLUTTER, reaches_of, turned

FILES = [Path(name) for name in sys.argv[sys.argv.index("--") + 1 :]]
KINDS = {"turn": lambda points, rng: np.zeros((0, 3)), **CLUTTER}  # the generators take turns
BOUND = 0.1


def load(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Upright points, and any triangles."""
    if path.suffix in (".glb", ".gltf"):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.ops.import_scene.gltf(filepath=str(path))
        tree = read_tree(bpy.context, selected_objects(bpy.context), Wind())[0]
        return tree.points, tree.triangles
    scan = read_scan(path)
    return (scan.positions - scan.positions[0]) @ upright(scan.usual_up).T, None


def measured(tree: Tree, count: int) -> np.ndarray:
    """The frequency, the top's sway, and that of all but the first `count` points, at its most."""
    bake, heights = bake_wind(tree), tree.points[:count, 2]
    tops = np.nonzero(heights > heights.min() + 0.9 * np.ptp(heights))[0]
    moving = bake.rig.free_points()
    added = reaches_of(bake, tree.points, moving[moving >= count])
    sway = reaches_of(bake, tree.points, tops[:: len(tops) // 500 + 1]).mean()
    return np.array([bake.timing.frequency, sway, added.max(initial=0)])


def measure(name: str, points: np.ndarray, triangles: np.ndarray | None) -> None:
    changes, ground, upright_count = {}, 0.0, 0
    clean = {
        g: measured(Tree(name, points, triangles, generator=g), len(points)) for g in GENERATORS
    }
    for number, (kind, clutter) in enumerate(KINDS.items()):
        rng = np.random.default_rng([number, len(points)])
        copy = np.r_[points, clutter(points, rng)]
        copy = turned(copy, degrees := rng.uniform(0, 360))
        wind = Wind(direction=tuple(turned(np.array(Wind().direction), degrees)))
        up = rng.choice(list(AXES)) if triangles is None else "Z"
        upright_count += triangles is not None or survey(copy @ upright(up)).up == up
        generator = GENERATORS[number % len(GENERATORS)]
        found = measured(Tree(name, copy, triangles, wind=wind, generator=generator), len(points))
        changes[f"{kind}, {generator}"] = found[:2] / clean[generator][:2] - 1
        ground = max(ground, found[2] * ("ground" in kind and "haze" not in kind))
    worst = np.abs(list(changes.values())).reshape(-1, len(GENERATORS), 2).max(axis=0)
    over = [
        f"{k} {f:+.0%} {s:+.0%}" for k, (f, s) in changes.items() if max(abs(f), abs(s)) > BOUND
    ]
    sways = ", ".join(f"{g} {w:.1%}" for g, w in zip(GENERATORS, worst[:, 1], strict=True))
    print(
        f"RESULT {name}: {clean['PHYSICAL'][0]:.3f} Hz; at worst, "
        f"frequency {worst[:, 0].max():.1%}, "
        f"sway {sways}; ground {1e3 * ground:.2f} mm; upright {upright_count} of {len(KINDS)}; "
        f"over {BOUND:.0%}: {over or 'none'}",
        flush=True,
    )


for file in FILES:
    measure(file.name, *load(file))
for seed, (form, grow) in enumerate({} if FILES else FORMS.items()):
    for in_leaf in (False, True):
        rng = np.random.default_rng([9, seed])
        specimen = grow_specimen(grow(rng), in_leaf, 30_000, rng)
        measure(f"{form}{' in leaf' * in_leaf}", specimen.points[specimen.points[:, 2] > 0], None)
