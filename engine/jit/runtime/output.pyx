"""Encodes what compiled code yields, and decodes the stored pairs that it is given."""
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cimport engine._core.codec.keys as keys
cimport engine._core.codec.times as times
cimport engine._core.codec.values as stored
from engine._core.base.kernels cimport mr_load64, mr_store32
from engine._core.base.memory cimport Buffer, append_byte, at_hand
from engine._core.codec.containers cimport FEW_ITEMS, SET as STORED_SET

from .bridge cimport failure, from_object, to_object
from .moments cimport from_time, to_time
from .set_order cimport put_in_python_order
from .tables cimport list_entries, look_up, new_table, store
from .tagged cimport (
    ABSENT, BOOL, BYTES, DATE, DATETIME, DICT, FLOAT, INT, LIST, MAX_DEPTH, NARROW, NONE, OBJECT, SET, STR, TUPLE,
    ZONED, Frame, Table, Value, absent, allocate, boolean, count_of, float_of, give_up, has_failed, integer, is_int,
    is_sequence, is_text, is_time, items_of, make, new_sequence, none, real, size_of, sized, tag_of, text_of,
)

cdef enum:
    ITEM_ROOM = 16  # For any value or key, besides the bytes of a text.
    MAX_AMOUNT = 1 << 30  # Of one increment, so that a block's total cannot overflow.


cdef enum Holding:
    # Which lists, dicts and sets a value may have in it; see containers.pxd.
    NO_CONTAINERS
    FEW_CONTAINERS  # None within a long one.
    ANY_CONTAINERS


cdef inline size_t room_for_item(Value value) noexcept:
    return ITEM_ROOM + 2 * size_of(value) if is_text(value) else ITEM_ROOM


cdef inline bint put_scalar(Buffer* out, Value value) noexcept:
    cdef int tag = tag_of(value)
    if tag == INT:
        stored.put_int(out, <int64_t>value.word)
    elif tag == STR or tag == BYTES:
        stored.put_header(out, stored.STR if tag == STR else stored.BYTES, size_of(value))
        stored.append_padded(out, text_of(value), size_of(value))
    elif tag == FLOAT:
        stored.put_float(out, float_of(value))
    elif tag == NONE:
        append_byte(out, stored.NONE)
    elif tag == BOOL:
        append_byte(out, stored.TRUE if value.word else stored.FALSE)
    else:
        return False
    return True


cdef uint8_t* put_value(
    Frame* frame, uint8_t* to, const uint8_t* end, Value value, Holding holding, int depth
) noexcept:
    # Returns the position after the value; NULL if it does not fit or holds more than it may.
    cdef Buffer out = at_hand(to)
    cdef const Value* items
    cdef int64_t i
    if room_for_item(value) > <size_t>(end - to) or depth > MAX_DEPTH:
        return NULL
    if put_scalar(&out, value):
        return to + out.size
    if tag_of(value) != TUPLE:
        if is_time(value):
            return put_time(to, value)
        if holding == NO_CONTAINERS or not LIST <= tag_of(value) <= SET:
            return NULL
        if tag_of(value) == SET:
            return put_set(frame, to, end, value, depth)
        if holding == FEW_CONTAINERS and is_long(value):
            holding = NO_CONTAINERS
        if tag_of(value) == DICT:
            if (<const Table*>value.word).flavor:
                return NULL
            return put_dict(frame, to, end, <const Table*>value.word, holding, depth)
    stored.put_header(&out, stored.TUPLE if tag_of(value) == TUPLE else stored.LIST, count_of(value))
    to, items = to + out.size, items_of(value)
    for i in range(count_of(value)):
        if tag_of(items[i]) == INT and end - to >= ITEM_ROOM:
            out = at_hand(to)
            stored.put_int(&out, <int64_t>items[i].word)
            to += out.size
        else:
            to = put_value(frame, to, end, items[i], holding, depth + 1)
            if to == NULL:
                break
    return to


