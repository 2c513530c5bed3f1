"""Checking m sets of estimates, and lining them up for pooling."""

from collections.abc import Iterable, Sequence

import numpy as np

from mice.arrays import Floats
from mice.errors import MiceError, listing, require_share
from mice.pooling.estimates import Estimates
from mice.pooling.pooled import Pooled


def pool_estimates(
    fits: Sequence[Estimates], alpha: float = 0.05, heading: tuple[str, ...] = ()
) -> Pooled:
    require_share("alpha", alpha)
    require_several(len(fits))
    terms, values, covariances = fits[0].names, [], []
    for number, fit in enumerate(fits):
        if fit.names == terms:
            values.append(fit.values)
            covariances.append(fit.cov)
            continue
        if differing := set(terms).symmetric_difference(fit.names):
            raise MiceError(
                f"The fits to imputations 0 and {number} differ in the terms "
                f"{listing(sorted(differing))}. Fit the same terms to every table; a rare level "
                "may need merging with another."
            )
        position = {name: place for place, name in enumerate(fit.names)}
        order = [position[term] for term in terms]
        values.append(fit.values.take(order))
        covariances.append(fit.cov.take(order, axis=0).take(order, axis=1))
    df_complete = min(fit.df_complete for fit in fits)
    pooled = Pooled(terms, np.array(values), np.array(covariances), df_complete, alpha, heading)
    variances = pooled.covariances.diagonal(0, 1, 2)
    if not (valid := np.isfinite(pooled.estimates + variances) & (variances >= 0)).all():
        number = int(valid.all(axis=1).argmin())
        raise MiceError(
            f"The fit to imputation {number} has no finite estimate, or no finite variance of "
            f"at least 0, for {listing(np.array(terms)[~valid[number]])}. Simplify the model, or "
            "check those values."
        )
    return pooled


def pool_arrays(
    names: Sequence[str],
    values: Iterable[Floats],
    covariances: Iterable[Floats],
    df_complete: float,
    alpha: float = 0.05,
    heading: tuple[str, ...] = (),
) -> Pooled:
    fits = [Estimates(names, *pair, df_complete) for pair in zip(values, covariances, strict=True)]
    return pool_estimates(fits, alpha, heading)


def require_several(m: int) -> None:
    if m < 2:
        raise MiceError(
            f"Pooling needs at least 2 imputations, and got {m}: one table cannot show the "
            "uncertainty due to its gaps. Impute with m=20 or so."
        )
