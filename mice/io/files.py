"""What every reader and writer shares: paths, optional libraries, and writing all or nothing."""

import importlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from mice.errors import MiceError
from mice.io.origin import Origin, fingerprint

type FilePath = str | os.PathLike[str]


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise MiceError(f"Expected the path of a file; got {type(path).__name__}.")
    return Path(path).expanduser()


def library(name: str, extra: str, purpose: str) -> Any:
    """Import a library that comes with one of the package's extras."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MiceError(
            f'{purpose} needs {name.partition(".")[0]}: pip install "mice-imputation[{extra}]"'
        ) from error


def require_writable(path: Path, data: pd.DataFrame) -> None:
    """Refuse a path that cannot be written, or that `mice.read` took `data` from."""
    if fingerprint(path) == Origin.of(data).source and os.path.exists(path):
        raise MiceError(f"{path} is the file that the data were read from. Choose another name.")
    if os.path.exists(path) and not (path.is_file() and os.access(path, os.W_OK)):
        cause = "read-only" if path.is_file() else "not an ordinary file"
        raise MiceError(f"Cannot write {path}: it is {cause}. Choose another name.")
    if not os.path.isdir(path.parent):
        raise MiceError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")


@contextmanager
def replacing(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Drafts to write, which take the place of `paths` only once all of them are whole."""
    try:
        targets = [path.resolve() for path in paths]
        with tempfile.TemporaryDirectory(prefix=".mice-", dir=targets[0].parent) as folder:
            drafts = [Path(folder, f"{k}{path.suffix}") for k, path in enumerate(paths)]
            yield drafts
            for draft, target in zip(drafts, targets, strict=True):
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
                if target.exists():
                    shutil.copymode(target, draft)
            for draft, target in zip(drafts, targets, strict=True):
                draft.replace(target)
    except OSError as error:
        raise MiceError(f"Cannot write {paths[0]}: {error.strerror or error}.") from error