cdef uint8_t* put_time(uint8_t* to, Value time) noexcept:
    cdef Buffer out = at_hand(to)
    if tag_of(time) == DATE or tag_of(time) == DATETIME:
        stored.put_word(&out, stored.DATE if tag_of(time) == DATE else stored.DATETIME, time.word)
        return to + out.size
    stored.put_header(&out, times.ZONED if tag_of(time) == ZONED else times.TIMEDELTA, times.TIME_BYTES)
    return times.store_time(to + out.size, to_time(time))


cdef uint8_t* put_dict(
    Frame* frame, uint8_t* to, const uint8_t* end, const Table* table, Holding holding, int depth
) noexcept:
    cdef Buffer out = at_hand(to)
    cdef size_t i
    stored.put_header(&out, stored.DICT, table.count)
    to += out.size
    for i in range(table.used):
        if to != NULL and tag_of(table.entries[i].key) != ABSENT:
            to = put_value(frame, to, end, table.entries[i].key, holding, depth + 1)
            to = to if to == NULL else put_value(frame, to, end, table.entries[i].value, holding, depth + 1)
    return to


cdef uint8_t* put_set(Frame* frame, uint8_t* to, const uint8_t* end, Value members, int depth) noexcept:
    cdef Value items = list_entries(frame, members, 0)
    cdef Buffer out = at_hand(to)
    cdef size_t start = stored.open_body(&out, STORED_SET)
    cdef int64_t i
    if has_failed(items):
        return NULL
    if count_of(items) > 1 and ((<const Table*>members.word).flavor or not put_in_python_order(frame, items)):
        return NULL
    to += start
    for i in range(count_of(items)):
        to = put_value(frame, to, end, items_of(items)[i], NO_CONTAINERS, depth + 1)
        if to == NULL or end - to < ITEM_ROOM:
            return NULL
    out.size = to - out.data
    stored.close_body(&out, start, out.size - start)
    return out.data + out.size


cdef inline bint is_long(Value value) noexcept:
    # A Counter or a defaultdict counts as long, since it is pickled whole.
    if tag_of(value) == DICT:
        return (<const Table*>value.word).count > FEW_ITEMS or (<const Table*>value.word).flavor
    return tag_of(value) == LIST and count_of(value) > FEW_ITEMS


cdef inline bint is_iso_calendar(object source) noexcept:
    # The class has no public name. Its instances are stored as plain tuples.
    return isinstance(source, tuple) and type(source).__name__ == "IsoCalendarDate"


cdef bint is_spoiled(Frame* frame, Value value, Value seen, int depth) noexcept:
    # Whether its stored form may lack something. A long list or dict may hold one container twice, which only pickle
    # keeps so; within one, `seen` is a SET of the addresses so far. A list's text names an IsoCalendarDate in it.
    cdef const Table* table = <const Table*>value.word
    cdef int64_t i
    if not TUPLE <= tag_of(value) <= SET:
        return depth and tag_of(value) == OBJECT and is_iso_calendar(<object><PyObject*>value.word)
    if tag_of(seen) == ABSENT and is_long(value):
        seen = new_table(frame, integer(SET), absent())
    if has_failed(seen) or depth > MAX_DEPTH:
        return True
    if tag_of(seen) != ABSENT and tag_of(value) != TUPLE:
        if tag_of(look_up(frame, seen, integer(value.word))) != ABSENT:
            return True
        if has_failed(store(frame, seen, integer(value.word), none())):
            return True
    if tag_of(value) == SET:
        return False
    for i in range(count_of(value) if is_sequence(value) else <int64_t>table.used):
        if is_sequence(value) or tag_of(table.entries[i].key) != ABSENT:
            if is_spoiled(frame, items_of(value)[i] if is_sequence(value) else table.entries[i].value, seen, depth + 1):
                return True
    return False


