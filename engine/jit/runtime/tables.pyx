"""Dicts and sets."""
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from .bridge cimport by_method, failure, from_object, is_plain, to_object
from .comparing cimport UNSURE, equality, find_hash
from .tagged cimport (
    ABSENT, DICT, LIST, OBJECT, SET, TUPLE, Entry, Frame, List, Table, Value, absent, allocate, copy_sequence,
    give_up, has_failed, integer, is_nan, items_of, make, new_sequence, none, push, tag_of,
)

from collections import Counter, OrderedDict, defaultdict

cdef tuple DICT_TYPES = (dict, defaultdict, Counter, OrderedDict)
cdef object MISSING = object()
cdef size_t NEVER = <size_t>1 << 62


cdef struct Copy:
    # A list of a dict's entries that a loop is reading. A change of the dict spoils it, and the loop then gives up.
    List* items
    bint has_values
    Copy* next


cdef bint is_python_table(object source) noexcept:
    return type(source) is set or type(source) is frozenset or type(source) in DICT_TYPES


cdef bint resize(Frame* frame, Table* table, size_t slot_count) noexcept:
    cdef Entry* entries = <Entry*>allocate(frame, slot_count // 2 * sizeof(Entry) + slot_count * sizeof(uint32_t))
    cdef size_t i, slot, used = 0
    if entries == NULL:
        return False
    table.slots, table.mask = <uint32_t*>(entries + slot_count // 2), slot_count - 1
    memset(table.slots, 0, slot_count * sizeof(uint32_t))
    for i in range(table.used):
        if tag_of(table.entries[i].key) != ABSENT:
            entries[used] = table.entries[i]
            slot = entries[used].hash & table.mask
            while table.slots[slot]:
                slot = (slot + 1) & table.mask
            used += 1
            table.slots[slot] = used
    table.entries, table.used = entries, used
    return True


cdef Value new_table(Frame* frame, Value tag, Value _) noexcept:
    cdef Table* table = <Table*>allocate(frame, sizeof(Table))
    if table == NULL:
        return give_up()
    memset(table, 0, sizeof(Table))
    return make(tag.word, <uint64_t>table) if resize(frame, table, 16) else give_up()


cdef inline uint32_t* slot_for(Table* table, Value key, uint64_t* key_hash) noexcept:
    # The key's slot, or the empty one where it belongs. NULL if only Python can tell.
    cdef size_t slot
    cdef Entry* entry
    cdef int same
    if not find_hash(key, key_hash, 0):
        return NULL
    slot = key_hash[0] & table.mask
    while table.slots[slot]:
        entry = &table.entries[table.slots[slot] - 1]
        if entry.hash == key_hash[0] and tag_of(entry.key) != ABSENT:
            same = equality(entry.key, key, 0)
            if same:
                return NULL if same == UNSURE else &table.slots[slot]
        slot = (slot + 1) & table.mask
    return &table.slots[slot]


cdef inline void spoil_copies(Table* table, bint keys_changed) noexcept:
    cdef Copy* copy = <Copy*>table.copies
    while copy != NULL:
        if keys_changed or copy.has_values:
            copy.items.count = -1
        copy = copy.next
    if keys_changed:
        table.copies = NULL


cdef Entry* entry_for(Frame* frame, Table* table, Value key) noexcept:
    cdef uint64_t key_hash
    cdef uint32_t* slot
    if 2 * table.used > table.mask and not resize(frame, table, 2 * (table.mask + 1)):
        return NULL
    slot = slot_for(table, key, &key_hash)
    if slot == NULL:
        return NULL
    spoil_copies(table, not slot[0])
    if not slot[0]:
        table.entries[table.used].key, table.entries[table.used].value = key, absent()
        table.entries[table.used].hash = key_hash
        table.used += 1
        table.count += 1
        slot[0] = table.used
    return &table.entries[slot[0] - 1]


cdef Value store(Frame* frame, Value table, Value key, Value value) noexcept:
    cdef Entry* entry = entry_for(frame, <Table*>table.word, key)
    if entry == NULL:
        return give_up()
    entry.value = value
    return none()


cdef Value remove(Frame* frame, Value source, Value key) noexcept:
    cdef Table* table = <Table*>source.word
    cdef uint64_t key_hash
    cdef uint32_t* slot = slot_for(table, key, &key_hash)
    if slot == NULL:
        return give_up()
    if not slot[0]:
        return absent()
    spoil_copies(table, True)
    table.count -= 1
    table.entries[slot[0] - 1].key = absent()
    return table.entries[slot[0] - 1].value


cdef void forget_mirrors(Mirrors* mirrors) noexcept:
    cdef size_t i
    for i in range(mirrors.count):
        mirrors.each[i].table, mirrors.each[i].lookups = NULL, 0
    mirrors.top = mirrors.memory.data
    if <list>mirrors.kept:
        (<list>mirrors.kept).clear()


cdef Table* copy_table(Frame* frame, Mirrors* mirrors, object original) except? NULL:
    cdef Frame lasting = frame[0]
    cdef Value table, key, value = none()
    lasting.top, lasting.end = mirrors.top, mirrors.memory.data + mirrors.memory.capacity
    lasting.kept = mirrors.kept
    table = new_table(&lasting, integer(DICT), absent())
    cdef size_t slot_count = 16
    while slot_count < 2 * <size_t>len(original) + 2:
        slot_count *= 2
    if has_failed(table) or not resize(&lasting, <Table*>table.word, slot_count):
        return NULL
    for each in original:
        key = from_object(&lasting, each)
        if isinstance(original, dict):
            value = from_object(&lasting, original[each])
        if has_failed(value) or has_failed(store(&lasting, table, key, value)):
            return NULL
    mirrors.top = lasting.top
    return <Table*>table.word


cdef Value look_up_in_python(Frame* frame, Mirror* mirror, object original, Value key) noexcept:
    cdef bint is_list = type(original) is list  # Looking through a list costs a good part of copying it.
    try:
        if is_nan(key) or not (is_plain(original) if is_list else is_python_table(original)):
            return give_up()
        if mirror != NULL:
            mirror.lookups += 1 + (len(original) // 4 if is_list else 0)
            if <size_t>len(original) < mirror.lookups < NEVER:
                mirror.table, mirror.lookups = copy_table(frame, <Mirrors*>frame.mirrors, original), NEVER
        if not isinstance(original, dict):
            return none() if to_object(key) in original else absent()
        found = original.get(to_object(key), MISSING)
        return absent() if found is MISSING else from_object(frame, found)
    except BaseException as error:
        return failure(frame, error)


cdef Value look_up(Frame* frame, Value source, Value key) noexcept:
    cdef Mirrors* mirrors = <Mirrors*>frame.mirrors
    cdef Mirror* mirror = NULL
    cdef Table* table = <Table*>source.word
    cdef uint32_t* slot
    cdef uint64_t key_hash
    cdef size_t i
    if tag_of(source) == OBJECT:
        for i in range(mirrors.count):
            if mirrors.each[i].original == <PyObject*>source.word:
                mirror = &mirrors.each[i]
        table = NULL if mirror == NULL else mirror.table
    slot = NULL if table == NULL else slot_for(table, key, &key_hash)
    if slot != NULL:
        return table.entries[slot[0] - 1].value if slot[0] else absent()
    if tag_of(source) != OBJECT:
        return give_up()
    return look_up_in_python(frame, mirror, <object><PyObject*>source.word, key)


cdef Value list_python_entries(Frame* frame, object original, int part) noexcept:
    cdef Value made = new_sequence(frame, LIST, 0)
    cdef Value item
    if has_failed(made) or not is_python_table(original) or (part and not isinstance(original, dict)):
        return give_up()
    for each in original.items() if part == 2 else original.values() if part else original:
        item = from_object(frame, each)
        if has_failed(item) or not push(frame, made, item):
            return give_up()
    return made


cdef Value list_entries(Frame* frame, Value source, int part) noexcept:
    if tag_of(source) == OBJECT:
        return list_python_entries(frame, <object><PyObject*>source.word, part)
    cdef Table* table = <Table*>source.word
    cdef Value made = new_sequence(frame, LIST, table.count)
    cdef Copy* copy = <Copy*>allocate(frame, sizeof(Copy))
    cdef Value* place
    cdef Entry* entry
    cdef size_t i
    if has_failed(made) or copy == NULL:
        return give_up()
    place = items_of(made)
    for i in range(table.used):
        entry = &table.entries[i]
        if tag_of(entry.key) != ABSENT:
            place[0] = copy_sequence(frame, TUPLE, &entry.key, 2) if part == 2 else entry.value if part else entry.key
            if has_failed(place[0]):
                return give_up()
            place += 1
    copy.items, copy.has_values, copy.next = <List*>made.word, part != 0, <Copy*>table.copies
    table.copies = copy
    return made


cdef inline bint is_dict(Value value) noexcept:
    return tag_of(value) == DICT or (tag_of(value) == OBJECT and isinstance(<object><PyObject*>value.word, dict))


cdef Value view(Frame* frame, Value table, Value part) noexcept:
    return list_entries(frame, table, part.word) if is_dict(table) else give_up()


cdef Value get(Frame* frame, Value table, Value key) noexcept:
    cdef Value found, default = frame.third
    if not is_dict(table):
        return by_method(frame, "get", table, key, default)
    found = look_up(frame, table, key)
    return found if tag_of(found) != ABSENT else none() if tag_of(default) == ABSENT else default


cdef Value setdefault(Frame* frame, Value table, Value key) noexcept:
    cdef Entry* entry = entry_for(frame, <Table*>table.word, key) if tag_of(table) == DICT else NULL
    if entry == NULL:
        return give_up()
    if tag_of(entry.value) == ABSENT:
        entry.value = frame.third
    return entry.value


cdef Value add(Frame* frame, Value table, Value key) noexcept:
    return store(frame, table, key, none()) if tag_of(table) == SET else give_up()


cdef Value discard(Frame* frame, Value table, Value key) noexcept:
    return none() if tag_of(table) == SET and not has_failed(remove(frame, table, key)) else give_up()


OPERATIONS = {
    "new_table": <size_t>new_table, "view": <size_t>view, "get": <size_t>get, "setdefault": <size_t>setdefault,
    "add": <size_t>add, "discard": <size_t>discard,
}
