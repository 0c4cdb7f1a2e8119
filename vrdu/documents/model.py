"""Documents, pages, words and their labels. These records are also the native file format."""

from collections.abc import Iterable

from msgspec import Struct, field

Box = tuple[float, float, float, float]
"""Left, top, right and bottom in the page's own units, from its top left corner."""


class Word(Struct, frozen=True, gc=False):
    text: str
    box: Box


class Page(Struct, frozen=True, omit_defaults=True, dict=True):
    """`image` is the picture or PDF that shows the page, and `frame` its page in that file, from 0.

    Sizes and boxes are those of the upright page. `turn` is how many degrees clockwise the picture,
    as a viewer shows it, must be turned to stand upright. The instance dictionary is for `find_bands`.
    """

    width: float
    height: float
    words: tuple[Word, ...]
    image: str | None = None
    frame: int = 0
    turn: int = 0


class Entity(Struct, frozen=True, omit_defaults=True):
    """A labelled run of words, given as indices into `Document.words`.

    `start` is a character offset into the first word and `end` into the last, for an entity that
    begins or ends inside a word. Entities with the same `row` belong to one line item.
    """

    label: str
    words: tuple[int, ...]
    start: int | None = None
    end: int | None = None
    row: int | None = None


class Question(Struct, frozen=True):
    """No `answers` means that the document does not answer the question."""

    question: str
    answers: tuple[str, ...] = ()


class Document(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """Pages, and whatever is known about them.

    `entities` is None on an unlabelled document, and empty on one known to hold none. In `fields` and
    `rows`, a missing key means unknown and None means absent. `pairs` are (key, value) indices into
    `entities`. `segments` are a data set's own groups of words, in its order. `ocr` names the engine
    that vrdu ran to get the words.
    """

    source: str = ""
    pages: tuple[Page, ...]
    entities: tuple[Entity, ...] | None = None
    fields: dict[str, str | None] | None = None
    rows: tuple[dict[str, str | None], ...] | None = None
    pairs: tuple[tuple[int, int], ...] | None = None
    class_: str | None = field(default=None, name="class")
    questions: tuple[Question, ...] | None = None
    segments: tuple[tuple[int, ...], ...] | None = None
    ocr: str | None = None

    @property
    def words(self) -> list[Word]:
        """Every word, empty ones too, through all pages. Built on each use."""
        return [word for page in self.pages for word in page.words]


class Failure(Struct, frozen=True):
    """Stands in a stream of results for an input that could not be handled."""

    source: str
    error: str


def enclose(boxes: Iterable[Box]) -> Box:
    """The smallest box that holds all of `boxes`."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
