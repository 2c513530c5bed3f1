"""What the package raises and warns, and the wording that its messages share."""

import difflib
import inspect
import numbers
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

_PACKAGE = str(Path(__file__).parent)


class MiceError(ValueError):
    """Root of every error that the package raises."""


class MissingFunction(MiceError):
    """A loaded run was asked for a user's function, which its file holds by name only."""


class UnsuitableFormula(MiceError):
    """Imputations of this table cannot be made compatible with this formula."""


class MiceWarning(UserWarning):
    """Root of every warning that the package gives."""


def warn(message: str) -> None:
    """Give a `MiceWarning` that points at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, MiceWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote up to `most` items for a message."""
    shown = [repr(item) if isinstance(item, tuple) else f"'{item}'" for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(received: object, allowed: Collection[object]) -> str:
    """A sentence that gives the nearest allowed name or, if none is near, the allowed names."""
    by_text = {str(name).lower(): name for name in allowed}
    nearest = difflib.get_close_matches(str(received).lower(), by_text, n=1)
    if nearest:
        return f"Did you mean {by_text[nearest[0]]!r}?"
    return f"Choose from {listing(allowed, most=12)}."


def require_choice(option: str, received: object, allowed: Collection[object]) -> None:
    if received not in list(allowed):
        raise MiceError(f"Unknown {option} {received!r}. {suggestion(received, allowed)}")


def require_count(option: str, received: object, least: int = 1) -> int:
    if isinstance(received, numbers.Integral) and not isinstance(received, bool):
        count = int(received)
        if count >= least:
            return count
    raise MiceError(f"{option} must be a whole number of at least {least}; got {received!r}.")


def require_share(option: str, received: object) -> float:
    if isinstance(received, float) and 0 < received < 1:
        return received
    raise MiceError(f"{option} must be a number between 0 and 1; got {received!r}.")
