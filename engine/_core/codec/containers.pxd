# Which lists, dicts and sets the value codec stores by itself. Nothing here keeps a pointer.
#
# The codec copies an item wherever it stands, and pickle stores an object once. So a set, and a list or a dict of more
# than FEW_ITEMS, is left to pickle unless it is a *tree*: all plain, with no container or long text in it twice.
#
# Two tags join those of values.pxd. Each is followed by a varint size and that many bytes of items. Adding these in
# turn gives the set the order that pickle would.
cdef enum:
    SET = 0xe0
    FROZENSET

    FEW_ITEMS = 256


cdef bint is_tree(object container, int most_depth) except -1
