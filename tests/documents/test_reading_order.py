import pickle

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import json
from msgspec.structs import replace

from vrdu.documents import Page, Word, find_bands, find_lines


def lines_of(words, width=1000, height=1000):
    return [[words[index] for index in line] for line in find_lines(Page(width, height, tuple(words)))]


def texts(lines):
    return [" ".join(word.text for word in line) for line in lines]


@st.composite
def words(draw):
    left, top, width, height = (draw(st.integers(0, most)) for most in (120, 60, 40, 14))
    return Word(draw(st.sampled_from(["a", "b", "", " "])), (left, top, left + width, top + height))


@settings(derandomize=True, deadline=None)
@given(st.lists(words(), max_size=40), st.randoms(use_true_random=False))
def test_the_order_of_words_in_the_file_never_matters(listed, random):
    assert lines_of(random.sample(listed, len(listed))) == lines_of(listed)


@settings(derandomize=True, deadline=None)
@given(st.lists(words(), max_size=40))
def test_each_word_with_text_is_in_one_line(listed):
    indices = sorted(index for line in find_lines(Page(200, 100, tuple(listed))) for index in line)
    assert indices == [index for index, word in enumerate(listed) if word.text.strip()]


def test_a_line_stops_at_a_column_gap_but_shares_its_band():
    listed = [
        Word("9.00", (400, 11, 440, 21)),
        Word("Thanks", (10, 30, 60, 40)),
        Word("due", (55, 10, 80, 20)),
        Word("Total", (10, 10, 50, 20)),
    ]
    assert texts(lines_of(listed)) == ["Total due", "9.00", "Thanks"]
    assert find_bands(Page(500, 50, tuple(listed))) == [[[3, 2], [0]], [[1]]]


def test_lines_follow_a_skewed_scan():
    listed = [
        Word(text, (50 * n, top + 2 * n, 50 * n + 44, top + 2 * n + 10))
        for n in range(12)
        for text, top in (("a", 10), ("b", 24))
    ]
    assert texts(lines_of(listed)) == [" ".join("a" * 12), " ".join("b" * 12)]


def test_a_page_of_twenty_thousand_words_keeps_its_rows():
    rows = [
        [Word(f"{y}.{x}", (x * 25, y * 12, x * 25 + 20, y * 12 + 10)) for x in range(100)] for y in range(200)
    ]
    assert lines_of([word for row in rows for word in row][::-1], 2500, 2400) == rows


def test_twenty_thousand_one_word_lines_beside_a_word_as_tall_as_the_page():
    column = [Word(str(n), (0, 12 * n, 30, 12 * n + 10)) for n in range(19_999)]
    spine = Word("spine", (400_000, 0, 400_010, 240_000))
    lines = lines_of([spine, *column[::-1]], 400_010, 240_000)
    assert lines.count([spine]) == 1
    assert [line for line in lines if line != [spine]] == [[word] for word in column]


def test_twenty_thousand_cells_in_one_row_are_one_band():
    cells = tuple(Word("1", (70 * n, 0, 70 * n + 30, 10)) for n in range(20_000))
    assert find_bands(Page(1_400_000, 10, cells)) == [[[n] for n in range(20_000)]]


def test_words_on_one_spot_are_one_line_unless_they_have_no_height():
    assert find_lines(Page(50, 50, (Word("a", (5, 5, 35, 15)),) * 20_000)) == [list(range(20_000))]
    assert find_lines(Page(50, 50, (Word("a", (0, 0, 0, 0)),) * 20_000)) == [[n] for n in range(20_000)]


def test_a_word_between_two_lines_joins_the_one_that_began_first():
    listed = [Word("lower", (0, 36, 30, 46)), Word("upper", (1, 20, 30, 30)), Word("tall", (35, 20, 60, 46))]
    assert sorted(texts(lines_of(listed))) == ["lower tall", "upper"]


def test_the_lines_that_a_page_keeps_are_no_part_of_it():
    page = Page(99, 99, (Word("b", (0, 50, 9, 60)), Word("a", (0, 0, 9, 10))))
    before = pickle.dumps(page), json.encode(page), hash(page)
    assert find_lines(page) == [[1], [0]]
    assert (pickle.dumps(page), json.encode(page), hash(page)) == before
    assert find_lines(replace(page, words=page.words[::-1])) == [[0], [1]]
