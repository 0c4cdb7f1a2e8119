from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from vrdu import sample_shots
from vrdu.documents import Document, Entity


def documents(label_sets):
    return [
        Document(source=str(number), pages=(), entities=tuple(Entity(label, ()) for label in labels))
        for number, labels in enumerate(label_sets)
    ]


@settings(derandomize=True)
@given(st.lists(st.sets(st.sampled_from("abcde")), max_size=30), st.integers(1, 4), st.integers(0, 9))
def test_each_label_is_in_k_documents_or_in_all_that_have_it(label_sets, shots, seed):
    chosen = sample_shots(documents(label_sets), shots, seed=seed)
    have, exist = (
        Counter(e.label for each in chosen for e in each.entities),
        Counter("".join(map("".join, label_sets))),
    )
    assert all(have[label] >= min(shots, count) for label, count in exist.items())
    assert len({each.source for each in chosen}) == len(chosen) <= shots * len(exist)


def test_rare_labels_draw_first_so_the_sample_stays_small():
    assert [each.source for each in sample_shots(documents(["a"] * 9 + ["ab"]), 1)] == ["9"]
