/* Parses a profile of the Firefox Profiler into columns. The processed format has each table as an
 * object of columns, in a thread or, since versions 56 and 60, under "shared". The Gecko format has
 * it as a "schema" and rows of "data", has allocations among the markers, and nests a whole profile
 * for each subprocess. */
#include "firefox.h"

/* Two bytes of JSON can take eight in a column, and three can make a thread, so everything that is
 * kept is counted, in the size of a value. */
#define VALUE_LIMIT 60000000

static const struct {
    const char *table;
    const char *name;
} column_names[FG_FIREFOX_COLUMN_COUNT] = {
    [FG_SAMPLE_STACK] = {"samples", "stack"},
    [FG_SAMPLE_TIME] = {"samples", "time"},
    [FG_SAMPLE_WEIGHT] = {"samples", "weight"},
    [FG_JS_ALLOCATION_STACK] = {"jsAllocations", "stack"},
    [FG_JS_ALLOCATION_TIME] = {"jsAllocations", "time"},
    [FG_JS_ALLOCATION_WEIGHT] = {"jsAllocations", "weight"},
    [FG_NATIVE_ALLOCATION_STACK] = {"nativeAllocations", "stack"},
    [FG_NATIVE_ALLOCATION_TIME] = {"nativeAllocations", "time"},
    [FG_NATIVE_ALLOCATION_WEIGHT] = {"nativeAllocations", "weight"},
    [FG_SAMPLE_TIME_DELTA] = {"samples", "timeDeltas"},
    [FG_SAMPLE_CPU_DELTA] = {"samples", "threadCPUDelta"},
    [FG_STACK_FRAME] = {"stackTable", "frame"},
    [FG_STACK_PREFIX] = {"stackTable", "prefix"},
    [FG_STACK_PREFIX_OFFSET] = {"stackTable", "prefixOffset"},
    [FG_FRAME_LOCATION] = {"frameTable", "location"},
    [FG_FRAME_FUNCTION] = {"frameTable", "func"},
    [FG_FRAME_ADDRESS] = {"frameTable", "address"},
    [FG_FRAME_LIBRARY] = {"frameTable", "lib"},
    [FG_FRAME_INLINE_DEPTH] = {"frameTable", "inlineDepth"},
    [FG_FRAME_CATEGORY] = {"frameTable", "category"},
    [FG_FRAME_LINE] = {"frameTable", "line"},
    [FG_FUNCTION_NAME] = {"funcTable", "name"},
    [FG_FUNCTION_IS_JS] = {"funcTable", "isJS"},
    [FG_FUNCTION_RESOURCE] = {"funcTable", "resource"},
    [FG_FUNCTION_FILE] = {"funcTable", "fileName"},
    [FG_FUNCTION_SOURCE] = {"funcTable", "source"},
    [FG_FUNCTION_LINE] = {"funcTable", "lineNumber"},
    [FG_FUNCTION_COLUMN] = {"funcTable", "columnNumber"},
    [FG_RESOURCE_NAME] = {"resourceTable", "name"},
    [FG_RESOURCE_LIBRARY] = {"resourceTable", "lib"},
    [FG_SOURCE_FILE] = {"sources", "filename"},
};

struct parser {
    struct fg_json *json;
    struct fg_firefox_profile *profile;
};

/* The "data" of a Gecko table, which may come before its "schema". A row may lack its last cells.
 */
struct rows {
    struct fg_firefox_values cells;
    FG_ARRAY(size_t) ends;
};

static void count_size(struct parser *parser, size_t size)
{
    parser->profile->value_count += size / sizeof(double);
    if (parser->profile->value_count > VALUE_LIMIT)
        fg_json_refuse(parser->json, "the tables pass the limit of 60 million values");
}

static double read_value(const struct fg_json *json)
{
    if (json->value.type == FG_JSON_TRUE)
        return 1;
    struct fg_json_number number = fg_json_number(json);
    return (double)number.integer + number.real;
}

static void add_value(struct parser *parser, struct fg_firefox_values *values, double value)
{
    if (parser->json->state == FG_JSON_FAILED)
        return;
    FG_ARRAY_PUSH(values, value);
    count_size(parser, sizeof(value));
}

static void add_string(struct parser *parser, struct fg_firefox_strings *strings,
                       struct fg_span string)
{
    FG_ARRAY_PUSH(strings, string);
    count_size(parser, sizeof(string));
}

static void read_values(struct parser *parser, struct fg_firefox_values *values)
{
    for (unsigned array = fg_json_array(parser->json); fg_json_next(parser->json, array);)
        add_value(parser, values, read_value(parser->json));
}

static void read_rows(struct parser *parser, struct rows *rows)
{
    for (unsigned array = fg_json_array(parser->json); fg_json_next(parser->json, array);) {
        read_values(parser, &rows->cells);
        FG_ARRAY_PUSH(&rows->ends, rows->cells.count);
        count_size(parser, sizeof(size_t));
    }
}

