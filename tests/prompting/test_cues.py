"""Task files are indexed by the cues, so none may change without a new task format."""

from hashlib import sha256
from random import Random

import numpy as np
import pytest

from vrdu.documents import Document, Page, Word
from vrdu.prompting.cues import WORD_CUES, word_cues
from vrdu.prompting.keys import find_keys
from vrdu.prompting.lines import NONE
from vrdu.prompting.links import find_links
from vrdu.prompting.matches import INSIDE, MATCH_CUES, NEXT_IN_LINE, match_cues
from vrdu.prompting.passage import read_passages

QUESTION = "What is the total number?"
TEXTS = """Total: total due 12.50 0.00 1,000.00 7.25 3 A7 x ☐ - : of the NAME numbers 12/03/2020 10:30 姓名：
    (a), b) end.""".split()


def scattered(seed):
    """A page of uneven rows. Only `random()` is used, whose sequence no release of Python changes."""
    draw, words, top = Random(seed).random, [], 0
    for _ in range(20):
        left, top = int(60 * draw() ** 3), top + 10 + int(35 * draw() ** 3)
        for _ in range(1 + int(12 * draw() ** 2)):
            text, rise = TEXTS[int(len(TEXTS) * draw())], int(6 * draw() ** 4)
            right = left + len(text) * (3 + int(9 * draw() ** 3))
            words.append(Word(text, (left, top + rise, right, top + rise + 7 + int(12 * draw() ** 3))))
            left = right + int(70 * draw() ** 5) + 2
    return Document(pages=(Page(900, 1000, tuple(words)),))


def passage_of(words):
    [passage] = read_passages(Document(pages=(Page(1e6, 1e6, tuple(words)),)))
    return passage


def rows_of(flags):
    return [np.flatnonzero(row).tolist() for row in flags.reshape(-1, flags.shape[-1])]


def key_words(passage):
    lasts, starts = find_keys(passage)
    return [[[] if last == NONE else list(range(starts[last], last + 1)) for last in own] for own in lasts.T]


def values_of(fact, facts, flags):
    return flags[:, facts.starts[fact] :].argmax(1).tolist()


@pytest.mark.parametrize(
    ("find", "digest"),
    [
        (lambda passage: rows_of(word_cues(passage)), "0f3bb2c3855f22c0"),
        (lambda passage: rows_of(find_links(passage).cues), "66987cdd571eda72"),
        (lambda passage: find_links(passage).above.tolist(), "4c6674d31557ea30"),
        (lambda passage: rows_of(match_cues(QUESTION, passage)), "bc2c50401167d796"),
        (key_words, "ed943f148a843772"),
    ],
    ids=["words", "links", "above", "matches", "keys"],
)
def test_the_cues_are_those_of_task_format_1(find, digest):
    found = [find(passage) for seed in range(60) for passage in read_passages(scattered(seed))]
    assert sha256(repr(found).encode()).hexdigest()[:16] == digest


def test_a_blank_page_has_no_cues():
    passage = passage_of([Word(" ", (0, 0, 9, 9))])
    assert word_cues(passage).shape == (0, WORD_CUES.n_rows)
    assert len(find_links(passage).cues) == len(match_cues(QUESTION, passage)) == 0
    assert key_words(passage) == []


@pytest.mark.parametrize("n_columns", [1, 200, 10_000])
def test_each_cell_of_a_huge_table_has_the_cell_above_and_its_heading(n_columns):
    places = [divmod(n, n_columns) for n in range(20_000)]
    passage = passage_of(
        Word("7" if row else "Price", (70 * column, 12 * row, 70 * column + 30, 12 * row + 10))
        for row, column in places
    )
    assert find_links(passage).above.tolist() == [*range(n_columns), *range(20_000 - n_columns)]
    assert find_keys(passage).lasts[1].tolist() == [column if row else NONE for row, column in places]


def test_a_question_is_matched_all_along_a_line_of_twenty_thousand_words():
    passage = passage_of(
        Word("7" if n % 2 else "Total:", (34 * n, 0, 34 * n + 30, 10)) for n in range(20_000)
    )
    # The first key also begins the line, so it alone is the best.
    flags = match_cues("What is the total?", passage)
    assert values_of("best", MATCH_CUES, flags)[:2] == [INSIDE, NEXT_IN_LINE]
    assert values_of("other", MATCH_CUES, flags)[2:] == [INSIDE, NEXT_IN_LINE] * 9_999


def test_segments_are_cut_at_page_ends_through_two_thousand_pages():
    page = Page(99, 99, (Word("a", (0, 0, 9, 9)), Word("b", (0, 20, 9, 29)), Word("c", (0, 40, 9, 49))))
    segments = tuple((3 * n + 2, 3 * n + 3) for n in range(1999))
    passages = list(read_passages(Document(pages=(page,) * 2000, segments=segments), gold_segments=True))
    assert [passage.texts for passage in passages] == [list("cab"), *[list("acb")] * 1998, list("abc")]
    assert passages[-1].indices == [5997, 5998, 5999]
