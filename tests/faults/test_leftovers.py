"""What a full disk or a kill leaves behind does no harm."""

import shutil

import pytest

from surgphase import InputError
from surgphase.cli import main
from surgphase.video import FrameCache, Preprocess, fill_cache, open_frames
from tests.support.stored import FILES
from tests.support.videos import ODD_VIDEOS, numbers_in

PLAIN, SMALL = ODD_VIDEOS / "h264_b.mp4", Preprocess(40)


def test_a_disk_that_fills_up_leaves_whole_blocks_only(tmp_path):
    resource = pytest.importorskip("resource")
    store, limits = FrameCache(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    frames = open_frames(PLAIN, 5, SMALL, cache=store)
    frames.read([0])
    before = {file: file.read_bytes() for file in tmp_path.glob("*/*/*")}
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"cannot write the frame cache.*Make room"):
            fill_cache([PLAIN], 5, SMALL, store, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_bytes() for file in tmp_path.glob("*/*/*")} == before != {}
    assert numbers_in(frames.read(range(60))) == list(range(0, 300, 5))


def test_half_written_files_in_every_folder_change_no_result(tmp_path, monkeypatch, capsys):
    def results(folder):
        monkeypatch.chdir(folder)
        monkeypatch.setenv("SURGPHASE_CACHE", str(folder / "cache"))
        for command in (
            "prepare numbered --fps=2.5 --size=40",
            "annotate run videos --out=drafts",
            "extract run videos --out=features",
            "study --config=study.yaml --root=videos --out=study",
        ):
            main(command.split())
        capsys.readouterr()
        main(["evaluate", "--labels=videos", "--predictions=drafts", "--json"])
        patterns = ("cache/*/*/*", "drafts/ranking/*", "features/*", "study/results.*")
        files = [file for pattern in patterns for file in folder.glob(pattern) if file.name[0] != "."]
        return capsys.readouterr().out, {file.relative_to(folder): file.read_bytes() for file in files}

    clean, littered = (shutil.copytree(FILES, tmp_path / name) for name in ("clean", "littered"))
    for folder in (clean, littered):
        (folder / "numbered").mkdir()
        shutil.move(folder / "numbered.mp4", folder / "numbered")
    for file in list(littered.rglob("*.*")):
        if file.is_file():
            content = file.read_bytes()
            file.with_name(f".0123abcd.part{file.suffix}").write_bytes(content[: len(content) // 2])
    assert results(littered) == results(clean)
