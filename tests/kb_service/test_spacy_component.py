import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.tokens import Doc

TEXT = "A cowboy on a ranch near Paris wrote. He went to New York."


@pytest.fixture(scope="module")
def nlp(folder):
    nlp = spacy.blank("en")
    nlp.add_pipe("vrdu_linker", config={"kb": str(folder)})
    return nlp


def summary(part):
    return [(entity.get_id(), entity.get_span().text) for entity in part._.linkedEntities]


def test_it_works_with_no_settings():
    nlp = spacy.blank("en")
    nlp.add_pipe("vrdu_linker")
    [fax] = nlp("FAX: 555")._.linkedEntities
    assert (fax.get_id(), fax.get_url()) == ("P2900", "https://www.wikidata.org/wiki/Property:P2900")


def test_the_getters_of_spacy_entity_linker(nlp, capsys):
    doc = nlp(TEXT)
    assert summary(doc) == [(830149, "Paris"), (60, "New York")]
    assert summary(doc[8:]) == [(60, "New York")]
    city = doc._.linkedEntities[1]
    assert (city.get_label(), city.get_description()) == ("New York City", "city in the United States")
    assert (city.get_url(), city.get_prior()) == ("https://www.wikidata.org/wiki/Q60", 1)
    assert city.get_categories() == [515, 486972] and city.get_instance_of_hierarchy() == ["city"]
    [kind] = city.get_super_entities()
    assert kind.get_subclass_hierarchy() == ["human settlement"]
    assert kind.get_sub_entities(limit=1) == [city]
    assert doc._.linkedEntities.grouped_by_super_entities() == {515: 2}
    doc._.linkedEntities.print_super_entities()
    doc._.linkedEntities.pretty_print()
    printed = capsys.readouterr().out.splitlines()
    assert printed[0] == "city (2) : Paris,New York City" and "/wiki/Q60" in printed[2]


def test_links_survive_bytes_which_hold_no_path(nlp, folder):
    data = nlp(TEXT).to_bytes()
    assert summary(Doc(nlp.vocab).from_bytes(data)) == summary(nlp(TEXT))
    assert str(folder).encode() not in data


def test_threads_processes_pickling_and_saving(nlp, tmp_path):
    texts = [TEXT, "FAX: 1", ""] * 4
    expected = [summary(nlp(text)) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(summary, pool.map(nlp, texts))) == expected
    assert list(map(summary, nlp.pipe(texts, n_process=2, batch_size=3))) == expected
    nlp.to_disk(tmp_path)
    for copy in (pickle.loads(pickle.dumps(nlp)), spacy.load(tmp_path)):
        assert list(map(summary, copy.pipe(texts))) == expected
