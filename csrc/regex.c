#include "regex.h"

#include "lanes.h"

#define BLOCK 32 /* Bytes that are tested at once. Most runs are shorter. */
#define FIRST_ENTRIES 128
#define MAX_UNPOLLED_ENTRIES ((size_t)1 << 18)
#define MAX_ENTRIES ((size_t)1 << 30)
#define WORK_BETWEEN_POLLS ((int64_t)1 << 20)
#define WORK_PER_BYTE 16

/* An entry of the stack: a choice that is still open, or what a slot held before it was changed. */
typedef struct {
    int32_t step; /* The step that made the choice, or the complement of the slot. */
    int32_t at;   /* The position of the choice, or the slot's old number. */
    int32_t more; /* The least position that a greedy run may go back to, or the group that had ended last. */
} entry;

typedef struct {
    const mr_regex *regex;
    const mr_search *search;
    entry *stack;
    size_t capacity;
    int64_t work_left;
    int trouble; /* 0, MR_GAVE_UP or MR_CALL_FAILED. */
} matching;

#if defined(__x86_64__)
MR_WIDE static inline uint32_t ascii_members_wide(const mr_set *set, const uint8_t *p) {
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)p);
    const __m256i rows = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((void *)set->ascii)), bytes);
    const __m256i high_halves = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(7));
    const __m256i bits = _mm256_shuffle_epi8(_mm256_set1_epi64x((int64_t)0x8040201008040201u), high_halves);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_and_si256(rows, bits), bits));
}

MR_WIDE static inline uint32_t beyond_ascii_wide(const uint8_t *p) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)p));
}
#else
#define ascii_members_wide(set, p) 0u
#define beyond_ascii_wide(p) 0u
#endif

static inline int continues(const mr_regex *regex, uint8_t byte) { return regex->is_utf8 && (byte & 0xc0) == 0x80; }

static inline size_t character_before(const mr_regex *regex, const uint8_t *text, size_t at) {
    do at--;
    while (at && continues(regex, text[at]));
    return at;
}

static __attribute__((noinline)) size_t wide_member_size(matching *m, const mr_set *set, const uint8_t *p) {
    const size_t size = 2 + (*p >= 0xe0) + (*p >= 0xf0);
    if (set->beyond == MR_ALL_BEYOND) return size;
    uint32_t code = *p & 0x7fu >> size;
    for (size_t i = 1; i < size; i++) code = code << 6 | (p[i] & 0x3f);
    if (code >> 8 >= MR_CODE_PAGES || m->trouble) return 0;
    const uint8_t *page = __atomic_load_n(&set->pages[code >> 8], __ATOMIC_ACQUIRE);
    if (!page) {
        page = m->regex->ask(m->regex->owner, (uint32_t)(set - m->regex->sets), code >> 8);
        if (!page) return m->trouble = MR_CALL_FAILED, 0;
        __atomic_store_n(&set->pages[code >> 8], page, __ATOMIC_RELEASE);
    }
    return page[code & 255] ? size : 0;
}

/* The size of the character at `p` if it is in the set, and otherwise 0. */
static inline size_t member_size(matching *m, const mr_set *set, const uint8_t *p) {
    if (!set->starts[*p]) return 0;
    return mr_likely(*p < 0x80) || !m->regex->is_utf8 ? 1 : wide_member_size(m, set, p);
}

/* The first position before `end` that holds no ASCII member, or else `end`. It may pass over all other bytes too. */
MR_KERNEL size_t pass_bytes(int wide, const mr_set *set, const uint8_t *text, size_t at, size_t end,
                            int passes_beyond) {
    if (!wide) {
        while (at < end && (text[at] < 0x80 ? set->starts[text[at]] : passes_beyond)) at++;
        return at;
    }
    for (; at < end; at += BLOCK) {
        const uint32_t beyond = passes_beyond ? beyond_ascii_wide(text + at) : 0;
        const uint32_t stops = ~(ascii_members_wide(set, text + at) | beyond);
        if (mr_likely(stops)) {
            at += (size_t)__builtin_ctz(stops);
            break;
        }
    }
    return at < end ? at : end;
}

