"""Running a function over a stream on Ray Data, in order and in bounded memory."""

import logging
import os
import pickle
import re
import socket
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, TypeVar

from vrdu import __version__
from vrdu.batching import batched
from vrdu.errors import UsageError, VrduError

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Made = TypeVar("Made")

ROUND_BYTES = 256 << 20
ROUND_ITEMS_A_CORE = 256
"""Ray Data takes no open-ended stream from its caller, so items go in rounds, each a data set of its own."""
RETRIES = 5
"""How often an item is run again after its worker died. Ray's default would never give up on one."""

_SETTINGS = {
    # Otherwise Ray finds its own address by opening a socket towards a public name server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Otherwise it tries an address that is not Ray's for minutes.
    "RAY_gcs_server_port_wait_time_s": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
    # Its own logs would break into the progress bar.
    "RAY_BACKEND_LOG_LEVEL": "fatal",
    "RAY_DATA_LOG_LEVEL": "CRITICAL",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
}
_START = "start a cluster with `ray start --head`, and run this on one of its machines"


def check_address(address: str) -> None:
    """Raise VrduError now if Ray is not installed, or nothing listens at `address`."""
    # Ray would take "local" as leave to start a cluster, and Ray Data does not run over ray://.
    parts = re.fullmatch(r"([\w.-]+|\[[\w:.]+\]):(\d{1,5})", address)
    if address != "auto" and not (parts and int(parts[2]) < 1 << 16):
        raise UsageError(f"{address!r} is not the address of a Ray cluster; give HOST:PORT or auto")
    if not (find_spec("ray") and find_spec("pyarrow")):
        raise VrduError("Ray is not installed; add it in vrdu's checkout with: pip install '.[ray]'")
    try:
        if parts:
            socket.create_connection((parts[1].strip("[]"), int(parts[2])), timeout=5).close()
    except (OSError, UnicodeError) as error:
        raise VrduError(f"{address}: no answer ({error}); {_START}") from error


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """Join a running cluster; none is ever started. A connection of the caller's is used as it is."""
    check_address(address)
    os.environ.update(_SETTINGS | dict(os.environ) | {"RAY_USAGE_STATS_ENABLED": "0"})
    import ray

    with nullcontext() if ray.is_initialized() else _joined(address):
        yield Cluster(address, max(1, int(ray.cluster_resources().get("CPU", 0))))


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray
    from ray._private import services, worker

    if not services.find_node_ids():  # Ray would wait a minute for one.
        raise VrduError(f"{address}: no node of Ray runs on this machine; {_START}")

    def tell(data: dict[str, Any], ignore_prefix: bool) -> None:
        log.warning("Ray: %s", _gist("\n".join(data["lines"])))

    # Ray prints the cluster's troubles on stdout, among the results, and has no setting against that.
    stock, worker.print_to_stdstream = worker.print_to_stdstream, tell
    try:
        try:
            with _stderr_muted():
                ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            raise VrduError(f"{address}: cannot be joined ({_gist(error)}); {_START}") from error
        yield
    finally:
        ray.shutdown()
        worker.print_to_stdstream = stock


@contextmanager
def _stderr_muted() -> Iterator[None]:
    """Ray's compiled core writes there until it has a log file."""
    saved = os.dup(2)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class Cluster:
    def __init__(self, address: str, n_cores: int) -> None:
        self.address, self.n_cores = address, n_cores

    def map(
        self,
        function: Callable[[Item], Made],
        items: Iterable[Item],
        *,
        workers: int | None = None,
        actors: bool = False,
    ) -> Generator[Made, None, None]:
        """`function` of each item, lazily. Its log and its VrduError come out here, as if it ran here.

        Each of at most `workers` processes has a core, and unpickles `function` once. With `actors` they
        are kept for a whole round, which suits a function that is slow to unpickle.
        """
        import ray

        n_workers = workers or self.n_cores
        shared = ray.put(pickle.dumps(function))
        least = ROUND_BYTES / (ROUND_ITEMS_A_CORE * n_workers)
        try:
            for parcels in batched(map(pickle.dumps, items), lambda each: max(len(each), least), ROUND_BYTES):
                with closing(_run_round(shared, parcels, min(n_workers, len(parcels)), actors)) as rows:
                    for row in rows:
                        yield self._opened(row["item"])
        except ray.exceptions.RayError as error:
            raise VrduError(
                f"{self.address}: the cluster gave up ({_gist(error)}); check that each machine has "
                f"vrdu {__version__} and enough memory, then run the same command again"
            ) from error

    def _opened(self, reply: bytes) -> Any:
        made, lines = pickle.loads(reply)
        for name, level, message in lines:
            logging.getLogger(name).log(level, "%s", message)
        if isinstance(made, VrduError):
            raise made
        return made


def _run_round(shared: Any, parcels: list[bytes], n_workers: int, actors: bool) -> Any:
    from ray import data

    rows: Any = data.from_items(parcels, override_num_blocks=len(parcels))
    rows.context.execution_options.preserve_order = True
    rows.context.raise_original_map_exception = True
    # One long scan may hold up all that follow it, and reading has time limits of its own.
    rows.context.execution_no_progress_timeout_s = -1
    options: dict[str, Any] = {"num_cpus": 1, "fn_args": (shared, __version__)}
    with warnings.catch_warnings():
        # Ray 2.64 is to drop the limit on retries, which is why the extra stops short of that version.
        warnings.filterwarnings("ignore", "`ray_remote_args`")
        if actors:
            pool = data.ActorPoolStrategy(min_size=1, initial_size=n_workers, max_size=n_workers)
            rows = rows.map(_Actor, compute=pool, max_task_retries=RETRIES, **options)
        else:
            rows = rows.map(_work, compute=data.TaskPoolStrategy(n_workers), max_retries=RETRIES, **options)
    yield from rows.iter_rows()


class _Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[str, int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append((record.name, record.levelno, record.getMessage()))


def _work(row: dict[str, bytes], shared: Any, version: str) -> dict[str, bytes]:
    """Runs in a worker."""
    top, kept = logging.getLogger("vrdu"), _Lines()
    top.handlers, top.propagate = [kept], False
    top.setLevel(logging.INFO)
    try:
        if version != __version__:
            raise _blamed(f"has vrdu {__version__}; install {version} there")
        made = _unpickled(shared)(pickle.loads(row["item"]))
    except VrduError as error:
        made = error
    return {"item": pickle.dumps((made, kept.lines))}


class _Actor:
    def __call__(self, row: dict[str, bytes], shared: Any, version: str) -> dict[str, bytes]:
        return _work(row, shared, version)


@lru_cache(1)
def _unpickled(shared: Any) -> Any:
    import ray

    # The worker was given a core and no GPU, and all of a machine's workers would crowd onto the first.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    try:
        return pickle.loads(ray.get(shared))
    except VrduError as error:
        raise _blamed(str(error)) from error


def _blamed(message: str) -> VrduError:
    return VrduError(f"Ray worker on {socket.gethostname()}: {message}")


def _gist(error: BaseException | str) -> str:
    """The first sentence. Ray goes on for a page."""
    cause = getattr(error, "cause", None) or error
    return re.split(r"\.\s|\.$|\n", str(cause).strip() or type(cause).__name__)[0][:300]
