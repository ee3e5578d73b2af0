"""The linear system of all joints' rows, by a Cholesky factor that is kept only within its skyline.

Sweeps would need thousands of passes to hang a heavy load from a light chain.
"""

import warp as wp

from .arrays import SLACK, Constraints

LEAST_PIVOT = 1e-12  # of its entry, since rounding can leave nothing of a redundant row


@wp.func
def place_of(constraints: Constraints, row: int, column: int) -> int:
    return constraints.rows[row].diagonal - row + column


@wp.func
def direction_of(constraints: Constraints, row: int, end: int) -> wp.spatial_vectord:
    if end == 0:
        return wp.spatial_vectord(constraints.demands[row].first)
    return wp.spatial_vectord(constraints.demands[row].second)


@wp.func
def link_at(constraints: Constraints, row: int, end: int) -> int:
    return constraints.couplings[constraints.rows[row].coupling].links[end]


@wp.func
def fill_row(constraints: Constraints, row: int) -> None:
    """How each earlier row's impulse changes its speed."""
    first = constraints.rows[row].first_column
    for end in range(2):
        link = link_at(constraints, row, end)
        if link >= 0:
            mobility = wp.spatial_matrixd(constraints.mobilities[link])
            response = direction_of(constraints, row, end) * mobility
            for column in range(first, row + 1):
                for other in range(2):
                    is_shared = link_at(constraints, column, other) == link
                    if is_shared and constraints.demands[column].side != SLACK:
                        place = place_of(constraints, row, column)
                        entry = wp.dot(response, direction_of(constraints, column, other))
                        constraints.factor[place] = constraints.factor[place] + entry


@wp.func
def factor_rows(constraints: Constraints) -> None:
    """Diagonals are kept as their inverses. That of a slack row is 0, so it takes no impulse."""
    for row in range(constraints.rows.shape[0]):
        first, start = constraints.rows[row].first_column, place_of(constraints, row, 0)
        for column in range(first, row + 1):
            constraints.factor[start + column] = wp.float64(0.0)
        if constraints.demands[row].side != SLACK:
            fill_row(constraints, row)
            whole = constraints.factor[start + row] + wp.float64(constraints.demands[row].softness)
            pivot = wp.float64(whole)
            for column in range(first, row):
                above = place_of(constraints, column, 0)
                entry = constraints.factor[start + column]
                for k in range(wp.max(first, constraints.rows[column].first_column), column):
                    entry -= constraints.factor[start + k] * constraints.factor[above + k]
                entry *= constraints.factor[above + column]
                constraints.factor[start + column] = entry
                pivot -= entry * entry
            pivot = wp.max(pivot, wp.float64(LEAST_PIVOT) * whole)
            constraints.factor[start + row] = wp.float64(1.0) / wp.sqrt(pivot)
    constraints.is_factored[0] = 1


@wp.func
def solve_rows(constraints: Constraints) -> None:
    """Turns `steps` from the speeds that are lacking into the impulses that give them."""
    count = constraints.rows.shape[0]
    for row in range(count):
        start = place_of(constraints, row, 0)
        step = constraints.steps[row]
        for column in range(constraints.rows[row].first_column, row):
            step -= constraints.factor[start + column] * constraints.steps[column]
        constraints.steps[row] = step * constraints.factor[start + row]
    for back in range(count):
        row = count - 1 - back
        start = place_of(constraints, row, 0)
        step = constraints.steps[row] * constraints.factor[start + row]
        constraints.steps[row] = step
        for column in range(constraints.rows[row].first_column, row):
            taken = constraints.factor[start + column] * step
            constraints.steps[column] = constraints.steps[column] - taken
