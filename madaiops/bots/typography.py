"""A message that has been through a phone, a word processor or a web page, as JSON again."""

import re
import unicodedata

_DOUBLE = '"\u201c\u201d\u201e\u201f\u00ab\u00bb'
_SINGLE = "'\u2018\u2019\u201a\u201b"
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_GAP = rf"[\s{_INVISIBLE}]"  # Any space, also one that has no width.
# A quote ends a text only before punctuation, so one within an order's id stays. A text that is
# never closed takes all the rest, which keeps the search linear.
_END = rf"(?={_GAP}*+[:,}}\]])"
_TEXT = r"(?>\\.|.)*?"
_PIECE = re.compile(
    rf"[{_DOUBLE}](?P<double>{_TEXT})(?:[{_DOUBLE}]{_END}|\Z)"
    rf"|[{_SINGLE}](?P<single>{_TEXT})(?:[{_SINGLE}]{_END}|\Z)"
    rf"|(?P<truth>True|False)|,(?={_GAP}*+}})|{_GAP}++",
    re.DOTALL,
)
_FULL_WIDTH = {0xFEE0 + code: code for code in range(ord("!"), ord("~") + 1)}
_AS_SEEN = _FULL_WIDTH | dict.fromkeys(map(ord, _INVISIBLE))
_BARE_QUOTE = re.compile(r'(\\.)|"')


def straightened(message: str) -> str:
    """With straight double quotes and plain spaces, no code fence and no last comma."""
    narrow = unicodedata.normalize("NFKC", message)  # A Japanese keyboard types wide punctuation.
    return _PIECE.sub(_straight, re.sub("(?i)^json", "", narrow.strip().strip("`")))


def as_seen(word: str) -> str:
    """A name or a number as its author sees it."""
    return word.translate(_AS_SEEN)


def _straight(piece: re.Match[str]) -> str:
    if not piece.lastgroup:
        return " "
    if piece["truth"]:  # As Python writes it.
        return piece["truth"].lower()
    text = re.sub(f"{_GAP}++", " ", piece[piece.lastgroup])
    return '"' + _BARE_QUOTE.sub(lambda found: found[1] or '\\"', text) + '"'
