"""Write node groups as expressions."""

from typing import Any

import bpy

Socket = Any  # an output socket, or a constant for an input


class Nodes:
    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree

    @classmethod
    def new_group(cls, name: str, **inputs: str) -> tuple["Nodes", list[Socket]]:
        """From geometry, and other inputs of these socket types, to geometry."""
        tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
        tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        for label, kind in {"Geometry": "Geometry", **inputs}.items():
            tree.interface.new_socket(label, socket_type=f"NodeSocket{kind}")
        return cls(tree), tree.nodes.new("NodeGroupInput").outputs[:-1]

    def add(self, kind: str, inputs: dict[Any, Socket] | None = None, **settings: Any) -> Any:
        """Returns the node's outputs."""
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        for key, value in (inputs or {}).items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs

    def finish(self, geometry: Socket) -> bpy.types.NodeTree:
        """Connect the output, and set the nodes out in columns by their distance from it."""
        self.add("NodeGroupOutput", {0: geometry})
        feeds: dict[Any, list[Any]] = {}
        for link in self.tree.links:
            feeds.setdefault(link.from_node, []).append(link.to_node)
        columns: dict[Any, int] = {}
        rows: dict[int, int] = {}
        places: list[float] = []
        for node in reversed(self.tree.nodes[:]):  # each was made after those that feed it
            columns[node] = column = max(
                (columns[fed] + 1 for fed in feeds.get(node, ())), default=0
            )
            rows[column] = rows.get(column, 0) + 1
            places[:0] = (-200 * column, -220 * rows[column])
        self.tree.nodes.foreach_set("location", places)  # singly, each would update the whole tree
        return self.tree

    def math(self, operation: str, *inputs: Socket) -> Socket:
        return self.add("ShaderNodeMath", dict(enumerate(inputs)), operation=operation)[0]

    def vector(self, operation: str, *inputs: Socket) -> Socket:
        outputs = self.add("ShaderNodeVectorMath", dict(enumerate(inputs)), operation=operation)
        return outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]

    def weighted_sum(self, *terms: tuple[Socket, Socket]) -> Socket:
        """Of (vector, weight) pairs."""
        total: Socket = (0.0, 0.0, 0.0)
        for vector, weight in terms:
            spread = (weight,) * 3 if isinstance(weight, float | int) else weight
            total = self.vector("MULTIPLY_ADD", vector, spread, total)
        return total

    def times(self, first: Socket, *others: Socket) -> Socket:
        for other in others:
            first = self.math("MULTIPLY", first, other)
        return first

    def combine(self, *parts: Socket) -> Socket:
        return self.add("ShaderNodeCombineXYZ", dict(enumerate(parts)))[0]

    def directed(self, direction: Socket, transform: Socket) -> Socket:
        inputs = {"Direction": direction, "Transform": transform}
        return self.add("FunctionNodeTransformDirection", inputs)[0]

    def split(self, vector: Socket) -> list[Socket]:
        return list(self.add("ShaderNodeSeparateXYZ", {0: vector}))

    def attribute(self, name: str, kind: str = "FLOAT_VECTOR") -> Socket:
        return self.add("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind)[0]

    def store(
        self, geometry: Socket, name: str, value: Socket, kind: str = "FLOAT_VECTOR"
    ) -> Socket:
        inputs = {"Geometry": geometry, "Name": name, "Value": value}
        return self.add("GeometryNodeStoreNamedAttribute", inputs, data_type=kind)[0]

    def captured(self, geometry: Socket, *vectors: Socket) -> tuple[Socket, list[Socket]]:
        """Fields of vectors, evaluated together and once, and the geometry that now has them."""
        node = self.add("GeometryNodeCaptureAttribute", {"Geometry": geometry})[0].node
        names = [node.capture_items.new("VECTOR", f"Vector {n}").name for n in range(len(vectors))]
        for name, vector in zip(names, vectors, strict=True):
            self.tree.links.new(vector, node.inputs[name])
        return node.outputs["Geometry"], [node.outputs[name] for name in names]

    def sample(
        self,
        geometry: Socket,
        value: Socket,
        index: Socket,
        kind: str = "FLOAT_VECTOR",
        clamp: bool = False,
    ) -> Socket:
        inputs = {"Geometry": geometry, "Value": value, "Index": index}
        return self.add("GeometryNodeSampleIndex", inputs, data_type=kind, clamp=clamp)[0]

    def join(self, *geometries: Socket) -> Socket:
        joined = self.add("GeometryNodeJoinGeometry")[0]
        for geometry in geometries:
            self.tree.links.new(geometry, joined.node.inputs[0])
        return joined

    def geometry_of(self, obj: bpy.types.Object, name: str) -> Socket:
        return self.add("GeometryNodeObjectInfo", {"Object": obj}, name=name)["Geometry"]

    def own_transform(self) -> Socket:
        """Of the object that plays the group."""
        own = self.add("GeometryNodeSelfObject")[0]
        return self.add("GeometryNodeObjectInfo", {"Object": own})["Transform"]

    def with_transform(self, instances: Socket, transform: Socket) -> Socket:
        inputs = {"Instances": instances, "Transform": transform}
        return self.add("GeometryNodeSetInstanceTransform", inputs)[0]

    def matrix(self, columns: Any) -> Socket:
        """An affine map, from four columns of three numbers."""
        inputs = {4 * c + r: columns[c][r] for c in range(4) for r in range(3)}
        return self.add("FunctionNodeCombineMatrix", inputs)[0]

    def product(self, first: Socket, second: Socket) -> Socket:
        return self.add("FunctionNodeMatrixMultiply", {0: first, 1: second})[0]

    def position(self) -> Socket:
        return self.add("GeometryNodeInputPosition")[0]

    def index(self) -> Socket:
        return self.add("GeometryNodeInputIndex")[0]

    def transformed(self, point: Socket, transform: Socket) -> Socket:
        return self.add("FunctionNodeTransformPoint", {"Vector": point, "Transform": transform})[0]

    def placed(self, geometry: Socket, position: Socket) -> Socket:
        return self.add("GeometryNodeSetPosition", {"Geometry": geometry, "Position": position})[0]

    def moved(self, geometry: Socket, transform: Socket) -> Socket:
        """With each point taken through its affine map."""
        return self.placed(geometry, self.transformed(self.position(), transform))
