"""Which drafts in a folder the model is least sure of."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from surgphase.files import write_text
from surgphase.labels import spreadsheet_text
from surgphase.labels.names import RANKING_FILE
from surgphase.labels.writing import format_rows
from surgphase.models import Annotation
from surgphase.recordings import is_unedited_prediction, write_predictions


class Ranking:
    """The ranking of an output folder. Each video has its own record, so calls add up, also in parallel."""

    def __init__(self, out: Path, model: str) -> None:
        self._out, self._model = out, model
        self._records = out / ".surgphase-uncertainty-v1"

    def add(self, name: str, annotation: Annotation) -> None:
        """Note a draft's uncertainty, if it has phases."""
        if annotation.segments is not None:
            record = [name, annotation.uncertainty, annotation.segments.end / 60, self._model]
            write_text(self._record(name), json.dumps(record))

    def drop(self, names: Iterable[str]) -> None:
        """Forget videos that now have labels."""
        for name in names:
            self._record(name).unlink(missing_ok=True)

    def write(self) -> list[Path]:
        """List the uncorrected drafts, least sure first. Other models' figures do not compare, and follow."""
        if not self._records.is_dir():
            return []
        records = [json.loads(file.read_bytes()) for file in self._records.glob("[!.]*.json")]
        ranked = sorted(
            (model != self._model, model, -uncertainty, name, minutes)
            for name, uncertainty, minutes, model in records
            if is_unedited_prediction(self._out / f"{name}.csv")
        )
        rows = [
            (spreadsheet_text(name), f"{abs(uncertainty):.4f}", f"{minutes:.1f}", model)
            for _, model, uncertainty, name, minutes in ranked
        ]
        table = format_rows([("video", "uncertainty", "minutes", "model"), *rows])
        return write_predictions({self._out / "ranking" / RANKING_FILE: table})

    def _record(self, name: str) -> Path:
        return self._records / f"{hashlib.sha256(name.encode()).hexdigest()}.json"
