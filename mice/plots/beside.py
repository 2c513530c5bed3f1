"""Pooled estimates beside those from complete cases."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mice.plots.style import IMPUTED, NEUTRAL, OBSERVED, short_label


def draw_beside(ax: Axes, pooled: pd.DataFrame, complete: pd.DataFrame) -> None:
    """In units of each pooled standard error, so that terms on any scale share the axis."""
    rows, unit = np.arange(len(pooled)), pooled["std_error"].where(pooled["std_error"] > 0)
    tables = [
        ("Multiple imputation", pooled, -0.15, "s", IMPUTED),
        ("Complete cases", complete.reindex(pooled.index), 0.15, "o", OBSERVED),
    ]
    for label, table, offset, marker, colour in tables:
        ax.hlines(rows + offset, table["conf_low"] / unit, table["conf_high"] / unit, colour)
        ax.plot(table["estimate"] / unit, rows + offset, marker, color=colour, ms=5, label=label)
    ax.axvline(0, color=NEUTRAL, linewidth=0.8, linestyle="--")
    ax.set_yticks(rows, [short_label(term, 40) for term in pooled.index])
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Coefficient, in pooled standard errors")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=9)
