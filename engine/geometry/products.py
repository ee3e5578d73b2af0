"""Large matrix products. Blender's numpy may have no fast BLAS, and scipy brings its own."""

from scipy.linalg import get_blas_funcs

from ..shot import Array


def product(first: Array, second: Array) -> Array:
    """first @ second, of two matrices. Neither is copied if it is whole, or is the transpose."""
    # BLAS stores columns, so it is given the transposes, in the other order.
    (a, turns_a), (b, turns_b) = (
        (each.T, False) if each.flags.c_contiguous else (each, True) for each in (second, first)
    )
    return get_blas_funcs("gemm", (a, b))(1.0, a, b, trans_a=turns_a, trans_b=turns_b).T
