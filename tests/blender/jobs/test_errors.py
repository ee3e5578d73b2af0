"""What cannot be baked gets a message with the object and the cause, and nothing changes."""

import bpy
import pytest
from bl_ext.user_default.piavatar.engine.errors import BakeError
from bl_ext.user_default.piavatar.engine.runtime import child_process
from bl_ext.user_default.piavatar.piavatar_addon.jobs import simulate as simulate_job
from builders import add_kick, add_leg, furthest, positions, select, simulate, snapshot


def assert_refused(message):
    before = snapshot()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.piavatar.simulate_avatar()
    assert snapshot() == before


@pytest.mark.parametrize("role", ["NONE", "AVATAR"])
def test_a_mesh_with_no_armature(role):
    bpy.ops.mesh.primitive_monkey_add()
    bpy.context.object.piavatar.role = role
    assert_refused("'Suzanne' has no armature")


def test_an_empty_frame_range(scene):
    rig, _ = add_leg()
    scene.frame_end = 1
    assert_refused("frame range .* is empty.*'Leg Rig'")
    assert rig.piavatar.role == "NONE"


def test_an_armature_with_no_mesh():
    bpy.data.objects.remove(add_leg()[1])
    assert_refused("'Leg Rig' has no rendered mesh")


def test_nothing_selected():
    add_leg()
    select()
    assert_refused("nothing to simulate")


def test_flesh_whose_vertex_count_changes():
    _, leg, _ = add_kick()
    leg.modifiers.new("Build", "BUILD").frame_start = -50
    leg.modifiers.move(1, 0)
    assert_refused("'Leg' changes its number of vertices at frame 2")


def test_a_solver_failure_keeps_the_earlier_bake():
    _, _, ball = add_kick()
    simulate()
    flown = positions(ball, 12)
    ball.piavatar.is_soft, ball.piavatar.stiffness, ball.piavatar.mass = True, 1e5, 0.01
    assert_refused("'Ball' is too stiff")
    assert furthest(positions(ball, 12), flown) == 0


def test_an_unforeseen_failure_of_the_worker_gives_its_cause(monkeypatch):
    add_kick()
    monkeypatch.setattr(
        child_process, "save_record", lambda _, to, name: (to / f"{name}.json").touch()
    )
    assert_refused("solver failed on 'Leg Rig', 'Ball': JSONDecodeError")


def test_a_cache_folder_that_cannot_be_made(tmp_path):
    add_kick()
    (tmp_path / "piavatar_cache").touch()
    assert_refused("bake of 'Leg Rig', 'Ball' could not be written: .*piavatar_cache")


def steps_until(text):
    steps = simulate_job.simulate_avatar(bpy.context)
    while not next(steps).text.startswith(text):
        pass
    return steps


@pytest.mark.parametrize("stage", ["Reading", "Frame", "Writing"])
def test_cancelling_at_any_stage(stage, scene):
    add_kick()
    before = snapshot()
    scene.frame_set(7)
    steps_until(stage).close()
    assert scene.frame_current == 7
    assert snapshot() == before


def test_a_worker_that_is_killed(scene):
    add_kick()
    scene.frame_end = 200
    before = snapshot()
    steps = steps_until("Frame")
    steps.gi_frame.f_locals["worker"]._process.kill()
    with pytest.raises(BakeError, match="solver failed on 'Leg Rig', 'Ball'"):
        list(steps)
    assert snapshot() == before


def test_an_object_that_is_deleted_in_mid_bake():
    _, leg, ball = add_kick()
    steps = steps_until("Frame")
    bpy.data.objects.remove(ball)
    with pytest.raises(BakeError, match="'Ball' was deleted"):
        list(steps)
    assert len(leg.modifiers) == 1
