"""Where a plant is: its wind, turned at each joint by that joint's departure."""

import warp as wp

from ..geometry.spatial import velocity_on
from .arrays import Plant, RodPose, Spot


@wp.func(inline=True)
def lever_of(plant: Plant, probe: int) -> wp.vec3:
    """From its rod's node, m."""
    return wp.quat_rotate(plant.poses[plant.probes[probe].rod].rotation, plant.probes[probe].lever)


@wp.kernel
def pose_rods(plant: Plant, fraction: float, fps: float) -> None:
    """At that fraction of the frame. A rod keeps the length that its wind gives it."""
    for index in range(plant.rods.shape[0]):
        pose = RodPose()
        pose.rotation = wp.quat_identity()
        pose.blown = wp.lerp(plant.blown[0, index], plant.blown[1, index], fraction)
        pose.wind = fps * (plant.blown[1, index] - plant.blown[0, index])
        parent = plant.rods[index].parent
        if parent >= 0:
            below = plant.poses[parent]
            pose.rotation = wp.normalize(below.rotation * plant.turns[index])
            span = pose.blown - below.blown
            pose.span = wp.quat_rotate(pose.rotation, span)
            pose.shift = below.shift + (pose.span - span)
            swing = pose.wind - fps * (plant.blown[1, parent] - plant.blown[0, parent])
            pose.wind = below.wind + wp.quat_rotate(pose.rotation, swing)
        plant.poses[index] = pose


@wp.kernel
def place_probes(plant: Plant) -> None:
    index = wp.tid()
    probe, lever = plant.probes[index], lever_of(plant, index)
    pose = plant.poses[probe.rod]
    spot = Spot()
    spot.position = pose.blown + pose.shift + lever
    spot.departure = pose.shift + (lever - probe.lever)
    spot.wind = pose.wind
    spot.speed = wp.length(pose.wind + velocity_on(plant.velocities[probe.rod], lever))
    plant.spots[index] = spot