cdef inline uint8_t* put_plain_key(uint8_t* to, const uint8_t* end, Value key) noexcept:
    # Like put_value(), for an int, a text or a flat tuple of these, which never need a spelling.
    cdef Buffer out = at_hand(to)
    cdef const Value* items = <const Value*>key.word
    cdef size_t i
    if room_for_item(key) > <size_t>(end - to):
        return NULL
    if is_text(key):
        return to + keys.put_text_key(
            &out, keys.KEY_STR if tag_of(key) == STR else keys.KEY_BYTES, text_of(key), size_of(key)
        )
    if tag_of(key) == INT:
        return put_int_key(to, key)
    if tag_of(key) != TUPLE:
        return NULL
    to[0] = keys.KEY_TUPLE
    to += 1
    for i in range(size_of(key)):
        if room_for_item(items[i]) > <size_t>(end - to):
            return NULL
        if tag_of(items[i]) == INT:
            to = put_int_key(to, items[i])
        elif tag_of(items[i]) == STR:
            to = put_nested_text(to, items[i])
        else:
            return NULL
    to[0] = 0
    return to + 1


cdef inline uint8_t* put_int_key(uint8_t* to, Value key) noexcept:
    cdef Buffer out = at_hand(to)
    if <uint64_t>key.word < keys.SMALL_INTS:
        keys.put_int_key(&out, key.word)
        return to + out.size
    return put_large_int_key(to, key)


cdef uint8_t* put_large_int_key(uint8_t* to, Value key) noexcept:
    # This is apart so that the usual case keeps its Buffer in registers.
    cdef Buffer out = at_hand(to)
    keys.put_int_key(&out, <int64_t>key.word)
    return to + out.size


cdef uint8_t* put_nested_text(uint8_t* to, Value text) noexcept:
    cdef Buffer out = at_hand(to)
    keys.put_nested_bytes(&out, keys.KEY_STR, text_of(text), size_of(text))
    return to + out.size


cdef uint8_t* put_other(Frame* frame, uint8_t* to, Value value, size_t* key_size) noexcept:
    # Any value that the quick ways refuse; or with `key_size`, any key, followed by its spelling.
    cdef Output* output = <Output*>frame.output
    cdef const uint8_t* end = output.data + output.capacity
    cdef Buffer* scratch = &output.scratch
    cdef uint8_t* after
    if key_size == NULL:
        if is_spoiled(frame, value, absent(), 0):
            return NULL
        after = put_value(frame, to, end, value, ANY_CONTAINERS, 0)
        if after != NULL:
            return after
    scratch.size = 0
    try:
        if key_size == NULL:
            frame.python_calls += 1
            stored.encode_value(scratch, to_object(value), stored.AS_VALUE)
        else:
            if put_value(frame, to, end, value, NO_CONTAINERS, 0) == NULL:
                frame.python_calls += 1
                stored.encode_value(scratch, to_object(value), stored.AS_KEY)
                if scratch.size > <size_t>(end - to):
                    return NULL
                memcpy(to, scratch.data, scratch.size)
                scratch.size = 0
            key_size[0] = keys.put_value_as_key(scratch, to)
    except BaseException as error:
        failure(frame, error)
        return NULL
    if scratch.size > <size_t>(end - to):
        return NULL
    memcpy(to, scratch.data, scratch.size)
    return to + scratch.size


cdef inline uint8_t* put_summand(uint8_t* to, Value number) noexcept:
    cdef Buffer out = at_hand(to)
    if number.head == INT and <int64_t>number.word == <int32_t>number.word:
        # The shorter form of small integers would cost a branch that cannot be foreseen, here and in the table.
        to[0] = stored.INT32
        mr_store32(to + 1, number.word)
        return to + 5
    return to + out.size if tag_of(number) <= FLOAT and put_scalar(&out, number) else NULL


cdef inline uint8_t* put_summands(uint8_t* to, const uint8_t* end, Value value) noexcept:
    # Like put_value(), for a number or a short tuple of numbers.
    cdef size_t i, count = size_of(value)
    if ITEM_ROOM * (count + 1) > <size_t>(end - to):
        return NULL
    if tag_of(value) != TUPLE:
        return put_summand(to, value)
    if not 0 < count < 128:
        return NULL
    to[0], to[1] = stored.TUPLE, count
    to += 2
    for i in range(count):
        to = put_summand(to, (<const Value*>value.word)[i])
        if to == NULL:
            break
    return to


