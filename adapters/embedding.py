"""A stand-in for an embedding model: local, instant, and easy to recognise in a store's files."""

from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b

# Components are ±1/8 and ±1/16, in numbers that make the length exactly 1. A store that normalises
# the vector, or narrows it to 32 bits, therefore keeps it unchanged, and a scan can find it.
_WORD_BITS = 52
_TEXT_BITS = 48
DIMENSIONS = _WORD_BITS + _TEXT_BITS


def embed(text: str) -> list[float]:
    """Texts that share words lie close together, and no two texts have the same vector."""
    words = [_word_signs(word) for word in set(text.split())] or [_word_signs("")]
    meaning = [1 / 8 if sum(votes) > 0 else -1 / 8 for votes in zip(*words, strict=True)]
    return meaning + [sign / 16 for sign in _signs(text, b"text", _TEXT_BITS)]


@lru_cache(maxsize=4096)
def _word_signs(word: str) -> tuple[int, ...]:
    return tuple(_signs(word, b"word", _WORD_BITS))


def _signs(text: str, purpose: bytes, count: int) -> Iterator[int]:
    bits = int.from_bytes(blake2b(text.encode(), digest_size=8, person=purpose).digest())
    return (1 if bits >> place & 1 else -1 for place in range(count))
