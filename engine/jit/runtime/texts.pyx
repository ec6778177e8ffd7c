"""The methods of str and bytes. One function serves both, and leaves what depends on Unicode's tables to Python."""
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, strlen

from engine._core.base.kernels cimport (
    mr_equal, mr_find_any, mr_find_bytes, mr_find_words, mr_space_size, mr_utf8_prefix,
)

from .bridge cimport by_method
from .tagged cimport (
    ABSENT, BYTES, INT, LIST, NARROW, NONE, STR, TUPLE, Frame, Value, absent, allocate, are_texts, boolean,
    copy_sequence, copy_text, count_of, give_up, has_failed, integer, is_narrow, is_sequence, is_text, items_of,
    new_sequence, part_of, push, shorten, size_of, sized, tag_of, text_of,
)


cdef extern from "sixteen.h":
    """
    /* Flips the case of the 26 letters from `first` on. It needs slack, and `to` may begin where `from` ends. */
    static inline void mr_flip_case(uint8_t *to, const uint8_t *from, size_t size, uint8_t first) {
        for (size_t at = 0; at < size; at += 16) {
            mr_sixteen bytes = mr_load128(from + at);
            bytes ^= (mr_sixteen)((mr_sixteen)(bytes - first) < 26) & 32;
            memcpy(to + at, &bytes, 16);
        }
    }
    """
    void mr_flip_case(uint8_t* to, const uint8_t* source, size_t size, uint8_t first) noexcept

cdef enum:
    LEFT = 1
    RIGHT = 2
    SPARE_POSITIONS = 130  # The kernels that list positions want this much more room than there are bytes.
    DIGIT = 1
    LOWER = 2
    UPPER = 4


cdef inline bint continues(uint8_t byte) noexcept:
    return byte & 0xc0 == 0x80


cdef int64_t find_text(Value text, Value needle, size_t start) noexcept:
    cdef const uint8_t* data = text_of(text)
    cdef size_t size = size_of(needle), end = size_of(text) - size + 1
    cdef uint8_t first = text_of(needle)[0]
    if start + size > size_of(text):
        return -1
    if not size:
        return start
    while start < end:
        start += mr_find_any(data + start, end - start, first, first, first, first)
        if start < end and mr_equal(data + start, text_of(needle), size):
            return start
        start += 1
    return -1


cdef int64_t find_last(Value text, Value needle) noexcept:
    cdef int64_t at = <int64_t>size_of(text) - <int64_t>size_of(needle)
    while at >= 0 and not mr_equal(text_of(text) + at, text_of(needle), size_of(needle)):
        at -= 1
    return max(at, -1)


cdef size_t count_characters(Value text) noexcept:
    cdef size_t i, count = size_of(text)
    if not text.head & NARROW:
        for i in range(size_of(text)):
            count -= continues(text_of(text)[i])
    return count


cdef inline size_t skip_characters(Value text, size_t at, size_t count) noexcept:
    while count:
        at += 1
        count -= at == size_of(text) or not continues(text_of(text)[at])
    return at


cdef Value characters_between(Value text, size_t start, size_t stop) noexcept:
    cdef size_t first
    if text.head & NARROW:
        return part_of(text, start, stop - start)
    first = skip_characters(text, 0, start)
    return part_of(text, first, skip_characters(text, first, stop - start) - first)


cdef Value join_texts(Frame* frame, Value separator, const Value* texts, size_t count) noexcept:
    # It gives up unless all are texts of the separator's kind.
    cdef size_t i, at = 0, size = size_of(separator) * count
    cdef uint64_t tag_and_flags = <uint32_t>separator.head
    cdef uint8_t* joined
    for i in range(count):
        if not are_texts(separator, texts[i]):
            return give_up()
        size += size_of(texts[i])
        tag_and_flags &= texts[i].head
    joined = <uint8_t*>allocate(frame, size)
    if joined == NULL:
        return give_up()
    for i in range(count):
        if i and size_of(separator):
            copy_text(joined + at, text_of(separator), size_of(separator))
            at += size_of(separator)
        copy_text(joined + at, text_of(texts[i]), size_of(texts[i]))
        at += size_of(texts[i])
    return sized(tag_and_flags, joined, at)


