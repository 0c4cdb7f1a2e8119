import shutil
import struct
import zlib

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from vrdu.documents import Page, ReadOptions, find_lines, page_image, read, read_all
from vrdu.errors import VrduError

LINES = ("Invoice number 20417", "Total amount 59.90")
TEXT = " ".join(LINES)
ENGINES = [
    "rapidocr",
    pytest.param(
        "tesseract", marks=pytest.mark.skipif(not shutil.which("tesseract"), reason="not installed")
    ),
]


def text_of(page):
    return " ".join(page.words[index].text for line in find_lines(page) for index in line)


def ink_outside_boxes(page):
    """The share of the picture's ink that no word's box covers."""
    picture = page_image(page, longest=480)
    ink = np.asarray(picture.convert("L")) < 128
    total, zoom = ink.sum(), picture.width / page.width
    for word in page.words:
        left, top, right, bottom = (round(value * zoom) for value in word.box)
        ink[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3] = False
    return ink.sum() / total


def typed(canvas):
    for number, line in enumerate(LINES):
        canvas.drawString(40, 150 - 50 * number, line)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_text_layer_is_upright_under_any_rotation_and_crop(make_pdf, tmp_path, rotation):
    with pypdfium2.PdfDocument(make_pdf(typed)) as source:
        source[0].set_rotation(rotation)
        source[0].set_cropbox(20, 10, 420, 190)
        source.save(tmp_path / "turned.pdf")
    document = read(tmp_path / "turned.pdf")
    (page,) = document.pages
    assert (text_of(page), page.width, page.height, document.ocr) == (TEXT, 400, 180, None)
    assert page.words[0].box[0] == pytest.approx(20, abs=1)
    assert ink_outside_boxes(page) == 0


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_text_drawn_sideways_is_turned_upright(make_pdf, angle):
    def paint(canvas):
        canvas.translate(240, 100), canvas.rotate(angle), canvas.drawString(-60, 0, LINES[0])

    (page,) = read(make_pdf(paint)).pages
    assert (text_of(page), page.turn, ink_outside_boxes(page)) == (LINES[0], angle, 0)


def test_what_was_typed_into_a_form_is_read(make_pdf):
    def paint(canvas):
        canvas.drawString(40, 150, "Name:")
        canvas.acroForm.textfield(value="Ada", name="name", x=80, y=144, height=18, borderWidth=0)

    assert text_of(read(make_pdf(paint)).pages[0]) == "Name: Ada"


def test_a_hyphen_at_the_end_of_a_line_stays_there(make_pdf):
    def paint(canvas):
        canvas.drawString(40, 150, "well-"), canvas.drawString(40, 136, "known")

    assert [word.text for word in read(make_pdf(paint)).words] == ["well-", "known"]


def test_each_chinese_character_is_a_word(make_pdf):
    def paint(canvas):
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        canvas.setFont("STSong-Light", 12), canvas.drawString(40, 150, "金额120元")

    assert [word.text for word in read(make_pdf(paint)).words] == ["金", "额", "120", "元"]


def test_an_encrypted_pdf_needs_its_password(make_pdf):
    path, options = make_pdf(typed, encrypt="sesame"), ReadOptions(password="sesame")
    for password, cause in [(None, "is encrypted"), ("wrong", "that password")]:
        with pytest.raises(VrduError, match=f"{cause}.*--password"):
            read(path, ReadOptions(password=password))
    (page,) = read(path, options).pages
    assert (text_of(page), page_image(page, options, longest=240).size) == (TEXT, (240, 100))
    assert "sesame" not in repr(options)


def test_a_mixed_pdf_is_read_page_by_page(make_pdf, scan):
    def scanned(canvas):
        canvas.drawImage(ImageReader(scan(*LINES)), 0, 0, 480, 200)

    def stamped(canvas):
        scanned(canvas), canvas.drawString(40, 20, "Received by fax")

    document = read(make_pdf(typed, scanned, stamped, lambda canvas: None))
    assert [text_of(page) for page in document.pages] == [TEXT, TEXT, f"{TEXT} Received by fax", ""]
    assert (document.ocr, [page.frame for page in document.pages]) == ("rapidocr", [0, 1, 2, 3])
    assert ink_outside_boxes(document.pages[2]) < 0.02


def test_a_scan_inside_a_scaled_form_is_found(make_pdf, scan):
    def paint(canvas):
        canvas.beginForm("scan"), canvas.drawImage(ImageReader(scan(*LINES)), 0, 0, 48, 20), canvas.endForm()
        canvas.drawString(40, 20, "Received"), canvas.scale(10, 10), canvas.doForm("scan")

    assert text_of(read(make_pdf(paint)).pages[0]) == f"{TEXT} Received"


def test_a_text_layer_over_a_scan_needs_no_ocr(make_pdf, blank):
    def paint(canvas):
        canvas.drawImage(ImageReader(blank), 0, 0, 480, 200)
        for row in range(8):
            canvas.drawString(40, 20 + 20 * row, LINES[0])

    document = read(make_pdf(paint))
    assert (len(document.words), document.ocr) == (24, None)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_frames_of_a_tiff_read_the_same_in_all_four_directions(save, scan, engine):
    first, *others = (scan(*LINES).rotate(angle, expand=True) for angle in (0, 90, 180, 270))
    document = read(save("a.tif", first, save_all=True, append_images=others), ReadOptions(ocr=engine))
    assert (document.ocr, [page.turn for page in document.pages]) == (engine, [0, 90, 180, 270])
    for page in document.pages:
        assert (text_of(page), page.width, page.height) == (TEXT, 480, 200)
        assert ink_outside_boxes(page) < 0.02


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation_is_applied(save, scan, suffix):
    exif = Image.Exif()
    exif[274] = 6
    path = save(f"a.{suffix}", scan(*LINES).rotate(90, expand=True), exif=exif)
    (page,) = read(path).pages
    assert (text_of(page), page.width, page.turn, page_image(page).size) == (TEXT, 480, 0, (480, 200))
    assert read(save("a.csv", "0,0,9,0,9,9,0,9,x")).pages[0].width == 480


