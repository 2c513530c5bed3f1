"""A formula fitted to every table: its predictions, marginal effects and likelihood."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mice.analysis.designs import Designs
from mice.analysis.families import Regression
from mice.analysis.likelihoods import Joint
from mice.analysis.tables import with_levels
from mice.arrays import Floats
from mice.data.frames import as_frame, as_names
from mice.display import plural
from mice.errors import MiceError, listing, require_choice
from mice.formulas.factors import Values
from mice.pooling.explained import Explained
from mice.pooling.pooled import Pooled
from mice.pooling.rubin import pool_arrays
from mice.pooling.rules import rubin_table, transform_back
from mice.pooling.terms import Groups

_RATIOS = {"binomial": "odds ratio", "poisson": "rate ratio", "cox": "hazard ratio"}
_STEP = 1e-6  # of a column's standard deviation, or of the value if that is smaller


@dataclass(frozen=True, eq=False)
class FormulaModel:
    designs: Designs
    fits: tuple[Regression, ...]

    @property
    def family(self) -> str:
        return self.designs.formula.family

    @property
    def groups(self) -> Groups:
        return {term.name: term.names for term in self.designs.formula.terms if term.names}

    @property
    def ratio_name(self) -> str | None:
        return _RATIOS.get(self.family)

    @property
    def explained(self) -> Explained | None:
        if self.family != "gaussian":
            return None
        return Explained(*np.array([(*fit.explained, fit.rows) for fit in self.fits]).T)

    def parameters(self, number: int) -> Floats:
        """The coefficients and, last, a linear model's residual variance."""
        return np.append(self.fits[number].estimates.values, self.fits[number].spread)

    def loglik(self, number: int, parameters: Floats) -> float:
        """Table `number`'s log-likelihood, up to a constant."""
        design, coef, spread = self.designs.build([number]), parameters[:-1], parameters[-1]
        if self.family != "gaussian":
            return Joint(design, self.family, design.columns).evaluate(coef)[0]
        residuals = (design.y - design.offset - coef @ design.columns)[0]
        return float(-(len(residuals) * np.log(spread) + residuals @ residuals / spread) / 2)

    def predict(self, pooled: Pooled, new: Any, scale: str, interval: str) -> pd.DataFrame:
        require_choice("scale", scale, ("response", "link"))
        require_choice("interval", interval, ("confidence", "prediction"))
        if interval == "prediction" and self.family != "gaussian":
            raise MiceError("Prediction intervals need a linear model. Use interval='confidence'.")
        frame = _new_table(new)
        X, offset = self._new_design(frame)
        if self.family == "cox":
            X = X - np.mean([self._average_row(number) for number in range(pooled.m)], axis=0)
        variances = np.array([np.einsum("ij,ij->i", X @ cov, X) for cov in pooled.covariances])
        if interval == "prediction":
            p = len(pooled.terms)
            variances += [[fit.spread * fit.rows / (fit.rows - p)] for fit in self.fits]
        eta = pooled.estimates @ X.T + offset
        rows: Any = pd.RangeIndex(len(X))
        table = rubin_table(rows, eta, np.maximum(variances, 0), pooled.df_complete, pooled.alpha)
        if scale == "response":
            std_error = table["std_error"] * _mean(self.family, table["estimate"].to_numpy())[1]
            table = transform_back(table, lambda ends: _mean(self.family, ends)[0])
            table["std_error"] = std_error
        columns = ["estimate", "std_error", "df", "conf_low", "conf_high", "fmi"]
        return table[columns].set_axis(frame.index)

    def marginal_effects(self, pooled: Pooled, columns: Any) -> Pooled:
        if self.family == "cox":
            raise MiceError("A Cox model has no mean to take marginal effects on. Use .ratios.")
        self._require_row_wise()
        available = dict.fromkeys(c for term in self.designs.formula.terms for c in term.columns)
        chosen = as_names(available, columns, "columns") if columns is not None else (*available,)
        if not chosen:
            raise MiceError("The model has no predictors to take marginal effects of.")
        settings = {column: self._settings(column) for column in chosen}
        effects = [
            [
                effect
                for column in chosen
                for effect in self._effects(number, column, settings[column])
            ]
            for number in range(pooled.m)
        ]
        names = [name for name, _ in effects[0]]
        both = np.array([[effect for _, effect in table] for table in effects])
        values, gradients = both[:, :, 0], both[:, :, 1:]
        covariances = gradients @ pooled.covariances @ gradients.transpose(0, 2, 1)
        heading = (*pooled.heading, "Average marginal effects on the outcome's mean.")
        return pool_arrays(names, values, covariances, pooled.df_complete, pooled.alpha, heading)

    def _settings(self, column: Hashable) -> dict[Any, float] | None:
        """The labels and values that a discrete column is set to; None for a smooth one."""
        formula = self.designs.formula
        if column in formula.levels:
            return {label: code for code, label in enumerate(formula.levels[column])}
        distinct = np.unique(self.designs.tables[0][column])
        stepped = [
            factor
            for factor in formula.factors.values()
            if column in factor.columns and (factor.levels is not None or factor.is_flag)
        ]
        if len(distinct) == 2 or any(len(f.levels or ()) == len(distinct) for f in stepped):
            return {f"{value:g}": value for value in distinct}
        if stepped:
            raise MiceError(
                f"The term {stepped[0].text!r} is a step in {column!r}, which has no slope. Make "
                "it a column of its own with imp.assign, or name other columns."
            )
        return None

    def _effects(
        self, number: int, column: Hashable, settings: dict[Any, float] | None
    ) -> Iterator[tuple[str, Floats]]:
        """Each effect's name, and its value followed by its gradient in the coefficients."""
        values, weights = self.designs.tables[number], self.designs.weights_of(number)
        x = values[column]
        shares = np.full(len(x), 1 / len(x)) if weights is None else weights / len(x)

        def total(at: Floats, shares: Floats) -> Floats:
            return self._summed_mean(number, {**values, column: at}, shares)

        if settings is None:
            step = _STEP * np.where(x == 0, x.std(), np.clip(np.abs(x), 1e-3 * x.std(), x.std()))
            up, down = x + step, x - step
            yield str(column), total(up, shares / (up - down)) - total(down, shares / (up - down))
            return
        means = {label: total(np.full(len(x), at), shares) for label, at in settings.items()}
        first, *others = means
        for label in others:
            is_number = not any(
                name.startswith(f"{column}[") for name in self.designs.formula.names
            )
            name = str(column) if is_number and len(others) == 1 else f"{column}[T.{label}]"
            yield name, means[label] - means[first]

    def _summed_mean(self, number: int, values: Values, shares: Floats) -> Floats:
        formula = self.designs.formula
        X = formula.design(values)
        eta = X @ self.fits[number].estimates.values + formula.offset(values)
        mean, slope = _mean(self.family, eta)
        return np.append(shares @ mean, (shares * slope) @ X)

    def _average_row(self, number: int) -> Floats:
        design = self.designs.build([number])
        return np.asarray(np.average(design.columns[0], axis=1, weights=design.weights))

    def _new_design(self, frame: pd.DataFrame) -> tuple[Floats, Floats | float]:
        self._require_row_wise()
        formula = self.designs.formula
        read = [term.columns for term in formula.terms] + [f.columns for f in formula.offsets]
        needed = dict.fromkeys(column for columns in read for column in columns)
        if absent := [column for column in needed if column not in frame.columns]:
            raise MiceError(f"The new table lacks the model's column {listing(absent)}. Add it.")
        values = {
            column: with_levels(frame[column], formula.levels.get(column)) for column in needed
        }
        values = values or {None: np.zeros(len(frame))}
        X, offset = formula.design(values), formula.offset(values)
        if outside := int(np.isnan(X.sum(axis=1) + offset).sum()):
            raise MiceError(
                f"The model has no value for {plural(outside, 'row')} of the new table: a number "
                "is outside a term's domain, or is a level of C() that was not fitted."
            )
        return X, offset

    def _require_row_wise(self) -> None:
        for factor in self.designs.formula.factors.values():
            if not factor.row_wise:
                raise MiceError(
                    f"The term {factor.text!r} depends on other rows, so it has no value for new "
                    "ones. Make it a column of its own with imp.assign."
                )


def _new_table(new: Any) -> pd.DataFrame:
    if isinstance(new, pd.Series):
        new = new.to_dict()
    if isinstance(new, Mapping):
        try:
            new = pd.DataFrame(new if any(map(np.ndim, new.values())) else [new])
        except ValueError as error:
            raise MiceError(f"The new columns do not form a table: {error}.") from error
    return as_frame(new)


def _mean(family: str, eta: Floats) -> tuple[Floats, Floats]:
    """The inverse link and its slope."""
    if family == "gaussian":
        return eta, np.ones_like(eta)
    if family == "binomial":
        return special.expit(eta), special.expit(eta) * special.expit(-eta)
    with np.errstate(over="ignore"):
        return np.exp(eta), np.exp(eta)
