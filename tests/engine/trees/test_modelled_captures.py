"""Modelled trees are plants however smooth they are, and modelled props stay still among them."""

import numpy as np
import pytest
from modelled import PLANTS, PROPS, as_tree, box, lawn, leaves, placed
from piavatar.engine.errors import BakeError
from piavatar.engine.trees.captures.capture import find_capture
from piavatar.engine.trees.planting import survey_tree
from piavatar.engine.trees.up_axis import upright


def owners_of(*parts, **settings):
    """Those of each part's vertices that are clear of the ground, or None for one plant."""
    surveyed = survey_tree(tree := as_tree(*parts, **settings))
    assert surveyed.site.up == "Z"
    if not (capture := find_capture(tree, "Z", surveyed.points)):
        return None
    owners = np.split(capture.owners, np.cumsum([len(points) for points, _ in parts]))
    return [own[points[:, 2] > 0.45] for own, (points, _) in zip(owners, parts, strict=False)]


def beside(prop):
    """Where a crown at the origin touches it."""
    return placed(prop, (1.2 + np.ptp(prop[0][:, 0]) / 2, 0.3, 0), (0, 0, 10))


@pytest.mark.parametrize("name", PLANTS)
def test_a_modelled_plant_is_one_upright_plant_alone_and_on_a_lawn_by_a_house(name):
    assert owners_of(PLANTS[name]) is None
    plant, house, _ = owners_of(PLANTS[name], placed(PROPS["house"], (6, 0, 0)), lawn(14))
    assert (plant == 0).mean() > 0.9
    assert (house < 0).all()


@pytest.mark.parametrize("name", PROPS)
@pytest.mark.parametrize(("tree", "grounds"), [("lollipop", []), ("leaf cards", [lawn(12)])])
def test_a_prop_that_a_crown_touches_stays_still(name, tree, grounds):
    plant, prop, *_ = owners_of(PLANTS[tree], beside(PROPS[name]), *grounds)
    assert (plant == 0).mean() > 0.9
    assert (prop < 0).all()


@pytest.mark.parametrize("name", ["house", "crate", "wall", "lamp", "car"])
def test_a_prop_alone_is_refused(name):
    with pytest.raises(BakeError, match="has no plant in it"):
        owners_of(PROPS[name])


def test_a_mesh_that_is_split_at_every_edge_is_judged_as_if_whole():
    parts = [PLANTS["lollipop"], beside(PROPS["post"])]
    split = [(p[faces.ravel()], np.arange(faces.size).reshape(-1, 3)) for p, faces in parts]
    plant, post = owners_of(*split)
    assert (plant == 0).all() and (post < 0).all()


def test_cards_of_ivy_stay_on_their_wall():
    ivy = leaves(250, 0.2, (0, -0.25, 1.2), (1.5, 0.08, 1.1))
    owners = owners_of(ivy, PROPS["wall"], placed(PLANTS["fir"], (0, 4, 0)), lawn(14))
    assert [(own >= 0).mean() for own in owners[:3]] == [0, 0, 1]


def test_a_tree_on_a_roof_sways():
    tree, building = placed(PLANTS["lollipop"], (0, 0, 3)), box(6, 6, 0, 3)
    plant, still, _ = owners_of(tree, building, lawn(16))
    assert (plant == 0).all() and (still < 0).all()


def test_clicks_overrule_what_pieces_were_taken_for():
    parts = PLANTS["fir"], placed(PROPS["cube"], (4, 0, 0)), placed(PLANTS["cloud"], (-6, 0, 0))
    spots = {"still_spots": [(0, 0, 5.5)], "plant_spots": [(4, 0, 2)]}
    assert [(own >= 0).mean() for own in owners_of(*parts, **spots)] == [0, 1, 1]


def test_a_tree_that_lies_on_its_side_is_still_stood_up():
    points, triangles = PLANTS["leaf cards"]
    assert survey_tree(as_tree((points @ upright("Y"), triangles))).site.up == "Y"
