"""ALTO and PAGE, in any version."""

from xml.etree.ElementTree import Element

from vrdu.documents.geometry import bounds, corners, split_block, split_line
from vrdu.documents.model import Document, Page, Word
from vrdu.errors import VrduError


def read_alto(data: bytes) -> Document:
    pages = []
    for page in _parse(data).iterfind(".//{*}Page"):
        words = []
        for line in page.iterfind(".//{*}TextLine"):
            strings = line.findall("{*}String")
            if all("HPOS" in string.attrib and "WIDTH" in string.attrib for string in strings):
                for string in strings:
                    words += split_line(string.attrib["CONTENT"], corners(_alto_box(line, string)))
            else:
                text = " ".join(string.attrib["CONTENT"] for string in strings)
                words += split_line(text, corners(_alto_box(line, line)))
        pages.append(Page(float(page.get("WIDTH", 0)), float(page.get("HEIGHT", 0)), tuple(words)))
    return Document(pages=tuple(pages))


def read_page_xml(data: bytes) -> Document:
    """Words if the file has them, else lines, else whole regions."""
    pages = []
    for page in _parse(data).iterfind("{*}Page"):
        words: list[Word] = []
        for region in page.iterfind(".//*[{*}Coords]"):
            lines = region.findall("{*}TextLine")
            for line in lines:
                found = [Word(text, _box(word)) for word in line.iterfind("{*}Word") if (text := _text(word))]
                words += found or split_line(_text(line), corners(_box(line)))
            if region.tag.endswith("TextRegion") and not lines and region.find("{*}TextRegion") is None:
                words += split_block(_text(region), _box(region))
        pages.append(Page(float(page.attrib["imageWidth"]), float(page.attrib["imageHeight"]), tuple(words)))
    return Document(pages=tuple(pages))


def _parse(data: bytes) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        return ElementTree.fromstring(data)
    except DefusedXmlException as error:
        raise VrduError("declares XML entities, which are never resolved; export it without them") from error


def _alto_box(line: Element, string: Element) -> tuple[float, ...]:
    place = line.attrib | string.attrib
    left, top, width, height = (float(place[name]) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
    return left, top, left + width, top + height


def _text(element: Element) -> str:
    """Of several readings, the one with the lowest index is the main one."""
    readings = sorted(element.iterfind("{*}TextEquiv"), key=lambda reading: int(reading.get("index", 0)))
    return readings[0].findtext("{*}Unicode", "").strip() if readings else ""


def _box(element: Element) -> tuple[float, float, float, float]:
    """Before 2013 each point was an element of its own."""
    outline = element.findall("{*}Coords")[0]
    values = outline.get("points", "").replace(",", " ").split()
    values = values or [point.attrib[axis] for point in outline for axis in "xy"]
    return bounds([float(value) for value in values])
