"""The compiled hot path. Each `.pxd` states its module's contract; `docs/architecture.md` shows how they fit."""
