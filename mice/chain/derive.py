"""The step that recomputes a derived column's gaps."""

from collections.abc import Hashable
from dataclasses import dataclass

from mice.chain.snapshot import Snapshot
from mice.chain.workspace import Workspace
from mice.data.column import MODELLED
from mice.data.frames import as_series


@dataclass(frozen=True)
class Derive:
    name: Hashable

    def run(self, workspace: Workspace) -> None:
        table = workspace.table
        if table.columns[self.name].kind in MODELLED:
            cells = Snapshot(table, workspace.cells).filled(self.name)
            workspace.write(
                table.gaps[self.name], table.columns[self.name].encode(as_series(cells))
            )
