"""What a data folder holds: discovery, pairing, checks and splits."""

from surgphase.recordings.inspection import Inspection, inspect_survey
from surgphase.recordings.outputs import is_unedited_prediction, write_predictions
from surgphase.recordings.preparation import prepare_folder
from surgphase.recordings.recording import Recording
from surgphase.recordings.split_options import DEFAULT_SPLIT, SplitOptions
from surgphase.recordings.splits import Split, split_recordings
from surgphase.recordings.survey import Survey, find_recordings, survey_folder

__all__ = [
    "DEFAULT_SPLIT",
    "Inspection",
    "Recording",
    "Split",
    "SplitOptions",
    "Survey",
    "find_recordings",
    "inspect_survey",
    "is_unedited_prediction",
    "prepare_folder",
    "split_recordings",
    "survey_folder",
    "write_predictions",
]
