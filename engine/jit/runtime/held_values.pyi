from pathlib import Path
from typing import final

@final
class HeldValues:
    def __init__(self, limit: int, folder: Path | None) -> None: ...
