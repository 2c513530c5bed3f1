"""Any scikit-learn regressor or classifier as a proper imputation method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mice.arrays import Floats
from mice.data.column import CATEGORICAL, Kind
from mice.errors import MiceError, require_count
from mice.imputers.matching import FURTHEST, CorrectedPool
from mice.imputers.noise import Noise
from mice.imputers.protocol import Conditional, Imputer, LevelConditional
from mice.imputers.sample import Sample
from mice.imputers.task import Task

_WEAK_PRIOR = 25.0


@dataclass(frozen=True)
class Estimator(Imputer):
    """Fit a clone of an estimator to a bootstrap sample.

    A regressor's predictions are matched to those of the rows that the sample left out, so a model
    that overfits still imputes with its true error. A classifier's probabilities are drawn from;
    if it gives none, its scores are calibrated on the left-out rows.

    Parameters
    ----------
    estimator
        A scikit-learn regressor or classifier, or a pipeline that ends in one.
    donors
        How many of the nearest rows a regressor picks from.
    """

    estimator: Any
    donors: int = 5

    donates = True

    def __post_init__(self) -> None:
        from sklearn.base import is_classifier, is_regressor

        require_count("donors", self.donors)
        if not (is_classifier(self.estimator) or is_regressor(self.estimator)):
            raise MiceError(
                f"{self.name} is neither a regressor nor a classifier, so it cannot impute. "
                "Pass an estimator that predicts a column."
            )

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    @property
    def kinds(self) -> frozenset[Kind]:
        from sklearn.base import is_classifier

        return CATEGORICAL if is_classifier(self.estimator) else frozenset({Kind.NUMERIC})

    def fit(self, task: Task, rng: np.random.Generator) -> Conditional:
        from sklearn.base import clone
        from sklearn.linear_model import LogisticRegression

        rows, X = task.resample(rng), task.X[:, 1:]
        if X.shape[1] == 0 or np.ptp(task.y[rows]) == 0:
            return Sample().fit(task, rng)
        model = clone(self.estimator)
        seeds = [name for name in model.get_params() if name.endswith("random_state")]
        model.set_params(**{name: int(rng.integers(2**31)) for name in seeds})
        model.fit(X[rows], (task.observed.codes if task.levels else task.y)[rows])
        if task.levels and hasattr(model, "predict_proba"):
            return ClassifierConditional(model, task.levels)

        left_out = rng.permutation(np.setdiff1d(np.arange(len(X)), rows))
        if task.weights is not None and len(left_out):
            # Heavy rows are seldom left out, so those that are stand for more.
            odds = task.weights[left_out] * np.exp(task.weights[left_out])
            left_out = rng.choice(left_out, len(left_out), p=odds / odds.sum())
        donors = left_out if len(left_out) >= self.donors else rows
        if not task.levels:
            predictions = np.ravel(model.predict(X[donors])).astype(np.float64)
            predictions = predictions.clip(-FURTHEST, FURTHEST)
            pool = CorrectedPool(predictions, task.y[donors], self.donors, task.observed.support)
            return RegressorConditional(model, pool)
        if np.ptp(task.y[donors]) == 0:
            donors = rows
        # Weights weaken the penalty in every scikit-learn; its own option changes name in 1.10.
        calibration, weights = LogisticRegression(max_iter=1000), np.full(len(donors), _WEAK_PRIOR)
        calibration.fit(_scores(model, X[donors]), task.observed.codes[donors], weights)
        return ClassifierConditional(model, task.levels, calibration)


def _scores(classifier: Any, X: Floats) -> Floats:
    """A classifier's margins or, if it has none, indicators of its predictions."""
    if hasattr(classifier, "decision_function"):
        return np.reshape(classifier.decision_function(X), (len(X), -1))
    indicators: Floats = 1.0 * (classifier.predict(X)[:, None] == classifier.classes_)
    return indicators


@dataclass(slots=True)
class RegressorConditional(Conditional):
    model: Any
    pool: CorrectedPool

    def mean(self, rows: Floats) -> Floats:
        return np.ravel(self.model.predict(rows[:, 1:])).astype(np.float64)

    def draw(self, rows: Floats, noise: Noise) -> Floats:
        return self.pool.draw(self.mean(rows), noise)


@dataclass(slots=True)
class ClassifierConditional(LevelConditional):
    model: Any
    levels: int
    # For a classifier without probabilities: a model of the levels, given its scores.
    calibration: Any = None

    def probabilities(self, rows: Floats) -> Floats:
        model, inputs = self.model, rows[:, 1:]
        if self.calibration is not None:
            model, inputs = self.calibration, _scores(model, inputs)
        shares = np.zeros((len(rows), self.levels))
        shares[:, model.classes_] = model.predict_proba(inputs)
        return shares
