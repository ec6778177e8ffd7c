cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from engine._core.base.kernels cimport (
    Key, Segment, mr_add_checked, mr_bits_double, mr_copy, mr_double_bits, mr_equal, mr_hash_bytes, mr_hash_words,
    mr_likely, mr_load32, mr_load64, mr_prefetch, mr_store32, mr_two_sum,
)
from engine._core.base.memory cimport Region, append, free_buffer, free_region, map_region, release_pages, reserve
from engine._core.codec.values cimport (
    FALSE, FLOAT, NONE, TRUE, TUPLE, float_at, int_at, is_int, put_float, put_header, put_int, skip_value,
)
from engine._core.shuffle.folds cimport ADD, COUNT_ALL, COUNT_REPEATS, KEEP_LEAST, Fold, InlineFold
from engine._core.shuffle.sort_buffer cimport SortBuffer
from engine._core.sinks.sink cimport BATCH_BYTES, BATCH_PAIRS, Pair, Sink, value_at

from os import urandom

cdef enum:
    INDEX_BITS = 24  # The low bits of a slot name a group, and the others are the hash's fingerprint.
    INDEX_MASK = (1 << INDEX_BITS) - 1
    FIRST_SLOTS = 4 * BATCH_PAIRS
    SLOTS_PER_GROUP = 3  # The table keeps at least this many, so that probes are short.
    MAX_TABLE_BYTES = 512 << 20  # A larger table waits for memory longer than sorting its repeats would take.
    BATCH_ROOM = 4 * BATCH_BYTES
    SEGMENT_BYTES = 32 << 10  # A segment's values stop at about this size, since a merge holds one segment of each run.
    MAX_TUPLE_WIDTH = 8  # Longer tuples are not folded in place.
    SORT_STEP = 128  # sort_log() prefetches for this many entries at a time.
    PREFETCH_DISTANCE = 16  # The steps of add() are this many pairs apart.
    CACHED_GROUPS = 4096  # So few groups stay in the cache, and need no prefetching.
    # The log may take LOG_FLOOR bytes, and LOG_PER_GROUP more for each group. With few keys it then stays in the cache.
    LOG_FLOOR = 2 << 20
    LOG_PER_GROUP = 256
    RESIZE_STEP = 64  # resize() prefetches the slots of this many groups at a time.

cdef extern from *:
    const uint64_t LONG_KEY "((uint64_t)0xff << 56)"

# Reading from index 16 - n on gives n bytes that are set, and then bytes that are clear.
cdef uint8_t[32] KEY_MASKS
memset(KEY_MASKS, 0xff, 16)


cdef struct Probe:
    # A probe is the state of one key's search through the slots.
    uint64_t low  # `low` and `high` are as in Group, but a long key has no offset yet.
    uint64_t high
    uint32_t at  # The search goes on from this slot.
    uint32_t fingerprint  # These bits of the hash are compared before the group is read.


cdef inline uint32_t fingerprint_of(uint64_t code) noexcept nogil:
    return <uint32_t>(code >> 56) << INDEX_BITS


cdef inline bint fold_int(InlineFold inline_fold, Group* group, const uint8_t* value) noexcept nogil:
    # Folds an int into the group, or counts a value. Returns false if the value has to be deferred.
    cdef int64_t number
    if inline_fold == COUNT_ALL:
        return True
    if inline_fold == COUNT_REPEATS:
        if not group.folded_count:
            group.number = value[0]
        return value[0] <= NONE and value[0] == group.number
    if not is_int(value[0]):
        return False
    number = int_at(value)
    if inline_fold == ADD:
        return mr_add_checked(group.number, number, &group.number)
    if not group.folded_count or (number < group.number if inline_fold == KEEP_LEAST else number > group.number):
        group.number = number
    return True


cdef inline void start_probe(
    Probe* probe, const uint8_t* key, size_t size, const uint64_t* seed, size_t mask
) noexcept nogil:
    cdef uint64_t code
    if mr_likely(size < 16):
        probe.low = mr_load64(key) & mr_load64(KEY_MASKS + 16 - size)
        probe.high = (mr_load64(key + 8) & mr_load64(KEY_MASKS + 24 - size)) | <uint64_t>size << 56
        code = mr_hash_words(probe.low, probe.high, seed)
    else:
        probe.low = code = mr_hash_bytes(key, size, seed)
        probe.high = LONG_KEY
    probe.at, probe.fingerprint = code & mask, fingerprint_of(code)


