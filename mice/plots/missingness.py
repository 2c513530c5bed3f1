"""Pictures of where the gaps are. Figures grow with the columns, so that labels stay legible."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from mice.arrays import Floats
from mice.errors import MiceError, require_count
from mice.plots.style import IMPUTED, NEUTRAL, OBSERVED, axes_or_new, short_label

if TYPE_CHECKING:
    from mice.missingness.description import Description
    from mice.missingness.response import Patterns

_PRESENT = "#CFE5F3"
_GAPS = LinearSegmentedColormap.from_list("gaps", [_PRESENT, IMPUTED])
_INCHES_PER_LABEL = 0.14
_MOST_LABELS = 150
_MOST_BANDS = 250
_LONGEST_LABEL = 28


class MissingnessPlots:
    """The plots of a `Description`. Each takes and returns matplotlib axes."""

    def __init__(self, description: "Description") -> None:
        self._description = description

    def __call__(self, *, ax: Axes | None = None) -> Axes:
        return self.shares(ax=ax)

    def shares(self, *, ax: Axes | None = None) -> Axes:
        """The share missing in each column, the largest first."""
        shares = self._description.table["share_missing"].sort_values(
            ascending=False, kind="stable"
        )
        ax = axes_or_new(ax, (6.4, _extent(len(shares), least=3.0)))
        ax.barh(np.arange(len(shares)), shares, color=IMPUTED)
        _label(ax, "y", shares.index)
        ax.set(xlabel="Share missing", ylim=(len(shares) - 0.4, -0.6), xlim=(0, None))
        ax.xaxis.set_major_formatter(PercentFormatter(1.0))
        ax.grid(axis="x", color="0.9")
        ax.set_axisbelow(True)
        return ax

    def matrix(self, *, ax: Axes | None = None) -> Axes:
        """Every cell, in the table's own order. Long tables show shares in bands of rows."""
        indicators = self._description.patterns.indicators
        n, width = indicators.shape
        starts = np.linspace(0, n, min(n, _MOST_BANDS) + 1).astype(int)
        bands = np.add.reduceat(1 - indicators.to_numpy(), starts[:-1]) / np.diff(starts)[:, None]
        # A lone gap in a long table must still show.
        bands = np.where(bands > 0, 0.2 + 0.8 * bands, 0.0)
        ax = axes_or_new(ax, (_extent(width, least=6.4), 5.5))
        _image(ax, bands, cmap=_GAPS, vmin=0, vmax=1, extent=(-0.5, width - 0.5, n - 0.5, -0.5))
        _label(ax, "x", indicators.columns)
        ax.set_ylabel("Row")
        _legend(ax)
        return ax

    def patterns(self, *, most: int = 30, ax: Axes | None = None) -> Axes:
        """The `most` common patterns, with their counts."""
        return plot_patterns(self._description.patterns, most, ax)

    def coverage(self, *, ax: Axes | None = None) -> Axes:
        """The share of rows in which each pair of columns is observed."""
        coverage = self._description.coverage
        side = _extent(len(coverage), least=5.0)
        ax = axes_or_new(ax, (side + 1.2, side))
        image = _image(ax, coverage.to_numpy(), cmap="cividis", vmax=1)
        ax.figure.colorbar(image, ax=ax, label="Both observed", format=PercentFormatter(1.0))
        _label(ax, "x", coverage.columns)
        _label(ax, "y", coverage.index)
        return ax

    def flux(self, *, ax: Axes | None = None) -> Axes:
        """Outflux against influx. Columns low on the left help least in imputing the others."""
        table = self._description.table.dropna()
        if table.empty:
            raise MiceError("Influx and outflux need both observed and missing cells.")
        ax = axes_or_new(ax, (5.6, 5.2))
        ax.plot([0, 1], [1, 0], color=NEUTRAL, linestyle="--", linewidth=0.8)
        ax.scatter(table["influx"], table["outflux"], color=OBSERVED, s=18, zorder=3)
        # Columns whose labels would overlap share one, which the least useful of them leads.
        clusters: dict[tuple[float, float], list[str]] = {}
        for name, row in table.sort_values("outflux").iterrows():
            x, y = row["influx"], row["outflux"]
            near = ((u, v) for u, v in clusters if abs(x - u) < 0.3 and abs(y - v) < 0.035)
            clusters.setdefault(next(near, (x, y)), []).append(short_label(name, _LONGEST_LABEL))
        for spot, names in clusters.items():
            text = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
            ax.annotate(text, spot, (6, 0), textcoords="offset points", fontsize=8)
        ax.set(xlabel="Influx", ylabel="Outflux", xlim=(-0.03, 1.03), ylim=(-0.03, 1.05))
        return ax

    def predictors(self, *, ax: Axes | None = None) -> Axes:
        """Each column's correlation with the others' gaps. Dots mark Holm-adjusted p < 0.05."""
        found, names = self._description.predictors, list(self._description.table.index)
        if found.empty:
            raise MiceError("No column is observed both with and without another's gaps.")
        rows = {name: at for at, name in enumerate(dict.fromkeys(found["column"]))}
        columns = {name: at for at, name in enumerate(names)}
        y = np.array([rows[name] for name in found["column"]])
        x = np.array([columns[name] for name in found["predictor"]])
        grid = np.full((len(rows), len(columns)), np.nan)
        grid[y, x] = found["correlation"]
        ax = axes_or_new(
            ax, (_extent(len(columns), least=5.2) + 1.2, _extent(len(rows), least=3.2))
        )
        limit = max(float(np.nanmax(np.abs(grid))), 0.3)
        image = _image(ax, grid, cmap="RdBu_r", vmin=-limit, vmax=limit)
        ax.figure.colorbar(image, ax=ax, label="Correlation with a gap")
        clear = (found["p_adjusted"] < 0.05).to_numpy()
        ax.scatter(x[clear], y[clear], color="black", edgecolor="white", linewidth=0.6, s=16)
        _label(ax, "x", names)
        _label(ax, "y", rows)
        ax.set(xlabel="Predictor (dot: adjusted p < 0.05)", ylabel="Gaps in", facecolor="0.8")
        return ax


