import json
import shutil

import numpy as np
import pytest
from scipy.io import savemat

from surgphase import InputError
from surgphase.data import FeatureOptions, JigsawsDataModule
from surgphase.recordings import SplitOptions
from surgphase.recordings.arrays import FeatureFolder
from surgphase.recordings.jigsaws import read_skills
from tests.support.jigsaws import trial_names, write_arrays, write_task

NAMES = trial_names()


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("jigsaws"), cameras=())


def names(recordings):
    return [recording.name for recording in recordings]


def on_arrays(root, folder, options=None, **settings):
    options = {"fps": 10, "origin": "labels"} | (options or {})
    return JigsawsDataModule(root, features=FeatureOptions(str(folder), **options), **settings)


@pytest.fixture
def any_arrays(root, tmp_path):
    folder = write_arrays(tmp_path / "all", NAMES)
    return lambda **settings: on_arrays(root, folder, {"untrained": True}, **settings)


@pytest.fixture
def per_fold(tmp_path):
    for number in range(1, 9):
        write_arrays(tmp_path / "folds" / f"Split_{number}", NAMES, seed=number)
    return tmp_path / "folds"


@pytest.mark.parametrize(
    ("scheme", "marks", "sizes"),
    [
        ("louo", ["_B", "_C", "_D", "_E", "_F", "_G", "_H", "_I"], [5, 5, 5, 5, 5, 5, 4, 5]),
        ("loso", ["001", "002", "003", "004", "005"], [8, 7, 8, 8, 8]),
    ],
)
def test_folds_are_the_official_lists_in_their_order(any_arrays, scheme, marks, sizes):
    folds = any_arrays(scheme=scheme).folds()
    assert [len(fold.split.test) for fold in folds] == sizes
    for fold, mark in zip(folds, marks, strict=True):
        assert names(fold.split.test) == [name for name in NAMES if mark in name]
        assert names(fold.split.train) == [name for name in NAMES if mark not in name]


def test_validation_users_leave_every_skill_level_in_training(any_arrays):
    folds = any_arrays(validate=2).folds()
    assert [sorted({r.group for r in fold.split.val}) for fold in folds[1:3]] == [["D", "G"], ["F", "G"]]
    for fold in folds:
        assert {r.skill for r in fold.split.train} == {"novice", "intermediate", "expert"}
        assert sorted(names(fold.split.train + fold.split.val + fold.split.test)) == NAMES
    with pytest.raises(InputError, match="4 can be spared"):
        any_arrays(validate=5).folds()


def test_held_out_chooses_one_fold(any_arrays):
    data = any_arrays(held_out="d")
    assert [fold.number for fold in data.folds()] == [2]
    assert {r.group for r in data.split.test} == {"D"}
    with pytest.raises(InputError, match="Under loso, choose from: 1, 2, 3, 4, 5"):
        any_arrays(held_out="D", scheme="loso").folds()
    with pytest.raises(InputError, match="has its own folds"):
        any_arrays().folds(3)


def test_three_tasks_two_cameras_and_a_missing_user(tmp_path):
    for task, users in (("Suturing", "B"), ("Knot_Tying", "C"), ("Needle_Passing", "FH")):
        write_task(tmp_path, task, users, repetitions=1, cameras=(1, 2))
    with pytest.raises(InputError, match=r"holds Knot_Tying, Needle_Passing, Suturing\. Set data\.task"):
        JigsawsDataModule(tmp_path).folds()
    for data in (
        JigsawsDataModule(tmp_path, "needle passing"),
        JigsawsDataModule(tmp_path / "Needle_Passing"),
    ):
        assert [(r.name, r.skill, r.source.parts[0].stem[-1]) for r in data.recordings] == [
            ("Needle_Passing_F001", "intermediate", "1"),
            ("Needle_Passing_H001", "novice", "1"),
        ]
        assert [fold.settings["held_out"] for fold in data.folds()] == ["F", "H"]
        assert data.phases == ["G1", "G2", "G11"]


def test_side_files_and_trials_without_a_transcription(tmp_path):
    folder = write_task(tmp_path, "Needle_Passing", "FGH", repetitions=1) / "Needle_Passing"
    (folder / "transcriptions" / "Needle_Passing_G001.txt").unlink()
    (folder / "readme.txt").write_bytes(b"1-3 (3) : \x93master\x94 position\r\n")
    (kinematics := folder / "kinematics" / "AllGestures").mkdir(parents=True)
    (kinematics / "Needle_Passing_F001.txt").write_text("  0.1  0.2  0.3\n" * 60)
    with (folder / "meta_file_Needle_Passing.txt").open("a") as meta:
        meta.write("Needle_Passing_E005\tE\t13\n")
    data = JigsawsDataModule(tmp_path)
    assert [names(fold.split.test) for fold in data.folds()] == [[f"Needle_Passing_{u}001"] for u in "FH"]
    assert data.skills == ["novice", "intermediate"]


def test_videos_are_needed_unless_there_are_arrays(root):
    with pytest.raises(InputError, match="has no videos"):
        JigsawsDataModule(root).folds()


