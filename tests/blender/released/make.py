"""Save a small file with flesh, props and wind, and what it plays, for later versions to open.

From a checkout of the release: python tools/dev.py run THIS_FILE -- VERSION
"""

import shutil
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np

sys.path.append(str(Path.cwd() / "tests" / "blender"))
from builders import add_ball, add_kick, new_file, played, select, simulate

bpy.context.preferences.filepaths.save_version = 0
folder = Path(tempfile.mkdtemp())
scene = new_file(folder / "shot.blend", last_frame=8)
rig, leg, ball = add_kick()
soft = add_ball((2, 0, 1), is_soft=True, wait_for_touch=False)
soft.name = "Soft"
for obj in (leg, ball, soft):
    select(obj)
    decimate = obj.modifiers.new("Decimate", "DECIMATE")
    decimate.ratio = 0.04
    bpy.ops.object.modifier_apply(modifier=decimate.name)
rig.piavatar.stiffness = 30
simulate()

turns = np.arange(1500)
points = np.c_[0.02 * np.cos(turns), 0.02 * np.sin(turns), turns / 300]  # a pole, to keep it small
tree = bpy.data.objects.new("Tree", bpy.data.meshes.new("Tree"))
tree.data.from_pydata(points, [], [])
scene.collection.objects.link(tree)
select(tree)
tree.piavatar.wind_speed = 7
bpy.ops.piavatar.bake_wind()
bpy.ops.piavatar.apply_force(location=points[points[:, 2].argmax()], force=(0, 20, 0), frame=2)
scene["played"] = played("Leg", "Ball", "Soft", "Tree").astype(np.float32).ravel()
bpy.ops.wm.save_mainfile(compress=False)
shutil.make_archive(str(Path(__file__).with_name(sys.argv[-1])), "xztar", folder)
