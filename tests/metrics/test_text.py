import csv

from surgphase.metrics import format_csv, format_table
from tests.support.scores import awkward_evaluation, evaluate


def test_the_table_names_its_variant_and_rate():
    lines = format_table(evaluate(("0011", "0001"), ("01", "01"), fps=2)).splitlines()
    assert lines[0] == "Strict scores of 2 videos at 2 fps"
    assert ["Accuracy", "87.50", "17.68", "75.00", "to", "100.00"] in [line.split() for line in lines]


def test_wide_characters_keep_the_columns_aligned():
    *_, wide, narrow = format_table(evaluate(("01", "01"), phases=["切開", "cuts"])).splitlines()
    assert wide.replace("切開", "cuts") == narrow


def test_no_cell_of_the_csv_is_a_formula():
    rows = list(csv.reader(format_csv(awkward_evaluation()).splitlines()))
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row)
    second = dict(zip(rows[0], rows[2], strict=True))
    assert (second["video"], second["accuracy"], second["true_seconds:=1+1"]) == ("'=1+1", "90.0", "10.0")
