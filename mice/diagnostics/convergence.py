"""Whether the chains have forgotten where they started."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Floats, Ints, Mask
from mice.chain.compiling import compile_program
from mice.chain.drift import drift
from mice.chain.imputations import Imputations, Run, given_frame
from mice.chain.specification import specify
from mice.chain.traces import Statistic
from mice.data.numbers import to_numbers
from mice.diagnostics.mixing import autocorrelation, bulk_r_hat, r_hat, r_hat_limit
from mice.diagnostics.variables import COMPUTED, labels_index, present
from mice.display import Printable, Summary, plural
from mice.errors import MiceError, listing

_MEASURES = ("r_hat", "autocorrelation", "drift", "frozen_chains")
_LEAST_SWEEPS = 5
# Only a chain's last sweep is kept, so it must forget its start but need not explore the whole
# distribution. At this R-hat, well under 1% of the start is left.
_TOLERATED_R_HAT = 1.2
_FALSE_ALARMS = 0.02
_RESOLUTION = 1e-6  # in SDs of the column
_MOST_PRINTED = 40

_PROBLEMS = {
    "frozen": (
        "Chains are frozen for {names}: their imputations no longer change, so they only reflect "
        "where they started. Usually a predictor is computed from the column; declare it with "
        "derived=, or leave it out with predictors=."
    ),
    "drifting": (
        "The imputations of {names} are still drifting. Run more sweeps with "
        "imp.extend(iterations={more})."
    ),
    "slow": (
        "The chains for {names} mix too slowly to be sure that they have forgotten their start. "
        "Run more sweeps with imp.extend(iterations={more})."
    ),
    "unchecked": (
        "It takes at least 5 sweeps to check the chains for {names}. Run more with "
        "imp.extend(iterations={more})."
    ),
}
_STATUSES = [*_PROBLEMS, "ok", "exact", "constant"]


@dataclass(frozen=True, eq=False, repr=False)
class Convergence(Printable):
    """What `Imputations.convergence` returns.

    Attributes
    ----------
    table
        One row per imputed column, with the worst of its statistics: ``r_hat``, the lag-1
        ``autocorrelation``, ``drift`` (above 1 is more than chance allows), the number of
        ``frozen_chains``, and a ``status``.
    details
        The same for each statistic: the mean and SD of a column's imputed cells, and the
        correlations between incomplete columns.
    r_hat_limit
        The R-hat above which this many chains of this length count as slow.
    """

    table: pd.DataFrame
    details: pd.DataFrame
    chains: int
    sweeps: int
    r_hat_limit: float

    @property
    def converged(self) -> bool:
        return not self.table["status"].isin(list(_PROBLEMS)).any()

    @property
    def verdict(self) -> str:
        """What was found and what to do about it, in words."""
        if self.table.empty:
            return "Nothing was imputed, so there is nothing to converge."
        if self._named("exact"):
            return "Converged: no imputation model rests on imputed cells, so one sweep is exact."
        run = f"{plural(self.chains, 'chain')} of {plural(self.sweeps, 'sweep')}"
        opening = "Not checked" if self._named("unchecked") else "Not converged"
        sentences = [
            f"Converged: {run} show no drift, slow mixing or freezing."
            if self.converged
            else f"{opening} in {run}."
        ]
        for status, text in _PROBLEMS.items():
            if names := self._named(status):
                sentences.append(text.format(names=names, more=max(20, 2 * self.sweeps)))
        if names := self._named("constant"):
            sentences.append(
                f"Every chain gives the same values to {names}, which is right only if other "
                "columns settle them."
            )
        return " ".join(sentences)

    def summary(self) -> Summary:
        if self.table["r_hat"].isna().all():
            return Summary((self.verdict,))
        table, notes = self.table, []
        if len(table) > _MOST_PRINTED:
            worst = table["status"].map(_STATUSES.index).to_numpy()
            table = table.iloc[np.lexsort((-table["r_hat"], worst))[:_MOST_PRINTED]]
            notes.append(f"These are the {_MOST_PRINTED} worst columns; .table has them all.")
        notes.append(
            f"Only each chain's last sweep is used, so R-hat need not reach 1.01; for a run of "
            f"this size the limit is {self.r_hat_limit:.2f}."
        )
        return Summary((self.verdict, table.round(2).rename_axis(None), *notes))

    def _named(self, status: str) -> str:
        return listing(self.table.index[self.table["status"] == status])


def convergence(imp: Imputations) -> Convergence:
    """Check the last 80% of the sweeps for drift, slow mixing and frozen chains."""
    run = require_run(imp)
    statistics, (chains, sweeps, count) = run.traces.statistics, run.traces.values.shape
    found: dict[str, Any] = {name: np.full(count, np.nan) for name in _MEASURES}
    found["frozen_chains"] = np.zeros(count, dtype=np.int64)
    limit = np.nan
    if count == 0 or sweeps < _LEAST_SWEEPS:
        exact = count == 0 or _one_pass_is_exact(imp, run)
        statuses = np.full(count, "exact" if exact else "unchecked")
    else:
        traces = _without_rounding_noise(imp.data, statistics, run.traces.values)
        late = traces[:, sweeps // 5 :]
        limit = r_hat_limit(_TOLERATED_R_HAT, chains, late.shape[1], _FALSE_ALARMS / count)
        found["r_hat"], found["autocorrelation"] = r_hat(late), autocorrelation(late)
        found["drift"] = drift(traces, cautious=True)
        found["frozen_chains"] = _frozen_chains(statistics, late)
        findings = {
            "frozen": found["frozen_chains"] > 0,
            "drifting": found["drift"] > 1,
            "slow": (bulk_r_hat(late) > limit) & ~_mostly_still(late),
            "constant": np.ptp(late, axis=(0, 1)) == 0,
        }
        statuses = np.select(list(findings.values()), list(findings), "ok")
    labels = pd.DataFrame(
        [(each.column, each.name, each.other) for each in statistics],
        columns=["column", "statistic", "with"],
        dtype=object,
    )
    details = pd.concat([labels, pd.DataFrame(found | {"status": statuses})], axis=1)
    table = _by_column(imp, statistics, np.column_stack(list(found.values())), statuses.tolist())
    return Convergence(table, details, chains, sweeps, limit)


def require_run(imp: Imputations) -> Run:
    if imp.run is None:
        raise MiceError(
            "These imputations were made elsewhere, so their chains and models are not known. "
            "Check them in the program that made them, or impute again with mice.impute(imp.data)."
        )
    return imp.run


def _one_pass_is_exact(imp: Imputations, run: Run) -> bool:
    options = run.options
    drawn = [name for name in imp.filled if imp.plan[name].method not in COMPUTED]
    # The usual case needs none of the user's functions, which a saved file does not hold.
    if not (options.analysis or options.only_if) and options.cluster is None and len(drawn) <= 1:
        return True
    return compile_program(specify(given_frame(imp), options)).one_pass_is_exact


def _without_rounding_noise(
    data: pd.DataFrame, statistics: tuple[Statistic, ...], traces: Floats
) -> Floats:
    """The traces in whole steps of a small unit, so that equal values compare as equal."""
    scales: dict[Hashable, float] = {}
    for name in {each.column for each in statistics}:
        numbers = to_numbers(data[name])
        known = np.empty(0) if numbers is None else present(numbers)
        scales[name] = (known.std() if len(known) else 0) or 1.0
    units = [1.0 if each.name == "correlation" else scales[each.column] for each in statistics]
    steps: Floats = np.rint((traces - traces[0, -1]) / (_RESOLUTION * np.array(units)))
    return steps


def _frozen_chains(statistics: tuple[Statistic, ...], traces: Floats) -> Ints:
    """For a column's mean and SD, the chains in which both stand still, if that is no accident."""
    chains, sweeps, _ = traces.shape
    frozen = np.zeros(len(statistics), dtype=np.intp)
    places: dict[Hashable, list[int]] = {}
    for place, each in enumerate(statistics):
        if each.name != "correlation":
            places.setdefault(each.column, []).append(place)
    for own in places.values():
        states = traces[:, :, own]
        still = (states == states[:, :1]).all(axis=(1, 2))
        # A few categorical gaps often repeat by chance: judge by how common each state is.
        shares = np.array([(states == state).all(axis=2).mean() for state in states[:, 0]])
        if still.all():
            frozen[own] = chains if (shares < 1).any() else 0
        else:
            frozen[own] = (still & (chains * len(places) * shares ** (sweeps - 1) < 1e-3)).sum()
    return frozen


