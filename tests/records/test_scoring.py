from math import exp
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score
from seqeval.metrics.sequence_labeling import get_entities

from vrdu.documents import Document, Entity, Page, Question, Word
from vrdu.records import Answer, Field, Result, Span
from vrdu.records.calibration import Outcome, fit_calibration
from vrdu.records.scoring import anls, evaluate

TAG = st.sampled_from(["O", "B-a", "I-a", "B-b", "I-b"])


def page(*texts):
    return (Page(10, 10, tuple(Word(text, (0, 0, 1, 1)) for text in texts)),)


def predicted(entities):
    return Result("", entities=[Span(each.label, "", 1, each.words, (0, 0, 1, 1), 1) for each in entities])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.tuples(TAG, TAG), min_size=1, max_size=12), min_size=1, max_size=4))
def test_f1_agrees_with_seqeval(documents):
    def entities(tags):
        return tuple(
            Entity(label, tuple(range(first, last + 1))) for label, first, last in get_entities(tags)
        )

    truth, guess = ([[pair[side] for pair in pairs] for pairs in documents] for side in (0, 1))
    scores = evaluate(
        (Document(pages=page(*true), entities=entities(true)), predicted(entities(guessed)))
        for true, guessed in zip(truth, guess, strict=True)
    )
    assert (scores.f1 or 0) == pytest.approx(f1_score(truth, guess, zero_division=0))
    assert (scores.precision or 0) == pytest.approx(precision_score(truth, guess, zero_division=0))


def test_an_entity_is_its_set_of_non_empty_words():
    document = Document(pages=page("a", "", "b"), entities=(Entity("x", (0, 1, 2)), Entity("x", (1,))))
    assert evaluate([(document, predicted([Entity("x", (2, 0))]))]).f1 == 1


@pytest.mark.parametrize(("text", "expected"), [("ABCD ", 1), ("abcx", 0.75), ("abxy", 0), (None, 0)])
def test_anls(text, expected):
    assert anls(text, ["zzz", "abcd"]) == expected


def test_no_answer_is_scored_apart():
    document = Document(pages=(), questions=(Question("a", ("yes",)), Question("b"), Question("c")))
    answers = [Answer("a", "yes", 1), Answer("b", None, 1), Answer("c", "no", 1)]
    scores = evaluate([(document, Result("", answers=answers))])
    assert (scores.anls, scores.no_answer) == (1, 0.5)


def test_calibration_recovers_the_chance_of_being_right():
    shuffler = Random(0)
    odds = [shuffler.uniform(-6, 8) for _ in range(4000)]
    outcomes = [
        Outcome("x", Field("a", "a", 1 / (1 + exp(-z))), shuffler.random() < 1 / (1 + exp(1 - z / 3)))
        for z in odds
    ]
    calibration = fit_calibration(outcomes)
    for z in (-3, 0, 6):
        assert calibration("x", Field("a", "a", 1 / (1 + exp(-z)))) == pytest.approx(
            1 / (1 + exp(1 - z / 3)), abs=0.03
        )
