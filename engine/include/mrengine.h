/* Mappers and reducers in C, C++ or Cython (mrengine.pxd). There is no library to link.
 *
 * This is a source interface: a module must be rebuilt for each release of the engine, and fails to import if not.
 *
 * Your functions run without the GIL, on several threads at once, each with its own mre_task. They return 0, or -1
 * after mre_fail() or after a call here has returned -1. No C++ exception may leave them.
 * The engine owns all that it passes in, which lasts until your function returns. It copies all that you pass to it. */
#pragma once
#include <Python.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MRE_VERSION "0.1.0"

typedef enum {
    MRE_NONE,
    MRE_INT,    /* `integer` */
    MRE_FLOAT,  /* `real` */
    MRE_TEXT,   /* a str: `size` bytes of UTF-8 at `data`, with no NUL after them */
    MRE_BYTES,  /* `size` bytes at `data` */
    MRE_TUPLE,  /* `size` fields, which mre_field() reads */
    MRE_OTHER,  /* any other object, such as a bool or an int past 64 bits; it can only be emitted again */
    MRE_FIELDS  /* what mre_tuple() gives */
} mre_kind;

/* A key or a value. It borrows what `data` points to. */
typedef struct {
    mre_kind kind;
    const char *data;
    size_t size;
    int64_t integer;
    double real;
} mre_item;

/* A pair that the engine has yet to take: a short part of the record, and an integer. */
#define MRE_MAX_QUEUED_SIZE_ 32
typedef struct {
    uint32_t start, size;
    int64_t value;
} mre_queued_;

typedef struct mre_task mre_task;
struct mre_task {
    void *state; /* It has as many bytes as you asked for, zeroed before each split (mapper) or key (reducer). */
    mre_item parameter; /* This is what Python gave to with_parameter(), or None. It lasts as long as the task. */

    /* The rest is the engine's. */
    void *sink_;
    int (*emit_)(mre_task *, const mre_item *, const mre_item *);
    int (*increment_)(mre_task *, const char *, const char *, int64_t);
    int (*fail_)(mre_task *, const char *);
    void (*field_)(const mre_item *, size_t, mre_item *);
    size_t (*find_words_)(mre_task *, const mre_item *, size_t *, uint32_t *, size_t);
    mre_item record_; /* This record is being mapped, and is known to be sound. Its size is 0 if there is none. */
    const char *block_; /* The record lies in this block. */
    mre_queued_ *queue_next_, *queue_end_;
};

static inline mre_item mre_none(void) { mre_item item = {MRE_NONE, NULL, 0, 0, 0}; return item; }
static inline mre_item mre_int(int64_t x) { mre_item item = {MRE_INT, NULL, 0, x, 0}; return item; }
static inline mre_item mre_float(double x) { mre_item item = {MRE_FLOAT, NULL, 0, 0, x}; return item; }
static inline mre_item mre_text(const char *p, size_t size) { mre_item item = {MRE_TEXT, p, size, 0, 0}; return item; }
static inline mre_item mre_bytes(const char *p, size_t size) { mre_item item = {MRE_BYTES, p, size, 0, 0}; return item; }

/* A tuple to emit. It borrows `fields`. */
static inline mre_item mre_tuple(const mre_item *fields, size_t count) {
    mre_item item = {MRE_FIELDS, (const char *)fields, count, 0, 0};
    return item;
}

/* A tuple's field. None if there is no such field, or if the item is no tuple. */
static inline mre_item mre_field(mre_task *task, mre_item tuple, size_t index) {
    mre_item field = mre_none();
    task->field_(&tuple, index, &field);
    return field;
}

/* Returns whether the item is whole characters of the record, and so needs no check and no copy. */
static inline int mre_in_record_(const mre_task *task, mre_item item) {
    const size_t start = (uintptr_t)item.data - (uintptr_t)task->record_.data, size = task->record_.size;
    if (item.kind != task->record_.kind || start >= size || item.size > size - start) return 0;
    return item.kind == MRE_BYTES || ((item.data[0] & 0xc0) != 0x80 && (item.data[item.size] & 0xc0) != 0x80);
}

