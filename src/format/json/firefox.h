/* A profile of the Firefox Profiler, as tables. Its two forms, the Gecko format that Firefox writes
 * and the processed format, and all their versions, are read into the same columns. */
#ifndef FG_FORMAT_JSON_FIREFOX_H
#define FG_FORMAT_JSON_FIREFOX_H

#include <math.h>

#include "fg/reader/json.h"
#include "fg/reader/json_samples.h"

enum fg_firefox_column {
    FG_SAMPLE_STACK,
    FG_SAMPLE_TIME,
    FG_SAMPLE_WEIGHT,
    FG_JS_ALLOCATION_STACK,
    FG_JS_ALLOCATION_TIME,
    FG_JS_ALLOCATION_WEIGHT,
    FG_NATIVE_ALLOCATION_STACK,
    FG_NATIVE_ALLOCATION_TIME,
    FG_NATIVE_ALLOCATION_WEIGHT,
    FG_SAMPLE_TIME_DELTA,
    FG_SAMPLE_CPU_DELTA,
    FG_STACK_FRAME,
    FG_STACK_PREFIX,
    FG_STACK_PREFIX_OFFSET,
    FG_FRAME_LOCATION, /* Gecko has this string in place of a function */
    FG_FRAME_FUNCTION,
    FG_FRAME_ADDRESS,
    FG_FRAME_LIBRARY,
    FG_FRAME_INLINE_DEPTH,
    FG_FRAME_CATEGORY,
    FG_FRAME_LINE,
    FG_FUNCTION_NAME,
    FG_FUNCTION_IS_JS,
    FG_FUNCTION_RESOURCE,
    FG_FUNCTION_FILE,
    FG_FUNCTION_SOURCE,
    FG_FUNCTION_LINE,
    FG_FUNCTION_COLUMN,
    FG_RESOURCE_NAME,
    FG_RESOURCE_LIBRARY,
    FG_SOURCE_FILE,
    FG_FIREFOX_COLUMN_COUNT,
};

/* A table of samples or allocations has these columns at these distances from its stacks. */
#define FG_FIREFOX_TIME 1
#define FG_FIREFOX_WEIGHT 2

/* True is 1. NaN stands for null, and for anything else that is no number. */
struct fg_firefox_values {
    double *items;
    size_t count;
    size_t capacity;
};

struct fg_firefox_strings {
    struct fg_span *items;
    size_t count;
    size_t capacity;
};

/* A thread, or what the threads of a profile share. Spans are the parser's interned strings. */
struct fg_firefox_thread {
    struct fg_firefox_values columns[FG_FIREFOX_COLUMN_COUNT];
    struct fg_firefox_strings strings;
    struct fg_span name, process_name, pid, tid, weight_type;
    size_t process;
};

struct fg_firefox_library {
    struct fg_span name;
    struct fg_span breakpad_id;
    uint64_t start, end, offset; /* in Gecko only */
};

/* The profile itself or, in Gecko, one of the subprocesses in it. Times are in milliseconds. */
struct fg_firefox_process {
    FG_ARRAY(struct fg_firefox_library) libraries;
    struct fg_firefox_strings categories;
    struct fg_span system, time_unit, cpu_unit;
    double interval; /* from a nanosecond to 1000 seconds, or else 0 */
    double start_time, gecko_version, processed_version;
    bool is_from_firefox; /* sampled by it, and not just converted to its format */
    bool is_from_samply;
    bool is_symbolicated;
};

/* Zeroed is empty. */
struct fg_firefox_profile {
    FG_ARRAY(struct fg_firefox_process) processes;
    FG_ARRAY(struct fg_firefox_thread) threads;
    struct fg_firefox_thread shared;
    size_t value_count;
};

/* Reads the current value, and checks nothing but its size. There is then at least one process. */
void fg_firefox_read(struct fg_json *json, struct fg_firefox_profile *profile);
void fg_firefox_profile_deinit(struct fg_firefox_profile *profile);

/* The value in `row`, which may itself be a value; NaN if there is no such row. */
static inline double fg_firefox_value(const struct fg_firefox_thread *tables,
                                      enum fg_firefox_column column, double row)
{
    const struct fg_firefox_values *values = &tables->columns[column];
    return row >= 0 && row < (double)values->count ? values->items[(size_t)row] : NAN;
}

/* Likewise, but empty if there is no such string. */
static inline struct fg_span fg_firefox_string(const struct fg_firefox_strings *strings, double row)
{
    return row >= 0 && row < (double)strings->count ? strings->items[(size_t)row] : fg_span_of("");
}

/* A row of a stack table. */
struct fg_firefox_stack {
    uint32_t stack; /* in the samples */
    bool is_idle;   /* by its category */
};

struct fg_firefox_stacks;

/* Prepares to name frames, with the symbols that samply saved beside the input, if it did. The
 * arguments outlive the result, which is NULL on failure. */
struct fg_firefox_stacks *fg_firefox_stacks_create(const struct fg_firefox_profile *profile,
                                                   struct fg_samples *samples, size_t document_size,
                                                   struct fg_error *error);
void fg_firefox_stacks_destroy(struct fg_firefox_stacks *stacks);

/* Checks the stack table that `thread` uses, adds it to the samples, and makes it current. */
bool fg_firefox_stacks_use(struct fg_firefox_stacks *stacks, const struct fg_firefox_thread *thread,
                           struct fg_error *error);

/* NULL if the current table has no such row. */
const struct fg_firefox_stack *fg_firefox_stacks_get(const struct fg_firefox_stacks *stacks,
                                                     double row);

/* Says how to get symbols, if the profile was saved before it was symbolicated. */
void fg_firefox_stacks_report(const struct fg_firefox_stacks *stacks);

#endif
