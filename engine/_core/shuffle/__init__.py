"""Groups, sorts, stores and merges encoded pairs."""
