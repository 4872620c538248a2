"""Times as logs write them."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime

_YEAR_5000 = 1e11
_YEAR_FIRST_OR_MONTH_NAMED = re.compile(
    r"^\d{4}(\D|\d{4}T)|(?=.*\b(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)).*\b\d{4}\b"
)


def unix_seconds(value: object) -> float | None:
    """From Unix time in any unit, or a date that can be read in only one way. A time with no zone is UTC."""
    text = str(value).strip()
    with suppress(ValueError):
        if math.isfinite(count := float(text)):
            while count > _YEAR_5000:
                count /= 1000
            return count
    with suppress(ValueError, OverflowError):
        moment = _parsed(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _parsed(text: str) -> datetime:
    if not _YEAR_FIRST_OR_MONTH_NAMED.match(text[:60]):
        raise ValueError(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)  # Much the faster.
    from dateutil.parser import parse

    # The default stands in for what a date leaves out, in place of today.
    moment: datetime = parse(text, default=datetime(1970, 1, 1))
    return moment
