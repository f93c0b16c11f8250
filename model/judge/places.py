"""Names the kind of place that holds a copy, so that many files with one fault make one finding."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_DIGEST_OR_NUMBER = r"[0-9a-fA-F]{8,}|\d+"


def kind_of_place(place: str, names: Iterable[str | None]) -> str:
    """`place`, with a star for each of the record's names, and for each UUID, digest or number."""
    spellings = sorted({unquote(name) for name in names if name}, key=len, reverse=True)
    varying = "|".join((_UUID, *map(re.escape, spellings), _DIGEST_OR_NUMBER))
    return re.sub(rf"(?<![^\W_])(?:{varying})(?![^\W_])", "*", unquote(place))
