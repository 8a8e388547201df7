"""The size of a text, without a tokenizer. Sizes are multiples of a quarter, so their sums are exact."""

import regex

LETTERS_PER_TOKEN = 4
_EXTRA_LETTERS_IF_WIDE = 2
# None comes before U+1100, and a range is five times as fast to search for as a property.
_WIDE = regex.compile(r"[\u1100-\U0010ffff](?<=[\p{East_Asian_Width=Wide}\p{East_Asian_Width=Fullwidth}])")


def tokens_in(text: str) -> float:
    """Four letters make a token, and a Chinese or Japanese character counts as three letters."""
    wide = 0 if text.isascii() else len(_WIDE.findall(text))
    return (len(text) + _EXTRA_LETTERS_IF_WIDE * wide) / LETTERS_PER_TOKEN
