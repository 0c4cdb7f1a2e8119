"""Writing files so that a crash leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vrdu.errors import VrduError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path` to write to; it becomes `path` when the block ends well."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise VrduError(f"{path}: cannot be written ({error.strerror}); choose another place") from error


def check_writable(path: Path) -> None:
    """Raise VrduError now if `path` could not be written, so that no long job ends with nowhere to go."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else f"no file can be made in {folder}"
        raise VrduError(f"{path}: cannot be written ({cause}); choose another place")
