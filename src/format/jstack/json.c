/* The JVM's thread dumps as JSON. jcmd Thread.dump_to_file -format=json writes:
 *
 *     {"threadDump": {"processId": "4100", "time": "2026-03-01T12:00:00.123456789Z",
 *         "threadContainers": [{"threads": [
 *             {"tid": "3", "name": "main", "state": "RUNNABLE",
 *              "stack": ["Kiln.main(Kiln.java:12)"]}]}]}}
 *
 * JDK 21 writes no state. Spring Boot's /actuator/threaddump writes the properties of each
 * ThreadInfo, and its version 1 wrote the array alone:
 *
 *     {"threads": [{"threadId": 3, "threadName": "main", "threadState": "RUNNABLE",
 *         "stackTrace": [{"className": "Kiln", "methodName": "main",
 *                         "fileName": "Kiln.java", "lineNumber": 12}]}]} */
#include "fg/reader/json.h"

#include "../json/detect.h"
#include "fg/format/formats.h"
#include "syntax.h"

struct reader {
    struct fg_thread_dump dump;
    struct fg_json *json;
    struct fg_buffer thread_name;
    struct fg_buffer symbol;
    struct fg_buffer method;
    struct fg_buffer source;
};

static bool recognises(struct fg_head head)
{
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    const char *thread_info = "threadName threadState stackTrace";
    return fg_json_keys_match(&keys, "threadDump.", "threadContainers") ||
           fg_json_keys_match(&keys, "threads[].", thread_info) ||
           fg_json_keys_match(&keys, "[].", thread_info);
}

/* The frame that the properties of a StackTraceElement describe. It points into `reader`. */
static struct fg_frame_text read_element(struct reader *reader)
{
    struct fg_json *json = reader->json;
    int64_t line = -1;
    reader->symbol.count = reader->method.count = reader->source.count = 0;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "className"))
            fg_text_store(&reader->symbol, fg_json_text(json));
        else if (fg_json_key_is(json, "methodName"))
            fg_text_store(&reader->method, fg_json_text(json));
        else if (fg_json_key_is(json, "fileName"))
            fg_text_store(&reader->source, fg_json_text(json));
        else if (fg_json_key_is(json, "lineNumber"))
            line = fg_json_integer(json);
    }
    if (reader->symbol.count > 0 && reader->method.count > 0)
        fg_buffer_add_byte(&reader->symbol, '.');
    fg_buffer_add(&reader->symbol, fg_buffer_span(&reader->method));

    struct fg_frame_text frame = {.symbol = fg_buffer_span(&reader->symbol), .code = FG_CODE_JIT};
    if (reader->source.count > 0 && line >= 0) {
        fg_buffer_printf(&reader->source, ":%lld", (long long)line);
        frame.source = fg_buffer_span(&reader->source);
    }
    return frame;
}

static void read_stack(struct reader *reader, struct fg_dumped_thread *thread)
{
    struct fg_json *json = reader->json;
    for (unsigned array = fg_json_array(json); fg_json_next(json, array);) {
        struct fg_frame_text frame;
        if (fg_json_object(json))
            frame = read_element(reader);
        else if (!fg_dump_parse_element(fg_json_text(json), &frame))
            frame = (struct fg_frame_text){.symbol = fg_json_text(json), .code = FG_CODE_JIT};
        fg_thread_dump_push(&reader->dump, thread, frame);
    }
}

static bool read_thread(struct reader *reader, enum fg_dump_source source)
{
    struct fg_json *json = reader->json;
    struct fg_dumped_thread thread = {.source = source};
    reader->thread_name.count = 0;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "name") || fg_json_key_is(json, "threadName")) {
            fg_text_store(&reader->thread_name, fg_json_text(json));
        } else if (fg_json_key_is(json, "tid") || fg_json_key_is(json, "threadId")) {
            if (!fg_parse_decimal(fg_json_text(json), &thread.tid))
                thread.tid = 0;
        } else if (fg_json_key_is(json, "state") || fg_json_key_is(json, "threadState")) {
            thread.states = fg_dump_state(fg_json_text(json));
        } else if (fg_json_key_is(json, "stack") || fg_json_key_is(json, "stackTrace")) {
            read_stack(reader, &thread);
        }
    }
    thread.name = fg_buffer_span(&reader->thread_name);
    /* After an error the thread may lack members, and fg_json_finish reports the cause. */
    bool is_whole = json->state == FG_JSON_PARSING || json->state == FG_JSON_COMPLETE;
    return !is_whole || fg_thread_dump_add(&reader->dump, &thread);
}

static bool read_threads(struct reader *reader, enum fg_dump_source source)
{
    for (unsigned array = fg_json_array(reader->json); fg_json_next(reader->json, array);)
        if (!read_thread(reader, source))
            return false;
    return true;
}

static bool read_containers(struct reader *reader)
{
    struct fg_json *json = reader->json;
    for (unsigned array = fg_json_array(json); fg_json_next(json, array);)
        for (unsigned object = fg_json_object(json); fg_json_next(json, object);)
            if (fg_json_key_is(json, "threads") && !read_threads(reader, FG_DUMP_TO_FILE))
                return false;
    return true;
}

static bool read_dump_to_file(struct reader *reader)
{
    struct fg_json *json = reader->json;
    struct fg_thread_dump *dump = &reader->dump;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "processId") && fg_is_decimal(fg_json_text(json)))
            dump->pid = fg_json_intern(json);
        else if (fg_json_key_is(json, "time"))
            dump->has_time = fg_parse_utc(fg_json_text(json), &dump->time);
        else if (fg_json_key_is(json, "threadContainers") && !read_containers(reader))
            return false;
    }
    return true;
}

static bool read_document(struct reader *reader)
{
    struct fg_json *json = reader->json;
    if (fg_json_array(json))
        return read_threads(reader, FG_DUMP_THREAD_INFO);
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);)
        if ((fg_json_key_is(json, "threadDump") && !read_dump_to_file(reader)) ||
            (fg_json_key_is(json, "threads") && !read_threads(reader, FG_DUMP_THREAD_INFO)))
            return false;
    return true;
}

static bool read_jstack_json(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    FG_AUTO_JSON struct fg_json json;
    fg_json_open(&json, input, sink->log, error);
    struct reader reader = {.dump.text = {.sink = sink, .input = input, .error = error},
                            .json = &json};
    bool is_done = fg_thread_dump_begin(&reader.dump) && read_document(&reader) &&
                   fg_json_finish(&json, false) && fg_thread_dump_end(&reader.dump);
    fg_buffer_deinit(&reader.thread_name);
    fg_buffer_deinit(&reader.symbol);
    fg_buffer_deinit(&reader.method);
    fg_buffer_deinit(&reader.source);
    fg_text_reader_deinit(&reader.dump.text);
    return is_done;
}

const struct fg_format fg_format_jstack_json = {
    .name = "jstack-json",
    .description = "Java thread dumps as JSON",
    .selectors = FG_SELECT_THREAD_STATE,
    .recognises = recognises,
    .read = read_jstack_json,
};
