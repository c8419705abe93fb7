"""Tables as people type and save them."""

import datetime
import zipfile

import openpyxl
import pytest

from surgphase.errors import InputError
from surgphase.labels import MAX_LABEL_BYTES, Columns, LabelOptions, read_labels, read_rows
from tests.support.labels import SteadyVideo, read, spans

CLEAN = [(0, 12.5, "Open up"), (12.5, 3700, "Cut")]
TYPED = {
    "clean": "start,end,label\n0,12.5,Open up\n12.5,3700,Cut\n",
    "semicolons": "start;end;label\n0;12,5;Open up\n12,5;3700;Cut",
    "tabs": "start\tend\tlabel\n0\t12,5\tOpen up\n12,5\t3700\tCut",
    "spaces": "start end label\n0 12.5 Open up\n12.5   3700 Cut",
    "no header": "Case 7\n0,12.5,Open up\n12.5,3700,Cut",
    "quoted": '"start","end","label"\n"0","12,5", "Open up" \n"12,5","3700","Cut"',
    "windows": "\ufeffstart,end,label\r\n0,12.5,Open up\r\n12.5,3700,Cut\r\n",
    "empty rows": "\n,,\nstart,end,label\n\n0,12.5,Open up\n , ,\n12.5,3700,Cut\n,,\n",
    "margin": ",start,end,label,\n,0,12.5,Open up,\n,12.5,3700,Cut,",
    "title": "Case 7, room 2\nStart;08:15;Phase\n\nStart;End;Phase\n0;12,5;Open up\n12,5;3700;Cut",
    "reordered": "Notes,PHASE, End Time ,Last name,Start (s)\na;b,Cut,3700,X,12.5\n,Open  up ,12.5,X,0",
    "ragged": "start;end;label;note\n0;12,5;Open up;slow, bled\n12,5;3700;Cut",
    "label case": "start,end,label\n0,6,Open up\n6,12.5,OPEN_UP.\n12.5,3700,Cut",
    "clock": "start,end,label\n0,0:12.5,Open up\n00:12.5,61:40,Cut",
    "hours": "start;end;label\n0:00:00;0:00:12,500;Open up\n0:00:12.5;1:01:40;Cut",
    "units": "start,end,label\n0 s,12.5 s,Open up\n12.5s,1h 1min 40s,Cut",
    "milliseconds": "start_ms;end;label\n0;12.500;Open up\n12.500;3.700.000;Cut",
    "thousands": 'start,end,label\n0,12.5,Open up\n12.5,"3,700",Cut',
    "thousands points": "start;end;label\n0;12,5;Open up\n12,5;3.700;Cut",
    "frames too": "start_frame,end_frame,start,end,label\n0,9,0,12.5,Open up\n9,99,12.5,3700,Cut",
    "german": "Beginn;Ende;Operationsschritt\n0;12,5;Open up\n12,5;3700;Cut",
    "unused phase": "phase,start,end\nOpen up,0,12.5\nDrain,,\nCut,12.5,3700\nTotal,12.5,3712.5",
    "footnote": "start,end,label\n0,12.5,Open up\n12.5,3700,Cut\nChecked on Monday",
}


@pytest.mark.parametrize("text", TYPED.values(), ids=TYPED)
def test_typed_tables_read_as_clean_ones(tmp_path, text):
    assert read(tmp_path, text) == CLEAN


@pytest.mark.parametrize(
    ("text", "problem", "settings", "expected"),
    [
        ("0,50,a", "frames or seconds. Set label_options.unit", {"unit": "seconds"}, (0, 50)),
        ("start,end,phase\n0,90000,a", "frames or seconds", {"unit": "milliseconds"}, (0, 90)),
        ("frame,phase\n0,a\n1,a", "Set source_fps", {"source_fps": 2}, (0, 1)),
        ("a\na", "Set source_fps", {"source_fps": 2}, (0, 1)),
        ("start,phase\n3,a", "no video to give one", {"timeline": SteadyVideo(9)}, (3, 9)),
        ("start,end,label\n0:30:00,12:10:00,a", "label_options.unit", {"unit": "mm:ss"}, (30, 730)),
        ("start,end,label\n0:30:00,2:10:00,a", "label_options.unit", {"unit": "hh:mm"}, (1800, 7800)),
        ("start,end,label\n0:30:00,2:00:00,a", "mm:ss", {"timeline": SteadyVideo(7200)}, (1800, 7200)),
        ("start,end,label\n12:30,25:10:00,a", "label_options.unit", {"unit": "mm:ss"}, (750, 1510)),
        ("start,end,label\n0,0.014583,a", "fractions of a day", {"unit": "seconds"}, (0, 0.014583)),
        ("x,y,z\n1,2,a", "label_options.columns", {"columns": Columns("X", "y", label="z")}, (1, 2)),
        ("1.5,2,a,9", "label_options.columns", {"columns": Columns(1, 2, label=3)}, (1.5, 2)),
        ("n,z\n0,a\n1,a", "columns", {"columns": Columns(frame="n", label=2), "source_fps": 1}, (0, 2)),
        ("start,out,label\n1,2,a", "label_options.columns.end", {"columns": Columns(end="out")}, (1, 2)),
        ("start,end,phase,pred\n1,2,b,a", "columns.label", {"columns": Columns(label="pred")}, (1, 2)),
        ("start,end,label\n1,2,a".encode("utf-16"), "label_options.encoding", {"encoding": "utf-16"}, (1, 2)),
    ],
)
def test_an_open_meaning_names_what_settles_it(tmp_path, text, problem, settings, expected):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, text)
    assert read(tmp_path, text, **settings) == [(*expected, "a")]


