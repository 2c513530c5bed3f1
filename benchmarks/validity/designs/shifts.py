"""Does the matching `shift` recover a known not-at-random difference?

In every design, rows without `y` differ from the others by a known shift, given the predictors.
Where there is a second incomplete column `z`, they differ in `z` too. Imputing as if the gaps were
at random is the control, and must miss.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import mice
from benchmarks.validity.design import CONTROL, VALID, Design, Method, hide, pool_influence

DELTA = -1.5
ARMS = {"drug": -1.5, "placebo": 0.5}
GRADES = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)


def numeric(rng, score):
    return 3 + score + rng.normal(size=len(score))


def whole(rng, score):
    return pd.array(np.rint(2 * numeric(rng, score)), dtype="Int64")


def binary(rng, score):
    return np.where(rng.random(len(score)) < expit(score), "yes", "no")


def ordinal(rng, score):
    codes = np.digitize(score + rng.logistic(size=len(score)), [-1, 0.5])
    return pd.Categorical.from_codes(codes, dtype=GRADES)


def nominal(rng, score):
    utilities = rng.gumbel(size=(len(score), 3)) + np.outer(score, [0, 1, 0])
    return np.array(["a", "b", "c"])[utilities.argmax(axis=1)]


def simulate(rng, n, *, outcome=numeric, second=True, deltas=None, complete=False):
    x, arm = rng.normal(size=n), rng.choice(list(ARMS), n)
    gone = rng.random(n) < expit(x - 0.5)
    z = 0.5 * x - 0.8 * gone + rng.normal(size=n)
    score = 0.5 * x + 0.7 * z + DELTA * gone
    if deltas is not None:
        score = (
            0.5 * x + 0.7 * z + 2 * (arm == "drug") + pd.Series(arm).map(deltas).to_numpy() * gone
        )
    frame = pd.DataFrame({"x": x, "z": z, "y": outcome(rng, score)})
    if deltas is not None:
        frame["arm"] = arm
    if complete:
        return frame
    return frame.assign(y=frame["y"].mask(gone), z=hide(rng, z, -0.7 - 0.5 * x) if second else z)


def share(*levels):
    return lambda y: y.isin(levels)


def estimands(table, score):
    """Each estimate with its rows' influence: a share, the mean and slope, or the arms' gap."""
    y, found = np.asarray(score(table["y"]), dtype=float), {}
    if score is not np.asarray:
        return {"share": (y.mean(), y)}
    if "arm" in table:
        name, predictor = "drug - placebo", (table["arm"] == "drug").to_numpy(float)
    else:
        name, predictor = "slope on z", table["z"].to_numpy()
        found["mean"] = y.mean(), y
    u, y = predictor - predictor.mean(), y - y.mean()
    slope = u @ y / (u @ u)
    return found | {name: (slope, u * (y - slope * u) / u.var())}


def analyse(imp, score):
    tables = [estimands(table, score) for table in imp]
    terms = {
        term: tuple(np.array([table[term][part] for table in tables]) for part in (0, 1))
        for term in tables[0]
    }
    return pool_influence(terms, len(imp.data))


def truth(make, score):
    population = make(np.random.default_rng(0), 2_000_000, complete=True)
    return {term: value for term, (value, _) in estimands(population, score).items()}


def design(name, shift, score=np.asarray, more=None, options=(), **settings):
    make = partial(simulate, **settings)
    methods = {"matching shift": Method({"shift": {"y": shift}, **dict(options)}, VALID)}
    for label, own in (more or {}).items():
        methods[f"shift, {label}"] = Method({"shift": {"y": shift}, **own}, VALID)
    methods["at random"] = Method({}, CONTROL)
    analysis, known = partial(analyse, score=score), partial(truth, make, score)
    return Design(name, 500, "y's share, mean or slope", make, analysis, known, methods)


NORMAL = {"normal": {"methods": "normal"}}
DESIGNS = [
    design("shift-alone", DELTA, more=NORMAL, second=False),
    design("shift-second-column", DELTA, more=NORMAL),
    design("shift-compatible", DELTA, options={"analysis": "y ~ x * z"}),
    design("shift-whole", 2 * DELTA, outcome=whole),
    design("shift-binary", DELTA, share("yes"), outcome=binary),
    design("shift-ordinal", DELTA, share("mid", "high"), outcome=ordinal),
    design("shift-nominal", mice.Shift(DELTA, level="b"), share("b"), outcome=nominal),
    design(
        "shift-one-arm",
        mice.Shift(DELTA, where=lambda d: d.arm == "drug"),
        more={"by arm": {"by": "arm"}},
        deltas={"drug": DELTA, "placebo": 0.0},
    ),
    design("shift-two-arms", mice.Shift(ARMS, by="arm"), deltas=ARMS),
]