def plot_patterns(patterns: "Patterns", most: int, ax: Axes | None) -> Axes:
    table = patterns.table.head(require_count("most", most))
    height, width = table.shape
    ax = axes_or_new(ax, (_extent(width, least=6.4), max(3.0, 1.8 + 0.2 * min(height, 100))))
    edges = np.arange(width + 1) - 0.5, np.arange(height + 1) - 0.5
    ax.pcolormesh(*edges, 1 - table.to_numpy(), cmap=_GAPS, vmin=0, vmax=1, ec="white", lw=0.5)
    ax.set_ylim(height - 0.5, -0.5)
    _label(ax, "x", table.columns)
    _label(ax, "y", (f"{count:,}" for count in patterns.counts.head(height)))
    cut = f" ({height} of {len(patterns):,} patterns)" if height < len(patterns) else ""
    ax.set_ylabel(f"Rows{cut}")
    _legend(ax)
    return ax


def _extent(labels: int, least: float) -> float:
    return max(least, 1.5 + _INCHES_PER_LABEL * min(labels, _MOST_LABELS))


def _image(ax: Axes, values: Floats, **options: Any) -> Any:
    return ax.imshow(values, aspect="auto", interpolation="nearest", **options)


def _label(ax: Axes, axis: str, names: Iterable[object]) -> None:
    labels = [short_label(name, _LONGEST_LABEL) for name in names]
    every = -(-len(labels) // _MOST_LABELS)
    crowded = axis == "x" and len(labels) * max(map(len, labels)) > 55
    getattr(ax, f"set_{axis}ticks")(
        np.arange(len(labels))[::every],
        labels[::every],
        rotation=90 if crowded else 0,
        fontsize=8 if len(labels) > 15 else 10,
    )


def _legend(ax: Axes) -> None:
    handles = [Patch(color=_PRESENT, label="Observed"), Patch(color=IMPUTED, label="Missing")]
    ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
