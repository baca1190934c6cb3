"""Durations in seconds, and calendar days in UTC."""

import time

MINUTE = 60
HOUR = 3600
DAY = 86400


def get_seconds_until_midnight() -> float:
    """Daily quotas are assumed to reset at midnight, UTC."""
    return DAY - time.time() % DAY


def format_date(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(timestamp))
