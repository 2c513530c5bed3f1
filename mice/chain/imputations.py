"""The result of imputing: the data once, and the cells that fill its gaps."""

import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from mice.arrays import Cells, Ints
from mice.chain.events import NOTE, Event, event_table
from mice.chain.options import FrameFunction, Options
from mice.chain.plan import Plan
from mice.chain.rules import Rule
from mice.chain.sampler import ChainState
from mice.chain.traces import Traces
from mice.data.frames import cells_of, frame_of, private_copy, with_cells
from mice.display import Printable, Summary, plural
from mice.errors import MiceError, require_count

if TYPE_CHECKING:
    from mice.analysis.fits import Fits
    from mice.diagnostics.convergence import Convergence
    from mice.diagnostics.overimputation import Overimputation
    from mice.plots.imputations import ImputationPlots


@dataclass(frozen=True, eq=False)
class Filled:
    """One column's gaps, and what each table holds there."""

    rows: Ints
    tables: Sequence[Cells]


@dataclass(frozen=True, eq=False)
class Run:
    """How imputations were made: enough to check the chains, and to go on with them."""

    options: Options
    seed: int
    chains: tuple[ChainState, ...]
    traces: Traces
    new_columns: tuple[Hashable, ...] = ()  # derived, and not in the table as it was given