/* Passes up to *left members, takes their number off *left, and returns the position after them. If there is no
 * bound, the number is only known to be 0 or not. */
MR_KERNEL size_t pass_run(int wide, matching *m, const mr_set *set, const uint8_t *text, size_t at, size_t size,
                          size_t *left) {
    const int passes_beyond = set->beyond == MR_ALL_BEYOND && *left == MR_UNBOUNDED;
    for (;;) {
        const size_t start = at;
        at = pass_bytes(wide, set, text, at, size - at < *left ? size : at + *left, passes_beyond);
        *left -= at - start;
        if (mr_likely(at == size || text[at] < 0x80)) return at;
        for (size_t step; at < size && text[at] >= 0x80; at += step, --*left)
            if (!*left || !(step = member_size(m, set, text + at))) return at;
    }
}

static __attribute__((noinline)) int grow_stack(matching *m) {
    const size_t capacity = 4 * m->capacity;
    const int is_first = m->capacity == FIRST_ENTRIES;
    entry *grown = NULL;
    if (m->capacity < (m->search->poll ? MAX_ENTRIES / 4 : MAX_UNPOLLED_ENTRIES / 4))
        grown = realloc(is_first ? NULL : m->stack, capacity * sizeof(entry));
    if (!grown) return 0;
    if (is_first) memcpy(grown, m->stack, FIRST_ENTRIES * sizeof(entry));
    m->stack = grown, m->capacity = capacity;
    return 1;
}

static __attribute__((noinline)) int may_go_on(matching *m) {
    if (!m->trouble && !m->search->poll) m->trouble = MR_GAVE_UP;
    if (!m->trouble && m->search->poll(m->search->poller) < 0) m->trouble = MR_CALL_FAILED;
    m->work_left = WORK_BETWEEN_POLLS;
    return !m->trouble;
}

static inline int is_boundary(matching *m, const mr_set *set, const uint8_t *text, size_t at, size_t size) {
    const int before = at && member_size(m, set, text + character_before(m->regex, text, at));
    return before != (at < size && member_size(m, set, text + at));
}

#define PUSH(step, at, more)                                                              \
    do {                                                                                  \
        if (!mr_likely(depth < m->capacity) && !grow_stack(m)) goto too_deep;             \
        m->stack[depth++] = (entry){(int32_t)(step), (int32_t)(at), (int32_t)(more)};     \
    } while (0)

/* With no choice open, a failure ends the attempt, and so nothing has to be put back. */
#define SET_SLOT(slot, number)                                                            \
    do {                                                                                  \
        if (depth) PUSH(~(slot), slots[slot], last_group);                                \
        slots[slot] = (int32_t)(number);                                                  \
    } while (0)

#define SPEND(work)                                                                       \
    do {                                                                                  \
        if (!mr_likely((m->work_left -= (int64_t)(work)) > 0) && !may_go_on(m)) return 0; \
    } while (0)

#define GO_ON_IF(condition) if (!(condition)) break; step++; continue

/* Whether there is a match that starts at `start` and ends at `least_end` or later. It tries the same ways in the
 * same order as Python's `re`. In the first switch, `continue` goes on to `step`, and `break` is a failure. */
