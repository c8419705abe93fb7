import json
import socket
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from surgphase.errors import InputError
from surgphase.video import open_video
from surgphase.video.live import FeedLost, FeedOptions, Position, frames, read_feed
from surgphase.video.live.backlog import Backlog
from tests.support.live import piped
from tests.support.videos import ODD_VIDEOS, encode, numbers_in, numbers_on_screen, packet_places, x264

EXPECTED = json.loads((ODD_VIDEOS / "expected.json").read_text(encoding="utf-8"))
SOUND = [name for name, numbers in EXPECTED.items() if numbers != "error"]


class Operation:
    """Collects the pictures of one feed after another, by sample number."""

    def __init__(self, fps=1.0, **options):
        self.fps, self.options = fps, FeedOptions(**{"max_lag": 60, **options})
        self.pictures, self.position, self.lost = {}, Position(), None

    def read(self, source):
        done = max(self.pictures, default=-1) + 1
        try:
            for sample in read_feed(str(source), self.fps, done, self.position, self.options, lambda: False):
                self.pictures |= dict.fromkeys(sample.numbers, sample.picture)
                self.position = sample.position
        except FeedLost as error:
            self.lost = str(error)
        return self

    def pipe(self, content, **how):
        with piped(content, **how) as path:
            return self.read(path)

    @property
    def numbers(self):
        return dict(zip(self.pictures, numbers_in(list(self.pictures.values())), strict=True))


def recording(folder, numbers=range(100), name="part.ts", **settings):
    return encode(folder / name, numbers, **{"options": x264(keyint=20), **settings}).read_bytes()


@pytest.mark.parametrize("name", SOUND)
def test_files_and_pipes_give_the_samples_of_open_video(name):
    video = open_video(ODD_VIDEOS / name, fps=3)
    expected = video.read(range(len(video)))
    assert np.array_equal(list(Operation(3).read(ODD_VIDEOS / name).pictures.values()), expected)
    through_pipe = Operation(3).pipe((ODD_VIDEOS / name).read_bytes())
    if name == "audiofirst.mp4":
        assert "without seeking" in through_pipe.lost
    else:
        assert np.array_equal(list(through_pipe.pictures.values()), expected) and not through_pipe.lost


@pytest.mark.parametrize(("name", "rate", "fps"), [("a.mkv", 30, 15), ("a.ts", 1, 2), ("a.h264", 25, 2)])
def test_rounded_slow_and_missing_timestamps(tmp_path, name, rate, fps):
    operation = Operation(fps).pipe(recording(tmp_path, range(60), name, rate=rate))
    assert list(operation.numbers.values()) == numbers_on_screen(60, rate, fps)


@pytest.mark.parametrize("second", ["continues", "overlaps", "restarts", "elsewhere", "replays"])
def test_a_restarted_feed_carries_on(tmp_path, second):
    numbers, offset = {
        "continues": (range(110, 200), 0),
        "overlaps": (range(60, 200), 0),
        "restarts": (range(110, 200), -110),
        "elsewhere": (range(110, 200), 90000),
        "replays": (range(200), 0),
    }[second]
    operation = Operation().pipe(recording(tmp_path, range(110), offset=100))
    operation.pipe(recording(tmp_path, numbers, offset=100 + offset))
    assert operation.numbers == dict(enumerate(range(0, 200, 25)))


