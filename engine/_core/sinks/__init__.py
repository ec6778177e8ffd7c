"""The interfaces by which one step hands pairs or columns to the next."""
