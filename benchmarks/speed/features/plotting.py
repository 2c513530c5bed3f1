"""Each plot, drawn and written to a PNG file of the same size as the peer's."""

from functools import partial

import matplotlib
import numpy as np
from matplotlib import pyplot

import mice
from benchmarks.speed.features.case import FORMULA, Case

WIDTH, HEIGHT, DPI = 900, 700, 100


def plots(setting):
    matplotlib.use("agg")
    imp, file = setting.imp, setting.folder / "plot.png"

    def save(draw):
        figure = np.ravel(draw())[0].figure
        figure.set_size_inches(WIDTH / DPI, HEIGHT / DPI)
        figure.savefig(file, dpi=DPI)
        pyplot.close(figure)

    cases = {
        "density": (imp.plot.density, "print(densityplot(imp))"),
        "strip": (imp.plot.strip, "print(stripplot(imp))"),
        "scatter": (partial(imp.plot.scatter, "v5", "v9"), "print(xyplot(imp, v9 ~ v5))"),
        "trace": (imp.plot.trace, "print(plot(imp, layout = c(4, 5)))"),
        "patterns": (lambda: mice.patterns(setting.plain).plot(), "md.pattern(data)"),
        "categories": (imp.plot.categories, None),
        "forest": (imp.analyze(FORMULA).pool().plot, None),
    }
    for name, (draw, call) in cases.items():
        peer = ("R mice", f"to_png({call}, {WIDTH}, {HEIGHT})") if call else ()
        yield Case(f"plot, {name}", partial(save, draw), *peer)
