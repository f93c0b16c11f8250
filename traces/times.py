"""Times as logs spell them, read without loss."""

import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal

# A float is a number of seconds, as written. A Decimal is an epoch time that no float could hold.
Instant = float | Decimal

# Half a nanosecond, so that both nanoseconds and the harness's multiples of 1/1024 s are whole.
TICKS = 2_000_000_000
LATEST = 4_000_000_000  # seconds: in 2096, and small enough for 64-bit ticks
_EARLIEST_EPOCH = 1_000_000_000  # in 2001
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_RFC_3339 = re.compile(
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)([.,]\d+)? ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?", re.ASCII
)


def number(raw: object) -> Decimal:
    """A finite number, also if it came as text. Raises ValueError."""
    text = raw.strip() if isinstance(raw, str) else repr(raw) if type(raw) in (int, float) else ""
    if not _NUMBER.fullmatch(text):
        raise ValueError("must be a number")
    return Decimal(text)


def instant(raw: object, unit: Decimal | None = None, zone: tzinfo | None = None) -> Instant:
    """`unit` is the seconds in one unit of a number; `zone` is for dates that name none."""
    if isinstance(raw, Decimal):
        time = raw
    elif unit is None and type(raw) in (int, float) and abs(raw) < LATEST:  # type: ignore[arg-type]
        return float(raw)  # type: ignore[arg-type]
    elif isinstance(raw, str) and (match := _RFC_3339.fullmatch(raw.strip().upper())):
        time = _date(match, zone)
    else:
        try:
            time = number(raw)
        except ValueError:
            raise ValueError("must be a number of seconds or an RFC 3339 time") from None
        if unit or time >= LATEST:
            time *= unit or _unit_of(time)
    if abs(time) >= LATEST:
        raise ValueError("is out of range; if it is not in seconds, give `units: {time: ...}` in a mapping")
    return time


def _unit_of(time: Decimal) -> Decimal:
    """Epoch milliseconds, microseconds and nanoseconds of this century have ranges of their own."""
    for digits in (3, 6, 9):
        if _EARLIEST_EPOCH <= time.scaleb(-digits) < LATEST:
            return Decimal(1).scaleb(-digits)
    return Decimal(1)


def _date(match: re.Match[str], zone: tzinfo | None) -> Decimal:
    whole, fraction, offset = match.groups("")
    if not offset and zone is None:
        raise ValueError("has no time zone; add one, such as Z, or give `zone: UTC` in a mapping")
    try:
        date = datetime.fromisoformat(whole + offset.replace("UTC", "Z"))
    except ValueError:
        raise ValueError("is not a valid date and time") from None
    if not offset:
        date = date.replace(tzinfo=zone)
        if date.utcoffset() != date.replace(fold=1).utcoffset():
            raise ValueError("falls in a change of daylight saving time, so it needs its own offset")
    return (date - _EPOCH) // timedelta(seconds=1) + Decimal("0" + fraction.replace(",", "."))


def ticks(time: Instant) -> int:
    """The same as the macro of this name in audit/sql/tables.sql."""
    if isinstance(time, Decimal):
        return round(time * TICKS)
    if abs(time) < 1e6:
        return round(time * TICKS)
    # A large float is off its decimal by more than a tick. Take the microsecond that it stands for, if any.
    whole = math.floor(time)
    micros = round((time - whole) * 1e6)
    is_micros = (whole * 1_000_000 + micros) / 1e6 == time
    return whole * TICKS + (micros * 2000 if is_micros else round((time - whole) * TICKS))


def as_date(time: int) -> str:
    """RFC 3339, from ticks since the epoch."""
    seconds, rest = divmod(time, TICKS)
    fraction = f".{rest // 2:09}".rstrip(".0")
    return f"{_EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}{fraction}Z"


def is_epoch(time: int) -> bool:
    return time >= _EARLIEST_EPOCH * TICKS
