"""The operations of `re`'s patterns and matches. What the native matcher does not take is left to `re`.

A pattern's operations get a tuple of the pattern and the method's arguments. A match is not a Python object: it is
None, or has the tag TUPLE, the address of a Search, and as its size the match's number in that search, from 1 on.
"""
from cpython.object cimport PyObject
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr

from engine._core.base.kernels cimport mr_equal
from engine.jit.runtime.bridge cimport by_method, failure, from_object, keep, to_object
from engine.jit.runtime.tagged cimport (
    BYTES, INT, LIST, NARROW, NONE, OBJECT, STR, TUPLE, Frame, Value, absent, allocate, are_texts, copy_sequence,
    copy_text, count_of, give_up, has_failed, integer, items_of, make, new_sequence, none, part_of, raised, shorten,
    size_of, sized, tag_of, text_of,
)
from engine.jit.runtime.texts cimport characters_between, count_characters
from engine.patterns._matcher cimport (
    MR_ANYWHERE, Matcher, mr_regex, mr_regex_find, mr_search, new_search,
)

from re import Pattern

from engine.jit.runtime import bridge
from engine.patterns._matcher import matcher_of

cdef enum:
    FINDITER = 3
    LEFT_TO_RE = -3
    MAX_PATTERNS = 256  # Those that a process meets later are left to `re`.
    PLACES = 1024
    SLACK = 64

# In the order of MR_ANYWHERE, MR_AT_START, MR_WHOLE and FINDITER.
FINDERS = ("search", "match", "fullmatch", "finditer")

ctypedef Value (*Operation)(Frame* frame, Value a, Value b) noexcept


cdef struct Prepared:
    # It lasts as long as the process, and `lasting` keeps what it points to.
    PyObject* pattern
    const mr_regex* regex  # NULL if only `re` can match it.
    const Value* names     # For each group, its name or None.


cdef struct Search:
    const Prepared* prepared  # NULL if `re` did the search.
    Value text
    int32_t* slots       # Those of its matches, one after another.
    Value call           # The tuple of the pattern and the arguments, with which `re` can do the search again.
    int finder
    PyObject* originals  # A list of the matches that `re` gives, once something has needed one.


cdef Prepared[PLACES] prepared_patterns  # An open-addressed table, by the address of the pattern.
cdef list lasting = []
cdef Operation call_method = <Operation><size_t>bridge.OPERATIONS["call"]


cdef inline Prepared* place_of(PyObject* pattern) noexcept:
    cdef size_t place = <size_t>pattern // 16 % PLACES
    while prepared_patterns[place].pattern != pattern and prepared_patterns[place].pattern != NULL:
        place = (place + 1) % PLACES
    return &prepared_patterns[place]


cdef int prepare(object pattern) except -1:
    cdef Matcher matcher = matcher_of(pattern)
    cdef bytearray names = bytearray((pattern.groups + 1) * sizeof(Value))
    cdef Value* values = <Value*><char*>names
    cdef list kept = [pattern, matcher, names]
    cdef Py_ssize_t group
    for group in range(pattern.groups + 1):
        values[group] = none()
    for name, group in pattern.groupindex.items():
        padded = name.encode() + bytes(SLACK)
        kept.append(padded)
        values[group] = sized(STR | NARROW * name.isascii(), <const char*>padded, len(padded) - SLACK)
    if len(lasting) < MAX_PATTERNS and place_of(<PyObject*>pattern).pattern == NULL:
        lasting.append(kept)
        place_of(<PyObject*>pattern)[0] = Prepared(<PyObject*>pattern, NULL, values)
        if matcher is not None:
            place_of(<PyObject*>pattern).regex = &matcher.regex
    return 0


cdef inline bint is_pattern(Value value) noexcept:
    return tag_of(value) == OBJECT and type(<object><PyObject*>value.word) is Pattern


