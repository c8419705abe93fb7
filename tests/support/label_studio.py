"""Label Studio exports, in the shapes that its JSON and JSON-MIN forms have."""

import json


def region(first, last, label, tag="phase"):
    value = {"ranges": [{"start": first, "end": last}], "timelinelabels": [label]}
    return {"from_name": tag, "to_name": "video", "type": "timelinelabels", "value": value}


def annotation(*regions, **fields):
    usual = {
        "completed_by": 1,
        "was_cancelled": False,
        "lead_time": 31.5,
        "updated_at": "2025-01-01T10:00:00Z",
    }
    return {**usual, "result": list(regions), **fields}


def task(url, *annotations, fps=25):
    return {"id": 1, "data": {"video": url, "fps": fps}, "annotations": list(annotations), "predictions": []}


def submitted(task_text, **fields):
    """One of our tasks, after a person has accepted its prediction."""
    [imported] = json.loads(task_text)
    accepted = annotation(*imported["predictions"][0]["result"], parent_prediction=7, **fields)
    return {"id": 1, **imported, "annotations": [accepted]}


def minimal(full):
    """A task with one annotation, as a row of JSON-MIN."""
    [made] = full["annotations"]
    values = [found["value"] for found in made["result"]]
    return {
        **full["data"],
        "phase": values,
        "annotator": 1,
        "annotation_id": 1,
        "lead_time": made["lead_time"],
    }


def export(folder, *tasks):
    path = folder / "project-1-at-2025-01-01-10-00-0a1b2c3d.json"
    path.write_text(json.dumps(tasks), encoding="utf-8")
    return path
