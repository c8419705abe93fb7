"""Run an exported model without PyTorch or surgphase: python examples/onnx_video.py model.onnx VIDEO

Needs onnxruntime, numpy and av. Prints one JSON line for each sample. It trusts the video's timestamps and
ignores rotation tags, so it suits MP4, MKV and MPEG-TS as recorders write them.
"""

import json
import os
import sys
from fractions import Fraction

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when onnxruntime loads.

import av
import numpy as np
import onnxruntime
from av.video.reformatter import Interpolation


def samples(path, fps):
    """Yield k / fps and the picture that is on screen then."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        period, taken = 1 / stream.guessed_rate, 0
        frames = container.decode(stream)
        shown = next(frames)
        start = shown.pts
        while shown is not None:
            following = next(frames, None)
            ticks = (following or shown).pts - start
            leaves = ticks * stream.time_base + (0 if following else period)
            # Matroska rounds the times of frames to milliseconds.
            if abs(leaves - (exact := round(leaves / period) * period)) < Fraction(1, 1000):
                leaves = exact
            while taken / fps < leaves - 1e-6:
                yield taken / fps, shown.to_ndarray(format="rgb24")
                taken += 1
            shown = following


def black_columns(picture, rule):
    """How many columns are flat and near black on both sides, going by a band of lines in the middle."""
    lines = np.linspace(*np.multiply(rule["band"], len(picture)), rule["groups"] * rule["lines_in_group"])
    groups = picture[lines.astype(int)].reshape(rule["groups"], rule["lines_in_group"], -1, 3)
    brightness = groups.mean(axis=1).max(axis=(0, 2))
    lit = brightness > min(brightness.min() + rule["tolerance"], rule["black"])
    return min(lit.argmax(), lit[::-1].argmax())


def preprocess(picture, margin, size, swscale_flags):
    """Cut off the endoscope's black margin, and resize as in training."""
    if margin:
        height, width = picture.shape[:2]
        spare = max(0, width - int(margin["least_width_per_height"] * height))
        side = min(black_columns(picture, margin), spare // 2)
        top = min(black_columns(picture.swapaxes(0, 1), margin), int(margin["most_top_per_height"] * height))
        picture = picture[top : height - top, side : width - side]
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
    flags = sum(Interpolation[name] for name in swscale_flags)
    return frame.reformat(size, size, interpolation=flags, threads=1).to_ndarray()


def main(model, video):
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    card = json.loads(session.get_modelmeta().custom_metadata_map["surgphase"])
    state = {name: np.full(s["shape"], s["values"], np.float32) for name, s in card["initial_state"].items()}
    names = [output.name for output in session.get_outputs()]
    for time, picture in samples(video, card["fps"]):
        inputs = {"frame": preprocess(picture, **card["preprocess"]), "time": np.array(time, np.float32)}
        outputs = dict(zip(names, session.run(names, inputs | state), strict=True))
        state = {name: outputs.pop(f"next_{name}") for name in state}
        line = {"time": time} | {name: values.tolist() for name, values in outputs.items()}
        if card["phases"]:
            line["phase"] = card["phases"][outputs["probabilities"].argmax()]
        print(json.dumps(line))


if __name__ == "__main__":
    main(*sys.argv[1:])
