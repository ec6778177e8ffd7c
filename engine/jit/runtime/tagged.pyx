"""The tags of tagged.pxd, for the compiler to read."""
