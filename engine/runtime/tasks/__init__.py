"""One attempt at a map, a merge or a reduce. It is the same under every runner."""
