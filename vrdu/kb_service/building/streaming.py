"""Reading one source into a draft, on all cores or on a cluster."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path

import loky

from vrdu.cluster import Cluster
from vrdu.errors import VrduError
from vrdu.kb_service.building.draft import Draft
from vrdu.kb_service.building.options import BuildOptions
from vrdu.kb_service.encoder import Encoder, entry_text, to_bytes
from vrdu.kb_service.names import digest
from vrdu.kb_service.sources.blocks import Block
from vrdu.kb_service.sources.wikidata import EntityReader
from vrdu.kb_service.tables import Tables, pack
from vrdu.processes import follow_parent

log = logging.getLogger(__name__)

Packed = tuple[int, Tables, bytes]
"""A block's digest, its tables and its vectors."""

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


def stream(
    blocks: Iterable[Block],
    draft: Draft,
    options: BuildOptions,
    encoder: Path | None,
    *,
    workers: int | None,
    cluster: Cluster | None,
    on_progress: Callable[[int, int | None], None],
) -> None:
    def unwritten() -> Iterator[Block]:
        for block in blocks:
            on_progress(block.done, block.total)
            if not draft.keeps(digest(block.data)):
                yield block
        draft.discard_rest()

    all_packed: Iterator[Packed]
    if cluster:
        # The encoder travels too, so that the machines need share no folder.
        pack_block = partial(_pack_with, options=options, encoder=Encoder(encoder) if encoder else None)
        all_packed = cluster.map(pack_block, unwritten(), workers=workers)
    else:
        all_packed = _pack_all(unwritten(), options, encoder, workers or loky.cpu_count())
    for packed in all_packed:
        draft.append(*packed)
    if draft.n_kept:
        log.info("resumed an earlier build, and kept %d blocks of it", draft.n_kept)


def _pack_all(
    blocks: Iterator[Block], options: BuildOptions, encoder: Path | None, workers: int
) -> Iterator[Packed]:
    """In order, with at most two blocks a worker under way. A small source is not worth starting workers."""
    head = list(islice(blocks, 3))
    if workers == 1 or len(head) < 3:
        yield from (_pack(block, options, encoder) for block in chain(head, blocks))
        return
    # Unlike the standard pool's, loky's workers do not run the caller's script again, and end when left idle.
    with loky.ProcessPoolExecutor(
        workers, timeout=20, env=_ONE_THREAD, initializer=follow_parent, initargs=(os.getpid(),)
    ) as pool:
        pending: deque[Future[Packed]] = deque()
        try:
            for block in chain(head, blocks):
                pending.append(pool.submit(_pack, block, options, encoder))
                if len(pending) >= 2 * workers:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)
        except BrokenExecutor as error:
            raise VrduError(
                "a worker was killed, perhaps for memory; run again with fewer --workers"
            ) from error


def _pack(block: Block, options: BuildOptions, encoder: Path | None) -> Packed:
    return _pack_with(block, options, _encoder(encoder) if encoder else None)


def _pack_with(block: Block, options: BuildOptions, encoder: Encoder | None) -> Packed:
    entries = list(filter(options.admits, block.entries(_reader(options.languages))))
    vectors = to_bytes(encoder.embed_all(list(map(entry_text, entries)))).tobytes() if encoder else b""
    return digest(block.data), pack(entries), vectors


_reader, _encoder = lru_cache(1)(EntityReader), lru_cache(1)(Encoder)