@pytest.mark.parametrize(
    ("text", "clock", "problem"),
    [
        ("start,end,phase\n0,500,a", {"source_fps": 25}, "frames or seconds"),
        ("start,end,label\n0,399,a\n400,999,b", {"source_fps": 25}, "frames or seconds"),
        ("start,end,label\n0,500,a", {"timeline": SteadyVideo(20)}, "frames or seconds"),
        ("0,a\n70,b\n500,c", {"timeline": SteadyVideo(600)}, "frames or seconds"),
        ("frame,phase\n0,a\n70,b\n500,c", {"timeline": SteadyVideo(600)}, "starts at 20 s in a video of 600"),
        ("start,phase\n0,a\n70,b", {"timeline": SteadyVideo(60)}, "starts at 70 s in a video of 60"),
        ("a\na\nb", {"timeline": SteadyVideo(3)}, r"3 lines for 75 frames. Set label_options\.fps"),
    ],
)
def test_times_that_the_video_or_its_rate_puts_in_doubt(tmp_path, text, clock, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, text, **clock)


def test_settings_for_other_files_leave_self_describing_ones_alone(tmp_path):
    settings = {"unit": "frames", "source_fps": 25}
    assert read(tmp_path, "start,end,label\n0.0,5.0,a", columns=Columns("x"), **settings) == [(0, 5, "a")]
    assert read(tmp_path, "start_s,end_s,phase\n0,5,a", **settings) == [(0, 5, "a")]
    assert read(tmp_path, "start,end,label\n0,5,a", source_fps=25) == [(0, 5, "a")]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", ": it is empty"),
        ("Frame\tPhase\n", ": it has a header but no labels"),
        ("start,end,label\n0,1,a\n\nn/a,2,b", ' line 4: "n/a" is not a time'),
        ("start,end,label\n0,nan,a", ' line 2: "nan" is not a time'),
        ("start,end,label\n-1,2,a", ' line 2: "-1" is not a time'),
        ("start,end,label\n0:10,0:20,a\n20,0:30,b", ' line 3: "20" is not a time'),
        ("start,end,label\n0,,a\n1,2,b", " line 2: the end is missing"),
        ("start,end,label\n0,1,", " line 2: the label is missing"),
        ("start,end,label\n5,1,a", ' line 2: "a" runs from 5 s to 1 s'),
        ("start,end,label\n0,1,a\n1;2;b\n2,3,c", " line 3: the label is missing"),
        ('start,end,label\n0,1,"a\n1,2,b', ": not a table"),
        ("start;end;label\n0;887;a\n887;1.470;b", ' line 3: "1.470" could be 1.47 or 1470'),
        ("start;end;label\n0;1,470;a", ' line 2: "1,470" could be 1.47 or 1470'),
        ("frame,phase\n0,a\n0.5,a", ' line 3: "0.5" cannot be frames'),
        ("start (mm:ss),end,phase\n0,1.30,a", ' line 2: "1.30" cannot be mm:ss'),
        ("frame,phase\n0,a\n1,a\n1,b", " line 4: 1 already has a label on line 3"),
        ("n/a\t0\n25\t0\n50\t1", ' line 1: "n/a" is not a time'),
        ("Frame\n0\n1", " line 1: cannot tell"),
        ("a\na\n\nb", " line 3: an empty line"),
    ],
)
def test_mistakes_are_named_with_their_line(tmp_path, text, problem):
    with pytest.raises(InputError, match=f"case.csv{problem}"):
        read(tmp_path, text, source_fps=1)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbook_time_cells_and_numeric_ids(tmp_path):
    rows = [
        ["Case 7"],
        [],
        ["Start", "End", "Phase"],
        [datetime.time(0, 0), datetime.time(0, 0, 12, 500_000), 1.0],
        [datetime.timedelta(seconds=12.5), datetime.timedelta(seconds=3700), 2],
    ]
    labels = read_labels(workbook(tmp_path / "a.xlsx", notes=[["Left side"]], times=rows))
    assert spans(labels) == [(0, 12.5, "1"), (12.5, 3700, "2")]
    assert labels[1].line == 5


def test_minutes_that_a_workbook_stored_as_hours(tmp_path):
    rows = [["start", "end", "label"], [datetime.time(12, 30), datetime.timedelta(hours=75, minutes=10), "a"]]
    path = workbook(tmp_path / "a.xlsx", times=rows)
    with pytest.raises(InputError, match="mm:ss"):
        read_labels(path)
    assert spans(read_labels(path, options=LabelOptions(unit="mm:ss"))) == [(750, 4510, "a")]


def test_a_workbook_with_two_label_sheets_needs_a_choice(tmp_path):
    header = ["start", "end", "label"]
    path = workbook(tmp_path / "a.xlsx", one=[header, [0, 1, "a"]], two=[header, [0, 2, "b"]])
    with pytest.raises(InputError, match=r"label_options\.track to one of its sheets: one, two"):
        read_labels(path)
    assert spans(read_labels(path, options=LabelOptions(track="Two"))) == [(0, 2, "b")]


def test_read_rows_numbers_filled_rows(tmp_path):
    (tmp_path / "a.csv").write_text("video;group\n\n a, b.mp4 ;x\nc.mp4\n")
    rows = [(1, ["video", "group"]), (3, ["a, b.mp4", "x"]), (4, ["c.mp4", ""])]
    assert read_rows(tmp_path / "a.csv") == rows


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.anvil", "a.xlsx"])
def test_files_past_the_limit_are_refused(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(MAX_LABEL_BYTES + 1)
    with pytest.raises(InputError, match="past the limit of 64 MB"):
        read_labels(tmp_path / name)


def test_a_workbook_is_measured_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(MAX_LABEL_BYTES + 1))
    with pytest.raises(InputError, match="past the limit"):
        read_labels(tmp_path / "a.xlsx")
