"""Which picture is on screen at time t: timelines, decoders, frame folders and the frame cache."""

from surgphase.video.cache import FrameCache
from surgphase.video.fill import fill_cache
from surgphase.video.folder import is_frame_folder
from surgphase.video.frames import Frames, open_frames
from surgphase.video.preprocess import Preprocess
from surgphase.video.source import Source, is_video_file
from surgphase.video.timeline import Timeline, fingerprint, probe, sample_times
from surgphase.video.video import Video, open_video
from surgphase.video.write import write_video

__all__ = [
    "FrameCache",
    "Frames",
    "Preprocess",
    "Source",
    "Timeline",
    "Video",
    "fill_cache",
    "fingerprint",
    "is_frame_folder",
    "is_video_file",
    "open_frames",
    "open_video",
    "probe",
    "sample_times",
    "write_video",
]
