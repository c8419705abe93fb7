import pytest
from pytest import approx

from surgphase.errors import InputError
from surgphase.labels import CHOLEC80_PHASES, LabelOptions
from surgphase.metrics import score_files

CUT_SEW = [(0, 30, "cut"), (30, 60, "sew")]


def segments(rows):
    return "start,end,label\n" + "".join(f"{start:.2f},{end:.2f},{label}\n" for start, end, label in rows)


def frames(labels, every=1):
    return "Frame\tPhase\n" + "".join(f"{index * every}\t{label}\n" for index, label in enumerate(labels))


@pytest.fixture
def score(tmp_path):
    """Write {file name: text} for each side, and score the two folders."""

    def write_and_score(labels, predictions, **options):
        for side, files in (("labels", labels), ("predictions", predictions)):
            (tmp_path / side).mkdir(exist_ok=True)
            for name, text in files.items():
                (tmp_path / side / name).write_text(text if isinstance(text, str) else segments(text))
        return score_files(tmp_path / "labels", tmp_path / "predictions", **options)

    return write_and_score


def test_sides_may_differ_in_format_rate_and_spelling(score):
    labels = {"Case 1-phase.txt": frames(["cut"] * 750 + ["sew"] * 750), "README.txt": "Labels."}
    predictions = {"case_1_pred.txt": "Cut\n" * 48 + "SEW\n" * 72}
    evaluation = score(labels, predictions, source_fps=25, prediction_options=LabelOptions(fps=2))
    assert (evaluation.headline()["accuracy"], evaluation.phases, evaluation.notes) == (
        90,
        ("cut", "sew"),
        (),
    )


def test_one_table_may_hold_many_videos(score, tmp_path):
    table = "video,start_s,end_s,label\na,0,30,cut\na,30,60,sew\nb,0,60,cut\n"
    from_folder = score({"all.csv": table}, {"a.csv": CUT_SEW, "b.csv": CUT_SEW})
    swapped = score_files(tmp_path / "predictions", tmp_path / "labels/all.csv")
    assert from_folder.headline()["accuracy"] == swapped.headline()["accuracy"] == 75
    with pytest.raises(InputError, match=r"no prediction for .*: b"):
        score_files(tmp_path / "labels/all.csv", tmp_path / "predictions/a.csv", videos=["b"])


def test_two_single_files_need_not_share_a_name(tmp_path):
    (tmp_path / "truth.csv").write_text(segments(CUT_SEW))
    (tmp_path / "model.csv").write_text(segments([(0, 60, "cut")]))
    assert score_files(tmp_path / "truth.csv", tmp_path / "model.csv").headline()["accuracy"] == 50


def test_a_missing_prediction_is_an_error_unless_the_subset_is_stated(score):
    labels = {f"video{n:02}.csv": CUT_SEW for n in range(7, 12)}
    predictions = {f"video{n:02}.csv": CUT_SEW for n in range(9, 13)}
    with pytest.raises(InputError, match=r"2 of the 5 labelled videos: video07, video08\..*--videos"):
        score(labels, predictions)
    evaluation = score(labels, predictions, videos=["video09..video11"])
    assert list(evaluation.videos) == ["video09", "video10", "video11"]
    assert evaluation.notes[0] == "3 of 5 labelled videos were selected. Left out: video07, video08."
    assert "video12" in evaluation.notes[1]
    with pytest.raises(InputError, match="no labels for video12"):
        score(labels, predictions, videos=["video09..video12"])


@pytest.mark.parametrize("end", [59.0, 59.96])
def test_a_prediction_may_end_a_second_early_and_says_so(score, end):
    evaluation = score({"a.csv": CUT_SEW}, {"a.csv": [(0, 30, "cut"), (30, end, "sew")]}, fps=25)
    assert (evaluation.headline()["accuracy"], len(evaluation.videos["a"].truth)) == (100, 1500)
    assert "continued" in evaluation.notes[0]


def test_a_prediction_may_end_one_row_of_the_labels_early(score):
    labels = {"a.txt": frames(["cut"] * 15, every=100)}
    assert score(labels, {"a.csv": [(0, 56.5, "cut")]}, source_fps=25).headline()["accuracy"] == 100


