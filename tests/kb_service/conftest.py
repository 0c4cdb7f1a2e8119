import json
import re

import numpy as np
import pytest

from vrdu.documents import Document, Page, Word
from vrdu.kb_service import BuildOptions, Entry, build, open_kb

TOPICS = [
    "letter sent addressed addressee mail who",
    "planet sun orbit moon telescope",
    "metal chemical element liquid thermometer",
    "france french seine capital louvre",
    "texas ranch county cowboy",
    "fax telephone facsimile line",
]
ENTRIES = [
    Entry("Q90", "Paris", "capital of France, on the Seine", ("City of Light",), ("Q515",), popularity=0.9),
    Entry("Q830149", "Paris", "county seat in Texas", types=("Q515",), popularity=0.85),
    Entry("Q515", "city", "large settlement", parents=("Q486972",), popularity=0.9),
    Entry("Q486972", "human settlement", "place where people live", popularity=0.5),
    Entry("Q60", "New York City", "city in the United States", ("New York",), ("Q515",), popularity=1),
    Entry("Q42462", "York", "city in England", types=("Q515",), popularity=0.9),
    Entry("Q20", "Norway", "country in Europe", ("NO",), popularity=1),
    Entry("Q184", "Belarus", "country in Europe", ("BY",), popularity=1),
    Entry("Q273626", "École polytechnique", "French university", ("X",), popularity=0.9),
    Entry("Q858423", "Date", "city in Japan", types=("Q515",), popularity=0.6),
    Entry("Q72", "Zürich", "city in Switzerland", types=("Q515",), popularity=0.95),
    Entry("Q7186", "Marie Curie", "physicist", types=("Q5",), popularity=1),
    Entry("Q36253", "wingspan", "distance between the tips of the wings", popularity=0.9),
    Entry("P2050", "wingspan", "distance from one wingtip to the other", popularity=0.5),
    Entry("P1817", "addressee", "person to whom a letter goes to be read", ("recipient",), parents=("P710",)),
    Entry("Q308", "Mercury", "planet nearest the Sun", popularity=0.95),
]


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VRDU_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("VRDU_KB", "VRDU_REDIS_URL", "VRDU_API_KEY", "VRDU_ENCODER"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A static sentence-transformers model in which the words of each topic lie together."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    words = ["[UNK]", *" ".join(TOPICS).split(), *(f"w{number}" for number in range(200))]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    weights = np.random.default_rng(0).normal(0, 0.05, (len(words), 32)).astype(np.float32)
    weights[0] = 0
    for axis, topic in enumerate(TOPICS):
        weights[[words.index(word) for word in topic.split()], axis] += 1
    folder = tmp_path_factory.mktemp("encoder")
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)]).save(
        str(folder), create_model_card=False
    )
    return str(folder)


@pytest.fixture(scope="session")
def folder(tmp_path_factory, encoder):
    """A built base of ENTRIES and the starter glossary."""
    folder = tmp_path_factory.mktemp("bases") / "small"
    build([ENTRIES], folder, BuildOptions(encoder=encoder))
    return folder


@pytest.fixture(scope="session")
def base(folder):
    return open_kb(folder)


@pytest.fixture(scope="session")
def plain_base(tmp_path_factory):
    """ENTRIES alone: no glossary and no vectors."""
    folder = tmp_path_factory.mktemp("bases") / "plain"
    build([ENTRIES], folder, BuildOptions(encoder=None), starter=False)
    return open_kb(folder)


@pytest.fixture(scope="session")
def typeset():
    """Makes a document with a page for each text, set in a fixed-width font."""

    def page(text):
        lines = enumerate(text.splitlines())
        words = [(top, word) for top, line in lines for word in re.finditer(r"\S+", line)]
        return Page(
            2000,
            2000,
            tuple(Word(w[0], (6 * w.start(), 20 * top, 6 * w.end(), 20 * top + 10)) for top, w in words),
        )

    return lambda *texts: Document(pages=tuple(map(page, texts)))


@pytest.fixture(scope="session")
def entity():
    """Makes an entity in Wikidata's JSON form."""

    def statement(target, rank="normal"):
        value = {"entity-type": "item", "numeric-id": int(target[1:]), "id": target}
        return {"mainsnak": {"snaktype": "value", "datavalue": {"value": value}}, "rank": rank}

    def make(entity_id, labels, description=None, aliases=None, types=(), sitelinks=0, **claims):
        def terms(texts):
            return {code: {"language": code, "value": text} for code, text in texts.items()}

        return {
            "type": "item" if entity_id[0] == "Q" else "property",
            "id": entity_id,
            "labels": terms({"en": labels} if isinstance(labels, str) else labels),
            "descriptions": terms({"en": description} if description else {}),
            "aliases": {
                code: [{"language": code, "value": each} for each in names]
                for code, names in (aliases or {}).items()
            },
            "claims": {
                name: list(map(statement, targets)) for name, targets in {"P31": types, **claims}.items()
            },
            "sitelinks": {
                f"l{number}wiki": {"site": f"l{number}wiki", "title": "T"} for number in range(sitelinks)
            },
        }

    return make


@pytest.fixture(scope="session")
def as_dump():
    return lambda entities: ("[\n" + ",\n".join(map(json.dumps, entities)) + "\n]\n").encode()
