"""Two hands lift a box by friction alone. The example bakes, and returns its figures."""

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from ..engine.shot import Array
from .falling import FPS, GRAVITY
from .kick import add_pitch
from .measuring import Figure, closest, furthest, on_bones, positions, track
from .staging import Point, add_box, add_player, contact_bar, key, simulate

# The frames at which he has squeezed it, lifted it, held it, carried it, and let it go.
SQUEEZED, LIFTED, HELD, CARRIED, OPENED, LAST = 10, 26, 74, 98, 104, 122
LIFT, OPEN = 0.2, 0.06  # m; the second is between each palm and the box


def palm_axes(rig: bpy.types.Object, side: str) -> Matrix:
    """At rest. Its columns point to his left, back to the wrist, and up, once the hand grips."""
    wrist, index, middle, pinky = (
        rig.data.bones[f"{name}_{side}"].head_local
        for name in ("hand", "index_01", "middle_01", "pinky_01")
    )
    back = (wrist - middle).normalized()
    left = back.cross(index - pinky).normalized()
    return Matrix((left, back, left.cross(back))).transposed()


def flatten_hand(rig: bpy.types.Object, side: str) -> None:
    """Lay the fingers and the thumb in the plane of the palm."""
    across, turns = palm_axes(rig, side).col[0], {}
    for bone in rig.data.bones[f"hand_{side}"].children_recursive:
        aim, rest = bone.tail_local - bone.head_local, bone.matrix_local.to_quaternion()
        turns[bone] = aim.rotation_difference(aim - aim.project(across))
        own = turns.get(bone.parent, Quaternion()).inverted() @ turns[bone]
        rig.pose.bones[bone.name].rotation_quaternion = rest.inverted() @ own @ rest


def on_hand(rig: bpy.types.Object, body: bpy.types.Object, side: str) -> Array:
    hand = rig.data.bones[f"hand_{side}"]
    return on_bones(body, *(bone.name for bone in (hand, *hand.children_recursive)))


def add_handle(rig: bpy.types.Object, forearm: str, hand: str, turn: Matrix) -> bpy.types.Object:
    """An empty that a wrist follows, with the hand at that `turn` from its rest."""
    handle = bpy.data.objects.new(f"Handle {hand}", None)
    bpy.context.collection.objects.link(handle)
    handle.parent = rig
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


def key_carry(rig: bpy.types.Object) -> None:
    key(rig, "location", {HELD: (0, 0, 0), CARRIED: (0.4, 0.1, 0)})
    key(rig, "rotation_euler", {HELD: (0, 0, 0), CARRIED: (0, 0, 1.3)})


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
    key_carry(rig)
    return rig, body, add_table_and_box(centre, sides, mass)


def slips(hands: Array, corners: Array) -> Array:
    """(frames,) the furthest that a corner has moved against the hands since the first, m."""
    middles = hands.mean(axis=1, keepdims=True)
    hands, corners = hands - middles, corners - middles
    left, _, right = np.linalg.svd(hands.swapaxes(1, 2) @ hands[0])
    return np.linalg.norm(corners @ left @ right - corners[0], axis=2).max(axis=1)


def lift() -> list[Figure]:
    """He lifts 1 kg, holds it for two seconds, turns with it, and opens his hands."""
    rig, body, box = build_lift()
    simulate(LAST)
    held, bar = range(SQUEEZED, CARRIED + 1, 4), contact_bar()
    hands = track(body, held)[:, on_hand(rig, body, "l") | on_hand(rig, body, "r")]
    start, raised = track(box, (1, HELD)).mean(axis=1)
    fall = track(box, OPENED + np.arange(3)).mean(axis=1)
    return [
        Figure("The box rises, mm", 1e3 * (raised - start)[2], 1e3 * LIFT - 15, 1e3 * LIFT),
        Figure("Its corners slip, mm", 1e3 * slips(hands, track(box, held)).max(), most=10),
        Figure("Closest gap while he holds it, mm", 1e3 * closest(body, box, [HELD]), -bar, 1),
        Figure(
            "Let go, it falls at, m/s²",
            -np.diff(fall[:, 2], 2)[0] * FPS**2,
            0.99 * GRAVITY,
            1.01 * GRAVITY,
        ),
        Figure("And drifts at, m/s", FPS * furthest(fall[0, :2], fall[1, :2]), most=0.1),
    ]
