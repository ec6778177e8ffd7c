"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Return the text as one line, with escapes for characters that could drive a terminal or have no encoding."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\xa0\u3000" else repr(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    """Escape the text as `printable` does, but keep its line ends and tabs."""
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)
