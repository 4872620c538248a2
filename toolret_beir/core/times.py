"""Times as logs write them."""

import math
from contextlib import suppress
from datetime import UTC, datetime

_YEAR_5000 = 1e11


def unix_seconds(value: object) -> float | None:
    """From ISO 8601, or from Unix time in any unit. A time with no zone is UTC, and anything else gives None."""
    text = str(value).strip()
    with suppress(ValueError):
        if math.isfinite(count := float(text)):
            while count > _YEAR_5000:
                count /= 1000
            return count
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
