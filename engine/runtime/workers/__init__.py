"""Worker processes: how they start, and what passes between them and the driver."""
