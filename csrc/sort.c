/* A stable most-significant-digit radix sort. It moves only entries, each of which has seven bytes of its key (the
 * *prefix*), so most steps never read a segment.
 *
 * 1. Find the highest bit in which the prefixes differ, and deal the entries into buckets by up to MAX_BITS bits
 *    from there down (radix_sort).
 * 2. Do the same within each large bucket. Finish the small ones by insertion.
 * 3. Entries whose prefixes tie now lie side by side. If their keys go on, load the next seven bytes of each as its
 *    prefix (deepen), and sort them again from step 1 (sort_from).
 * 4. If those bytes tie too for all of them, skip the whole start that the keys share in one pass (shared_depth). */
#include "sort.h"

enum {
    MAX_INSERTION_COUNT = 24, /* Up to this many entries are sorted by insertion. */
    MAX_BITS = 11,            /* The counts of that many bits' buckets stay in the nearest cache. */
    LOOKAHEAD = 16,           /* A segment is prefetched this many entries before it is read. */
    NEXT_PREFIX_OFFSET = 11,  /* The next prefix starts this far past `depth`: a usual header, and seven bytes. */
};

/* `to` may be `from`. */
static inline void insertion_sort(const mr_entry *from, mr_entry *to, size_t count) {
    for (size_t i = 0; i < count; i++) {
        mr_entry entry = from[i];
        size_t at = i;
        for (; at > 0 && to[at - 1].prefix > entry.prefix; at--) to[at] = to[at - 1];
        to[at] = entry;
    }
}

/* Sorts `from` by prefix into `home`, which is `from` or `other`. */
static void radix_sort(mr_entry *from, mr_entry *other, mr_entry *home, size_t count, const volatile int *stop) {
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++) differing |= from[i].prefix ^ from[0].prefix;
    if (!differing || *stop) {
        if (home != from) memcpy(home, from, count * sizeof *from);
        return;
    }
    int bits = 64 - __builtin_clzll(count), top = 64 - __builtin_clzll(differing);
    if (bits > MAX_BITS) bits = MAX_BITS;
    if (bits > top) bits = top;
    const int shift = top - bits;
    const uint32_t mask = (1u << bits) - 1;

    uint32_t ends[1 << MAX_BITS];
    memset(ends, 0, (mask + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++) ends[from[i].prefix >> shift & mask]++;
    uint32_t total = 0;
    for (uint32_t digit = 0; digit <= mask; digit++) {
        uint32_t size = ends[digit];
        ends[digit] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++) other[ends[from[i].prefix >> shift & mask]++] = from[i];

    /* Neighbouring small buckets share one insertion sort, which then has little to move. */
    size_t done = 0, start = 0;
    for (uint32_t digit = 0; digit <= mask; start = ends[digit++]) {
        if (ends[digit] - start <= MAX_INSERTION_COUNT) continue;
        insertion_sort(other + done, home + done, start - done);
        radix_sort(other + start, from + start, home + start, ends[digit] - start, stop);
        done = ends[digit];
    }
    insertion_sort(other + done, home + done, count - done);
}

static inline mr_key key_of(const mr_entry *entry) {
    mr_segment segment;
    mr_read_segment(entry->segment, &segment);
    return segment.key;
}

/* Loads the prefixes at `depth`, and returns whether they differ. */
static int reload(mr_entry *entries, size_t count, size_t depth) {
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count) {
            mr_prefetch(entries[i + LOOKAHEAD].segment);
            mr_prefetch(entries[i + LOOKAHEAD].segment + depth + NEXT_PREFIX_OFFSET);
        }
        mr_key key = key_of(entries + i);
        entries[i].prefix = mr_key_prefix(key.data + depth, key.size - depth);
        differing |= entries[i].prefix ^ entries[0].prefix;
    }
    return differing != 0;
}

/* Returns how many bytes all the keys share, given that they share `depth`. */
static size_t shared_depth(const mr_entry *entries, size_t count, size_t depth) {
    const mr_key first = key_of(entries);
    size_t shared = first.size - depth;
    for (size_t i = 1; i < count && shared; i++) {
        if (i + LOOKAHEAD < count) mr_prefetch(entries[i + LOOKAHEAD].segment + depth);
        mr_key key = key_of(entries + i);
        shared = mr_common_prefix(first.data + depth, key.data + depth,
                                  key.size - depth < shared ? key.size - depth : shared);
    }
    return depth + shared;
}

static inline int goes_on(uint64_t prefix) { return (prefix & 0xff) == 8; }

/* Moves tied entries on to the next bytes that can tell them apart, and returns that depth. */
static size_t deepen(mr_entry *entries, size_t count, size_t depth) {
    depth += 7;
    if (!reload(entries, count, depth) && goes_on(entries[0].prefix)) {
        depth = shared_depth(entries, count, depth + 7);
        reload(entries, count, depth);
    }
    return depth;
}

/* Sorts entries whose keys agree before `depth`, and whose prefixes are those at `depth`. */
static void sort_from(mr_entry *entries, mr_entry *spare, size_t count, size_t depth, const volatile int *stop) {
    while (count > 1 && !*stop) {
        if (count <= MAX_INSERTION_COUNT) insertion_sort(entries, entries, count);
        else radix_sort(entries, spare, entries, count, stop);

        size_t majority_start = 0, majority_count = 0, fetched = 1;
        for (size_t start = 0, end; start < count && !*stop; start = end) {
            const uint64_t prefix = entries[start].prefix;
            for (end = start + 1; end < count && entries[end].prefix == prefix;) end++;
            if (end - start == 1 || !goes_on(prefix)) continue;
            if (end - start > count / 2) { /* The outer loop takes this tie, which keeps the recursion shallow. */
                majority_start = start, majority_count = end - start;
                continue;
            }
            if (count > MAX_INSERTION_COUNT) { /* Each short tie would wait for memory, so fetch the coming ones now. */
                if (fetched <= end) fetched = end + 1;
                for (; fetched < count && fetched < end + 2 * LOOKAHEAD; fetched++) {
                    if (entries[fetched].prefix != entries[fetched - 1].prefix) continue;
                    mr_prefetch(entries[fetched - 1].segment + depth + NEXT_PREFIX_OFFSET);
                    mr_prefetch(entries[fetched].segment);
                    mr_prefetch(entries[fetched - 1].segment);
                    mr_prefetch(entries[fetched].segment + depth + NEXT_PREFIX_OFFSET);
                }
            }
            sort_from(entries + start, spare, end - start, deepen(entries + start, end - start, depth), stop);
        }
        entries += majority_start, count = majority_count;
        if (count && !*stop) depth = deepen(entries, count, depth);
    }
}

void mr_sort(mr_entry *entries, mr_entry *spare, size_t count, const volatile int *stop) {
    sort_from(entries, spare, count, 0, stop);
}
