"""`MICEImputer`: chained equations as a step of a scikit-learn pipeline."""

import math
import numbers
from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mice.arrays import Cells, Mask
from mice.chain.events import event_table, warn_of
from mice.chain.imputations import Imputations
from mice.chain.imputing import read_seed
from mice.chain.options import read_options
from mice.data.frames import frame_of
from mice.errors import MiceError, require_choice, require_count
from mice.frozen.freezing import freeze
from mice.frozen.results import drawn_table, expected_table, imputations
from mice.frozen.rows import NewRows
from mice.sklearn.inputs import is_table, read_input
from mice.sklearn.outputs import as_array, plan_features

_COLUMN_OPTIONS = ("methods", "predictors", "skip", "derived", "only_if", "bounds", "by", "weights")


class MICEImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fit chained equations once, and fill the gaps of new rows.

    A row's result depends on that row and the training table alone. Tables come back as pandas
    frames with their index and dtypes, and arrays as arrays.

    Parameters
    ----------
    m
        The number of chains. Each keeps a model of every column.
    draw
        False fills each gap with its expected value or likeliest level, which predicts best.
        True fills it with a random draw that the row's contents fix. For inference, use `impute`.
    encode
        "onehot" turns labels into one 0/1 column per training level, booleans into 0/1, and dates
        and durations into days.
    add_indicator
        Append a 0/1 column that marks the gaps of each column that had gaps in training.
    fill_value
        A number for the numeric gaps that no model fills, such as cells that `only_if` rules out.
        None leaves them missing.
    iterations
        Sweeps per chain over the training table, or "auto" to go on until the chains settle.
    methods, predictors, skip, derived, only_if, bounds, by, weights
        As in `mice.impute`. An array's columns are named by their positions.
    random_state
        An integer makes fitting repeatable. Once fitted, `transform` is repeatable in any case.
    n_jobs
        The number of cores for the chains, or "auto". It does not change the result.

    Attributes
    ----------
    plan_
        What was done to each training column, and why.
    events_
        Everything unusual in fitting, as a DataFrame.
    n_iter_
        The number of sweeps that each chain ran.
    seed_
        The seed that was used.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> model = make_pipeline(MICEImputer(encode="onehot", random_state=0), Ridge())
    """

    def __init__(
        self,
        m: int = 5,
        *,
        draw: bool = False,
        encode: str | None = None,
        add_indicator: bool = False,
        fill_value: float | None = None,
        iterations: int | str = 5,
        methods: Any = None,
        predictors: Any = None,
        skip: Any = (),
        derived: Any = None,
        only_if: Any = None,
        bounds: Any = None,
        by: Any = None,
        weights: Any = None,
        random_state: Any = None,
        n_jobs: int | str | None = None,
    ) -> None:
        self.m = m
        self.draw = draw
        self.encode = encode
        self.add_indicator = add_indicator
        self.fill_value = fill_value
        self.iterations = iterations
        self.methods = methods
        self.predictors = predictors
        self.skip = skip
        self.derived = derived
        self.only_if = only_if
        self.bounds = bounds
        self.by = by
        self.weights = weights
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Freeze a model of every column of X, complete ones too. `y` is ignored."""
        return self._fit(X, to_average=False)

    def _fit(self, X: Any, *, to_average: bool) -> Self:
        self._check_settings()
        m, seed = require_count("m", self.m), read_seed(self.random_state, "random_state")
        frame = read_input(self, X)
        options = read_options(frame, **{name: getattr(self, name) for name in _COLUMN_OPTIONS})
        model = freeze(
            frame, options, m, self._sweeps(), seed, self.n_jobs or 1, to_average=to_average
        )
        self._features = plan_features(
            model,
            onehot=self.encode == "onehot",
            add_indicator=self.add_indicator,
            fill_value=self.fill_value,
        )
        self.model_, self.plan_, self.events_ = model, model.plan, event_table(model.events)
        self.n_iter_, self.seed_ = model.sweeps, seed
        self._names = self.get_feature_names_out()
        self._keeps_labels = is_table(X) and not (self._features.expanded or self._features.flagged)
        return self

    def transform(self, X: Any) -> Any:
        """X with its gaps filled. It learns nothing from X, and does not change it."""
        frame = self._read(X)
        rows = self._new_rows(frame, fractional=not self.draw)
        columns = drawn_table(rows) if self.draw else expected_table(rows)
        return self._output(columns, rows.missing, frame, as_table=is_table(X))

    def impute(self, X: Any, *, seed: Any = None) -> Imputations:
        """Complete X once per chain, with independent noise in every row: use this for inference.

        The tables have the input's columns and any derived ones, without encoding or indicators.

        Parameters
        ----------
        X
            Rows with the training table's columns.
        seed
            Another seed gives other noise around the same models. Default: `seed_`.
        """
        rows = self._new_rows(self._read(X), fractional=False)
        return imputations(rows, self.seed_ if seed is None else read_seed(seed))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The inputs (each level on its own if encoded), new derived columns, then indicators."""
        inputs = super().get_feature_names_out(input_features)
        return np.array(self._features.names(list(inputs)), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_settings(self) -> None:
        require_choice("encode", self.encode, (None, "onehot"))
        require_choice("draw", self.draw, (False, True))
        require_choice("add_indicator", self.add_indicator, (False, True))
        value = self.fill_value
        if value is not None and not (isinstance(value, numbers.Real) and math.isfinite(value)):
            raise MiceError(f"fill_value must be a finite number or None; got {value!r}.")

    def _sweeps(self) -> int | None:
        if isinstance(self.iterations, str):
            require_choice("iterations", self.iterations, ["auto"])
            return None
        return require_count("iterations", self.iterations)

    def _read(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return read_input(self, X, self.model_.inputs)

    def _new_rows(self, frame: pd.DataFrame, *, fractional: bool) -> NewRows:
        rows = NewRows(self.model_, frame, fractional=fractional)
        warn_of(rows.events)
        return rows

    def _output(
        self,
        columns: Mapping[Hashable, Cells],
        missing: Mapping[Hashable, Mask],
        frame: pd.DataFrame,
        *,
        as_table: bool,
    ) -> Any:
        features = self._features.build(columns, missing)
        if not as_table:
            return as_array(features, frame.dtypes)
        labels: Any = self._names
        if self._keeps_labels:
            labels = frame.columns if len(features) == frame.shape[1] else list(self.model_.columns)
        return frame_of(features, labels, frame.index)
