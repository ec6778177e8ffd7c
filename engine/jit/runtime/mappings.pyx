"""The methods and operators of dicts, sets and Counters, whether the record made them or they are Python's own."""
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from engine._core.base.kernels cimport mr_add_checked

from .bridge cimport by_function, by_method
from .changes cimport cut_list, put_entry, take_entry
from .journal cimport Copy, spoil
from .sequences cimport as_list, length
from .tables cimport entry_for, is_dict, is_python_list, is_set, is_table, list_entries, look_up, new_table
from .tagged cimport (
    ABSENT, COUNTER, DEFAULTING, DICT, FLOAT, INT, LIST, OBJECT, SET, UNORDERED, Entry, Frame, List, Table, Value,
    absent, boolean, copy_sequence, count_of, float_of, give_up, has_failed, integer, is_int, is_sequence, items_of,
    none, real, tag_of,
)

from collections import Counter

cdef object COUNTER_CLASS = Counter


cdef inline Table* table_of(Value value) noexcept:
    return <Table*>value.word


cdef inline bint is_counter(Value value) noexcept:
    if tag_of(value) == DICT:
        return table_of(value).flavor == COUNTER
    return tag_of(value) == OBJECT and type(<object><PyObject*>value.word) is COUNTER_CLASS


cdef inline bint is_changeable_set(Value value) noexcept:
    return tag_of(value) == SET or (tag_of(value) == OBJECT and type(<object><PyObject*>value.word) is set)


cdef Value new_counter(Frame* frame, Value _a, Value _b) noexcept:
    cdef Value made = new_table(frame, integer(DICT), absent())
    if not has_failed(made):
        table_of(made).flavor, table_of(made).default = COUNTER, integer(0)
    return made


cdef Value new_defaultdict(Frame* frame, Value default, Value factory) noexcept:
    # `factory` is the OBJECT that gave `default`, or None for a lambda, of which there is no object.
    cdef Value made = new_table(frame, integer(DICT), absent())
    if not has_failed(made):
        table_of(made).flavor, table_of(made).default = DEFAULTING, default
        table_of(made).factory = <PyObject*>factory.word
    return made


cdef Value lose_order(Frame* frame, Value made, Value _) noexcept:
    table_of(made).flavor = UNORDERED
    return made


cdef Value new_set(Frame* frame, bint is_ordered) noexcept:
    cdef Value made = new_table(frame, integer(SET), absent())
    if not (has_failed(made) or is_ordered):
        table_of(made).flavor = UNORDERED
    return made


cdef Value get(Frame* frame, Value table, Value key) noexcept:
    cdef Value found, default = frame.third
    if not is_dict(table):
        return by_method(frame, "get", table, key, default)
    found = look_up(frame, table, key)
    return found if tag_of(found) != ABSENT else none() if tag_of(default) == ABSENT else default


cdef Value setdefault(Frame* frame, Value table, Value key) noexcept:
    cdef Value found, default = none() if tag_of(frame.third) == ABSENT else frame.third
    found = look_up(frame, table, key) if is_dict(table) else give_up()
    if tag_of(found) != ABSENT:
        return found
    return give_up() if has_failed(put_entry(frame, table, key, default)) else default


cdef Value add(Frame* frame, Value table, Value key) noexcept:
    return put_entry(frame, table, key, none()) if is_changeable_set(table) else give_up()


cdef Value discard(Frame* frame, Value table, Value key) noexcept:
    return none() if is_changeable_set(table) and not has_failed(take_entry(frame, table, key)) else give_up()


cdef inline Value sum_of(Value a, Value b) noexcept:
    cdef int64_t total
    if is_int(a) and is_int(b):
        return integer(total) if mr_add_checked(a.word, b.word, &total) else give_up()
    if not ((is_int(a) or tag_of(a) == FLOAT) and (is_int(b) or tag_of(b) == FLOAT)):
        return give_up()
    return real((<int64_t>a.word if is_int(a) else float_of(a)) + (<int64_t>b.word if is_int(b) else float_of(b)))


cdef inline Value add_to_count(Frame* frame, Value counter, Value key, Value amount) noexcept:
    cdef Entry* entry
    cdef Value count
    if tag_of(counter) == DICT:
        entry = entry_for(frame, table_of(counter), key)
        if entry == NULL:
            return give_up()
        entry.value = sum_of(integer(0) if tag_of(entry.value) == ABSENT else entry.value, amount)
        return give_up() if has_failed(entry.value) else none()
    count = look_up(frame, counter, key)
    count = sum_of(integer(0) if tag_of(count) == ABSENT else count, amount)
    return count if has_failed(count) else put_entry(frame, counter, key, count)


cdef Value update_with(Frame* frame, Value target, Value item) noexcept:
    # What `update` does with one item of an iterable that is not a dict.
    if is_counter(target):
        return add_to_count(frame, target, item, integer(1))
    if not is_dict(target):
        return add(frame, target, item)
    if not (is_sequence(item) and count_of(item) == 2):
        return give_up()
    return put_entry(frame, target, items_of(item)[0], items_of(item)[1])


