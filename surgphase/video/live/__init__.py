"""Sampling footage as it arrives: from a pipe, a URL or a device, or from a file played as one."""

from surgphase.video.live.feed import FeedOptions, Sample, read_feed
from surgphase.video.live.frames import FeedLost
from surgphase.video.live.position import Position
from surgphase.video.live.sampling import RunningClock, Sampler

__all__ = ["FeedLost", "FeedOptions", "Position", "RunningClock", "Sample", "Sampler", "read_feed"]
