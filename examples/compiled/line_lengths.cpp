// A mapper in C++ that adds up inside each split: it gives (first byte, (lines, bytes)).
#include "mrengine.h"

#include <array>
#include <string_view>

namespace {

struct Total { int64_t lines, bytes; };
using Totals = std::array<Total, 256>;

int add_line(mre_task *task, const mre_item *, const mre_item *value) {
    if (value->kind != MRE_TEXT && value->kind != MRE_BYTES) return mre_fail(task, "a record is not a line");
    const std::string_view line(value->data, value->size);
    if (line.empty()) return mre_increment(task, "Lines", "empty", 1);
    Total &total = (*static_cast<Totals *>(task->state))[static_cast<unsigned char>(line.front())];
    total.lines += 1;
    total.bytes += static_cast<int64_t>(line.size());
    return 0;
}

int emit_totals(mre_task *task, const mre_item *) {
    const Totals &totals = *static_cast<Totals *>(task->state);
    for (size_t byte = 0; byte < totals.size(); byte++) {
        const char first = static_cast<char>(byte);
        const mre_item fields[] = {mre_int(totals[byte].lines), mre_int(totals[byte].bytes)};
        if (totals[byte].lines && mre_emit(task, mre_bytes(&first, 1), mre_tuple(fields, 2)) < 0) return -1;
    }
    return 0;
}

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "line_lengths", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_line_lengths() {
    PyObject *module = PyModule_Create(&definition);
    PyObject *name = module ? PyModule_GetNameObject(module) : nullptr;
    PyObject *mapper = name ? mre_mapper_with_state(name, add_line, emit_totals, sizeof(Totals)) : nullptr;
    if (!mapper || PyModule_AddObjectRef(module, "by_first_byte", mapper) < 0) Py_CLEAR(module);
    Py_XDECREF(mapper);
    Py_XDECREF(name);
    return module;
}
