"""Tables and checks that many tests share."""

import numpy as np
import pandas as pd

import mice


def correlated(n=200, columns="abc", rho=0.5, seed=0):
    rng = np.random.default_rng(seed)
    values = rho**0.5 * rng.normal(size=(n, 1)) + (1 - rho) ** 0.5 * rng.normal(
        size=(n, len(columns))
    )
    return pd.DataFrame(values, columns=list(columns))


def with_gaps(frame, columns=None, share=0.2, seed=1):
    """A copy with cells missing completely at random."""
    rng, frame = np.random.default_rng(seed), frame.copy()
    for name in frame.columns if columns is None else columns:
        positions = np.where(rng.random(len(frame)) < share, -1, np.arange(len(frame)))
        column = frame[name]
        cells = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        cells = pd.api.extensions.take(cells, positions, allow_fill=True)
        frame[name] = pd.Series(cells, index=frame.index, dtype=cells.dtype)
    return frame


def impute_checked(frame, m=3, left=(), **options):
    """Impute, and check what always holds. Only the columns in `left` may keep gaps."""
    before = frame.copy(deep=True)
    imp = mice.impute(frame, m, **{"seed": 0, "n_jobs": 1, **options})
    pd.testing.assert_frame_equal(frame, before, check_exact=True)
    assert len(imp) == m
    for table in imp:
        pd.testing.assert_index_equal(table.index, frame.index, exact=True)
        assert list(table.columns[: frame.shape[1]]) == list(frame.columns)
        for name in frame.columns:
            observed = frame[name].notna().to_numpy()
            pd.testing.assert_series_equal(
                table[name][observed], frame[name][observed], check_exact=True
            )
            assert name in left or table[name].notna().all(), name
    return imp


def imputed(imp, name):
    """One column's imputed cells, from every table."""
    gaps = imp.data[name].isna().to_numpy()
    return pd.concat([table[name][gaps] for table in imp])


def assert_same(first, second):
    assert (len(first), first.iterations) == (len(second), second.iterations)
    for one, other in zip(first, second, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def errors_in_se(result, truth):
    rows = result.table.loc[list(truth)]
    return ((rows.estimate - pd.Series(truth)) / rows.std_error).abs()
