"""Files as bytes: paths, URLs, listing, compression, encodings and scratch folders. It knows no records."""