cdef ptrdiff_t run(Frame* frame, Search* search, Value pattern, const Value* window, size_t bounds, int where,
                   int64_t most) noexcept:
    # Finds up to `most` matches in `search.text`, and fills in `prepared` and `slots`. `window` has `pos` and `endpos`
    # as far as they were given. Returns how many, LEFT_TO_RE, or another negative number to give the record up.
    cdef mr_search state = new_search(text_of(search.text), size_of(search.text), where)
    cdef const Prepared* prepared
    cdef ptrdiff_t count
    cdef size_t match_size, room
    if not is_pattern(pattern) or (tag_of(search.text) != STR and tag_of(search.text) != BYTES):
        return LEFT_TO_RE
    try:
        prepared = place_of(<PyObject*>pattern.word)
        if prepared.pattern == NULL and len(lasting) < MAX_PATTERNS:
            prepare(<object><PyObject*>pattern.word)
            prepared = place_of(<PyObject*>pattern.word)
        if prepared.regex == NULL or prepared.regex.is_utf8 != (tag_of(search.text) == STR):
            return LEFT_TO_RE
        if bounds and not narrow_down(&state, search.text, window, bounds):
            return LEFT_TO_RE
        match_size = prepared.regex.slots * sizeof(int32_t)
        room = frame.end - frame.top
        search.prepared, search.slots = prepared, <int32_t*>frame.top
        room = room >= match_size if most == 1 else min(room // match_size, <size_t>most)
        count = mr_regex_find(prepared.regex, &state, search.slots, room)
    except BaseException as error:
        failure(frame, error)
        return -1
    if count < 0 or (count == <ptrdiff_t>room and count < most):
        return -1
    shorten(frame, search.slots, count * match_size)
    return count


cdef bint narrow_down(mr_search* state, Value text, const Value* window, size_t bounds) noexcept:
    cdef int64_t length = count_characters(text)
    cdef size_t[2] places = [0, state.size]
    cdef size_t i
    for i in range(bounds):
        if tag_of(window[i]) != INT:
            return False
        places[i] = size_of(characters_between(text, 0, max(0, min(<int64_t>window[i].word, length))))
    state.at, state.size = places[0], places[1]
    return state.at <= state.size


cdef inline Value by_re(Frame* frame, str method, Value call, ptrdiff_t outcome) noexcept:
    if outcome != LEFT_TO_RE:
        return give_up()
    frame.third = make(OBJECT, <uint64_t><PyObject*>None)  # There are no keywords.
    return call_method(frame, make(OBJECT, <uint64_t><PyObject*>method), call)


cdef inline Value text_between(Value text, const int32_t* span, Value default) noexcept:
    return default if span[1] < 0 else part_of(text, span[0], span[1] - span[0])


# Patterns.

cdef Value find(Frame* frame, Value call, Value finder) noexcept:
    # The call is (pattern, string[, pos[, endpos]]). It gives the last match; for finditer(), perhaps number 0.
    cdef const Value* given = items_of(call)
    cdef bint finds_all = finder.word == FINDITER
    cdef uint8_t* top = frame.top
    cdef Search* search = <Search*>allocate(frame, sizeof(Search) + 4 * sizeof(Value))
    cdef ptrdiff_t count, i
    if search == NULL:
        return give_up()
    search.prepared, search.text, search.finder, search.originals = NULL, given[1], finder.word, NULL
    search.call = sized(TUPLE, search + 1, count_of(call))
    for i in range(count_of(call)):
        items_of(search.call)[i] = given[i]
    count = run(frame, search, given[0], given + 2, count_of(call) - 2, MR_ANYWHERE if finds_all else search.finder,
                INT64_MAX if finds_all else 1)
    if count == LEFT_TO_RE:
        return find_originals(frame, search)
    if count == 0 and not finds_all:
        frame.top = top
        return none()
    return give_up() if count < 0 else sized(TUPLE, search, count)


cdef Value find_originals(Frame* frame, Search* search) noexcept:
    if not is_pattern(items_of(search.call)[0]):
        return give_up()
    frame.python_calls += 1
    try:
        pattern, *arguments = to_object(search.call)
        found = getattr(pattern, FINDERS[search.finder])(*arguments)
        if found is None:
            return none()
        originals = list(found) if search.finder == FINDITER else [found]
    except BaseException as error:
        return failure(frame, error)
    if has_failed(keep(frame, originals)):
        return give_up()
    search.originals = <PyObject*>originals
    return sized(TUPLE, search, len(originals))


cdef Value findall(Frame* frame, Value call, Value _) noexcept:
    cdef const Value* given = items_of(call)
    cdef Search search
    cdef ptrdiff_t count, i
    cdef size_t groups, slots
    cdef Value made, empty
    cdef Value* items
    search.text = given[1]
    count = run(frame, &search, given[0], given + 2, count_of(call) - 2, MR_ANYWHERE, INT64_MAX)
    if count < 0:
        return by_re(frame, "findall", call, count)
    groups, slots, empty = search.prepared.regex.groups, search.prepared.regex.slots, part_of(given[1], 0, 0)
    made = new_sequence(frame, LIST, count)
    if has_failed(made):
        return made
    items = items_of(made)
    for i in range(count):
        if groups <= 1:
            items[i] = text_between(given[1], search.slots + i * slots + 2 * groups, empty)
        else:
            items[i] = all_groups(frame, &search, search.slots + i * slots, empty)
            if has_failed(items[i]):
                return give_up()
    return made


cdef Value all_groups(Frame* frame, const Search* search, const int32_t* slots, Value default) noexcept:
    cdef Value made = new_sequence(frame, TUPLE, search.prepared.regex.groups)
    cdef size_t i
    for i in range(size_of(made)):
        items_of(made)[i] = text_between(search.text, slots + 2 * i + 2, default)
    return made


cdef ptrdiff_t run_counted(Frame* frame, Search* search, Value pattern, Value text, Value most) noexcept:
    # For split() and sub(), to which 0 means all.
    if tag_of(most) != INT or <int64_t>most.word < 0:
        return LEFT_TO_RE
    search.text = text
    return run(frame, search, pattern, NULL, 0, MR_ANYWHERE, <int64_t>most.word or INT64_MAX)


cdef Value split(Frame* frame, Value call, Value _) noexcept:
    # The call is (pattern, string, maxsplit).
    cdef const Value* given = items_of(call)
    cdef Search search
    cdef ptrdiff_t count = run_counted(frame, &search, given[0], given[1], given[2])
    cdef const int32_t* slots
    cdef size_t group, groups, at = 0
    cdef Value made
    cdef Value* item
    if count < 0:
        return by_re(frame, "split", call, count)
    groups, slots = search.prepared.regex.groups, search.slots
    made = new_sequence(frame, LIST, count * (groups + 1) + 1)
    if has_failed(made):
        return made
    item = items_of(made)
    while count:
        item[0], at = part_of(given[1], at, slots[0] - at), slots[1]
        for group in range(1, groups + 1):
            item[group] = text_between(given[1], slots + 2 * group, none())
        item, slots, count = item + groups + 1, slots + search.prepared.regex.slots, count - 1
    item[0] = part_of(given[1], at, size_of(given[1]) - at)
    return made


cdef Value sub(Frame* frame, Value call, Value template) noexcept:
    # The call is (pattern, repl, string, count). `template` is None, or `repl` as a tuple of texts and groups' numbers.
    # With a true third argument this is subn().
    cdef const Value* given = items_of(call)
    cdef bint also_counts = frame.third.word
    cdef Search search
    cdef ptrdiff_t count = LEFT_TO_RE
    cdef Value[2] result
    if are_texts(given[1], given[2]):
        if tag_of(template) == NONE and memchr(text_of(given[1]), ord("\\"), size_of(given[1])) == NULL:
            template = sized(TUPLE, &given[1], 1)
        if tag_of(template) == TUPLE:
            count = run_counted(frame, &search, given[0], given[2], given[3])
    if count < 0:
        return by_re(frame, "subn" if also_counts else "sub", call, count)
    result[0], result[1] = replaced(frame, &search, count, template) if count else given[2], integer(count)
    return copy_sequence(frame, TUPLE, result, 2) if also_counts and not has_failed(result[0]) else result[0]


cdef Value replaced(Frame* frame, const Search* search, size_t count, Value template) noexcept:
    cdef const int32_t* slots = search.slots
    cdef uint8_t* start = frame.top
    cdef uint8_t* to = start
    cdef Value text = search.text, piece
    cdef uint64_t narrow = text.head & NARROW
    cdef size_t at = 0, i
    while count:
        to, at = put(frame, to, part_of(text, at, slots[0] - at)), slots[1]
        for i in range(size_of(template)):
            piece = items_of(template)[i]
            if tag_of(piece) == INT:
                piece = text_between(text, slots + 2 * piece.word, part_of(text, 0, 0))
            to, narrow = put(frame, to, piece), narrow & piece.head
        slots, count = slots + search.prepared.regex.slots, count - 1
    to = put(frame, to, part_of(text, at, size_of(text) - at))
    if to == NULL or (to - start) >> 31:
        return give_up()
    shorten(frame, start, to - start)
    return sized(tag_of(text) | narrow, start, to - start)


cdef inline uint8_t* put(Frame* frame, uint8_t* to, Value text) noexcept:
    # Writes in the free part of the arena. Once that is full, the position is NULL.
    if to == NULL or size_of(text) > <size_t>(frame.end - to):
        return NULL
    copy_text(to, text_of(text), size_of(text))
    return to + size_of(text)


# Matches.

cdef Value original(Frame* frame, Value match, Value _) noexcept:
    # The `re.Match` that it stands for, which is the same object each time.
    cdef Search* search = <Search*>match.word
    if tag_of(match) == NONE:
        return match
    if search.originals == NULL and tag_of(find_originals(frame, search)) != TUPLE:
        return give_up()
    if size_of(match) > <size_t>len(<list>search.originals):
        return give_up()
    return keep(frame, (<list>search.originals)[size_of(match) - 1])


cdef Value by_original(Frame* frame, str method, Value match, Value argument) noexcept:
    if tag_of(match) == NONE:
        return raised(<PyObject*>AttributeError)
    match = original(frame, match, absent())
    return match if has_failed(match) else by_method(frame, method, match, argument, absent())


cdef inline const int32_t* slots_of(Value match) noexcept:
    # NULL unless the native matcher found it.
    cdef const Search* search = <const Search*>match.word
    if tag_of(match) == NONE or search.prepared == NULL:
        return NULL
    return search.slots + (size_of(match) - 1) * search.prepared.regex.slots


cdef inline const int32_t* span_of(Value match, Value group) noexcept:
    # NULL if `re` has to answer.
    cdef const int32_t* slots = slots_of(match)
    cdef const Prepared* prepared
    cdef Value name
    cdef size_t i
    if slots == NULL:
        return NULL
    prepared = (<const Search*>match.word).prepared
    if tag_of(group) == INT and group.word <= prepared.regex.groups:
        return slots + 2 * group.word
    for i in range(1, <size_t>prepared.regex.groups + 1):
        name = prepared.names[i]
        if are_texts(name, group) and size_of(name) == size_of(group):
            if mr_equal(text_of(name), text_of(group), size_of(name)):
                return slots + 2 * i
    return NULL


cdef Value group(Frame* frame, Value match, Value wanted) noexcept:
    cdef const int32_t* span = span_of(match, wanted)
    if span == NULL:
        return by_original(frame, "group", match, wanted)
    return text_between((<const Search*>match.word).text, span, none())


cdef Value position(Frame* frame, Value match, Value wanted) noexcept:
    # start(), or with a true third argument end().
    cdef bint is_end = frame.third.word
    cdef const int32_t* span = span_of(match, wanted)
    if span == NULL:
        return by_original(frame, "end" if is_end else "start", match, wanted)
    if span[1] < 0:
        return integer(-1)
    return integer(count_characters(part_of((<const Search*>match.word).text, 0, span[is_end])))


cdef Value groups(Frame* frame, Value match, Value default) noexcept:
    cdef const int32_t* slots = slots_of(match)
    if slots == NULL:
        return by_original(frame, "groups", match, default)
    return all_groups(frame, <const Search*>match.word, slots, default)


cdef Value named_groups(Frame* frame, Value match, Value default) noexcept:
    # The items of groupdict(), as a tuple.
    cdef const int32_t* slots = slots_of(match)
    cdef const Search* search = <const Search*>match.word
    cdef size_t i, count = 0
    cdef Value made
    cdef Value[2] pair
    if slots == NULL:
        made = by_original(frame, "groupdict", match, default)
        try:
            return made if has_failed(made) else from_object(frame, tuple(to_object(made).items()))
        except BaseException as error:
            return failure(frame, error)
    made = new_sequence(frame, TUPLE, search.prepared.regex.groups)
    for i in range(1, size_of(made) + 1):
        if tag_of(search.prepared.names[i]) == STR:
            pair[0], pair[1] = search.prepared.names[i], text_between(search.text, slots + 2 * i, default)
            items_of(made)[count] = copy_sequence(frame, TUPLE, pair, 2)
            if has_failed(items_of(made)[count]):
                return give_up()
            count += 1
    return made if has_failed(made) else sized(TUPLE, items_of(made), count)


cdef Value last_group(Frame* frame, Value match, Value wants_name) noexcept:
    # `lastindex` or `lastgroup`.
    cdef const int32_t* slots = slots_of(match)
    cdef const Search* search = <const Search*>match.word
    cdef int32_t last
    if slots == NULL:
        match = original(frame, match, absent())
        try:
            return from_object(frame, getattr(to_object(match), "lastgroup" if wants_name.word else "lastindex"))
        except BaseException as error:
            return failure(frame, error)
    last = slots[2 * search.prepared.regex.groups + 2]
    return search.prepared.names[last] if wants_name.word or not last else integer(last)


cdef Value text_before(Frame* frame, Value match, Value is_rest) noexcept:
    # What lies between the match before and this one; or with `is_rest`, after this one, which may be number 0.
    cdef const Search* search = <const Search*>match.word
    cdef size_t passed = size_of(match) - (not is_rest.word), start = 0
    if search.prepared == NULL:
        return give_up()
    if passed:
        start = slots_of(sized(TUPLE, search, passed))[1]
    return part_of(search.text, start, (size_of(search.text) if is_rest.word else <size_t>slots_of(match)[0]) - start)


OPERATIONS = {
    "find": <size_t>find, "findall": <size_t>findall, "split": <size_t>split, "sub": <size_t>sub,
    "original": <size_t>original, "group": <size_t>group, "position": <size_t>position, "groups": <size_t>groups,
    "named_groups": <size_t>named_groups, "last_group": <size_t>last_group, "text_before": <size_t>text_before,
}
