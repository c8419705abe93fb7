import shutil
from functools import partial

import numpy as np
import pytest
import torch
from lightning.pytorch import seed_everything
from PIL import Image

from surgphase import InputError, Recognizer, open_video, read_labels
from surgphase.cli import main
from surgphase.data import PhaseDataModule
from surgphase.tasks import EndoN2N, Progress, RemainingDuration
from tests.support.autograd import frames_of
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation, write_operations

NEW = "aaa" + "b" * 70 + "cccc"
SEGMENTS = [(0, 3, "a"), (3, 73, "b"), (73, 77, "c")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("use")
    seed_everything(0, verbose=False)
    learning = {"optimizer": partial(torch.optim.Adam, lr=0.0005), "temporal_args": {"hidden": 16}}
    data = PhaseDataModule(write_operations(folder / "data", 3), split=split(["case0", "case1", "case2"]))
    quiet_trainer(folder / "run", max_epochs=20).fit(
        EndoN2N(**TINY_TASK, **learning, remaining_time=True), data
    )
    write_operation(folder, "new", NEW, labelled=False)
    return folder


def segments(labels):
    return [(segment.start, segment.end, segment.label) for segment in labels]


def test_a_new_video_gets_its_phases_and_minutes_left(folder):
    recognizer = Recognizer.load(folder / "run" / "model.ckpt")
    result = recognizer.annotate(folder / "new.mp4")
    assert (recognizer.fps, recognizer.phases) == (1, ("a", "b", "c"))
    assert segments(result.segments) == SEGMENTS
    assert result.minutes_left.shape == (77,) and result.times.tolist() == list(range(77))


def test_blocks_give_what_one_pass_gives(folder):
    recognizer = Recognizer.load(folder / "run", device="cpu", precision="fp32")
    network = recognizer.network
    outputs, _ = network(frames_of(folder / "new.mp4"), torch.arange(77), network.initial_state())
    expected = outputs["phase"].softmax(dim=1).detach()
    np.testing.assert_allclose(recognizer.annotate(folder / "new.mp4").probabilities, expected, atol=1e-5)


def annotate(folder, *arguments):
    main(["annotate", str(folder / "run"), *map(str, arguments)])


def test_the_command_takes_files_frame_folders_and_folders_of_videos(folder, tmp_path):
    (tmp_path / "pictures").mkdir()
    for k, picture in enumerate(open_video(folder / "new.mp4").read(range(77))):
        Image.fromarray(picture).save(tmp_path / "pictures" / f"{25 * k}.png")
    out = tmp_path / "out"
    annotate(
        folder, folder / "new.mp4", tmp_path / "pictures", folder / "data", "--source_fps=25", "--out", out
    )
    assert segments(read_labels(out / "new.csv")) == segments(read_labels(out / "pictures.csv")) == SEGMENTS
    assert sorted(file.stem for file in out.glob("case*.csv")) == ["case0", "case1", "case2"]
    assert len((out / "minutes_left" / "new.csv").read_text().splitlines()) == 78


def test_a_bad_file_is_reported_after_the_others_are_done(folder, tmp_path, capsys):
    (tmp_path / "bad.mp4").write_text("not a video")
    with pytest.raises(SystemExit):
        annotate(folder, tmp_path / "bad.mp4", folder / "new.mp4", "--out", tmp_path)
    assert "bad.mp4" in capsys.readouterr().err
    assert segments(read_labels(tmp_path / "new.csv")) == SEGMENTS


def test_only_an_unedited_prediction_is_replaced(folder, tmp_path, capsys):
    for _ in range(2):
        annotate(folder, folder / "new.mp4", "--out", tmp_path)
    (tmp_path / "new.csv").write_text(corrected := "start,end,label\n0,77,b\n")
    with pytest.raises(SystemExit):
        annotate(folder, folder / "new.mp4", "--out", tmp_path)
    assert "new.csv: a person may have" in capsys.readouterr().err
    assert (tmp_path / "new.csv").read_text() == corrected


def test_two_videos_cannot_share_an_output(folder, tmp_path, capsys):
    with pytest.raises(SystemExit):
        annotate(folder, folder / "new.mp4", shutil.copy(folder / "new.mp4", tmp_path), "--out", tmp_path)
    assert "would both be written to new.csv" in capsys.readouterr().err


def test_a_remaining_time_model_gives_minutes_alone(folder, tmp_path):
    task = RemainingDuration(**TINY_TASK, rsd_unit=2)
    trainer = quiet_trainer()
    trainer.fit(task, PhaseDataModule(folder / "data"))
    task.network.heads["rsd"].load_state_dict({"weight": torch.zeros(1, 512), "bias": torch.tensor([1.5])})
    trainer.save_checkpoint(tmp_path / "rsd.ckpt")
    result = Recognizer.load(tmp_path / "rsd.ckpt").annotate(folder / "new.mp4")
    assert result.segments is None and result.minutes_left.tolist() == [3.0] * 77


def test_a_model_with_nothing_to_say_is_refused(folder, tmp_path):
    quiet_trainer(tmp_path).fit(Progress(**TINY_TASK), PhaseDataModule(folder / "data"))
    with pytest.raises(InputError, match="neither phases nor remaining time"):
        Recognizer.load(tmp_path)
