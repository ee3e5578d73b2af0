"""A tree's rig, without its wind."""

from piavatar.engine.trees.planting import find_plant
from piavatar.engine.trees.rigging import rig_plant


def rig_tree(tree):
    return rig_plant(tree, find_plant(tree))
