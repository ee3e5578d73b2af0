"""Find a frame at which a body that grows or shrinks has its full size, to be measured there."""

from collections.abc import Generator

import numpy as np

from ....engine.shot import Array
from ...bakes.evaluation import Evaluator
from ...common.timeline import frames_of, probe_frames
from .bodies import BodyReader

ALIKE = 0.05  # scales that differ by less than this share
HELD = 0.1  # of the frames: a size that lasts for fewer is only passed through


def are_alike(first: Array, second: Array) -> bool:
    return bool(np.allclose(first, second, rtol=ALIKE, atol=0))


def full_index(scales: Array) -> int:
    """For (F, B) scales: the first frame of the largest size that is held, or else of all."""
    sizes = scales.mean(axis=1)
    ordered = np.sort(sizes)
    lasting = np.searchsorted(ordered, 1.001 * sizes, "right") - np.searchsorted(ordered, sizes)
    is_held = (lasting >= max(2, HELD * len(sizes))) & (sizes > ALIKE * sizes.max())
    index = int((sizes * is_held if is_held.any() else sizes).argmax())
    return 0 if are_alike(scales[0], scales[index]) else index


def full_frames(
    evaluator: Evaluator, readers: list[BodyReader]
) -> Generator[float, None, dict[BodyReader, int]]:
    """For each of these whose first frame will not do."""
    probes = []
    for frame in probe_frames(evaluator.scene) if readers else ():
        evaluator.go_to(frame)
        probes.append({reader: reader.scales() for reader in readers})
    scales: dict[BodyReader, list[Array]] = {
        reader: []
        for reader in readers
        if not all(are_alike(each[reader], probes[-1][reader]) for each in probes)
        or not probes[-1][reader][-1]
    }
    frames = frames_of(evaluator.scene)
    for frame in frames if scales else ():
        evaluator.go_to(frame)
        for reader, found in scales.items():
            found.append(reader.scales())
        yield 0.0
    return {reader: frames[full_index(np.array(found))] for reader, found in scales.items()}
