/* The few system calls that differ between Linux and macOS. */
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/syscall.h>
#endif

/* Returns zeroed pages that cost nothing until they are touched, or NULL. The caller gives them back with munmap. */
static inline void *mr_map_pages(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    madvise(pages, size, MADV_HUGEPAGE); /* This is only advice. Without it page faults cost more. */
#endif
    return pages;
}

/* Swaps two paths in one step. Returns 0, or -1 and sets errno. */
static inline int mr_exchange_paths(const char *a, const char *b) {
#if defined(__linux__)
    const unsigned exchange = 1 << 1; /* This is RENAME_EXCHANGE, which older C libraries do not name. */
    return (int)syscall(SYS_renameat2, AT_FDCWD, a, AT_FDCWD, b, exchange);
#elif defined(__APPLE__)
    return renamex_np(a, b, RENAME_SWAP);
#else
    errno = ENOSYS;
    return -1;
#endif
}

/* Frees the disk and the cache that the start of a file takes, where the system can. The bytes are lost. */
static inline void mr_drop_start(int descriptor, off_t size) {
#ifdef FALLOC_FL_PUNCH_HOLE
    if (fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size)) return;
#endif
}
