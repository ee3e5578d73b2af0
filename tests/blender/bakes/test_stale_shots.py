"""An avatar's bake is stale when anything that Blender shows of its shot changes."""

import bpy
from builders import add_kick, go_to, simulate, stale
from scenery import add_box, add_instance, add_nodes, key, put_away


def test_sources_nodes_and_time_count_and_the_current_frame_does_not(scene):
    add_kick()
    source = add_box("Source", (0, 0, 0), (1, 1, 1))
    add_instance(put_away(source), (5, 0, 0)).piavatar.role = "COLLIDER"
    shaped = add_box("Shaped", (-5, 0, 0), (1, 1, 1), "COLLIDER")
    add_nodes(shaped, lambda nodes, geometry: nodes.add("GeometryNodeTransform", {0: geometry})[0])
    nodes = shaped.modifiers[0].node_group.nodes
    shift = next(node for node in nodes if node.type == "TRANSFORM_GEOMETRY").inputs["Translation"]
    key(scene, "gravity", {1: (0, 0, -9.8), 8: (0, 0, 0)})
    simulate()
    for frame in (1, 5, 30):
        go_to(frame)
        assert not stale()
    for data, name, value, reason in (
        (source.data.vertices[0].co, "x", 3, "instances 'Instance' changed"),
        (source.location, "z", 1, "instances 'Instance' changed"),
        (shift, "default_value", (0, 0, 1), "instances 'Shaped' changed"),
        (scene.render, "frame_map_new", 200, "Time Stretching changed"),
        (scene.render, "use_simplify", True, "Simplify changed"),
    ):
        before = getattr(data, name)
        before = before.copy() if hasattr(before, "copy") else before
        setattr(data, name, value)
        assert reason in stale()
        setattr(data, name, before)
        assert not stale()
    key(bpy.context.scene, "gravity", {12: (0, 0, -3)})
    assert "keys on gravity changed" in stale()
