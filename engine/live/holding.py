"""Put a prop where the artist has it, and carry it along while they move it."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..bodies.prepared import Prepared
from ..flesh.packs import Matrices, Vectors
from ..flesh.particles import packed
from ..geometry.vectors import transformed
from ..kinematics.skinning import rotations_of
from ..shot import Array
from ..simulation.solver import Solver

GREATEST_SPEED = 6.0  # m/s; a prop that flesh holds back would else strike ever harder


def shift_of(prepared: Prepared, motion: Array) -> Array:
    """(3,) of its centre of mass, m."""
    centre = prepared.rig.joints[:1]
    return np.asarray((transformed(motion, centre) - centre)[0])


def place(solver: Solver, prepared: Prepared, motion: Array) -> None:
    """By that (3, 4) motion from where it was read."""
    axes, rows = rotations_of(motion[None])[0], prepared.rows
    if solid := prepared.solid:
        places, points = solid.grid.particle_places, solid.filling.positions
        offsets, strains = (np.zeros((solid.grid.cell_masses.size, n)) for n in (3, 9))
        offsets[places] = points @ axes.T + motion[:, 3] - points
        strains[places] = (axes - np.eye(3)).T.ravel()
        solver.flesh.offsets.numpy()[rows["tissues"]] = packed(offsets, Vectors)
        solver.flesh.strains.numpy()[rows["tissues"]] = packed(strains, Matrices)
    else:
        states = solver.skeletons.states.numpy()[rows["links"]]
        states["turn"] = Rotation.from_matrix(axes).as_quat()
        states["shift"] = shift_of(prepared, motion)


def gap_to(solver: Solver, prepared: Prepared, motion: Array) -> Array:
    """(3,) from its centre to where that motion would have it, m."""
    shift = solver.skeletons.states.numpy()["shift"][prepared.rows["links"].start]
    if solid := prepared.solid:
        shift = np.average(solver.particle_offsets(prepared), axis=0, weights=solid.masses)
    return np.asarray(shift_of(prepared, motion) - shift)


def steer(solver: Solver, prepared: Prepared, motion: Array, gravity: Array) -> None:
    """Give it the velocity that gets it there in a frame, so that flesh can still stop it."""
    rows, fps = prepared.rows, solver.shot.fps
    is_falling = solver.skeletons.statuses.numpy()["is_falling"][prepared.index]
    velocity = fps * gap_to(solver, prepared, motion)
    velocity *= GREATEST_SPEED / max(float(np.linalg.norm(velocity)), GREATEST_SPEED)
    velocity -= is_falling * gravity / (2 * fps)
    if solid := prepared.solid:
        nodes = solver.flesh.node_velocities.numpy()[0, rows["nodes"], :3]
        nodes += velocity - np.average(nodes, axis=0, weights=solid.grid.node_masses)
        return
    states = solver.skeletons.states.numpy()[rows["links"]]
    turn = Rotation.from_quat(states["turn"][0])
    turning = fps * (Rotation.from_matrix(rotations_of(motion[None])[0]) * turn.inv()).as_rotvec()
    inertia = solver.arrays.table("links")["inertia"][rows["links"].start]
    states["momentum"] = prepared.mass * velocity
    states["spin"] = turn.apply(inertia @ turn.inv().apply(turning))