def test_a_feed_cut_at_any_byte_gives_no_wrong_sample(tmp_path):
    content = recording(tmp_path, range(60), options=x264(keyint=20, qp=4))
    whole = list(Operation(25).pipe(content).pictures.values())
    for position, size in packet_places(tmp_path / "part.ts")[28:38]:
        for cut in (position, position + size // 2):
            assert np.array_equal(
                list(Operation(25).pipe(content[:cut]).pipe(content).pictures.values()), whole
            )


def test_time_lost_between_two_feeds_of_one_clock_is_kept(tmp_path):
    operation = Operation().pipe(recording(tmp_path, range(50), offset=100))
    operation.position = replace(operation.position, read_at=time.time() - 30)
    assert operation.pipe(recording(tmp_path, range(800, 850), offset=100)).numbers == {
        0: 0,
        1: 25,
        32: 800,
        33: 825,
    }


def test_a_new_feed_that_opens_like_the_old_is_no_replay(tmp_path):
    lossless = {"options": {"qp": "0"}, "rate": 1}
    operation = Operation().pipe(recording(tmp_path, range(8), **lossless))
    operation.pipe(recording(tmp_path, [0, 1, 2, 5, 6], **lossless))
    assert operation.numbers.items() >= {7: 7, 13: 5, 14: 6}.items()


def test_the_same_file_carries_on_and_another_follows(tmp_path):
    first, second = encode(tmp_path / "1.mp4", range(60)), encode(tmp_path / "2.mp4", range(60, 130))
    operation = Operation()
    sample = next(read_feed(str(first), 1, 0, Position(), FeedOptions(), lambda: False))
    operation.pictures, operation.position = {0: sample.picture}, sample.position
    assert operation.read(first).read(first).read(second).numbers == dict(enumerate(range(0, 130, 25)))


def test_a_stalled_empty_or_cut_off_pipe_is_lost():
    stalled = Operation(timeout=0.3).pipe((ODD_VIDEOS / "h264_b.ts").read_bytes(), stay_open=True)
    assert "no picture for 0.3 s" in stalled.lost and len(stalled.pictures) == 12
    assert (position := stalled.position).read_at < time.time() - 0.3
    assert "cannot be read" in stalled.pipe(b"").lost and stalled.position == position
    assert "broke off" in Operation().pipe((ODD_VIDEOS / "trunc.mkv").read_bytes()).lost


def test_a_connection_that_closes_is_lost_and_its_address_is_not_told():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            for content in ((ODD_VIDEOS / "h264_b.ts").read_bytes(), b"no video"):
                with server.accept()[0] as connection:
                    connection.sendall(content)

        threading.Thread(target=serve, daemon=True).start()
        url = f"tcp://admin:secret@127.0.0.1:{server.getsockname()[1]}/secret"
        closed, garbled = Operation().read(url), Operation().read(url)
    assert list(closed.numbers.values()) == EXPECTED["h264_b.ts"]
    assert closed.lost.startswith("the tcp source: broke off")
    assert garbled.lost.startswith("the tcp source: cannot be read") and "secret" not in garbled.lost
    with pytest.raises(InputError, match=r"^camera: no such file"):
        Operation().read("admin:secret@camera")


def test_a_piped_playlist_opens_nothing():
    playlist = f"ffconcat version 1.0\nfile 'file:{ODD_VIDEOS / 'h264_b.ts'}'\n".encode()
    operation = Operation(options={"safe": "0"}).pipe(playlist)
    assert operation.lost and not operation.pictures


def test_a_decoder_slower_than_real_time_leaps_to_key_frames(tmp_path, monkeypatch):
    seconds, decode = [0.0], frames.decode

    def slow_decode(*arguments):
        seconds[0] += 0.1
        return decode(*arguments)

    monkeypatch.setattr(frames, "decode", slow_decode)
    monkeypatch.setattr(frames, "monotonic", lambda: seconds[0])
    numbers = Operation(5, max_lag=2).pipe(recording(tmp_path, range(500))).numbers
    assert all(number == 5 * sample for sample, number in numbers.items())
    assert 20 < len(numbers) < 60 and max(numbers) > 85 and seconds[0] < 20 + 2.5


def run_backlog(step_seconds, arrivals):
    """The items that a reader takes, and how long each had waited. Item k is k seconds into the feed."""
    now, taken = [0.0], {}
    backlog, pending = Backlog(2, lambda: now[0]), list(enumerate(arrivals))
    while True:
        while pending and pending[0][1] <= now[0]:
            backlog.put(pending[0][0], pending.pop(0)[0])
        if (item := backlog.take(0)) is not None:
            taken[item] = now[0] - arrivals[item]
            now[0] += step_seconds
        elif pending:
            now[0] = pending[0][1]
        else:
            return taken


def test_a_slow_reader_stays_near_the_present():
    taken = run_backlog(2.5, range(1000))
    assert max(taken.values()) <= 2 and len(taken) == pytest.approx(400, abs=2) and 999 in taken


@pytest.mark.parametrize("arrivals", [[0] * 16, [0] + [30] * 6 + [60] * 6, range(50)])
def test_a_reader_that_keeps_up_loses_nothing_to_bursts(arrivals):
    assert list(run_backlog(0.9, arrivals)) == list(range(len(arrivals)))
