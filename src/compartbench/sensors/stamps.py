"""Reads the times in a meter's log, which every logger spells in its own way."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache

_STAMP = re.compile(
    r"(?:(?P<day>.{6,30}?)[ tT,_]+)??(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,9}))?)? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_DAYS = (
    *("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"),
)


class StampError(ValueError):
    def __init__(self, row: int, text: str) -> None:
        super().__init__(f"'{text[:60]}' is not a time such as 2025-03-01 14:05:09.5")
        self.row = row


def is_stamp(text: str) -> bool:
    return ":" in text


@lru_cache(maxsize=4096)
def _day(text: str, spelling: str) -> date | None:
    try:
        return datetime.strptime(" ".join(re.findall(r"\w+", text)), spelling).date()
    except ValueError:
        return None


def _clock(found: re.Match[str]) -> time:
    hour = int(found["hour"])
    if found["half"]:
        hour %= 12
        if found["half"].lower() == "pm":
            hour += 12
    zone = found["zone"] or ""
    zone = "+00:00" if zone.isalpha() else zone
    fraction = found["fraction"] or "0"
    return time.fromisoformat(
        f"{hour:02}:{found['minute']}:{found['second'] or '00'}.{fraction}{zone}"
    )


def readings_of(texts: Sequence[str], near: float) -> Iterator[list[float]]:
    """Each way to read the stamps, as Unix times: 03/04 may be in March or in April.

    A stamp without a zone is local time. Stamps without a day may start on any day around `near`.
    """
    days: list[str] = []
    clocks = []
    for row, text in enumerate(texts):
        try:
            found = _STAMP.fullmatch(text[:100])
            if not found or bool(found["day"]) != bool(days[0] if days else found["day"]):
                raise ValueError
            days.append(found["day"])
            clocks.append(_clock(found))
        except ValueError:
            raise StampError(row, text) from None
    if not days[0]:
        for shift in (0, -1, 1):
            yield _undated(clocks, date.fromtimestamp(near) + timedelta(shift))
        return
    spellings = [spelling for spelling in _DAYS if _day(days[0], spelling)]
    for row, day in enumerate(days):
        spellings = [spelling for spelling in spellings if _day(day, spelling)]
        if not spellings:
            raise StampError(row, texts[row])
    for spelling in spellings:
        dates = (_day(day, spelling) or date.min for day in days)
        yield [datetime.combine(*pair).timestamp() for pair in zip(dates, clocks, strict=True)]


def _undated(clocks: Sequence[time], day: date) -> list[float]:
    seconds = []
    for earlier, clock in zip([clocks[0], *clocks], clocks, strict=False):
        # Over midnight, in a log that runs forwards or backwards.
        if earlier.hour - clock.hour > 12:
            day += timedelta(days=1)
        elif clock.hour - earlier.hour > 12:
            day -= timedelta(days=1)
        seconds.append(datetime.combine(day, clock).timestamp())
    return seconds