static void copy_column(struct parser *parser, const struct rows *rows, uint64_t position,
                        struct fg_firefox_values *values)
{
    for (size_t i = 0, start = 0; i < rows->ends.count; start = rows->ends.items[i++])
        add_value(parser, values,
                  position < rows->ends.items[i] - start ? rows->cells.items[start + position]
                                                         : NAN);
}

/* The column of `table` that the current key names, or FG_FIREFOX_COLUMN_COUNT. */
static size_t find_column(const struct fg_json *json, const char *table)
{
    size_t i = 0;
    while (i < FG_FIREFOX_COLUMN_COUNT && !(fg_json_key_is(json, column_names[i].name) &&
                                            strcmp(table, column_names[i].table) == 0))
        i++;
    return i;
}

static void read_table(struct parser *parser, struct fg_firefox_thread *thread, const char *table)
{
    struct fg_json *json = parser->json;
    struct rows rows = {0};
    uint64_t positions[FG_FIREFOX_COLUMN_COUNT + 1] = {0}; /* in a row, from 1 */
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        size_t column = find_column(json, table);
        if (column < FG_FIREFOX_COLUMN_COUNT)
            read_values(parser, &thread->columns[column]);
        else if (fg_json_key_is(json, "weightType") && strcmp(table, "samples") == 0)
            thread->weight_type = fg_json_intern(json);
        else if (fg_json_key_is(json, "data"))
            read_rows(parser, &rows);
        else if (fg_json_key_is(json, "schema"))
            for (unsigned schema = fg_json_object(json); fg_json_next(json, schema);)
                positions[find_column(json, table)] = (uint64_t)fg_json_integer(json) + 1;
    }
    for (size_t i = 0; i < FG_FIREFOX_COLUMN_COUNT; i++)
        if (positions[i] > 0)
            copy_column(parser, &rows, positions[i] - 1, &thread->columns[i]);
    parser->profile->value_count -= rows.cells.count + rows.ends.count;
    FG_ARRAY_FREE(&rows.cells);
    FG_ARRAY_FREE(&rows.ends);
}

/* The payload of a Gecko marker. Its stack is a thread with one sample, whose row has the stack and
 * the time first in every version. */
static void read_payload(struct parser *parser, struct fg_firefox_thread *thread)
{
    struct fg_json *json = parser->json;
    size_t table = FG_FIREFOX_COLUMN_COUNT;
    double row[] = {NAN, NAN, NAN};
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "type")) {
            if (fg_span_is(fg_json_text(json), "JS allocation"))
                table = FG_JS_ALLOCATION_STACK;
            else if (fg_span_is(fg_json_text(json), "Native allocation"))
                table = FG_NATIVE_ALLOCATION_STACK;
        } else if (fg_json_key_is(json, "size")) {
            row[FG_FIREFOX_WEIGHT] = read_value(json);
        } else if (fg_json_key_is(json, "stack") && fg_json_find(json, "samples") &&
                   fg_json_find(json, "data") && fg_json_next(json, fg_json_array(json))) {
            unsigned cells = fg_json_array(json);
            for (size_t i = 0; i <= FG_FIREFOX_TIME && fg_json_next(json, cells); i++)
                row[i] = read_value(json);
        }
    }
    for (size_t i = 0; table < FG_FIREFOX_COLUMN_COUNT && i < FG_COUNT(row); i++)
        add_value(parser, &thread->columns[table + i], row[i]);
}

/* In the processed format "data" holds no rows, so nothing is read. */
static void read_markers(struct parser *parser, struct fg_firefox_thread *thread)
{
    struct fg_json *json = parser->json;
    if (!fg_json_find(json, "data"))
        return;
    for (unsigned rows = fg_json_array(json); fg_json_next(json, rows);)
        for (unsigned cells = fg_json_array(json); fg_json_next(json, cells);)
            read_payload(parser, thread);
}

static void read_thread(struct parser *parser, struct fg_firefox_thread *thread)
{
    struct fg_json *json = parser->json;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        size_t column = 0;
        while (column < FG_FIREFOX_COLUMN_COUNT &&
               !fg_json_key_is(json, column_names[column].table))
            column++;
        if (column < FG_FIREFOX_COLUMN_COUNT)
            read_table(parser, thread, column_names[column].table);
        else if (fg_json_key_is(json, "markers"))
            read_markers(parser, thread);
        else if (fg_json_key_is(json, "name"))
            thread->name = fg_json_intern(json);
        else if (fg_json_key_is(json, "processName"))
            thread->process_name = fg_json_intern(json);
        else if (fg_json_key_is(json, "pid"))
            thread->pid = fg_json_intern(json);
        else if (fg_json_key_is(json, "tid"))
            thread->tid = fg_json_intern(json);
        else if (fg_json_key_is(json, "stringArray") || fg_json_key_is(json, "stringTable"))
            for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
                add_string(parser, &thread->strings, fg_json_intern(json));
    }
}

