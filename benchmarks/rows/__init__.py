"""Every module here has a list `ROWS`, and is found without being registered."""
