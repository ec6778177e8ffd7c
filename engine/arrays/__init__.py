"""Between the engine's columns and NumPy's arrays. Importing any of it imports NumPy."""
