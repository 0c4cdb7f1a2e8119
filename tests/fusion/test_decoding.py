from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from vrdu.documents import Document, Page, Word
from vrdu.fusion.decoding import LINK_WEIGHT, decode_bio, decode_ends, decode_links
from vrdu.fusion.knowledge import KnowledgeAttention
from vrdu.fusion.spans import NEVER, Spans, log_total
from vrdu.prompting.passage import read_passages


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 5))
def test_link_decoding_finds_the_best_labelling(seed, n_words):
    generator = np.random.default_rng(seed)
    types, links = generator.normal(size=(2, n_words, 3)) * 2
    links[0, 1:] = NEVER
    above = [int(generator.integers(0, max(word, 1))) for word in range(n_words)]
    parents = [above[word] if links[word, 2] > links[word, 1] else word - 1 for word in range(n_words)]
    gains = LINK_WEIGHT * (np.logaddexp(links[:, 1], links[:, 2]) - links[:, 0])

    def score(kinds):
        joins = (max(gains[word], 0) for word in range(1, n_words) if kinds[word] == kinds[parents[word]])
        return types[range(n_words), kinds].sum() + sum(joins)

    decoded = [0] * n_words
    for kind, words, _ in decode_links(types, links, above):
        assert all(parents[word] in words for word in words[1:])
        for word in words:
            decoded[word] = kind
    assert score(decoded) == pytest.approx(
        max(score(list(kinds)) for kinds in product(range(3), repeat=n_words))
    )


def test_a_close_call_is_made_rightly_on_a_long_page():
    # In single precision, the sums over 20,000 words would drown the first word's lead.
    types = np.log(np.full((20_000, 3), [0.4, 0.3, 0.3], np.float32))
    types[0] = np.log([0.2, 0.39999, 0.40001])
    links = np.log(np.full((20_000, 3), [0.9, 0.05, 0.05], np.float32))
    assert [(kind, words) for kind, words, _ in decode_links(types, links, [0] * 20_000)] == [(2, [0])]


def test_pptser_drops_a_span_that_opens_as_inner():
    kinds, inner = [1, 1, 2, 2, 0, 1, 1], [0, 1, 1, 1, 0, 0, 0]
    decoded = decode_bio(np.eye(3)[kinds] - 1, np.eye(2)[inner])
    assert [(kind, words) for kind, words, _ in decoded] == [(1, [0, 1]), (1, [5]), (1, [6])]


def test_knowvrdu_gives_many_spans_a_question_and_the_surer_of_two_that_overlap():
    starts = np.array([[0.9, 0, 0, 0.8, 0], [0, 0.6, 0, 0, 0]]).T
    ends = np.array([[0, 0.9, 0, 0, 0.3], [0, 0, 0.6, 0, 0]]).T
    assert [(kind, words) for kind, words, _ in decode_ends(starts, ends)] == [(1, [0, 1]), (1, [3, 4])]


def test_spans_follow_the_reading_order_or_their_own_column():
    words = [Word("w", (left, top, left + 40, top + 10)) for top in (0, 12) for left in (0, 300)]
    [passage] = read_passages(Document(pages=(Page(400, 100, tuple(words)),)))
    spans = Spans(passage, slice(0, 4), torch.device("cpu"))
    scores = spans.scores(torch.zeros(4), torch.zeros(4), links=spans.link_terms(torch.zeros(4, 3)))
    runs = [list(range(start, stop)) for start in range(4) for stop in range(start + 1, 5)]
    assert sorted(words for words, _ in next(spans.best(scores[None], 100, np.inf))) == sorted(
        [*runs, [0, 2], [1, 3]]
    )
    assert len(spans.find([[0, 2], [0, 3]])) == 1


def test_fields_scored_together_get_the_spans_and_totals_that_they_get_alone():
    words = [Word("w", (left, top, left + 40, top + 10)) for top in range(0, 900, 12) for left in (0, 300)]
    [passage] = read_passages(Document(pages=(Page(400, 999, tuple(words)),)))
    spans = Spans(passage, slice(0, 150), torch.device("cpu"))
    torch.manual_seed(0)
    terms, links = 9 * torch.randn(3, 4, 150), spans.link_terms(torch.randn(150, 3).log_softmax(1))
    together = spans.scores(*terms, links)
    assert together.equal(torch.stack([spans.scores(*own, links) for own in terms.unbind(1)]))
    assert torch.allclose(log_total(together), together.logsumexp(1))
    assert spans.find([range(0, 128, 2), range(0, 130, 2)]) == [150 * 64 + 63]
    for best, scores in zip(spans.best(together, 20, 3.0), together, strict=True):
        assert [score for _, score in best] == [s for s in scores.topk(20).values if s > scores.max() - 3]
        assert scores[spans.find([best[0][0]])] == scores.max()


def test_knowledge_attention_gives_four_tokens_that_depend_on_the_descriptions():
    torch.manual_seed(0)
    attention, passage = KnowledgeAttention(8), torch.randn(10, 8)
    torch.nn.init.normal_(attention.out)
    one, other = (attention(passage, torch.randn(3, 8)) for _ in range(2))
    assert one.shape == (4, 8)
    assert not torch.allclose(one, other)
    assert not attention(passage, torch.zeros(0, 8)).any()
