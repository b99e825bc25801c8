/* Up to 3.12 the offsets are those of each version's headers, and stay the same in all its
 * releases. From 3.13 _PyRuntime starts with a table of them, _Py_DebugOffsets, and only the places
 * in that table depend on the version. */
#include "layout.h"

#define OLDEST 9
#define FIRST_WITH_DEBUG_OFFSETS 13
#define NEWEST 14

#define DEBUG_OFFSETS_SIZE 512
#define FREE_THREADED_PLACE 16

/* A free-threaded build's objects have that much more in their headers. */
#define FREE_THREADED_EXTRA 16

#define BEFORE_3_11                                                                             \
    .interpreters = 32, .interpreter_threads = 8, .interpreter_modules = 856, .thread_next = 8, \
    .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32,               \
    .code_name = 112, .code_file = 104, .code_first_line = 40, .code_line_table = 120

/* `interpreters` is an offset into _PyRuntime. */
static const struct fg_python_layout layouts[NEWEST + 1] = {
    [9] = {BEFORE_3_11, .frame_instruction = 104, .frame_stack_top = 72, .code_flags = 36},
    [10] = {BEFORE_3_11, .frame_instruction = 96, .frame_stack_top = 80, .code_flags = 36,
            .thread_cframe = 48},
    [11] = {.interpreters = 40,
            .interpreter_threads = 16,
            .interpreter_modules = 888,
            .thread_next = 8,
            .thread_id = 152,
            .thread_frame = 56,
            .thread_cframe = 56,
            .thread_data_top = 304,
            .cframe_current_frame = 8,
            .cframe_previous = 16,
            .frame_previous = 48,
            .frame_code = 32,
            .frame_instruction = 56,
            .frame_is_entry = 68,
            .frame_owner = 69,
            .frame_stack_top = 64,
            .code_name = 128,
            .code_file = 112,
            .code_first_line = 72,
            .code_line_table = 136,
            .code_bytecode = 184,
            .type_cached_keys = 872},
    [12] = {.interpreters = 40,
            .interpreter_threads = 72,
            .interpreter_modules = 944,
            .thread_next = 8,
            .thread_id = 136,
            .thread_frame = 56,
            .thread_cframe = 56,
            .thread_data_top = 240,
            .cframe_previous = 8,
            .frame_previous = 8,
            .frame_instruction = 56,
            .frame_owner = 70,
            .frame_stack_top = 64,
            .code_name = 128,
            .code_file = 112,
            .code_first_line = 68,
            .code_line_table = 136,
            .code_bytecode = 192,
            .type_cached_keys = 880},
    [13] = {.frame_stack_top = 64, .type_cached_keys = 880},
    [14] = {.type_cached_keys = 880},
};

#define PLACE(member, ...)                         \
    {                                              \
        offsetof(struct fg_python_layout, member), \
        {                                          \
            __VA_ARGS__                            \
        }                                          \
    }

/* Where _Py_DebugOffsets has each, in 3.13 and in 3.14; 0 if it does not. */
static const struct {
    size_t member;
    uint16_t places[NEWEST + 1 - FIRST_WITH_DEBUG_OFFSETS];
} debug_offsets[] = {
    PLACE(interpreters, 40, 40),        PLACE(interpreter_next, 64, 64),
    PLACE(interpreter_threads, 72, 72), PLACE(interpreter_modules, 88, 96),
    PLACE(thread_next, 168, 192),       PLACE(thread_frame, 184, 208),
    PLACE(thread_id, 192, 216),         PLACE(frame_previous, 232, 256),
    PLACE(frame_code, 240, 264),        PLACE(frame_instruction, 248, 272),
    PLACE(frame_owner, 264, 288),       PLACE(frame_bytecode_index, 0, 304),
    PLACE(code_file, 280, 320),         PLACE(code_name, 296, 336),
    PLACE(code_line_table, 304, 344),   PLACE(code_first_line, 312, 352),
    PLACE(code_bytecode, 344, 384),     PLACE(code_bytecode_copies, 0, 392),
};

static uint64_t find(const struct fg_instance *instance, const char *name,
                     enum fg_symbol_scope scope)
{
    return fg_target_find_symbol(instance->target, instance->module, name, scope).address;
}

/* As PY_VERSION_HEX, which 3.11 began to export. Older ones are told by a function that was new. */
static uint32_t version_of(const struct fg_instance *instance, enum fg_symbol_scope scope)
{
    uint32_t version = 0;
    uint64_t address = find(instance, "Py_Version", scope);
    if (address != 0)
        fg_target_read_file(instance->target, instance->module, address, &version, sizeof(version));
    else if (find(instance, "PyModule_AddObjectRef", scope) != 0)
        version = 0x030a00f0;
    else if (find(instance, "PyFrame_GetCode", scope) != 0)
        version = 0x030900f0;
    return version;
}

static bool read_debug_offsets(const struct fg_instance *instance, uint64_t runtime,
                               struct fg_python_layout *layout)
{
    char table[DEBUG_OFFSETS_SIZE];
    if (fg_target_read_file(instance->target, instance->module, runtime, table, sizeof(table)) !=
            sizeof(table) ||
        memcmp(table, "xdebugpy", strlen("xdebugpy")) != 0)
        return false;
    layout->is_free_threaded = table[FREE_THREADED_PLACE] != 0;
    layout->type_cached_keys += layout->is_free_threaded ? FREE_THREADED_EXTRA : 0;
    for (size_t index = 0; index < FG_COUNT(debug_offsets); index++) {
        size_t place =
            debug_offsets[index].places[layout->minor_version - FIRST_WITH_DEBUG_OFFSETS];
        if (place != 0)
            memcpy((char *)layout + debug_offsets[index].member, table + place, sizeof(uint32_t));
    }
    return true;
}

const char *fg_python_find_layout(const struct fg_instance *instance,
                                  struct fg_python_layout *layout)
{
    bool is_exported = find(instance, "PyEval_EvalFrameEx", FG_EXPORTED_SYMBOLS) != 0;
    enum fg_symbol_scope scope = is_exported ? FG_EXPORTED_SYMBOLS : FG_ALL_SYMBOLS;
    uint64_t runtime = find(instance, "_PyRuntime", scope);
    if (!is_exported && runtime == 0)
        return "its Python functions are not shown, because the program has no symbols for the "
               "Python in it; install its debug symbols";
    uint32_t version = version_of(instance, scope);
    uint32_t minor = version >> 16 & UINT8_MAX;
    if (runtime == 0 || minor < OLDEST)
        return "its Python functions are not shown, because that needs Python 3.9 or later; for "
               "this one, use py-spy";
    /* The structs still change between the alpha and beta releases of a version. */
    bool is_settled = (version >> 8 & UINT8_MAX) > 0 || (version & UINT8_MAX) >= 0xc0;
    if (version >> 24 != 3 || minor > NEWEST || !is_settled)
        return "the frames of this version of Python cannot be read, only those of 3.9 to 3.14; "
               "start it with -X perf for the names of its functions";
    *layout = layouts[minor];
    layout->minor_version = minor;
    if (minor >= FIRST_WITH_DEBUG_OFFSETS && !read_debug_offsets(instance, runtime, layout))
        return "its Python functions are not shown, because its _PyRuntime has no table of offsets";
    layout->interpreters += runtime + instance->bias;
    return NULL;
}
