"""The results of a job that is not finished, kept beside its output so that a kill loses none."""

import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec
from isal import isal_zlib

from vrdu.documents import Document
from vrdu.errors import VrduError
from vrdu.files import unwritable
from vrdu.kb_service import Mention
from vrdu.records import Result

log = logging.getLogger(__name__)

VERSION = 1
Row = tuple[Document | None, Result, Sequence[Mention]]
"""What a writer takes for one document."""

# An exclusive lock keeps a second run out, ends with its process, and lets the write-ahead log work on a
# network drive. That log makes a torn last write harmless without a wait for the disk at each result.
_OPENING = f"""
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA user_version = {VERSION};
CREATE TABLE IF NOT EXISTS results (key BLOB UNIQUE, failed INTEGER, rows BLOB);
DROP TABLE IF EXISTS inputs;
CREATE TABLE inputs (key BLOB);
"""
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_decode = msgspec.msgpack.Decoder(list[Row]).decode


class Journal:
    """Rows by key, from this run and earlier ones, and the order in which this run wants them."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.n_found = self.count()

    def count(self) -> int:
        return self._database.execute("SELECT count(*) FROM results WHERE NOT failed").fetchone()[0]

    def lists(self, key: bytes) -> bool:
        """Make `key` the next input, and tell whether it is done. A failure is not, as it may have passed."""
        self._database.execute("INSERT INTO inputs VALUES (?)", [key])
        return bool(
            self._database.execute("SELECT 1 FROM results WHERE key = ? AND NOT failed", [key]).fetchone()
        )

    def put(self, key: bytes, rows: Sequence[Row]) -> None:
        failed = any(result.error for _, result, _ in rows)
        packed = isal_zlib.compress(msgspec.msgpack.encode(rows), 1)  # This gives it a checksum too.
        self._database.execute("REPLACE INTO results VALUES (?, ?, ?)", [key, failed, packed])
        self._database.commit()

    def __iter__(self) -> Iterator[list[Row]]:
        query = "SELECT rows FROM inputs LEFT JOIN results USING (key) ORDER BY inputs.rowid"
        for (packed,) in self._database.execute(query):
            try:
                rows = _decode(isal_zlib.decompress(packed or b""))
            except (isal_zlib.error, ValueError) as error:  # type: ignore[misc]
                raise _Damaged from error
            yield rows


class _Damaged(Exception):
    pass


def journal_path(out: Path) -> Path:
    return out.with_name(f".{out.name}.journal")


@contextmanager
def open_journal(out: Path) -> Iterator[Journal]:
    """The journal of the job that writes `out`. It is removed when the block ends well. Raises VrduError."""
    path, is_spent = journal_path(out), False
    try:
        try:
            database = _connect(path)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            log.warning("%s: is damaged, so the job starts afresh", path)
            _remove(path)
            database = _connect(path)
        except OSError as error:
            raise unwritable(out, error) from error
        with closing(database):
            journal = Journal(database)
            try:
                yield journal
                is_spent = True
            except (KeyboardInterrupt, VrduError):
                if n_kept := journal.count():
                    log.info("%s results are kept; the same command goes on from there", f"{n_kept:,}")
                is_spent = not n_kept
                raise
    except (sqlite3.DatabaseError, _Damaged) as error:
        if is_spent := _is_damage(error):
            raise VrduError(f"{path}: was damaged and is removed; run the same command again") from error
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise VrduError(f"{out}: another run is writing it; wait for that to end") from error
        raise VrduError(
            f"{path}: cannot be written ({error}); put that right, and the same command goes on"
        ) from error
    finally:
        if is_spent:
            _remove(path)


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    # It holds the documents' text. SQLite gives its log the same permissions.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    database = sqlite3.connect(path, timeout=0.5)
    try:
        database.executescript(_OPENING)
    except sqlite3.DatabaseError:
        database.close()
        raise
    return database


def _is_damage(error: Exception) -> bool:
    return isinstance(error, _Damaged) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def _remove(path: Path) -> None:
    for file in path.with_name(f"{path.name}-wal"), path:
        file.unlink(missing_ok=True)
