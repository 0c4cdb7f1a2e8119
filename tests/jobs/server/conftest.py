"""Three tiny tasks, and a server of them in this process whose crew can be held up."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
from msgspec import structs

import vrdu
from vrdu import samples
from vrdu.documents import ReadOptions
from vrdu.jobs.predicting import fill
from vrdu.jobs.server import Served, load_named
from vrdu.jobs.server.app import make_app
from vrdu.jobs.server.catalogue import Catalogue
from vrdu.jobs.server.queueing import Queue
from vrdu.serving import Access


@pytest.fixture(scope="session")
def task_files(tiny, make_form, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    forms = [structs.replace(make_form(n), class_=["odd", "even"][n % 2]) for n in range(4)]
    for name, kind in {"invoices": "ser", "kinds": "classify", "questions": "qa"}.items():
        task = vrdu.tune(forms, task=kind, backbone=tiny, calibrate=False, steps=4)
        task.save(folder / f"{name}.safetensors")
    return sorted(folder.iterdir())


@pytest.fixture(scope="session")
def tasks(task_files):
    return load_named(task_files)


@pytest.fixture
def invoice():
    return samples.FOLDER / "inbox" / "invoice-006.pdf"


class HeldCrew:
    """Predicts for real, while `free` is set. `batches` has the orders of each batch."""

    def __init__(self, tasks, lanes):
        self.tasks, self.lanes, self.batches = tasks, lanes, []
        self.free, self._thread = threading.Event(), ThreadPoolExecutor(1)
        self.free.set()

    def submit(self, orders):
        self.batches.append(orders)
        return self._thread.submit(lambda: self.free.wait(60) and fill(self.tasks, orders))


@pytest.fixture
def start(tasks, run_app, tmp_path, monkeypatch):
    """Starts a server. Afterwards it must hold no upload."""
    folder = tmp_path / "uploads"
    folder.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))

    def start(*names, tasks=tasks, size=64, lanes=1, limits=None, **access):
        reading = ReadOptions(cache=False, **limits or {})
        served = {n: Served(tasks[n], replace(reading, ocr=tasks[n].reading.ocr)) for n in names or tasks}
        catalogue = Catalogue(served)
        queue = Queue(HeldCrew(catalogue.tasks, lanes), size)
        http = run_app(make_app(catalogue, queue, Access(**access)))
        return SimpleNamespace(http=http, queue=queue, crew=queue.crew, folder=folder)

    yield start
    assert not list(folder.iterdir())


@pytest.fixture(scope="session")
def until():
    def wait(condition):
        end = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < end
            time.sleep(0.005)

    return wait