@pytest.mark.parametrize(
    "text",
    [
        "Suturing_B001\t\tN\t13\t\t3\r\nSuturing_D001\t\tE\t14\t\t2\r\n\r\n",
        "Skill levels\nTrial;Level;GRS\nSuturing_B001;n;13\n\nSuturing_D001;Expert;14\n",
        "\ufeffSuturing_B001 N 13\nSuturing_D001   E 14",
    ],
)
def test_meta_files_as_people_save_them(tmp_path, text):
    (tmp_path / "meta.txt").write_text(text)
    assert read_skills(tmp_path / "meta.txt") == {"Suturing_B001": "novice", "Suturing_D001": "expert"}


def test_a_rating_is_not_a_skill_level(tmp_path):
    (tmp_path / "meta.txt").write_text("Suturing_B001 N 13\nSuturing_B002 17\n")
    with pytest.raises(InputError, match='line 2: the skill of Suturing_B002 is "17"'):
        read_skills(tmp_path / "meta.txt")


@pytest.mark.parametrize(
    ("origin", "rows", "fps", "expected"),
    [
        ("labels", 16, 10, [0, 0, *range(16)]),
        ("labels", 16, 5, [0, 0, 2, 4, 6, 8, 10, 12, 14]),
        ("video", 20, 5, [0, 2, 4, 6, 8, 10, 12, 14, 16]),
    ],
)
def test_rows_meet_the_videos_clock(any_arrays, tmp_path, origin, rows, fps, expected):
    lea = {"save": lambda file, values: savemat(file, {"A": values}), "suffix": ".avi.mat"}
    folder = write_arrays(tmp_path / "mat", NAMES[:1], rows=rows, **lea)
    arrays = FeatureFolder(folder, FeatureOptions(fps=10, origin=origin))
    assert arrays.sampled(any_arrays().recordings[0], fps).rows[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.zeros((48, 5)), r"has 48 rows, but 1\.6 s of labels at 10 fps make 16"),
        (np.zeros((5, 16)), "time runs down"),
        (np.zeros(16), r"has shape \[16\]"),
        (np.full((16, 5), np.nan), "holds NaN"),
        (np.array([{}]), "cannot be read"),
        (np.zeros((16, 3)), "differ in width: 5 for Suturing_I005, 3 for Suturing_C001"),
    ],
)
def test_bad_arrays_are_named(any_arrays, tmp_path, values, message):
    np.save(tmp_path / "all" / "Suturing_C001.npy", values)
    with pytest.raises(InputError, match=message):
        _ = any_arrays().feature_width


def test_rate_and_origin_must_be_declared(root, per_fold):
    with pytest.raises(InputError, match=r"Set data\.features\.fps"):
        on_arrays(root, per_fold, {"origin": None}).folds()


def test_each_fold_reads_its_own_folder(root, per_fold):
    data = on_arrays(root, per_fold, held_out="E", fps=10)
    trial = data.recordings[0]
    read = data._opener([trial], 1)(trial).read(range(2, 18))[:, 0, 0]
    np.testing.assert_allclose(read, np.load(per_fold / "Split_4" / f"{trial.name}.npy"), rtol=1e-6)


def test_one_extractor_for_all_folds_is_refused(root, per_fold):
    with pytest.raises(InputError, match="needs one subfolder for the fold that holds out B"):
        on_arrays(root, per_fold / "Split_1").folds()
    with pytest.raises(InputError, match="leaks under loso"):
        on_arrays(root, per_fold, scheme="loso").folds()
    with pytest.raises(InputError, match="those of the fold that holds out B"):
        _ = on_arrays(root, per_fold, split=SplitOptions(test=["Suturing_C001"])).split
    shutil.copytree(per_fold / "Split_1", per_fold / "Split_5", dirs_exist_ok=True)
    with pytest.raises(InputError, match="Split_1 and Split_5 hold the same features"):
        on_arrays(root, per_fold).folds()


@pytest.mark.parametrize(("users", "count"), [("BCDEFGHI", 5), ("BCDEFHI", 7)])
def test_folders_that_count_other_folds_are_refused(tmp_path, users, count):
    write_task(tmp_path, "Needle_Passing", users, repetitions=1, cameras=())
    for number in range(1, count + 1):
        write_arrays(tmp_path / "folds" / f"Split_{number}", trial_names("Needle_Passing", users, 1), number)
    with pytest.raises(InputError, match=f"has folds 1 to {count}, but the users' official numbers"):
        on_arrays(tmp_path, tmp_path / "folds", held_out="C").folds()


def test_an_extractor_that_recognised_no_video_is_not_taken_for_untrained(root, any_arrays, tmp_path):
    (tmp_path / "all" / "features.json").write_text(json.dumps({"version": 1, "seen": []}))
    with pytest.raises(InputError, match="needs one subfolder for the fold that holds out B"):
        on_arrays(root, tmp_path / "all").folds()
    assert len(any_arrays().folds()) == 8


def test_a_damaged_side_file_is_named(any_arrays, tmp_path):
    (tmp_path / "all" / "features.json").write_text('{"version": "1"}')
    with pytest.raises(InputError, match="not as surgphase extract wrote it"):
        any_arrays().folds()


@pytest.mark.parametrize("camera", ["", "_capture1"])  # Videos that are given singly keep their whole name.
def test_what_extract_recorded_outweighs_a_declaration(root, any_arrays, tmp_path, camera):
    seen = [name + camera for name in NAMES if "_B" not in name]
    (tmp_path / "all" / "features.json").write_text(json.dumps({"version": 1, "seen": seen}))
    assert len(any_arrays(held_out="B").folds()) == 1
    with pytest.raises(InputError, match="has seen Suturing_C001"):
        any_arrays().folds()
