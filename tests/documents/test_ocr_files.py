"""Each sample is the same page of 200 x 100, `Total 9.00`, as one engine writes it."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vrdu.documents import Document, Failure, find_lines, read, read_all, to_json
from vrdu.errors import VrduError

WORDS = {"Total": (20, 10, 70, 30), "9.00": (80, 10, 120, 30)}
LINE = (20, 10, 120, 30)


def points(box, width=1, height=1):
    left, top, right, bottom = box
    return [[x / width, y / height] for x, y in [(left, top), (right, top), (right, bottom), (left, bottom)]]


def flat(box):
    return [value for point in points(box) for value in point]


def vertices(box, keys="xy", size=(1, 1)):
    return [dict(zip(keys, point, strict=True)) for point in points(box, *size)]


def each(template):
    return "".join(
        template.format(text=text, box=box, width=box[2] - box[0], height=box[3] - box[1])
        for text, box in WORDS.items()
    )


def textract(turn=lambda x, y: (x, y)):
    def block(text, box):
        polygon = [dict(zip("XY", turn(*point), strict=True)) for point in points(box, 200, 100)]
        return {"BlockType": "WORD", "Text": text, "Geometry": {"Polygon": polygon}}

    return {"Blocks": [{"BlockType": "PAGE"}, *(block(*word) for word in WORDS.items())]}


def page_xml(line):
    return (
        '<PcGts xmlns="urn:page"><Page imageWidth="200" imageHeight="100">'
        '<TextRegion><Coords points="0,0 9,9"/>'
        f'<TextLine><Coords points="20,10 120,30"/>{line}<TextEquiv><Unicode>Total 9.00</Unicode></TextEquiv>'
        "</TextLine></TextRegion></Page></PcGts>"
    )


def hocr(line):
    return (
        "<!DOCTYPE html><html><body><div class='ocr_page' title='image \"a\"; bbox 0 0 200 100'><br>"
        f"<span class='ocr_line' title='bbox 20 10 120 30; x_size 9'>{line}</span></div></body></html>"
    )


SIZE = {"width": 200, "height": 100}
HEADER = "level page_num block_num par_num line_num word_num left top width height conf text\n".replace(
    " ", "\t"
)
TSV = "1\t2\t0\t0\t0\t0\t0\t0\t200\t100\t-1\t\n" + each(
    "5\t2\t1\t1\t1\t1\t{box[0]}\t{box[1]}\t{width}\t{height}\t96\t{text}\n"
)
ALTO = (
    '<alto xmlns="urn:alto"><Layout><Page WIDTH="200" HEIGHT="100"><TextLine>'
    + each('<String CONTENT="{text}" HPOS="{box[0]}" VPOS="{box[1]}" WIDTH="{width}" HEIGHT="{height}"/>')
    + "</TextLine></Page></Layout></alto>"
)
AZURE_2 = [{"text": text, "boundingBox": flat(box)} for text, box in WORDS.items()]
AZURE_3 = [{"content": text, "polygon": flat(box)} for text, box in WORDS.items()]
TOKENS = [
    {
        "layout": {
            "textAnchor": {"textSegments": [span]},
            "boundingPoly": {"normalizedVertices": vertices(box, size=(200, 100))},
        }
    }
    for span, box in zip(
        [{"endIndex": "6"}, {"startIndex": "6", "endIndex": "11"}], WORDS.values(), strict=True
    )
]
VISION = [
    {"symbols": [{"text": letter} for letter in text], "boundingBox": {"vertices": vertices(box)}}
    for text, box in WORDS.items()
]
DOCTR = [{"value": text, "geometry": points(box, 200, 100)[::2]} for text, box in WORDS.items()]
DOCLING = {
    "page_no": 1,
    "charspan": [0, 10],
    "bbox": {"l": 20, "t": 90, "r": 120, "b": 70, "coord_origin": "BOTTOMLEFT"},
}
SAMPLES = {
    "tesseract": HEADER + TSV,
    "tesseract from pandas": "".join(
        f"{index},{line}\n"
        for index, line in zip(["", 0, 1, 2], (HEADER + TSV).replace("\t", ",").splitlines(), strict=True)
    ),
    "sroie from a spreadsheet": '20;10;120;10;120;30;20;30;"Total 9.00";\n;;;\n',
    "tesseract with no header": TSV,
    "hocr": hocr(
        each("<span class='ocrx_word' title='bbox {box[0]} 10 {box[2]} 30'><span>{text}</span></span> ")
    ),
    "hocr lines": hocr("Total 9&#46;00"),
    "alto": ALTO,
    "page": page_xml(
        each(
            '<Word><Coords points="{box[0]},10 {box[2]},30"/>'
            "<TextEquiv><Unicode>{text}</Unicode></TextEquiv></Word>"
        )
    ),
    "page lines": page_xml(""),
    "textract": textract(),
    "textract expenses": {"ExpenseDocuments": [textract()]},
    "azure 2": {"analyzeResult": {"readResults": [SIZE | {"lines": [{"words": AZURE_2}]}]}},
    "azure 3": {"analyzeResult": {"pages": [SIZE | {"words": AZURE_3}]}},
    "azure sdk": {"pages": [SIZE | {"words": AZURE_3}]},
    "document ai": {"text": "Total 9.00\n", "pages": [{"dimension": SIZE, "tokens": TOKENS}]},
    "vision": {
        "responses": [
            {"fullTextAnnotation": {"pages": [SIZE | {"blocks": [{"paragraphs": [{"words": VISION}]}]}]}}
        ]
    },
    "doctr": {"pages": [{"dimensions": [100, 200], "blocks": [{"lines": [{"words": DOCTR}]}]}]},
    "paddle": {"rec_texts": ["Total 9.00"], "rec_boxes": [LINE]},
    "ppocrlabel": "scans/a.png\t" + json.dumps([{"transcription": "Total 9.00", "points": points(LINE)}]),
    "docling": {
        "schema_name": "DoclingDocument",
        "version": "1.8.0",
        "texts": [{"text": "Total 9.00", "prov": [DOCLING]}],
        "pages": {"1": {"size": SIZE}},
    },
    "sroie": "20,10,120,10,120,30,20,30,Total 9.00\n",
}


@pytest.mark.parametrize("engine", SAMPLES)
def test_every_format_gives_the_same_page_whatever_its_suffix(save, blank, tmp_path, engine):
    picture = save("a.png", blank)
    save("a.out", SAMPLES[engine])
    (document,) = read_all(tmp_path)
    (page,) = document.pages
    assert (page.width, page.height, page.image, document.ocr) == (200, 100, str(picture), None)
    assert {word.text: word.box for word in page.words} == WORDS


@pytest.mark.parametrize(
    ("degrees", "turn"),
    [(270, lambda x, y: (1 - y, x)), (180, lambda x, y: (1 - x, 1 - y)), (90, lambda x, y: (y, 1 - x))],
)
def test_a_page_that_was_read_sideways_is_turned_upright(save, blank, degrees, turn):
    save("a.png", blank.rotate(degrees, expand=True))
    (page,) = read(save("a.json", textract(turn))).pages
    assert (page.width, page.turn, {word.text: word.box for word in page.words}) == (200, degrees, WORDS)


def test_tesseract_word_rows_alone_keep_their_pages(save):
    words = TSV.partition("\n")[2]
    document = read(save("a.tsv", HEADER + words + words.replace("5\t2\t", "5\t3\t")))
    assert [len(page.words) for page in document.pages] == [2, 2]


def test_a_paragraph_is_wrapped_to_fill_its_box(save):
    text = [f"w{n:03}" for n in range(20)]
    place = {"page_no": 1, "bbox": {"l": 0, "t": 0, "r": 100, "b": 40}}
    (page,) = read(
        save("a.json", SAMPLES["docling"] | {"texts": [{"text": " ".join(text), "prov": [place]}]})
    ).pages
    lines = find_lines(page)
    assert (len(lines), [page.words[index].text for line in lines for index in line]) == (4, text)


@pytest.mark.parametrize("entity", ['SYSTEM "{secret}"', '"' + "a" * 99 + '"'])
def test_xml_entities_are_never_resolved(save, entity):
    declaration = entity.format(secret=save("secret", "hidden").as_uri())
    with pytest.raises(VrduError, match="declares XML entities"):
        read(save("a.xml", f"<!DOCTYPE alto [<!ENTITY e {declaration}>]>" + ALTO.replace("Total", "&e;")))


@pytest.mark.parametrize("engine", ["hocr", "alto", "page", "textract", "tesseract"])
def test_a_file_cut_short_is_an_error_and_not_a_shorter_page(save, engine):
    path = save("a.out", SAMPLES[engine])
    path.write_bytes(path.read_bytes()[:-17])
    with pytest.raises(VrduError, match=r"a\.out: "):
        read(path)


def test_one_part_of_a_textract_result_is_refused(save):
    with pytest.raises(VrduError, match="only part"):
        read(save("a.json", textract() | {"NextToken": "x"}))
    assert len(read(save("a.json", [textract() | {"NextToken": "x"}, textract()])).pages) == 2


@settings(derandomize=True, deadline=None, max_examples=400, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(list(SAMPLES)),
    st.floats(0, 1),
    st.integers(0, 6),
    st.sampled_from(["", "null", "-", "[]", "1e999", "nan", '"', "\t", "9" * 30]),
)
def test_a_damaged_file_gives_one_line_or_a_document_that_reads_back(save, engine, place, length, patch):
    path = save("a.out", SAMPLES[engine])
    text = path.read_text()
    start = int(place * len(text))
    path.write_text(text[:start] + patch + text[start + length :])
    for result in read_all(path):
        if isinstance(result, Failure):
            assert result.error.startswith(str(path)) and "\n" not in result.error
        else:
            assert isinstance(result, Document) and read(save("b.json", to_json(result))) == result


@pytest.mark.parametrize("name", ["a.pdf", "a.tif"])
@pytest.mark.parametrize("words", ["hocr", "textract", "native"])
def test_words_for_only_some_pages_of_the_picture_are_refused(save, blank, native, name, words):
    picture = save(name, blank, save_all=True, append_images=[blank, blank])
    beside = save("a.json", {"hocr": hocr("Total 9.00"), "textract": textract(), "native": native()}[words])
    for path in (picture, beside):
        with pytest.raises(VrduError, match=rf"a\.json: has only 1 of the 3 pages of {name}"):
            read(path)
    save(name, blank)
    assert len(read(picture).pages) == 1


def test_a_native_file_may_choose_its_pages(save, blank, native):
    document = native()
    document["pages"][0] |= {"image": "a.tif", "frame": 1}
    save("a.json", document)
    [page] = read(save("a.tif", blank, save_all=True, append_images=[blank])).pages
    assert page.frame == 1


def test_words_serve_with_a_warning_when_their_picture_does_not_open(save, caplog):
    save("a.pdf", b"%PDF-1.7 cut short")
    assert len(read(save("a.hocr", hocr("Total 9.00"))).words) == 2
    assert "may lack some of its pages" in caplog.text