MR_KERNEL int attempt(int wide, matching *m, const uint8_t *text, size_t size, size_t start, size_t least_end,
                      int32_t *restrict slots) {
    const mr_regex *const regex = m->regex;
    const mr_step *const steps = regex->steps, *step = steps;
    const mr_set *const sets = regex->sets;
    size_t at = start, depth = 0, taken;
    int32_t last_group = 0;
    for (uint32_t group = 1; group <= regex->groups; group++) mr_store64((uint8_t *)(slots + 2 * group), UINT64_MAX);
    for (;;) {
        switch (step->code) {
        case MR_TEXT:
            if (size - at < step->least || (mr_load64(text + at) ^ step->bytes) << (64 - 8 * step->least)) break;
            at += step++->least;
            continue;
        case MR_ONE:
            if (at == size || !(taken = member_size(m, sets + step->set, text + at))) break;
            at += taken, step++;
            continue;
        case MR_POSSESSIVE:
        case MR_GREEDY: {
            size_t left = step->most;
            const size_t end = pass_run(wide, m, sets + step->set, text, at, size, &left);
            if (step->most - left < step->least) break;
            if (end - at >= BLOCK) SPEND((end - at) / 8);
            if (step->code == MR_GREEDY && end > at + step->least) PUSH(step - steps, end, at + step->least);
            at = end, step++;
            continue;
        }
        case MR_LAZY: {
            size_t left = MR_UNBOUNDED;
            at = pass_run(wide, m, sets + step->other, text, at, size, &left);
            SPEND((MR_UNBOUNDED - left) / 8);
            if (at < size) PUSH(step - steps, at, 0);
            step++;
            continue;
        }
        case MR_SAVE:
            SET_SLOT(step->slot, at);
            if (step->slot & 1) last_group = (int32_t)step->slot / 2;
            step++;
            continue;
        case MR_JUMP:
            step = steps + step->other;
            continue;
        case MR_PREFER_NEXT:
        case MR_PREFER_OTHER:
            SPEND(1);
            PUSH(step - steps, at, 0);
            step = step->code == MR_PREFER_NEXT ? step + 1 : steps + step->other;
            continue;
        case MR_START_LOOP:
            SET_SLOT(step->slot, 0);
            SET_SLOT(step->slot + 1, -1);
            step = steps + step->other;
            continue;
        case MR_GREEDY_LOOP:
        case MR_LAZY_LOOP:
            SPEND(1);
            if ((uint32_t)slots[step->slot] < step->least) goto take_turn;
            /* An optional turn that matched nothing is the last. */
            if ((uint32_t)slots[step->slot] < step->most && slots[step->slot + 1] != (int32_t)at) {
                PUSH(step - steps, at, 0);
                if (step->code == MR_GREEDY_LOOP) goto take_optional_turn;
            }
            step++;
            continue;
        take_optional_turn:
            SET_SLOT(step->slot + 1, at);
        take_turn:
            SET_SLOT(step->slot, (uint32_t)slots[step->slot] + 1);
            step = steps + step->other;
            continue;
        case MR_MARK:
            slots[step->slot] = (int32_t)depth, slots[step->slot + 1] = (int32_t)at;
            step++;
            continue;
        case MR_CUT: {
            size_t kept = (size_t)slots[step->slot];
            SPEND(depth - kept);
            for (size_t i = kept; i < depth; i++)
                if (m->stack[i].step < 0) m->stack[kept++] = m->stack[i];
            depth = kept, step++;
            continue;
        }
        case MR_REWIND:
            at = (size_t)slots[step++->slot + 1];
            continue;
        case MR_BACK:
            for (taken = 0; taken < step->least && at; taken++) at = character_before(regex, text, at);
            SPEND(taken);
            if (taken < step++->least) break;
            continue;
        case MR_SAME:
            if (slots[step->slot + 1] < 0) break;
            taken = (size_t)(slots[step->slot + 1] - slots[step->slot]);
            SPEND(taken / BLOCK);
            if (size - at < taken || memcmp(text + at, text + slots[step->slot], taken)) break;
            at += taken, step++;
            continue;
        case MR_IF_GROUP:
            step = slots[step->slot + 1] < 0 ? steps + step->other : step + 1;
            continue;
        case MR_TEXT_START: GO_ON_IF(at == 0);
        case MR_LINE_START: GO_ON_IF(at == 0 || text[at - 1] == '\n');
        case MR_TEXT_END: GO_ON_IF(at == size);
        case MR_LAST_LINE_END: GO_ON_IF(at == size || (at + 1 == size && text[at] == '\n'));
        case MR_LINE_END: GO_ON_IF(at == size || text[at] == '\n');
        case MR_BOUNDARY:
            GO_ON_IF(size ? is_boundary(m, sets + step->set, text, at, size) == (int)step->least : (int)step->most);
        case MR_FAIL:
            break;
        case MR_MATCH:
            if (at < least_end) break;
            slots[0] = (int32_t)start, slots[1] = (int32_t)at, slots[2 * regex->groups + 2] = last_group;
            return 1;
        }
        /* The step has failed. Undo all since the latest choice that has another way, and take that way. */
        for (;;) {
            SPEND(1);
            if (!depth) return 0;
            entry *const latest = &m->stack[--depth];
            if (latest->step < 0) {
                slots[~latest->step] = latest->at, last_group = latest->more;
                continue;
            }
            step = steps + latest->step, at = (size_t)latest->at;
            if (step->code == MR_GREEDY) {
                const uint8_t *const follows = sets[step->other].starts;
                int32_t end = latest->at - 1;
                while (end >= latest->more && !follows[text[end]]) end--;
                m->work_left -= (latest->at - end) / 4;
                if (end < latest->more) continue;
                at = (size_t)(latest->at = end), depth++, step++;
            } else if (step->code == MR_LAZY) {
                if (!(taken = member_size(m, sets + step->set, text + at))) continue;
                at += taken;
            } else if (step->code == MR_LAZY_LOOP) {
                goto take_optional_turn;
            } else {
                step = step->code == MR_PREFER_NEXT ? steps + step->other : step + 1;
            }
            break;
        }
    }
too_deep:
    if (!m->trouble) m->trouble = MR_GAVE_UP;
    return 0;
}