cdef Value join(Frame* frame, Value separator, Value texts) noexcept:
    cdef Value joined = give_up()
    if is_text(separator) and is_sequence(texts):
        joined = join_texts(frame, separator, items_of(texts), count_of(texts))
    return by_method(frame, "join", separator, texts, absent()) if has_failed(joined) else joined


cdef inline uint32_t* allocate_positions(Frame* frame, size_t count) noexcept:
    # They start on a cache line, with room for one more before them. Vector stores that straddle two are slow.
    cdef size_t start = <size_t>allocate(frame, count * sizeof(uint32_t) + 64)
    return <uint32_t*>((start + 64) & ~<size_t>63) if start else NULL


cdef Value find_fields(Frame* frame, Value text, Value separator) noexcept:
    # Splits at one ASCII byte, given as an INT, but makes no list. Field i lies between positions i and i + 1, and
    # touches neither. The result has the positions' address and the number of fields. The search may stop once it
    # has found as many separators as the third argument says, and the last field is then the rest of the text.
    cdef size_t at = 0, count, room = size_of(text) + SPARE_POSITIONS
    cdef uint32_t* positions = allocate_positions(frame, room)
    if positions == NULL:
        return give_up()
    positions -= 1
    cdef size_t limit = min(room - 2, frame.third.word + 63)
    count = mr_find_bytes(text_of(text), &at, size_of(text), separator.word, separator.word, positions + 1, limit)
    positions[0], positions[count + 1] = <uint32_t>-1, size_of(text)
    shorten(frame, positions + 1, (count + 1) * sizeof(uint32_t))
    return sized(TUPLE, positions, count + 1)


cdef Value find_words(Frame* frame, Value text, Value _) noexcept:
    # Like find_fields(), but word i runs from position 2 * i up to position 2 * i + 1.
    cdef size_t at = 0, count, room = size_of(text) + SPARE_POSITIONS
    cdef uint32_t* positions = allocate_positions(frame, room)
    if positions == NULL:
        return give_up()
    count = mr_find_words(text_of(text), &at, size_of(text), tag_of(text) == STR, positions, room)
    shorten(frame, positions, 2 * count * sizeof(uint32_t))
    return sized(TUPLE, positions, count)


cdef Value split_words(Frame* frame, Value text, uint64_t most_splits) noexcept:
    cdef Value found = find_words(frame, text, absent())
    cdef const uint32_t* edges = <const uint32_t*>found.word
    cdef size_t i, end, count = size_of(found) if size_of(found) <= most_splits else most_splits + 1
    cdef Value words = found if has_failed(found) else new_sequence(frame, LIST, count)
    for i in range(0 if has_failed(words) else count):
        end = size_of(text) if i == most_splits else edges[2 * i + 1]
        items_of(words)[i] = part_of(text, edges[2 * i], end - edges[2 * i])
    return words


cdef Value split(Frame* frame, Value text, Value separator) noexcept:
    cdef Value limit = frame.third
    cdef uint64_t splits_left = limit.word if tag_of(limit) == INT else <uint64_t>-1
    cdef Value fields
    cdef int64_t at, start = 0
    if is_text(text) and (tag_of(limit) == ABSENT or tag_of(limit) == INT):
        if tag_of(separator) <= NONE:
            return split_words(frame, text, splits_left)
        if are_texts(text, separator) and size_of(separator):
            fields = new_sequence(frame, LIST, 0)
            while not has_failed(fields):
                at = find_text(text, separator, start) if splits_left else -1
                if not push(frame, fields, part_of(text, start, (<int64_t>size_of(text) if at < 0 else at) - start)):
                    break
                if at < 0:
                    return fields
                start, splits_left = at + size_of(separator), splits_left - 1
            return give_up()
    return by_method(frame, "split", text, separator, limit)


