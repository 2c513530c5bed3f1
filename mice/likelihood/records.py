"""`loglik`: each record's observed-data density, one pattern at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Floats, Ints, Mask
from mice.data.frames import as_frame, require_columns
from mice.errors import MiceError
from mice.likelihood.model import Model, Weight
from mice.missingness.response import group_rows, rows_by_group

type Response = Callable[[Ints, np.ndarray], Any]


def loglik(
    model: Model, data: Any, response: Response | None = None, given_pattern: bool = False
) -> Floats:
    """The log of each record's observed-data density.

    That density is q(r, x_A), the integral of f(x) g(r | x) over the record's missing coordinates.

    Parameters
    ----------
    model
        The full-data distribution f: a `Gaussian`, `Discrete` or `Density`.
    data
        A DataFrame, a 2-D array, a list of records or one record, with NaN or None for gaps.
    response
        The mechanism g. ``response(r, x)`` is the probability of the pattern `r` (1 for observed)
        given the complete record `x`. Without it, the result is the marginal density of the
        observed coordinates, which is all that matters when the gaps are ignorable.
    given_pattern
        Divide by the pattern's probability, to get the density given the pattern.

    Returns
    -------
    numpy.ndarray
        One value for each row. Their sum is the log-likelihood.

    Examples
    --------
    >>> np.exp(loglik(Discrete([[0.1, 0.2], [0.3, 0.4]]), [[1, None]]))  # doctest: +SKIP
    array([0.7])
    """
    if not isinstance(model, Model):
        raise MiceError(
            "loglik takes a Gaussian, Discrete or Density model first, then the data; got "
            f"{type(model).__name__}. For the result of an EM fit, pass its .model."
        )
    if response is not None and not callable(response):
        raise MiceError(f"response must be a function response(r, x); got {response!r}.")
    values = model.encode(_records(model, data))
    if response is None and (marginals := model.log_marginals(values)) is not None:
        return marginals
    masks, member, counts = group_rows(~np.isnan(values))
    groups = list(zip(masks, rows_by_group(member, counts), strict=True))
    nothing = np.zeros(model.dimension, dtype=bool)
    if response is None:
        # An empty record is then certain, whatever the model.
        groups = [(observed, rows) for observed, rows in groups if observed.any()]
    elif given_pattern:
        model.require_integrable(~nothing, "A pattern's probability (given_pattern=True)")
    for observed, rows in groups:
        model.require_integrable(~observed, f"The record at position {rows[0]}")

    result = np.zeros(len(values))
    for observed, rows in groups:
        weight = None if response is None else _weight(response, observed)
        distinct, back = np.unique(np.nan_to_num(values[rows]), axis=0, return_inverse=True)
        distinct[:, ~observed] = np.nan
        result[rows] = model.log_integrals(distinct, observed, weight)[back.ravel()]
        if given_pattern and weight is not None:
            chance = model.log_integrals(np.full((1, model.dimension), np.nan), nothing, weight)[0]
            if chance == -np.inf:
                raise MiceError(
                    f"The pattern {observed.astype(int)} has probability zero under response, so "
                    "nothing can be conditioned on it. Check that r is read as 1 for observed."
                )
            result[rows] -= chance
    return result


def _records(model: Model, data: Any) -> pd.DataFrame:
    by_name = model.names is not None and not isinstance(data, np.ndarray | list | tuple)
    if isinstance(data, pd.Series):
        data = data.to_frame() if model.dimension == 1 else data.to_frame().T
    elif isinstance(data, np.ndarray | list | tuple):
        cells = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
        if cells.ndim == 1 and any(np.ndim(cell) for cell in cells):
            raise MiceError("The records differ in length. Mark each gap with None or NaN.")
        if cells.ndim == 1:
            cells = cells[:, None] if model.dimension == 1 else cells[None, :]
        data = cells
    frame = as_frame(data)
    if by_name and model.names is not None:
        require_columns(frame, model.names, "The model")
        return frame[list(model.names)]
    if frame.shape[1] != model.dimension:
        raise MiceError(
            f"The model has {model.dimension} coordinate(s), but the data have {frame.shape[1]} "
            "column(s). Pass one column for each coordinate, in order."
        )
    return frame


def _weight(response: Response, observed: Mask) -> Weight:
    indicators = observed.astype(np.intp)
    indicators.flags.writeable = False

    def weight(x: np.ndarray) -> float:
        returned = response(indicators, x)
        if returned is None or getattr(returned, "size", 1) != 1 or not 0 <= returned <= 1 + 1e-9:
            raise MiceError(
                f"response must return one probability between 0 and 1, but gave {returned!r} "
                f"for r = {indicators} and x = {x}."
            )
        return float(returned.item() if isinstance(returned, np.ndarray) else returned)

    return weight
