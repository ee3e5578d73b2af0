"""Write the networks as ONNX, for trees of any size, with weights of half precision."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ..spectrum.model import CHECKSUMS, VERSION
from ..spectrum.pyramid import Pyramid
from .convolution import by_gathering
from .lessons import Lesson, Pupil


class Portable(nn.Module):
    """A network whose inputs are all tensors: its own, and then `Pyramid.flat`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, own: list[Tensor], pyramid: Pyramid) -> Tensor:
        return self.network(*own, pyramid, by_gathering(pyramid.neighbours))


def halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """Matrices are stored as float16 and cast back on loading. Notes on the source are dropped."""
    graph = model.graph
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) == 2:
            name, values = weights.name, onnx.numpy_helper.to_array(weights)
            weights.CopyFrom(onnx.numpy_helper.from_array(values.astype("f2"), f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    return model


def to_onnx(
    network: nn.Module, own: Sequence[np.ndarray], free: Sequence[dict], pyramid: Pyramid
) -> bytes:
    """`free` gives the axes of each of its own inputs whose lengths vary."""
    tree_map = torch.utils._pytree.tree_map
    program = torch.onnx.export(
        Portable(network).eval(),
        tree_map(torch.as_tensor, (list(own), pyramid)),
        dynamic_shapes=(list(free), tree_map(lambda _: {0: torch.export.Dim.DYNAMIC}, pyramid)),
        input_names=[f"input{n}" for n in range(len(own) + len(pyramid.flat()))],
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    return halved(program.model_proto).SerializeToString()


def export(pupil: Pupil, lesson: Lesson, folder: Path) -> None:
    """The lesson only shows the inputs' layout."""
    pupil, canvas, any_length = pupil.cpu(), lesson.canvas, torch.export.Dim.DYNAMIC
    rows, columns = {0: any_length}, {1: any_length}
    ratios = lesson.example.ratios.astype(np.float32)
    denoising = [
        *canvas.views(lesson.noise[:1], lesson.levels[:1]),
        np.zeros((len(canvas.cubes), pupil.denoiser.from_codes.in_features), np.float32),
        np.zeros((1, len(canvas.cubes)), np.float32),
        np.ones((1, 3), np.float32),
    ]
    files = {
        "encoder.onnx": to_onnx(
            pupil.encoder, [lesson.features, ratios], [rows, rows], lesson.pyramid
        ),
        "denoiser.onnx": to_onnx(
            pupil.denoiser, denoising, [columns, columns, rows, columns, {}], canvas.pyramid
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    (folder / CHECKSUMS).write_text(json.dumps({"version": VERSION, **sums}, indent=2) + "\n")
