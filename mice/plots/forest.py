"""A forest plot: one row per coefficient, with its interval."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mice.plots.style import NEUTRAL, PALETTE, axes_or_new, short_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LABEL = 48


def forest(table: pd.DataFrame, name: str, alpha: float, ratios: bool, ax: "Axes | None") -> "Axes":
    from matplotlib import ticker

    ax = axes_or_new(ax, (7.5, 1.1 + 0.3 * len(table)))
    rows = np.arange(len(table))
    estimate, low, high = (table[c].to_numpy() for c in ("estimate", "conf_low", "conf_high"))
    ax.axvline(float(ratios), color=NEUTRAL, linewidth=0.8, linestyle="--")
    ax.hlines(rows, low, high, color=PALETTE[0], linewidth=1.8)
    ax.plot(estimate, rows, "s", color=PALETTE[0], markersize=5)
    if ratios:
        ax.set_xscale("log")
        decades = np.log10(ax.get_xlim()[1] / ax.get_xlim()[0])
        steps = ticker.LogLocator(subs=(1, 2, 5) if decades < 3 else (1,))
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6) if decades < 0.9 else steps)
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_locator(ticker.NullLocator())
    ax.set_yticks(rows, [short_label(term, _LONGEST_LABEL) for term in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlabel(f"{name.capitalize()} with {100 * (1 - alpha):g}% interval")
    figures = ax.secondary_yaxis("right")
    figures.set_ticks(rows, [_figures(*row) for row in zip(estimate, low, high, strict=True)])
    figures.spines["right"].set_visible(False)
    for side in (ax, figures):
        side.tick_params(axis="y", length=0)
    return ax


def _figures(estimate: float, low: float, high: float) -> str:
    """With enough decimals to show two digits of the interval's width."""
    scale = min(high - low, 10 * abs(estimate) or np.inf)
    if not 1e-6 < scale < 1e6 or high - low > 1e6:
        return f"{estimate:.3g} ({low:.3g} to {high:.3g})"
    places = max(1 - int(np.floor(np.log10(scale))), 2 if scale < 100 else 0)
    return f"{estimate:.{places}f} ({low:.{places}f} to {high:.{places}f})"
