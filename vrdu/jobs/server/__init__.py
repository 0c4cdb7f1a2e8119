"""Tasks over HTTP: upload a document, and get its records or its review page."""

import logging
from collections.abc import Mapping

from vrdu import serving
from vrdu.jobs.crew import Crew
from vrdu.jobs.server.app import make_app
from vrdu.jobs.server.catalogue import Catalogue, Served, load_named
from vrdu.jobs.server.queueing import Queue

__all__ = ["Served", "load_named", "serve"]

log = logging.getLogger(__name__)


def serve(
    tasks: Mapping[str, Served], access: serving.Access, *, queue: int, workers: int | None = None
) -> None:
    """Answer until interrupted, holding at most `queue` uploads at once."""
    catalogue = Catalogue(tasks)
    if (n_backbones := len({task.about.fingerprint for task in catalogue.tasks})) > 1:
        log.warning("these tasks were tuned on %d backbones, and each is held in memory", n_backbones)
    with serving.listening(access) as listener, Crew(catalogue.tasks, workers=workers) as crew:
        crew.warm()
        app = make_app(catalogue, Queue(crew, queue), access)
        serving.serve(lambda: app, listener)
