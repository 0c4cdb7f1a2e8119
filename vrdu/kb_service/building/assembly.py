"""Putting a base together from its sources, so that the old base stays whole until the new one is."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import filelock
from xxhash import xxh3_64_hexdigest

from vrdu.cluster import Cluster, connect
from vrdu.errors import UsageError, VrduError
from vrdu.files import unwritable
from vrdu.kb_service import manifest, usage
from vrdu.kb_service.building.distilling import distilled
from vrdu.kb_service.building.draft import Draft
from vrdu.kb_service.building.options import BuildOptions
from vrdu.kb_service.building.streaming import stream
from vrdu.kb_service.index import write_index
from vrdu.kb_service.manifest import Manifest, Part, describe_part, read_manifest
from vrdu.kb_service.segment import Segment
from vrdu.kb_service.sources import entity_linker
from vrdu.kb_service.sources.blocks import STDIN, Source, read_blocks
from vrdu.kb_service.sources.glossary import read_starter
from vrdu.kb_service.sources.wikidata import EntityReader
from vrdu.progress import OnProgress, silent

WORK, LOCK = ".building", ".lock"
LARGE_BASE = 50_000
_PRECEDENCE = ("glossary", "starter", "wikidata")


def build(
    sources: Sequence[Source],
    out: str | os.PathLike[str],
    options: BuildOptions | None = None,
    *,
    name: str | None = None,
    add: bool = False,
    starter: bool = True,
    workers: int | None = None,
    ray: str | None = None,
    on_progress: OnProgress = silent,
) -> Manifest:
    """Make the folder `out` a base of `sources`, and with `add` of what it holds already. Raises VrduError.

    A source is the path of a dump, entity table, glossary, spacy-entity-linker database or built base;
    "-" for standard input; "spacy-entity-linker" to download that database; or an iterable of Entry
    records or qwikidata entities. `starter` includes the packaged glossary in a new English base.
    With `ray`, the address of a Ray cluster, the entries are decoded and embedded there.
    Running the same build again after it was killed goes on from where it stopped.
    """
    out, options = Path(out), options or BuildOptions()
    _check_request(sources, out, name)
    folders = [Path(str(each)) for each in sources if _is_base(each)] + [out] * add
    bases = {folder: read_manifest(folder) for folder in folders}
    fresh = [each for each in sources if not _is_base(each)]
    if starter and not bases and "en" in options.languages:
        fresh.append(read_starter())
    if bases and options.languages == BuildOptions.languages:
        options = replace(options, languages=next(iter(bases.values())).languages)
    with nullcontext() if ray is None else connect(ray) as cluster, _workplace(out) as work:
        encoder = _encoder(bases, options, out, on_progress)
        encoder_name = encoder.name if encoder else None
        encoder_folder = out / encoder.name if encoder else None
        recipe = repr((manifest.VERSION, replace(options, encoder=encoder_name))).encode()
        drafts = []
        for number, source in enumerate(fresh):
            drafts.append(Draft(work / f"{number}-{xxh3_64_hexdigest(recipe)}"))
            _read(source, drafts[-1], options, encoder_folder, workers, cluster, on_progress)
        segments = [_finish(draft, recipe, out, on_progress) for draft in drafts]
        segments += [_adopt(folder, part, out) for folder, base in bases.items() for part in base.segments]
        built = Manifest(
            name=name or (bases[out].name if add else out.resolve().name),
            languages=options.languages,
            segments=_in_order(segments),
            encoder=encoder,
        )
        _check_loss(built, out)
        manifest.write_manifest(out, built)
        _remove_all_but(built, out)
    return built


def _is_base(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def _check_request(sources: Sequence[Source], out: Path, name: str | None) -> None:
    """Refuse now what would otherwise fail after hours of work."""
    if isinstance(sources, str | os.PathLike) or not sources:
        raise UsageError("give a list of one or more sources to build from")
    if name is not None and not re.fullmatch(r"[\w][\w .+-]*", name):
        raise UsageError(f"{name!r} cannot name a base; use letters, digits, spaces, dots and hyphens")
    for source in sources:
        if isinstance(source, str | os.PathLike) and str(source) not in (STDIN, entity_linker.NAME):
            if not Path(source).exists():
                raise VrduError(f"{source}: does not exist; check the path")
            if Path(source).resolve() == out.resolve():
                raise UsageError(f"{out}: is one of the sources; to add to a base, pass --add instead")
    is_ours = (out / manifest.FILE).exists() or (out / LOCK).exists()
    if out.exists() and not is_ours and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out}: exists and is not a knowledge base; choose a new or empty folder")


@contextmanager
def _workplace(out: Path) -> Iterator[Path]:
    """The folder for drafts, for this build alone. It outlives a failure, for the next run to resume."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / LOCK).touch()  # First, as it is what tells the next run that the folder is ours.
        (out / WORK).mkdir(exist_ok=True)
        with filelock.FileLock(out / WORK / LOCK, blocking=False):
            yield out / WORK
    except filelock.Timeout as error:
        raise VrduError(f"{out}: another build is writing it; wait for that to end") from error
    except OSError as error:
        raise unwritable(out, error) from error
    shutil.rmtree(out / WORK, ignore_errors=True)


