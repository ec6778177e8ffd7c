FINDERS: tuple[str, ...]
OPERATIONS: dict[str, int]
