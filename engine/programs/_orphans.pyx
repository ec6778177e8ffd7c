"""Linux's way for a process to become the parent of its descendants' orphans."""

cdef extern from *:
    """
    #ifdef __linux__
    #include <sys/prctl.h>
    static int mr_adopt_orphans(int on) { return prctl(PR_SET_CHILD_SUBREAPER, (unsigned long)on, 0UL, 0UL, 0UL); }
    #else
    static int mr_adopt_orphans(int on) { (void)on; return -1; }
    #endif
    """
    int mr_adopt_orphans(int on)


def adopt_orphans(bint on):
    """Returns whether the system can."""
    return mr_adopt_orphans(on) == 0
