"""A small made-up data set in JIGSAWS' layout."""

import zlib

import numpy as np

from surgphase.video import write_video

SKILLS = dict(zip("BCDEFGHI", "NIEEINNN", strict=True))
GESTURES = {"G1": (200, 60, 60), "G2": (60, 200, 60), "G11": (60, 60, 200)}
# 60 frames at 30 fps, of which frames 7 to 54 are labelled.
TRANSCRIPTION = "7 18 G1 \n19 39 G2 \n40 54 G11 \n"
FRAMES = ["G1"] * 18 + ["G2"] * 21 + ["G11"] * 21


def trial_names(task="Suturing", users=SKILLS, repetitions=5):
    names = [f"{task}_{user}00{number}" for user in users for number in range(1, repetitions + 1)]
    return [name for name in names if name != "Suturing_H002"]  # As in the real one.


def write_task(root, task="Suturing", users=SKILLS, repetitions=5, cameras=(1,)):
    folder, names = root / task, trial_names(task, users, repetitions)
    (folder / "transcriptions").mkdir(parents=True)
    rows = (f"{name}\t\t{SKILLS[name[-4]]}\t13\t\t3\t2\t1\t2\t2\t3\r\n" for name in names)
    (folder / f"meta_file_{task}.txt").write_text("".join(rows))
    for name in names:
        (folder / "transcriptions" / f"{name}.txt").write_text(TRANSCRIPTION)
        for camera in cameras:
            noise = np.random.default_rng(zlib.crc32(f"{name}{camera}".encode())).integers(-50, 50, (8, 8, 3))
            frames = ((GESTURES[g] + noise).repeat(4, 0).repeat(4, 1).astype(np.uint8) for g in FRAMES)
            write_video(folder / "video" / f"{name}_capture{camera}.mp4", frames, fps=30)
    return root


def write_arrays(folder, names, seed=0, rows=16, save=np.save, suffix=".npy"):
    """By default 10 fps over the labelled frames. The first column counts the rows."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(seed)
    for name in names:
        save(folder / f"{name}{suffix}", np.column_stack([np.arange(rows), rng.normal(size=(rows, 4))]))
    return folder
