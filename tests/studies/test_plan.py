import shutil
from collections import Counter
from dataclasses import replace

import pytest

from surgphase import InputError
from surgphase.recordings import Recording
from surgphase.shipped import CONFIGS
from surgphase.studies import Arm, Plan, Stage, Study
from surgphase.studies.subsets import draw_by_quartile
from tests.support.surgeries import TINY_TASK, write_operation, write_operations

STUDY = Study(
    {
        "pre": Stage(model={"class_path": "Progress"}),
        "phases": Stage(
            model={"class_path": "FramePhase"}, trainer={"max_steps": 80}, transfer={"backbone": "pre"}
        ),
    },
    model=TINY_TASK,
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_operations(tmp_path_factory.mktemp("data"), 12)
    return write_operations(root, 4, labelled=False, prefix="plain")


def names(recordings):
    return {recording.name for recording in recordings}


def keys(study, root):
    plan = Plan(study, root)
    return [*(run.key for run in plan.runs), plan.cells[0].folder]


def test_subsets_are_even_over_quartiles_and_nested():
    recordings = [Recording(f"v{seconds}", None, seconds) for seconds in range(80)]
    small, large, other = (draw_by_quartile(recordings, *draw) for draw in ((8, [0]), (20, [0]), (8, [1])))
    assert Counter(recording.duration // 20 for recording in large) == dict.fromkeys(range(4), 5)
    assert names(small) < names(large) and names(small) != names(other)


def test_the_papers_label_budget_study_has_the_papers_numbers(tmp_path):
    for index in range(120):
        write_operation(tmp_path, f"video{index}", "ab")
    plan = Plan(Study.load(CONFIGS / "studies" / "label_budget.yaml"), tmp_path)
    cells = [cell for cell in plan.cells if cell.arm == "RSD" and cell.fold == 0]
    assert Counter(len(cell.run.train) for cell in cells) == {8: 4, 16: 4, 20: 4, 32: 4, 40: 4, 64: 2, 80: 1}
    assert {(cell.videos(labelled=False), len(cell.run.val), len(cell.test)) for cell in cells} == {
        (80, 10, 30)
    }
    steps = {
        len(run.train): run.settings["trainer"]["max_steps"] for run in plan.runs if run.stage == "frames"
    }
    assert (steps[80], steps[8]) == (50000, 5000)
    assert Counter(run.stage for run in plan.runs)["rsd"] == 4


def test_no_stage_trains_on_a_cells_validation_or_test_videos(root):
    plan = Plan(replace(STUDY, folds=3, budgets=[0.5, 1], final_model=True), root)
    for cell in plan.cells:
        for run in cell.run.chain:
            assert not names(run.train) & (names(cell.test) | names(cell.run.val))
            assert ("plain0" in names(run.train)) == (run.stage == "pre")
    assert Counter(name for cell in plan.cells for name in names(cell.test)) == {
        f"case{i}": 2 for i in range(12)
    }
    assert len(plan.final.train) + len(plan.final.val) == 12


def test_limited_pretraining_is_apart_from_the_labelled_videos(root):
    arms = {"less": Arm("phases", 0.25), "more": Arm("phases", 0.75)}
    less, more = Plan(replace(STUDY, arms=arms, budgets=[0.25]), root).cells
    first, second = (names(cell.run.earlier["backbone"].train) for cell in (less, more))
    assert (len(first), len(second)) == (3, 9)
    assert names(less.run.train) == names(more.run.train) and not names(less.run.train) & (first | second)


def test_leave_one_out_tests_each_labelled_video_alone(root):
    cells = Plan(replace(STUDY, leave_one_out=True), root).cells
    assert sorted(name for cell in cells for name in names(cell.test)) == sorted(
        f"case{i}" for i in range(12)
    )
    assert len(cells) == 12


def test_only_what_a_change_touches_gets_a_new_name(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "moved")
    before = keys(STUDY, root)
    cell = Plan(STUDY, root).cells[0]

    def changed(study=STUDY):
        return [old != new for old, new in zip(before, keys(study, copy), strict=True)]

    assert changed() == [False, False, False]
    assert changed(replace(STUDY, data={"fps": 2})) == [True, True, True]
    shorter = replace(STUDY.stages["phases"], trainer={"max_steps": 8})
    assert changed(replace(STUDY, stages=STUDY.stages | {"phases": shorter})) == [False, True, True]
    for recording, expected in (
        (cell.test[0], [False, False, True]),
        (cell.run.train[0], [False, True, True]),
    ):
        file = copy / f"{recording.name}.csv"
        file.write_text(file.read_text().replace("\n0.0,", "\n1.0,"))
        assert changed() == expected
    write_operation(copy, "plain0", "cba", labelled=False)
    assert changed() == [True, True, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stages: {a: {}}\nfold: 3", "fold: unknown setting"),
        ("stages: {a: {transfer: {backbone: b}}}", 'unknown stage "b"'),
        ("stages: {a: {transfer: {backbone: a}}}", "in a circle"),
        ("stages: {a: {}}\nbudgets: [10, 100]", "shares above 0 and up to 1"),
        ("stages: {../a: {}}", "folder's name"),
        ("stages: [", "not valid YAML"),
        ("", "stages"),
    ],
)
def test_a_bad_study_file_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"(?s)study\.yaml: .*{message}"):
        Study.load(tmp_path / "study.yaml")


def test_stages_cannot_split_the_videos_differently(root):
    other = replace(STUDY.stages["pre"], data={"split": {"seed": 1}})
    with pytest.raises(InputError, match=r"differ in data\.split"):
        Plan(replace(STUDY, stages=STUDY.stages | {"pre": other}), root)


def test_the_final_model_adds_the_test_videos_and_no_others(root):
    lists = {"train": ["case0", "case1"], "val": ["case2"], "test": ["case3"]}
    final = Plan(replace(STUDY, data={"split": lists}, final_model=True), root).final
    assert (names(final.train), names(final.val)) == ({"case0", "case1", "case3"}, {"case2"})


def test_a_stage_keeps_the_parts_that_it_takes_from_outside(root):
    model = {"class_path": "EndoN2N", "init_args": {"transfer": {"backbone": "old", "temporal": "mine"}}}
    stages = STUDY.stages | {"phases": Stage(model=model, transfer={"backbone": "pre"})}
    (cell,) = Plan(replace(STUDY, stages=stages), root).cells
    assert cell.run.settings["model"]["init_args"]["transfer"] == {"temporal": "mine"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transfer": {"backbon": "pre"}}, 'no part "backbon"'),
        ({"trainer": {"fast_dev_run": True}}, "checkpoints"),
    ],
)
def test_a_bad_stage_is_found_before_anything_trains(root, change, message):
    stages = STUDY.stages | {"phases": replace(STUDY.stages["phases"], **change)}
    with pytest.raises(InputError, match=f'stage "phases": .*{message}'):
        Plan(replace(STUDY, stages=stages), root)
