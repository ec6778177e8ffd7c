"""Sorting, and heaps."""
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from engine._core.base.kernels cimport mr_load_be64

from .bridge cimport failure, to_object
from .changes cimport cut_list, put_item
from .comparing cimport UNSURE, order
from .journal cimport length_of
from .tables cimport is_python_list, item_of_python_list
from .tagged cimport (
    FLOAT, INT, LIST, NARROW, STR, TUPLE, Frame, List, Value, allocate, count_of, float_of, give_up, has_failed, is_nan,
    is_narrow, is_text, is_time, items_of, new_sequence, none, push, raised, size_of, sized, tag_of, text_of,
)


cdef extern from "Python.h":
    PyObject* PyExc_IndexError

cdef enum:
    MOST_INSERTED = 12
    LEAST_FOR_RADIX = 256

cdef uint64_t SIGN = <uint64_t>1 << 63


cdef struct Ranked:
    uint64_t rank  # Keys with different ranks are in the order of those.
    size_t place


cdef struct Ties:
    # How equal ranks are told apart.
    const Value* keys  # NULL if their keys are equal too.
    int direction
    bint is_unsure


cdef inline Value leading(Value key) noexcept:
    return (<Value*>key.word)[0] if tag_of(key) == TUPLE and size_of(key) else key


cdef inline uint64_t rank_of(Value key, bint* is_whole) noexcept:
    cdef size_t size = size_of(key)
    if is_text(key):
        is_whole[0] &= size < 8
        return mr_load_be64(text_of(key)) & ~(~<uint64_t>0 >> 8 * min(size, <size_t>7)) | min(size, <size_t>8)
    if tag_of(key) == FLOAT:
        return SIGN if float_of(key) == 0 else ~key.word if key.word & SIGN else key.word | SIGN
    return key.word ^ SIGN


cdef bint rank_all(const Value* keys, Ranked* ranked, size_t count, bint is_reversed) noexcept:
    # Returns whether the ranks say all. Keys of mixed kinds all get the same one.
    cdef Value first = leading(keys[0])
    cdef bint is_whole = tag_of(keys[0]) != TUPLE
    cdef bint are_alike = is_text(first) or is_time(first) or tag_of(first) == INT or tag_of(first) == FLOAT
    cdef size_t i
    for i in range(count):
        if tag_of(keys[i]) != tag_of(keys[0]) or tag_of(leading(keys[i])) != tag_of(first) or is_nan(leading(keys[i])):
            are_alike = False
    for i in range(count):
        ranked[i].rank = rank_of(leading(keys[i]), &is_whole) ^ -<uint64_t>is_reversed if are_alike else 0
        ranked[i].place = i
    return is_whole and are_alike


cdef inline bint goes_after(Ranked a, Ranked b, Ties* ties) noexcept:
    if a.rank != b.rank or ties.keys == NULL:
        return a.rank > b.rank
    cdef int found = order(ties.keys[a.place], ties.keys[b.place], 0)
    ties.is_unsure |= found == UNSURE
    return found == ties.direction


cdef void merge_sort(Ranked* items, Ranked* spare, size_t count, Ties* ties) noexcept:
    cdef size_t half = count // 2, left = 0, right = half, place = 0, i
    cdef bint takes_right
    cdef Ranked moved
    if count <= MOST_INSERTED:
        for i in range(1, count):
            moved, place = items[i], i
            while place and goes_after(items[place - 1], moved, ties):
                items[place] = items[place - 1]
                place -= 1
            items[place] = moved
        return
    merge_sort(items, spare, half, ties)
    merge_sort(items + half, spare, count - half, ties)
    if ties.is_unsure or not goes_after(items[half - 1], items[half], ties):
        return
    memcpy(spare, items, half * sizeof(Ranked))
    while left < half and right < count:
        takes_right = goes_after(spare[left], items[right], ties)
        items[place] = (items + right if takes_right else spare + left)[0]
        left, right, place = left + 1 - takes_right, right + takes_right, place + 1
    memcpy(items + place, spare + left, (half - left) * sizeof(Ranked))


