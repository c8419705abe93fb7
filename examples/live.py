"""Announce each phase as frames arrive from your own decoder: python examples/live.py MODEL VIDEO"""

import sys

import av

import surgphase

live = surgphase.Recognizer.load(sys.argv[1]).stream()
with av.open(sys.argv[2]) as container:
    for frame in container.decode(video=0):
        for change in live.step(frame.to_ndarray(format="rgb24"), frame.time).events:
            print(f"{change.time:.0f} s: {change.phase}")
