"""State that outlasts a record: the variables that a program assigns to, and the changes that wait in drafts."""
from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject, PyObject_GenericGetAttr, PyObject_GenericSetAttr
from libc.stdint cimport int64_t, uint64_t

from .bridge cimport failure, from_object, guard_objects_of, new_container, to_object
from .journal cimport MAX_MIRRORS, MAX_VARIABLES, Draft, Journal, Mirror, Mirrors, Variable, bucket_of, mirror_of
from .tables cimport NEVER, forget_mirrors, is_python_table, remove, store
from .tagged cimport (
    ABSENT, DICT, FLOAT, LIST, MAX_DEPTH, OBJECT, SET, TUPLE, Entry, Frame, Table, Value, absent, count_of, give_up,
    has_failed, is_nan, items_of, make, none, tag_of,
)


cdef extern from "Python.h":
    bint PyCell_Check(object holder)
    PyObject* PyCell_GET(object cell)
    int PyCell_Set(object cell, object value) except -1

cdef enum:
    MAX_REPLACED = 256

cdef object REMOVED = object()
cdef list NO_CHANGES = []


cdef inline bint is_number(Value value) noexcept:
    # None counts too. A NaN does not, since containers tell one from another.
    return tag_of(value) <= FLOAT and not is_nan(value)


cdef Value keep_state(Frame* frame, Value _a, Value _b) noexcept:
    # A program that may change Python's objects starts with this.
    frame.journal, frame.has_effects = &(<Mirrors*>frame.mirrors).journal, True
    guard_objects_of(frame)
    return none()


cdef inline Variable* variable_for(Frame* frame, Value holder, Value name) noexcept:
    cdef Journal* journal = <Journal*>frame.journal
    cdef size_t i, count = journal.variable_count
    for i in range(count):
        if journal.variables[i].name == <void*>name.word and journal.variables[i].holder == <void*>holder.word:
            return &journal.variables[i]
    if count == MAX_VARIABLES:
        return NULL
    journal.variables[count] = Variable(<PyObject*>holder.word, <PyObject*>name.word, absent(), absent(), False, False)
    journal.variable_count += 1
    return &journal.variables[count]


cdef object held_by(Variable* variable):
    # REMOVED if it is unbound.
    cdef PyObject* found
    holder = <object>variable.holder
    if type(holder) is dict:
        found = PyDict_GetItemWithError(holder, <object>variable.name)
    elif PyCell_Check(holder):
        found = PyCell_GET(holder)
    else:
        return PyObject_GenericGetAttr(holder, <object>variable.name)
    return REMOVED if found == NULL else <object>found


cdef int assign(Variable* variable, object value) except -1:
    holder = <object>variable.holder
    variable.value, variable.is_ahead = absent(), False
    if type(holder) is dict:
        (<dict>holder)[<object>variable.name] = value
        return 0
    if PyCell_Check(holder):
        return PyCell_Set(holder, value)
    return PyObject_GenericSetAttr(holder, <object>variable.name, value)


cdef Value load_variable(Frame* frame, Variable* variable) noexcept:
    cdef Mirrors* mirrors = <Mirrors*>frame.mirrors
    cdef Value value
    try:
        found = held_by(variable)
        if is_python_table(found) and mirrors.count < MAX_MIRRORS and mirror_of(frame, <PyObject*>found) == NULL:
            (<list>mirrors.kept).append(found)
            mirrors.each[mirrors.count] = Mirror(<PyObject*>found, NULL, 0, False, False)
            mirrors.count += 1
    except BaseException as error:
        failure(frame, error)
        return give_up()
    value = give_up() if found is REMOVED else from_object(frame, found)
    if is_number(value):
        variable.value = value
    return value


cdef Value read_variable(Frame* frame, Value holder, Value name) noexcept:
    cdef Variable* variable = variable_for(frame, holder, name)
    if variable == NULL:
        return give_up()
    return load_variable(frame, variable) if tag_of(variable.value) == ABSENT else variable.value


cdef Value write_variable(Frame* frame, Value holder, Value name) noexcept:
    # The third argument is the value. The interpreter makes a variable that is new, so that they come in its order.
    cdef Variable* variable = variable_for(frame, holder, name)
    if variable == NULL or (tag_of(variable.value) == ABSENT and has_failed(load_variable(frame, variable))):
        return give_up()
    if not variable.is_assigned:
        variable.before, variable.is_assigned = variable.value, True
    variable.value = frame.third
    return none()


