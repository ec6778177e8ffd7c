"""The operators of every container, and the methods of lists."""
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, int64_t, uint64_t
from libc.string cimport memcpy, memmove

from .bridge cimport by_function
from .changes cimport cut_list, get_entry, put_entry, put_item, put_items, take_entry
from .comparing cimport UNSURE, equality
from .journal cimport is_outdated, length_of
from .set_order cimport put_in_python_order
from .tables cimport (
    is_dict, is_python_list, is_set, is_table, item_of_python_list, list_entries, list_python_items, look_up,
)
from .texts cimport characters_between, count_characters, find_text, join_texts
from .tagged cimport (
    ABSENT, BYTES, DICT, LIST, NARROW, NONE, OBJECT, SET, STR, TUPLE, UNORDERED, Frame, List, Table, Value, absent,
    allocate, are_texts, boolean, copy_sequence, count_of, give_up, has_failed, integer, is_int, is_sequence, is_text,
    items_of, make_room, new_sequence, none, part_of, push, raised, size_of, sized, tag_of, text_of,
)


cdef extern from "Python.h":
    PyObject* PyExc_IndexError
    PyObject* PyExc_KeyError


ctypedef Value (*Change)(Frame* frame, Value target, Value argument) noexcept


cdef inline bint is_list(Value value) noexcept:
    return tag_of(value) == LIST or is_python_list(value)


cdef inline int64_t count_items(Frame* frame, Value items) noexcept:
    return count_of(items) if tag_of(items) == LIST else length_of(frame, <object><PyObject*>items.word)


cdef inline bint resolve_index(Value index, int64_t count, int64_t* place) noexcept:
    place[0] = <int64_t>index.word + (count if <int64_t>index.word < 0 else 0)
    return <uint64_t>place[0] < <uint64_t>count


cdef Value list_characters(Frame* frame, Value text) noexcept:
    cdef Value made = new_sequence(frame, LIST, count_characters(text))
    cdef int64_t i
    if not has_failed(made) and tag_of(text) == STR and count_of(made) == <int64_t>size_of(text):
        for i in range(count_of(made)):
            items_of(made)[i] = sized(STR | NARROW, text_of(text) + i, 1)
        return made
    for i in range(0 if has_failed(made) else count_of(made)):
        items_of(made)[i] = characters_between(text, 0, 1)
        text = part_of(text, size_of(items_of(made)[i]), size_of(text) - size_of(items_of(made)[i]))
        if tag_of(text) == BYTES:
            items_of(made)[i] = integer(text_of(items_of(made)[i])[0])
    return made


cdef Value list_set(Frame* frame, Value source) noexcept:
    cdef Value items = list_entries(frame, source, 0)
    if has_failed(items) or count_of(items) < 2:
        return items
    return items if (<Table*>source.word).flavor != UNORDERED and put_in_python_order(frame, items) else give_up()


cdef Value as_list(Frame* frame, Value source, Value in_any_order) noexcept:
    # A LIST of what iterating gives. It is only for reading: a list stands for itself.
    if tag_of(source) == LIST:
        return source
    if tag_of(source) == TUPLE:
        return copy_sequence(frame, LIST, items_of(source), count_of(source))
    if is_text(source):
        return list_characters(frame, source)
    if tag_of(source) == SET and not in_any_order.word:
        return list_set(frame, source)
    if is_table(source):
        return list_entries(frame, source, 0)
    if is_python_list(source):
        return list_python_items(frame, <list><PyObject*>source.word)
    return by_function(frame, "list", source, absent(), absent())


cdef Value copy_as(Frame* frame, Value source, Value tag) noexcept:
    # A new LIST or TUPLE with the items that iterating gives.
    if not is_sequence(source):
        source = as_list(frame, source, absent())
        if has_failed(source):
            return give_up()
    return copy_sequence(frame, tag.word, items_of(source), count_of(source))


cdef Value length(Frame* frame, Value source, Value _) noexcept:
    if is_text(source):
        return integer(count_characters(source))
    if is_sequence(source):
        return integer(count_of(source))
    if tag_of(source) == DICT or tag_of(source) == SET:
        return integer((<Table*>source.word).count)
    if is_table(source) or is_python_list(source):
        return integer(length_of(frame, <object><PyObject*>source.word))
    return by_function(frame, "len", source, absent(), absent())


