FUNCTIONS: tuple[tuple[str, int], ...]
OPERATIONS: dict[str, int]