cdef Value rsplit(Frame* frame, Value text, Value separator) noexcept:
    cdef Value parts
    if not (are_texts(text, separator) and size_of(separator) and frame.third.head == INT and frame.third.word == 1):
        return by_method(frame, "rsplit", text, separator, frame.third)
    parts = rpartition(frame, text, separator)
    if has_failed(parts) or not size_of(items_of(parts)[1]):
        return copy_sequence(frame, LIST, &text, 1)
    items_of(parts)[1] = items_of(parts)[2]
    return copy_sequence(frame, LIST, items_of(parts), 2)


cdef Value cut_around(Frame* frame, Value text, size_t at, size_t size) noexcept:
    cdef Value[3] parts = [
        part_of(text, 0, at), part_of(text, at, size), part_of(text, at + size, size_of(text) - at - size)
    ]
    return copy_sequence(frame, TUPLE, parts, 3)


cdef Value partition(Frame* frame, Value text, Value separator) noexcept:
    if not (are_texts(text, separator) and size_of(separator)):
        return by_method(frame, "partition", text, separator, absent())
    cdef int64_t at = find_text(text, separator, 0)
    return cut_around(frame, text, size_of(text), 0) if at < 0 else cut_around(frame, text, at, size_of(separator))


cdef Value rpartition(Frame* frame, Value text, Value separator) noexcept:
    if not (are_texts(text, separator) and size_of(separator)):
        return by_method(frame, "rpartition", text, separator, absent())
    cdef int64_t at = find_last(text, separator)
    return cut_around(frame, text, 0, 0) if at < 0 else cut_around(frame, text, at, size_of(separator))


cdef inline size_t strippable_size(Value text, size_t at, Value characters, const uint8_t* table) noexcept:
    # The size of the character at `at` if it is to be stripped, and otherwise 0.
    cdef uint8_t first = text_of(text)[at]
    cdef size_t size = 1
    if not is_text(characters):
        return mr_space_size(text_of(text) + at, tag_of(text) == STR)
    if first >= 0x80 and tag_of(text) == STR:
        size = 2 + (first >= 0xe0) + (first >= 0xf0)
    elif table != NULL:
        return table[first]
    return size if find_text(characters, part_of(text, at, size), 0) >= 0 else 0


cdef inline Value strip_sides(Frame* frame, str name, Value text, Value characters, int sides) noexcept:
    # If the characters are constant, the third argument has 256 bytes that say which single bytes are among them.
    cdef const uint8_t* table = text_of(frame.third)
    cdef size_t size, last, start = 0, end = size_of(text)
    if not (is_text(text) and (tag_of(characters) <= NONE or tag_of(characters) == tag_of(text))):
        return by_method(frame, name, text, characters, absent())
    while sides & LEFT and start < end:
        size = strippable_size(text, start, characters, table)
        if not size:
            break
        start += size
    while sides & RIGHT and start < end:
        last = end - 1
        while not text.head & NARROW and continues(text_of(text)[last]):
            last -= 1
        if not strippable_size(text, last, characters, table):
            break
        end = last
    return part_of(text, start, end - start)


cdef Value strip(Frame* frame, Value text, Value characters) noexcept:
    return strip_sides(frame, "strip", text, characters, LEFT | RIGHT)


cdef Value lstrip(Frame* frame, Value text, Value characters) noexcept:
    return strip_sides(frame, "lstrip", text, characters, LEFT)


cdef Value rstrip(Frame* frame, Value text, Value characters) noexcept:
    return strip_sides(frame, "rstrip", text, characters, RIGHT)


cdef bint lacks_wide_letters(Value text) noexcept:
    # Typographic quotes and dashes, U+2000 to U+207F, are all that most English text has beyond ASCII.
    cdef const uint8_t* data = text_of(text)
    cdef size_t i
    for i in range(size_of(text)):
        if data[i] >= 0xc0 and not (data[i] == 0xe2 and data[i + 1] <= 0x81):
            return False
    return True


cdef inline Value change_case(Frame* frame, str name, Value text, uint8_t first_changed) noexcept:
    cdef uint8_t* changed
    if not (is_text(text) and (text.head & NARROW or lacks_wide_letters(text))):
        return by_method(frame, name, text, absent(), absent())
    changed = <uint8_t*>allocate(frame, size_of(text))
    if changed == NULL:
        return give_up()
    mr_flip_case(changed, text_of(text), size_of(text), first_changed)
    return sized(<uint32_t>text.head, changed, size_of(text))


