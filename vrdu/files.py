"""Writing files so that a crash leaves the old one whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vrdu.errors import VrduError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a name to write to, in a hidden folder beside `path`; it becomes `path` when the block ends well.

    Writers of one path take turns, and each clears away what a killed one left, scratch files included.
    """
    from filelock import FileLock

    folder, lock = (path.with_name(f".{path.name}.{end}") for end in ("draft", "draft-lock"))
    draft = folder / path.name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            try:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                yield draft
                # Or a power cut could leave the new name on a file that never reached the disk.
                with draft.open("r+b") as file:
                    os.fsync(file)
                draft.replace(path)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):  # Windows refuses, and removes it on release.
                    lock.unlink()
    except OSError as error:
        raise unwritable(path, error) from error


def unwritable(path: Path, error: OSError) -> VrduError:
    cure = (
        "make room and run again" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "choose another place"
    )
    return VrduError(f"{path}: cannot be written ({error.strerror}); {cure}")


def check_writable(path: Path) -> None:
    """Raise VrduError now if `path` could not be written, so that no long job ends with nowhere to go."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else f"no file can be made in {folder}"
        raise VrduError(f"{path}: cannot be written ({cause}); choose another place")
