"""Reading offline W&B runs: what `wandb sync` would upload."""

import json
import struct
from dataclasses import dataclass

from wandb.proto.wandb_internal_pb2 import Record

# Even offline, W&B's system monitor and its search for a Docker image may ask a cluster about itself.
OFFLINE = {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB__DISABLE_STATS": "true",
    "WANDB_DOCKER": "",
}

_BLOCK = 32768
_HEADER = struct.Struct("<IHB")  # Checksum, length, kind. The file's own header is as long.
_WHOLE, _LAST_PIECE = 1, 4


@dataclass
class OfflineRun:
    records: list
    files: dict

    def of_kind(self, kind):
        return [getattr(record, kind) for record in self.records if record.HasField(kind)]

    @property
    def start(self):
        return self.of_kind("run")[0]

    @property
    def config(self):
        changes = [self.start.config, *self.of_kind("config")]
        return {key: value for change in changes for key, value in _values(change.update).items()}

    @property
    def history(self):
        return [_values(row.item) for row in self.of_kind("history")]

    @property
    def metrics(self):
        return {key: value for row in self.history for key, value in row.items()}

    @property
    def exit_code(self):
        (ending,) = self.of_kind("exit")
        return ending.exit_code

    def holds(self, text):
        """Whether any record, file or file name holds the text, in any letter case."""
        records = [record.SerializeToString() for record in self.records]
        parts = [*records, *map(str.encode, self.files), *self.files.values()]
        return any(text.encode().lower() in part.lower() for part in parts)


def read_runs(folder):
    """Every offline run under a folder, oldest first."""
    runs = [
        OfflineRun(list(_records(log.read_bytes())), _files(log.parent / "files"))
        for log in folder.glob("**/offline-run-*/run-*.wandb")
    ]
    return sorted(runs, key=lambda run: run.start.start_time.ToNanoseconds())


def _records(log):
    """The log has LevelDB's layout: records are cut into pieces at the ends of blocks."""
    at, pieces = _HEADER.size, b""
    while at < len(log):
        if (room := _BLOCK - at % _BLOCK) < _HEADER.size:
            at += room
            continue
        _, length, kind = _HEADER.unpack_from(log, at)
        at += _HEADER.size + length
        pieces += log[at - length : at]
        if kind in (_WHOLE, _LAST_PIECE):
            yield Record.FromString(pieces)
            pieces = b""


def _files(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
