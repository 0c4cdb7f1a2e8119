"""A knowledge base on this machine."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from vrdu.documents import Document, enclose, find_lines
from vrdu.kb_service.linker import Linker
from vrdu.kb_service.records import Entry, Hit, Mention
from vrdu.kb_service.store import Store


class LocalBase:
    def __init__(self, name: str, store: Store) -> None:
        self.name = name
        self._store = store
        self._linker = Linker(store)
        self._entry = lru_cache(1 << 14)(store.entry)

    def link(self, document: Document) -> list[Mention]:
        mentions, first_word = [], 0
        for number, page in enumerate(document.pages, 1):
            lines = find_lines(page)
            text = "\n".join(" ".join(page.words[index].text for index in line) for line in lines)
            order = [index for line in lines for index in line]
            starts = [0, *accumulate(len(page.words[index].text) + 1 for index in order)]
            for start, end, row, score in self._linker.link(text):
                words = order[bisect_right(starts, start) - 1 : bisect_right(starts, end - 1)]
                entry = self._entry(row)
                mentions.append(
                    Mention(
                        text=text[start:end],
                        page=number,
                        words=tuple(first_word + index for index in words),
                        box=enclose(page.words[index].box for index in words),
                        id=entry.id,
                        label=entry.label,
                        description=entry.description,
                        score=score,
                    )
                )
            first_word += len(page.words)
        return mentions

    def link_text(self, text: str) -> list[Mention]:
        return [
            Mention(
                text=text[a:b], start=a, end=b, id=e.id, label=e.label, description=e.description, score=s
            )
            for a, b, row, s in self._linker.link(text)
            for e in [self._entry(row)]
        ]

    def describe(self, ids: Iterable[str]) -> list[Entry | None]:
        return [self._store.find(entry_id) for entry_id in ids]

    def search(self, text: str, *, limit: int = 10) -> list[Hit]:
        raise NotImplementedError
