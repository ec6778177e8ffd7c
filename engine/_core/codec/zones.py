"""The label that follows a stored datetime's offset: its fold, the kind of its zone, and that zone's name."""

import sys
from datetime import timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any, Literal

_NAMELESS, _NAMED, _OF_DATABASE = range(3)
_MAX_ZONES = 1024


def label_of(zone: Any, fold: int) -> bytes | Literal[False] | None:
    """Return the zone's label: None if the offset says it all, and False if the zone is left to pickle."""
    if type(zone) is timezone:
        arguments = zone.__getinitargs__()  # type: ignore[attr-defined]
        if len(arguments) == 1:
            return _label(fold, _NAMELESS, "") if fold else None
        return type(arguments[1]) is str and _label(fold, _NAMED, arguments[1])
    return type(zone) is getattr(sys.modules.get("zoneinfo"), "ZoneInfo", None) and _database_label(zone, fold)


def _label(fold: int, kind: int, name: str) -> bytes:
    return bytes((fold, kind)) + name.encode(errors="surrogatepass")


@lru_cache(_MAX_ZONES)
def _database_label(zone: Any, fold: int) -> bytes | Literal[False]:
    # A zone that was read from a file, or past the cache, is not the one that its key would give back.
    return (
        repr(zone).startswith("zoneinfo.ZoneInfo(key=")
        and type(zone)(zone.key) is zone
        and _label(fold, _OF_DATABASE, zone.key)
    )


@lru_cache(_MAX_ZONES)
def zone_and_fold(offset: int, label: bytes | None) -> tuple[tzinfo, int]:
    fold, kind = label[:2] if label else (0, _NAMELESS)
    name = (label or b"")[2:].decode(errors="surrogatepass")
    if kind == _OF_DATABASE:
        from zoneinfo import ZoneInfo

        return ZoneInfo(name), fold
    ahead = timedelta(seconds=offset)
    return timezone(ahead, name) if kind == _NAMED else timezone(ahead), fold
