"""Finding exact linear relations among columns, such as a total beside its items, or a copy."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Floats, Ints, Mask
from mice.chain.lean import thinned
from mice.models.linear import ridge_factor

_SEARCH_ROWS = 1500
_MOST_MEMBERS = 120
# A relation must hold on this many more rows than it has terms, and each term must vary in some.
_SPARE_ROWS = 8
_LEAST_VARYING = 5
_EXACT = 1e-5


@dataclass(frozen=True, eq=False)
class Relations:
    """Columns tied by `matrix @ [members..., 1] = 0`, in encoded values. Totals come first."""

    members: tuple[Hashable, ...]
    totals: frozenset[Hashable]
    matrix: Floats

    def sparing(self, names: Collection[Hashable]) -> Relations:
        """The same relations, in which these members are the last to be deduced."""
        order = sorted(range(len(self.members)), key=lambda member: self.members[member] in names)
        members = tuple(self.members[member] for member in order)
        return Relations(members, self.totals, self.matrix[:, [*order, -1]])

    def gaps_in(self, values: Mapping[Hashable, Floats]) -> Mask:
        """Which members are missing, with one row for each row of the table."""
        return np.isnan(np.array([values[name] for name in self.members])).T

    def solve(self, missing: Mask) -> dict[int, Floats]:
        """For a pattern of gaps: the members to deduce, each with its weights on the others."""
        reduced, pivots = self.matrix.copy(), {}
        unused = list(range(len(reduced)))
        for member in np.flatnonzero(missing).tolist():
            row = max(unused, key=lambda row: abs(reduced[row, member]), default=None)
            if row is None or abs(reduced[row, member]) < _EXACT:
                continue
            unused.remove(row)
            equation = reduced[row] / reduced[row, member]
            reduced -= np.outer(reduced[:, member], equation)
            reduced[row], pivots[member] = equation, row
        weights = {member: -reduced[row] for member, row in pivots.items()}
        for member, row_weights in weights.items():
            row_weights[member] = 0
            row_weights[:-1][np.abs(row_weights[:-1]) < _EXACT] = 0
        return weights


def find_relations(names: list[Hashable], values: Mapping[Hashable, Floats]) -> list[Relations]:
    """The groups of related columns among `names`. `values` are encoded, with NaN for gaps."""
    if len(names) < 2:
        return []
    step = 1 + len(values[names[0]]) // _SEARCH_ROWS
    sample = np.array([thinned(values, name, step) for name in names])
    present = ~np.isnan(sample)
    sample[~present] = 0
    bits = np.packbits(present, axis=1)
    filled = (sample - (sample.sum(axis=1) / present.sum(axis=1).clip(1))[:, None]) * present
    filled /= np.sqrt((filled**2).sum(axis=1)).clip(1e-12)[:, None]
    precision = np.linalg.inv(filled @ filled.T + 0.01 * np.eye(len(names)))
    inflation = precision.diagonal()

    equations, independent = [], np.ones(len(names), dtype=bool)
    for target in np.flatnonzero(inflation > 1.15).tolist():
        independent[target] = False
        closest = np.argsort(-np.abs(precision[target]) / np.sqrt(inflation))
        terms = _exact_terms(sample, bits, target, closest[independent[closest]])
        equation = None if terms is None else _confirm(names, values, target, terms)
        if equation is None:
            independent[target] = True
        else:
            equations.append(equation)
    return _group(names, equations)


def _exact_terms(sample: Floats, present: Any, target: int, closest: Ints) -> Ints | None:
    """Of the closest columns, those that fit the target exactly. `present` holds packed bits."""
    complete = np.bitwise_and.accumulate(present[closest[:_MOST_MEMBERS]] & present[target])
    counts = np.bitwise_count(complete).sum(axis=1)
    usable = int((counts > np.arange(len(complete)) + 1 + _SPARE_ROWS).sum())
    if usable == 0:
        return None
    rows = np.flatnonzero(np.unpackbits(complete[usable - 1]))[: 3 * usable + 500]
    joint = np.vstack([np.ones(len(rows)), sample[[*closest[:usable], target]].take(rows, axis=1)])
    explained = ridge_factor(joint @ joint.T, 1e-12 * len(rows))[-1] ** 2
    unexplained = explained[::-1].cumsum()[::-1][1:]
    exact = np.flatnonzero(unexplained < 1e-9 * len(rows))
    if len(exact) == 0 or exact[0] == 0:
        return None
    coef = np.linalg.lstsq(joint[: exact[0] + 1].T, joint[-1], rcond=1e-6)[0][1:]
    terms: Ints = closest[: exact[0]][np.abs(coef) > _EXACT]
    return terms


def _confirm(
    names: list[Hashable], values: Mapping[Hashable, Floats], target: int, terms: Ints
) -> Floats | None:
    """The relation's equation, if it holds on every row that can test it."""
    members = np.array([values[names[member]] for member in (*terms, target)])
    members = members[:, ~np.isnan(members).any(axis=0)]
    varying = (members != np.median(members, axis=1)[:, None]).sum(axis=1)
    if varying[-1] < _LEAST_VARYING or (len(terms) == 1 and varying[0] < _LEAST_VARYING):
        return None
    X = np.vstack([members[:-1], np.ones(members.shape[1])]).T
    coef = np.linalg.lstsq(X, members[-1], rcond=1e-6)[0]
    if np.abs(X @ coef - members[-1]).max() > _EXACT:
        return None
    equation = np.zeros(len(names) + 1)
    equation[[*terms, -1]], equation[target] = coef, -1
    return equation


def _group(names: list[Hashable], equations: list[Floats]) -> list[Relations]:
    groups: list[Floats] = []
    for equation in equations:
        linked = [bool((group[:, :-1] * equation[:-1]).any()) for group in groups]
        merged = np.vstack([*(g for g, link in zip(groups, linked, strict=True) if link), equation])
        groups = [*(g for g, link in zip(groups, linked, strict=True) if not link), merged]
    found = []
    for group in groups:
        totals = {_total(equation[:-1]) for equation in group}
        involved = np.flatnonzero(group[:, :-1].any(axis=0)).tolist()
        members = sorted(involved, key=lambda member: member not in totals)
        found.append(
            Relations(
                tuple(names[member] for member in members),
                frozenset(names[member] for member in totals),
                group[:, [*members, -1]],
            )
        )
    return found


def _total(equation: Floats) -> int:
    """The member that stands alone on its side of the equation or, failing that, weighs most."""
    sides = [np.flatnonzero(equation < 0), np.flatnonzero(equation > 0)]
    alone = [int(side[0]) for side in sides if len(side) == 1]
    return alone[0] if alone else int(np.abs(equation).argmax())
