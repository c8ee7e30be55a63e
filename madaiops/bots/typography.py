"""A message that has been through a phone, a word processor or a web page, as JSON again."""

import re
import unicodedata

_DOUBLE = '"\u201c\u201d\u201e\u201f\u00ab\u00bb'
_SINGLE = "'\u2018\u2019\u201a\u201b"
_GAP = r"[\s\u200b\u200e\u200f\u2060\ufeff]"  # Any space, also one that has no width.
# A quote ends a text only before punctuation, so one within an order's id stays. A text that is
# never closed takes all the rest, which keeps the search linear.
_END = rf"(?={_GAP}*+[:,}}\]])"
_TEXT = r"(?>\\.|.)*?"
_PIECE = re.compile(
    rf"[{_DOUBLE}](?P<double>{_TEXT})(?:[{_DOUBLE}]{_END}|\Z)"
    rf"|[{_SINGLE}](?P<single>{_TEXT})(?:[{_SINGLE}]{_END}|\Z)"
    rf"|,(?={_GAP}*+}})|{_GAP}++",
    re.DOTALL,
)
_BARE_QUOTE = re.compile(r'(\\.)|"')


def straightened(message: str) -> str:
    """With straight double quotes and plain spaces, no code fence and no last comma."""
    narrow = unicodedata.normalize("NFKC", message)  # A Japanese keyboard types wide punctuation.
    return _PIECE.sub(_straight, narrow.strip().strip("`").removeprefix("json"))


def _straight(piece: re.Match[str]) -> str:
    if not piece.lastgroup:
        return " "
    text = re.sub(f"{_GAP}++", " ", piece[piece.lastgroup])
    return '"' + _BARE_QUOTE.sub(lambda found: found[1] or '\\"', text) + '"'
