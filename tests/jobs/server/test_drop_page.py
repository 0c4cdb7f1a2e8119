"""The page at /, in a real browser."""

import pytest
from playwright.sync_api import expect

from vrdu.documents import read_all, to_json

DROP = """(body, [name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def visit(browser):
    """Opens a server's page, which must raise no error and fetch nothing from elsewhere."""
    page, trouble = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: "status of 4" in message.text or trouble.append(message.text))
    expect.set_options(timeout=30_000)

    def visit(server):
        url = str(server.http.base_url)
        page.on("request", lambda r: r.url.startswith((url, "data:", "blob:")) or trouble.append(r.url))
        page.goto(url)
        return page, page.frame_locator("#review")

    yield visit
    page.close()
    assert not trouble


def test_unlock_choose_by_keyboard_ask_correct_and_save(start, visit, invoice, tmp_path):
    page, review = visit(start(api_key="clé"))
    for key, before in (
        ("wrong", "Enter this server's API key."),
        ("clé", "That is not this server's API key."),
    ):
        expect(page.get_by_role("status")).to_have_text(before)
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    with page.expect_file_chooser() as chooser:
        page.get_by_label("Task").select_option("kinds")
        page.get_by_role("button", name="Drop a document").press("Enter")
    chooser.value.set_files(invoice)
    expect(review.get_by_label("class", exact=True)).to_be_visible()
    expect(review.locator("svg image")).to_be_visible()

    page.get_by_label("Task").select_option("questions")
    page.get_by_label("Question", exact=True).fill("Who pays?")
    page.keyboard.press("Enter")
    review.get_by_label("Who pays?").fill("Nobody")
    page.keyboard.press("Enter")
    page.keyboard.press("c")
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(tmp_path / "confirmed.jsonl")
    [saved] = read_all(tmp_path / "confirmed.jsonl")
    assert (saved.source, saved.pages[0].image) == (invoice.name, None)
    assert [(each.question, each.answers) for each in saved.questions] == [("Who pays?", ("Nobody",))]


def test_drops_land_on_the_page_and_on_the_review_and_errors_stay_text(start, visit, make_form):
    page, review = visit(start("kinds"))
    page.locator("body").evaluate(DROP, ["<b>a.json", list(b"{")])
    expect(page.locator("#status")).to_contain_text("<b>a.json: is not valid JSON")
    page.locator("body").evaluate(DROP, ["a.json", list(to_json(make_form(1)))])
    expect(review.locator("#source")).to_have_text("form-1")
    page.frames[1].wait_for_load_state()
    review.locator("body").evaluate(DROP, ["b.json", list(to_json(make_form(2)))])
    expect(review.locator("#source")).to_have_text("form-2")
    expect(page.locator("#status")).to_be_empty()