def _encoder(
    bases: dict[Path, Manifest], options: BuildOptions, out: Path, on_progress: OnProgress
) -> Part | None:
    """All segments share one encoder, so a base that is built on lends its own."""
    if len({base.encoder and base.encoder.name for base in bases.values()}) > 1:
        raise UsageError(f"{' and '.join(map(str, bases))} have different encoders; build from their sources")
    for folder, base in bases.items():
        return base.encoder and _adopt(folder, base.encoder, out)
    if options.encoder is None:
        return None
    folder = distilled(options.encoder, on_progress)
    return _adopt(folder.parent, describe_part(folder, "encoder"), out)


def _read(
    source: Source,
    draft: Draft,
    options: BuildOptions,
    encoder: Path | None,
    workers: int | None,
    cluster: Cluster | None,
    on_progress: OnProgress,
) -> None:
    title = str(source) if isinstance(source, str | os.PathLike) else "entries"
    title = "standard input" if title == STDIN else title
    try:
        source = entity_linker.download() if title == entity_linker.NAME else source
        blocks = read_blocks(source, EntityReader(options.languages), draft.folder.parent)
        report = partial(on_progress, f"reading {Path(title).name}")
        stream(blocks, draft, options, encoder, workers=workers, cluster=cluster, on_progress=report)
    except VrduError as error:
        raise VrduError(f"{title}: {str(error).removeprefix(f'{title}: ')}") from error
    if not draft.size:
        raise VrduError(
            f"{title}: has no entry with a label that passes the filters; check it and --language"
        )


def _finish(draft: Draft, recipe: bytes, out: Path, on_progress: OnProgress) -> Part:
    on_progress("sorting names", 0, draft.size)
    draft.sort()
    on_progress("sorting names", draft.size, draft.size)
    kind = Segment.open(draft.folder).source
    usage.write_usage(draft.folder)
    write_index(draft.folder, draft.size, partial(on_progress, "indexing"))
    size, name = draft.size, draft.fingerprint(recipe)
    draft.close(draft.folder.with_name(name))
    return _adopt(draft.folder.parent, describe_part(draft.folder.with_name(name), kind, size), out)


def _adopt(folder: Path, part: Part, out: Path) -> Part:
    """Put a part of another folder into `out`. Parts never change, so a hard link is as good as a copy."""
    if not manifest.is_whole(out, part):
        (out / part.name).mkdir(exist_ok=True)
        for name in part.sizes:
            source, target = folder / part.name / name, out / part.name / name
            target.unlink(missing_ok=True)
            try:
                target.hardlink_to(source)
            except OSError:
                shutil.copyfile(source, target)
    return part


def _in_order(segments: Sequence[Part]) -> tuple[Part, ...]:
    distinct = {part.name: part for part in segments}
    return tuple(sorted(distinct.values(), key=lambda part: _PRECEDENCE.index(part.kind)))


def _check_loss(built: Manifest, out: Path) -> None:
    """A forgotten --add must not swap hours of building for a glossary."""
    try:
        old = read_manifest(out)
    except VrduError:
        return
    if old.entries >= LARGE_BASE and "wikidata" in {part.kind for part in old.segments} - {
        part.kind for part in built.segments
    }:
        raise UsageError(
            f"{out}: holds {old.entries:,} entries, which a glossary alone would replace; "
            "pass --add to keep them, or remove the folder first"
        )


def _remove_all_but(built: Manifest, out: Path) -> None:
    kept = {part.name for part in built.parts}
    for path in out.iterdir():
        if re.fullmatch(manifest.PART_NAME, path.name) and path.name not in kept:
            shutil.rmtree(path, ignore_errors=True)
