"""Between the engine's columns and NumPy's arrays. Its Python modules import NumPy."""
