"""Prefect's settings as rockcore sets them: through the environment, before Prefect is imported."""

import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from rockcore.common.errors import BadInput

USER = "rockcore"
HEARTBEAT_S = 30
WORKER_HEARTBEAT_S = 15

TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
# The run history keeps the logs. A terminal gets results, and errors in a sentence.
QUIET_CLIENT = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_HANDLERS_DEBUG_LEVEL": "CRITICAL",
    # A task's state is recorded anyway, so it needs no line of log as well.
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
    "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": str(HEARTBEAT_S),
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
}


def prefect_home() -> Path:
    """Return the folder of rockcore's own Prefect, which is apart from the user's `~/.prefect`."""
    return Path(os.environ.get("ROCKCORE_HOME") or "~/.rockcore").expanduser().resolve() / "prefect"


def history_days() -> int:
    """Return for how many days rockcore's own Prefect keeps a finished run."""
    days = os.environ.get("ROCKCORE_HISTORY_DAYS", "").strip() or "90"
    if not (days.isascii() and days.isdigit() and 1 <= int(days) <= 36_500):
        raise BadInput(f"ROCKCORE_HISTORY_DAYS is a whole number from 1 to 36500; got {days!r}.")
    return int(days)


def use_own_prefect(auth: str) -> None:
    """Point this process at rockcore's own Prefect, dropping the user's settings for theirs."""
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        if name not in TELEMETRY_OFF | QUIET_CLIENT:
            del os.environ[name]
    prefect_home().mkdir(parents=True, exist_ok=True, mode=0o700)
    bypass = ",".join(
        filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
    )
    os.environ.update(PREFECT_HOME=str(prefect_home()), NO_PROXY=bypass, no_proxy=bypass)
    os.environ["PREFECT_CLIENT_CSRF_SUPPORT_ENABLED"] = "false"  # `SameOrigin` does that job
    if auth:
        os.environ["PREFECT_API_AUTH_STRING"] = auth


def schedule_zone() -> str:
    """Return the IANA zone that `TZ` means, which is all that Prefect takes, or else UTC.

    A POSIX rule such as `CET-1CEST,M3.5.0,M10.5.0/3` gives a zone whose clocks agree with it
    throughout the coming year.
    """
    if not (name := os.environ.get("TZ", "").removeprefix(":")):
        return "UTC"
    zones = available_timezones()
    if name in zones:
        return name
    now = datetime.now(UTC)
    local = [(now + timedelta(days=day)).astimezone() for day in range(366)]
    # Zones of a fixed offset come first, since no change of law can move them.
    for zone in ["UTC", *sorted(zones, key=lambda zone: (not zone.startswith("Etc/"), zone))]:
        if all(time.astimezone(ZoneInfo(zone)).utcoffset() == time.utcoffset() for time in local):
            return zone
    print(f"No time zone matches TZ={name}, so the schedule follows UTC.", file=sys.stderr)
    return "UTC"