cdef object export(Value value, dict made, int depth):
    # Unlike to_object(), this makes one object of each native container, which `made` has by its address.
    cdef int tag = tag_of(value)
    cdef Table* table = <Table*>value.word
    cdef int64_t i
    if tag == OBJECT:
        return <object><PyObject*>value.word
    if is_nan(value) or depth > MAX_DEPTH:
        raise RecursionError
    if tag == TUPLE:
        return tuple([export(items_of(value)[i], made, depth + 1) for i in range(count_of(value))])
    if not (tag == LIST or tag == DICT or tag == SET):
        return to_object(value)
    container = made.get(value.word)
    if container is not None:
        return container
    container = made[value.word] = [] if tag == LIST else new_container(value)
    for i in range(count_of(value) if tag == LIST else <int64_t>table.used):
        if tag == LIST:
            container.append(export(items_of(value)[i], made, depth + 1))
        elif tag == SET:
            container.add(export(table.entries[i].key, made, depth + 1))
        elif tag_of(table.entries[i].key) != ABSENT:
            key = export(table.entries[i].key, made, depth + 1)
            container[key] = export(table.entries[i].value, made, depth + 1)
    return container


cdef int prepare_draft(Draft* draft, list steps, dict made) except -1:
    # Adds the number of steps, and then a key and a value for each.
    cdef Py_ssize_t start = len(steps)
    cdef Entry* entry
    cdef int64_t i
    steps.append(None)
    if tag_of(draft.steps) != ABSENT:
        for i in range(0, count_of(draft.steps), 2):
            steps.append(export(items_of(draft.steps)[i], made, 0))
            steps.append(None if items_of(draft.steps)[i + 1].word else REMOVED)
    else:
        for i in range(0 if draft.removed == NULL else <int64_t>draft.removed.used):
            steps.append(export(draft.removed.entries[i].key, made, 0))
            steps.append(REMOVED)
        for i in range(0 if draft.stored == NULL else <int64_t>draft.stored.used):
            entry = &draft.stored.entries[i]
            if tag_of(entry.key) != ABSENT:
                steps.append(export(entry.key, made, 0))
                steps.append(export(entry.value, made, 0))
    steps[start] = (len(steps) - start) // 2
    return 0


cdef list prepare_changes(Frame* frame):
    cdef Journal* journal = <Journal*>frame.journal
    cdef Draft* draft = journal.drafts
    cdef list steps = NO_CHANGES
    cdef dict made = None
    cdef size_t i
    try:
        for i in range(journal.variable_count):
            if journal.variables[i].is_assigned and not is_number(journal.variables[i].value):
                if made is None:
                    steps, made = [], {}
                steps.append(export(journal.variables[i].value, made, 0))
        while draft != NULL:
            if draft.is_changed:
                if made is None:
                    steps, made = [], {}
                prepare_draft(draft, steps, made)
            draft = draft.earlier
    except BaseException as error:
        failure(frame, error)
        return None
    return steps


cdef int change_list(Draft* draft, list original, list steps, Py_ssize_t start, Py_ssize_t end) except -1:
    cdef Py_ssize_t i, place, stop = draft.skipped + draft.count
    if stop < len(original):
        del original[stop:]
    for i in range(start, end, 2):
        place = steps[i]
        if place < len(original):
            original[place] = steps[i + 1]
        elif place < stop:
            original.append(steps[i + 1])
    if draft.skipped:
        del original[:draft.skipped]
    return 0


cdef bint change_mirror(Frame* frame, Mirror* mirror, object key, object value) noexcept:
    # Returns false if the mirror can no longer be trusted.
    cdef Mirrors* mirrors = <Mirrors*>frame.mirrors
    cdef Frame lasting = frame[0]
    cdef Value before, after, table = make(DICT, <uint64_t>mirror.table)
    lasting.top, lasting.end = mirrors.top, mirrors.memory.data + mirrors.memory.capacity
    lasting.kept = mirrors.kept
    before = remove(frame, table, from_object(frame, key))
    mirrors.replaced += tag_of(before) == OBJECT or tag_of(before) == TUPLE
    if value is REMOVED or has_failed(before):
        return not has_failed(before)
    after = give_up() if mirror.is_partial and tag_of(before) == ABSENT else from_object(&lasting, value)
    if has_failed(after) or has_failed(store(&lasting, table, from_object(&lasting, key), after)):
        mirror.is_partial = True  # The keys that came first are mostly the frequent ones, and they stay quick.
    mirrors.top = lasting.top
    return True


