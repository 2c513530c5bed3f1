"""Putting the steps of a sweep in order, with all bookkeeping done beforehand."""

from collections.abc import Collection, Hashable, Iterable

from mice.chain.building import Builder
from mice.chain.dependencies import in_order
from mice.chain.derive import Derive
from mice.chain.draw import Draw
from mice.chain.extended import ExtendedDraw
from mice.chain.program import Program, Step
from mice.chain.specification import Specification
from mice.chain.traces import watch


def compile_program(spec: Specification, cores: int = 1) -> Program:
    builder = Builder(spec, cores)
    # A compatible model is fitted to imputed cells too, and would pile each sweep's shift on the
    # last. So there, shifts wait for a last pass.
    late_shifts = set(spec.options.shift) if spec.analysis else set()
    sweep = _Pass(builder, starting=False).over(builder.drawn)
    draws = [step for step in sweep if isinstance(step, Draw)]
    shifted = [n for n in builder.drawn if late_shifts & {n, *spec.rules.upstream(n)}]
    finish = _Pass(builder, starting=False).over(shifted)

    feeds_back = any(draw.factors or isinstance(draw, ExtendedDraw) for draw in draws)
    one_pass = len({draw.name for draw in draws}) <= 1 and not feeds_back
    opening = _Pass(builder, starting=True)
    start = opening.without_draws() if one_pass else opening.over(builder.drawn)
    for step in (*start, *sweep):
        if isinstance(step, Draw) and step.name in late_shifts:
            step.offset = None
    keeps_products = any(draw.shared_entries is not None for draw in draws)
    if not keeps_products:
        for step in (*start, *finish):
            if isinstance(step, Draw):
                step.shared_entries = None
    table = builder.table
    return Program(
        table, start, sweep, finish, keeps_products, one_pass, watch(table), builder.events
    )


class _Pass:
    """One pass over the columns.

    The starting pass predicts each column only from those that are complete or filled already.
    Random starting values would never leave columns that are missing together and nearly collinear.
    """

    def __init__(self, builder: Builder, *, starting: bool) -> None:
        self._builder, self._starting, self._rules = builder, starting, builder.spec.rules
        rules, deductions, gaps = self._rules, builder.deductions.steps, builder.table.gaps
        self._derived = in_order({n: rules.sources(n) for n in rules.derived if n in gaps})
        self._stale = set(self._derived) if starting else set()
        self._unfilled = {name for name in builder.drawn if starting and builder.parts[name]}
        self._steps: list[Step] = [*builder.copies, *deductions.values()] if starting else []
        # The columns whose cells rest on other columns' cells.
        self._needs: dict[Hashable, set[Hashable]] = {}
        for name in (*rules.derived, *rules.gates, *deductions):
            own = {name, *rules.upstream(name)}
            self._needs[name] = own.union(*(deductions[n].members for n in own if n in deductions))

    def over(self, names: Iterable[Hashable]) -> list[Step]:
        for name in names:
            self._visit(name)
        self._catch_up(self._derived)
        return self._steps

    def without_draws(self) -> list[Step]:
        """Only what does not rest on the one drawn column, which may then rest on that."""
        self._unfilled.difference_update(self._builder.deductions.steps)
        self._stale -= self._derived_from(self._unfilled)
        self._unfilled.clear()
        return self.over(())

    def _visit(self, name: Hashable) -> None:
        builder, starting = self._builder, self._starting
        predictors = builder.spec.models[name].predictors
        if starting:
            predictors = tuple(filter(self._is_ready, predictors))
        self._catch_up(predictors)
        for part in builder.parts[name]:
            draw = builder.draw(name, part.observed, part.rows, part.moved, predictors, starting)
            self._steps.append(builder.extend(draw, part, starting))
        moving = {step.name: step for part in builder.parts[name] for step in part.moved}
        self._steps.extend(moving.values())
        self._unfilled.discard(name)
        self._stale |= self._derived_from({name, *moving})

    def _is_ready(self, name: Hashable) -> bool:
        return self._unfilled.isdisjoint(self._needs.get(name, (name,)))

    def _derived_from(self, sources: set[Hashable]) -> set[Hashable]:
        return {name for name in self._derived if self._rules.upstream(name) & sources}

    def _catch_up(self, names: Collection[Hashable]) -> None:
        due = [n for n in self._derived if n in self._stale and n in names and self._is_ready(n)]
        self._steps.extend(Derive(name) for name in due)
        self._stale.difference_update(due)
