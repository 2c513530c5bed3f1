"""Single panels that set imputed beside observed values."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.ndimage import gaussian_filter1d

from mice.arrays import Floats
from mice.diagnostics.variables import Variable, present, tidy_level
from mice.plots.panels import set_title, show_dates, thinned
from mice.plots.style import IMPUTED, OBSERVED, short_label

_BINS = 256
_MOST_CURVES = 30
_LEAST_FOR_CURVE = 10
_MOST_STRIPS = 10
_POINTS_PER_STRIP = 300
_SCATTERED = 2500
_MOST_LEVELS = 10


def draw_density(ax: Axes, variable: Variable) -> None:
    """All curves share one bandwidth, so that equal distributions look equal."""
    _title(ax, variable)
    observed, imputed = variable.observed, present(variable.imputed)
    parts = [part for part in (observed, imputed) if len(part)]
    if not parts:
        return
    samples = [part[thinned(len(part), 100_000)] for part in parts]
    # A few far outliers in a large table would squeeze the rest into one bin.
    ends = np.array([np.quantile(sample, [0.001, 0.999], method="nearest") for sample in samples])
    low, high = ends.min(), ends.max()
    quartiles = np.quantile(samples[0], [0.25, 0.75])
    spread = min(samples[0].std(), np.ptp(quartiles) / 1.34 or np.inf) or (high - low) or 1.0
    size = min(len(parts[0]), max(len(variable.rows), 5 * _LEAST_FOR_CURVE))
    bandwidth = max(0.9 * spread * size**-0.2, (high - low) / 150)
    span = (low - 3 * bandwidth, high + 3 * bandwidth)
    width = (span[1] - span[0]) / _BINS
    grid = span[0] + width * (np.arange(_BINS) + 0.5)

    def curve(values: Floats) -> Floats:
        counts = np.histogram(values - span[0], _BINS, (0, span[1] - span[0]))[0]
        shares = counts / max(len(values), 1) / width
        smooth: Floats = gaussian_filter1d(shares, bandwidth / width, mode="constant")
        return smooth

    if len(variable.rows) >= _LEAST_FOR_CURVE:
        lines = [np.c_[grid, curve(present(each))][::2] for each in variable.imputed[:_MOST_CURVES]]
        ax.add_collection(LineCollection(lines, colors=IMPUTED, linewidths=0.6, alpha=0.35))
    ax.fill_between(grid, curve(observed), color=OBSERVED, alpha=0.12, linewidth=0)
    ax.plot(grid, curve(observed), color=OBSERVED, linewidth=2)
    ax.plot(grid, curve(imputed), color=IMPUTED, linewidth=1.6, linestyle="--")
    ax.set(yticks=[], ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(4))
    if variable.is_date:
        show_dates(ax.xaxis)


def draw_strip(ax: Axes, variable: Variable) -> None:
    _title(ax, variable)
    rng, tables = np.random.default_rng(0), variable.imputed[:_MOST_STRIPS]
    for place, values in enumerate([variable.observed, *map(present, tables)]):
        shown = _jittered(variable, values[thinned(len(values), _POINTS_PER_STRIP)], rng)
        _points(ax, place + rng.uniform(-0.3, 0.3, len(shown)), shown, imputed=place > 0, size=7)
    ax.set_xticks(range(len(tables) + 1), ["obs.", *map(str, range(len(tables)))])
    ax.set_xlabel("Imputation", fontsize=8)
    _scale(ax.yaxis, variable)


def draw_scatter(ax: Axes, x: Variable, y: Variable, numbers: list[int]) -> None:
    rng = np.random.default_rng(0)
    both = np.flatnonzero(~np.isnan(x.values + y.values))
    both = both[thinned(len(both), _SCATTERED)]
    _points(ax, _jittered(x, x.values[both], rng), _jittered(y, y.values[both], rng), imputed=False)
    filled = np.union1d(x.rows, y.rows)
    filled = filled[thinned(len(filled), max(1, _SCATTERED // (2 * len(numbers))))]
    across, up = (
        _jittered(each, np.concatenate([each.completed(n)[filled] for n in numbers]), rng)
        for each in (x, y)
    )
    _points(ax, across, up, imputed=True)
    ax.set(xlabel=short_label(x.name, 60), ylabel=short_label(y.name, 40))
    _scale(ax.xaxis, x)
    _scale(ax.yaxis, y)


def draw_categories(ax: Axes, variable: Variable) -> None:
    _title(ax, variable)
    labels = [short_label(tidy_level(level), 16) for level in variable.levels]
    tables = [variable.observed, *map(present, variable.imputed)]
    counts = np.array([np.bincount(t.astype(np.intp), minlength=len(labels)) for t in tables])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    if len(labels) > _MOST_LEVELS:
        common = np.argsort(-(shares[0] + shares[1:].mean(axis=0)), kind="stable")
        kept, rest = np.sort(common[: _MOST_LEVELS - 1]), common[_MOST_LEVELS - 1 :]
        shares = np.c_[shares[:, kept], shares[:, rest].sum(axis=1)]
        labels = [*(labels[code] for code in kept), f"{len(rest)} others"]
    places, mean = np.arange(len(labels)), shares[1:].mean(axis=0)
    ax.barh(places - 0.2, shares[0], 0.38, color=OBSERVED)
    ax.barh(places + 0.2, mean, 0.38, color=IMPUTED, hatch="///", edgecolor="white", linewidth=0)
    ax.hlines(places + 0.2, shares[1:].min(axis=0), shares[1:].max(axis=0), "black", linewidth=1)
    ax.set_yticks(places, labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1.0))


def _title(ax: Axes, variable: Variable) -> None:
    set_title(ax, variable.name, f" ({len(variable.rows):,} imputed)")


def _points(ax: Axes, x: Floats, y: Floats, *, imputed: bool, size: float = 14) -> None:
    alpha = 0.8 if len(x) < 150 else 0.5
    if imputed:
        ax.scatter(x, y, s=size, marker="x", color=IMPUTED, linewidths=0.7, alpha=alpha)
    else:
        ax.scatter(x, y, s=size, marker="o", color=OBSERVED, linewidths=0, alpha=alpha)


def _jittered(variable: Variable, values: Floats, rng: np.random.Generator) -> Floats:
    return values + rng.uniform(-0.25, 0.25, len(values)) if variable.levels else values


def _scale(axis: Axis, variable: Variable) -> None:
    if variable.is_date:
        show_dates(axis)
    elif variable.levels:
        codes = range(0, len(variable.levels), -(-len(variable.levels) // _MOST_LEVELS))
        labels = [short_label(tidy_level(variable.levels[code]), 12) for code in codes]
        axis.set_ticks(codes, labels)
