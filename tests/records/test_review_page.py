from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from vrdu.documents import Entity, Question, read_all
from vrdu.records import Answer, Field, Pair, Result, locate, open_writer, spans_of


@pytest.fixture
def review(browser, tmp_path):
    """Open a report of some entries. The page must raise no error and fetch nothing."""
    page, trouble = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or trouble.append(r.url))

    def show(*entries, **options):
        with open_writer(tmp_path / "report.html", **options) as write:
            for entry in entries:
                write(*entry)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def point(page, document, text):
    box = next(word.box for word in document.pages[0].words if word.text == text)
    sheet = page.locator("main svg").first.bounding_box()
    scale = sheet["width"] / document.pages[0].width
    return sheet["x"] + scale * (box[0] + box[2]) / 2, sheet["y"] + scale * (box[1] + box[3]) / 2


def confirm_and_save(page, tmp_path):
    page.keyboard.press("c")
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(tmp_path / "confirmed.jsonl")
    return list(read_all(tmp_path / "confirmed.jsonl"))


def test_the_least_sure_come_first_and_only_confirmed_ones_are_saved(review, predicted, truths, tmp_path):
    page = review(*predicted, (None, Result("broken.pdf", error="is damaged")), review=3)
    expect(page.locator("#documents button")).to_have_text(
        ["invoice-005.json0.55", "invoice-004.json0.65", "invoice-003.json0.75"]
    )
    expect(page.locator("#failures")).to_contain_text("broken.pdfis damaged")
    page.keyboard.press("ArrowRight")
    expect(page.locator("main image")).to_have_count(2)
    [saved] = confirm_and_save(page, tmp_path)
    truth = truths[3]
    assert (saved.pages[1].words, saved.fields, saved.rows) == (
        truth.pages[1].words,
        truth.fields,
        truth.rows,
    )
    assert set(saved.entities) == set(truth.entities)


def test_a_flag_goes_before_a_low_score(review, typeset):
    low, flagged = Field("a", "a", 0.1), Field("1/2/24", None, 0.99, "ambiguous date")
    page = review(
        *((typeset("a 1/2/24"), Result("x", fields={"f": each})) for each in (low, flagged)), review=1
    )
    expect(page.locator("#slots")).to_contain_text("ambiguous date")


def test_values_are_fixed_by_pointing_typing_and_keys(review, typeset, tmp_path):
    document = typeset("\n  No:0110\n  Total 9.00\n  Cash 10.00\n  Acme")
    spans = spans_of(replace(document, entities=(Entity("total", (4,)), Entity("tax", (2,)))))
    fields = {
        "total": Field("10.00", 10, 0.4),
        "number": Field(None, None, 0.5),
        "tax": Field("9.00", 9, 0.5),
    }
    page = review((document, Result("a.pdf", spans, fields)))
    page.mouse.click(*point(page, document, "9.00"))
    page.keyboard.press("1")
    page.mouse.click(*point(page, document, "No:0110"))
    page.locator("#menu").get_by_text("number").click()
    page.keyboard.press("Enter")
    page.keyboard.type("0110\n")
    for key in "ArrowUp", "Delete", "z":
        page.keyboard.press(key)
    [saved] = confirm_and_save(page, tmp_path)
    assert saved.fields == {"total": "9.00", "number": "0110", "tax": None}
    assert saved.entities == (Entity("total", (2,)), Entity("number", (0,), start=3))


def test_a_typed_correction_leaves_the_wrong_words(review, typeset, tmp_path):
    document = typeset("Total 9.00\nCash 10.00")
    spans = spans_of(replace(document, entities=(Entity("total", (3,)),)))
    page = review((document, Result("a.pdf", spans, {"total": Field("10.00", 10, 0.4)})))
    page.get_by_label("total").fill("9,00")
    page.keyboard.press("Escape")
    assert locate(confirm_and_save(page, tmp_path))[0][0].places == (Entity("total", (1,)),)


def test_a_fresh_page_is_labelled_by_dragging(review, typeset, tmp_path):
    document = typeset("\n  12 Mill Lane\n  Oxford\n\n  Nails    2.00\n  Glue     3.00")
    page = review((document, Result("a.pdf")))
    expect(page.locator("main text").first).to_have_text("12")
    page.mouse.move(*point(page, document, "Lane"))
    page.mouse.down()
    page.mouse.move(point(page, document, "12")[0], point(page, document, "Oxford")[1])
    page.mouse.up()
    page.get_by_label("New label").fill("address")
    page.keyboard.press("Enter")
    page.get_by_label("How often").select_option("cell")
    for word, label in ("Nails", "item"), ("2.00", "price"):
        page.mouse.click(*point(page, document, word))
        page.get_by_label("New label").fill(label)
        page.keyboard.press("Enter")
    for word, key in ("3.00", "3"), ("Glue", "2"):
        page.mouse.click(*point(page, document, word))
        page.keyboard.press(key)
    [saved] = confirm_and_save(page, tmp_path)
    assert saved.fields == {"address": "12 Mill Lane Oxford"}
    assert saved.rows == ({"item": "Nails", "price": "2.00"}, {"item": "Glue", "price": "3.00"})


def test_entities_pairs_classes_and_answers_are_saved(review, typeset, tmp_path):
    document = typeset("\n  FAX:   555\n  TO:    Acme")
    labels = "question", "answer", "answer", "answer"
    spans = spans_of(replace(document, entities=tuple(Entity(each, (n,)) for n, each in enumerate(labels))))
    answers = [Answer("Who?", None, 0.5)]
    result = Result("a", spans, pairs=[Pair(*spans[:2], 1)], class_="memo", score=0.5, answers=answers)
    page = review((document, result))
    page.mouse.click(*point(page, document, "TO:"))
    page.keyboard.press("1")
    page.get_by_label("class").fill("form")
    page.get_by_label("Who?").focus()
    page.mouse.click(*point(page, document, "Acme"))
    page.get_by_label("Who?").focus()
    page.locator("#menu").get_by_text("Use for Who?").click()
    [saved] = confirm_and_save(page, tmp_path)
    assert {each.words[0]: each.label for each in saved.entities} == dict(
        enumerate(["question", "answer"] * 2)
    )
    assert [[saved.entities[end].words for end in pair] for pair in saved.pairs] == [[(0,), (1,)]]
    assert (saved.class_, saved.questions) == ("form", (Question("Who?", ("Acme",)),))


def test_markup_in_documents_stays_text(review, typeset):
    text = "</script><b>{{script}}</b><!--"
    mention = SimpleNamespace(text=text, page=1, box=(0, 0, 9, 9), id=text, label=text, description=text)
    page = review((typeset(text), Result(text, fields={text: Field(text, text, 0.5)}), [mention]))
    for selector in "#source", "main text", "#mentions small", "#slots .name":
        expect(page.locator(selector)).to_have_text(text)


def test_a_run_with_nothing_readable_says_so(review):
    expect(review((None, Result("a.pdf", error="is empty"))).locator("main")).to_contain_text("no document")
