"""Finite-difference Jacobians, dense or with a sparsity pattern.

With a pattern, Jacobian colouring perturbs at once all the states that share no row.
Further reading: Curtis, Powell and Reid, *On the estimation of sparse Jacobian
matrices*.
"""

from collections.abc import Iterable
from itertools import pairwise
from types import EllipsisType

import numpy as np
from scipy import sparse

from timemarch.core.checks import EPS
from timemarch.core.types import Array, Matrix, Rhs

FORWARD, CENTRAL = EPS ** (1 / 2), EPS ** (1 / 3)  # the best relative perturbations


def column_groups(pattern: Matrix) -> Array:
    """For each column of a CSC matrix, the first group that has none of its rows."""
    rows_of_group: list[set[int]] = []
    groups = []
    for start, end in pairwise(pattern.indptr.tolist()):
        rows = pattern.indices[start:end].tolist()
        free = (g for g, taken in enumerate(rows_of_group) if taken.isdisjoint(rows))
        groups.append(next(free, len(rows_of_group)))
        if groups[-1] == len(rows_of_group):
            rows_of_group.append(set())
        rows_of_group[groups[-1]].update(rows)
    return np.array(groups)


Index = Array | EllipsisType | int
Spread = Array | tuple[slice | None, ...]


class FullPattern:
    """Every entry may be nonzero. The entries are held as the transposed matrix.

    Indexing a vector with `rows` or `columns` spreads it over the entries.
    """

    rows: Spread = np.s_[np.newaxis, :]
    columns: Spread = np.s_[:, np.newaxis]

    def matrix(self, entries: Array) -> Matrix:
        """The matrix with these entries."""
        return entries.T

    def _zeros(self, y: Array) -> Array:
        return np.zeros((len(y), len(y)), y.dtype)

    def _row_maxima(self, entries: Array) -> Array:
        return entries.max(axis=0)

    def _groups(self, wanted: Array | None, size: int) -> Iterable[tuple[Index, ...]]:
        """For each call of f: the entries that it gives, their rows and columns."""
        return [(j, ..., j) for j in range(size) if wanted is None or wanted[j].any()]

    def differenced(self, f: Rhs, t: float, y: Array, central: bool = False) -> Matrix:
        """∂f/∂y, for states of very different sizes.

        Each state is first perturbed in proportion to its own size, which a trace
        species in a reaction needs. Entries that this loses in round-off are taken
        again with a larger perturbation.
        """
        f0, sizes, relative = f(t, y), np.abs(y), CENTRAL if central else FORWARD
        large, is_zero = relative * max(sizes.max(), 1.0), sizes <= 1e-200
        own = relative * sizes
        own[is_zero] = large

        def quotients(perturbation: Array | float, wanted: Array | None) -> Array:
            entries, ahead = self._zeros(y), y + perturbation
            behind = y - perturbation if central else y
            widths = ahead - behind
            for at, rows, columns in self._groups(wanted, len(y)):
                moved, base = y.copy(), f0
                if central:
                    moved[columns] = behind[columns]
                    base = f(t, moved)
                moved[columns] = ahead[columns]
                entries[at] = (f(t, moved) - base)[rows] / widths[columns]
            return entries

        J = quotients(own, None)
        magnitudes, own, is_zero = np.abs(J), own[self.columns], is_zero[self.columns]
        round_off = EPS * (np.abs(f0) + self.matrix(magnitudes) @ sizes)[self.rows]
        lost = round_off > 1e-5 * self._row_maxima(magnitudes)[self.rows] * own
        if np.count_nonzero(lost) and (lost := lost & (large > 100 * own)).any():
            J = np.where(lost, quotients(large, lost), J)
        elif not np.count_nonzero(is_zero):
            return self.matrix(J)
        # That perturbation may be huge in its state's unit, and overstate an entry.
        size, least = large, np.where(is_zero, 1e-30 * large, own)
        doubtful = (is_zero | lost) & (J != 0)
        while (doubtful := doubtful & ((size := size / 1e3) > least)).any():
            finer = quotients(size, doubtful)
            slack = 1e-2 * np.abs(finer) + 10 * round_off / size
            doubtful &= (finer != 0) & ~(np.abs(J) <= np.abs(finer) + slack)
            J = np.where(doubtful, finer, J)
        return self.matrix(J)


class Pattern(FullPattern):
    """The places at which a Jacobian may be nonzero. Its entries are held as in CSC."""

    rows: Array
    columns: Array

    def __init__(self, places: Matrix) -> None:
        self.places = sparse.csc_array(places != 0)
        self.rows = self.places.indices
        self.columns = np.arange(places.shape[1]).repeat(np.diff(self.places.indptr))
        groups = column_groups(self.places)[self.columns]
        self.groups = np.split(groups.argsort(), np.bincount(groups).cumsum()[:-1])

    def matrix(self, entries: Array) -> Matrix:
        layout = entries, self.rows.copy(), self.places.indptr.copy()
        return sparse.csc_array(layout, self.places.shape)

    def _zeros(self, y: Array) -> Array:
        return np.zeros(len(self.rows), y.dtype)

    def _row_maxima(self, entries: Array) -> Array:
        maxima = np.zeros(self.places.shape[0])
        np.maximum.at(maxima, self.rows, entries)
        return maxima

    def _groups(self, wanted: Array | None, size: int) -> Iterable[tuple[Index, ...]]:
        for group in self.groups:
            if len(at := group if wanted is None else group[wanted[group]]):
                yield at, self.rows[at], self.columns[at]


differenced_jacobian = FullPattern().differenced
