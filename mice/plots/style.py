"""What all plots share: colours that colour-blind readers can tell apart, axes and labels."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours: blue, vermilion, green, purple, orange, sky blue, black, yellow.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "s", "D", "^", "v", "P", "X", "*")
OBSERVED = PALETTE[0]
IMPUTED = PALETTE[1]
NEUTRAL = "#666666"


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.0)) -> "Axes":
    """The caller's axes, or those of a new figure of `size` inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    _, new = pyplot.subplots(figsize=size, layout="constrained")
    new.spines[["top", "right"]].set_visible(False)
    return new


def plain_text(label: object) -> str:
    """A user's label as text that matplotlib draws as it is, and not as mathematics."""
    return str(label).replace("$", r"\$")


def short_label(name: object, most: int = 30) -> str:
    text, half = str(name), most // 2
    cut = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"
    return plain_text(text if len(text) <= most else cut)
