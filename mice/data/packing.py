"""Sending columns to a helper process, so that it needs pandas only if it reads their labels."""

import pickle
from dataclasses import fields
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np

from mice.arrays import Cells
from mice.data.column import Column
from mice.parallel.processes import Reducers


class _PackedColumn(Column):
    _packed: bytes

    @cached_property
    def distinct(self) -> Cells:
        return pickle.loads(self._packed)


def _pack(column: Column) -> tuple[Any, ...]:
    state = {field.name: getattr(column, field.name) for field in fields(Column)}
    if isinstance(column.distinct, np.ndarray):
        return Column, tuple(state.values())
    state["_packed"] = cloudpickle.dumps(state.pop("distinct"))
    return object.__new__, (_PackedColumn,), state


PACKING: Reducers = {Column: _pack}