cdef Value emit(Frame* frame, Value key, Value value) noexcept:
    cdef Output* output = <Output*>frame.output
    cdef uint8_t* start = output.data + output.size
    cdef const uint8_t* end = output.data + output.capacity
    cdef uint8_t* value_start = put_plain_key(start, end, key)
    cdef uint8_t* after
    cdef size_t spelled_size, key_size = value_start - start
    if value_start == NULL:
        value_start = put_other(frame, start, key, &spelled_size)
        key_size = spelled_size
    if value_start == NULL or output.count == output.max_pairs:
        return give_up()
    if value.head == INT and value.word == 1 and value_start < end:
        value_start[0], after = 1, value_start + 1
    elif output.only_numbers:
        after = put_summands(value_start, end, value)
        if after == NULL:
            return give_up()
    else:
        after = put_value(frame, value_start, end, value, FEW_CONTAINERS, 0)
        if after == NULL:
            after = put_other(frame, value_start, value, NULL)
            if after == NULL:
                return give_up()
    output.pairs[output.count] = Pair(output.size, key_size, value_start - start - key_size, after - value_start)
    output.count += 1
    output.size = after - output.data
    return none()


cdef bint object_survives_storing(object source, int depth) noexcept:
    if not isinstance(source, tuple):
        return not isinstance(source, (list, dict, set, frozenset))
    if depth > MAX_DEPTH or is_iso_calendar(source):
        return False
    for item in tuple.__iter__(source):
        if not object_survives_storing(item, depth + 1):
            return False
    return True


cdef bint survives_storing(Value value, int depth) noexcept:
    # Whether Python code could not tell it from its decoded copy. A set's copy may iterate in another order, that of an
    # IsoCalendarDate is a plain tuple, and that of a container which outlasts the record misses its later changes.
    cdef const Table* table = <const Table*>value.word
    cdef int64_t i
    if tag_of(value) == OBJECT:
        return object_survives_storing(<object><PyObject*>value.word, depth)
    if tag_of(value) == SET:
        return table.count < 2
    if not TUPLE <= tag_of(value) <= DICT:
        return True
    if depth > MAX_DEPTH:
        return False
    for i in range(count_of(value) if is_sequence(value) else <int64_t>table.used):
        if not survives_storing(items_of(value)[i] if is_sequence(value) else table.entries[i].value, depth + 1):
            return False
    return True


cdef Value emit_if_unchanged(Frame* frame, Value key, Value value) noexcept:
    # It stands in for emit() where storing a pair must not change it.
    return emit(frame, key, value) if survives_storing(key, 0) and survives_storing(value, 0) else give_up()


cdef Value new_count(Frame* frame, Output* output, Value names) noexcept:
    # Adds a counter whose names outlast the record, and returns the address of its Count.
    cdef Count* count = <Count*>allocate(&output.lasting, sizeof(Count))
    cdef Value key, address = make(INT, <uint64_t>count)
    try:
        if count == NULL or output.counts.count >= MAX_COUNTERS or not (<object>output.may_count)():
            return give_up()
        key = from_object(&output.lasting, to_object(names))
    except BaseException as error:
        return failure(frame, error)
    count.total, count.is_touched = 0, False
    if has_failed(key) or has_failed(store(&output.lasting, make(DICT, <uint64_t>output.counts), key, address)):
        return give_up()
    return address


cdef Value increment(Frame* frame, Value names, Value amount) noexcept:
    # `names` is the tuple of a counter's group and its name.
    cdef Output* output = <Output*>frame.output
    cdef Increment* noted = <Increment*>allocate(frame, sizeof(Increment))
    cdef Value address
    if noted == NULL or not (is_int(amount) and -MAX_AMOUNT < <int64_t>amount.word < MAX_AMOUNT):
        return give_up()
    if tag_of(items_of(names)[0]) != STR or tag_of(items_of(names)[1]) != STR:
        return give_up()
    address = look_up(frame, make(DICT, <uint64_t>output.counts), names)
    if tag_of(address) == ABSENT:
        address = new_count(frame, output, names)
    if has_failed(address):
        return give_up()
    noted.count, noted.amount, noted.earlier = <Count*>address.word, amount.word, output.increments
    output.increments, frame.has_effects = noted, True
    return none()


