"""Amounts and times, as people read them."""

import time


def size(amount: float) -> str:
    """Return an amount of bytes as text, in powers of 1024 as the options take them."""
    for unit in ("B", "KB", "MB", "GB", "TB"):
        if amount < 999.5 or unit == "TB":
            break
        amount /= 1024
    return f"{amount:.{0 if unit == 'B' or amount >= 99.95 else 1}f} {unit}"


def duration(seconds: float, rough: bool = False) -> str:
    if rough and seconds < 59.5:
        return f"{max(1, round(seconds))} s"
    if not rough and seconds < 59.95:
        return f"{seconds:.{2 if seconds < 9.995 else 1}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def moment(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(when))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
