"""Dicts and sets, and the reading of Python's own containers."""
from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from engine._core.base.kernels cimport mr_equal

from .bridge cimport failure, from_object, is_plain, to_object
from .comparing cimport UNSURE, equality, find_hash
from .journal cimport Copy, Draft, Journal, Mirror, Mirrors, bucket_of, draft_of, is_outdated, mirror_of, spoil
from .tagged cimport (
    ABSENT, DICT, LIST, NONE, OBJECT, SET, TUPLE, UNORDERED, Entry, Frame, List, Table, Value, absent, allocate,
    copy_sequence, count_of, give_up, has_failed, integer, is_nan, is_text, items_of, make, new_sequence, none, push,
    size_of, tag_of, text_of,
)

from collections import Counter, OrderedDict, defaultdict

cdef object COUNTER = Counter, DEFAULTDICT = defaultdict, ORDERED_DICT = OrderedDict


cdef bint is_python_table(object source) noexcept:
    kind = type(source)
    return kind is dict or kind is set or kind is COUNTER or kind is DEFAULTDICT or kind is frozenset or (
        kind is ORDERED_DICT
    )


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
    table.entries, table.used, table.latest = entries, used, NULL
    return True


cdef Value new_table(Frame* frame, Value tag, Value _) noexcept:
    cdef Table* table = <Table*>allocate(frame, sizeof(Table))
    if table == NULL:
        return give_up()
    table.used = table.count = table.flavor = 0
    table.copies, table.factory, table.default = NULL, NULL, absent()
    return make(tag.word, <uint64_t>table) if resize(frame, table, 32) else give_up()


cdef inline int same_key(Value a, Value b) noexcept:
    if a.head == b.head and is_text(a):
        return a.word == b.word or mr_equal(text_of(a), text_of(b), size_of(a)) != 0
    return equality(a, b, 0)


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
            same = same_key(entry.key, key)
            if same:
                return NULL if same == UNSURE else &table.slots[slot]
        slot = (slot + 1) & table.mask
    return &table.slots[slot]


cdef inline Entry* search(Table* table, Value key, bint* is_sure) noexcept:
    cdef uint64_t key_hash
    cdef uint32_t* slot = slot_for(table, key, &key_hash)
    is_sure[0] = slot != NULL
    table.latest = &table.entries[slot[0] - 1] if slot != NULL and slot[0] else NULL
    return table.latest


cdef inline bint is_latest(Table* table, Value key) noexcept:
    # A store mostly follows a look-up of its key, as in `counts[word] += 1`.
    return table.latest != NULL and same_key(table.latest.key, key) == 1


cdef Entry* find_entry(Table* table, Value key, bint* is_sure) noexcept:
    is_sure[0] = True
    return table.latest if is_latest(table, key) else search(table, key, is_sure)


cdef Entry* entry_for(Frame* frame, Table* table, Value key) noexcept:
    cdef uint64_t key_hash
    cdef uint32_t* slot
    cdef Entry* entry
    if is_latest(table, key):
        spoil(<Copy**>&table.copies, False)
        return table.latest
    if 2 * table.used > table.mask:
        if not resize(frame, table, (2 if 4 * table.count > table.mask else 1) * (table.mask + 1)):
            return NULL
    slot = slot_for(table, key, &key_hash)
    if slot == NULL:
        return NULL
    spoil(<Copy**>&table.copies, not slot[0])
    if not slot[0]:
        entry = &table.entries[table.used]
        entry.key, entry.value, entry.hash = key, absent(), key_hash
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
    cdef bint is_sure
    cdef Entry* entry = search(table, key, &is_sure)
    if entry == NULL:
        return absent() if is_sure else give_up()
    spoil(<Copy**>&table.copies, True)
    table.count -= 1
    entry.key, table.latest = absent(), NULL
    if tag_of(source) == SET:
        table.flavor = UNORDERED
    return entry.value