cdef Value merge(Frame* frame, Value target, Value source, bint adds_up) noexcept:
    # Both are dicts.
    cdef Value done, keys = list_entries(frame, source, 0), values = list_entries(frame, source, 1)
    cdef int64_t i
    if has_failed(keys) or has_failed(values):
        return give_up()
    for i in range(count_of(keys)):
        if adds_up:
            done = add_to_count(frame, target, items_of(keys)[i], items_of(values)[i])
        else:
            done = put_entry(frame, target, items_of(keys)[i], items_of(values)[i])
        if has_failed(done):
            return give_up()
    return none()


cdef Value update(Frame* frame, Value target, Value source) noexcept:
    cdef bint is_merged = is_table(source) and not is_dict(target)
    cdef Value items
    cdef int64_t i
    if is_dict(target) and is_dict(source):
        return merge(frame, target, source, is_counter(target) and length(frame, target, absent()).word)
    if not (is_dict(target) or is_changeable_set(target)) or (is_merged and tag_of(target) != SET):
        return give_up()
    if is_merged:  # Python makes room for all of them at once, so their order differs from adding one by one.
        table_of(target).flavor = UNORDERED
    items = as_list(frame, source, boolean(is_merged))
    for i in range(0 if has_failed(items) else count_of(items)):
        if has_failed(update_with(frame, target, items_of(items)[i])):
            return give_up()
    return give_up() if has_failed(items) else none()


cdef Value clear(Frame* frame, Value target, Value _) noexcept:
    cdef Value keys
    cdef int64_t i
    if tag_of(target) == LIST:
        (<List*>target.word).count = 0
    elif is_python_list(target):
        return none() if cut_list(frame, target, 0, 0) else give_up()
    elif tag_of(target) == SET or is_dict(target):
        keys = list_entries(frame, target, 0)
        if has_failed(keys):
            return keys
        for i in range(count_of(keys)):
            if has_failed(take_entry(frame, target, items_of(keys)[i])):
                return give_up()
    else:
        return give_up()
    return none()


cdef Value copy(Frame* frame, Value source, Value _) noexcept:
    cdef Value made
    if tag_of(source) == LIST or is_python_list(source):
        made = as_list(frame, source, absent())
        return made if has_failed(made) else copy_sequence(frame, LIST, items_of(made), count_of(made))
    if is_changeable_set(source):
        made = new_set(frame, False)
    elif is_counter(source):
        made = new_counter(frame, absent(), absent())
    elif tag_of(source) == DICT or (tag_of(source) == OBJECT and type(<object><PyObject*>source.word) is dict):
        made = new_table(frame, integer(DICT), absent())
        if tag_of(source) == DICT and not has_failed(made):
            table_of(made).flavor, table_of(made).default = table_of(source).flavor, table_of(source).default
            table_of(made).factory = table_of(source).factory
    else:
        return by_method(frame, "copy", source, absent(), absent())
    return give_up() if has_failed(made) or has_failed(update(frame, made, source)) else made


cdef Value items_of_counter(Frame* frame, Value counter, Value part) noexcept:
    return list_entries(frame, counter, part.word) if is_counter(counter) else give_up()


cdef Value add_counters(Frame* frame, Value a, Value b) noexcept:
    # `a + b`, or with a true third argument `a += b`. Only the counts above zero stay.
    cdef Value keys, count, made = a if frame.third.word else copy(frame, a, absent())
    cdef int64_t i
    if not (is_counter(a) and is_counter(b)) or has_failed(made) or has_failed(merge(frame, made, b, True)):
        return give_up()
    keys = list_entries(frame, made, 0)
    for i in range(0 if has_failed(keys) else count_of(keys)):
        count = look_up(frame, made, items_of(keys)[i])
        if tag_of(count) != INT:
            return give_up()
        if <int64_t>count.word <= 0 and has_failed(take_entry(frame, made, items_of(keys)[i])):
            return give_up()
    return give_up() if has_failed(keys) else made


cdef Value as_set(Frame* frame, Value source) noexcept:
    cdef Value made = source if is_set(source) else new_set(frame, False)
    if is_set(source) or has_failed(made):
        return made
    return give_up() if has_failed(update(frame, made, source)) else made


cdef Value select(Frame* frame, Value made, Value source, Value other, bint are_in_other, bint is_ordered) noexcept:
    # Adds to `made` the items of `source` that are in `other`, or those that are not.
    cdef Value found, items = as_list(frame, source, boolean(not is_ordered))
    cdef int64_t i
    if has_failed(made) or has_failed(items) or has_failed(other):
        return give_up()
    for i in range(count_of(items)):
        found = look_up(frame, other, items_of(items)[i])
        if has_failed(found) or (
            (tag_of(found) != ABSENT) == are_in_other and has_failed(add(frame, made, items_of(items)[i]))
        ):
            return give_up()
    return made