def test_a_long_receipt_is_read_from_end_to_end(save):
    picture = Image.new("L", (600, 8000), 255)
    lines = [f"Item {number} costs {number}.50" for number in range(10, 30)]
    for number, line in enumerate(lines):
        ImageDraw.Draw(picture).text((30, 95 + 415 * number), line, 0, ImageFont.load_default(20))
    assert text_of(read(save("a.png", picture)).pages[0]) == " ".join(lines)


@pytest.mark.parametrize("text", ["Total 9.00", "Page 2"])
def test_a_lone_line_on_a_large_page_is_found(save, scan, text):
    assert text_of(read(save("a.png", scan(text, size=(1700, 2200)))).pages[0]) == text


@pytest.mark.parametrize("mode", ["transparent", "16 bits", "CMYK", "1"])
def test_any_kind_of_pixel_shows_dark_on_white(save, scan, mode):
    grey = np.asarray(scan(*LINES).convert("L"))
    if mode == "transparent":
        picture = Image.fromarray(np.dstack([0 * grey, 255 - grey]))
    elif mode == "16 bits":
        picture = Image.fromarray(grey.astype(np.uint16) * 200 + 9000)
    else:
        picture = scan(*LINES).convert(mode)
    shown = np.asarray(page_image(Page(480, 200, (), str(save("a.tif", picture)))).convert("L"))
    assert shown[grey == 0].mean() < 60 and shown[grey == 255].mean() > 250


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (300, 200)])
def test_an_empty_picture_is_a_blank_page(save, size):
    (page,) = read(save("a.png", Image.new("L", size, 255))).pages
    assert (page.width, page.height, page.words) == (*size, ())


def test_a_missing_picture_is_reported_and_not_fatal(tmp_path, caplog):
    assert page_image(Page(9, 9, ())) is None and not caplog.text
    assert page_image(Page(9, 9, (), str(tmp_path / "gone.png"))) is None and "gone.png" in caplog.text


@pytest.mark.skipif(not shutil.which("tesseract"), reason="not installed")
def test_ocr_is_cached_by_content_unless_told_not_to(save, scan, own_cache, monkeypatch):
    path, options = save("a.png", scan(*LINES)), ReadOptions(ocr="tesseract")
    read(path, ReadOptions(ocr="tesseract", cache=False))
    assert not list(own_cache.iterdir())
    words = read(path, options).words
    assert (own_cache / "ocr").stat().st_mode & 0o777 == 0o700
    monkeypatch.setenv("PATH", "")
    assert read(save("copy.png", path.read_bytes()), options).words == words
    assert read(path).words != words
    with pytest.raises(VrduError, match="Tesseract is not installed"):
        read(save("a.png", scan("Changed")), options)


def test_each_limit_is_named_and_can_be_raised(save, native, make_pdf, blank):
    two_pages = native() | {"pages": native()["pages"] * 2}
    cases = [
        ("pages", save("pages.json", two_pages)),
        ("pages", make_pdf(typed, typed, name="two.pdf")),
        ("pages", save("frames.tif", blank, save_all=True, append_images=[blank])),
        ("words", save("words.json", native())),
        ("words", make_pdf(typed, name="one.pdf")),
        ("megabytes", save("big.json", native(note="x" * 1_100_000))),
        ("megapixels", save("wide.png", Image.new("1", (1100, 1000), 1))),
        (
            "megapixels",
            make_pdf(lambda canvas: canvas.drawImage(ImageReader(blank.resize((1100, 1000))), 0, 0)),
        ),
    ]
    for limit, path in cases:
        with pytest.raises(VrduError, match=f"limit of 1 .*--max-{limit}"):
            read(path, ReadOptions(**{f"max_{limit}": 1}))
        assert read(path, ReadOptions(**{f"max_{limit}": 10})).pages


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_a_picture_too_large_is_refused_from_its_header(save, blank, side):
    data = save("a.png", blank).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    (failure,) = read_all(
        save("a.png", data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    )
    assert "limit of 150 megapixels" in failure.error


def test_a_picture_cut_short_is_an_error(save, scan):
    data = save("a.jpg", scan(*LINES)).read_bytes()
    with pytest.raises(VrduError, match="damaged image"):
        read(save("a.jpg", data[: len(data) // 2]))


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "pdf"])
def test_a_picture_squeezed_to_a_size_is_the_upright_one_resized(save, scan, suffix):
    upright = scan(*LINES)
    page = Page(480, 200, (), str(save(f"a.{suffix}", upright.rotate(90, expand=True))), turn=90)
    small, expected = page_image(page, size=(48, 32)), upright.resize((48, 32), Image.Resampling.BILINEAR)
    assert np.abs(np.asarray(small, float) - np.asarray(expected)).mean() < 2