cdef void radix_sort(Ranked* items, Ranked* spare, size_t count, Ties* ties) noexcept:
    # It sorts by the highest byte in which ranks differ, and then each of the parts.
    cdef uint32_t[256] ends
    cdef uint64_t differing = 0
    cdef size_t i, start = 0
    cdef int shift = 0
    if count >= LEAST_FOR_RADIX:
        for i in range(count):
            differing |= items[i].rank ^ items[0].rank
    if not differing:
        merge_sort(items, spare, count, ties)
        return
    while differing >> shift > 255:
        shift += 1
    memset(ends, 0, sizeof(ends))
    for i in range(count):
        ends[items[i].rank >> shift & 255] += 1
    for i in range(256):
        ends[i], start = start, start + ends[i]
    for i in range(count):
        spare[ends[items[i].rank >> shift & 255]] = items[i]
        ends[items[i].rank >> shift & 255] += 1
    memcpy(items, spare, count * sizeof(Ranked))
    start = 0
    for i in range(256):
        if ends[i] - start > 1:
            radix_sort(items + start, spare, ends[i] - start, ties)
        start = ends[i]


cdef bint sort_in_python(Frame* frame, Value keys, Ranked* ranked, bint is_reversed) noexcept:
    cdef size_t i
    frame.python_calls += count_of(keys)
    try:
        copies = to_object(keys)
        for i, place in enumerate(sorted(range(len(copies)), key=copies.__getitem__, reverse=is_reversed)):
            ranked[i].place = place
    except BaseException as error:
        failure(frame, error)
        return False
    return True


cdef Value sort_by(Frame* frame, Value target, Value keys, bint is_reversed, bint may_ask_python) noexcept:
    if tag_of(target) != LIST or count_of(keys) != count_of(target):
        return give_up()
    cdef size_t i, count = count_of(target)
    cdef Ranked* ranked = <Ranked*>allocate(frame, 2 * count * sizeof(Ranked))
    cdef Value* items = items_of(target)
    cdef Value* before = <Value*>(ranked + count)
    cdef Ties ties = Ties(items_of(keys), -1 if is_reversed else 1, False)
    if ranked == NULL or count < 2:
        return give_up() if ranked == NULL else none()
    if rank_all(ties.keys, ranked, count, is_reversed):
        ties.keys = NULL
    radix_sort(ranked, ranked + count, count, &ties)
    if ties.is_unsure and not (may_ask_python and sort_in_python(frame, keys, ranked, is_reversed)):
        return give_up()
    memcpy(before, items, count * sizeof(Value))
    for i in range(count):
        items[i] = before[ranked[i].place]
    frame.top = <uint8_t*>ranked
    return none()


cdef Value sort(Frame* frame, Value target, Value keys) noexcept:
    # Sorts a LIST by a LIST of as many keys, which may be the same. The third argument is `reverse`, a BOOL.
    return sort_by(frame, target, keys, frame.third.word, True)


cdef Value sort_totally(Frame* frame, Value target, Value keys) noexcept:
    # Likewise where Python would compare in another way, so that only keys with a sure order give the same result.
    return sort_by(frame, target, keys, frame.third.word, False)


cdef Value sorted_letters(Frame* frame, Value text, Value _) noexcept:
    # `sorted(text)` for a short STR in ASCII; None for any other.
    cdef size_t i, j, place, size = size_of(text)
    cdef const uint8_t* letters = text_of(text)
    if size > 32 or not is_narrow(text):
        return none()
    cdef Value made = new_sequence(frame, LIST, size)
    cdef Value* items = NULL if has_failed(made) else items_of(made)
    cdef uint32_t[32] ranks
    for i in range(size):
        ranks[i] = letters[i] << 8 | i
    for i in range(0 if has_failed(made) else size):
        place = 0
        for j in range(size):  # Counting has no branch to mispredict.
            place += ranks[j] < ranks[i]
        items[place] = sized(STR | NARROW, letters + i, 1)
    return made


cdef struct Heap:
    # A LIST or a list of Python's. The steps are those of `heapq`, so equal items end up in the same places.
    Frame* frame
    Value target
    int64_t count
    bint has_failed


