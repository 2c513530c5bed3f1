"""The weak priors that keep fits finite under separation, or with more predictors than rows."""

import numpy as np

from mice.arrays import Floats

FLAT = 1e-6
_WEAKEST = 1 / 5.0**2


def slope_penalty(events: Floats | float, predictors: int) -> Floats:
    """The prior precision of a slope on the log scale. It grows as events per predictor fall."""
    return np.maximum(_WEAKEST, predictors / (2 * events))
