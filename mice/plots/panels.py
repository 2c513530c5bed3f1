"""Grids of small plots, one for each column."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mice.errors import MiceError
from mice.plots.style import short_label

_PANEL = (3.0, 2.2)
_TITLE = 28  # characters that fit above a panel
_LONE = (6.0, 4.0)
_PAD = 0.5  # in font sizes
_LEGEND = 0.3  # inches


def new_panels(count: int, across: int | None = None, figure: Figure | None = None) -> list[Axes]:
    """`count` axes on `figure`, or on a new one of pyplot's. The figure grows with them."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    across = min(count, across or (2 if count == 4 else 3 if count <= 9 else 5))
    down = math.ceil(count / across)
    width, height = _LONE if count == 1 else (_PANEL[0] * across, _PANEL[1] * down + 0.5)
    figure.set_size_inches(max(width, _LONE[0]), height)
    # The constrained layout measures every label twice, which is half of the time to draw.
    figure.set_layout_engine("tight", pad=_PAD)
    grid = figure.add_gridspec(down, across)
    axes = [figure.add_subplot(grid[place]) for place in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=10 if count == 1 else 8)
        for spine in ax.spines.values():  # the axis has the same ticks, and is measured anyway
            spine.set_in_layout(False)
        if count > 1:
            ax.locator_params(nbins=4)
    return axes


def panels_or_new(ax: Any, count: int, across: int | None = None) -> list[Axes]:
    """The caller's axes, one or several, or else new ones."""
    if ax is None:
        return new_panels(count, across)
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if len(axes) < count or not all(isinstance(each, Axes) for each in axes):
        raise MiceError(
            f"This plot has {count} panel(s), so ax must hold that many matplotlib axes; got "
            f"{len(axes)}. Pass more, name fewer columns, or leave ax out."
        )
    return axes[:count]


def finish(axes: Sequence[Axes], handles: Iterable[Any] = (), *, own_figure: bool) -> Any:
    """Add the legend, and return the one axes or an array of them."""
    if handles := list(handles):
        style: dict[str, Any] = {"handles": handles, "frameon": False, "fontsize": 9}
        if own_figure:
            figure: Any = axes[0].figure
            figure.legend(loc="lower center", ncols=len(handles), borderaxespad=0.2, **style)
            figure.get_layout_engine().set(rect=(0, _LEGEND / figure.get_figheight(), 1, 1))
        else:
            axes[0].legend(**style)
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def set_title(ax: Axes, name: object, suffix: str = "") -> None:
    label = short_label(name, _TITLE)
    lines = f"{label}\n{suffix.lstrip(': ')}" if len(label + suffix) > _TITLE else label + suffix
    ax.set_title(lines, fontsize=10, loc="left", y=1)  # a given height saves a search for one


def show_dates(axis: Any) -> None:
    """Label an axis that counts days since 1970."""
    axis.set_major_locator(MaxNLocator(3))
    axis.set_major_formatter(FuncFormatter(lambda day, _: str(np.datetime64(round(day), "D"))))


def thinned(count: int, most: int) -> Any:
    """At most `most` of `count` positions. A regular stride could hit a period in the rows."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
