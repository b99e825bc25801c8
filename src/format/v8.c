/* V8's profiles: a .cpuprofile, a .heapprofile, or those in a Chrome trace. */
#include "json/outline.h"
#include "json/trace.h"
#include "json/v8_profile.h"

static const char *const trace_signatures[] = {
    "traceEvents",
    "[].ph [].pid",
    "[].ph [].ts",
    /* DevTools writes its metadata first, with source maps that can be longer than the head. */
    "metadata.dataOrigin",
    "metadata.enhancedTraceVersion",
    "metadata.source \"DevTools\"",
};

static const char *const profile_signatures[] = {
    "timeDeltas",
    "nodes[].callFrame",
    "nodes[].functionName nodes[].hitCount",
    "nodes[].functionName samples",
    "head.callFrame",
    "head.functionName",
    "head.callUID",
    "head.hitCount",
    "head.selfSize",
    "head.children[].callFrame",
};

/* A profile is alone, or in the inspector's reply, or in the result of that. */
static const char *const profile_places[] = {"", "profile.", "result.profile."};

static bool recognises(struct fg_head head)
{
    FG_AUTO_JSON_OUTLINE struct fg_json_outline outline;
    fg_json_outline_init(&outline, head);
    for (size_t i = 0; i < FG_COUNT(trace_signatures); i++)
        if (fg_json_outline_matches(&outline, "", trace_signatures[i]))
            return true;
    for (size_t place = 0; place < FG_COUNT(profile_places); place++)
        for (size_t i = 0; i < FG_COUNT(profile_signatures); i++)
            if (fg_json_outline_matches(&outline, profile_places[place], profile_signatures[i]))
                return true;
    return false;
}

static bool read_reply_member(void *state, struct fg_json_document *document, struct fg_span key,
                              struct json_object **value, struct fg_error *error)
{
    (void)state;
    if (fg_span_is(key, "profile"))
        return fg_json_next_object(document, NULL, NULL, value, error);
    return fg_json_next_list(document, value, error);
}

/* Reads the events of a trace as they come. */
static bool read_member(void *batch, struct fg_json_document *document, struct fg_span key,
                        struct json_object **value, struct fg_error *error)
{
    if (fg_span_is(key, "traceEvents"))
        return fg_json_expect(document, '[', error) && fg_trace_read(batch, document, false, error);
    if (fg_span_is(key, "result"))
        return fg_json_next_object(document, read_reply_member, NULL, value, error);
    return read_reply_member(NULL, document, key, value, error);
}

static bool read_object(struct fg_batch *batch, struct fg_json_document *document,
                        struct fg_error *error)
{
    FG_AUTO_JSON struct json_object *members = NULL;
    if (!fg_json_next_object(document, read_member, batch, &members, error))
        return false;
    if (json_object_object_get_ex(members, "traceEvents", NULL))
        return true;

    /* The inspector's reply to Profiler.stop is often saved whole. */
    struct json_object *result = fg_json_member(members, "result");
    struct json_object *wrapped = fg_json_member(result ? result : members, "profile");
    fg_batch_begin_thread(batch, &(struct fg_thread_text){0});
    if (fg_v8_read_profile(batch, wrapped ? wrapped : members, error))
        return true;
    fg_error_locate(error, "%s", document->name);
    return false;
}

static bool read_v8(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    FG_AUTO_JSON_DOCUMENT struct fg_json_document document = {0};
    FG_AUTO_BATCH struct fg_batch batch = {.sink = sink};
    if (!fg_json_open(&document, input, sink->log, error))
        return false;
    bool is_read = fg_json_accept(&document, '[') ? fg_trace_read(&batch, &document, true, error)
                                                  : read_object(&batch, &document, error);
    return is_read && fg_json_end(&document, error) && fg_batch_finish(&batch, &document, error);
}

const struct fg_format fg_format_v8 = {
    .name = "v8",
    .description = "a V8 .cpuprofile, .heapprofile or Chrome trace",
    .recognises = recognises,
    .read = read_v8,
};
