"""Judge a modelled mesh piece by piece, since its crowns are as smooth as its walls.

A trunk bears a crown, and a post does not. What no rule fits is left to be judged as a scan is.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...shot import Array
from .pieces import Pieces

BUILT, UNKNOWN, PLANT, MARKED = -1, 0, 1, 2  # the last is a plant by the word of the artist
MOST_JUDGED, SIMPLE = 2000, 5000  # pieces, the largest; triangles, of one that is no scan
LOWEST, TOUCH = 0.3, 0.1  # m
FLAT = 0.01  # of its width
WALLED = 0.3  # the share of a box, a cylinder or a house that is plumb
BLOCK = 1.5  # m: what is wider is a trunk only if a crown is right over it
CROWN_REACH, CROWN_SIZE = 0.45, 0.25  # of the tree's height: from its trunk at most; at least
WIDER = 2.0  # than its trunk's foot, a crown is
STEM = 0.33  # of its width: the widest foot of a tree that is all one piece
CENTRED, ASKEW = 0.25, 1.0  # of its radius, from its trunk
HEAD = 0.35  # of its post's height: the widest lamp or sign
ALIKE = 1.35  # times as slender
CROSSED = 0.35  # of their width, between two cards' middles
LOWEST_FIR, TALLEST_ROCK = 1.2, 3.0  # m
PANEL = 2.5  # m²: a plumb or level card that is larger may be a wall or a floor
PORTRAIT = 1.15  # times as tall as wide: such a card is a picture of a tree
BUSH = 3  # blobs that overlap


class Crown(NamedTuple):
    pieces: Array
    offset: float  # of its centre from the stem, over its radius


def widths_in(spreads: Array) -> Array:
    """(..., D) along the principal axes of (..., D, D) covariances, from the least up, m."""
    return np.sqrt(12 * np.linalg.eigvalsh(spreads).clip(0))


class Judge:
    def __init__(self, pieces: Pieces, slack: float) -> None:
        """A piece stands on the ground if it comes within `slack` of it, m."""
        self.pieces, self.verdicts = pieces, np.full(len(pieces.areas), UNKNOWN, np.int8)
        self.heights = pieces.boxes[:, 1, 2] - pieces.boxes[:, 0, 2]
        self.narrow, self.wide = widths_in(pieces.spreads[:, :2, :2]).T
        thickness, breadth, _ = widths_in(pieces.spreads).T
        self.is_card = thickness < FLAT * breadth
        self.is_standing = (pieces.lifts < slack) & (self.heights > LOWEST)
        self.is_squared = pieces.plumb + pieces.level > 0.9
        self.is_star = (pieces.plumb > 0.9) & (pieces.hollows < 0.05 * self.narrow) & ~self.is_card
        self.is_prism = (pieces.plumb > WALLED) | self.is_squared
        self.is_prism &= pieces.foot_widths > 0.4 * self.wide
        self.is_prism &= (pieces.counts < SIMPLE) & ~self.is_card & ~self.is_star
        self.search = cKDTree(pieces.centres[:, :2], balanced_tree=False)
        self.largest = np.argsort(-pieces.areas)[:MOST_JUDGED]

    def _open(self, is_kind: Array) -> Array:
        """The numbers of those of a kind that have no verdict yet, from the largest down."""
        return self.largest[(is_kind & (self.verdicts == UNKNOWN))[self.largest]]

    def _near(self, place: Array, reach: float) -> Array:
        return np.array(self.search.query_ball_point(place, reach), int)

    def _crown_over(self, stem: int) -> Crown | None:
        pieces, foot = self.pieces, self.pieces.feet[stem]
        (*_, low), (*_, top) = pieces.boxes[stem]
        over = self._near(foot, max(self.heights[stem] / 2, 2 * pieces.foot_widths[stem]))
        height = pieces.boxes[over, 1, 2].max(initial=top) - low
        own = self._near(foot, CROWN_REACH * height)
        bottoms = (pieces.boxes[own, 0, 2] - low) / height
        is_borne = (bottoms > np.where(self.is_prism[own], 0.1, 0.005)) & (own != stem)
        is_borne &= (pieces.centres[own, 2] > low + 0.15 * height) & (self.verdicts[own] != BUILT)
        if not len(own := own[is_borne]) or pieces.boxes[own, 0, 2].min() > top + 0.1 * height:
            return None
        shares = pieces.areas[own] / pieces.areas[own].sum()
        offsets = pieces.centres[own] - (centre := shares @ pieces.centres[own])
        spread = np.tensordot(
            shares, pieces.spreads[own] + offsets[..., None] * offsets[:, None], 1
        )
        narrow, wide = widths_in(spread[:2, :2])
        # A lamp is small, and a sign or a climber is flat.
        is_crown = narrow > max(WIDER * pieces.foot_widths[stem], 0.2 * wide)
        if not is_crown or widths_in(spread)[2] < CROWN_SIZE * height:
            return None
        return Crown(own, np.linalg.norm(centre[:2] - foot) / np.sqrt(np.trace(spread[:2, :2])))

    def _build(self, number: int) -> None:
        """With its roof, its windows or its lamp. Leaves that reach into it are none of those."""
        pieces, (low, high) = self.pieces, self.pieces.boxes[number]
        self.verdicts[number] = BUILT
        own = self._near((low + high)[:2] / 2, np.linalg.norm((high - low)[:2]) / 2 + TOUCH)
        boxes = pieces.boxes[own]
        own = own[((boxes[:, 0] < high + TOUCH) & (boxes[:, 1] > low - TOUCH)).all(axis=1)]
        is_on_top = pieces.centres[own, 2] > high[2]
        is_roof = is_on_top & (
            self.wide[own] > np.maximum(0.5 * self.wide[number], self.heights[own] / 2)
        )
        is_fitting = self.is_squared[own] & ~self.is_card[own]
        # A crown that hangs over a post has taken its lamp or its sign, which are on its axis.
        is_head = (np.abs(pieces.centres[own] - pieces.centres[number])[:, :2] < TOUCH).all(axis=1)
        is_head &= ~self.is_card[own] & (self.wide[own] < HEAD * self.heights[number])
        self.verdicts[own[is_head & (self.wide[number] < BLOCK)]] = BUILT
        for part in own[(is_roof | is_fitting) & (self.verdicts[own] == UNKNOWN)]:
            # A tree may stand on a slab.
            if not self._is_trunk(part, CENTRED):
                self.verdicts[part] = BUILT

    def _is_trunk(self, stem: int, furthest: float) -> bool:
        """If so, it and its crown become a plant."""
        if not (crown := self._crown_over(stem)) or crown.offset > furthest:
            return False
        self.verdicts[crown.pieces] = self.verdicts[stem] = PLANT
        return True

    def _sort_stems(self) -> None:
        pieces, is_stem = self.pieces, self.is_standing & ~self.is_card
        for stem in self._open(is_stem):
            is_block = self.is_prism[stem] and self.wide[stem] > BLOCK
            if self.verdicts[stem] == UNKNOWN and not self._is_trunk(stem, CENTRED) and is_block:
                self._build(stem)
        shapes = np.log(np.c_[self.heights / (pieces.foot_widths + 1e-6), self.heights] + 1e-6)
        for stem in self._open(is_stem):
            if self.verdicts[stem] != UNKNOWN:
                continue
            if crown := self._crown_over(stem):
                # Under another's crown it is a post, unless it is like that one's trunk.
                trunks = shapes[is_stem & (self.verdicts == PLANT)]
                is_alike = (np.abs(trunks - shapes[stem]) < np.log((ALIKE, 2))).all(axis=1).any()
                is_free = (self.verdicts == UNKNOWN) & ~(self.is_squared & ~self.is_card)
                is_own = np.average(is_free[crown.pieces], weights=pieces.areas[crown.pieces]) > 0.5
                if (is_alike or is_own) and self._is_trunk(stem, ASKEW):
                    continue
            if self.is_prism[stem]:
                self._build(stem)

    def _crossed_cards(self) -> Array:
        """Their numbers. Walls meet at their ends, and these in their middles."""
        cards = self._open(self.is_card & (self.pieces.plumb > 0.9))
        centres, widths = self.pieces.centres[cards], self.wide[cards]
        across = np.linalg.eigh(self.pieces.spreads[cards, :2, :2])[1][:, :, 0]
        is_close = np.linalg.norm(centres - centres[:, None], axis=2) < CROSSED * widths
        return cards[(is_close & is_close.T & (np.abs(across @ across.T) < 0.95)).any(axis=1)]

    def _sort_blobs(self) -> None:
        """Several that overlap are a bush. One by itself, among plants, is a rock."""
        pieces = self.pieces
        is_round = (pieces.hollows > 0.2 * self.narrow) & (self.narrow > 0.3 * self.wide)
        is_round &= (pieces.counts < SIMPLE) & ~self.is_card & ~self.is_prism
        blobs = self._open(is_round & (self.heights > LOWEST) & (self.heights > 0.2 * self.wide))
        radii, centres = self.wide[blobs] / 2, pieces.centres[blobs]
        overlaps = np.linalg.norm(centres - centres[:, None], axis=2) < 0.8 * (
            radii + radii[:, None]
        )
        self.verdicts[blobs[overlaps[overlaps.sum(axis=1) >= BUSH].any(axis=0)]] = PLANT
        if (self.verdicts == PLANT).any():
            is_squat = self.heights < np.minimum(1.2 * self.wide, TALLEST_ROCK)
            is_rock = self.is_standing & is_squat & (self.verdicts == UNKNOWN)
            self.verdicts[blobs[is_rock[blobs]]] = BUILT

    def hold(self, number: int) -> bool:
        """Take a piece for built, unless it is only a part of a plant. True if it was."""
        if number < 0 or not (self.is_prism[number] and self.is_standing[number]):
            return False
        if (crown := self._crown_over(number)) and crown.offset < CENTRED:
            return False
        self._build(number)
        return True

    def judge(self) -> Array:
        """(P,) BUILT, UNKNOWN or PLANT."""
        pieces = self.pieces
        self._sort_stems()
        self.verdicts[self._crossed_cards()] = PLANT
        slope, deviation = pieces.slopes.T
        is_cone = (slope > 0.1) & (slope < 0.8) & (deviation < 0.05) & ~self.is_card
        is_fir = is_cone & (pieces.lifts + self.heights > LOWEST_FIR) & (pieces.counts > 8)
        is_whole_tree = self.is_standing & (pieces.foot_widths < STEM * self.narrow)
        is_whole_tree &= self.narrow > CROWN_SIZE * self.heights
        is_panel = self.is_card & (self.is_squared | (self.heights < 0.3 * self.narrow))
        is_panel &= self.heights < PORTRAIT * self.wide
        is_leafy = self.is_card & ~(is_panel & (pieces.areas > PANEL))
        is_plant = self.is_star | is_fir | is_whole_tree | is_leafy
        self.verdicts[is_plant & (self.verdicts == UNKNOWN)] = PLANT
        self._sort_blobs()
        return self.verdicts
