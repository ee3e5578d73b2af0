"""Two hands lift a box by friction alone. The example bakes, and returns its figures."""

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from .falling import FPS, GRAVITY
from .hands import flatten_hand, on_hand, palm_axes, slip
from .kick import add_pitch
from .measuring import Figure, closest, furthest, positions, track
from .staging import Point, add_box, add_player, contact_bar, key, simulate

# The frames at which he has squeezed it, lifted it, held it, carried it, and let it go.
SQUEEZED, LIFTED, HELD, CARRIED, OPENED, LAST = 10, 26, 40, 58, 64, 80
LIFT, OPEN = 0.2, 0.06  # m; the second is between each palm and the box


def add_handle(rig: bpy.types.Object, forearm: str, hand: str, turn: Matrix) -> bpy.types.Object:
    """An empty that a wrist follows, with the hand at that `turn` from its rest."""
    handle = bpy.data.objects.new(f"Handle {hand}", None)
    bpy.context.collection.objects.link(handle)
    chest = rig.data.bones["spine_03"]
    handle.parent, handle.parent_type, handle.parent_bone = rig, "BONE", chest.name
    tail = chest.matrix_local @ Matrix.Translation((0, chest.length, 0))
    handle.matrix_parent_inverse = tail.inverted()
    handle.rotation_euler = (turn @ rig.data.bones[hand].matrix_local.to_3x3()).to_euler()
    reach = rig.pose.bones[forearm].constraints.new("IK")
    reach.target, reach.chain_count = handle, 2
    rig.pose.bones[hand].constraints.new("COPY_ROTATION").target = handle
    return handle


def key_lift(handle: bpy.types.Object, wrist: Vector, outward: float) -> None:
    """`wrist` is where it squeezes the box, and `outward` is how far along X it opens, m."""
    apart, up = Vector((outward, 0, 0)), Vector((0, 0, LIFT))
    places = {1: wrist + apart, SQUEEZED: wrist, SQUEEZED + 2: wrist, LIFTED: wrist + up}
    key(handle, "location", places | {CARRIED: wrist + up, OPENED: wrist + up + apart})


def key_turn(rig: bpy.types.Object) -> None:
    """Of his spine, about the vertical."""
    for bone in (rig.pose.bones[f"spine_0{number}"] for number in (1, 2, 3)):
        up = bone.bone.matrix_local.row[2].xyz
        key(bone, "rotation_quaternion", {HELD: Quaternion(), CARRIED: Quaternion(up, 0.28)})


def add_table_and_box(centre: Point, sides: Point, mass: float) -> bpy.types.Object:
    x, y, z = centre
    height = z - sides[2] / 2
    add_box("Table", (x, y, height / 2), (0.16, 0.16, height), (0.2, 0.2, 0.2), role="COLLIDER")
    return add_box("Box", centre, sides, mass=mass)


def build_lift(
    sides: Point = (0.3, 0.24, 0.24), depth: float = 0.01, mass: float = 1.0
) -> tuple[bpy.types.Object, bpy.types.Object, bpy.types.Object]:
    """Each hand is keyed that `depth` into the box, m. Returns the rig, his mesh and the box."""
    add_pitch()
    bpy.context.scene.frame_end = LAST
    rig, body = add_player("Player")
    centre = (0.0, -0.41, 1.12)
    for side, way in (("l", 1), ("r", -1)):
        handle = add_handle(
            rig, f"lowerarm_{side}", f"hand_{side}", palm_axes(rig, side).inverted()
        )
        flatten_hand(rig, side)
        handle.location = wrist = Vector((way * sides[0] / 2, centre[1] + 0.1, centre[2]))
        palm = (way * positions(body, 1)[on_hand(rig, body, side), 0]).min()
        wrist.x += way * (sides[0] / 2 - depth - palm)
        key_lift(handle, wrist, way * (OPEN + depth))
    key_turn(rig)
    return rig, body, add_table_and_box(centre, sides, mass)


def lift() -> list[Figure]:
    """He lifts 1 kg, holds it, turns with it, and opens his hands."""
    rig, body, box = build_lift()
    simulate()
    held, bar = range(SQUEEZED, CARRIED + 1, 4), contact_bar()
    hands = track(body, held)[:, on_hand(rig, body, "l") | on_hand(rig, body, "r")]
    start, raised = track(box, (1, HELD)).mean(axis=1)
    fall = track(box, OPENED + np.arange(3)).mean(axis=1)
    return [
        Figure("The box rises, mm", 1e3 * (raised - start)[2], 1e3 * LIFT - 15, 1e3 * LIFT),
        Figure("Its corners slip, mm", 1e3 * slip(hands, track(box, held)), most=10),
        Figure("Closest gap while he holds it, mm", 1e3 * closest(body, box, [HELD]), -bar, 1),
        Figure(
            "Let go, it falls at, m/s²",
            -np.diff(fall[:, 2], 2)[0] * FPS**2,
            0.99 * GRAVITY,
            1.01 * GRAVITY,
        ),
        Figure("And drifts at, m/s", FPS * furthest(fall[0, :2], fall[1, :2]), most=0.1),
    ]
