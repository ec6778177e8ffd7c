"""Changes to containers. Those to Python's own wait in drafts, which `state.pyx` carries out."""
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint64_t

from .bridge cimport failure, from_object
from .journal cimport Draft, Journal, Mirror, Undo, draft_of, mirror_of, spoil
from .tables cimport (
    draft_for, find_entry, look_up, look_up_original, new_table, remove, store,
)
from .tagged cimport (
    ABSENT, COUNTER, DICT, FLOAT, LIST, MAX_DEPTH, OBJECT, SET, TUPLE, Entry, Frame, Table, Value, absent, allocate,
    boolean, copy_sequence, count_of, give_up, has_failed, integer, is_nan, is_sequence, items_of, make, new_sequence,
    none, push, raised, tag_of,
)

from collections import Counter, defaultdict

from engine.jit.factories import is_plain_factory


cdef extern from "Python.h":
    PyObject* PyExc_KeyError

cdef object COUNTER_CLASS = Counter, DEFAULTDICT = defaultdict


cdef Draft* draft_to_change(Frame* frame, Value target) noexcept:
    original = <object><PyObject*>target.word
    cdef Draft* draft = NULL if type(original) is frozenset else draft_for(frame, original)
    if draft != NULL:
        draft.is_changed = True
    return draft


cdef bint note(Frame* frame, Table** table, Value key, Value value) noexcept:
    cdef Value made
    if table[0] == NULL:
        made = new_table(frame, integer(DICT), absent())
        if has_failed(made):
            return False
        table[0] = <Table*>made.word
    return not has_failed(store(frame, make(DICT, <uint64_t>table[0]), key, value))


cdef bint note_step(Frame* frame, Draft* draft, Value item, bint is_added) noexcept:
    if isinstance(<object>draft.original, dict):
        return True
    if tag_of(draft.steps) == ABSENT:
        draft.steps = new_sequence(frame, LIST, 0)
    return not has_failed(draft.steps) and push(frame, draft.steps, item) and push(
        frame, draft.steps, boolean(is_added)
    )


cdef inline bint is_drafted(Table* table, Value key) noexcept:
    cdef bint is_sure
    return table != NULL and find_entry(table, key, &is_sure) != NULL


cdef inline bint put_in_mirror(Frame* frame, Value table, Value key, Value value) noexcept:
    # A number that replaces another needs no Python object until the interpreter runs.
    cdef Mirror* mirror = mirror_of(frame, <void*>table.word)
    cdef Draft* draft = draft_of(frame, <void*>table.word)
    cdef bint is_sure
    cdef Entry* entry
    cdef Undo* undo
    if tag_of(value) > FLOAT or is_nan(value) or mirror == NULL or mirror.table == NULL:
        return False
    entry, undo = find_entry(mirror.table, key, &is_sure), <Undo*>allocate(frame, sizeof(Undo))
    if entry == NULL or undo == NULL or tag_of(entry.value) > FLOAT:
        return False
    if draft != NULL:
        if is_drafted(draft.stored, key) or is_drafted(draft.removed, key):
            return False
        spoil(&draft.copies, False)
    undo.place, undo.before, undo.earlier = &entry.value, entry.value, (<Journal*>frame.journal).undos
    (<Journal*>frame.journal).undos = undo
    entry.value, mirror.is_ahead = value, True
    return True


cdef Value put_entry(Frame* frame, Value table, Value key, Value value) noexcept:
    if tag_of(table) != OBJECT:
        return store(frame, table, key, value)
    if frame.journal == NULL:
        return give_up()
    cdef bint is_set = not isinstance(<object><PyObject*>table.word, dict)
    if not is_set and put_in_mirror(frame, table, key, value):
        return none()
    cdef Value before = look_up(frame, table, key)
    if has_failed(before) or type(<object><PyObject*>table.word) is frozenset:
        return give_up()
    if is_set and tag_of(before) != ABSENT:
        return none()
    cdef Draft* draft = draft_to_change(frame, table)
    if draft == NULL or not (note(frame, &draft.stored, key, value) and note_step(frame, draft, key, True)):
        return give_up()
    frame.python_calls += 1
    spoil(&draft.copies, tag_of(before) == ABSENT)
    draft.count += tag_of(before) == ABSENT
    return none()


