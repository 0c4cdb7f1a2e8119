"""What goes in and what comes back."""

import copy
import json
import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from openapi_schema_validator import validate as validate_record
from openapi_spec_validator import validate

import vrdu
from vrdu.documents import to_json
from vrdu.errors import UsageError
from vrdu.jobs.server import load_named
from vrdu.kb_service import BuildOptions, build


def record(task, document, name=None, **options):
    [result] = task.predict(document, **options)
    return json.loads(msgspec.json.encode(replace(result, source=name or result.source)))


def test_a_form_a_raw_body_and_native_json_give_what_predict_gives(start, tasks, invoice, make_form):
    http, content = start("invoices").http, invoice.read_bytes()
    expected = record(tasks["invoices"], invoice, "März 1.pdf")
    as_curl_does = {"Content-Type": "application/x-www-form-urlencoded"}
    assert http.post("/predict", files={"file": ("März 1.pdf", content)}).json() == expected
    assert http.post("/predict?name=März 1.pdf", content=content, headers=as_curl_does).json() == expected
    assert http.post("/predict", content=content).json() == expected | {"source": "upload"}
    native = json.loads(to_json(make_form(7)))
    assert http.post("/predict", json=native).json() == record(tasks["invoices"], make_form(7))


def test_several_tasks_share_one_order_and_only_qa_gets_the_questions(start, tasks, invoice):
    server, questions = start(), ["Who pays?", "When?"]
    files = {"file": ("a.pdf", invoice.read_bytes())}
    reply = server.http.post("/predict-many", files=files, data={"question": questions})
    assert reply.json() == {
        name: record(task, invoice, "a.pdf", questions=questions * (name == "questions"))
        for name, task in tasks.items()
    }
    assert [len(batch) for batch in server.crew.batches] == [1]
    some = server.http.post("/predict-many?task=kinds&task=invoices&task=kinds", files=files).json()
    assert list(some.items()) == [(name, reply.json()[name]) for name in ("kinds", "invoices")]


def test_each_task_reads_with_its_own_ocr_engine_and_backbone(start, tasks, make_form, backbone_folder):
    other = vrdu.tune([make_form(0)], backbone=backbone_folder(seed=1), calibrate=False, steps=1)
    mixed = {"a": tasks["invoices"], "b": copy.copy(tasks["kinds"]), "c": other}
    mixed["b"].about = replace(mixed["b"].about, ocr="tesseract")
    server = start(tasks=mixed)
    reply = server.http.post("/predict-many", content=to_json(make_form(9)))
    assert reply.json() == {name: record(task, make_form(9)) for name, task in mixed.items()}
    asked = [(order.reading.ocr, order.tasks) for order in server.crew.batches[0]]
    assert asked == [("rapidocr", (0, 2)), ("tesseract", (1,))]


def test_a_file_of_many_gives_a_line_each(start, make_form):
    lines = b"\n".join([to_json(make_form(1)), b"{", to_json(replace(make_form(2), source=""))])
    reply = start("kinds").http.post("/predict?name=all.jsonl", content=lines)
    assert (reply.status_code, reply.headers["Content-Type"]) == (200, "application/x-ndjson")
    records = [json.loads(line) for line in reply.text.splitlines()]
    assert [each["source"] for each in records] == ["form-1", "all.jsonl#2", "all.jsonl#3"]
    assert ["error" in each for each in records] == [False, True, False]


def test_a_wrong_request_says_what_to_do(start):
    http, file = start(max_megabytes=0.01).http, {"files": {"file": ("a.json", b"{}")}}
    form = {"headers": {"Content-Type": "multipart/form-data; boundary=b"}}
    for url, request, status, message in [
        ("/predict", file, 400, "choose one of invoices, kinds, questions"),
        ("/predict?task=bills", file, 400, "no task 'bills'; choose from invoices"),
        ("/predict?task=kinds&question=Why?", file, 400, "only a qa task"),
        ("/predict?task=questions&question=", file, 400, "is empty"),
        ("/predict?path=a.pdf", file, 400, "no parameter 'path'"),
        ("/predict-many", {}, 400, "holds no document"),
        ("/predict-many", {"files": {"file": (None, b"a.pdf")}}, 400, "file=@"),
        ("/predict-many", {"files": [("file", ("a", b"1")), ("file", ("b", b"2"))]}, 400, "2 files"),
        ("/predict-many", form | {"content": b"no form"}, 400, "multipart"),
        ("/predict-many", {"content": bytes(10_001)}, 413, "0.01 MB"),
        ("/predict-many", {"content": iter([bytes(6000)] * 2)}, 413, "0.01 MB"),
    ]:
        reply = http.post(url, **request)
        assert reply.status_code == status and message in reply.json()["error"], url


