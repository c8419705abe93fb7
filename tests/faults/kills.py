"""Kill prepare, fit and study at random moments, and check that they end as unbroken runs do.

    python -m tests.faults.kills [--kills 20] [--seed 0] [--commands prepare fit study]

The kills take turns: one comes as the command opens, renames or removes a random one of its files, and the
next after a random share of the CPU time that follows its first such change. Only kills that hit a running
process count. Needs Linux.
"""

import argparse
import math
import os
import random
import signal
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib import import_module
from itertools import count, cycle, islice, pairwise
from multiprocessing import RawValue
from pathlib import Path

import torch

from surgphase import cli
from surgphase.training import checkpoints
from tests.faults.forks import KILLED, run_forked
from tests.faults.jobs import JOBS, first_logged_steps, resume_points, write_inputs

KILLS_IN_A_ROW = 2
# Short, but at times longer than an epoch, so that model.ckpt can be newer than last.ckpt.
SECONDS_BETWEEN_RESUME_POINTS = 0.1
TIMEOUT = 300
# Loaded beforehand, so that the kills hit work and not imports.
LAZY_IMPORTS = [
    "av",
    "decord",
    "matplotlib.backends.backend_svg",
    "surgphase.cli.trainer",
    "surgphase.studies",
]


@dataclass(frozen=True)
class Effort:
    """How far a command gets: its CPU time since it first changed a file, and how many changes it makes."""

    seconds: float = math.inf
    changes: float = math.inf


def attempt(job, folder, until=Effort()):
    """Run a job's command. Returns the effort that it took, or None if it was killed."""
    folder.mkdir(exist_ok=True)
    deadline, log = time.monotonic() + TIMEOUT, folder / "log.txt"
    began, ended, changes = RawValue("d", math.inf), RawValue("d"), RawValue("i")

    def watch_files(event, arguments):
        opens = event == "open" and isinstance(arguments[1], str) and "w" in arguments[1]
        if not (opens or event in ("os.rename", "os.remove")):
            return
        if changes.value >= until.changes:
            if opens and not isinstance(arguments[0], int):
                # The hook comes just before the call, which would leave the file empty.
                os.close(os.open(arguments[0], arguments[2], 0o600))
            os.killpg(os.getpid(), signal.SIGKILL)
        began.value = min(began.value, time.process_time())
        changes.value += 1

    def work():
        os.chdir(folder)
        os.environ["SURGPHASE_CACHE"] = str(folder / "cache")
        checkpoints._SECONDS_BETWEEN_RESUME_POINTS = SECONDS_BETWEEN_RESUME_POINTS
        sys.addaudithook(watch_files)
        cli.main([word.format(inputs=folder.parent) for word in job.command.split()])
        ended.value = time.process_time()

    def is_due(process):
        assert time.monotonic() < deadline, f"{job.command} hangs:\n{log.read_text()}"
        return sum(process.cpu_times()[:2]) >= began.value + until.seconds

    status = run_forked(work, log, is_due)
    assert status in (0, KILLED), f"{job.command} failed:\n{log.read_text()}"
    return Effort(ended.value - began.value, changes.value) if ended.value else None


def run_broken(job, folder, limits):
    """Kill a job at each limit, and let it finish. Yields a line about each kill."""
    finished, points = set(), {}
    for until in limits:
        if attempt(job, folder, until):
            break
        finished |= job.finished_work(folder)
        points |= (now := resume_points(folder))
        moment = (
            f"at file change {until.changes}" if until.seconds == math.inf else f"after {until.seconds} s"
        )
        resume = f"last.ckpt at update {now[max(now)]}" if now else "no last.ckpt"
        scratch = len(list(folder.rglob(".*.part*")))
        yield f"{moment:20} {len(finished):3} files finished, {scratch} half written, {resume}"
    else:
        assert attempt(job, folder)
    redone = finished - job.finished_work(folder)
    assert not redone, f"finished work was lost or done again: {redone}"
    for point, updates in points.items():
        assert min(first_logged_steps(point), default=updates) >= updates, f"{point} was not resumed from"


def spread_moments(rng, number):
    """Random shares of a run, without end. Every `number` of them fall into as many equal parts."""
    while True:
        yield from ((part + rng.random()) / number for part in rng.sample(range(number), number))


def limits_at(moments, whole, kinds):
    """The limits for kills in a row, each counted from the restart before it."""
    for before, moment in pairwise([0, *sorted(moments)]):
        if next(kinds) == "time":
            yield Effort(seconds=round((moment - before) * whole.seconds, 2))
        else:
            yield Effort(changes=int((moment - before) * whole.changes))


def kill_job(name, scratch, kills, rng):
    job, kinds, moments, trials = JOBS[name], cycle(["file", "time"]), spread_moments(rng, kills), count()
    whole = attempt(job, unbroken := scratch / f"{name}-unbroken")
    expected = job.outcome(unbroken)
    print(f"{name}: unbroken, it takes {whole.seconds:.1f} s of CPU and {whole.changes} file changes")
    while kills:
        folder = scratch / f"{name}-{next(trials)}"
        limits = limits_at(islice(moments, min(kills, KILLS_IN_A_ROW)), whole, kinds)
        for line in run_broken(job, folder, limits):
            print(f"  killed {line}")
            kills -= 1
        differing = {file for file, _ in job.outcome(folder).items() ^ expected.items()}
        assert not differing, f"{name} ended with other content in {sorted(differing)}"
        print(f"  finished: all {len(expected)} files equal the unbroken run's")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--commands", nargs="+", choices=list(JOBS), default=list(JOBS))
    args = parser.parse_args()
    torch.set_num_threads(1)
    for module in LAZY_IMPORTS:
        import_module(module)
    rng = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        log = scratch / "log.txt"
        assert run_forked(lambda: write_inputs(scratch), log, lambda _: False) == 0, log.read_text()
        for place, job in enumerate(args.commands):
            if kills := (args.kills + place) // len(args.commands):
                kill_job(job, scratch, kills, rng)
    print(f"{args.kills} kills lost nothing.")


if __name__ == "__main__":
    main()