def test_a_shorter_prediction_is_an_error(score):
    with pytest.raises(
        InputError, match=r"a\.csv: the prediction for a ends at 58.9 s, and its labels at 60"
    ):
        score({"a.csv": CUT_SEW}, {"a.csv": [(0, 30, "cut"), (30, 58.9, "sew")]})


def test_a_hole_is_an_error_only_over_labelled_time(score):
    holed = [(0, 30, "cut"), (31, 60, "sew")]
    assert score({"a.csv": holed}, {"a.csv": holed}).headline()["accuracy"] == 100
    with pytest.raises(InputError, match="nothing is predicted for a at 30 s"):
        score({"a.csv": CUT_SEW}, {"a.csv": holed}, label_options=LabelOptions(gaps="previous"))
    filled = score({"a.csv": CUT_SEW}, {"a.csv": holed}, prediction_options=LabelOptions(gaps="idle"))
    assert filled.headline()["accuracy"] == approx(100 * 59 / 60)


def test_predictions_read_at_too_low_a_rate_are_refused(score):
    files = {"a.txt": "cut\n" * 30 + "sew\n" * 30}, {"a.txt": "cut\n" * 750 + "sew\n" * 750}
    with pytest.raises(InputError, match=r"much longer.*--partial_labels.*--prediction_options\.fps"):
        score(*files, source_fps=1)
    assert "past the labels' end" in score(*files, source_fps=1, partial_labels=True).notes[0]


def test_ids_against_names_are_refused_until_renamed(score):
    labels = {"a.csv": [(10 * n, 10 * n + 10, name) for n, name in enumerate(CHOLEC80_PHASES)]}
    predictions = {"a.csv": [(10 * n, 10 * n + 10, n) for n in range(7)]}
    for options in ({}, {"phases": CHOLEC80_PHASES}):
        with pytest.raises(InputError, match=r"--prediction_options\.rename"):
            score(labels, predictions, **options)
    with pytest.raises(InputError, match=r"--label_options\.rename '\{0: Preparation"):
        score(predictions, labels)
    renamed = LabelOptions(rename=dict(enumerate(CHOLEC80_PHASES)))
    assert score(labels, predictions, prediction_options=renamed).headline()["accuracy"] == 100


def test_ids_that_count_from_another_number_are_refused(score):
    files = {"a.csv": [(0, 30, 0), (30, 60, 1)]}, {"a.csv": [(0, 30, 1), (30, 60, 2)]}
    with pytest.raises(InputError, match='only the predictions have "2", and only the labels have "0"'):
        score(*files)
    assert score(*files, phases=["2", "1", "0"]).phases == ("2", "1", "0")


def test_a_predicted_phase_that_no_video_has_is_just_wrong(score):
    evaluation = score({"a.csv": CUT_SEW}, {"a.csv": [(0, 6, "rinse"), (6, 30, "cut"), (30, 60, "sew")]})
    assert evaluation.headline()["accuracy"] == 90
    assert evaluation.notes == ("No scored video is labelled with rinse.",)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ({}, {}, "holds no label files"),
        ({"a.csv": CUT_SEW, "a-phase.csv": CUT_SEW}, {}, 'both hold "a"'),
        ({"a.csv": [(0, 1e8, "cut"), (1e8, 2e8, "sew")]}, {}, "over 5,000,000 samples"),
        ({"a.csv": CUT_SEW}, {"fps": -1}, "fps is -1"),
        ({"a.csv": CUT_SEW}, {"videos": ["v9..v1"]}, "backwards"),
        ({"a.csv": CUT_SEW}, {"phases": ["cut", "sew", "Cut"]}, "twice"),
    ],
)
def test_bad_input(score, labels, options, message):
    with pytest.raises(InputError, match=message):
        score(labels, {"a.csv": CUT_SEW}, **options)


def test_an_unreadable_prediction_names_the_predictions_setting(score):
    with pytest.raises(InputError, match=r"prediction_options\.overlaps"):
        score({"a.csv": CUT_SEW}, {"a.csv": [(0, 40, "cut"), (30, 60, "sew")]})


def test_a_video_named_like_a_subset_is_scored_and_a_list_of_videos_is_not(score):
    files = {"a.csv": CUT_SEW, "test.txt": CUT_SEW, "train.txt": "video01\nvideo02\n"}
    assert set(score(files, files).videos) == {"a", "test"}
