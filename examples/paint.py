"""Flat colours with crisp edges, without textures."""

from collections.abc import Sequence

import bpy

from ..engine.shot import Array

Colour = tuple[float, float, float]


def paint(
    obj: bpy.types.Object,
    base: Colour,
    layers: Sequence[tuple[Colour, Array]] = (),
    roughness: float = 0.6,
) -> None:
    """Each layer covers the mesh where its (V,) values, once interpolated, are positive."""
    material = bpy.data.materials.new(obj.name)
    material.diffuse_color = (*base, 1.0)
    if material.node_tree is None:
        material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Roughness"].default_value = roughness
    shader.inputs["Specular IOR Level"].default_value = 0.2
    beneath = shader.inputs["Base Color"]
    for index, (colour, values) in reversed(list(enumerate(layers))):
        attribute = obj.data.attributes.new(f"paint_{index}", "FLOAT", "POINT")
        attribute.data.foreach_set("value", values.astype("f"))
        read, covers, mix = (
            nodes.new(f"ShaderNode{kind}") for kind in ("Attribute", "Math", "MixRGB")
        )
        read.attribute_name = f"paint_{index}"
        covers.operation, covers.inputs[1].default_value = "GREATER_THAN", 0.0
        mix.inputs[2].default_value = (*colour, 1.0)
        links.new(read.outputs["Fac"], covers.inputs[0])
        links.new(covers.outputs[0], mix.inputs[0])
        links.new(mix.outputs[0], beneath)
        beneath = mix.inputs[1]
    beneath.default_value = (*base, 1.0)
    obj.data.materials.append(material)
