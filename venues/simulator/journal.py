"""The simulator's state on disk: one line per commit, written before anyone hears of it."""

import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import orjson
from pydantic import TypeAdapter

from venues.simulator.exchange import Record
from venues.simulator.records import Account, Market

_READERS = {kind.__name__: TypeAdapter(kind) for kind in get_args(Record)}


class Journal:
    def __init__(self, folder: Path, venue: str) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder / f"{venue}.jsonl"
        self._lock = self._path.with_suffix(".lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(f"Another simulator is using {self._path}") from None
        self._unsaved: dict[tuple[str, object], Record] = {}

    def load(self) -> list[Record]:
        """The last version of each record. The file is rewritten with only those."""
        for record in self._read():
            self.note(record)
        records = list(self._unsaved.values())
        self._unsaved.clear()
        fresh = self._path.with_suffix(".new")
        self._file = open(fresh, "wb", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        self._file.writelines(_line([record]) for record in records)
        self._file.flush()
        os.fsync(self._file.fileno())
        fresh.replace(self._path)
        return records

    def note(self, record: Record) -> None:
        if isinstance(record, Market):
            identity: object = record.rules.symbol
        else:
            identity = record.key if isinstance(record, Account) else record.serial
        self._unsaved[type(record).__name__, identity] = record

    def commit(self) -> None:
        if self._unsaved:
            self._file.write(_line(list(self._unsaved.values())))
            self._file.flush()
            self._unsaved.clear()

    def _read(self) -> Iterator[Record]:
        if self._path.exists():
            with self._path.open("rb") as file:
                for line in file:
                    if line.endswith(b"\n"):  # A commit that was cut short never happened.
                        for kind, fields in orjson.loads(line):
                            yield _READERS[kind].validate_python(fields)


def _line(records: list[Record]) -> bytes:
    rows = [(type(record).__name__, record) for record in records]
    return orjson.dumps(rows, default=str, option=orjson.OPT_APPEND_NEWLINE)
