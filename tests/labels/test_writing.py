import io

import av
import pytest

from surgphase import InputError
from surgphase.labels import Columns, LabelOptions, Labels, Segment, read_labels, write_labels
from surgphase.labels.webvtt import format_webvtt

LABELS = Labels([Segment(0, 59.9996, "a --> <b>;\n\né"), Segment(3600, 3661.5, "c;d")], offline=True)


def test_ffmpeg_reads_the_subtitles():
    with av.open(io.BytesIO(format_webvtt(LABELS).encode()), format="webvtt") as subtitles:
        cues = [(cue.pts, cue.duration, bytes(cue).decode()) for cue in subtitles.demux() if cue.size]
    assert cues == [(0, 60_000, "a --&gt; &lt;b&gt;; é"), (3_600_000, 61_500, "c;d")]


def test_the_offline_mark_is_read_back_under_other_files_settings(tmp_path):
    labels = Labels([Segment(0, 2, "é;1"), Segment(2, 3, "b;2")], offline=True)
    write_labels(labels, tmp_path / "case.csv")
    assert (tmp_path / "case.csv").read_bytes().startswith(b"start,end,label,offline\n0.0,2.0,")
    options = LabelOptions(columns=Columns(start="Schnitt"), encoding="cp1252", unit="frames")
    found = read_labels(tmp_path / "case.csv", options=options)
    assert (found, found.offline) == (labels, True)


@pytest.mark.parametrize("header", ["start,end,offline", "Start,End,Offline"])
def test_the_offline_mark_is_no_label(tmp_path, header):
    (tmp_path / "case.csv").write_text(f"{header}\n0.0,2.0,yes\n2.0,3.0,yes\n")
    with pytest.raises(InputError, match=r"line 1.*Head them start, end and label"):
        read_labels(tmp_path / "case.csv")
