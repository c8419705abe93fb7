from surgphase.recordings.problems import Problems
from surgphase.recordings.scan import scan


def test_raw_streams_are_not_passed_over_in_silence(tmp_path):
    (tmp_path / "case.H264").touch()
    assert scan(tmp_path, problems := Problems()).videos == []
    assert "raw streams: case.H264" in problems.warnings[0]
