import re
import shutil
from importlib import metadata

import pytest

from surgphase.cli import doctor, main
from tests.support.videos import ODD_VIDEOS


@pytest.fixture(autouse=True)
def short_measurements(monkeypatch):
    monkeypatch.setattr(doctor, "_MEASURED_SECONDS", 0.01)
    monkeypatch.setattr(doctor, "_SYNTHETIC_FRAME_COUNT", 30)
    monkeypatch.setattr(doctor, "_BACKBONE", "small_cnn")


def test_doctor_prints_versions_devices_decoders_and_rates(capsys):
    main(["doctor"])
    output = capsys.readouterr().out
    for pattern in (
        rf"av +{metadata.version('av')}",
        r"cpu +\d+ cores, .*precisions: .*fp32",
        r"pyav on cpu +[1-9]\d* samples/s",
        r"nvdec on cpu +unavailable: NVDEC needs a CUDA device",
        r"cpu +[1-9]\d* frames/s",
    ):
        assert re.search(pattern, output), pattern


def test_doctor_explains_an_incompatible_video_without_naming_it(tmp_path, capsys):
    pytest.importorskip("decord")
    main(["doctor", "--video", str(shutil.copy(ODD_VIDEOS / "h264_b.ts", tmp_path / "Jane Doe.ts"))])
    output = "".join(capsys.readouterr())
    assert re.search(
        r"decord on cpu +decord cannot decode this file correctly: it is not H.264 in MP4", output
    )
    assert "Jane" not in output


def test_doctor_exits_with_one_error_for_a_missing_video(capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["doctor", "--video", "missing.mp4"])
    assert capsys.readouterr().err.startswith("error: missing.mp4: No such file")
