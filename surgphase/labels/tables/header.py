"""Finding a table's header, and the columns that its headings or the settings name."""

from surgphase.labels.context import Context
from surgphase.labels.spelling import label_key
from surgphase.labels.tables.cells import is_time
from surgphase.labels.tables.grid import SAMPLE_LINES, Grid
from surgphase.labels.tables.headings import parse_heading
from surgphase.labels.tables.table import OFFLINE_COLUMN


def named_columns(context: Context) -> dict[str, int | str]:
    """The columns given in the settings, by role."""
    named = {role: name for role, name in vars(context.options.columns).items() if name is not None}
    return {"start" if role == "frame" else role: name for role, name in named.items()}


def find_header(grid: Grid, context: Context) -> int | None:
    """The index of the first row that heads both a label column and a time column."""
    for index in range(min(len(grid), SAMPLE_LINES)):
        row = grid.row(index)
        found = _candidates(row, context)
        if found["label"] and found["start"] and _heads_times(grid, index, found["start"][0]):
            return index
    return None


def roles_by_heading(grid: Grid, header: int, context: Context) -> dict[str, int]:
    """The column for each role that the table has."""
    row, line = grid.row(header), grid.lines[header]
    found = _candidates(row, context)
    for role, name in named_columns(context).items():
        if not found[role]:
            raise context.error(f'there is no column "{name}". Correct label_options.columns.', line)
    # Of a column of ids and one of names, the names are the labels.
    found["label"] = [i for i in found["label"] if not is_time(_below(grid, header, i))] or found["label"]
    for role in ("label", "start", "end"):
        titles = [row[i] for i in found[role][:2]]
        if len(titles) == 2 and parse_heading(titles[0]).unit == parse_heading(titles[1]).unit:
            raise context.error(
                f'both "{titles[0]}" and "{titles[1]}" could be the {role}. '
                f"Set label_options.columns.{role}.",
                line,
            )
    if found["end"] or parse_heading(row[found["start"][0]]).role != "start":
        found["duration"] = []
    roles = {role: columns[0] for role, columns in found.items() if columns}
    if roles.keys().isdisjoint(("end", "duration")) and context.options.rows == "auto":
        _refuse_unrecognised_end(grid, header, roles, context)
    return roles


def _below(grid: Grid, index: int, column: int) -> str:
    """The first filled cell under a row."""
    return next(filter(None, grid.columns[column][index + 1 : index + SAMPLE_LINES]), "")


def _heads_times(grid: Grid, index: int, column: int) -> bool:
    """Whether a cell is a heading, rather than data or a title such as "Start, 08:15"."""
    if is_time(grid.columns[column][index]):
        return False
    below = _below(grid, index, column)
    return is_time(below) or not (parse_heading(below).role or any(map(is_time, grid.row(index))))


def _candidates(row: list[str], context: Context) -> dict[str, list[int]]:
    """For each role, the columns that the settings name, or else those whose headings fit best."""
    named = {
        role: [i for i, cell in enumerate(row) if name == i + 1 or label_key(cell) == label_key(str(name))]
        for role, name in named_columns(context).items()
    }
    taken = {column for columns in named.values() for column in columns}
    headings = {i: parse_heading(cell) for i, cell in enumerate(row) if cell and i not in taken}

    def headed(role: str | None) -> list[int]:
        # Where a table has both, times are safer than frames, which need a rate.
        columns = [i for i, heading in headings.items() if heading.role == role]
        return sorted(columns, key=lambda i: headings[i].unit == "frames")

    found = {
        "start": headed("start") or headed("frame") or headed("time"),
        "end": headed("end"),
        "duration": headed("duration"),
        "label": headed("label") or headed("other label"),
        "video": headed("video"),
    } | named
    if not found["label"] and found["end"] and "label" not in named:
        found["label"] = [i for i in headed(None) if label_key(row[i]) != OFFLINE_COLUMN]
    return found


def _refuse_unrecognised_end(grid: Grid, header: int, roles: dict[str, int], context: Context) -> None:
    """Read as a table of starts, a segment table would silently lose its gaps and its end."""
    row, beside = grid.row(header), roles["start"] + 1
    if parse_heading(row[roles["start"]]).role in ("frame", "time") or beside in (len(row), *roles.values()):
        return
    if parse_heading(row[beside]).role is None and is_time(_below(grid, header, beside)):
        raise context.error(
            f'"{row[beside]}" may be where the phases end. If so, set label_options.columns.end; '
            "if not, set label_options.rows to starts.",
            grid.lines[header],
        )
