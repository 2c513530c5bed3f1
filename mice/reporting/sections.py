"""The report's sections, each as pieces of HTML. Figures stay out of pyplot's list."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mice.chain.events import NOTE
from mice.chain.imputations import Imputations, given_frame
from mice.data.column import MODELLED
from mice.diagnostics.convergence import Convergence
from mice.diagnostics.variables import (
    format_share,
    imputed_names,
    labels_index,
    present,
    read_variable,
)
from mice.display import format_number, plural
from mice.missingness.description import describe
from mice.missingness.response import patterns
from mice.plots import distributions
from mice.plots.beside import draw_beside
from mice.plots.imputations import (
    density_legend,
    draw_trace,
    most_incomplete,
    shares_legend,
    trace_places,
)
from mice.plots.panels import finish, new_panels
from mice.pooling.pooled import Pooled
from mice.reporting.complete_cases import CompleteCases
from mice.reporting.markup import image, paragraph, table

_MOST_TRACED = 6
_MOST_COMPARED = 30
_MOST_TERMS = 40
_MOST_PATTERNS = 15
_MOST_PATTERN_COLUMNS = 50
_MOST_LISTED = 12


def alerts(imp: Imputations, chains: Convergence | None) -> Iterator[str]:
    if chains is not None and not chains.converged:
        yield paragraph(chains.verdict, "alert")
    events = imp.events
    events = events[events["event"] != NOTE].drop_duplicates(["column", "detail"])
    for name, detail in events[["column", "detail"]].to_numpy()[:_MOST_LISTED]:
        yield paragraph(f"Column {name}: {detail}.", "alert")
    if len(events) > _MOST_LISTED:
        yield paragraph(f"{len(events) - _MOST_LISTED} more warnings are in .events.", "alert")


def results(pooled: Pooled, cases: CompleteCases) -> Iterator[str]:
    ratio = pooled.model.ratio_name if pooled.model else None
    own, level = pooled.table, f"{100 * (1 - pooled.alpha):g}%"
    yield paragraph(
        " ".join(line if line.endswith(".") else f"{line}." for line in pooled.heading)
        + f" Multiple imputation uses {plural(cases.analysed, 'row')}, of which {cases.rows:,} are "
        f"complete cases. Each {ratio or 'estimate'} is shown with its {level} interval."
    )
    columns = {"Multiple imputation": _intervals(own, ratio), "p": own["p_value"].map(_p_value)}
    columns["Missing information"] = own["fmi"].where(own["riv"] > 0, 0).map("{:.0%}".format)
    if cases.table is not None:
        columns["Complete cases"] = _intervals(cases.table, ratio)
        columns["p (complete)"] = cases.table["p_value"].map(_p_value)
    yield table(pd.DataFrame(columns, index=own.index).fillna(""), "Term")
    if cases.table is None:
        yield paragraph(f"Complete cases give no estimates. {cases.failure}", "note")
    else:
        if set(cases.table.index) != set(own.index):
            yield paragraph(
                "Some levels do not occur in the complete cases, so their reference level may "
                "differ.",
                "alert",
            )
        shown = own.drop(index="Intercept", errors="ignore") if len(own) > 1 else own
        figure = Figure((7.5, 1.3 + 0.36 * len(shown[:_MOST_TERMS])), layout="constrained")
        draw_beside(_only_axes(figure), shown[:_MOST_TERMS], cases.table)
        yield image(figure, "Pooled and complete-case estimates with their intervals")
    if (needed := pooled.recommended_m) > pooled.m:
        yield paragraph(
            f"For standard errors that vary by under 5% between seeds, use m = {needed} in place "
            f"of {pooled.m}.",
            "note",
        )


def missingness(imp: Imputations) -> Iterator[str]:
    frame = given_frame(imp)
    counts, rows = frame.isna().sum(), len(frame)
    incomplete = counts[counts > 0].sort_values(ascending=False, kind="stable")
    if incomplete.empty:
        yield paragraph("Nothing is missing.")
        return
    description = describe(frame)
    yield paragraph(
        f"{plural(rows, 'row')} and {plural(len(counts), 'column')}: "
        f"{format_share(description.share_missing)} of the cells are missing, and "
        f"{description.n_complete:,} of the rows have no gap."
    )
    clear = description.predictors[description.predictors["p_adjusted"] < 0.05]
    related = [
        clear["predictor"][[c == name for c in clear["column"]]] for name in incomplete.index
    ]
    columns = {
        "Missing": incomplete.map("{:,}".format),
        "Share": (incomplete / rows).map(format_share),
        "Gaps go with": [_listed(list(names)) or "no column clearly" for names in related],
    }
    yield table(pd.DataFrame(columns), "Column", ["Gaps go with"])
    shown = frame[list(incomplete.index[:_MOST_PATTERN_COLUMNS])]
    found = patterns(shown)
    figure = Figure(layout="constrained")
    found.plot(most=_MOST_PATTERNS, ax=_only_axes(figure))
    height = 2.0 + 0.2 * min(len(found), _MOST_PATTERNS)
    figure.set_size_inches(max(6.0, 1.5 + 0.16 * shown.shape[1]), height)
    yield image(figure, "The most common patterns of missing values")


def plan(imp: Imputations) -> Iterator[str]:
    rows = []
    for column in imp.plan.columns:
        unused = [name for name in imp.plan if name not in (column.name, *column.predictors)]
        predictors = _listed(list(column.predictors))
        if len(unused) < min(len(column.predictors), _MOST_LISTED):
            predictors = f"all but {_listed(unused)}" if unused else "all others"
        rows.append((column.kind, column.method, predictors, column.note))
    headings = ["Kind", "Method", "Predictors", "Note"]
    yield table(pd.DataFrame(rows, labels_index(imp.plan, ""), headings), "Column", headings)
    if imp.run is not None and imp.run.options.shift:
        yield paragraph("Shifts are conditional on the predictors. On average they give:")
        shifted = imp.shifted.reset_index("rows").rename(columns=str.capitalize)
        yield table(shifted, "Column", ["Rows", "Measure"])


def convergence(imp: Imputations, chains: Convergence | None) -> Iterator[str]:
    if imp.run is None or chains is None:
        yield paragraph("These imputations were made elsewhere, so their chains are not known.")
        return
    verdict, *rest = chains.summary().parts
    yield paragraph(str(verdict))
    if not rest:
        return
    headings = ["R-hat", "Autocorrelation", "Drift", "Frozen chains", "Status"]
    shown = chains.table.set_axis(headings, axis=1)
    shown[headings[:3]] = shown[headings[:3]].map("{:z.2f}".format, na_action="ignore")
    yield table(shown, "Column", ["Status"])
    yield paragraph(f"{rest[-1]} Drift above 1 is more than chance allows.", "note")
    worst = list(chains.table.sort_values("r_hat", ascending=False).index[:_MOST_TRACED])
    places = trace_places(imp.run.traces, worst, ["mean", "sd"])
    figure = Figure()
    for ax, place in zip(new_panels(len(places), 4, figure), places, strict=True):
        draw_trace(ax, imp.run.traces, place)
    yield image(figure, "The mean and SD of the imputed values in each chain, sweep by sweep")
    which = "" if len(worst) == len(chains.table) else " for the columns with the highest R-hat"
    yield paragraph(f"Each chain{which}, and in black their average.", "note")


def comparison(imp: Imputations) -> Iterator[str]:
    data, names = imp.data, imputed_names(imp)
    chosen = most_incomplete(imp, names, _MOST_COMPARED)
    variables = [read_variable(imp, data[name]) for name in chosen]
    variables = [each for each in variables if each.kind in MODELLED and present(each.imputed).size]
    if not variables:
        yield paragraph("No numbers or levels were imputed.")
        return
    yield paragraph(
        "Imputed values may rightly differ from observed ones where the gaps depend on other "
        "columns. Look for values that are impossible, and for differences that you cannot explain."
    )
    for has_levels, draw, legend, what in [
        (False, distributions.draw_density, density_legend(), "Densities"),
        (True, distributions.draw_categories, shares_legend(), "Shares of the levels"),
    ]:
        if shown := [each for each in variables if bool(each.levels) == has_levels]:
            figure = Figure()
            axes = new_panels(len(shown), 3 if len(shown) <= 9 else 4, figure)
            for ax, variable in zip(axes, shown, strict=True):
                draw(ax, variable)
            finish(axes, legend, own_figure=True)
            yield image(figure, f"{what} among observed and imputed values")
    if len(chosen) < len(names):
        yield paragraph(f"These are the {len(chosen)} columns with the most gaps.", "note")


def _only_axes(figure: Figure) -> Axes:
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _intervals(estimates: pd.DataFrame, ratio: str | None) -> pd.Series:
    ends = estimates[["estimate", "conf_low", "conf_high"]]
    with np.errstate(over="ignore"):
        texts = (np.exp(ends) if ratio else ends).map(format_number)
    return texts["estimate"] + " (" + texts["conf_low"] + " to " + texts["conf_high"] + ")"


def _p_value(value: float) -> str:
    return "" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _listed(names: list[object]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(str, names[:_MOST_LISTED])) + more
