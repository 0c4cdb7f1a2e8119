"""Tuning and predicting through the Python API, on tiny random backbones."""

import json
import random
from itertools import product

import pytest
import torch
from msgspec.structs import replace
from PIL import Image
from safetensors import safe_open
from safetensors.torch import save_file

import vrdu
from vrdu.cli.inputs import refuse_overwrite
from vrdu.documents import Document, Entity, Page, Question, Word, to_json
from vrdu.fusion.backbones import load_backbone
from vrdu.fusion.inputs import encode
from vrdu.fusion.training import seeded
from vrdu.jobs.targets import find_targets
from vrdu.records import Field, spans_of

METHODS = [("ser", "deep"), ("ser", "pptser"), ("ser", "knowvrdu")]
METHODS += [(task, method) for task in ("classify", "qa") for method in ("deep", "knowvrdu")]


@pytest.fixture(scope="module")
def forms(make_form):
    return [
        replace(make_form(seed, filler=seed % 2 * 3), class_=["short", "long"][seed % 2])
        for seed in range(16)
    ]


@pytest.fixture(scope="module")
def task(tiny, forms):
    return vrdu.tune(forms[:8], backbone=tiny, calibrate=False, steps=60)


def values_of(form):
    return {span.label: span.text for span in spans_of(form)}


def loss_of(task, forms):
    pages = [list(encode(form, task.head.backbone)) for form in forms]
    lessons = map(task.head.lessons, pages, find_targets(forms, task.about.spec.task))
    with seeded(0):
        return task.head.loss([lesson for own in lessons for lesson in own])


def test_fields_come_out_of_unseen_forms_typed(task, forms):
    for form, result in zip(forms[8:], task.predict(forms[8:]), strict=True):
        assert {name: field.text for name, field in result.fields.items()} == values_of(form)
        assert result.fields["total"].value == float(values_of(form)["total"])
        assert result.fields["date"].value == "-".join(reversed(values_of(form)["date"].split("/")))


@pytest.mark.parametrize(("kind", "method"), METHODS)
def test_every_method_learns_its_lessons_and_leaves_the_backbone_alone(tiny, forms, tmp_path, kind, method):
    weights = load_backbone(tiny).weights
    before = {name: tensor.clone() for name, tensor in weights.items()}
    tuned = vrdu.tune(forms[:2], task=kind, method=method, backbone=tiny, calibrate=False, steps=100)
    if method == "deep":
        scores = tuned.evaluate(forms[:2])
        assert {"ser": scores.f1, "classify": scores.accuracy, "qa": scores.anls}[kind] == 1
    else:
        # Prompts at the input cannot take a random backbone all the way, so these only have to gain.
        barely = vrdu.tune(forms[:2], task=kind, method=method, backbone=tiny, calibrate=False, steps=1)
        assert loss_of(tuned, forms[:2]) < 0.8 * loss_of(barely, forms[:2])
    assert tuned.head.backbone.weights is weights
    assert all(torch.equal(before[name], tensor) for name, tensor in weights.items())
    tuned.save(tmp_path / "task")
    assert list(vrdu.load(tmp_path / "task").predict(forms)) == list(tuned.predict(forms))


def test_every_backbone_tunes_saves_and_predicts(backbone_folder, family, forms, tmp_path):
    Image.linear_gradient("L").save(tmp_path / "page.png")
    pictured = [
        replace(form, pages=(replace(form.pages[0], image=str(tmp_path / "page.png")),)) for form in forms
    ]
    tuned = vrdu.tune(
        [*forms[:3], *pictured[3:6]], backbone=backbone_folder(family), calibrate=False, steps=40
    )
    tuned.save(tmp_path / "task")
    unseen = [*forms[8:12], *pictured[12:]]
    assert tuned.evaluate(unseen).f1 > 0.9
    assert list(vrdu.load(tmp_path / "task").predict(unseen)) == list(tuned.predict(unseen))


@pytest.mark.parametrize("family", ["layoutlmv3-chinese", "lilt-xlm"])
def test_chinese_goes_from_xfund_to_the_result(backbone_folder, tmp_path, family):
    def form(name, rows):
        items = []
        for row, pair in enumerate(rows):
            for column, (label, text) in enumerate(zip(("question", "answer"), pair, strict=True)):
                boxes = [
                    [20 + 200 * column + 20 * n, 50 * row, 40 + 200 * column + 20 * n, 50 * row + 20]
                    for n in range(len(text))
                ]
                words = [{"text": character, "box": box} for character, box in zip(text, boxes, strict=True)]
                box = [*boxes[0][:2], *boxes[-1][2:]]
                items.append(
                    {
                        "id": len(items),
                        "label": label,
                        "text": text,
                        "box": box,
                        "words": words,
                        "linking": [[2 * row, 2 * row + 1]],
                    }
                )
        return {"id": name, "document": items, "img": {"fname": f"{name}.jpg", "width": 600, "height": 400}}

    for name, documents in {
        "train": [
            form("a", [("姓名：", "张明"), ("地址：", "北京")]),
            form("b", [("地址：", "上海"), ("姓名：", "王华")]),
        ],
        "test": [form("c", [("姓名：", "李华"), ("地址：", "上海")])],
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps({"lang": "zh", "documents": documents}))
    tuned = vrdu.tune(tmp_path / "train.json", backbone=backbone_folder(family), steps=40)
    [result] = tuned.predict(tmp_path / "test.json")
    assert [(pair.key.text, pair.value.text) for pair in result.pairs] == [
        ("姓名：", "李华"),
        ("地址：", "上海"),
    ]


