import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from rockcore.deployments.settings import schedule_zone


@pytest.mark.parametrize(
    ("tz", "offsets_h"),
    [
        ("UTC0", (0, 0)),
        ("JST-9", (9, 9)),
        ("IST-5:30", (5.5, 5.5)),
        ("CET-1CEST,M3.5.0,M10.5.0/3", (1, 2)),
        (":Europe/Oslo", (1, 2)),
        ("XYZ-1:07", (0, 0)),
    ],
)
def test_any_tz_gives_a_zone_that_prefect_knows(monkeypatch, tz, offsets_h):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", tz)
        time.tzset()
        zone = ZoneInfo(schedule_zone())
    time.tzset()
    days = [datetime(datetime.now().year + 1, month, 1, tzinfo=zone) for month in (1, 7)]
    assert tuple(day.utcoffset().total_seconds() / 3600 for day in days) == offsets_h
