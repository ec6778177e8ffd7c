"""The loops that call users' mappers and reducers, in Python or compiled."""