cdef inline Value value_in(Table* table, Value key) noexcept:
    cdef bint is_sure = True
    cdef Entry* entry = NULL if table == NULL else search(table, key, &is_sure)
    return entry.value if entry != NULL else absent() if is_sure else give_up()


cdef void forget_mirrors(Mirrors* mirrors) noexcept:
    cdef size_t i
    mirrors.count, mirrors.replaced = mirrors.of_constants, 0
    for i in range(mirrors.count):
        mirrors.each[i] = Mirror(mirrors.each[i].original, NULL, 0, False, False)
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
    cdef PyObject* found
    try:
        if is_nan(key) or not (is_plain(original) if is_list else is_python_table(original)):
            return give_up()
        if mirror != NULL and mirror.table == NULL and mirror.lookups < NEVER:
            mirror.lookups += 1 + (len(original) // 4 if is_list else 0)
            if <size_t>len(original) < mirror.lookups:
                mirror.table, mirror.lookups = copy_table(frame, <Mirrors*>frame.mirrors, original), NEVER
        if not isinstance(original, dict):
            return none() if to_object(key) in original else absent()
        found = PyDict_GetItemWithError(original, to_object(key))
        return absent() if found == NULL else from_object(frame, <object>found)
    except BaseException as error:
        return failure(frame, error)


cdef Value look_up_original(Frame* frame, PyObject* original, Value key) noexcept:
    cdef Mirror* mirror = mirror_of(frame, original)
    cdef Value found
    if mirror != NULL and mirror.table != NULL:
        found = value_in(mirror.table, key)
        if mirror.is_ahead if has_failed(found) else tag_of(found) != ABSENT or not mirror.is_partial:
            return found
    return look_up_in_python(frame, mirror, <object>original, key)


cdef Value look_up(Frame* frame, Value source, Value key) noexcept:
    # A list that has been changed is not for this.
    cdef Draft* draft
    cdef Value found
    if tag_of(source) != OBJECT:
        return value_in(<Table*>source.word, key)
    draft = draft_of(frame, <void*>source.word)
    if draft != NULL and draft.is_changed:
        found = value_in(draft.stored, key)
        if tag_of(found) != ABSENT:
            return found
        found = value_in(draft.removed, key)
        if tag_of(found) != ABSENT:
            return found if has_failed(found) else absent()
    return look_up_original(frame, <PyObject*>source.word, key)


cdef Draft* draft_for(Frame* frame, object original) noexcept:
    cdef Journal* journal = <Journal*>frame.journal
    cdef Draft* draft = draft_of(frame, <PyObject*>original)
    cdef Draft** bucket
    if draft != NULL or journal == NULL:
        return draft
    draft, bucket = <Draft*>allocate(frame, sizeof(Draft)), bucket_of(journal, <PyObject*>original)
    if draft != NULL:
        memset(draft, 0, sizeof(Draft))
        draft.original, draft.count = <PyObject*>original, len(original)
        draft.in_bucket, draft.earlier = bucket[0], journal.drafts
        bucket[0] = journal.drafts = draft
    return draft


cdef Value watched(Frame* frame, Value items, bint has_values, Copy** copies) noexcept:
    cdef Copy* copy = <Copy*>allocate(frame, sizeof(Copy))
    if copy == NULL:
        return give_up()
    copy.items, copy.has_values, copy.next = <List*>items.word, has_values, copies[0]
    copies[0] = copy
    return items


cdef Value watched_in_python(Frame* frame, Value items, bint has_values, object original) noexcept:
    cdef Draft* draft = draft_for(frame, original)
    if draft == NULL:
        return items if frame.journal == NULL else give_up()
    return watched(frame, items, has_values, &draft.copies)


cdef Value item_of_python_list(Frame* frame, list original, int64_t place) noexcept:
    cdef Draft* draft = draft_of(frame, <PyObject*>original)
    cdef Value found
    if draft != NULL:
        place += draft.skipped
        found = value_in(draft.stored, integer(place))
        if tag_of(found) != ABSENT:
            return found
    return from_object(frame, original[place]) if place < len(original) else give_up()


cdef Value list_python_items(Frame* frame, list original) noexcept:
    cdef Draft* draft = draft_of(frame, <PyObject*>original)
    cdef Value made = new_sequence(frame, LIST, len(original) if draft == NULL else draft.count)
    cdef int64_t i
    if has_failed(made):
        return made
    frame.python_calls += count_of(made) // 16
    for i in range(count_of(made)):
        items_of(made)[i] = item_of_python_list(frame, original, i)
        if has_failed(items_of(made)[i]):
            return give_up()
    return watched_in_python(frame, made, True, original)


cdef inline bint push_part(Frame* frame, Value made, Value key, Value value, int part) noexcept:
    cdef Value[2] both = [key, value]
    cdef Value item = copy_sequence(frame, TUPLE, both, 2) if part == 2 else both[part]
    return not (has_failed(key) or has_failed(value) or has_failed(item)) and push(frame, made, item)


cdef Value list_changed_entries(Frame* frame, Value made, object original, int part) noexcept:
    # The keys that kept their places come first, and then the new ones.
    cdef Draft* draft = draft_for(frame, original)
    cdef Value key, source = make(OBJECT, <uint64_t><PyObject*>original)
    cdef Entry* entry
    cdef size_t i
    if draft == NULL or not isinstance(original, dict):
        return give_up()
    for each in original:
        key = from_object(frame, each)
        if tag_of(value_in(draft.removed, key)) != NONE:
            if has_failed(key) or not push_part(frame, made, key, look_up(frame, source, key), part):
                return give_up()
    for i in range(0 if draft.stored == NULL else draft.stored.used):
        entry = &draft.stored.entries[i]
        if tag_of(entry.key) != ABSENT:
            key = look_up_original(frame, draft.original, entry.key)
            if has_failed(key):
                return give_up()
            if tag_of(key) == ABSENT or tag_of(value_in(draft.removed, entry.key)) != ABSENT:
                if not push_part(frame, made, entry.key, entry.value, part):
                    return give_up()
    return watched(frame, made, part != 0, &draft.copies)


cdef Value list_python_entries(Frame* frame, object original, int part) noexcept:
    cdef Value made = new_sequence(frame, LIST, 0)
    cdef Value item
    if has_failed(made) or not is_python_table(original) or (part and not isinstance(original, dict)):
        return give_up()
    frame.python_calls += len(original) // 16
    if is_outdated(frame, <PyObject*>original):
        return list_changed_entries(frame, made, original, part)
    for each in original.items() if part == 2 else original.values() if part else original:
        item = from_object(frame, each)
        if has_failed(item) or not push(frame, made, item):
            return give_up()
    return watched_in_python(frame, made, part != 0, original)


cdef Value list_entries(Frame* frame, Value source, int part) noexcept:
    # A native set's items come in the order in which they were added.
    if tag_of(source) == OBJECT:
        return list_python_entries(frame, <object><PyObject*>source.word, part)
    cdef Table* table = <Table*>source.word
    cdef Value made = new_sequence(frame, LIST, table.count)
    cdef Value* place
    cdef Entry* entry
    cdef size_t i
    if has_failed(made):
        return made
    place = items_of(made)
    for i in range(table.used):
        entry = &table.entries[i]
        if tag_of(entry.key) != ABSENT:
            place[0] = copy_sequence(frame, TUPLE, &entry.key, 2) if part == 2 else entry.value if part else entry.key
            if has_failed(place[0]):
                return give_up()
            place += 1
    return watched(frame, made, part != 0, <Copy**>&table.copies)


cdef Value view(Frame* frame, Value table, Value part) noexcept:
    return list_entries(frame, table, part.word) if is_dict(table) else give_up()


OPERATIONS = {"new_table": <size_t>new_table, "view": <size_t>view}
