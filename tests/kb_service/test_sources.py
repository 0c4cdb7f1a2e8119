import bz2
import gzip
import json
import sqlite3
import tarfile
from contextlib import closing

import huggingface_hub
import pytest
from qwikidata.entity import WikidataItem, WikidataProperty
from qwikidata.json_dump import WikidataJsonDump

from vrdu.errors import UsageError, VrduError
from vrdu.kb_service import BuildOptions, Entry, build, open_kb


@pytest.fixture
def built(tmp_path):
    """Builds from a source, which as bytes is first written to a file, and gives the entries of `ids`."""

    def run(source, *ids, **options):
        if isinstance(source, bytes):
            (tmp_path / "source").write_bytes(source)
            source = tmp_path / "source"
        build([source], tmp_path / "kb", BuildOptions(encoder=None, **options), starter=False)
        return open_kb(tmp_path / "kb").describe(ids)

    return run


@pytest.fixture
def entities(entity):
    return [
        entity(
            "Q64", {"en": "Berlin", "ru": "Берлин"}, 'the "capital"', {"en": ["Spree-Athen"]}, ["Q515"], 300
        ),
        entity("Q515", {"en": "city", "de": "Großstadt"}, "large settlement", sitelinks=16, P279=["Q486972"]),
        entity("P2900", "fax number", "number of a fax line", {"en": ["fax"]}, P1647=["P1329"]),
    ]


ENTRIES = [
    Entry("Q64", "Berlin", 'the "capital"', ("Spree-Athen",), ("Q515",), (), 1.0),
    Entry("Q515", "city", "large settlement", (), (), ("Q486972",), 0.496),
    Entry("P2900", "fax number", "number of a fax line", ("fax",), (), ("P1329",)),
]
IDS = [entry.id for entry in ENTRIES]


@pytest.mark.parametrize(
    "pack",
    [
        bytes,
        gzip.compress,
        bz2.compress,
        lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:]),
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data[2:-2].replace(b",\n", b"\n"),
    ],
    ids=["plain", "gz", "bz2", "joined gz", "windows", "json lines"],
)
def test_a_dump_however_it_is_packed(built, entities, as_dump, pack):
    assert built(pack(as_dump(entities)), *IDS) == ENTRIES


def test_qwikidata_agrees_and_its_entities_are_a_source(built, entities, as_dump, tmp_path):
    (tmp_path / "dump.json").write_bytes(as_dump(entities))
    theirs = [
        (WikidataItem if each["type"] == "item" else WikidataProperty)(each)
        for each in WikidataJsonDump(str(tmp_path / "dump.json"))
    ]
    ours = built(iter(theirs), *IDS)
    assert ours == ENTRIES
    assert [(each.label, each.description, list(each.aliases)) for each in ours] == [
        (each.get_label(), each.get_description(), each.get_aliases()) for each in theirs
    ]


def test_the_quirks_of_real_dumps(built, entity, as_dump):
    old = entity("Q7", "Old", types=["Q5", "Q6", "Q8"])
    del old["claims"]["P31"][0]["mainsnak"]["datavalue"]["value"]["id"]
    del old["claims"]["P31"][1]["mainsnak"]["datavalue"]
    old["claims"]["P31"][2]["rank"] = "deprecated"
    dump = [
        old,
        entity("Q42", {"mul": "Douglas Adams"}, aliases={"mul": ["DNA"]}),
        entity("Q2", {"mul": "Terra", "en": "Earth"}) | {"aliases": [], "sitelinks": [], "claims": []},
        entity("Q3", {"fr": "vie"}),
        {"type": "lexeme", "id": "L42", "lemmas": {}, "claims": []},
        entity("Q4", "Mercury", types=["Q4167410"]),
        entity("Q9", "Venus", "Wikimedia disambiguation page"),
    ]
    assert built(as_dump(dump), "Q7", "Q42", "Q2", "Q3", "L42", "Q4", "Q9") == [
        Entry("Q7", "Old", types=("Q5",)),
        Entry("Q42", "Douglas Adams", aliases=("DNA",)),
        Entry("Q2", "Earth", aliases=("Terra",)),
        *[None] * 4,
    ]


def test_other_languages(built, entities, as_dump):
    berlin, city, fax = built(as_dump(entities), *IDS, languages=("ru", "de"))
    assert (berlin.label, city.label, fax) == ("Берлин", "Großstadt", None)
    [city] = built(as_dump(entities), "Q515", languages=("de", "en"))
    assert (city.label, city.aliases, city.description) == ("Großstadt", ("city",), "large settlement")
    with pytest.raises(UsageError, match="language code"):
        BuildOptions(languages=("German",))


@pytest.mark.parametrize(
    ("filters", "kept"),
    [({"min_popularity": 0.6}, "Q64"), ({"types": ("Q515",)}, "Q64"), ({"without_types": ("Q515",)}, "Q515")],
)
def test_filters_spare_properties(built, entities, as_dump, filters, kept):
    assert [entry.id for entry in built(as_dump(entities), *IDS, **filters) if entry] == [kept, "P2900"]