static void read_threads(struct parser *parser, size_t process)
{
    for (unsigned array = fg_json_array(parser->json); fg_json_next(parser->json, array);) {
        struct fg_firefox_thread thread = {.process = process};
        thread.name = thread.process_name = thread.pid = thread.tid = fg_span_of("");
        thread.weight_type = fg_span_of("samples");
        read_thread(parser, &thread);
        FG_ARRAY_PUSH(&parser->profile->threads, thread);
        /* Each column that is used starts with room for several values. */
        count_size(parser, 4 * sizeof(thread));
    }
}

static int compare_libraries(const void *left, const void *right)
{
    const struct fg_firefox_library *a = left;
    const struct fg_firefox_library *b = right;
    return FG_COMPARE(a->start, b->start);
}

static void read_libraries(struct parser *parser, struct fg_firefox_process *process)
{
    struct fg_json *json = parser->json;
    for (unsigned array = fg_json_array(json); fg_json_next(json, array);) {
        struct fg_firefox_library library = {fg_span_of(""), fg_span_of("")};
        for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
            if (fg_json_key_is(json, "name"))
                library.name = fg_json_intern(json);
            else if (fg_json_key_is(json, "breakpadId"))
                library.breakpad_id = fg_json_intern(json);
            else if (fg_json_key_is(json, "start"))
                library.start = (uint64_t)fg_json_integer(json);
            else if (fg_json_key_is(json, "end"))
                library.end = (uint64_t)fg_json_integer(json);
            else if (fg_json_key_is(json, "offset"))
                library.offset = (uint64_t)fg_json_integer(json);
        }
        FG_ARRAY_PUSH(&process->libraries, library);
        count_size(parser, 2 * sizeof(library));
    }
}

static void read_units(struct fg_json *json, struct fg_firefox_process *process)
{
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "time"))
            process->time_unit = fg_json_intern(json);
        else if (fg_json_key_is(json, "threadCPUDelta"))
            process->cpu_unit = fg_json_intern(json);
    }
}

static void read_meta(struct parser *parser, struct fg_firefox_process *process)
{
    struct fg_json *json = parser->json;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "startTime"))
            process->start_time = read_value(json);
        else if (fg_json_key_is(json, "interval"))
            process->interval = read_value(json);
        else if (fg_json_key_is(json, "version"))
            process->gecko_version = read_value(json);
        else if (fg_json_key_is(json, "preprocessedProfileVersion"))
            process->processed_version = read_value(json);
        else if (fg_json_key_is(json, "oscpu"))
            process->system = fg_json_intern(json);
        else if (fg_json_key_is(json, "sampleUnits"))
            read_units(json, process);
        else if (fg_json_key_is(json, "configuration"))
            process->is_from_firefox = true;
        else if (fg_json_key_is(json, "sourceCodeIsNotOnSearchfox"))
            process->is_from_samply = json->value.type == FG_JSON_TRUE;
        else if (fg_json_key_is(json, "symbolicated"))
            process->is_symbolicated = json->value.type == FG_JSON_TRUE;
        else if (fg_json_key_is(json, "categories"))
            for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
                add_string(parser, &process->categories,
                           fg_json_find(json, "name") ? fg_json_intern(json) : fg_span_of(""));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static void read_process(struct parser *parser)
{
    struct fg_json *json = parser->json;
    struct fg_firefox_process process = {0};
    process.system = process.time_unit = process.cpu_unit = fg_span_of("");
    size_t index = parser->profile->processes.count;
    FG_ARRAY_EXTEND(&parser->profile->processes, index + 1);
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "meta"))
            read_meta(parser, &process);
        else if (fg_json_key_is(json, "libs"))
            read_libraries(parser, &process);
        else if (fg_json_key_is(json, "threads"))
            read_threads(parser, index);
        else if (fg_json_key_is(json, "shared"))
            read_thread(parser, &parser->profile->shared);
        else if (fg_json_key_is(json, "processes"))
            for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
                read_process(parser);
    }
    if (!(process.interval >= 1e-6 && process.interval <= 1e6))
        process.interval = 0;
    /* Gecko finds a library by address, and the processed format by its place in the list. */
    if (process.processed_version == 0)
        FG_ARRAY_SORT(&process.libraries, compare_libraries);
    parser->profile->processes.items[index] = process;
    count_size(parser, 8 * sizeof(process));
}

void fg_firefox_read(struct fg_json *json, struct fg_firefox_profile *profile)
{
    read_process(&(struct parser){json, profile});
}

static void thread_deinit(struct fg_firefox_thread *thread)
{
    for (size_t i = 0; i < FG_FIREFOX_COLUMN_COUNT; i++)
        FG_ARRAY_FREE(&thread->columns[i]);
    FG_ARRAY_FREE(&thread->strings);
}

void fg_firefox_profile_deinit(struct fg_firefox_profile *profile)
{
    for (size_t i = 0; i < profile->threads.count; i++)
        thread_deinit(&profile->threads.items[i]);
    for (size_t i = 0; i < profile->processes.count; i++) {
        FG_ARRAY_FREE(&profile->processes.items[i].libraries);
        FG_ARRAY_FREE(&profile->processes.items[i].categories);
    }
    thread_deinit(&profile->shared);
    FG_ARRAY_FREE(&profile->threads);
    FG_ARRAY_FREE(&profile->processes);
}