cdef Value write(Frame* frame, Value arguments, Value may_be_caught) noexcept:
    # A write that fails sends its record back, which repeats the writes before it. That does no harm if the failure
    # ends the job, so only where a handler might catch it must a write be the record's first.
    cdef list writes = <list>(<Output*>frame.output).writes
    if (may_be_caught.word and writes) or <size_t>len(writes) >= (<Output*>frame.output).max_pairs:
        return give_up()
    frame.python_calls += 1
    frame.has_effects = True
    try:
        writes.append(to_object(arguments))
    except BaseException as error:
        failure(frame, error)
        return give_up()
    return none()


cdef Value decode_in_python(Frame* frame, const uint8_t** position) noexcept:
    frame.python_calls += 1
    try:
        return from_object(frame, stored.decode_next(position))
    except BaseException as error:
        return failure(frame, error)


cdef Value decode_set(Frame* frame, const uint8_t** position, int depth) noexcept:
    cdef size_t size
    cdef const uint8_t* p = stored.body_at(position[0], &size)
    cdef Value item, made = new_table(frame, integer(SET), absent())
    position[0] = p + size
    while p < position[0] and not has_failed(made):
        item = decode(frame, &p, depth + 1)
        if has_failed(item) or has_failed(store(frame, made, item, none())):
            return give_up()
    return made


cdef Value decode(Frame* frame, const uint8_t** position, int depth) noexcept:
    cdef const uint8_t* p = position[0]
    cdef uint8_t tag = p[0]
    cdef size_t i, count
    cdef Value made, key, item
    if tag <= stored.FLOAT:
        position[0] = stored.skip_value(p)
        if stored.is_int(tag):
            return integer(stored.int_at(p))
        if tag == stored.FLOAT:
            return real(stored.float_at(p))
        return none() if tag == stored.NONE else boolean(tag == stored.TRUE)
    if tag == stored.STR or tag == stored.BYTES:
        p = stored.body_at(p, &count)
        position[0] = p + count
        return sized(STR if tag == stored.STR else BYTES | NARROW, p, count)
    if tag == stored.DATE or tag == stored.DATETIME:
        position[0] = stored.skip_value(p)
        return make(DATE if tag == stored.DATE else DATETIME, mr_load64(p + 1))
    if tag == times.ZONED or tag == times.TIMEDELTA:
        p = stored.body_at(p, &count)
        made = from_time(times.load_time(tag, p))
        if count == times.TIME_BYTES and tag_of(made) != ABSENT:
            position[0] = p + count
            return made
    if tag == STORED_SET:
        return decode_set(frame, position, depth)
    if depth > MAX_DEPTH or not (tag == stored.TUPLE or tag == stored.LIST or tag == stored.DICT):
        return decode_in_python(frame, position)
    position[0] = stored.body_at(p, &count)
    if tag == stored.DICT:
        made = new_table(frame, integer(DICT), absent())
    else:
        made = new_sequence(frame, TUPLE if tag == stored.TUPLE else LIST, count)
    for i in range(0 if has_failed(made) else count):
        item = decode(frame, position, depth + 1)
        if tag == stored.DICT and not has_failed(item):
            key, item = item, decode(frame, position, depth + 1)
            item = item if has_failed(item) else store(frame, made, key, item)
        elif tag != stored.DICT:
            items_of(made)[i] = item
        if has_failed(item):
            return give_up()
    return made


OPERATIONS = {
    "emit": <size_t>emit, "emit_if_unchanged": <size_t>emit_if_unchanged, "increment": <size_t>increment,
    "write": <size_t>write,
}
