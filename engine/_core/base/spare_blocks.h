/* realloc and free, with a few large blocks kept for the same thread to use again.
 *
 * glibc gives large freed blocks back to the system, so each split would fault its buffers in anew. Its thresholds
 * could be raised, but they belong to the host program. Every block comes from malloc and is its caller's until it is
 * passed to mr_free_block or free. A thread's spare blocks are freed when the thread ends. */
#pragma once
#include <stdlib.h>

#if defined(__GLIBC__) && !defined(MR_SANITIZED)
#include <malloc.h>
#include <pthread.h>
#include <string.h>

enum { MR_SPARE_COUNT = 32, MR_MIN_SPARE_BYTES = 32 << 10, MR_MAX_SPARE_BYTES = 4 << 20 /* of all together */ };

typedef struct {
    void *blocks[MR_SPARE_COUNT];
    size_t count, bytes;
} MrSpares;

static pthread_key_t mr_spares_key;
static int mr_has_spares_key;

static void mr_free_spares(void *pointer) {
    MrSpares *spares = pointer;
    while (spares->count) free(spares->blocks[--spares->count]);
    free(spares);
}

static void mr_make_spares_key(void) { mr_has_spares_key = !pthread_key_create(&mr_spares_key, mr_free_spares); }

/* This thread's spare blocks, or NULL if it cannot have any. */
static MrSpares *mr_spares(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, mr_make_spares_key);
    if (!mr_has_spares_key) return NULL;
    MrSpares *spares = pthread_getspecific(mr_spares_key);
    if (!spares && (spares = calloc(1, sizeof *spares)) && pthread_setspecific(mr_spares_key, spares)) {
        free(spares);
        return NULL;
    }
    return spares;
}

static void mr_free_block(void *block) {
    size_t size = malloc_usable_size(block);
    MrSpares *spares = size >= MR_MIN_SPARE_BYTES ? mr_spares() : NULL;
    if (spares && spares->count < MR_SPARE_COUNT && spares->bytes + size <= MR_MAX_SPARE_BYTES) {
        spares->blocks[spares->count++] = block;
        spares->bytes += size;
    } else {
        free(block);
    }
}

/* A block of at least `size` bytes that starts as `block` did. On failure it returns NULL and leaves `block` alone. */
static void *mr_grow_block(void *block, size_t size) {
    MrSpares *spares = size >= MR_MIN_SPARE_BYTES ? mr_spares() : NULL;
    if (!spares) return realloc(block, size);
    size_t old_size = malloc_usable_size(block), best = 0, best_size = 0;
    if (old_size >= size) return block;
    for (size_t i = 0; i < spares->count; i++) {
        size_t spare_size = malloc_usable_size(spares->blocks[i]);
        if (spare_size >= size && (!best_size || spare_size < best_size)) best = i, best_size = spare_size;
    }
    if (!best_size) return realloc(block, size);
    void *grown = spares->blocks[best];
    spares->blocks[best] = spares->blocks[--spares->count];
    spares->bytes -= best_size;
    if (block) memcpy(grown, block, old_size);
    mr_free_block(block);
    return grown;
}
#else
#define mr_free_block free
#define mr_grow_block realloc
#endif
