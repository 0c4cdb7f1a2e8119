import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from vrdu.documents import enclose
from vrdu.kb_service import BuildOptions, Entry, build, open_kb
from vrdu.kb_service.sources.glossary import read_starter


@pytest.fixture(scope="module")
def starter():
    return open_kb()


def pairs(mentions):
    return [(mention.text, mention.id) for mention in mentions]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("RECIPIENT:", [("RECIPIENT", "P1817")]),
        ("FAX: 555-0100", [("FAX", "P2900")]),
        ("Name: Jo Brandt FAX: 555", [("Name", "P2561"), ("FAX", "P2900")]),
        ("Tel 202-555-0100 Fax (202) 555-0101", [("Tel", "P1329"), ("Fax", "P2900")]),
        ("Send it by fax", [("fax", "vrdu:fax_message")]),
        ("Invoice No. 17", [("Invoice No", "vrdu:invoice_number")]),
        ("INVOICE # 17", [("INVOICE #", "vrdu:invoice_number")]),
        ("Sub-Total 9.00", [("Sub-Total", "vrdu:subtotal")]),
        ("SUB TOTAL", [("SUB TOTAL", "vrdu:subtotal")]),
        ("DUEDATE", [("DUEDATE", "vrdu:due_date")]),
        ("Supplier(s):", [("Supplier(s)", "Q1762621")]),
        ("To:", [("To", "P1817")]),
        ("we went to the sea", []),
        ("NO", []),
        ("they let the tide in come what may", []),
        ("C. C. Brandt", []),
    ],
)
def test_the_starter_reads_a_form(starter, base, typeset, line, expected):
    assert pairs(base.link(typeset(line))) == expected
    assert pairs(starter.link(typeset(line))) == pairs(starter.link_text(line)) == expected


@pytest.mark.parametrize(
    ("slip", "expected"),
    [
        ("RECIPlENT:", "P1817"),
        ("lnvoice", "Q190581"),
        ("pay this lnvoice today or tomorrow at the latest", "Q190581"),
        ("T0TAL", "vrdu:total"),
        ("Narne:", "P2561"),
        ("Adress:", "P6375"),
        ("Quantitty:", "P1114"),
        ("Signatvre:", "Q188675"),
    ],
)
def test_slips_still_link_with_less_certainty(starter, slip, expected):
    [mention] = starter.link_text(slip)
    assert mention.id == expected
    assert mention.score < starter.link_text("Total:")[0].score


def test_a_real_word_is_not_taken_for_a_slip(starter):
    assert starter.link_text("Mall:") == []


def test_no_mention_crosses_a_column_gap_or_a_line_end(starter, typeset):
    assert pairs(starter.link(typeset("Unit price"))) == [("Unit price", "vrdu:unit_price")]
    for apart in ("Unit        Price", "Unit\nPrice"):
        expected = [("Unit", "Q47574"), ("Price", "P2284")]
        assert pairs(starter.link(typeset(apart))) == pairs(starter.link_text(apart)) == expected


def test_a_mention_names_its_page_words_and_box(starter, typeset):
    document = typeset("Dear all", "", "x      Due date: soon")
    [mention] = starter.link(document)
    assert (mention.page, mention.words, mention.box) == (3, (3, 4), (42, 0, 96, 10))
    assert (mention.label, mention.start) == ("due date", None)


def test_tick_boxes_and_small_words_are_not_places(plain_base, typeset):
    assert plain_base.link(typeset("X      YES      NO\nBY:\nAPPROVED BY")) == []


def test_a_key_prefers_a_property(base, plain_base):
    assert pairs(plain_base.link_text("Wingspan: 12 m")) == [("Wingspan", "P2050")]
    assert pairs(plain_base.with_min_score(0.2).link_text("Great wingspan here")) == [("wingspan", "Q36253")]
    assert pairs(plain_base.link_text("RECIPIENT:")) == [("RECIPIENT", "P1817")]
    assert pairs(base.link_text("DATE:")) == [("DATE", "P585")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("We saw the Louvre and the Seine in Paris.", "Q90"), ("A cowboy on a ranch near Paris.", "Q830149")],
)
def test_context_decides_between_namesakes(base, text, expected):
    assert pairs(base.link_text(text)) == [("Paris", expected)]


