"""What the names of files and folders say about documents."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

IMAGE_SUFFIXES = (".bmp", ".gif", ".heic", ".jp2", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
LINES_SUFFIXES = (".jsonl", ".ndjson")

_KIND_FOLDER = re.compile(
    r"(annotation|image|img|json|key|label|pdf|scan|value)s?|box(es)?|entities|h?ocr|alto", re.IGNORECASE
)
_LABELS = r"labels?|values|(\w+-)?annotations?"
_INNER_SUFFIXES = re.compile(
    rf"(\.(pdf|h?ocr|alto|{_LABELS})|{'|'.join(map(re.escape, IMAGE_SUFFIXES))})+$",
    re.IGNORECASE,
)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def absolute(path: Path) -> Path:
    """Links are not followed: a file's companions lie beside the link, under the link's name."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def stem_of(name: str) -> str:
    """`form` for form.pdf and for form.pdf.ocr.json, but `form.2` for form.2.pdf."""
    return _INNER_SUFFIXES.sub("", name.rpartition(".")[0] or name)


def is_label_file(path: Path) -> bool:
    return bool(re.search(rf"\.({_LABELS})$", path.stem, re.IGNORECASE))


def is_kind_folder(name: str) -> bool:
    """Whether a folder is named for a kind of file, as FUNSD's annotations/ and images/ are."""
    return bool(_KIND_FOLDER.fullmatch(name))


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122


def folder_key(folder: Path) -> str:
    """The same for a folder and for those under it that are named for a kind of file."""
    folders = list(absolute(folder).parts)
    for depth in (1, 2):
        if len(folders) > depth and is_kind_folder(folders[-depth]):
            del folders[-depth]
            break
    return "/".join(folders)


def document_key(path: Path) -> tuple[str, str]:
    """What the files of one document have in common."""
    return folder_key(path.parent), stem_of(path.name)


def class_of(path: Path) -> str | None:
    """The class of a file that was named by itself: the nearest folder that holds it."""
    return next((name for name in reversed(path.parts[:-1]) if not is_kind_folder(name)), None)


class PictureIndex:
    """Finds the local file behind a name that a labelling tool recorded. No address is ever fetched."""

    def __init__(self, pictures: Iterable[Path], shared: "PictureIndex | None" = None) -> None:
        """`shared` holds further pictures, so that many indexes need not each copy them."""
        self._shared = shared
        self._by_name: dict[str, dict[Path, Path]] = {}
        for path in pictures:
            for name in (path.name, path.stem):
                self._by_name.setdefault(_as_uploaded(name), {})[absolute(path)] = path

    def find(self, address: str, home: Path) -> Path | None:
        """The picture whose path ends most like `address`, then the nearest to `home`. None on a tie."""
        *folders, name = re.split(r"[/\\]", address)
        name = _as_uploaded(name)
        files = self._named(name) or self._named(_UPLOAD_PREFIX.sub("", name))
        fits = {
            file: (_shared(folders[::-1], file.parent.parts[::-1]), _shared(absolute(home).parts, file.parts))
            for file in files
        }
        best_fit = max(fits.values(), default=None)
        best = [file for file, fit in fits.items() if fit == best_fit]
        return files[best[0]] if len(best) == 1 else None

    def _named(self, name: str) -> dict[Path, Path]:
        return self._by_name.get(name, {}) | (self._shared._named(name) if self._shared else {})


def _as_uploaded(name: str) -> str:
    """Label Studio stores uploads under Django's safe form of their name."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
