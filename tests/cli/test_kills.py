"""A short run of benchmarks/speed/kills.py. `tune` has one write, whose kind tests/test_files.py kills."""

import os
from pathlib import Path

import vrdu
from benchmarks.speed import kills


def test_predict_outlives_kills(tiny, make_form, tmp_path):
    task = tmp_path / "task.safetensors"
    vrdu.tune([make_form(0), make_form(1)], task="ser", backbone=tiny, steps=1, calibrate=False).save(task)
    jobs = kills.predict_jobs(tmp_path, task, Path(os.environ["VRDU_CACHE"]), 20, ["xlsx"])
    assert kills.torment(jobs, 1, 1, seed=5)["finished jobs"]


def test_build_outlives_kills(tmp_path):
    jobs = kills.build_jobs(tmp_path, None, tmp_path / "cache", 26_000)
    assert kills.torment(jobs, 2, 0, seed=5)["finished jobs"]
