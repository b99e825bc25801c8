#include "foreign.h"

#include "outline.h"

#define SIGNATURE_LIMIT 3

/* Of a document that does not start with an object, json-c is asked about this much. */
#define TRIAL_SIZE 4096

#define THROUGH_SPEEDSCOPE "open it in speedscope and give fg-fold the file that Export saves"

struct foreign {
    const char *signatures[SIGNATURE_LIMIT]; /* any one will do */
    struct fg_format format;
};

static const struct foreign foreign_formats[] = {
    {
        .signatures = {"format \"profileJSONWithSymbolicationTable,1\""},
        .format.description =
            "a profile of Cleopatra, the Firefox Profiler's forerunner, which is not read",
        .format.advice = "record the program again",
    },
    {
        .signatures = {"meta.preprocessedProfileVersion", "meta.interval meta.processType",
                       "meta.interval meta.stackwalk"},
        .format.description =
            "a profile in the format of the Firefox Profiler and samply, which is not read",
        .format.advice =
            "open it at https://profiler.firefox.com, or with samply load if samply saved it",
    },
    {
        .signatures = {"profile.meta.stackwalk", "label duration markers[].processType"},
        .format.description =
            "a recording from the old Performance panel of Firefox, which is not read",
        .format.advice = THROUGH_SPEEDSCOPE,
    },
    {
        .signatures = {"snapshot.meta.node_fields"},
        .format.description = "a V8 heap snapshot, which is not read",
        .format.advice = "open it in the Memory panel of Chrome DevTools, or record allocations by "
                         "stack with node --heap-prof",
    },
    {
        .signatures = {"code[].type \"SHARED_LIB\"", "code ticks[].vm"},
        .format.description = "a preprocessed log of node --prof, which is not read",
        .format.advice = "record with node --cpu-prof instead, or convert it: " FG_FOLD_NODE_TICKS
                         " <FILE | fg-fold",
    },
    {
        .signatures = {"recording.instrumentTypes", "recording.sampleStackTraces"},
        .format.description = "a timeline recording of Safari, which is not read",
        .format.advice =
            "import it in Safari's Web Inspector, or try speedscope, whose exports are read",
    },
    {
        .signatures = {"mode missed_samples"},
        .format.description = "a profile of Ruby's stackprof, which is not read",
        .format.advice = "if it was recorded with raw: true, " THROUGH_SPEEDSCOPE,
    },
    {
        .signatures = {"rts_arguments initial_capabilities"},
        .format.description = "a JSON profile of GHC, which is not read",
        .format.advice = THROUGH_SPEEDSCOPE,
    },
    {
        .signatures = {"dhatFileVersion"},
        .format.description = "a heap profile of DHAT, which is not read",
        .format.advice = "open it in Valgrind's dh_view.html",
    },
    {
        .signatures = {"result[].scriptId result[].functions[].ranges"},
        .format.description = "V8's code coverage, which is not read",
        .format.advice = "it has no stacks; record a profile with node --cpu-prof",
    },
    {
        .signatures = {"version sources mappings", "version sources sourcesContent"},
        .format.description = "a source map, which is not read",
        .format.advice = "it has no samples; give the profile itself",
    },
};

const struct fg_format *fg_foreign_json_format(struct fg_head head)
{
    FG_AUTO_JSON_OUTLINE struct fg_json_outline outline;
    fg_json_outline_init(&outline, head);
    for (size_t i = 0; i < FG_COUNT(foreign_formats); i++) {
        const char *const *signatures = foreign_formats[i].signatures;
        for (size_t next = 0; next < SIGNATURE_LIMIT && signatures[next]; next++)
            if (fg_json_outline_matches(&outline, "", signatures[next]))
                return &foreign_formats[i].format;
    }
    return NULL;
}

/* Such as [1, 2] and {}. */
static bool is_plain_value(struct fg_span text)
{
    if (!fg_span_starts_with(text, "[") && !fg_span_starts_with(text, "{"))
        return false;
    struct json_tokener *tokener = json_tokener_new();
    if (!tokener)
        fg_out_of_memory();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object_put(
        json_tokener_parse_ex(tokener, text.bytes, (int)FG_MIN(text.length, TRIAL_SIZE)));
    enum json_tokener_error status = json_tokener_get_error(tokener);
    json_tokener_free(tokener);
    return status == json_tokener_success || status == json_tokener_continue;
}

/* A line of JSON somewhere in other text does not make that text JSON. */
static bool recognises_any(struct fg_head head)
{
    if (!head.is_all)
        return false;
    FG_AUTO_JSON_OUTLINE struct fg_json_outline outline;
    fg_json_outline_init(&outline, head);
    if (fg_strings_count(&outline.paths) == 0)
        return is_plain_value(head.bytes);
    return outline.text.bytes == head.bytes.bytes || outline.text.length > head.bytes.length / 2;
}

const struct fg_format fg_format_other_json = {
    .name = "json",
    .description = "JSON in a format that is not read",
    .recognises = recognises_any,
    .advice = "the ones that are read are V8's .cpuprofile and .heapprofile, Chrome traces with a "
              "CPU profile, and speedscope's, each as the only JSON in its file",
};

const struct fg_format fg_format_trace_events = {
    .name = "trace-events",
    .description = "a Trace Event file with no V8 CPU profile, and its other events are not read",
    .advice = "if it has durations or samples, " THROUGH_SPEEDSCOPE "; in Chrome or node, record "
              "with the category disabled-by-default-v8.cpu_profiler",
};