def _mostly_still(traces: Floats) -> Mask:
    """R-hat says nothing about a statistic that nearly always has one value."""
    usual = np.median(traces, axis=(0, 1))
    mostly: Mask = (traces == usual).mean(axis=(0, 1)) > 0.8
    return mostly


def _by_column(
    imp: Imputations, statistics: tuple[Statistic, ...], numbers: Floats, statuses: list[str]
) -> pd.DataFrame:
    """A correlation counts for both of its columns, unless a column's own cells never vary."""
    own: dict[Hashable, list[int]] = {}
    paired: dict[Hashable, list[int]] = {}
    for place, each in enumerate(statistics):
        is_pair = each.name == "correlation"
        for name in (each.column, each.other) if is_pair else (each.column,):
            (paired if is_pair else own).setdefault(name, []).append(place)
    names = [name for name in imp.plan if name in own]
    largest, worst = np.empty((len(names), len(_MEASURES))), []
    for row, name in zip(largest, names, strict=True):
        constant = all(statuses[place] == "constant" for place in own[name])
        places = own[name] + ([] if constant else paired.get(name, []))
        row[:] = np.fmax.reduce(numbers[places])
        worst.append(min((statuses[place] for place in places), key=_STATUSES.index))
    table: dict[str, Any] = dict(zip(_MEASURES, largest.T, strict=True))
    table |= {"frozen_chains": table["frozen_chains"].astype(int), "status": np.array(worst, str)}
    return pd.DataFrame(table, labels_index(names, "column"))
