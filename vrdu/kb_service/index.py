"""A segment's FAISS index: exact when small, and otherwise clustered, compressed and cut into shards."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vrdu.errors import VrduError
from vrdu.kb_service.encoder import unit

EXACT_ROWS = 50_000
SHARD_ROWS = 1 << 21
_BATCH_ROWS = 1 << 15
_SAMPLES_A_CLUSTER = 40
_CANDIDATES = 200


class Index:
    """Mapped, so that workers share it."""

    def __init__(self, folder: Path) -> None:
        import faiss

        if not (paths := sorted(folder.glob("index-*"))):
            raise VrduError(f"{folder.parent}: has been built again since it was opened; open it again")
        self._shards = [faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC) for path in paths]

    def candidates(self, query: np.ndarray, limit: int) -> Iterator[int]:
        """Rows that hold the `limit` nearest. Compressed scores are rough, so there are more, to re-rank."""
        for shard in self._shards:
            _, rows = shard.search(query[None], max(_CANDIDATES, 4 * limit))
            yield from rows[rows >= 0].tolist()


def write_index(folder: Path, size: int, on_progress: Callable[[int, int], None]) -> None:
    """Index the `size` rows of the folder's vectors, if it has any."""
    width = (folder / "vectors").stat().st_size // size
    if not width:
        return
    import faiss

    def read(start: int, count: int) -> np.ndarray:
        # Not mapped, so that the pages that have been read do not count as this process's memory.
        values = np.fromfile(folder / "vectors", np.int8, count * width, offset=start * width)
        return unit(values.reshape(-1, width).astype(np.float32))

    if size <= EXACT_ROWS:
        exact = faiss.IndexFlatIP(width)
        exact.add(read(0, size))
        _write(exact, folder / "index-0")
        return

    from faiss.contrib.ivf_tools import add_preassigned

    n_clusters = min(4096, math.isqrt(size))
    starts = np.linspace(0, size - 1, n_clusters * _SAMPLES_A_CLUSTER, dtype=int)
    sample = np.concatenate([read(start, 1) for start in starts.tolist()])
    # Only clustering and assignment, nearly all of the work, go to a GPU. The index is always a CPU's.
    clusters = faiss.Kmeans(
        width, n_clusters, niter=8, spherical=True, min_points_per_centroid=1, gpu=faiss.get_num_gpus()
    )
    clusters.train(sample)
    centres = faiss.IndexFlatIP(width)
    centres.add(np.asarray(clusters.centroids))
    shard = faiss.IndexIVFScalarQuantizer(
        centres, width, n_clusters, faiss.ScalarQuantizer.QT_4bit, faiss.METRIC_INNER_PRODUCT, False
    )
    shard.train(sample)
    shard.nprobe = n_clusters // 4
    for first in range(0, size, SHARD_ROWS):
        last = min(size, first + SHARD_ROWS)
        for start in range(first, last, _BATCH_ROWS):
            vectors = read(start, min(_BATCH_ROWS, last - start))
            nearest = clusters.index.search(vectors, 1)[1].ravel()
            # Held in a name: faiss keeps only a pointer to it, and a temporary would be freed before use.
            rows = np.arange(start, start + len(vectors), dtype=np.int64)
            add_preassigned(shard, vectors, nearest, rows)
            on_progress(start + len(vectors), size)
        _write(shard, folder / f"index-{first // SHARD_ROWS}")
        shard.reset()


def _write(index: Any, path: Path) -> None:
    import faiss

    # Through Python, so that a full disk is an OSError like any other.
    with path.open("wb") as file:
        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
