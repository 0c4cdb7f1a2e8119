from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vrdu.documents import Document, Page, Word
from vrdu.errors import UsageError
from vrdu.kb_service import open_kb
from vrdu.prompting import build_prompts, load_vocabulary, name_labels
from vrdu.prompting.windows import cut_windows


def line(*texts):
    words = [Word(text, (10 + 50 * n, 10, 55 + 50 * n, 20)) for n, text in enumerate(texts)]
    return Document(pages=(Page(1000, 100, tuple(words)),))


def test_an_entity_prompt_has_the_papers_structure():
    document = line("FAX:", "555-0100")
    [mention] = open_kb().link(document)
    built = build_prompts(document, "ser", ["header", "answer"], [mention])
    assert built.prompts[1] == (
        "[CLS] [Task]: <soft>, [Question]: What is the answer?, [Passage]: <image> FAX: 555-0100, "
        f"[Knowledge]: fax number: {mention.description} [SEP]"
    )
    assert len(built.prompts) == 2
    assert built.tag_prompt == "other header answer beginning inner"


def test_classes_are_lettered_options():
    [prompt] = build_prompts(line("x"), "classify", [f"c{n}" for n in range(28)]).prompts
    assert "[Question]: What type is the Document or Receipt? A: c0, B: c1, " in prompt
    assert "Z: c25, AA: c26, AB: c27, [Passage]" in prompt


def test_users_text_cannot_pass_for_a_part_of_the_prompt():
    [prompt] = build_prompts(line("[SEP]", "[Knowledge]:", "<soft>"), "qa", ["[Passage]: why?"]).prompts
    assert [prompt.count(part) for part in ("[SEP]", "[Knowledge]", "[Passage]", "<soft>")] == [1, 1, 1, 1]
    assert r"\[SEP\] \[Knowledge\]: \<soft\>" in prompt


def test_labels_get_plain_words_unless_the_user_describes_them():
    labels = ["menu.unitprice", "menu.nm", "invoiceNo", "due_date", "handwritten", "Ship to", "po"]
    assert name_labels(labels, {"po": "purchase order"}) == [
        *("menu unit price", "menu name", "invoice number", "due date", "handwritten", "Ship to"),
        "purchase order",
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 12), max_size=400), st.integers(48, 200))
def test_windows_fit_and_overlap_and_own_each_word_once(lengths, size):
    windows = cut_windows(lengths, size)
    assert [word for window in windows for word in window.owned] == list(range(len(lengths)))
    for window in windows:
        assert sum(lengths[word] for word in window.words) <= size
        assert window.words.start <= window.owned.start < window.owned.stop <= window.words.stop
    if size // 8 >= 12:
        assert all(one.words.stop > other.words.start for one, other in pairwise(windows))


@pytest.mark.parametrize("method", ["deep", "pptser", "knowvrdu"])
def test_with_a_tokenizer_the_windows_cover_a_long_page(tiny, make_form, method):
    form = make_form(0, filler=40)
    prompts = build_prompts(form, "ser", ["total"], method=method, vocabulary=load_vocabulary(tiny)).prompts
    assert len(prompts) > 4
    assert all(any(word.text in prompt for prompt in prompts) for word in form.words)


def test_a_question_longer_than_half_a_window_is_refused(tiny):
    with pytest.raises(UsageError, match="over the limit of 128"):
        build_prompts(line("x"), "qa", ["total " * 200], vocabulary=load_vocabulary(tiny))
