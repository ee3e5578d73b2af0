"""The broad and narrow phases against known gaps, with nothing that moves."""

import numpy as np
import pytest
from alone import posed, run_stages
from piavatar.engine.collision.stages import detection_stage
from piavatar.engine.shot import Body, Shot
from scenes import ball, box, floor


def detected(bodies):
    assembly = posed(Shot(bodies, 2), 1e-3, 0.02)
    run_stages(assembly.arrays, [detection_stage(assembly.arrays)])
    return assembly


def test_each_sample_near_a_floor_knows_its_height():
    assembly = detected([ball((0, 0, 0.115), kind="SOFT"), floor()])
    heights = assembly.prepared[0].sample_skin.positions[:, 2]
    touches = assembly.collision.touches.numpy()[: len(heights), 0]
    is_found = touches["step"] == 0
    assert is_found[heights < 0.02].all() and not is_found[heights > 0.1].any()
    assert touches["gap"][is_found] == pytest.approx(heights[is_found], abs=1e-5)
    assert (touches["normal"][is_found, 2] > 0.999).all()


@pytest.mark.parametrize(("gap", "corners"), [(0.004, 4), (0.2, 0)])
def test_a_box_over_a_floor_has_a_contact_at_each_low_corner(gap, corners):
    crate = Body("Crate", "RIGID", *box(np.full(3, 0.2), (3, 1, 0.1 + gap)))
    contacts = detected([crate, floor()]).contacts
    gaps = contacts.points.numpy()["gap"][0, 0, : contacts.point_counts.numpy()[0]]
    assert gaps == pytest.approx([gap] * corners, abs=1e-4)
