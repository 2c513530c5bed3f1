"""`Imputations.plot`: the chains, and imputed beside observed values."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mice.chain.imputations import Imputations
from mice.chain.traces import Traces
from mice.data.column import CATEGORICAL, MODELLED, Kind
from mice.data.frames import require_columns
from mice.diagnostics.convergence import require_run
from mice.diagnostics.variables import Variable, imputed_names, read_variable
from mice.errors import MiceError, require_choice
from mice.plots import distributions
from mice.plots.panels import finish, panels_or_new, set_title
from mice.plots.style import IMPUTED, OBSERVED, PALETTE, short_label

MOST_COLUMNS = 30
_MOST_CHAINS = 30
_STATISTICS = {"mean": "mean", "sd": "SD", "correlation": "correlation"}


class ImputationPlots:
    """Each plot takes `ax`, and returns the axes: one, or an array if there are several panels.

    Without `columns`, a plot shows the 30 columns with the most gaps that it suits.
    """

    def __init__(self, imp: Imputations) -> None:
        self._imp = imp

    def trace(
        self,
        columns: Any = None,
        *,
        statistics: str | Sequence[str] = ("mean", "sd"),
        ax: Any = None,
    ) -> Any:
        """Each chain's statistics of the imputed cells, sweep by sweep. They should intermingle.

        `statistics` are any of "mean", "sd" and "correlation" (between incomplete columns).
        """
        traces = require_run(self._imp).traces
        wanted = [statistics] if isinstance(statistics, str) else list(statistics)
        for statistic in wanted:
            require_choice("statistic", statistic, _STATISTICS)
        names = imputed_names(self._imp, columns)
        shown = names if columns is not None else most_incomplete(self._imp, names)
        places = trace_places(traces, shown, wanted)
        if not places:
            raise MiceError(
                "There is no such trace. Chains follow the columns that they fill, and the "
                "correlations between two of them."
            )
        paired = {"mean", "sd"} <= {*wanted}
        across = (2 if len(places) <= 6 else 4 if len(places) <= 24 else 6) if paired else None
        axes = panels_or_new(ax, len(places), across)
        for each, place in zip(axes, places, strict=True):
            draw_trace(each, traces, place)
        if ax is None:
            _say_if_cut(axes[0], len(shown) < len(names))
        return finish(axes, own_figure=ax is None)

    def density(self, columns: Any = None, *, ax: Any = None) -> Any:
        """Smoothed distributions of the observed numbers, and of each table's imputed ones."""
        return self._each(columns, ax, {Kind.NUMERIC}, distributions.draw_density, density_legend())

    def strip(self, columns: Any = None, *, ax: Any = None) -> Any:
        """The values themselves, for ten tables; at most 300 in a strip. Best with few gaps."""
        kinds = {Kind.NUMERIC} if columns is None else MODELLED
        return self._each(columns, ax, kinds, distributions.draw_strip, _points_legend())

    def categories(self, columns: Any = None, *, ax: Any = None) -> Any:
        """Each level's share of the observed and of the imputed cells, with its range.

        Numeric columns that are named count as levels.
        """
        return self._each(columns, ax, CATEGORICAL, distributions.draw_categories, shares_legend())

    def scatter(
        self,
        x: Hashable,
        y: Hashable,
        *,
        imputations: int | Sequence[int] | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """`y` against `x`, with the rows marked in which either is imputed.

        `imputations` are the numbers of the tables to show; by default enough for there to be
        about as many imputed as observed points. Large tables are sampled.
        """
        imp, data = self._imp, self._imp.data
        require_columns(data, [x, y], "scatter")
        pair = [self._read(data[name], MODELLED) for name in (x, y)]
        filled = len(np.union1d(pair[0].rows, pair[1].rows))
        enough = range(min(len(imp), max(1, (len(data) - filled) // max(2 * filled, 1))))
        numbers = list(enough) if imputations is None else np.ravel(imputations).tolist()
        if not numbers or any(n not in range(len(imp)) or type(n) is not int for n in numbers):
            raise MiceError(
                f"imputations must be numbers from 0 to {len(imp) - 1}; got {imputations!r}."
            )
        axes = panels_or_new(ax, 1)
        distributions.draw_scatter(axes[0], pair[0], pair[1], numbers)
        tables = f"table {numbers[0]}" if len(numbers) == 1 else f"{len(numbers)} tables"
        finish(axes, _points_legend(f"Imputed ({tables})"), own_figure=ax is None)
        return axes[0]

    def _each(
        self,
        columns: Any,
        ax: Any,
        kinds: Iterable[Kind],
        draw: Callable[[Axes, Variable], None],
        legend: list[Any],
    ) -> Any:
        imp, data, kinds = self._imp, self._imp.data, frozenset(kinds)
        names, cut = imputed_names(imp, columns), False
        if columns is None:
            read = (read_variable(imp, data[name]) for name in _by_gaps(imp, names))
            found = list(islice((each for each in read if each.kind in kinds), MOST_COLUMNS + 1))
            variables = sorted(found[:MOST_COLUMNS], key=lambda each: names.index(each.name))
            cut = len(found) > MOST_COLUMNS
        else:
            variables = [self._read(data[name], kinds) for name in names]
        if not variables:
            raise MiceError(
                "No imputed column suits this plot. density() and strip() show numbers, and "
                "categories() shows levels."
            )
        axes = panels_or_new(ax, len(variables))
        for each, variable in zip(axes, variables, strict=True):
            draw(each, variable)
        if ax is None:
            _say_if_cut(axes[0], cut)
        return finish(axes, legend, own_figure=ax is None)

    def _read(self, series: Any, kinds: frozenset[Kind]) -> Variable:
        variable = read_variable(self._imp, series, as_levels=kinds == CATEGORICAL, insist=True)
        if variable.kind not in kinds:
            hint = "Use imp.plot.categories()." if variable.levels else "Name another column."
            raise MiceError(
                f"This plot cannot show {series.name!r}, as it is {variable.kind}. {hint}"
            )
        return variable


def most_incomplete(
    imp: Imputations, names: list[Hashable], most: int = MOST_COLUMNS
) -> list[Hashable]:
    kept = set(_by_gaps(imp, names)[:most])
    return [name for name in names if name in kept]


def trace_places(traces: Traces, names: list[Hashable], wanted: Sequence[str]) -> list[int]:
    """The positions of these columns' statistics: column by column, then the correlations."""
    own = {(s.column, s.name): k for k, s in enumerate(traces.statistics) if s.other is None}
    pairs = [
        place
        for place, each in enumerate(traces.statistics)
        if each.name == "correlation"
        and each.name in wanted
        and {each.column, each.other} & {*names}
    ]
    singles = [own[name, what] for name in names for what in wanted if (name, what) in own]
    return singles + pairs[:MOST_COLUMNS]


def draw_trace(ax: Axes, traces: Traces, place: int) -> None:
    statistic, values = traces.statistics[place], traces.values[:, :, place]
    sweeps, chains = np.arange(1, values.shape[1] + 1), values[:_MOST_CHAINS]
    colours = [PALETTE[number % 6] for number in range(len(chains))]
    if len(sweeps) == 1:
        ax.scatter(np.ones(len(chains)), chains[:, 0], c=colours, s=10)
        ax.set(xlim=(0, 2), xticks=[1])
    else:
        lines = [np.c_[sweeps, chain] for chain in chains]
        ax.add_collection(LineCollection(lines, colors=colours, linewidths=0.7, alpha=0.7))
        ax.plot(sweeps, values.mean(axis=0), color="black", linewidth=1.8)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if statistic.name == "correlation":
        pair = f"r({short_label(statistic.column, 14)}, {short_label(statistic.other, 14)})"
        ax.set_title(pair, fontsize=10, loc="left")
    else:
        set_title(ax, statistic.column, f": {_STATISTICS[statistic.name]}")
    ax.set_xlabel("Sweep", fontsize=8, labelpad=1)


def density_legend() -> list[Any]:
    return [
        Line2D([], [], color=OBSERVED, linewidth=2, label="Observed"),
        Line2D([], [], color=IMPUTED, linestyle="--", label="Imputed, all tables"),
        Line2D([], [], color=IMPUTED, linewidth=0.6, alpha=0.6, label="Imputed, each table"),
    ]


def shares_legend() -> list[Any]:
    return [
        Patch(facecolor=OBSERVED, label="Observed"),
        Patch(facecolor=IMPUTED, hatch="///", edgecolor="white", label="Imputed"),
        Line2D([], [], color="black", linewidth=1, label="Range over the tables"),
    ]


def _points_legend(imputed: str = "Imputed") -> list[Any]:
    return [
        Line2D([], [], color=OBSERVED, marker="o", linestyle="", label="Observed"),
        Line2D([], [], color=IMPUTED, marker="x", linestyle="", label=imputed),
    ]


def _by_gaps(imp: Imputations, names: list[Hashable]) -> list[Hashable]:
    return sorted(names, key=lambda name: -len(imp.filled[name].rows))


def _say_if_cut(ax: Axes, cut: bool) -> None:
    if cut:
        ax.figure.suptitle(
            f"The {MOST_COLUMNS} columns with the most gaps; name others to see them"
        )
