"""Choosing an entry for each spot."""

from vrdu.kb_service import tables as t
from vrdu.kb_service.names import check, name_key, spelling
from vrdu.kb_service.spotting import CELL, KEY, find_spots
from vrdu.kb_service.store import Store

Link = tuple[int, int, int, float]


class Linker:
    def __init__(self, store: Store) -> None:
        self._store = store

    def link(self, text: str) -> list[Link]:
        links, taken = [], bytearray(len(text))
        for spot in sorted(find_spots(text, self._store), key=lambda spot: spot.start - spot.end):
            letters = spelling(spot.text)
            for form in (letters, letters.removesuffix(b"s")):
                for sense in self._store.senses(name_key(form)):
                    exact = sense.check == check(form) or len(form) > 5
                    placed = (
                        not sense.traits & t.KEY_ONLY
                        or spot.role == KEY
                        or (spot.role == CELL and len(form) > 3)
                    )
                    if (
                        exact
                        and placed
                        and not sense.traits & t.NEAR
                        and not any(taken[spot.start : spot.end])
                    ):
                        taken[spot.start : spot.end] = b"\1" * len(spot.text)
                        links.append((spot.start, spot.end, sense.row, 0.9))
        return sorted(links)