def test_without_a_clue_there_is_no_link_unless_the_threshold_is_lowered(tmp_path):
    towns = [Entry(f"Q{number}", "Springfield", "town in Ohio", popularity=0.9) for number in (1, 2, 3)]
    build([towns], tmp_path, BuildOptions(encoder=None))
    assert open_kb(tmp_path).link_text("They met in Springfield.") == []
    [guess] = open_kb(tmp_path, min_score=0.1).link_text("They met in Springfield.")
    assert guess.score == pytest.approx(0.32, abs=0.02)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She flew to New York City.", [("New York City", "Q60")]),
        ("She flew to Zurich.", [("Zurich", "Q72")]),
        ("She wrote to Gwendolyn York.", []),
        ("Marie Curie came. Then Curie left.", [("Marie Curie", "Q7186"), ("Curie", "Q7186")]),
        ("Irène Curie came. Then Curie left.", []),
        ("After a long and tiring journey by sea she came at last to New\r\nYork.", [("New\r\nYork", "Q60")]),
    ],
)
def test_names_in_prose(plain_base, text, expected):
    assert pairs(plain_base.link_text(text)) == expected


def test_a_glossary_may_hold_codes_and_the_newest_one_wins(tmp_path, typeset):
    def product(entry_id, *names):
        return Entry(entry_id, names[0], aliases=names[1:], source="glossary")

    entries = [product("a", "Widget", "A100", "40-712"), product("b", "3M"), product("old", "Acme")]
    build([entries, [Entry("Q1", "1984", popularity=1)]], tmp_path, BuildOptions(encoder=None))
    build([[product("new", "Acme")]], tmp_path, add=True)
    linked = open_kb(tmp_path).link(typeset("A100\n2 x 40-712 from 3M\n1984      A101\nAcme"))
    assert pairs(linked) == [("A100", "a"), ("40-712", "a"), ("3M", "b"), ("Acme", "new")]


def test_a_script_without_spaces(tmp_path):
    build([[Entry("u:1", "发票号码", source="glossary")]], tmp_path, BuildOptions(encoder=None))
    assert pairs(open_kb(tmp_path).link_text("增值税发票号码：0042")) == [("发票号码", "u:1")]


def test_a_long_text_is_linked_to_its_end(base):
    assert len(base.link_text("FAX: 1\n" * 3000)) == 3000
    assert len(base.link_text("fax number " * 3000)) == 3000


WORDS = st.sampled_from(
    ["FAX:", "Total", "due", "date", "New", "York", "Paris", "#", "U.S.", "&", "(s)", "\n"]
)
TEXTS = st.lists(WORDS | st.text(max_size=4), max_size=25).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(TEXTS | st.text(st.characters()))
def test_offsets_hold_for_any_text(base, text):
    end = 0
    for mention in base.link_text(text):
        assert end <= mention.start < mention.end and 0.5 <= mention.score <= 1
        assert text[mention.start : mention.end] == mention.text
        end = mention.end


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.integers())
def test_the_order_of_words_in_the_file_plays_no_part(base, typeset, text, seed):
    document = typeset(text)
    words = random.Random(seed).sample(document.words, len(document.words))
    shuffled = base.link(replace(document, pages=(replace(document.pages[0], words=tuple(words)),)))
    assert [replace(each, words=()) for each in shuffled] == [
        replace(each, words=()) for each in base.link(document)
    ]
    for mention in shuffled:
        assert mention.text in " ".join(words[index].text for index in mention.words)
        assert mention.box == enclose(words[index].box for index in mention.words)


def test_threads_get_what_one_thread_gets(folder, base):
    texts = [f"Invoice {number}: from Paris on the Seine to New York. " * 10 for number in range(60)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(open_kb(folder).link_text, texts)) == list(map(base.link_text, texts))


def test_every_name_in_the_starter_links_to_its_own_entry(starter):
    entries = read_starter()
    names = [(name, entry.id) for entry in entries for name in (entry.label, *entry.aliases)]
    assert len(entries) > 300 and all(entry.description for entry in entries)
    for name, entry_id in names:
        assert [mention.id for mention in starter.link_text(name)] == [entry_id], name


def test_linking_loads_no_heavy_library(folder):
    script = (
        "import sys; from vrdu.kb_service import open_kb; "
        "assert open_kb(sys.argv[1]).link_text('A cowboy near Paris.') and open_kb().link_text('FAX:'); "
        "print({'torch', 'spacy', 'faiss', 'transformers', 'scipy', 'redis', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder], text=True) == "set()\n"
