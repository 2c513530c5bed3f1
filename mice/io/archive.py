"""`Imputations.save` and `mice.load`: one versioned ZIP file of JSON and plain arrays."""

import json
import zipfile
from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from mice.arrays import Cells
from mice.chain.dependencies import same_cells
from mice.chain.imputations import Filled, Imputations
from mice.chain.plan import Plan
from mice.chain.rules import Rule
from mice.data.frames import as_series, cells_of, frame_of, joined
from mice.data.numbers import to_numbers
from mice.errors import MiceError, warn
from mice.io.files import FilePath, as_path, replacing, require_writable
from mice.io.stored.functions import Absent, by_name_only, give_back, refuse, still_absent
from mice.io.stored.members import Members, TooNew
from mice.version import __version__

FORMAT = "mice-imputations"
FORMAT_VERSION = 1
_MANIFEST = "manifest.json"


@dataclass(frozen=True, eq=False, repr=False)
class LoadedImputations(Imputations):
    """Imputations that lack some of their functions: whole, except that they cannot be extended."""

    _shifted: pd.DataFrame | None = None

    @property
    def shifted(self) -> pd.DataFrame:
        """As saved, because finding a shift's rows takes its function."""
        return super().shifted if self._shifted is None else self._shifted.copy()

    def extend(self, *args: Any, **options: Any) -> Imputations:
        refuse(still_absent(self))


def save(imp: Imputations, path: FilePath) -> None:
    """Write the data, the imputations, the plan and the chains to one file."""
    target, data = as_path(path), imp._data
    require_writable(target, data)
    picks_rows = imp.run is not None and any(s.where for s in imp.run.options.shift.values())
    shifted, imp = imp.shifted if picks_rows else None, by_name_only(imp)
    with (
        replacing([target]) as (draft,),
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        members = Members(archive)

        def pack(what: str, value: Any) -> Any:
            try:
                return members.pack(value)
            except MiceError as error:
                raise MiceError(
                    f"Cannot save {what}: it holds {error}. Convert that to text, a number or a "
                    "date, or drop it. Nothing was written."
                ) from None

        manifest = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "written_by": __version__,
            "m": len(imp),
            "index": pack("the index", data.index),
            "labels": pack("the column labels", data.columns),
            "attrs": pack("the table's attrs", data.attrs),
            "columns": [pack(f"column {n!r}", cells_of(series)) for n, series in data.items()],
            "filled": [
                pack(f"column {name!r}", [name, filled.rows, _joined(tuple(filled.tables))])
                for name, filled in imp.filled.items()
            ],
            "plan": pack("the plan", list(imp.plan.columns)),
            "events": pack("the events", list(imp._events)),
            "run": pack("the run's options", imp.run),
            "shifted": pack("the shifts", shifted),
            "assigned": pack(
                "the assigned columns",
                [[name, rule.label, rule.function, rule.sources] for name, rule in imp.assigned],
            ),
        }
        archive.writestr(_MANIFEST, json.dumps(manifest, allow_nan=False))


def load(
    path: FilePath,
    *,
    methods: Any = None,
    derived: Any = None,
    only_if: Any = None,
    shift: Any = None,
    assign: Any = None,
) -> Imputations:
    """Read imputations that `Imputations.save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path
        The file.
    methods, derived, only_if, shift
        Your own functions, imputers and estimators, as they were given to `mice.impute`. The file
        holds only their names. They are needed to run the chains again, as `extend` does.
    assign
        Likewise, {column: function} as given to `Imputations.assign`.
    """
    source = as_path(path)
    try:
        with zipfile.ZipFile(source) as archive:
            stored, shifted = _read(archive)
    except MiceError, MemoryError, Warning:
        raise
    except TooNew as error:
        raise MiceError(
            f"{source} was saved by a newer release than this one ({__version__}), and holds "
            f"{error}. Upgrade with pip install --upgrade mice-imputation."
        ) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise MiceError(f"Cannot read {source}: {error.strerror}.") from error
    except Exception as error:
        raise MiceError(
            f"{source} is damaged, or was not written by imp.save ({error}). Copy or save it "
            "again; for a table of data, use mice.read."
        ) from error
    given = {"methods": methods, "derived": derived, "only_if": only_if, "shift": shift}
    imp = give_back(stored, given | {"assign": assign})
    _warn_of_other_functions(imp)
    if still_absent(imp):
        return LoadedImputations(
            **{f.name: getattr(imp, f.name) for f in fields(imp)}, _shifted=shifted
        )
    return imp


def _joined(tables: tuple[Cells, ...]) -> list[Cells]:
    """The tables' cells as one array, if they are of one dtype."""
    is_alike = all(cells.dtype == tables[0].dtype for cells in tables)
    return [joined(tables)] if is_alike else list(tables)


def _read(archive: zipfile.ZipFile) -> tuple[Imputations, pd.DataFrame | None]:
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] != FORMAT:
        raise ValueError(f"its format is {manifest['format']!r}")
    if manifest["version"] > FORMAT_VERSION:
        raise TooNew(f"format version {manifest['version']}")
    unpack, m = Members(archive).unpack, manifest["m"]
    data = frame_of(*(unpack(manifest[key]) for key in ("columns", "labels", "index")))
    data.attrs = unpack(manifest["attrs"])
    filled = {}
    for name, rows, parts in unpack(manifest["filled"]):
        if sum(map(len, parts)) != m * len(rows) or name not in data or (rows >= len(data)).any():
            raise ValueError(f"the imputations of {name!r} do not fit the table")
        if len(parts) == 1:
            parts = [parts[0][k * len(rows) : (k + 1) * len(rows)] for k in range(m)]
        filled[name] = Filled(rows.astype(np.intp), tuple(parts))
    plan, events, run = (unpack(manifest[key]) for key in ("plan", "events", "run"))
    assigned = tuple((name, Rule(*rule)) for name, *rule in unpack(manifest["assigned"]))
    imp = Imputations(data, filled, m, Plan(tuple(plan)), events, run, assigned)
    return imp, unpack(manifest["shifted"])


def _warn_of_other_functions(imp: Imputations) -> None:
    """A function that is given again should give the cells that it gave before."""
    derived = {} if imp.run is None else imp.run.options.derived
    rules: dict[Hashable, Rule] = {n: Rule(f"derived[{n!r}]", f) for n, f in derived.items()}
    for name, rule in (rules | dict(imp.assigned)).items():
        if isinstance(rule.function, Absent) or name not in imp.filled:
            continue
        before = as_series(imp.filled[name].tables[0])
        now = rule(imp[0].reset_index(drop=True)).iloc[imp.filled[name].rows]
        differs = _differs(before, now)[before.notna().to_numpy()]
        if 2 * differs.sum() > len(differs):
            warn(
                f"{rule.label} does not give the saved values of {name!r}. Check that it is the "
                "function that made them: extend would use this one."
            )


def _differs(before: pd.Series, now: pd.Series) -> np.ndarray:
    old, new = to_numbers(before), to_numbers(now)
    if old is None or new is None:
        return ~same_cells(before.astype(object), now.astype(object))
    return ~np.isclose(old, new, rtol=1e-5, atol=0.5 if before.dtype.kind in "iu" else 1e-9)
