/* A backtracking matcher for the programs that engine/patterns/translation.py makes of Python's regular expressions.
 *
 * The caller owns a program and all that it points to, and any number of threads may match with it at once. A text
 * needs slack (bytes.h), and is bytes or UTF-8 in which surrogates pass. Positions count bytes. The matcher does not
 * recurse, and frees what it allocates before it returns. */
#pragma once
#include "bytes.h"

#define MR_UNBOUNDED UINT32_MAX
#define MR_MAX_PREFIX 4
#define MR_CODE_PAGES 0x1100 /* Of 256 code points each. */

/* The steps of a program, with the fields that each uses. A step that fails goes back to the latest choice. */
enum {
    MR_TEXT,         /* The first `least` of `bytes`. */
    MR_ONE,          /* A character of `set`. */
    MR_POSSESSIVE,   /* From `least` to `most` characters of `set`, as many as there are. */
    MR_GREEDY,       /* Likewise, but it gives them back as far as a byte of the set `other`. `least` is 0 or 1. */
    MR_LAZY,         /* As few of `set` as will do. It need not stop before those that are also in the set `other`. */
    MR_SAVE,         /* A group starts or ends here, which `slot` notes. */
    MR_JUMP,         /* To the step `other`. */
    MR_PREFER_NEXT,  /* A choice between the next step and the step `other`. */
    MR_PREFER_OTHER,
    MR_START_LOOP,   /* `slot` counts the turns, and the slot after it notes where the latest optional turn began. */
    MR_GREEDY_LOOP,  /* From `least` to `most` turns of the body, which begins at the step `other` and ends here. */
    MR_LAZY_LOOP,
    MR_MARK,         /* `slot` notes how many choices there are, and the slot after it the position. */
    MR_CUT,          /* Drops the choices since that mark. */
    MR_REWIND,       /* To the position of that mark. */
    MR_BACK,         /* By `least` characters. */
    MR_SAME,         /* The text of the group that starts at `slot`. */
    MR_IF_GROUP,     /* Jumps to the step `other` unless the group that starts at `slot` has matched. */
    MR_TEXT_START,
    MR_LINE_START,
    MR_TEXT_END,
    MR_LAST_LINE_END,
    MR_LINE_END,
    MR_BOUNDARY,     /* `least` is whether `set` has to begin or end here, and `most` the result in an empty text. */
    MR_FAIL,
    MR_MATCH,
};

typedef struct {
    uint32_t code, set, other, slot, least, most;
    uint64_t bytes;
} mr_step;

enum { MR_NONE_BEYOND, MR_ALL_BEYOND, MR_SOME_BEYOND }; /* Which characters beyond ASCII a set has. */

typedef struct {
    uint8_t starts[256];   /* Whether a member may start with this byte. Only MR_SOME_BEYOND in UTF-8 leaves doubt. */
    uint8_t ascii[16];     /* Bit h of byte l tells whether 16 * h + l is a member. */
    uint32_t beyond;
    const uint8_t **pages; /* Where there is doubt, MR_CODE_PAGES results of `ask`, each NULL until it is needed. */
} mr_set;

typedef struct {
    const mr_step *steps;
    const mr_set *sets;
    /* A match is `slots` numbers: the start and end of each group from 0 on, or -1; the group that ended last, or 0;
     * and then the working space of loops and marks. */
    uint32_t groups, slots;
    int is_utf8;
    int is_anchored;                /* It can match only where the search starts. */
    int32_t leading_run;            /* -1, or a set: where a match fails, it also fails in the rest of a run of that. */
    uint32_t prefix[MR_MAX_PREFIX]; /* The sets of the first `prefix_size` characters of every match. */
    uint32_t prefix_size;
    /* Gives a lasting byte for each code point of a page, which tells whether it is in the set; NULL on an error. */
    const uint8_t *(*ask)(void *owner, uint32_t set, uint32_t page);
    void *owner;
} mr_regex;

enum { MR_ANYWHERE, MR_AT_START, MR_WHOLE };
enum { MR_GAVE_UP = -1, MR_CALL_FAILED = -2 };

typedef struct {
    const uint8_t *text;
    size_t size;
    size_t at;        /* Where to go on. It is past `size` once there are no more matches. */
    int where;        /* MR_ANYWHERE, MR_AT_START or MR_WHOLE. */
    int must_advance; /* The last match was empty, so the next may not end at `at`. */
    /* Without `poll`, the matcher gives up after a few milliseconds or megabytes, plus some time for each byte. With
     * it, it calls that as often, stops if the result is negative, and gives up only when memory runs out. */
    int (*poll)(void *poller);
    void *poller;
} mr_search;

/* Writes up to `most` matches to `found`, as finditer() would give them, and moves the search on. Returns how many,
 * MR_GAVE_UP, or MR_CALL_FAILED if `ask` or `poll` failed. It gives up on a text of 2 GB or more. */
ptrdiff_t mr_regex_find(const mr_regex *regex, mr_search *search, int32_t *found, size_t most);