@dataclass(frozen=True, eq=False, repr=False)
class Imputations(Printable):
    """m completed tables. `imp[i]` and iteration build each as an independent DataFrame.

    Attributes
    ----------
    plan
        What was done to each column.
    filled
        For each column that was filled in, its gaps' row positions and each table's values.
    run
        The options, seed and chains; None if the imputations were made elsewhere.
    """

    _data: pd.DataFrame
    filled: Mapping[Hashable, Filled]
    m: int
    plan: Plan
    _events: Sequence[Event] = ()
    run: Run | None = None
    assigned: tuple[tuple[Hashable, Rule], ...] = ()

    def __len__(self) -> int:
        return self.m

    def __getitem__(self, number: int) -> pd.DataFrame:
        if not hasattr(number, "__index__"):
            raise MiceError(
                f"Imputations are numbered from 0 to {self.m - 1}; got {number!r}. For one "
                "table's column, write imp[0][name]."
            )
        if not -self.m <= operator.index(number) < self.m:
            raise IndexError(f"There are {self.m} imputations, numbered from 0; got {number}.")
        columns = (self.column(name, number) for name in self._data)
        frame = frame_of(columns, self._data.columns.copy(), self._data.index.copy())
        frame.attrs = self._data.attrs
        return frame

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (self[number] for number in range(self.m))

    def column(self, name: Hashable, number: int) -> Cells:
        """One column of one completed table, as an array of its own."""
        series, filled = self._data[name], self.filled.get(name)
        if filled is None:
            return cells_of(series).copy()
        cells = filled.tables[number]
        if series.dtype != cells.dtype:  # the completed column needs no nullable dtype
            series = series.bfill().ffill() if series.notna().any() else pd.Series(cells)
            series = series.astype(cells.dtype)
        return with_cells(cells_of(series), filled.rows, cells)

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the incomplete table."""
        return private_copy(self._data)

    @property
    def events(self) -> pd.DataFrame:
        """Everything unusual in the run: column, event, detail, chain and sweep."""
        return event_table(self._events)

    @property
    def iterations(self) -> int | None:
        """The number of sweeps that each chain ran."""
        return None if self.run is None else self.run.chains[0].sweeps

    @property
    def seed(self) -> int | None:
        return None if self.run is None else self.run.seed

    @property
    def shifted(self) -> pd.DataFrame:
        """For each shift, the marginal difference between imputed and observed cells."""
        from mice.mnar.marginal import marginal_differences

        return marginal_differences(self)

    def analyze(self, model: Any, family: str = "gaussian", **options: Any) -> "Fits":
        """Fit a formula, or a function of one table, to each table.

        See `mice.analysis.runner.analyze_imputations` for the options.
        """
        from mice.analysis.runner import analyze_imputations

        return analyze_imputations(self, model, family, **options)

    def extend(
        self, m: int = 0, iterations: int = 0, *, n_jobs: Any = "auto", progress: Any = "auto"
    ) -> Imputations:
        """New imputations with `m` more chains, and `iterations` more sweeps in every chain.

        They equal those of one run of that size with the same seed.
        """
        from mice.chain.imputing import run

        m, iterations = require_count("m", m, 0), require_count("iterations", iterations, 0)
        if self.run is None or self.iterations is None:
            raise MiceError("Imputations that were made elsewhere have no chains to extend.")
        if m == iterations == 0:
            raise MiceError("Say what to add: imp.extend(m=10), imp.extend(iterations=10) or both.")
        frame = given_frame(self)
        chains, sweeps = list(self.run.chains), self.iterations + iterations
        extended = run(
            frame, self.run.options, self.run.seed, chains, self.m + m, sweeps, n_jobs, progress
        )
        return extended.assign({name: rule.function for name, rule in self.assigned})

    def assign(
        self, columns: Mapping[Hashable, FrameFunction] | None = None, /, **named: FrameFunction
    ) -> Imputations:
        """New imputations with more columns, each computed from every completed table.

        For example, ``imp.assign(obese=lambda d: d.bmi >= 30)``. Later ones may use earlier ones.
        """
        from mice.chain.assigning import assign_column

        result = self
        for name, function in [*(columns or {}).items(), *named.items()]:
            result = assign_column(result, name, function)
        return result

    def to_long(
        self, *, include_original: bool = True, imputation: str = ".imp", row: str = ".id"
    ) -> pd.DataFrame:
        """All tables, stacked. See `mice.chain.long.to_long`."""
        from mice.chain.long import to_long

        return to_long(self, include_original, imputation, row)

    def export(self, path: Any, **options: Any) -> Any:
        """Write the tables in the format that the extension names. See `mice.io.export.export`."""
        from mice.io.export import export

        return export(self, path, **options)

    def save(self, path: Any) -> None:
        """Write everything to one file, which `mice.load` reads."""
        from mice.io.archive import save

        save(self, path)

    def convergence(self) -> "Convergence":
        """R-hat, autocorrelation and drift of the chains, with a verdict."""
        from mice.diagnostics.convergence import convergence

        return convergence(self)

    def overimpute(self, columns: Any = None, **options: Any) -> "Overimputation":
        """Hide observed cells, impute them, and report how well they were predicted."""
        from mice.diagnostics.overimputation import overimpute

        return overimpute(self, columns, **options)

    def table_one(self, by: Hashable | None = None, **options: Any) -> Any:
        """Pooled means, SDs and percentages, with the share imputed."""
        from mice.diagnostics.table_one import table_one

        return table_one(self, by, **options)

    def correlations(self, columns: Any = None, **options: Any) -> Any:
        """Pooled correlations. See `mice.analysis.correlations.correlations`."""
        from mice.analysis.correlations import correlations

        return correlations(self, columns, **options)

    def kaplan_meier(self, formula: str, **options: Any) -> Any:
        """Pooled survival curves. See `mice.analysis.survival.kaplan_meier`."""
        from mice.analysis.survival import kaplan_meier

        return kaplan_meier(self, formula, **options)

    @property
    def plot(self) -> "ImputationPlots":
        """`.trace()`, `.density()`, `.strip()`, `.scatter()` and `.categories()`."""
        from mice.plots.imputations import ImputationPlots

        return ImputationPlots(self)

    def summary(self) -> Summary:
        rows, columns = self._data.shape
        cells = sum(len(filled.rows) for filled in self.filled.values())
        line = (
            f"{plural(self.m, 'imputation')} of {plural(cells, 'cell')} in a table of "
            f"{plural(rows, 'row')} and {plural(columns, 'column')}"
        )
        if self.iterations is not None:
            line += f"; {plural(self.iterations, 'sweep')}, seed {self.seed}"
        unusual = sum(event.event != NOTE for event in self._events)
        warned = [f"{plural(unusual, 'warning')}: see .events."] if unusual else []
        effects: list[str | pd.DataFrame] = []
        if self.run is not None and self.run.options.shift:
            effects = ["Shifts are conditional on the predictors; on average:", self.shifted]
        return Summary((f"{line}.", *self.plan.summary().parts, *effects, *warned))


def given_frame(imp: Imputations) -> pd.DataFrame:
    """The table as it was passed to `mice.impute`, without the columns that were added since."""
    added = [*(imp.run.new_columns if imp.run else ()), *(name for name, _ in imp.assigned)]
    return imp.data.drop(columns=added) if added else imp.data