cdef Value contains(Frame* frame, Value source, Value item) noexcept:
    cdef Value found
    cdef int64_t i
    cdef int same
    if are_texts(source, item):
        return boolean(find_text(source, item, 0) >= 0)
    if is_python_list(source) and frame.journal != NULL and is_outdated(frame, <void*>source.word):
        source = as_list(frame, source, absent())
        return give_up() if has_failed(source) else contains(frame, source, item)
    if is_table(source) or is_python_list(source):
        found = look_up(frame, source, item)
        return found if has_failed(found) else boolean(tag_of(found) != ABSENT)
    if not is_sequence(source):
        return by_function(frame, "contains", source, item, absent())
    for i in range(count_of(source)):
        same = equality(items_of(source)[i], item, 0)
        if same:
            return give_up() if same == UNSURE else boolean(True)
    return boolean(False)


cdef Value get_item(Frame* frame, Value source, Value index) noexcept:
    cdef int64_t place
    cdef Value found
    if is_int(index):
        if is_sequence(source):
            found = raised(PyExc_IndexError)
            return items_of(source)[place] if resolve_index(index, count_of(source), &place) else found
        if is_text(source):
            if not resolve_index(index, count_characters(source), &place):
                return raised(PyExc_IndexError)
            if tag_of(source) == BYTES:
                return integer(text_of(source)[place])
            return characters_between(source, place, place + 1)
        if is_python_list(source):
            if not resolve_index(index, count_items(frame, source), &place):
                return raised(PyExc_IndexError)
            return item_of_python_list(frame, <list><PyObject*>source.word, place)
    if is_dict(source):
        return get_entry(frame, source, index)
    return by_function(frame, "getitem", source, index, absent())


cdef inline int64_t slice_bound(Value given, int64_t count, int64_t default, int64_t least) noexcept:
    # `least` is 0, or -1 for a slice that goes backwards.
    cdef int64_t bound = <int64_t>given.word
    if tag_of(given) == NONE:
        return default
    return max(bound + count, least) if bound < 0 else min(bound, count + least)


