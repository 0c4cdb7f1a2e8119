"""The file that makes a folder a knowledge base. Replacing it switches to a new base in one step."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from vrdu.errors import VrduError
from vrdu.files import replacing

FILE = "vrdu-kb.json"
VERSION = 1
PART_NAME = r"^[0-9a-f]{16}$"


class Part(Struct, frozen=True):
    """A folder of the base, named by a hash of what went into it, and the sizes of its files."""

    name: Annotated[str, Meta(pattern=PART_NAME)]
    sizes: dict[str, int]
    kind: str
    """"encoder", or for a segment the `source` of its entries."""
    entries: int = 0


class Manifest(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    name: str
    languages: tuple[str, ...]
    segments: tuple[Part, ...]
    encoder: Part | None

    @property
    def parts(self) -> tuple[Part, ...]:
        return (*self.segments, self.encoder) if self.encoder else self.segments

    @property
    def entries(self) -> int:
        return sum(segment.entries for segment in self.segments)


class _Versioned(Struct):
    version: int


def describe_part(folder: Path, kind: str, entries: int = 0) -> Part:
    return Part(
        folder.name, {path.name: path.stat().st_size for path in sorted(folder.iterdir())}, kind, entries
    )


def is_whole(folder: Path, part: Part) -> bool:
    paths = {folder / part.name / name: size for name, size in part.sizes.items()}
    return all(path.is_file() and path.stat().st_size == size for path, size in paths.items())


def read_manifest(folder: Path) -> Manifest:
    """Raises VrduError unless `folder` is a whole base in this version's format."""
    try:
        data = (folder / FILE).read_bytes()
        if (version := msgspec.json.decode(data, type=_Versioned).version) != VERSION:
            raise VrduError(f"{folder}: has format {version}, and this vrdu reads {VERSION}; build it again")
        manifest = msgspec.json.decode(data, type=Manifest)
    except OSError as error:
        raise VrduError(
            f"{folder}: is not a knowledge base ({FILE}: {error.strerror}); make one with vrdu-kb build"
        ) from error
    except ValueError as error:
        raise VrduError(f"{folder}: its {FILE} is damaged ({error}); build it again") from error
    if not manifest.segments or not all(is_whole(folder, part) for part in manifest.parts):
        raise VrduError(f"{folder}: some of its files are missing or cut short; copy or build it again")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with replacing(folder / FILE) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
