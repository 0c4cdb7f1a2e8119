"""Plain words for labels that were named for a database."""

import re
from functools import cache

from vrdu.kb_service.sources.glossary import starter_words

_SHORT_FORMS = {
    "addr": "address",
    "amt": "amount",
    "cnt": "count",
    "desc": "description",
    "dt": "date",
    "nm": "name",
    "no": "number",
    "nr": "number",
    "num": "number",
    "qty": "quantity",
    "svc": "service",
    "tel": "telephone",
}


def readable(label: str) -> str:
    """`menu.unitprice` gives "menu unit price" and `invoiceNo` "invoice number"; plain words stay."""
    pieces = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label))
    if " " in label.strip() or len(pieces) < 2:
        return label.strip()
    words = [word for piece in pieces for word in _unglued(piece.lower())]
    return " ".join(dict.fromkeys(_SHORT_FORMS.get(word, word) for word in words))


def _unglued(piece: str) -> list[str]:
    """`piece` as the fewest words of the starter glossary that spell it, or else whole."""
    known = _glossary_words()
    spellings: dict[int, list[str]] = {0: []}
    for stop in range(1, len(piece) + 1):
        ways = [
            [*words, piece[start:stop]] for start, words in spellings.items() if piece[start:stop] in known
        ]
        if ways:
            spellings[stop] = min(ways, key=len)
    return spellings.get(len(piece), [piece])


@cache
def _glossary_words() -> frozenset[str]:
    return frozenset(starter_words()) | frozenset(_SHORT_FORMS) - {"no", "nr", "dt"}