cdef Value take_entry(Frame* frame, Value table, Value key) noexcept:
    if tag_of(table) != OBJECT:
        return remove(frame, table, key)
    cdef Value original, before = look_up(frame, table, key)
    if has_failed(before) or type(<object><PyObject*>table.word) is frozenset:
        return give_up()
    if tag_of(before) == ABSENT:
        return before
    cdef Draft* draft = draft_to_change(frame, table)
    original, key = look_up_original(frame, <PyObject*>table.word, key), lasting_key(frame, key)
    if draft == NULL or has_failed(original) or has_failed(key) or not note_step(frame, draft, key, False):
        return give_up()
    if draft.stored != NULL and has_failed(remove(frame, make(DICT, <uint64_t>draft.stored), key)):
        return give_up()
    if tag_of(original) != ABSENT and not note(frame, &draft.removed, key, none()):
        return give_up()
    spoil(&draft.copies, True)
    draft.count -= 1
    return before


cdef Value copy_deeply(Frame* frame, Value source, int depth) noexcept:
    cdef Value made = source
    cdef Table* table
    cdef Value item
    cdef int64_t i
    if depth > MAX_DEPTH:
        return give_up()
    if is_sequence(source):
        made = copy_sequence(frame, tag_of(source), items_of(source), count_of(source))
        for i in range(0 if has_failed(made) else count_of(made)):
            items_of(made)[i] = copy_deeply(frame, items_of(made)[i], depth + 1)
            if has_failed(items_of(made)[i]):
                return give_up()
    elif tag_of(source) == DICT or tag_of(source) == SET:
        made, table = new_table(frame, integer(tag_of(source)), absent()), <Table*>source.word
        if has_failed(made):
            return made
        (<Table*>made.word).flavor, (<Table*>made.word).factory = table.flavor, table.factory
        (<Table*>made.word).default = table.default
        for i in range(<int64_t>table.used):
            item = copy_deeply(frame, table.entries[i].value, depth + 1)
            if has_failed(item) or has_failed(store(frame, made, table.entries[i].key, item)):
                return give_up()
    return made


cdef Value python_default(Frame* frame, object original) noexcept:
    try:
        factory = original.default_factory
        if factory is None:
            return raised(PyExc_KeyError)
        if factory is list:
            return new_sequence(frame, LIST, 0)
        if factory is int:
            return integer(0)
        if factory is set or factory is dict:
            return new_table(frame, integer(SET if factory is set else DICT), absent())
        return from_object(frame, factory()) if is_plain_factory(factory) else give_up()
    except BaseException as error:
        failure(frame, error)
        return give_up()


cdef Value get_entry(Frame* frame, Value table, Value key) noexcept:
    cdef Value found = look_up(frame, table, key)
    if tag_of(found) != ABSENT:
        return found
    if tag_of(table) == DICT:
        found = (<Table*>table.word).default
        if tag_of(found) == ABSENT or (<Table*>table.word).flavor == COUNTER:
            return raised(PyExc_KeyError) if tag_of(found) == ABSENT else found
        found = copy_deeply(frame, found, 0)
    elif type(<object><PyObject*>table.word) is DEFAULTDICT:
        found = python_default(frame, <object><PyObject*>table.word)
    else:
        return integer(0) if type(<object><PyObject*>table.word) is COUNTER_CLASS else raised(PyExc_KeyError)
    if has_failed(found):
        return found
    key = lasting_key(frame, key)
    return give_up() if has_failed(key) or has_failed(put_entry(frame, table, key, found)) else found


cdef inline Value lasting_key(Frame* frame, Value key) noexcept:
    # A tuple that is only looked up may lie on the generated code's stack.
    return copy_deeply(frame, key, 0) if tag_of(key) == TUPLE else key


cdef Draft* draft_of_list(Frame* frame, Value target) noexcept:
    cdef Draft* draft = draft_to_change(frame, target)
    if draft != NULL:
        spoil(&draft.copies, True)
    return draft


cdef bint put_item(Frame* frame, Value target, int64_t place, Value item) noexcept:
    cdef Draft* draft = draft_of_list(frame, target)
    if draft == NULL:
        return False
    draft.count += place == draft.count
    return note(frame, &draft.stored, integer(draft.skipped + place), item)


cdef bint cut_list(Frame* frame, Value target, int64_t start, int64_t stop) noexcept:
    cdef Draft* draft = draft_of_list(frame, target)
    if draft != NULL:
        draft.skipped, draft.count = draft.skipped + start, stop - start
    return draft != NULL


cdef bint put_items(Frame* frame, Value target, Value items) noexcept:
    cdef int64_t i, count = count_of(items)
    cdef Draft* draft = draft_of_list(frame, target)
    if draft == NULL:
        return False
    frame.python_calls += count // 16
    for i in range(count):
        if not put_item(frame, target, draft.count, items_of(items)[i]):
            return False
    return True
