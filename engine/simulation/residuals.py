"""Find what skinning leaves unexplained of a body's evaluated mesh, such as its shape keys."""

import numpy as np
import warp as wp

from ..bodies.arrays import Bodies
from ..bodies.prepared import Prepared
from ..geometry.transforms import Affine, carry
from ..kinematics.guide import SkinPoint
from ..kinematics.skinning import matrices_at
from ..runtime.arrays import Mirror
from ..runtime.graphs import Stage
from ..runtime.threads import Thread, note_greatest, own_item
from ..shot import BONES_PER_VERTEX
from ..skin.arrays import Skins
from .assembly import Assembly

CHANGE, SIZE = range(2)  # of a sample's residual


@wp.struct
class Posed:
    """One body at a whole frame."""

    vertices: wp.array[wp.vec3]  # as evaluated, m
    bones: wp.array[Affine]
    first_bone: int


@wp.func
def skinned(posed: Posed, point: SkinPoint) -> wp.vec3:
    position = wp.vec3()
    for k in range(BONES_PER_VERTEX):
        if point.weights[k] > 0.0:
            bone = posed.bones[point.bones[k] - posed.first_bone]
            position += point.weights[k] * carry(bone, point.position)
    return position


@wp.kernel
def shift_vertex_residuals(skins: Skins, thread: Thread, posed: Posed, first: int) -> None:
    number = own_item(thread, wp.tid())
    index = first + number
    skins.residuals[0, index] = skins.residuals[1, index]
    skins.residuals[1, index] = posed.vertices[number] - skinned(posed, skins.vertices[index].skin)


@wp.kernel
def shift_sample_residuals(
    bodies: Bodies,
    thread: Thread,
    posed: Posed,
    first: int,
    faces: wp.array[wp.vec3i],
    shares: wp.array[wp.vec3],
    greatest: wp.array2d[float],
) -> None:
    number = own_item(thread, wp.tid())
    before = bodies.residuals[1, first + number]
    after = -skinned(posed, bodies.samples[first + number].skin)
    for k in range(3):
        after += shares[number][k] * posed.vertices[faces[number][k]]
    bodies.residuals[0, first + number] = before
    bodies.residuals[1, first + number] = after
    note_greatest(greatest, thread.index, CHANGE, wp.length(after - before))
    note_greatest(greatest, thread.index, SIZE, wp.max(wp.max(wp.abs(before), wp.abs(after))))


class Residuals:
    def __init__(self, assembly: Assembly, prepared: Prepared) -> None:
        assert prepared.sampling
        arrays, rows, sampling = assembly.arrays, prepared.rows, prepared.sampling
        self.prepared, self._ends = prepared, (-1, -1)  # the frames that are loaded
        self._vertices = Mirror.of(arrays, len(prepared.skin.positions), wp.vec3)
        self._bones = Mirror.of(arrays, len(prepared.animation.parents), Affine)
        self._greatest = Mirror.of(arrays, (assembly.threads.count, 2), float)
        posed = Posed()
        posed.vertices, posed.bones = self._vertices.array, self._bones.array
        posed.first_bone = rows["bones"].start
        faces = wp.array(sampling.faces, dtype=wp.vec3i, device=arrays.device)
        shares = wp.array(sampling.shares, dtype=wp.vec3, device=arrays.device)
        vertices, samples = rows["vertices"], rows["samples"]
        of_samples = (samples.start, faces, shares, self._greatest.array)
        self._shift = assembly.program(
            [
                Stage(
                    arrays.kernel(
                        shift_vertex_residuals,
                        vertices.stop - vertices.start,
                        posed,
                        vertices.start,
                    ),
                    arrays.kernel(shift_sample_residuals, len(faces), posed, *of_samples),
                )
            ]
        )

    def _shift_in(self, frame: int) -> None:
        """It becomes the end of the frame, and what was that becomes the start."""
        animation = self.prepared.animation
        self._vertices.send(animation.mesh_at(frame))
        self._bones.send(matrices_at(animation, np.array([frame]))[0])
        self._greatest.send(0)
        self._shift()

    def load(self, frame: int) -> list[float]:
        """From that frame to the next. Returns the greatest `CHANGE` and `SIZE`, m."""
        before, self._ends = self._ends, (max(frame, 0), max(frame + 1, 0))
        if before[1] != self._ends[0]:
            self._shift_in(self._ends[0])
        if frame >= 0 or before != self._ends:  # a pre-roll keeps the first frame's
            self._shift_in(self._ends[1])
        return list(self._greatest.fetch().max(axis=0))
