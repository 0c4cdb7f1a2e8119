"""Finding the stretches of a text that may be names, and how each one stands on its line."""

import re
from functools import lru_cache
from itertools import accumulate, compress

import numpy as np
from msgspec import Struct

from vrdu.kb_service.names import MAX_TOKENS, STOP_WORDS, TOKEN, digest, outline, spelling
from vrdu.kb_service.store import Store
from vrdu.kb_service.usage import UNKNOWN, use_of

# How a spot stands. One that is none of the first three is part of a sentence.
KEY = 1 << 0  # a label that ends in a colon
CELL = 1 << 1  # a line's only words, as in a column heading or the start of a receipt's row
IN_LABEL = 1 << 2  # some of the words of a key or a short line
OPENING = 1 << 3  # starts a line or sentence, so its capital says nothing
IN_NAME = 1 << 4  # beside an initial, or a capitalised word that is not an everyday one
IN_TITLE = 1 << 5  # beside a capitalised everyday word
IN_WORD = 1 << 6  # joined to more by a hyphen or an apostrophe
IN_ADDRESS = 1 << 7  # between a town and a postal code
AFTER_NAME = 1 << 8  # the last word of a longer name
BEFORE_WORD = 1 << 9  # before a word that it may qualify
BEFORE_NUMBER = 1 << 10

Spot = tuple[int, int, int]
"""Start, end and standing."""

MAX_LABEL_WORDS = 5

# No name crosses these. Three spaces, a tab or a row of leaders is how plain text shows a column gap.
_CLAUSE_END = re.compile(r"[:：;|\n\t]| {3,}|\.{3,}|_{2,}")
_LETTERS = re.compile(r"[^\W\d_]{2}|[^\x00-\u2fff]")
_POSTAL_CODE = re.compile(r"\.?,? +\d{4,6}\b")
_NUMBER = re.compile(r"\.? [(+]?\d[\d() -]{4}")
_JOINTS = frozenset("-'’@")
_SPACES = frozenset([" ", "-", "- "])

# Kinds of token. The last three are capitalised.
_FILLER, _STOP, _WORD, _INITIAL, _EVERYDAY, _NAME = range(6)
# By its first token, how many a name may have. Only titles and the names of bodies run long.
_LONGEST = {_FILLER: 3, _STOP: 5, _WORD: 4, _INITIAL: 6, _EVERYDAY: MAX_TOKENS, _NAME: MAX_TOKENS}
_VAGUE_FREQUENCY = 30


class _Token(Struct, gc=False):
    outline: bytes
    kind: int
    may_name: bool
    may_be_plural: bool
    is_known: bool
    is_vague: bool
    """So common a word that, alone on a page, Wikidata's meanings for it would be guesses."""


Clause = tuple[int, int, int, int, bool, bool]
"""Its range of tokens, its first and last word, whether it is short, and whether a colon ends it."""
_Run = tuple[int, int, Clause]


class Spotter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._token = lru_cache(1 << 16)(self._read_token)

    def find(self, text: str, is_prose: bool) -> tuple[list[Spot], list[str]]:
        """The spots of `text`, and its words that say most about its subject.

        A spot is a run of tokens that the store has a name like, or a short line that may be one.
        """
        pieces = TOKEN.split(f"{text}\n")
        tokens = list(map(self._token, pieces[1::2]))
        page = _Tokens(text, pieces, [token.kind for token in tokens], self._store.has_own)
        is_telling = [token.may_name and (is_prose or not token.is_vague) for token in tokens]
        runs, keys = self._runs(tokens, page.clauses)
        in_glossary, in_wikidata = self._store.holds(np.array(keys, np.uint64))
        found = [runs[number] for number in np.flatnonzero(in_glossary).tolist()]
        for number in np.flatnonzero(in_wikidata).tolist():
            first, last, clause = run = runs[number]
            if last > first or is_telling[first] or clause[2] == clause[3]:
                found.append(run)
        found += [
            (clause[2], clause[3], clause)
            for clause in page.clauses
            if clause[4] and self._may_be_label(tokens[clause[2] : clause[3] + 1])
        ]
        return [page.spot(*run) for run in dict.fromkeys(found)], list(compress(pieces[1::2], is_telling))

    def _runs(self, tokens: list[_Token], clauses: list[Clause]) -> tuple[list[_Run], list[int]]:
        """Each run that could be a name, with its key. One that may be a plural comes again as a singular."""
        runs, keys, with_codes = [], [], self._store.has_own
        for clause in clauses:
            begin, stop, _, last_word, _, _ = clause
            for first in range(begin, stop if with_codes else last_word + 1):
                longest = MAX_TOKENS if with_codes else _LONGEST[tokens[first].kind]
                joined, last, is_named = b"", first, False
                for token in tokens[first : stop if stop < first + longest else first + longest]:
                    joined += token.outline
                    if is_named := is_named or token.may_name or (token.kind == _INITIAL and last > first):
                        runs.append((first, last, clause))
                        keys.append(digest(joined))
                        if token.may_be_plural:
                            runs.append(runs[-1])
                            keys.append(digest(joined[:-1]))
                    last += 1
        return runs, keys

    def _may_be_label(self, tokens: list[_Token]) -> bool:
        """Whether a short line in which no name was found is worth reading: "To:", or one with a typo."""
        n_unknown, is_stop = 0, True
        for token in tokens:
            if token.kind in (_FILLER, _INITIAL):
                return False
            n_unknown += not token.is_known
            is_stop = is_stop and token.kind == _STOP
        # A typo makes one unknown word. More make a name, which only the user's glossary would have.
        return is_stop or n_unknown == 1 or (n_unknown > 1 and (self._store.has_own or not self._store.usage))

    def _read_token(self, token: str) -> _Token:
        letters, usage = spelling(token), self._store.usage
        if not _LETTERS.search(token):
            kind = _INITIAL if len(token) == 1 and token.isupper() else _FILLER
            # A user's glossary may hold codes such as "A100" or "40712". In Wikidata they would be noise.
            return _Token(outline(letters), kind, self._store.has_own and len(token) > 1, False, False, False)
        if token.lower() in STOP_WORDS:
            return _Token(outline(letters), _STOP, False, False, True, False)
        use = use_of(token, usage)
        kind = _WORD if not token[0].isupper() else _EVERYDAY if use.commonness > 0.5 else _NAME
        may_be_plural = len(letters) > 3 and letters.endswith(b"s")
        is_vague = use.commonness > 0.8 and use.lower >= _VAGUE_FREQUENCY
        return _Token(outline(letters), kind, True, may_be_plural, use is not UNKNOWN, is_vague)