cdef inline void find_candidate(Probe* probe, const uint32_t* slots, size_t mask, const Group* groups) noexcept nogil:
    # Moves on to the first slot that is empty or has the probe's fingerprint, and prefetches its group.
    cdef size_t at = probe.at
    while slots[at] ^ probe.fingerprint > INDEX_MASK and slots[at]:
        at = (at + 1) & mask
    probe.at = at
    mr_prefetch(<const uint8_t*>groups + (slots[at] & INDEX_MASK) * sizeof(Group) - 1)


cdef inline void prefetch_long_key(
    const Probe* probe, const uint32_t* slots, const Group* groups, const uint8_t* long_keys
) noexcept nogil:
    cdef uint32_t index = slots[probe.at] & INDEX_MASK
    if index and groups[index - 1].low == probe.low:
        mr_prefetch(long_keys + <uint32_t>groups[index - 1].high)
        mr_prefetch(long_keys + <uint32_t>groups[index - 1].high + 40)


cdef inline Group* group_for(
    GroupTable table, const Probe* probe, const uint8_t* data, const Pair* pair, uint32_t* slots, size_t mask,
    Group* groups,
) except NULL nogil:
    # Returns the group of the pair's key, which it makes if there is none.
    cdef size_t at = probe.at
    cdef const uint8_t* other
    cdef Group* group
    while slots[at]:
        if mr_likely(slots[at] ^ probe.fingerprint <= INDEX_MASK):
            group = &groups[(slots[at] & INDEX_MASK) - 1]
            if mr_likely(group.low == probe.low):
                if mr_likely(probe.high != LONG_KEY):
                    if mr_likely(group.high == probe.high):
                        return group
                elif group.high >= LONG_KEY:
                    other = table.long_keys.data + <uint32_t>group.high
                    if mr_load32(other) == pair.key_size and mr_equal(other + 4, data + pair.start, pair.key_size):
                        return group
        at = (at + 1) & mask
    slots[at] = probe.fingerprint | (table.count + 1)
    return new_group(table, probe, data + pair.start, pair)


cdef Group* new_group(GroupTable table, const Probe* probe, const uint8_t* key, const Pair* pair) except NULL nogil:
    cdef Group* group = <Group*>table.groups.data + table.count
    cdef uint32_t[2] spelled = [table.count, pair.spelling_size]
    group[0] = Group(probe.low, probe.high, 0, 0, 0)
    table.count += 1
    if probe.high == LONG_KEY:
        group.high |= table.long_keys_size
        mr_store32(table.long_keys.data + table.long_keys_size, pair.key_size)
        mr_copy(table.long_keys.data + table.long_keys_size + 4, key, pair.key_size)
        table.long_keys_size += 4 + pair.key_size
    if pair.spelling_size:
        append(&table.spellings, spelled, sizeof(spelled))
        append(&table.spellings, key + pair.key_size, pair.spelling_size)
    return group


cdef inline int64_t* sums_of(GroupTable table, size_t index) noexcept nogil:
    return <int64_t*>table.sums.data + index * table.width


cdef inline const uint8_t* read_int(const uint8_t* p, int64_t* number) noexcept nogil:
    # Reads an int or a bool, and returns the position after it. For any other value it returns NULL.
    if mr_likely(p[0] < NONE):
        number[0] = p[0]
        return p + 1
    if not (is_int(p[0]) or p[0] == FALSE or p[0] == TRUE):
        return NULL
    number[0] = int_at(p) if is_int(p[0]) else p[0] == TRUE
    return skip_value(p)


cdef size_t int_tuple_width(const uint8_t* value) noexcept nogil:
    # Returns the number of fields if `value` is a short tuple of ints, and otherwise 0.
    cdef const uint8_t* p = value + 2
    cdef int64_t number
    cdef size_t _
    if value[0] != TUPLE or value[1] > MAX_TUPLE_WIDTH:
        return 0
    for _ in range(value[1]):
        p = read_int(p, &number)
        if p == NULL:
            return 0
    return value[1]