/* A bit for each of the BLOCK positions from `p` on where the program's prefix may start. After a character beyond
 * ASCII, the places of the others are not known, so that is taken to fit. */
MR_KERNEL uint32_t prefix_starts(const mr_regex *regex, const uint8_t *p) {
    uint32_t starts = UINT32_MAX;
    for (uint32_t i = regex->prefix_size; i--;) {
        const mr_set *const set = regex->sets + regex->prefix[i];
        starts &= ascii_members_wide(set, p + i);
        if (set->beyond != MR_NONE_BEYOND) starts |= beyond_ascii_wide(p + i);
    }
    return starts;
}

MR_KERNEL ptrdiff_t mr_regex_find_kernel(int wide, const mr_regex *regex, mr_search *search, int32_t *found,
                                         size_t most) {
    const uint8_t *const text = search->text;
    const size_t size = search->size;
    if (size >= INT32_MAX) return MR_GAVE_UP;
    entry first_entries[FIRST_ENTRIES];
    matching m = {regex, search, first_entries, FIRST_ENTRIES, WORK_BETWEEN_POLLS, 0};
    if (!search->poll) m.work_left += WORK_PER_BYTE * (int64_t)size;
    const int tries_once = search->where != MR_ANYWHERE || regex->is_anchored;
    const size_t prefix_size = tries_once ? 0 : regex->prefix_size;
    size_t at = search->at, count = 0, block_end = 0;
    size_t least_end = search->where == MR_WHOLE ? size : at + (size_t)search->must_advance;
    uint32_t starts = 0; /* In the block that ends at `block_end`. */
    while (count < most && !m.trouble) {
        if (at + prefix_size > size) {
            at = size + 1;
            break;
        }
        if (prefix_size) {
            if (wide) {
                if (at >= block_end) starts = prefix_starts(regex, text + at), block_end = at + BLOCK;
                const uint32_t ahead = starts >> (at + BLOCK - block_end);
                if (!ahead) {
                    at = block_end;
                    continue;
                }
                at += (size_t)__builtin_ctz(ahead);
            }
            if (at >= size || !regex->sets[regex->prefix[0]].starts[text[at]]) {
                at++;
                continue;
            }
        }
        if (attempt(wide, &m, text, size, at, least_end, found)) {
            at = (size_t)found[1];
            least_end = at + (found[0] == found[1]);
            found += regex->slots, count++;
        } else if (tries_once) {
            at = size + 1;
        } else {
            const size_t failed = at;
            size_t left = MR_UNBOUNDED;
            if (regex->leading_run >= 0)
                at = pass_run(wide, &m, regex->sets + regex->leading_run, text, at, size, &left);
            if (at == failed) at++;
            while (at < size && continues(regex, text[at])) at++;
        }
    }
    search->at = at, search->must_advance = least_end > at;
    if (m.stack != first_entries) free(m.stack);
    return m.trouble ? m.trouble : (ptrdiff_t)count;
}
MR_DISPATCH(ptrdiff_t, mr_regex_find, (const mr_regex *regex, mr_search *search, int32_t *found, size_t most), regex,
            search, found, most)
