import csv
import json
import shutil
import subprocess
import sys

import pytest

from vrdu import samples
from vrdu.documents import to_json


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def tuned(vrdu_prompt, tiny, tmp_path_factory):
    """The main job's first half: PDFs and two sheets in, a task file out."""
    path, folder = tmp_path_factory.mktemp("task") / "invoices.safetensors", samples.FOLDER / "labelled"
    sheets = "--values", folder / "labels.csv", "--rows", folder / "items.csv"
    done = vrdu_prompt(
        "tune",
        "--task",
        "ser",
        folder,
        *sheets,
        "--backbone",
        tiny,
        "--steps",
        30,
        "--no-calibrate",
        "--out",
        path,
    )
    assert done.returncode == 0, done.stderr
    return path, lines(done)[0]


def test_tune_reports_what_it_found(tuned):
    assert tuned[1]["documents"] == 5
    assert tuned[1]["labels"]["total"] == {"found": 5, "not found": 0, "absent": 0, "unknown": 0}


def test_one_bad_document_does_not_stop_the_others(vrdu_prompt, tuned, tmp_path):
    shutil.copytree(samples.FOLDER / "inbox", tmp_path / "inbox")
    (tmp_path / "inbox" / "invoice-007.pdf").write_bytes(b"%PDF-1.4 cut")
    done = vrdu_prompt("predict", tuned[0], tmp_path / "inbox", tmp_path / "gone.pdf")
    assert done.returncode == 1
    assert ["error" in line for line in lines(done)] == [False, True, False, True]
    assert set(lines(done)[0]) == {"source", "entities", "fields", "rows"}
    assert set(lines(done)[0]["fields"]["total"]) == {"text", "value", "score", "flag"}


def test_predict_writes_sheets_and_evaluate_scores(vrdu_prompt, tuned, tmp_path):
    folder = samples.FOLDER / "labelled"
    assert vrdu_prompt("predict", tuned[0], folder, "--out", tmp_path / "out.csv").returncode == 0
    assert len(list(csv.DictReader((tmp_path / "out.csv").open()))) == 5
    assert (tmp_path / "out.rows.csv").exists()
    [scores] = lines(vrdu_prompt("evaluate", tuned[0], folder, "--values", folder / "labels.csv"))
    assert scores["documents"] == 5
    assert scores["labels"]["total"]["support"] == 5
    assert scores["f1"] > 0.5


def test_a_folder_for_each_class_labels_a_classification_set(vrdu_prompt, tiny, make_form, tmp_path):
    for seed in range(6):
        folder = tmp_path / "set" / ["short", "long"][seed % 2]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{seed // 2}.json").write_bytes(to_json(make_form(seed, filler=seed % 2 * 9)))
    vrdu_prompt(
        "tune", "--task", "classify", tmp_path / "set", "--backbone", tiny, "--out", tmp_path / "task"
    )
    assert [line["class"] for line in lines(vrdu_prompt("predict", tmp_path / "task", tmp_path / "set"))] == [
        "long"
    ] * 3 + ["short"] * 3


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["tune", samples.FOLDER / "inbox", "--out", "{}/t"], 1, "no labels for ser"),
        (["tune", "{}/gone", "--out", "{}/t"], 1, "gone"),
        (["tune", samples.PAGE, "--out", "{}/t"], 1, "microsoft/layoutlmv3-base: the backbone could not be"),
        (["tune", samples.PAGE, "--out", samples.PAGE], 2, "is one of the inputs"),
        (["tune", samples.PAGE, "--out", "{}"], 1, "it is a folder"),
        (["predict", samples.PAGE, samples.PAGE], 1, "is not a task file"),
        (["build", "--task", "qa", "--method", "pptser"], 2, "cannot do qa"),
    ],
)
def test_a_mistake_is_one_line(vrdu_prompt, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    done = vrdu_prompt(*(str(argument).format(tmp_path) for argument in arguments))
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr.splitlines()[-1]
    assert not (tmp_path / "t").exists()


@pytest.mark.parametrize("task", ["ser", "classify", "qa"])
def test_build_prints_the_sample_page_without_importing_a_model_library(task):
    program = f"""
import sys
from vrdu.cli.prompt import app
app(["build", "--task", "{task}"], standalone_mode=False)
assert not {{"torch", "transformers", "spacy", "faiss"}} & set(sys.modules)
"""
    [built] = lines(
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    )
    assert built["prompts"][0].startswith("[CLS] [Task]: <soft>, [Question]: What ")
    assert bool(built["tag_prompt"]) == (task == "ser")
