import pytest

from toolret_beir.core.times import unix_seconds

SAME = [1767603600, "1767603600000000000", "2026-01-05T09:00Z", "2026-01-05 10:00+01:00", "20260105T090000"]
SAME += [
    "2026-01-05 09:00:00 UTC",
    "2026/01/05 09:00",
    "5 January 2026 9:00",
    "Mon, 05 Jan 2026 09:00:00 GMT",
    "Jan 5, 2026 9:00 AM",
]


@pytest.mark.parametrize("written", SAME)
def test_one_moment_in_many_spellings(written):
    assert unix_seconds(written) == 1767603600


@pytest.mark.parametrize(
    "written", ["05/01/2026", "13.01.2026", "Mon 05/01/2026", "1/5/2026 9:00 AM", "Monday", "nan", "2026-13-45"]
)
def test_what_can_be_read_in_two_ways_or_none_is_refused(written):
    assert unix_seconds(written) is None