cdef Value lower(Frame* frame, Value text, Value _) noexcept:
    return change_case(frame, "lower", text, ord("A"))


cdef Value upper(Frame* frame, Value text, Value _) noexcept:
    return change_case(frame, "upper", text, ord("a"))


cdef inline Value has_classes(Frame* frame, str name, Value text, int needed, int refused) noexcept:
    # Whether some character is of a `needed` class, and none is of a `refused` one. 8 stands for all the others.
    cdef int seen = 0
    cdef size_t i
    cdef uint8_t byte
    if not (is_text(text) and is_narrow(text)):
        return by_method(frame, name, text, absent(), absent())
    for i in range(size_of(text)):
        byte = text_of(text)[i]
        seen |= (
            DIGIT * (<uint8_t>(byte - ord("0")) < 10) | LOWER * (<uint8_t>(byte - ord("a")) < 26)
            | UPPER * (<uint8_t>(byte - ord("A")) < 26)
        ) or 8
    return boolean(seen & needed != 0 and seen & refused == 0)


cdef Value isdigit(Frame* frame, Value text, Value _) noexcept:
    return has_classes(frame, "isdigit", text, DIGIT, ~DIGIT)


cdef Value isalpha(Frame* frame, Value text, Value _) noexcept:
    return has_classes(frame, "isalpha", text, LOWER | UPPER, ~(LOWER | UPPER))


cdef Value isalnum(Frame* frame, Value text, Value _) noexcept:
    return has_classes(frame, "isalnum", text, DIGIT | LOWER | UPPER, ~(DIGIT | LOWER | UPPER))


cdef Value islower(Frame* frame, Value text, Value _) noexcept:
    return has_classes(frame, "islower", text, LOWER, UPPER)


cdef Value isupper(Frame* frame, Value text, Value _) noexcept:
    return has_classes(frame, "isupper", text, UPPER, LOWER)


cdef inline bint has_affix(Value text, Value affix, int side) noexcept:
    cdef size_t size = size_of(affix)
    return size <= size_of(text) and mr_equal(
        text_of(text) + (0 if side == LEFT else size_of(text) - size), text_of(affix), size
    )


cdef inline Value has_any_affix(Frame* frame, str name, Value text, Value given, int side) noexcept:
    cdef const Value* affixes = items_of(given) if tag_of(given) == TUPLE else &given
    cdef int64_t i
    if not is_text(text):
        return by_method(frame, name, text, given, absent())
    for i in range(count_of(given) if tag_of(given) == TUPLE else 1):
        if not are_texts(text, affixes[i]):
            return by_method(frame, name, text, given, absent())
        if has_affix(text, affixes[i], side):
            return boolean(True)
    return boolean(False)


cdef Value startswith(Frame* frame, Value text, Value prefixes) noexcept:
    return has_any_affix(frame, "startswith", text, prefixes, LEFT)


cdef Value endswith(Frame* frame, Value text, Value suffixes) noexcept:
    return has_any_affix(frame, "endswith", text, suffixes, RIGHT)


cdef Value removeprefix(Frame* frame, Value text, Value prefix) noexcept:
    if not are_texts(text, prefix):
        return by_method(frame, "removeprefix", text, prefix, absent())
    return part_of(text, size_of(prefix), size_of(text) - size_of(prefix)) if has_affix(text, prefix, LEFT) else text


cdef Value removesuffix(Frame* frame, Value text, Value suffix) noexcept:
    if not are_texts(text, suffix):
        return by_method(frame, "removesuffix", text, suffix, absent())
    return part_of(text, 0, size_of(text) - size_of(suffix)) if has_affix(text, suffix, RIGHT) else text


cdef inline Value position_of(Value text, int64_t at) noexcept:
    return integer(-1 if at < 0 else <int64_t>count_characters(part_of(text, 0, at)))