cdef inline bint fold_tuple(GroupTable table, const Group* group, const uint8_t* p) noexcept nogil:
    # Adds a tuple to the group's sums, or changes nothing and returns false if a field is no int or would overflow.
    cdef int64_t* sums = sums_of(table, group - <Group*>table.groups.data)
    cdef int64_t[MAX_TUPLE_WIDTH] totals
    cdef int64_t number
    cdef size_t i, width = table.width
    if p[0] != TUPLE or p[1] != width:
        return False
    p += 2
    for i in range(width):
        p = read_int(p, &number)
        if p == NULL or not mr_add_checked(sums[i] if group.folded_count else 0, number, &totals[i]):
            return False
    for i in range(<size_t>MAX_TUPLE_WIDTH):  # A fixed bound keeps this from becoming a call of memcpy.
        if i == width:
            break
        sums[i] = totals[i]
    return True


cdef inline bint fold_float(GroupTable table, Group* group, const uint8_t* value) noexcept nogil:
    if value[0] != FLOAT:
        return False
    cdef double number = float_at(value), kept = mr_bits_double(group.number), rounded_off = 0, lost = 0
    cdef int64_t* rest
    if table.inline_fold != ADD:
        if not group.folded_count or (number < kept if table.inline_fold == KEEP_LEAST else number > kept):
            kept = number
        if number != number:
            return False
    else:  # Two floats hold the exact sum. A value that would need a third is deferred.
        rest = sums_of(table, group - <Group*>table.groups.data)
        kept = mr_two_sum(kept, number, &rounded_off) if group.folded_count else number
        rounded_off = mr_two_sum(mr_bits_double(rest[0]), rounded_off, &lost) if group.folded_count else 0
        if lost != 0:
            return False
        rest[0] = mr_double_bits(rounded_off)
    group.number = mr_double_bits(kept)
    return True


cdef inline void add_value(GroupTable table, Group* group, const uint8_t* data, const Pair* pair) noexcept nogil:
    cdef const uint8_t* value = data + pair.start + pair.key_size + pair.spelling_size
    if mr_likely(not group.deferred_bytes and (
        fold_int(table.inline_fold, group, value) if mr_likely(table.kind == INTS)
        else fold_float(table, group, value) if table.kind == FLOATS
        else fold_tuple(table, group, value)
    )):
        group.folded_count += 1
        return
    mr_store32(table.log.data + table.log_size, group - <Group*>table.groups.data)
    mr_copy(table.log.data + table.log_size + 4, value, pair.value_size)
    table.log_size += 4 + pair.value_size
    group.deferred_bytes += pair.value_size


cdef const uint8_t* first_present_value(Sink batch) noexcept nogil:
    # A None says nothing about the type of the values that follow it.
    cdef size_t i = 0
    while i + 1 < batch.pending and value_at(batch, i)[0] == NONE:
        i += 1
    return value_at(batch, i)


cdef inline void release_rest(Region* region, size_t used) noexcept nogil:
    if used < region.capacity:
        release_pages(region.data + used + 1, region.data + region.capacity)


