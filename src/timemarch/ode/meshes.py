"""Recognizes the tails of a profile on a mesh, which need no digits of their own.

The method of lines gives states of one unit that fall smoothly from node to node, as a
Gaussian does, or a front that moves into a region at rest. A small state that is no
part of such a fall keeps its own scale.
"""

import math

import numpy as np

from timemarch.core.errors import IntegrationError
from timemarch.core.types import Array, Rhs

FEWEST_NODES = 10  # in a fall that counts as a profile


def profile_peaks(sizes: Array) -> Array:
    """For each state that lies in a profile, the peak; and zero for the others."""
    count, peaks = len(sizes), np.zeros(len(sizes))
    if count < 2 * FEWEST_NODES:
        return peaks
    # Neighbours in one dimension, with up to three fields, and on a square mesh.
    for stride in sorted({1, 2, 3, math.isqrt(count), math.isqrt(count // 2)}):
        order = np.argsort(np.arange(count) % stride, kind="stable")
        for line in (order, order[::-1]):
            first, is_inside = _falls(sizes[line])
            top = np.maximum(peaks, sizes)[line][first]
            peaks[line] = np.maximum(peaks[line], top * is_inside)
    return peaks


def is_coupled(f: Rhs, t: float, y: Array, is_inside: Array) -> bool:
    """Whether the larger nodes drive the smaller, unlike copies of one model."""
    sizes = np.abs(y)
    if not (nodes := is_inside & (sizes > 0)).any():
        return False
    is_large = sizes > np.median(sizes[nodes])
    try:
        change = f(t, y * (1 - 1e-3 * is_large)) - f(t, y)
    except IntegrationError:
        return False
    return bool(change[nodes & ~is_large].any())


def _falls(sizes: Array) -> tuple[Array, Array]:
    """For each node, where its fall begins, and whether that fall is a profile."""
    digits = -np.diff(np.log10(np.maximum(sizes, 1e-300)))
    before = np.append(np.inf, np.where(digits[:-1] > 0, digits[:-1], np.inf))
    # A fall steepens only gradually, and may end in nodes that are still at zero.
    goes_on = ((digits > 0) & (digits < 3 * before + 1.5)) | (sizes[1:] == 0)
    begins = np.append(True, ~goes_on)
    first = np.maximum.accumulate(np.where(begins, np.arange(len(sizes)), 0))
    return first, np.bincount(first, sizes > 0)[first] >= FEWEST_NODES