def test_a_bad_file_is_one_line_under_its_own_name(start, invoice, make_form):
    http = start("invoices", limits={"max_words": 5}).http
    for name, content, cause in [
        ("cut.pdf", invoice.read_bytes()[:300], "damaged"),
        ("empty.png", b"", "is empty"),
        ("none.json", b'{"data": [{"paragraphs": []}]}', "no document"),
        ("notes.docx", b"PK", "is not a document"),
        ("long.json", to_json(replace(make_form(0), source="")), "--max-words"),
    ]:
        for route in "/predict", "/review":
            reply = http.post(route, files={"file": (name, content)})
            assert (reply.status_code, reply.json()["source"]) == (422, name)
            assert re.fullmatch(f"{name}: .*{cause}.*", reply.json()["error"])


def test_any_name_stays_text(start, make_form):
    server, good = start("kinds"), to_json(replace(make_form(0), source=""))
    awkward = st.sampled_from(["../../a.json", "/", "..", "a\nb.pdf", "a\0.json", "a." + "b" * 300, r"C:\1"])

    @settings(derandomize=True, max_examples=20, deadline=None, database=None)
    @given(awkward | st.text(min_size=1))
    def check(name):
        read, failed = (server.http.post("/predict", params={"name": name}, content=c) for c in (good, b"?"))
        assert (read.status_code, failed.status_code) == (200, 422)
        assert read.json()["source"] == failed.json()["source"] == name
        assert len(failed.json()["error"].splitlines()) == 1 and str(server.folder) not in failed.text

    check()


def test_the_review_shows_the_upload_and_no_file_of_the_server(start, invoice, make_form):
    server, form = start("invoices"), make_form(0)
    page = server.http.post("/review", files={"file": ("a.pdf", invoice.read_bytes())}).text
    assert "data:image/webp" in page and '"source":"a.pdf"' in page and str(server.folder) not in page
    pointing = replace(form, pages=(replace(form.pages[0], image=str(invoice)),))
    page = server.http.post("/review", content=to_json(pointing)).text
    assert "data:image/webp" not in page and '"source":"form-0"' in page and invoice.name not in page


def test_replies_fit_the_description_which_names_no_task(start, invoice):
    http = start().http
    described = http.get("/openapi.json").json()
    validate(described)
    assert "invoices" not in json.dumps(described)
    for route, content in [("/predict-many", invoice.read_bytes()), ("/predict?task=kinds", b"?")]:
        reply = http.post(route, content=content)
        body = described["paths"][reply.url.path]["post"]["responses"][str(reply.status_code)]["content"]
        schema = body["application/json"]["schema"] | {"components": described["components"]}
        validate_record(reply.json(), schema)
    assert {"Result", "Span", "Field", "Answer"} <= set(described["components"]["schemas"])


def test_two_files_of_one_stem_are_refused(task_files, tmp_path):
    assert list(load_named([task_files[0], task_files[0]])) == ["invoices"]
    with pytest.raises(UsageError, match="would both be the task 'invoices'; rename one"):
        load_named([task_files[0], tmp_path / task_files[0].name])


def test_a_knowledge_base_goes_only_to_the_tasks_tuned_with_one(task_files, tiny, make_form, tmp_path):
    (tmp_path / "terms.csv").write_text("label,description\nNorthwind,a supplier\n")
    own = str(tmp_path / "vendors")
    build([tmp_path / "terms.csv"], own, BuildOptions(encoder=None), workers=1)
    task = vrdu.tune([make_form(0)], backbone=tiny, kb=own, calibrate=False, steps=1)
    task.save(tmp_path / "bills.safetensors")
    loaded = load_named([task_files[0], tmp_path / "bills.safetensors"], kb=own)
    assert {name: each.kb.name for name, each in loaded.items()} == {
        "invoices": "starter",
        "bills": "vendors",
    }
