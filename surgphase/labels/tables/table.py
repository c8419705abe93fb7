"""A label table, once its header and columns are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from surgphase.labels.tables.headings import Heading, parse_heading

OUR_HEADER = ["start", "end", "label"]
OFFLINE_COLUMN = "offline"
OFFLINE_HEADER = [*OUR_HEADER, OFFLINE_COLUMN]


@dataclass(frozen=True)
class Table:
    """The rows under the header, with each column's cells and title by its role.

    "label" is always there. A table with times has "start" (whatever its heading calls it), and may have
    "end" or "duration". Any table may have "video". With no header, `titles` is empty.
    """

    lines: Sequence[int]
    cells: dict[str, list[str]]
    titles: dict[str, str]

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def time_cells(self) -> list[str]:
        """The starts and the ends."""
        return self.cells["start"] + self.cells.get("end", [])

    @property
    def has_our_header(self) -> bool:
        """Whether the columns are headed start, end and label, in any order or case."""
        return all(self.titles.get(role, "").lower() == role for role in OUR_HEADER)

    def heading(self, role: str) -> Heading:
        """What the heading of a column says."""
        return parse_heading(self.titles.get(role, ""))

    def select(self, rows: Sequence[int]) -> "Table":
        """Some of the rows."""
        cells = {role: [column[row] for row in rows] for role, column in self.cells.items()}
        return replace(self, lines=[self.lines[row] for row in rows], cells=cells)