cdef Value find(Frame* frame, Value text, Value needle) noexcept:
    cdef Value start = frame.third
    if are_texts(text, needle) and (tag_of(start) == ABSENT or (
        tag_of(start) == INT and start.word <= size_of(text) and is_narrow(text)
    )):
        return position_of(text, find_text(text, needle, start.word))
    return by_method(frame, "find", text, needle, start)


cdef Value rfind(Frame* frame, Value text, Value needle) noexcept:
    if not are_texts(text, needle):
        return by_method(frame, "rfind", text, needle, absent())
    return position_of(text, find_last(text, needle))


cdef Value index(Frame* frame, Value text, Value needle) noexcept:
    cdef int64_t at = find_text(text, needle, 0) if are_texts(text, needle) else -1
    if at >= 0:
        return position_of(text, at)
    return by_method(frame, "index", text, needle, absent())


cdef size_t count_occurrences(Value text, Value needle) noexcept:
    cdef size_t found = 0
    cdef int64_t at = find_text(text, needle, 0)
    while at >= 0:
        found += 1
        at = find_text(text, needle, at + size_of(needle))
    return found


cdef Value count(Frame* frame, Value text, Value needle) noexcept:
    if are_texts(text, needle) and size_of(needle):
        return integer(count_occurrences(text, needle))
    return by_method(frame, "count", text, needle, absent())


cdef Value replace(Frame* frame, Value text, Value old) noexcept:
    cdef Value new = frame.third
    cdef Value parts
    if not (are_texts(text, old) and are_texts(text, new) and size_of(old)):
        return by_method(frame, "replace", text, old, new)
    if find_text(text, old, 0) < 0:
        return text
    frame.third = absent()
    parts = split(frame, text, old)
    return parts if has_failed(parts) else join_texts(frame, new, items_of(parts), count_of(parts))


cdef bint is_plain_utf8(Value text, Value encoding, Value errors) noexcept:
    # Whether the bytes stay as they are, between str and bytes. The usual spellings of the encoding are enough here.
    if tag_of(errors) != ABSENT and (tag_of(errors) != STR or memchr(text_of(errors), 0, size_of(errors)) != NULL):
        return False
    if tag_of(encoding) != ABSENT and not (tag_of(encoding) == STR and (
        spells(encoding, "utf-8") or spells(encoding, "utf8") or spells(encoding, "UTF-8")
    )):
        return False
    return mr_utf8_prefix(text_of(text), size_of(text)) == size_of(text)


cdef inline bint spells(Value text, const char* word) noexcept:
    return size_of(text) == strlen(word) and memcmp(text_of(text), word, size_of(text)) == 0


cdef Value encode(Frame* frame, Value text, Value encoding) noexcept:
    if tag_of(text) == STR and is_plain_utf8(text, encoding, frame.third):
        return sized(BYTES | NARROW, text_of(text), size_of(text))
    return by_method(frame, "encode", text, encoding, frame.third)


cdef Value decode(Frame* frame, Value text, Value encoding) noexcept:
    if tag_of(text) == BYTES and is_plain_utf8(text, encoding, frame.third):
        return sized(STR, text_of(text), size_of(text))
    return by_method(frame, "decode", text, encoding, frame.third)


OPERATIONS = {
    "join": <size_t>join, "find_fields": <size_t>find_fields, "find_words": <size_t>find_words, "split": <size_t>split,
    "rsplit": <size_t>rsplit, "partition": <size_t>partition, "rpartition": <size_t>rpartition, "strip": <size_t>strip,
    "lstrip": <size_t>lstrip, "rstrip": <size_t>rstrip, "lower": <size_t>lower, "upper": <size_t>upper,
    "isdigit": <size_t>isdigit, "isalpha": <size_t>isalpha, "isalnum": <size_t>isalnum, "islower": <size_t>islower,
    "isupper": <size_t>isupper, "startswith": <size_t>startswith, "endswith": <size_t>endswith,
    "removeprefix": <size_t>removeprefix, "removesuffix": <size_t>removesuffix, "find": <size_t>find,
    "rfind": <size_t>rfind, "index": <size_t>index, "count": <size_t>count, "replace": <size_t>replace,
    "encode": <size_t>encode, "decode": <size_t>decode,
}