def is_code(text: str) -> bool:
    return any(map(str.isdigit, text)) and not _LETTERS.search(text)


class _Tokens:
    """A text as tokens. Gap `n` comes before token `n`."""

    def __init__(self, text: str, pieces: list[str], kinds: list[int], with_codes: bool) -> None:
        self.text, self.gaps, self.kinds = text, pieces[::2], kinds
        offsets = list(accumulate(map(len, pieces)))
        self.starts, self.ends = offsets[::2], offsets[1::2]
        self.clauses: list[Clause] = []
        begin, is_word = 0, [kind != _FILLER and kind != _INITIAL for kind in kinds]
        for stop, gap in enumerate(self.gaps):
            if gap != " " and (end := _CLAUSE_END.search(gap)):
                words = list(compress(range(begin, stop), is_word[begin:stop]))
                if not words and kinds[begin:stop] == [_INITIAL, _INITIAL]:
                    words = [begin, begin + 1]  # Such as N/A or U.K.
                if words:
                    is_short = len(words) <= MAX_LABEL_WORDS
                    has_colon = ":" in gap.partition("\n")[0] or end[0] == "："
                    self.clauses.append((begin, stop, words[0], words[-1], is_short, has_colon))
                elif with_codes and stop > begin:
                    self.clauses.append((begin, stop, begin, stop - 1, False, False))
                begin = stop

    def spot(self, first: int, last: int, clause: Clause) -> Spot:
        begin, stop, first_word, last_word, is_short, has_colon = clause
        gaps, kinds, end = self.gaps, self.kinds, self.ends[last]
        previous = kinds[first - 1] if first > begin else None
        before, after = gaps[first], gaps[last + 1]

        if last >= last_word and first <= first_word:
            standing = KEY if has_colon and last + 2 >= stop else CELL
        elif last >= last_word and has_colon and previous in (_FILLER, _NAME) and ":" in gaps[begin]:
            standing = KEY  # The second key on a line, after the first one's value.
        else:
            standing = IN_LABEL * is_short
        if first == last and kinds[first] == _WORD and before == " " == after:
            return self.starts[first], end, standing  # The rest bears only on names.
        if first <= first_word or before[:1] in (".", "!", "?"):
            standing |= OPENING

        if previous is not None:
            standing |= IN_WORD * (before in _JOINTS)
            if (previous == _NAME and before in _SPACES) or (previous == _INITIAL and before[:1] == "."):
                standing |= IN_NAME | AFTER_NAME
            elif previous == _EVERYDAY and before in _SPACES:
                standing |= IN_TITLE * (is_short or not (first - 1 == begin or "." in gaps[first - 1]))
            if previous >= _EVERYDAY and _POSTAL_CODE.match(self.text, end):
                standing |= IN_ADDRESS
        if last + 1 < stop:
            following = kinds[last + 1]
            if following == _FILLER and _NUMBER.match(self.text, end):
                standing |= BEFORE_NUMBER
            standing |= IN_WORD * (after in _JOINTS and self.text[end + 1 : self.ends[last + 1]] not in "sS")
            if after in _SPACES or (kinds[last] == _INITIAL and after[:1] == "."):
                if following == _NAME or (following == _INITIAL and gaps[last + 2][:1] == "."):
                    standing |= IN_NAME
                else:
                    standing |= IN_TITLE if following == _EVERYDAY else BEFORE_WORD * (following == _WORD)
        if last > first and kinds[last] == _INITIAL and gaps[last] == "." == after[:1]:
            end += 1  # The last full stop of "U.S." is its own.
        return self.starts[first], end, standing