@cython.final
cdef class GroupTable:
    def __cinit__(self, size_t capacity, Fold fold, SortBuffer out not None):
        self.capacity = min(capacity, <size_t>MAX_TABLE_BYTES)
        self.max_groups = self.capacity // (sizeof(Group) + 2 * SLOTS_PER_GROUP * sizeof(uint32_t))
        self.fold = fold
        self.inline_fold = COUNT_REPEATS if fold is None else fold.shortcut
        self.out = out
        self.seed = [int.from_bytes(urandom(8)), int.from_bytes(urandom(8))]
        # A table that is not yet full takes one more batch.
        cdef size_t groups = self.max_groups + 2 * BATCH_PAIRS
        map_region(&self.slots, 2 * SLOTS_PER_GROUP * sizeof(uint32_t) * groups)
        map_region(&self.groups, sizeof(Group) * groups)
        if self.inline_fold == ADD:
            map_region(&self.sums, self.capacity + 2 * BATCH_ROOM)
        map_region(&self.long_keys, self.capacity + 2 * BATCH_ROOM)
        map_region(&self.log, self.capacity + 2 * BATCH_ROOM)
        map_region(&self.gathered, self.capacity + 2 * BATCH_ROOM)
        self.slot_count = FIRST_SLOTS

    def __dealloc__(self):
        free_region(&self.slots)
        free_region(&self.groups)
        free_region(&self.sums)
        free_region(&self.long_keys)
        free_region(&self.log)
        free_region(&self.gathered)
        free_buffer(&self.spellings)
        free_buffer(&self.folded)

    cdef bint can_take(self, Sink batch) noexcept nogil:
        return batch.data.size <= BATCH_ROOM

    cdef bint is_full(self) noexcept nogil:
        return (
            self.count * (sizeof(Group) + 8 * self.width) + self.slot_count * sizeof(uint32_t) + self.long_keys_size
            + self.spellings.size + 2 * self.log_size > self.capacity
            or self.count > self.max_groups
            or self.log_size > LOG_FLOOR + LOG_PER_GROUP * self.count
            or self.pairs >= <uint64_t>1 << 31  # A group's counts have only 32 bits.
        )

    cdef void choose_kind(self, const uint8_t* value) noexcept nogil:
        self.width = int_tuple_width(value) if self.inline_fold == ADD else 0
        self.kind = TUPLES if self.width else INTS
        if value[0] == FLOAT and self.inline_fold != COUNT_REPEATS and self.inline_fold != COUNT_ALL:
            self.kind, self.width = FLOATS, self.inline_fold == ADD

    cdef int resize(self, size_t slot_count) except -1 nogil:
        cdef uint32_t* slots = <uint32_t*>self.slots.data
        cdef const Group* groups = <Group*>self.groups.data
        cdef uint64_t[RESIZE_STEP] codes
        cdef size_t first = 0, count, i, at, mask = slot_count - 1
        memset(slots, 0, slot_count * sizeof(uint32_t))
        self.slot_count = slot_count
        while first < self.count:
            count = min(self.count - first, <size_t>RESIZE_STEP)
            for i in range(count):
                if groups[first + i].high >= LONG_KEY:
                    codes[i] = groups[first + i].low
                else:
                    codes[i] = mr_hash_words(groups[first + i].low, groups[first + i].high, self.seed)
                mr_prefetch(&slots[codes[i] & mask])
            for i in range(count):
                at = codes[i] & mask
                while slots[at]:
                    at = (at + 1) & mask
                slots[at] = fingerprint_of(codes[i]) | (first + i + 1)
            first += count
        return 0

    cdef int add(self, Sink batch) except -1 nogil:
        # A pipeline hides the cache misses. Each pair takes four steps, PREFETCH_DISTANCE turns of the loop apart:
        # 1. Hash the key, and prefetch its slot.
        # 2. Find the slot with the key's fingerprint, and prefetch the group that it names.
        # 3. If the key is long, prefetch that group's key.
        # 4. Find or make the group, and fold or defer the value.
        # Steps 2 and 3 are only guesses, since earlier pairs may add groups meanwhile. Step 4 does not rely on them.
        if (self.count + BATCH_PAIRS) * SLOTS_PER_GROUP > self.slot_count:
            self.resize(2 * self.slot_count)
        if not self.count:
            self.choose_kind(first_present_value(batch))
        cdef Probe[BATCH_PAIRS] probes
        cdef uint32_t* slots = <uint32_t*>self.slots.data
        cdef Group* groups = <Group*>self.groups.data
        cdef const uint8_t* data = batch.data.data
        cdef const Pair* pairs = batch.pairs
        cdef size_t count = batch.pending, mask = self.slot_count - 1, turn, i
        cdef Probe probe
        self.pairs += count
        if self.count < CACHED_GROUPS:
            for i in range(count):
                start_probe(&probe, data + pairs[i].start, pairs[i].key_size, self.seed, mask)
                add_value(self, group_for(self, &probe, data, &pairs[i], slots, mask, groups), data, &pairs[i])
            return 0
        for turn in range(count + 3 * PREFETCH_DISTANCE):
            if turn < count:
                start_probe(&probes[turn], data + pairs[turn].start, pairs[turn].key_size, self.seed, mask)
                mr_prefetch(&slots[probes[turn].at])
            i = turn - PREFETCH_DISTANCE  # The index wraps round until the first pair comes to this step.
            if i < count:
                find_candidate(&probes[i], slots, mask, groups)
                if self.width:
                    mr_prefetch(sums_of(self, slots[probes[i].at] & INDEX_MASK) - 1)
            i -= PREFETCH_DISTANCE
            if i < count and probes[i].high == LONG_KEY:
                prefetch_long_key(&probes[i], slots, groups, self.long_keys.data)
            i -= PREFETCH_DISTANCE
            if i < count:
                add_value(self, group_for(self, &probes[i], data, &pairs[i], slots, mask, groups), data, &pairs[i])
        return 0

    cdef void sort_log(self) noexcept nogil:
        # This is a counting sort, so each group's values keep their order.
        # 1. Turn each group's `deferred_bytes` into the offset in `gathered` at which its values start.
        # 2. Copy each entry's value to its group's offset, and move that on.
        # Afterwards a group's `deferred_bytes` is the offset at which its values end.
        cdef Group* groups = <Group*>self.groups.data
        cdef const uint8_t* entry = self.log.data
        cdef const uint8_t* end = entry + self.log_size
        cdef (const uint8_t*)[SORT_STEP + 1] entries
        cdef uint32_t[SORT_STEP] offsets
        cdef uint32_t start = 0
        cdef size_t i, count, size
        cdef Group* group
        for i in range(self.count):
            start, groups[i].deferred_bytes = start + groups[i].deferred_bytes, start
        while entry < end:
            count = 0
            while count < SORT_STEP and entry < end:
                mr_prefetch(&groups[mr_load32(entry)])
                entries[count] = entry
                entry = skip_value(entry + 4)
                count += 1
            entries[count] = entry
            for i in range(count):
                group = &groups[mr_load32(entries[i])]
                offsets[i] = group.deferred_bytes
                group.deferred_bytes += entries[i + 1] - entries[i] - 4
                mr_prefetch(self.gathered.data + offsets[i])
            for i in range(count):
                size = entries[i + 1] - entries[i] - 4
                if size == 1:
                    self.gathered.data[offsets[i]] = entries[i][4]
                else:
                    memcpy(self.gathered.data + offsets[i], entries[i] + 4, size)

    cdef int flush(self, bint last) except -1 nogil:
        # The groups leave in the order in which they came. Each gives its folded values and then its deferred ones.
        cdef Group* groups = <Group*>self.groups.data
        cdef const uint8_t* spelling = self.spellings.data
        cdef const uint8_t* values = self.gathered.data
        cdef const uint8_t* long_key
        cdef Segment segment
        cdef size_t i, size, spelled = 0
        cdef size_t long_keys_done = 0
        if self.log_size:
            self.sort_log()
        if last:
            release_rest(&self.slots, 0)
            release_rest(&self.log, 0)
        for i in range(self.count):
            if i % 4096 == 0:
                self.out.meter.check()
            if last and i % 65536 == 65535:  # The sort buffer can then grow by as much as the table gives up.
                release_pages(self.groups.data, <uint8_t*>&groups[i])
                release_pages(self.long_keys.data, self.long_keys.data + long_keys_done)
                release_pages(self.gathered.data, <uint8_t*>values)
            if groups[i].high >= LONG_KEY:
                long_keys_done = <uint32_t>groups[i].high
                long_key = self.long_keys.data + long_keys_done
                segment.key = Key(long_key + 4, mr_load32(long_key), NULL, 0)
            else:
                segment.key = Key(<const uint8_t*>&groups[i], groups[i].high >> 56, NULL, 0)
            if spelled < self.spellings.size and mr_load32(spelling + spelled) == i:
                segment.key.spelling = spelling + spelled + 8
                segment.key.spelling_size = mr_load32(spelling + spelled + 4)
                spelled += 8 + segment.key.spelling_size

            self.folded.size = 0
            if groups[i].folded_count and self.inline_fold != COUNT_REPEATS and self.inline_fold != COUNT_ALL:
                self.put_inline_result(i)
            segment.values, segment.values_size = self.folded.data, self.folded.size
            segment.count = groups[i].folded_count
            size = self.gathered.data + groups[i].deferred_bytes - values
            if self.inline_fold == COUNT_REPEATS and groups[i].folded_count and groups[i].number != NONE:
                self.put_repeats(&segment, groups[i].number)
                self.put_deferred(&segment, values, size)
            elif not size:
                self.out.add(&segment)
            elif self.fold is None:
                self.put_deferred(&segment, values, size)
            else:
                self.put_folded(&segment, values, size)
            values += size

        if last:
            return 0
        size = FIRST_SLOTS  # The next fill is likely to be as large as this one.
        while size < SLOTS_PER_GROUP * self.count:
            size *= 2
        self.release_excess()
        self.count = self.long_keys_size = self.log_size = self.spellings.size = self.pairs = 0
        return self.resize(size)

    cdef inline int put_inline_result(self, size_t index) except -1 nogil:
        # Appends to `folded` the partial values that the inline fold has made.
        cdef int64_t number = (<Group*>self.groups.data)[index].number
        cdef const int64_t* sums = sums_of(self, index)
        cdef size_t field
        if self.kind == INTS:
            return put_int(&self.folded, number)
        if self.kind == FLOATS:
            put_float(&self.folded, mr_bits_double(number))
            return put_float(&self.folded, mr_bits_double(sums[0])) if self.width and mr_bits_double(sums[0]) else 0
        put_header(&self.folded, TUPLE, self.width)
        for field in range(self.width):
            put_int(&self.folded, sums[field])
        return 0

    cdef void release_excess(self) noexcept nogil:
        # What an earlier fill of another shape touched would otherwise stay in memory.
        release_rest(&self.slots, self.slot_count * sizeof(uint32_t))
        release_rest(&self.groups, self.count * sizeof(Group))
        release_rest(&self.sums, self.count * self.width * 8)
        release_rest(&self.long_keys, self.long_keys_size)
        release_rest(&self.log, self.log_size)
        release_rest(&self.gathered, self.log_size)

    cdef int put_repeats(self, Segment* segment, uint8_t value) except -1 nogil:
        # Writes one small int `segment.count` times, and leaves that count at 0.
        cdef size_t left = segment.count, limit = max(<size_t>SEGMENT_BYTES, segment.key.size)
        segment.values = <uint8_t*>memset(reserve(&self.folded, min(left, limit)), value, min(left, limit))
        while left:
            segment.count = segment.values_size = min(left, limit)
            self.out.add(segment)
            left -= segment.count
        segment.count = 0
        return 0

    cdef int put_deferred(self, Segment* segment, const uint8_t* values, size_t size) except -1 nogil:
        # Cuts the deferred values into segments. `segment` comes with the values that were counted in place.
        cdef const uint8_t* end = values + size
        cdef size_t limit = max(<size_t>SEGMENT_BYTES, segment.key.size)
        if segment.count:
            self.out.add(segment)
        while values < end:
            segment.values, segment.count = values, 0
            while values < end and <size_t>(values - segment.values) < limit:
                values = skip_value(values)
                segment.count += 1
            segment.values_size = values - segment.values
            self.out.add(segment)
        return 0

    cdef int put_folded(self, Segment* segment, const uint8_t* values, size_t size) except -1 nogil:
        # Folds the deferred values onto the partial values that `segment` comes with. A lone value needs no fold.
        if not segment.count and skip_value(values) == values + size:
            segment.values, segment.values_size, segment.count = values, size, 1
            return self.out.add(segment)
        self.fold.key = segment.key
        self.fold.start()
        self.fold.add(segment.values, segment.values_size)
        segment.count += self.fold.add(values, size)
        self.folded.size = 0
        self.fold.put_partials(&self.folded)
        segment.values, segment.values_size = self.folded.data, self.folded.size
        return self.out.add(segment)