/* Gives a pair. Text that is not UTF-8 is an error. */
static inline int mre_emit(mre_task *task, mre_item key, mre_item value) {
    if (value.kind == MRE_INT && key.size <= MRE_MAX_QUEUED_SIZE_ && task->queue_next_ != task->queue_end_ &&
        mre_in_record_(task, key)) {
        const mre_queued_ pair = {(uint32_t)(key.data - task->block_), (uint32_t)key.size, value.integer};
        *task->queue_next_++ = pair;
        return 0;
    }
    const mre_item pair[2] = {key, value};
    return task->emit_(task, pair, pair + 1);
}

/* Adds to a counter. The names are NUL-terminated UTF-8. This takes the GIL only once for many records. */
static inline int mre_increment(mre_task *task, const char *group, const char *name, int64_t amount) {
    return task->increment_(task, group, name, amount);
}

/* Fails the task with this message, and the record's place or the key. Returns -1. */
static inline int mre_fail(mre_task *task, const char *message) { return task->fail_(task, message); }

/* The words of text or bytes, as Python's split() gives them, found with the engine's vector code. */
#define MRE_EDGES_ 512
typedef struct {
    mre_task *task_;
    mre_item text_;
    size_t at_, next_, count_;
    uint32_t edges_[MRE_EDGES_];
} mre_words;

/* `text` is an item from the engine, or a part of one. An item of another kind has no words. */
static inline void mre_split(mre_task *task, mre_item text, mre_words *words) {
    words->task_ = task;
    words->text_ = text;
    words->at_ = text.kind == MRE_TEXT || text.kind == MRE_BYTES ? 0 : text.size;
    words->next_ = words->count_ = 0;
}

/* Sets `word` and returns 1, or returns 0 at the end. */
static inline int mre_next_word(mre_words *words, mre_item *word) {
    while (words->next_ == words->count_) {
        if (words->at_ >= words->text_.size) return 0;
        words->next_ = 0;
        words->count_ = words->task_->find_words_(words->task_, &words->text_, &words->at_, words->edges_, MRE_EDGES_);
    }
    const uint32_t *edge = words->edges_ + 2 * words->next_++;
    mre_item found = {words->text_.kind, words->text_.data + edge[0], edge[1] - edge[0], 0, 0};
    *word = found;
    return 1;
}

typedef int (*mre_pair_function)(mre_task *task, const mre_item *key, const mre_item *value);
typedef int (*mre_finish_function)(mre_task *task, const mre_item *key);

static inline PyObject *mre_define_(const char *role, PyObject *module_name, mre_pair_function each,
                                    mre_finish_function finish, size_t state_size) {
    PyObject *compiled = PyImport_ImportModule("engine.compiled");
    if (!compiled) return NULL;
    PyObject *stage = PyObject_CallMethod(compiled, "define", "sOsKKK", MRE_VERSION, module_name, role,
                                          (unsigned long long)(uintptr_t)each, (unsigned long long)(uintptr_t)finish,
                                          (unsigned long long)state_size);
    Py_DECREF(compiled);
    return stage;
}

/* Call these three with the GIL, while your module is being imported. `module_name` is its __name__, by which worker
 * processes find it. Each returns a new reference to a Mapper or a Reducer, or NULL with an exception set. */

/* `map` is called for each record. */
static inline PyObject *mre_mapper(PyObject *module_name, mre_pair_function map) {
    return mre_define_("mapper", module_name, map, NULL, 0);
}

/* `finish` is called after a split's last record, with None for the key, unless the task has failed. */
static inline PyObject *mre_mapper_with_state(PyObject *module_name, mre_pair_function map, mre_finish_function finish,
                                              size_t state_size) {
    return mre_define_("mapper", module_name, map, finish, state_size);
}

/* `add` is called for each of a key's values in order, and then `finish`, unless it is NULL. Either may emit.
 * Ranges of keys are reduced on all cores, so keep nothing from one key to the next. */
static inline PyObject *mre_reducer(PyObject *module_name, mre_pair_function add, mre_finish_function finish,
                                    size_t state_size) {
    return mre_define_("reducer", module_name, add, finish, state_size);
}
