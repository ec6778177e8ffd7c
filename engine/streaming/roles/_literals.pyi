"""Only Cython uses this module; see _literals.pxd."""