cdef Value get_slice(Frame* frame, Value source, Value bounds) noexcept:
    # `bounds` is a tuple of the start, the stop and the step.
    cdef const Value* given = items_of(bounds)
    cdef int64_t i, count, start, stop, step = 1 if tag_of(given[2]) == NONE else <int64_t>given[2].word
    cdef Value made
    for i in range(3):
        if not (tag_of(given[i]) == NONE or is_int(given[i])):
            return give_up()
    if is_python_list(source):
        source = as_list(frame, source, absent())
    elif tag_of(source) == OBJECT and isinstance(<object><PyObject*>source.word, tuple):
        source = by_function(frame, "tuple", source, absent(), absent())
    if not (is_text(source) or is_sequence(source)) or not step or not -INT64_MAX // 2 < step < INT64_MAX // 2:
        return give_up()
    count = <int64_t>count_characters(source) if is_text(source) else count_of(source)
    start = slice_bound(given[0], count, 0 if step > 0 else count - 1, -(step < 0))
    stop = slice_bound(given[1], count, count if step > 0 else -1, -(step < 0))
    count = max((stop - start + step + (-1 if step > 0 else 1)) // step, 0) if step != 1 else max(stop - start, 0)
    if is_text(source):
        if step == 1:
            return characters_between(source, start, start + count)
        return slice_text(frame, source, start, step, count)
    made = new_sequence(frame, tag_of(source), count)
    for i in range(0 if has_failed(made) else count):
        items_of(made)[i] = items_of(source)[start + i * step]
    return made


cdef Value slice_text(Frame* frame, Value text, int64_t start, int64_t step, int64_t count) noexcept:
    cdef Value characters = list_characters(frame, text) if tag_of(text) == STR else none()
    cdef Value* chosen = <Value*>allocate(frame, count * sizeof(Value))
    cdef int64_t i, at
    if chosen == NULL or has_failed(characters):
        return give_up()
    for i in range(count):
        at = start + i * step
        chosen[i] = items_of(characters)[at] if tag_of(text) == STR else part_of(text, at, 1)
    return join_texts(frame, part_of(text, 0, 0), chosen, count)


cdef Value set_item(Frame* frame, Value target, Value index) noexcept:
    cdef int64_t place
    if is_dict(target):
        return put_entry(frame, target, index, frame.third)
    if not (is_list(target) and is_int(index)):
        return give_up()
    if not resolve_index(index, count_items(frame, target), &place):
        return raised(PyExc_IndexError)
    if tag_of(target) != LIST:
        return none() if put_item(frame, target, place, frame.third) else give_up()
    items_of(target)[place] = frame.third
    return none()


cdef Value append(Frame* frame, Value target, Value item) noexcept:
    if tag_of(target) == LIST:
        return none() if push(frame, target, item) else give_up()
    return none() if is_python_list(target) and put_item(frame, target, count_items(frame, target), item) else give_up()


cdef Value extend(Frame* frame, Value target, Value source) noexcept:
    cdef List* items = <List*>target.word
    source = as_list(frame, source, absent()) if is_list(target) else give_up()
    if has_failed(source):
        return give_up()
    if tag_of(target) != LIST:
        return none() if put_items(frame, target, source) else give_up()
    if not make_room(frame, items, count_of(source)):
        return give_up()
    memcpy(items.items + items.count, items_of(source), count_of(source) * sizeof(Value))
    items.count += count_of(source)
    return none()


cdef Value change_copy(Frame* frame, Change change, Value target, Value argument) noexcept:
    # What moves the items of one of Python's lists is done to a copy, whose items then replace them.
    cdef Value items = copy_as(frame, target, integer(LIST)) if is_python_list(target) else give_up()
    cdef Value result = items if has_failed(items) else change(frame, items, argument)
    if has_failed(result) or (cut_list(frame, target, 0, 0) and put_items(frame, target, items)):
        return result
    return give_up()


cdef Value insert(Frame* frame, Value target, Value index) noexcept:
    cdef List* items = <List*>target.word
    cdef int64_t place
    if tag_of(target) != LIST:
        return change_copy(frame, insert, target, index)
    if not is_int(index) or not make_room(frame, items, 1):
        return give_up()
    place = slice_bound(index, items.count, 0, 0)
    memmove(items.items + place + 1, items.items + place, (items.count - place) * sizeof(Value))
    items.items[place] = frame.third
    items.count += 1
    return none()


cdef Value pop_from_python_list(Frame* frame, Value target, int64_t place) noexcept:
    cdef int64_t count = count_items(frame, target)
    if 0 < place < count - 1:
        return change_copy(frame, pop, target, integer(place))
    cdef Value taken = item_of_python_list(frame, <list><PyObject*>target.word, place)
    return taken if cut_list(frame, target, place == 0, count - (place != 0)) else give_up()


cdef Value pop(Frame* frame, Value target, Value index) noexcept:
    cdef List* items = <List*>target.word
    cdef int64_t place
    cdef Value taken
    if is_dict(target) and tag_of(index) != ABSENT:
        taken = take_entry(frame, target, index)
        if tag_of(taken) == ABSENT:
            return raised(PyExc_KeyError) if tag_of(frame.third) == ABSENT else frame.third
        return taken
    if tag_of(index) == ABSENT:
        index = integer(-1)
    if not (is_list(target) and is_int(index)) or tag_of(frame.third) != ABSENT:
        return give_up()
    if not resolve_index(index, count_items(frame, target), &place):
        return raised(PyExc_IndexError)
    if tag_of(target) != LIST:
        return pop_from_python_list(frame, target, place)
    taken = items.items[place]
    items.count -= 1
    memmove(items.items + place, items.items + place + 1, (items.count - place) * sizeof(Value))
    return taken


cdef Value delete(Frame* frame, Value target, Value index) noexcept:
    # A Counter lets a missing key pass, so the interpreter deals with those.
    frame.third = absent()
    cdef Value taken = pop(frame, target, index)
    return give_up() if has_failed(taken) and is_dict(target) else taken


cdef Value remove_item(Frame* frame, Value target, Value item) noexcept:
    cdef int64_t i
    cdef int same
    if is_set(target):
        return none() if tag_of(take_entry(frame, target, item)) == NONE else give_up()
    if tag_of(target) != LIST:
        return change_copy(frame, remove_item, target, item)
    for i in range(count_of(target)):
        same = equality(items_of(target)[i], item, 0)
        if same == UNSURE:
            break
        if same:
            delete(frame, target, integer(i))
            return none()
    return give_up()


cdef Value reverse(Frame* frame, Value target, Value _) noexcept:
    cdef int64_t i, last
    if tag_of(target) != LIST:
        return change_copy(frame, reverse, target, _)
    last = count_of(target) - 1
    for i in range(count_of(target) // 2):
        items_of(target)[i], items_of(target)[last - i] = items_of(target)[last - i], items_of(target)[i]
    return none()


cdef Value take_items(Frame* frame, Value target, Value _) noexcept:
    # Empties a list, and gives a LIST of what it had.
    cdef Value items = copy_as(frame, target, integer(LIST)) if is_list(target) else give_up()
    if tag_of(target) == LIST:
        (<List*>target.word).count = 0
    elif not (has_failed(items) or cut_list(frame, target, 0, 0)):
        return give_up()
    return items


cdef Value transpose(Frame* frame, Value rows, Value _) noexcept:
    # `list(zip(*rows))`, for a LIST of TUPLEs.
    cdef int64_t row, column, width = 0
    cdef Value made
    for row in range(count_of(rows)):
        if tag_of(items_of(rows)[row]) != TUPLE:
            return give_up()
        width = min(width, count_of(items_of(rows)[row])) if row else count_of(items_of(rows)[row])
    made = new_sequence(frame, LIST, width)
    for column in range(0 if has_failed(made) else width):
        items_of(made)[column] = new_sequence(frame, TUPLE, count_of(rows))
        if has_failed(items_of(made)[column]):
            return give_up()
        for row in range(count_of(rows)):
            items_of(items_of(made)[column])[row] = items_of(items_of(rows)[row])[column]
    return made


cdef Value repeat(Frame* frame, Value source, int64_t times) noexcept:
    cdef Value made = new_sequence(frame, LIST if is_text(source) else tag_of(source), times * (
        1 if is_text(source) else count_of(source)
    ))
    cdef int64_t i
    if has_failed(made):
        return made
    for i in range(count_of(made)):
        items_of(made)[i] = source if is_text(source) else items_of(source)[i % count_of(source)]
    return join_texts(frame, part_of(source, 0, 0), items_of(made), times) if is_text(source) else made


cdef Value multiply(Frame* frame, Value a, Value b) noexcept:
    # The operator `*` where the compiler does not know that both sides are numbers.
    cdef Value source = b if is_int(a) else a
    cdef Value times = a if is_int(a) else b
    if (is_text(source) or is_sequence(source)) and is_int(times):
        return give_up() if <int64_t>times.word >> 31 > 0 else repeat(frame, source, max(<int64_t>times.word, 0))
    return by_function(frame, "mul", a, b, absent())


cdef Value concatenate(Frame* frame, Value a, Value b) noexcept:
    # The operator `+` likewise. With a true third argument it is `+=`, which changes a list in place.
    cdef Value[2] both = [a, b]
    cdef Value made
    if are_texts(a, b):
        return join_texts(frame, part_of(a, 0, 0), both, 2)
    if frame.third.word and (tag_of(a) == LIST or is_python_list(a)):
        return give_up() if has_failed(extend(frame, a, b)) else a
    if is_list(a) and is_list(b):
        a, b = as_list(frame, a, absent()), as_list(frame, b, absent())
        if has_failed(a) or has_failed(b):
            return give_up()
    if not (is_sequence(a) and tag_of(a) == tag_of(b)):
        return give_up() if frame.third.word and is_table(a) else by_function(frame, "add", a, b, absent())
    made = new_sequence(frame, tag_of(a), count_of(a) + count_of(b))
    if not has_failed(made):
        memcpy(items_of(made), items_of(a), count_of(a) * sizeof(Value))
        memcpy(items_of(made) + count_of(a), items_of(b), count_of(b) * sizeof(Value))
    return made


OPERATIONS = {
    "as_list": <size_t>as_list, "copy_as": <size_t>copy_as, "length": <size_t>length, "contains": <size_t>contains,
    "get_item": <size_t>get_item, "get_slice": <size_t>get_slice, "set_item": <size_t>set_item,
    "append": <size_t>append, "extend": <size_t>extend, "insert": <size_t>insert, "pop": <size_t>pop,
    "remove": <size_t>remove_item, "reverse": <size_t>reverse, "delete": <size_t>delete,
    "take_items": <size_t>take_items,
    "transpose": <size_t>transpose, "multiply": <size_t>multiply, "concatenate": <size_t>concatenate,
}
