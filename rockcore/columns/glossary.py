"""Column names in other languages, put into the English that the catalogue knows.

Each file in `glossaries/` is one language. Its lists are parted by commas.

`[column_names]`
    An English word or phrase, and the terms that mean it. Case, accents and spaces do not
    matter. A term may be part of a compound, and a long one may take an ending of two letters.
    A term with two senses is listed under both.
`joining`
    Words such as "of", which are passed over between two terms.
`[units]`
    A unit, and its spellings in another script.
`[values]`
    Stems of the names of `rocks`, and of the `grades` of ground, as they stand in cells.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate, islice, product
from typing import Any, NamedTuple

# Chinese, Japanese and Korean, whose words are short and need no spaces between them.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").search
_WORD = re.compile(rf"[{UNSPACED}]+|[^\W\d_{UNSPACED}]+|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "ı": "i", "æ": "ae", "œ": "oe"})
_TYPED_WITHOUT_KEY = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_MOST_LETTERS, _MOST_READINGS = 80, 8
# Beside a word that no glossary has, a shorter term may as well be English, or chance.
_SURE_WORD, _SURE_PART, _INFLECTED = 5, 8, 6


class Translation(NamedTuple):
    """The English `readings` of a column name, likeliest first, and whether they cover it all."""

    readings: tuple[str, ...] = ()
    is_whole: bool = False


class _Piece(NamedTuple):
    """Letters `start` to `end` of a column name. They have no `senses` if no glossary has them."""

    start: int
    end: int
    senses: tuple[str, ...] = ()


@lru_cache(maxsize=8192)
def translate(name: str) -> Translation:
    """A column name without its unit, term by term in English. Unknown words stay as they are.

    Each reading is also given backwards, as many languages put the noun first.

    Examples
    --------
    >>> translate("Bohrlochtiefe").readings[0], translate("钻孔编号").readings[0]
    ('hole depth', 'hole no')
    >>> translate("Densidad seca")
    Translation(readings=('density dry', 'dry density'), is_whole=True)
    """
    words = folded_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    letters, edges = "".join(words), {0, *accumulate(map(len, words))}
    if len(letters) > _MOST_LETTERS:
        return Translation()
    pieces = _pieces(letters, edges, sure_only=False)
    is_whole = all(piece.senses for piece in pieces)
    if not is_whole:
        pieces = _pieces(letters, edges, sure_only=True)
    if not any(any(piece.senses) for piece in pieces):
        return Translation()
    terms = [piece.senses or (letters[piece.start : piece.end],) for piece in pieces]
    readings = [
        " ".join(dict.fromkeys(filter(None, ordered)))  # a name may say it in English too
        for senses in islice(product(*terms), _MOST_READINGS)
        for ordered in (senses, senses[::-1])
    ]
    return Translation(tuple(dict.fromkeys(readings)), is_whole)


def names_ground(value: str) -> bool:
    """Whether a cell's text names a rock, or a grade of ground.

    Examples
    --------
    >>> names_ground("Grauer Sandstein"), names_ground("泥岩"), names_ground("红岩煤矿")
    (True, True, False)
    """
    stems = _ground_stems()
    return any(
        word.endswith(stems) or (word.startswith(stems) and not _IS_UNSPACED(word))
        for word in folded_words(value)
    )


def in_latin_letters(unit: str) -> str:
    """A unit such as `г/см3`, with the symbols that the glossaries have put into Latin letters."""
    return re.sub(r"[^\W\d_]+", lambda found: _units().get(found[0].casefold(), found[0]), unit)


def folded_words(text: str) -> list[str]:
    """The words and numbers of a text, without letter case and accents."""
    text = text.casefold()
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("n°", "no "))).casefold()
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_LETTERS)
    return _WORD.findall(text)


def _pieces(letters: str, edges: set[int], sure_only: bool) -> list[_Piece]:
    """Cut a column name into the fewest terms that leave the fewest letters unknown.

    Parameters
    ----------
    letters, edges
        The column name without its spaces, and the places at which its words start and end.
    sure_only
        Whether to pass over the terms that could be there by chance.
    """
    # By place: the unknown letters from there on, the number of pieces, and the pieces.
    best: dict[int, tuple[int, int, list[_Piece]]] = {len(letters): (0, 0, [])}
    for start in reversed(range(len(letters))):
        unknown, count, rest = best[start + 1]
        if rest and not rest[0].senses and start + 1 not in edges:
            ways = [(unknown + 1, count, [_Piece(start, rest[0].end), *rest[1:]])]
        else:
            ways = [(unknown + 1, count + 1, [_Piece(start, start + 1), *rest])]
        for piece in _terms_at(start, letters, edges, sure_only):
            unknown, count, rest = best[piece.end]
            ways.append((unknown, count + 1, [piece, *rest]))
        best[start] = min(reversed(ways), key=lambda way: way[:2])  # on a tie, the longest term
    return best[0][2]


def _terms_at(start: int, letters: str, edges: set[int], sure_only: bool) -> Iterator[_Piece]:
    """The terms that begin at a place, the shortest first."""
    terms = _terms()
    for end in range(start + 1, len(letters) + 1):
        if not (senses := terms.get(term := letters[start:end])):
            continue
        is_word, is_unspaced = start in edges and end in edges, bool(_IS_UNSPACED(term))
        if not any(senses):  # a joining word
            fits = (is_word or is_unspaced) and start > 0 and end < len(letters)
        elif is_unspaced:
            # One character counts among unknown ones only if it says that a term is dynamic.
            fits = len(term) > 1 or not sure_only or senses == ("dynamic",)
        elif sure_only:
            fits = len(term) >= (_SURE_WORD if is_word else _SURE_PART)
        else:
            fits = is_word or len(term) > 2 or (senses[0] in ("no", "id") and end in edges)
            fits = fits and (is_word or len(term) > 1)
        if not fits:
            continue
        yield _Piece(start, end, senses)
        for last in (end, end + 1) if len(term) >= _INFLECTED and not is_unspaced else ():
            # A plural is another thing: `Nº de taladros` counts holes, and names none.
            if last in edges or (letters[last] == "s" and last + 1 in edges):
                break
            yield _Piece(start, last + 1, senses)


@cache
def _glossaries() -> list[dict[str, Any]]:
    paths = sorted((files("rockcore.columns") / "glossaries").iterdir(), key=lambda path: path.name)
    return [tomllib.loads(path.read_text("utf-8")) for path in paths]


def _entries(table: str) -> Iterator[tuple[str, str]]:
    """Each key of a table, in every language, with each item of its list."""
    for glossary in _glossaries():
        for key, items in glossary.get(table, {}).items():
            yield from ((key, item.strip()) for item in items.split(","))


@cache
def _terms() -> dict[str, tuple[str, ...]]:
    """The English senses of each term. A joining word has an empty one."""
    terms: dict[str, tuple[str, ...]] = {}
    for english, term in _entries("column_names"):
        for spelling in {term, term.translate(_TYPED_WITHOUT_KEY)}:
            key = "".join(folded_words(spelling))
            if english not in (senses := terms.get(key, ())):
                terms[key] = (*senses, english)
    joining = " ".join(glossary.get("joining", "") for glossary in _glossaries())
    return terms | dict.fromkeys(folded_words(joining), ("",))


@cache
def _units() -> dict[str, str]:
    return {spelling: unit for unit, spelling in _entries("units")}


@cache
def _ground_stems() -> tuple[str, ...]:
    return tuple("".join(folded_words(stem)) for _, stem in _entries("values"))
