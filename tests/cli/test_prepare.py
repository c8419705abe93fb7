import pytest

from surgphase.cli import main
from surgphase.errors import InputError
from surgphase.recordings import find_recordings
from surgphase.video import FrameCache, Preprocess, fill_cache
from tests.support.folders import frame_folder, labelled_videos, segments, text, video


def stored(cache):
    return {path: path.stat().st_mtime_ns for path in cache.rglob("*") if path.is_file()}


def prepare(root, cache, *flags):
    main(["prepare", str(root), f"--cache_dir={cache}", *flags])


def test_training_finds_nothing_left_to_store(tmp_path, capsys):
    root, cache = labelled_videos(tmp_path / "data", "a", "b"), tmp_path / "cache"
    text(root / "manifest.csv", "video,start\na.mp4,1\nb.mp4,\n")
    prepare(root, cache, "--fps=2", "--size=32", "--crop_margin=false", "--workers=1")
    assert capsys.readouterr().out == f"2 recordings cached at 2 fps in {cache}\n"
    before = stored(cache)
    sources = [recording.source for recording in find_recordings(root)]
    fill_cache(sources, 2, Preprocess(32, crop_margin=False), FrameCache(cache))
    assert before
    assert stored(cache) == before


def test_a_second_run_stores_only_what_is_missing(tmp_path):
    root, cache = labelled_videos(tmp_path / "data", "a"), tmp_path / "cache"
    prepare(root, cache)
    before = stored(cache)
    video(root / "b.mp4")
    prepare(root, cache)
    assert before.items() < stored(cache).items()


def test_label_problems_do_not_stop_it(tmp_path, capsys):
    root = labelled_videos(tmp_path / "data", "a")
    text(root / "a.csv", "start,end,label\n0,soon,Cut\n")
    segments(root / "orphan.csv")
    with pytest.raises(InputError):
        find_recordings(root)
    prepare(root, tmp_path / "cache")
    assert "1 recording cached" in capsys.readouterr().out


def test_a_missing_label_file_in_the_manifest_does_not_stop_it(tmp_path, capsys):
    video(tmp_path / "data" / "a.mp4")
    text(tmp_path / "data" / "manifest.csv", "video,labels\na.mp4,still_to_come.csv\n")
    prepare(tmp_path / "data", tmp_path / "cache")
    assert "1 recording cached" in capsys.readouterr().out


def test_bad_files_are_reported_after_the_rest_is_stored(tmp_path, capsys):
    root = tmp_path / "data"
    text(root / "a.mp4", "not a video")
    text(frame_folder(root / "b", range(4)) / "2.jpg", "not a picture")
    video(root / "c.mp4")
    with pytest.raises(SystemExit) as stop:
        prepare(root, tmp_path / "cache", "--source_fps=1")
    output = capsys.readouterr()
    assert stop.value.code == 1
    assert "1 recording cached" in output.out
    assert all(cause in output.err for cause in ("2 problems", "a.mp4", "2.jpg"))