def test_a_seed_fixes_the_file_whatever_the_order_or_form_of_the_input(tiny, forms, tmp_path):
    def shuffled(form):
        order = random.Random(0).sample(range(len(form.words)), len(form.words))
        entities = tuple(replace(each, words=tuple(map(order.index, each.words))) for each in form.entities)
        return replace(
            form,
            pages=(replace(form.pages[0], words=tuple(form.words[n] for n in order)),),
            entities=entities,
        )

    def saved(inputs, seed):
        vrdu.tune(inputs, backbone=tiny, seed=seed, steps=5).save(tmp_path / "task")
        return (tmp_path / "task").read_bytes()

    (tmp_path / "converted.jsonl").write_bytes(b"\n".join(map(to_json, forms[:3])))
    state = torch.get_rng_state()
    first = saved(forms[:3], 1)
    assert first == saved(map(shuffled, forms[:3]), 1) == saved(tmp_path / "converted.jsonl", 1)
    assert first != saved(forms[:3], 2)
    assert torch.equal(state, torch.get_rng_state())


def test_an_entity_across_a_window_edge_comes_out_once_and_whole(task, make_form):
    n_across = 0
    # More and more words below the name move the windows' edge down the page, and at some point through it.
    for seed, count in product(range(4), range(60)):
        short = make_form(seed, filler=6)
        [name] = [entity.words for entity in short.entities if entity.label == "name"]
        corners = [(40 + 64 * (n % 6), 290 + 30 * (n // 6)) for n in range(count)]
        lower = [Word("bcd", (left, top, left + 60, top + 12)) for left, top in corners]
        form = replace(short, pages=(Page(600, 600, (*short.words, *lower)),))
        [page] = encode(form, task.head.backbone)
        if any(view.owned.stop == name[1] for view in page.views(task.head.room)):
            n_across += 1
            [result] = task.predict(form)
            assert [span.words for span in result.entities if set(span.words) & set(name)] == [name]
    assert n_across


def test_fields_are_found_on_a_later_page_and_blank_pages_do_no_harm(task, forms):
    blank, empty = Page(600, 800, ()), Page(600, 800, (Word(" ", (1, 1, 9, 9)),))
    found, *blanks = task.predict(
        [Document(pages=pages) for pages in [(blank, empty, *forms[8].pages), (blank,), (empty,)]]
    )
    assert {span.page for span in found.entities} == {3}
    assert {span.label: span.words for span in found.entities} == {
        entity.label: tuple(word + 1 for word in entity.words) for entity in forms[8].entities
    }
    for result in blanks:
        assert result.entities == []
        assert set(result.fields.values()) == {Field(None, None, 0, "no text found")}


def test_a_wrapped_value_stays_whole_beside_another_column(tiny):
    def letter(seed):
        rows = [
            ["from:", "to:"],
            *(
                ["".join(random.Random(seed * 9 + 2 * row + side).choices("bcdfg", k=5)) for side in (0, 1)]
                for row in (1, 2)
            ),
        ]
        words = [
            Word(text, (20 + 300 * side, 20 + 14 * row, 80 + 300 * side, 32 + 14 * row))
            for row, texts in enumerate(rows)
            for side, text in enumerate(texts)
        ]
        return Document(
            pages=(Page(600, 200, tuple(words)),),
            entities=(Entity("sender", (2, 4)), Entity("recipient", (3, 5))),
        )

    tuned = vrdu.tune(map(letter, range(4)), backbone=tiny, calibrate=False, steps=40)
    [result] = tuned.predict(letter(7))
    assert [(span.label, span.words) for span in result.entities] == [
        ("sender", (2, 4)),
        ("recipient", (3, 5)),
    ]


@pytest.mark.parametrize("method", ["deep", "pptser"])
def test_many_labels_take_more_passes(tiny, method):
    labels = [f"label {number}" for number in range(60)]
    words = tuple(Word(str(n), (10, 20 * n, 40, 20 * n + 10)) for n in range(60))
    document = Document(
        pages=(Page(100, 1200, words),), entities=tuple(Entity(label, (n,)) for n, label in enumerate(labels))
    )
    tuned = vrdu.tune(document, backbone=tiny, method=method, steps=80)
    assert {span.label for span in next(tuned.predict(document)).entities} & set(labels[-10:])
    with pytest.raises(vrdu.VrduError, match=r"60 labels are over the limit of 59.*--max-labels"):
        vrdu.tune(document, backbone=tiny, max_labels=59)


def test_the_report_names_scarce_labels_and_cross_validates(tiny, forms):
    rare = replace(forms[0], entities=(*forms[0].entities, Entity("rare", (0,))))
    report = vrdu.tune([rare, *forms[1:6]], backbone=tiny, cross_validate=True, steps=30).report
    assert report.scarce == ("rare",)
    assert report.cross_validation.documents == 6
    assert report.cross_validation.labels["total"].f1 > 0.8
    # The only example of the rare label is held out in its own fold, so it cannot be found.
    assert report.cross_validation.labels["rare"].recall == 0


def test_a_new_question_is_answered_and_one_without_an_answer_is_not(tiny, forms):
    unanswered = [
        replace(form, questions=(*form.questions, Question("What is the fax?"))) for form in forms[:6]
    ]
    tuned = vrdu.tune(unanswered, task="qa", backbone=tiny, steps=60)
    extra = (Word("invoice:", (40, 120, 100, 132)), Word("4711", (104, 120, 164, 132)))
    form = Document(pages=(replace(forms[8].pages[0], words=(*forms[8].words, *extra)),))
    [result] = tuned.predict(form, questions=["What is the invoice?", "What is the receipt?"])
    assert [answer.text for answer in result.answers] == ["4711", None]
    assert {answer.question for answer in next(tuned.predict(form)).answers} == set(tuned.labels)
    assert len(tuned.labels) == 4


def test_a_task_is_refused_on_another_backbone(task, backbone_folder, tmp_path):
    task.save(tmp_path / "task")
    with pytest.raises(
        vrdu.VrduError, match=r"was tuned on the folder layoutlm-0 .* not on the folder layoutlm-1"
    ):
        vrdu.load(tmp_path / "task", backbone=backbone_folder(seed=1))


def test_the_task_file_holds_no_path_and_no_document_text(task, tiny, forms, tmp_path):
    task.save(tmp_path / "task")
    with safe_open(tmp_path / "task", "pt") as file:
        [record] = file.metadata().values()
    assert json.loads(record)["version"] == 1
    assert "/" not in record
    assert not any(text in record for form in forms for text in values_of(form).values())


def test_a_bad_task_file_is_one_line(task, tmp_path):
    task.save(tmp_path / "task")
    whole = (tmp_path / "task").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-100])
    (tmp_path / "newer").write_bytes(whole.replace(b'{\\"version\\":1,\\"spec', b'{\\"version\\":2,\\"spec'))
    (tmp_path / "nan").write_bytes(whole[:-2] + b"\xff\xff")
    (tmp_path / "text").write_text("hello")
    save_file({"weight": torch.zeros(2)}, tmp_path / "model")
    causes = {
        "cut": "cut short",
        "nan": "damaged",
        "newer": "upgrade",
        "text": "not a task",
        "model": "no task",
        "gone": "not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(vrdu.VrduError, match=rf"^{tmp_path / name}: [^\n]*{cause}"):
            vrdu.load(tmp_path / name)


def test_gold_segments_are_input_and_do_not_force_the_decoder(tiny, forms):
    def by_rows(form):
        tops = sorted({word.box[1] for word in form.words})
        return replace(
            form,
            segments=tuple(
                tuple(n for n, word in enumerate(form.words) if word.box[1] == top) for top in tops
            ),
        )

    tuned = vrdu.tune(map(by_rows, forms[:6]), backbone=tiny, gold_segments=True, calibrate=False, steps=60)
    assert tuned.evaluate(map(by_rows, forms[8:])).f1 > 0.9
    assert "has no segments" in next(tuned.predict(forms[8])).error


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.ls.json", "out.csv", "out.xlsx", "out.html"])
def test_an_output_among_the_inputs_is_not_read_by_the_next_run(task, forms, tmp_path, name):
    (tmp_path / "form.json").write_bytes(to_json(forms[8]))
    assert task.write(tmp_path, tmp_path / name) == 0
    refuse_overwrite(tmp_path / name, [tmp_path])
    assert task.write(tmp_path, tmp_path / name) == 0
    assert [result.error for result in task.predict(tmp_path)] == [None]


def test_a_wrong_precision_is_refused_before_any_tuning(tiny, make_form, monkeypatch):
    monkeypatch.setenv("VRDU_PRECISION", "fp16")
    stages = set()
    with pytest.raises(vrdu.VrduError, match="VRDU_PRECISION is 'fp16'; choose from"):
        vrdu.tune([make_form(0)], backbone=tiny, steps=1, on_progress=lambda stage, *_: stages.add(stage))
    assert "tuning" not in stages