cdef inline bint has_known_order(Value source) noexcept:
    return tag_of(source) != SET or table_of(source).flavor != UNORDERED


cdef inline size_t count_entries(Frame* frame, Value table) noexcept:
    return length(frame, table, absent()).word


cdef Value intersection(Frame* frame, Value a, Value b) noexcept:
    if not is_changeable_set(a):
        return by_method(frame, "intersection", a, b, absent())
    if is_set(b) and count_entries(frame, b) > count_entries(frame, a):
        a, b = b, a
    cdef bint is_ordered = has_known_order(b) and a.word != b.word
    return select(frame, new_set(frame, is_ordered), b, a, True, is_ordered)


cdef Value difference(Frame* frame, Value a, Value b) noexcept:
    if not is_changeable_set(a):
        return by_method(frame, "difference", a, b, absent())
    # In the other cases Python copies the set and takes items out.
    cdef bint is_ordered = is_set(b) and has_known_order(a) and count_entries(frame, a) // 4 <= count_entries(frame, b)
    return select(frame, new_set(frame, is_ordered), a, as_set(frame, b), False, is_ordered)


cdef Value union_of(Frame* frame, Value a, Value b) noexcept:
    if not is_changeable_set(a):
        return by_method(frame, "union", a, b, absent())
    cdef Value made = copy(frame, a, absent())
    return give_up() if has_failed(made) or has_failed(update(frame, made, b)) else made


cdef Value symmetric_difference(Frame* frame, Value a, Value b) noexcept:
    if not is_changeable_set(a):
        return by_method(frame, "symmetric_difference", a, b, absent())
    b = as_set(frame, b)
    cdef Value made = select(frame, new_set(frame, False), a, b, False, False)
    return made if has_failed(made) else select(frame, made, b, a, False, False)


cdef Value has_none(Frame* frame, Value source, Value other, bint in_other) noexcept:
    cdef Value found = select(frame, new_set(frame, False), source, other, in_other, False)
    return found if has_failed(found) else boolean(not table_of(found).count)


cdef Value isdisjoint(Frame* frame, Value a, Value b) noexcept:
    return has_none(frame, b, a, True) if is_set(a) else give_up()


cdef Value issubset(Frame* frame, Value a, Value b) noexcept:
    return has_none(frame, a, as_set(frame, b), False) if is_set(a) else give_up()


cdef Value issuperset(Frame* frame, Value a, Value b) noexcept:
    return has_none(frame, b, a, False) if is_set(a) else give_up()


cdef Value combine(Frame* frame, Value a, Value b) noexcept:
    # The third argument is the name in `operator` of `&`, `|`, `-` or `^`, or of one's form that assigns.
    cdef str name = <str><PyObject*>frame.third.word
    cdef bint are_sets = is_changeable_set(a) and is_set(b)
    cdef Value made
    if name == "ior":
        if are_sets or (is_dict(a) and is_dict(b) and not is_counter(a)):
            return give_up() if has_failed(update(frame, a, b)) else a
    elif name[0] == "i":
        made = difference(frame, a, b) if name == "isub" else intersection(frame, a, b)
        if name != "ixor" and are_sets and tag_of(a) == SET and not has_failed(made):
            spoil(<Copy**>&table_of(a).copies, True)
            table_of(a)[0] = table_of(made)[0]
            table_of(a).flavor = UNORDERED
            return a
    elif are_sets:
        if name == "and_" or name == "sub":
            return intersection(frame, a, b) if name == "and_" else difference(frame, a, b)
        return union_of(frame, a, b) if name == "or_" else symmetric_difference(frame, a, b)
    elif name == "or_" and tag_of(a) == DICT == tag_of(b) and not (table_of(a).flavor or table_of(b).flavor):
        made = copy(frame, a, absent())
        return give_up() if has_failed(made) or has_failed(update(frame, made, b)) else made
    else:
        return by_function(frame, name, a, b, absent())
    return give_up()


OPERATIONS = {
    "new_counter": <size_t>new_counter, "new_defaultdict": <size_t>new_defaultdict, "get": <size_t>get,
    "setdefault": <size_t>setdefault, "add": <size_t>add, "discard": <size_t>discard, "update": <size_t>update,
    "update_with": <size_t>update_with, "clear": <size_t>clear, "copy": <size_t>copy, "combine": <size_t>combine,
    "items_of_counter": <size_t>items_of_counter, "add_counters": <size_t>add_counters, "union": <size_t>union_of,
    "intersection": <size_t>intersection, "difference": <size_t>difference, "isdisjoint": <size_t>isdisjoint,
    "symmetric_difference": <size_t>symmetric_difference, "issubset": <size_t>issubset,
    "issuperset": <size_t>issuperset, "lose_order": <size_t>lose_order,
}
