"""Time filling the frame cache at 1 fps against the usual ways to dump frames.

    python -m tests.benchmarks.decoding VIDEO [VIDEO ...]

Needs ffmpeg with its shared libraries, and the benchmarks extra. Each video is looped, without re-encoding,
to `--minutes`.
Every run is a fresh process with an empty output folder, so start-up and indexing are counted.
The methods take turns, and each one's median is reported.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.videos import loop_video

SURGPHASE = """
from surgphase.video import FrameCache, Preprocess, fill_cache
fill_cache([video], 1.0, Preprocess(224), FrameCache(out), progress=False)
"""
DECORD = """
import decord, numpy
from PIL import Image
reader = decord.VideoReader(video)
wanted = numpy.arange(0, len(reader), reader.get_avg_fps()).astype(int)
for start in range(0, len(wanted), 64):
    for number, frame in enumerate(reader.get_batch(wanted[start : start + 64]).asnumpy(), start):
        Image.fromarray(frame).resize((224, 224), Image.BILINEAR).save(f"{out}/{number}.jpg", quality=90)
"""
# With approximate seeking and a resize in the decoder. "torchcodec" runs FFmpeg's threads in one decoder, and
# "torchcodec_split" divides the file among one decoder per core.
TORCHCODEC = """
import os, numpy, simplejpeg
from concurrent.futures import ThreadPoolExecutor
from torchcodec.decoders import VideoDecoder
from torchcodec.transforms import Resize
def open_decoder():
    options = dict(seek_mode="approximate", dimension_order="NHWC", transforms=[Resize((224, 224))])
    return VideoDecoder(video, num_ffmpeg_threads=ffmpeg_thread_count, **options)
def dump(seconds):
    decoder = open_decoder()
    for block in numpy.split(seconds, range(64, len(seconds), 64)):
        frames = decoder.get_frames_played_at(block.tolist()).data.contiguous().numpy()
        for second, frame in zip(block, frames):
            with open(f"{out}/{second}.jpg", "wb") as file:
                file.write(simplejpeg.encode_jpeg(frame, 90, colorsubsampling="420"))
metadata = open_decoder().metadata
seconds = numpy.arange(metadata.begin_stream_seconds, metadata.end_stream_seconds - 0.1)
decoder_count = len(os.sched_getaffinity(0)) if ffmpeg_thread_count == 1 else 1
with ThreadPoolExecutor(decoder_count) as pool:
    list(pool.map(dump, numpy.array_split(seconds, decoder_count)))
"""
OPENCV = """
import cv2, itertools
capture = cv2.VideoCapture(video)
step = round(capture.get(cv2.CAP_PROP_FPS))
for number in itertools.count():
    found, frame = capture.read()
    if not found:
        break
    if number % step == 0:
        cv2.imwrite(f"{out}/{number}.jpg", cv2.resize(frame, (224, 224)))
"""


def python(script):
    return lambda video, out: [sys.executable, "-c", f"video, out = {str(video)!r}, {out!r}\n{script}"]


def ffmpeg(video, out):
    return ["ffmpeg", "-nostdin", "-v", "error", "-i", video, "-vf", "fps=1", "-q:v", "2", f"{out}/%06d.jpg"]


METHODS = {
    "surgphase": python(SURGPHASE),
    "ffmpeg": ffmpeg,
    "decord": python(DECORD),
    "torchcodec": python("ffmpeg_thread_count = 0" + TORCHCODEC),
    "torchcodec_split": python("ffmpeg_thread_count = 1" + TORCHCODEC),
    "opencv": python(OPENCV),
}


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(method, video):
    """Wall seconds, CPU seconds and bytes written."""
    with tempfile.TemporaryDirectory() as out:
        wall, cpu = time.perf_counter(), children_cpu_seconds()
        subprocess.run(METHODS[method](video, out), check=True, env={**os.environ, "SURGPHASE_CACHE": out})
        wall, cpu = time.perf_counter() - wall, children_cpu_seconds() - cpu
        return wall, cpu, sum(file.stat().st_size for file in Path(out).rglob("*") if file.is_file())


def compare(video, arguments):
    with tempfile.TemporaryDirectory() as scratch:
        looped = Path(scratch, f"looped{video.suffix}")
        seconds = loop_video(video, looped, arguments.minutes * 60)
        rounds = [[run(method, looped) for method in arguments.methods] for _ in range(arguments.rounds)]
    medians = [map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True)]
    print(f"\n{video.name}, looped to {seconds / 60:.1f} min")
    print(f"{'method':<18}{'wall s':>8}{'CPU s':>8}{'× real time':>13}{'wall / first':>14}{'MB an hour':>12}")
    first = None
    for method, (wall, cpu, size) in zip(arguments.methods, medians, strict=True):
        first = first or wall
        hourly = size / seconds * 3600 / 1e6
        print(f"{method:<18}{wall:8.2f}{cpu:8.2f}{seconds / wall:13.0f}{wall / first:14.2f}{hourly:12.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    for video in arguments.videos:
        compare(video, arguments)


if __name__ == "__main__":
    main()
