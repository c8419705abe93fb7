"""The trials of one JIGSAWS task, with their users and skill levels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import DEFAULT_OPTIONS, LabelOptions, read_labels, read_rows, unify
from surgphase.recordings.matching import name_key
from surgphase.recordings.problems import listed
from surgphase.recordings.recording import Recording
from surgphase.recordings.skill import LEVELS, skill_named
from surgphase.recordings.survey import find_recordings
from surgphase.video import Source, is_video_file

TRIAL = re.compile(r"(?P<task>\w+)_(?P<user>[A-Z])(?P<repetition>\d{3})", re.IGNORECASE)
_FRAME_RATE = 30


def task_folder(root: Path, task: str | None) -> Path:
    """The folder of `task`, or of the only task there is: `root` itself, or one up to two levels below."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Give the folder that JIGSAWS was unpacked into.")
    found = {
        trial["task"]: file.parents[1]
        for depth in ("*/*/", "*/", "")
        for file in sorted(root.glob(f"{depth}[Tt]ranscriptions/*.txt"))
        if (trial := TRIAL.fullmatch(file.stem))
    }
    if not found:
        raise InputError(
            f"{root}: no JIGSAWS task here. Expected files such as Suturing/transcriptions/Suturing_B001.txt."
        )
    chosen = [name for name in found if task is None or _letters(name) == _letters(task)]
    if len(chosen) != 1:
        raise InputError(f"{root} holds {listed(sorted(found))}. Set data.task to one of these.")
    return found[chosen[0]]


def find_trials(
    folder: Path, labels: LabelOptions = DEFAULT_OPTIONS, phases: Sequence[str] | None = None
) -> list[Recording]:
    """The trials in a task's folder. If it has no video at all, they are known by their transcriptions."""
    if any(map(is_video_file, folder.rglob("*"))):
        recordings = find_recordings(folder, labels=labels, phases=phases)
    else:
        recordings = _without_video(folder, labels)
    if strays := [recording.name for recording in recordings if not TRIAL.fullmatch(recording.name)]:
        raise InputError(f"{folder}: {listed(strays)} is not named like Suturing_B001. Move it out.")
    skills = {name_key(name): skill for name, skill in _skills_in(folder, labels.encoding).items()}
    return [
        replace(r, group=user_of(r), skill=skills.get(name_key(r.name), r.skill), is_trial=True)
        for r in recordings
    ]


def user_of(trial: Recording) -> str:
    return trial.name[-4].upper()


def repetition_of(trial: Recording) -> str:
    return str(int(trial.name[-3:]))


def read_skills(path: Path, encoding: str = DEFAULT_OPTIONS.encoding) -> dict[str, str]:
    """Each trial's self-declared level: the column after its name in a meta file. The ratings follow it."""
    skills: dict[str, str] = {}
    for line, cells in read_rows(path, encoding):
        name, level, *_ = *re.split(r"[\s,;|]+", " ".join(cells).strip()), ""
        if not TRIAL.fullmatch(name):
            continue
        if (skill := skill_named(level)) not in LEVELS:
            raise InputError(f'{path} line {line}: the skill of {name} is "{level}". Write N, I or E there.')
        if skills.setdefault(name, skill) != skill:
            raise InputError(f"{path} line {line}: {name} is {skills[name]} further up. Keep one row.")
    if not skills:
        raise InputError(f'{path}: no trial is listed. Expected rows such as "Suturing_B001 N 13".')
    return skills


def _skills_in(folder: Path, encoding: str) -> dict[str, str]:
    files = sorted(folder.glob("[Mm]eta_file*.txt"))
    if len(files) > 1:
        raise InputError(f"{folder} holds {listed(file.name for file in files)}. Keep one meta file.")
    return read_skills(files[0], encoding) if files else {}


def _without_video(folder: Path, options: LabelOptions) -> list[Recording]:
    files = sorted(file for file in folder.glob("[Tt]ranscriptions/*.txt") if TRIAL.fullmatch(file.stem))
    labels = unify(read_labels(file, source_fps=_FRAME_RATE, options=options) for file in files)
    return [
        Recording(file.stem, Source((file,)), own.end, own, has_video=False)
        for file, own in zip(files, labels, strict=True)
    ]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