cdef inline Heap open_heap(Frame* frame, Value target) noexcept:
    if is_python_list(target):
        return Heap(frame, target, length_of(frame, <object><PyObject*>target.word), False)
    return Heap(frame, target, count_of(target) if tag_of(target) == LIST else 0, tag_of(target) != LIST)


cdef inline Value item_at(Heap* heap, int64_t place) noexcept:
    if tag_of(heap.target) == LIST:
        return items_of(heap.target)[place]
    cdef Value item = item_of_python_list(heap.frame, <list><PyObject*>heap.target.word, place)
    heap.has_failed |= has_failed(item)
    return none() if has_failed(item) else item


cdef inline void put_at(Heap* heap, int64_t place, Value item) noexcept:
    if tag_of(heap.target) == LIST:
        items_of(heap.target)[place] = item
    elif not put_item(heap.frame, heap.target, place, item):
        heap.has_failed = True


cdef inline bint is_less(Heap* heap, Value a, Value b) noexcept:
    cdef int found = order(a, b, 0)
    heap.has_failed |= found == UNSURE
    return found == -1


cdef void lift(Heap* heap, int64_t top, int64_t place, Value item) noexcept:
    cdef Value parent
    while place > top:
        parent = item_at(heap, (place - 1) // 2)
        if not is_less(heap, item, parent):
            break
        put_at(heap, place, parent)
        place = (place - 1) // 2
    put_at(heap, place, item)


cdef void sink(Heap* heap, int64_t top, Value item) noexcept:
    cdef int64_t child, place = top
    while place < heap.count // 2:
        child = 2 * place + 1
        child += child + 1 < heap.count and not is_less(heap, item_at(heap, child), item_at(heap, child + 1))
        put_at(heap, place, item_at(heap, child))
        place = child
    lift(heap, top, place, item)


cdef Value heappush(Frame* frame, Value target, Value item) noexcept:
    cdef Heap heap = open_heap(frame, target)
    if heap.has_failed or not (
        push(frame, target, item) if tag_of(target) == LIST else put_item(frame, target, heap.count, item)
    ):
        return give_up()
    lift(&heap, 0, heap.count, item)
    return give_up() if heap.has_failed else none()


cdef Value heapreplace(Frame* frame, Value target, Value item) noexcept:
    cdef Heap heap = open_heap(frame, target)
    if not heap.count:
        return give_up() if heap.has_failed else raised(PyExc_IndexError)
    cdef Value least = item_at(&heap, 0)
    sink(&heap, 0, item)
    return give_up() if heap.has_failed else least


cdef Value heappushpop(Frame* frame, Value target, Value item) noexcept:
    cdef Heap heap = open_heap(frame, target)
    if heap.count and is_less(&heap, item_at(&heap, 0), item):
        return heapreplace(frame, target, item)
    return give_up() if heap.has_failed else item


cdef Value heappop(Frame* frame, Value target, Value _) noexcept:
    cdef Heap heap = open_heap(frame, target)
    if not heap.count:
        return give_up() if heap.has_failed else raised(PyExc_IndexError)
    cdef Value last = item_at(&heap, heap.count - 1)
    if tag_of(target) == LIST:
        (<List*>target.word).count -= 1
    elif heap.has_failed or not cut_list(frame, target, 0, heap.count - 1):
        return give_up()
    return last if heap.count == 1 else heapreplace(frame, target, last)


cdef Value heapify(Frame* frame, Value target, Value _) noexcept:
    cdef Heap heap = open_heap(frame, target)
    cdef int64_t top
    for top in range(heap.count // 2 - 1, -1, -1):
        sink(&heap, top, item_at(&heap, top))
    return give_up() if heap.has_failed else none()


OPERATIONS = {
    "sort": <size_t>sort, "sort_totally": <size_t>sort_totally, "sorted_letters": <size_t>sorted_letters,
    "heappush": <size_t>heappush, "heappop": <size_t>heappop, "heapreplace": <size_t>heapreplace,
    "heappushpop": <size_t>heappushpop, "heapify": <size_t>heapify,
}
