import random

import faiss
import numpy as np
import pytest

from vrdu.errors import UsageError, VrduError
from vrdu.kb_service import BuildOptions, Entry, build, index, open_kb


def test_search_finds_an_entry_once_by_its_meaning(base):
    hits = base.search("who a letter is sent to", limit=20)
    assert [hit.id for hit in hits].count("P1817") == 1
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    [hit] = base.search("orbit of the moon", limit=1)
    assert (hit.id, hit.label) == ("Q308", "Mercury")
    assert base.search("") == []
    with pytest.raises(UsageError, match="limit"):
        base.search("orbit", limit=0)


@pytest.mark.parametrize("name", ["addressee", "Recipient", "mail to:"])
def test_search_puts_first_the_glossary_entry_of_that_name(base, name):
    first, *others = base.search(name)
    assert (first.id, first.score) == ("P1817", 1)
    assert first.id not in [hit.id for hit in others]


def test_describe_joins_the_glossary_and_wikidata(base):
    addressee, paris, unknown = base.describe(["P1817", "q90", "Q0"])
    assert (addressee.source, addressee.parents) == ("starter", ("P710",))
    assert (paris.types, paris.aliases, unknown) == (("Q515",), ("City of Light",), None)
    assert [entry.id for entry in base.children("Q515")][:2] == ["Q60", "Q90"]


def test_the_starter_gets_its_index_on_the_first_search(encoder, monkeypatch):
    monkeypatch.setenv("VRDU_ENCODER", encoder)
    assert open_kb().search("addressee letter fax sent")[0].id == "P1817"


def test_a_base_without_an_index_says_so(plain_base):
    with pytest.raises(VrduError, match="--no-index"):
        plain_base.search("orbit")


def test_a_missing_encoder_names_the_way_out(tmp_path):
    (tmp_path / "model").mkdir()
    with pytest.raises(VrduError, match=r"could not be loaded.*--no-index"):
        build([[Entry("Q1", "x")]], tmp_path / "kb", BuildOptions(encoder=str(tmp_path / "model")))


def test_vectors_are_those_of_sentence_transformers(base, encoder):
    from sentence_transformers import SentenceTransformer

    texts = ["A letter, sent to France", "the Sun the Sun moon"]
    expected = SentenceTransformer(encoder).encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(base.store.encoder.embed_all(texts), expected, atol=1e-6)
    np.testing.assert_allclose(base.store.encoder.embed(texts[0]), expected[0], atol=1e-6)


def test_a_large_base_is_compressed_in_shards_and_finds_what_exact_search_finds(
    tmp_path, encoder, monkeypatch
):
    words, choose = [f"w{number}" for number in range(200)], random.Random(0)
    entries = [Entry(f"Q{n}", "x", " ".join(choose.sample(words, 3))) for n in range(1, 3001)]
    build([entries], tmp_path / "exact", BuildOptions(encoder=encoder), starter=False)
    monkeypatch.setattr(index, "EXACT_ROWS", 1000)
    monkeypatch.setattr(index, "SHARD_ROWS", 2000)
    build([entries], tmp_path / "large", BuildOptions(encoder=encoder), starter=False)

    def kinds(name):
        return [type(faiss.read_index(str(path))) for path in (tmp_path / name).glob("*/index-*")]

    assert (kinds("exact"), kinds("large")) == ([faiss.IndexFlatIP], [faiss.IndexIVFScalarQuantizer] * 2)
    exact, large = open_kb(tmp_path / "exact"), open_kb(tmp_path / "large")
    queries = [entry.description for entry in entries[::100]]
    assert sum(len(set(exact.search(query)) & set(large.search(query))) for query in queries) >= 270
    assert all(exact.search(query)[0].score == large.search(query)[0].score for query in queries)


def test_a_transformer_is_distilled_once(tmp_path, caplog):
    from transformers import BertConfig, BertModel, BertTokenizer, set_seed

    set_seed(0)
    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        ":",
        *letters,
        *(f"##{each}" for each in letters),
        "moon",
        "sun",
    ]
    BertTokenizer(vocab={token: number for number, token in enumerate(tokens)}).save_pretrained(
        tmp_path / "bert"
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(tmp_path / "bert")
    entries = [Entry(f"Q{number}", word) for number, word in enumerate(["moon", "sun", "invoice"], 1)]

    with caplog.at_level("INFO", "vrdu"):
        for name in ("one", "two"):
            build([entries], tmp_path / name, BuildOptions(encoder=str(tmp_path / "bert")), starter=False)
    assert caplog.text.count("which is done once") == 1
    base = open_kb(tmp_path / "two")
    for entry in entries:
        best, second = base.search(f"{entry.label.upper()}:::", limit=2)
        assert best.id == entry.id and best.score > 0.99 > second.score
    assert len(base.store.encoder.tokenizer.encode("invoice", add_special_tokens=False)) == 1
