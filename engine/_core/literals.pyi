"""Only Cython uses this module; see literals.pxd."""