cdef int change_table(Frame* frame, object original, list steps, Py_ssize_t start, Py_ssize_t end) except -1:
    cdef Mirror* mirror = mirror_of(frame, <PyObject*>original)
    cdef Py_ssize_t i
    for i in range(start, end, 2):
        key, value = steps[i], steps[i + 1]
        if mirror != NULL and mirror.table != NULL and not change_mirror(frame, mirror, key, value):
            write_mirror_back(mirror)
            mirror.table, mirror.lookups = NULL, NEVER
        if type(original) is set and value is REMOVED:
            (<set>original).discard(key)
        elif type(original) is set:
            (<set>original).add(key)
        elif value is REMOVED:
            del original[key]
        else:
            original[key] = value
    return 0


cdef int make_changes(Frame* frame, Draft* draft, list steps) except -1:
    cdef Mirrors* mirrors = <Mirrors*>frame.mirrors
    cdef Variable* variable
    cdef Mirror* mirror
    cdef Py_ssize_t end, start = 0
    cdef size_t i
    for i in range(mirrors.journal.variable_count):
        variable = &mirrors.journal.variables[i]
        if not is_number(variable.value):
            before = held_by(variable)
            if before is not steps[start] and mirror_of(frame, <PyObject*>before) != NULL:
                mirrors.replaced += MAX_REPLACED
            assign(variable, steps[start])
            start += 1
    while draft != NULL:
        if draft.is_changed:
            end = start + 1 + 2 * <Py_ssize_t>steps[start]
            if type(<object>draft.original) is list:
                change_list(draft, <list>draft.original, steps, start + 1, end)
                mirror = mirror_of(frame, draft.original)
                if mirror != NULL:
                    mirror.table, mirror.lookups = NULL, 0
            else:
                change_table(frame, <object>draft.original, steps, start + 1, end)
            start = end
        draft = draft.earlier
    if mirrors.replaced >= MAX_REPLACED:
        write_back(mirrors)
        forget_mirrors(mirrors)
    return 0


cdef int end_changes(Frame* frame, list prepared) except -1:
    cdef Journal* journal = <Journal*>frame.journal
    cdef Draft* drafts = journal.drafts
    cdef Variable* variable
    cdef size_t i
    frame.journal = NULL
    guard_objects_of(NULL)
    while journal.drafts != NULL:
        bucket_of(journal, journal.drafts.original)[0] = NULL
        journal.drafts = journal.drafts.earlier
    while prepared is None and journal.undos != NULL:
        journal.undos.place[0] = journal.undos.before
        journal.undos = journal.undos.earlier
    journal.undos = NULL
    for i in range(journal.variable_count):
        variable = &journal.variables[i]
        if variable.is_assigned and prepared is None:
            variable.value = variable.before
        elif variable.is_assigned:
            variable.is_ahead = True
        variable.is_assigned = False
    return make_changes(frame, drafts, prepared) if prepared else 0


cdef int write_mirror_back(Mirror* mirror) except -1:
    cdef Entry* entry
    cdef size_t i
    for i in range(mirror.table.used if mirror.is_ahead else 0):
        entry = &mirror.table.entries[i]
        if tag_of(entry.key) != ABSENT and is_number(entry.value):
            (<object>mirror.original)[to_object(entry.key)] = to_object(entry.value)
    mirror.is_ahead = False
    return 0


cdef int write_back(Mirrors* mirrors) except -1:
    # A mirror that was written back is forgotten, so that doing it again is paid for by new look-ups.
    cdef Variable* variable
    cdef bint was_ahead = False
    cdef size_t i
    for i in range(mirrors.journal.variable_count):
        variable = &mirrors.journal.variables[i]
        if variable.is_ahead and is_number(variable.value):
            assign(variable, to_object(variable.value))
    mirrors.journal.variable_count = 0
    for i in range(mirrors.count):
        if mirrors.each[i].is_ahead:
            was_ahead = True
            write_mirror_back(&mirrors.each[i])
    if was_ahead:
        forget_mirrors(mirrors)
    return 0


OPERATIONS = {
    "keep_state": <size_t>keep_state, "read_variable": <size_t>read_variable, "write_variable": <size_t>write_variable,
}
