"""A result is the same however documents are batched, shared between tasks and spread over processes."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from dataclasses import replace as changed

import psutil
import pytest
import torch
from hypothesis import HealthCheck, given, settings, strategies
from msgspec.structs import replace

import vrdu
from vrdu.documents import Document, ReadOptions, Source
from vrdu.fusion.backbones import Backbone
from vrdu.jobs.crew import Crew
from vrdu.jobs.predicting import Order
from vrdu.kb_service import BuildOptions, Entry, build


@pytest.fixture(scope="module")
def files(tiny, make_form, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tasks")
    forms = [replace(make_form(seed), class_="ab"[seed % 2]) for seed in range(4)]
    for kind in "ser", "qa", "classify":
        steps = None if kind == "classify" else 25
        vrdu.tune(forms, task=kind, backbone=tiny, steps=steps, calibrate=False).save(folder / kind)
    return [folder / kind for kind in ("ser", "qa", "classify")]


@pytest.fixture(scope="module")
def forms(make_form):
    """Short pages, one of several windows, and a document of several pages."""
    forms = [make_form(seed, filler=filler) for seed, filler in enumerate((0, 1, 3, 30, 0, 7), 10)]
    return [*forms, Document(source="long", pages=tuple(form.pages[0] for form in forms))]


@pytest.mark.usefixtures("int8")
def test_a_result_does_not_depend_on_its_neighbours_or_on_other_tasks(files, forms, tiny):
    tasks = [vrdu.load(file, backbone=tiny) for file in files]
    alone = [tuple(next(task.predict(form)) for task in tasks) for form in forms]
    assert all(ser.fields and qa.answers and classify.class_ for ser, qa, classify in alone)

    @settings(derandomize=True, max_examples=5, deadline=None, suppress_health_check=list(HealthCheck))
    @given(strategies.lists(strategies.sampled_from(range(len(forms))), min_size=10, max_size=30))
    def check(picks):
        assert list(vrdu.predict(tasks, [forms[n] for n in picks])) == [alone[n] for n in picks]

    check()


def test_tasks_share_the_lower_blocks(files, forms, monkeypatch):
    tasks, lengths, run = [vrdu.load(file) for file in files], [], Backbone.run

    def counting(backbone, sequences, start, stop, **options):
        lengths.extend(len(states) for states in sequences if start == 0)
        return run(backbone, sequences, start, stop, **options)

    list(vrdu.predict(tasks, forms[0]))
    monkeypatch.setattr(Backbone, "run", counting)
    list(vrdu.predict(tasks, forms[0]))
    assert len(lengths) == 1


def test_a_task_that_fails_on_a_document_costs_only_that_result(files, forms):
    tasks = [vrdu.load(file) for file in files]
    wordy = replace(forms[1].questions[0], question="why " * 500)
    results = list(vrdu.predict(tasks, [forms[0], replace(forms[1], questions=(wordy,)), forms[2]] * 5))
    assert [[bool(each.error) for each in own] for own in results] == [[0, 0, 0], [0, 1, 0], [0, 0, 0]] * 5
    assert results[1][1].error.startswith("form-11: the prompt")


def test_a_killed_worker_costs_nothing_and_a_deadly_document_only_itself(files, forms):
    task, before = vrdu.load(files[0]), set(psutil.Process().children())
    orders = [Order(Source(form.source, document=form), ReadOptions()) for form in forms]

    class Deadly(str):
        """Ends the process that takes it up, as running out of memory would."""

        def __reduce__(self):
            return os._exit, (1,)

    with Crew([task], workers=0) as crew:
        expected = crew.submit(orders).result()
    with Crew([task], workers=1) as crew:
        crew.warm()
        [worker] = [
            child
            for child in set(psutil.Process().children()) - before
            if "popen_loky" in " ".join(child.cmdline())
        ]
        os.kill(worker.pid, signal.SIGKILL)
        assert crew.submit(orders).result() == expected
        deadly = orders[0]._replace(reading=changed(ReadOptions(), password=Deadly()))
        [[failed]] = crew.submit([deadly]).result()
    assert failed.results[0].error.startswith("form-10: the process that predicted it died twice")


def test_a_task_that_had_no_use_for_its_base_reaches_a_worker_unchanged(tiny, forms, tmp_path):
    build([[Entry("Q90", "Paris")]], tmp_path, BuildOptions(encoder=None), starter=False)
    classed = [replace(form, class_=name) for form, name in zip(forms, "ab", strict=False)]
    task = vrdu.tune(classed, task="classify", backbone=tiny, kb=tmp_path)
    assert pickle.loads(pickle.dumps(task)).digest == task.digest


def test_predicting_leaves_the_callers_threads_as_they_were(files, forms):
    counts = [torch.get_num_threads()]
    list(vrdu.load(files[0]).predict(forms))
    thread = threading.Thread(target=lambda: counts.append(torch.get_num_threads()))
    thread.start()
    thread.join()
    assert counts == [torch.get_num_threads()] * 2


def test_a_long_job_on_many_cores_moves_to_workers_from_a_plain_script(files, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, psutil, torch, vrdu, vrdu.samples, vrdu.jobs.crew as crew\n"
        "torch.set_num_threads(5)\n"
        "crew.count_cores = lambda: 5\n"
        "crew._WORTH_WORKERS, crew._MAX_WORKERS['cpu'] = 5, 1\n"
        "task, n_children = vrdu.load(sys.argv[1]), 0\n"
        "for result in task.predict([vrdu.documents.read(vrdu.samples.PAGE)] * 20):\n"
        "    n_children += len(psutil.Process().children())\n"
        "    print(result.source, result.error)\n"
        "assert n_children\n"
    )
    environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, tmp_path / "script.py", files[0]]
    lines = subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stdout
    assert len(set(lines.splitlines())) == 1
    assert lines.count("None") == 20
