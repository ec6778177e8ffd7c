"""The compiled hot path that all features share. Each `.pxd` states its module's contract."""
