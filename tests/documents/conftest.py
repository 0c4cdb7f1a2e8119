import json

import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("VRDU_CACHE", str(folder))
    return folder


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes, an image or anything JSON can hold under the test's folder."""

    def write(name, content, **settings):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Image.Image):
            content.save(path, **settings)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write


@pytest.fixture
def native():
    """A page of 200 x 100 whose words stand in a row, each 30 wide, 40 apart, from (10, 10)."""

    def make(text="FAX: 555-0100", **more):
        words = [
            {"text": word, "box": [10 + 40 * n, 10, 40 + 40 * n, 20]} for n, word in enumerate(text.split())
        ]
        return {"pages": [{"width": 200, "height": 100, "words": words}], **more}

    return make


@pytest.fixture
def blank():
    return Image.new("RGB", (200, 100), "white")


@pytest.fixture
def scan():
    """A picture of some lines of text, 50 pixels apart from (40, 30)."""

    def make(*lines, size=(480, 200)):
        picture = Image.new("RGB", size, "white")
        for number, line in enumerate(lines):
            ImageDraw.Draw(picture).text((40, 30 + 50 * number), line, "black", ImageFont.load_default(26))
        return picture

    return make


@pytest.fixture
def make_pdf(tmp_path):
    """A PDF of 480 x 200 points with a page for each function that draws one."""

    def make(*painters, name="a.pdf", **settings):
        canvas = Canvas(str(tmp_path / name), (480, 200), invariant=True, **settings)
        for paint in painters:
            paint(canvas)
            canvas.showPage()
        canvas.save()
        return tmp_path / name

    return make