def test_an_entity_table(built):
    rows = [
        {
            "id": "Q1",
            "label": "Universe",
            "description": None,
            "aliases": ["cosmos"],
            "popularity": 0.9,
            "x": {},
        },
        {"id": "Q2", "label": "Earth", "instance_of": ["Q3"], "subclass_of": ["Q4"], "sitelinks": 300},
        {"id": "sku-1", "label": "Widget"},
    ]
    assert built("\n".join(map(json.dumps, rows)).encode(), "Q1", "Q2", "sku-1") == [
        Entry("Q1", "Universe", aliases=("cosmos",), popularity=0.9),
        Entry("Q2", "Earth", types=("Q3",), parents=("Q4",), popularity=1),
        Entry("sku-1", "Widget", source="glossary"),
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_a_dump_cut_anywhere_is_an_error(built, entities, as_dump, tmp_path, pack):
    dump = as_dump(entities)
    cuts = [pack(dump[: dump.rindex(b",\n") + 2]), pack(dump[:-3])]
    cuts += [pack(dump)[: len(pack(dump)) * tenths // 10] for tenths in range(1, 10)]
    for cut in cuts:
        with pytest.raises(VrduError, match=r"source: .*cut off"):
            built(cut)
    assert not (tmp_path / "kb" / "vrdu-kb.json").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\xff", "neither UTF-8 CSV nor xlsx"),
        (b"colour,size\nred,9\n", "no 'label' or 'name' column"),
        (b"name\n", "no entry"),
        (b"id,name\n7,\n", "row 2 has no label"),
        (b"id,name\n7,Acme\n7,Bolt\n", "rows 2 and 3 are both 7"),
        (b"id,name\n7,Acme, Inc.\n", "row 2 has more cells"),
        (b'{"pages": []}', "is no entity"),
        (b'{"id": "Q1", "name": "x"}', "has no 'label'"),
        (b'{"id": "Q1", "label": "x", "popularity": 40}', "between 0 and 1"),
        (b"SQLite format 3\0" + bytes(200), "not the database"),
    ],
)
def test_a_wrong_source_is_named_with_its_cause(built, content, cause):
    with pytest.raises(VrduError, match=f"^[^:]*source: .*{cause}"):
        built(content)


@pytest.mark.parametrize(
    "sheet",
    [
        'label,aliases,description\n"Müller, Söhne",MuS|M&S,Paper supplier\n',
        "\ufeffVendors 2026\r\n\r\nVendor Name;Aliases;Description\r\n"
        "Müller, Söhne; MuS | M&S ;Paper  supplier\r\n;;\r\n",
        "DESCRIPTION\tNAME\tcity\tsynonyms\nPaper supplier\tMüller, Söhne\tBonn\tMuS; M&S\n",
    ],
)
def test_a_glossary_however_it_is_saved(built, sheet):
    expected = Entry(
        "user:müller_söhne", "Müller, Söhne", "Paper supplier", ("MuS", "M&S"), source="glossary"
    )
    assert built(sheet.encode(), expected.id) == [expected]


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "wikidb_filtered.db")) as connection:
        connection.executescript("""
            CREATE TABLE joined (item_id, en_label, en_description, page_id, views, inlinks);
            CREATE TABLE aliases (item_id, en_alias, en_alias_lowercase);
            CREATE TABLE statements (source_item_id, edge_property_id, target_item_id);
            INSERT INTO joined VALUES (64, 'Berlin', 'capital', 1, 1000000, 5),
                (515, 'city', NULL, 2, NULL, NULL), (9, NULL, NULL, 3, 1, 1);
            INSERT INTO aliases VALUES (64, 'Berlin', 'berlin'), (64, 'Spree-Athen', 'spree-athen'),
                (64, NULL, NULL);
            INSERT INTO statements VALUES (64, 31, 515), (64, 17, 183), (515, 279, 486972);
        """)
    return tmp_path / "wikidb_filtered.db"


@pytest.mark.parametrize("way", ["file", "download"])
def test_the_database_of_spacy_entity_linker(built, database, tmp_path, monkeypatch, way):
    with tarfile.open(tmp_path / "knowledge_base.tar.gz", "w:gz") as archive:
        archive.add(__file__, "._wikidb_filtered.db")
        archive.add(database, database.name)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda repository, name: tmp_path / name)
    assert built(database if way == "file" else "spacy-entity-linker", "Q64", "Q515", "Q9") == [
        Entry("Q64", "Berlin", "capital", ("Spree-Athen",), ("Q515",), popularity=1),
        Entry("Q515", "city", parents=("Q486972",)),
        None,
    ]


def test_a_failed_download_names_the_way_out(built, monkeypatch):
    def refuse(repository, name):
        raise huggingface_hub.errors.LocalEntryNotFoundError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(VrduError, match=r"^spacy-entity-linker: its database .* give the path"):
        built("spacy-entity-linker")


def test_an_open_quote_in_a_glossary_does_not_swallow_the_rows_below(tmp_path):
    text = 'id,name,description\nV1,Acme,"paper,\nin Bonn%s\nV2,Brack,glass\n'
    (tmp_path / "open.csv").write_text(text % "")
    (tmp_path / "closed.csv").write_text(text % '"')
    with pytest.raises(VrduError, match="row 2 runs on"):
        build([tmp_path / "open.csv"], tmp_path / "kb", BuildOptions(encoder=None))
    build([tmp_path / "closed.csv"], tmp_path / "kb", BuildOptions(encoder=None))
    assert [entry.description for entry in open_kb(tmp_path / "kb").describe(["V1", "V2"])] == [
        "paper, in Bonn",
        "glass",
    ]
