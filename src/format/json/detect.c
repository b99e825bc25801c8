/* Tells JSON formats apart by the key paths at the start of the document. Also recognises the JSON
 * formats that are not read, so that the error can name them and say how to convert them. */
#include "detect.h"

#include "fg/format/formats.h"
#include "fg/reader/json.h"

/* Enough for every signature, and a bound on the memory that the paths take. */
#define PATH_DEPTH_LIMIT 5
#define PATH_LENGTH_LIMIT 64

/* A shell command that folds the output of node --prof-process --preprocess, on its input. There, a
 * stack is a list of pairs: the index of a code object, and an offset. */
#define FOLD_NODE_TICKS                                                         \
    "node -p 'p=JSON.parse(fs.readFileSync(0));p.ticks.map(t=>[\"node\",...t.s" \
    ".filter((c,i)=>i%2==0).reverse().map(c=>p.code[c]?.name??\"[unknown]\")]"  \
    ".map(n=>n.replace(/[;\\n]/g,\":\")).join(\";\")+\" 1\").join(\"\\n\")'"

static const struct {
    const char *signature;
    struct fg_format format;
} unsupported_formats[] = {
    {
        .signature = "format \"profileJSONWithSymbolicationTable,1\"",
        .format.description =
            "a profile of Cleopatra, the Firefox Profiler's forerunner, which is not read",
        .format.advice = "record the program again",
    },
    {
        .signature = "profile.meta.stackwalk | label duration markers[].processType",
        .format.description =
            "a recording from the old Performance panel of Firefox, which is not read",
        .format.advice = FG_CONVERT_WITH_SPEEDSCOPE,
    },
    {
        .signature = "snapshot.meta.node_fields",
        .format.description = "a V8 heap snapshot, which is not read",
        .format.advice = "open it in the Memory panel of Chrome DevTools, or record allocations by "
                         "stack with node --heap-prof",
    },
    {
        .signature = "code[].type \"SHARED_LIB\" | code ticks[].vm",
        .format.description = "a preprocessed log of node --prof, which is not read",
        .format.advice = "record with node --cpu-prof instead, or convert it: " FOLD_NODE_TICKS
                         " <FILE | fg-fold",
    },
    {
        .signature = "recording.instrumentTypes | recording.sampleStackTraces",
        .format.description = "a timeline recording of Safari, which is not read",
        .format.advice =
            "import it in Safari's Web Inspector, or try speedscope, whose exports are read",
    },
    {
        .signature = "mode missed_samples",
        .format.description = "a profile of Ruby's stackprof, which is not read",
        .format.advice = "if it was recorded with raw: true, " FG_CONVERT_WITH_SPEEDSCOPE,
    },
    {
        .signature = "rts_arguments initial_capabilities",
        .format.description = "a JSON profile of GHC, which is not read",
        .format.advice = FG_CONVERT_WITH_SPEEDSCOPE,
    },
    {
        .signature = "dhatFileVersion",
        .format.description = "a heap profile of DHAT, which is not read",
        .format.advice = "open it in Valgrind's dh_view.html",
    },
    {
        .signature = "result[].scriptId result[].functions[].ranges",
        .format.description = "V8's code coverage, which is not read",
        .format.advice = "it has no stacks; record a profile with node --cpu-prof",
    },
    {
        .signature = "version sources mappings | version sources sourcesContent",
        .format.description = "a source map, which is not read",
        .format.advice = "it has no samples; give the profile itself",
    },
};

void fg_json_keys_init(struct fg_json_keys *keys, struct fg_head head)
{
    *keys = (struct fg_json_keys){.text = fg_json_find_start(head.bytes)};
    if (keys->text.length == 0)
        return;
    struct fg_error ignored;
    FG_AUTO_JSON struct fg_json json;
    fg_json_open_text(&json, keys->text, NULL, &ignored);
    FG_AUTO_BUFFER struct fg_buffer path = {0};
    /* Of the container around the tokens at each depth: the length of its path, and its type. */
    size_t lengths[PATH_DEPTH_LIMIT + 2] = {0};
    bool is_in_array[PATH_DEPTH_LIMIT + 2] = {0};
    do {
        struct fg_json_token token = json.value;
        if (token.depth > PATH_DEPTH_LIMIT)
            continue;
        if (token.type == FG_JSON_KEY) {
            path.count = lengths[token.depth];
            fg_buffer_add_text(&path, token.depth > 1 ? "." : "");
            fg_buffer_add(&path, token.text);
            if (path.count < PATH_LENGTH_LIMIT)
                fg_strings_intern(&keys->paths, fg_buffer_span(&path));
        } else if (token.type == FG_JSON_OBJECT || token.type == FG_JSON_ARRAY) {
            if (is_in_array[token.depth])
                path.count = lengths[token.depth];
            is_in_array[token.depth + 1] = token.type == FG_JSON_ARRAY;
            fg_buffer_add_text(&path, token.type == FG_JSON_ARRAY ? "[]" : "");
            lengths[token.depth + 1] = path.count;
        }
    } while (fg_json_next_token(&json));
    keys->text.length = json.parsed;
}

void fg_json_keys_deinit(struct fg_json_keys *keys)
{
    fg_strings_deinit(&keys->paths);
}

static bool has_all(const struct fg_json_keys *keys, const char *prefix, struct fg_span words)
{
    FG_AUTO_BUFFER struct fg_buffer wanted = {0};
    for (struct fg_span word; (word = fg_span_word(&words)).length > 0;) {
        bool is_string = fg_span_starts_with(word, "\"");
        wanted.count = 0;
        fg_buffer_add_text(&wanted, is_string ? "" : prefix);
        fg_buffer_add(&wanted, word);
        if (is_string ? !fg_span_find(keys->text, fg_buffer_text(&wanted))
                      : !fg_strings_find(&keys->paths, fg_buffer_span(&wanted), &(uint32_t){0}))
            return false;
    }
    return true;
}

bool fg_json_keys_match(const struct fg_json_keys *keys, const char *prefix, const char *signature)
{
    for (struct fg_span rest = fg_span_of(signature); keys->text.length > 0 && rest.length > 0;)
        if (has_all(keys, prefix, fg_span_split(&rest, '|')))
            return true;
    return false;
}

const struct fg_format *fg_foreign_json_format(struct fg_head head)
{
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    for (size_t i = 0; i < FG_COUNT(unsupported_formats); i++)
        if (fg_json_keys_match(&keys, "", unsupported_formats[i].signature))
            return &unsupported_formats[i].format;
    return NULL;
}

static bool recognises_other_json(struct fg_head head)
{
    if (!head.is_all)
        return false;
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    /* One line of JSON somewhere in other text does not make that text JSON. */
    if (fg_strings_count(&keys.paths) > 0)
        return keys.text.bytes == head.bytes.bytes || keys.text.length > head.bytes.length / 2;

    /* A document with no keys, such as [1, 2] or {}, has to be well formed to count. */
    if (!fg_span_starts_with(head.bytes, "[") && !fg_span_starts_with(head.bytes, "{"))
        return false;
    struct fg_error ignored;
    struct fg_log strict = {.is_strict = true};
    FG_AUTO_JSON struct fg_json json;
    fg_json_open_text(&json, head.bytes, &strict, &ignored);
    return fg_json_finish(&json, false) || json.state == FG_JSON_TRUNCATED;
}

/* A syntax error hides the keys after it, which may be a profile's, so it is reported first. */
static bool refuse_other_json(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    (void)sink;
    FG_AUTO_JSON struct fg_json json;
    fg_json_open(&json, input, NULL, error);
    while (json.parsed < FG_JSON_HEAD_SIZE && fg_json_next_token(&json))
        continue;
    if (json.state == FG_JSON_MALFORMED)
        return false;
    return fg_fail(error,
                   "%s: this is %s; the ones that are read are V8's .cpuprofile and .heapprofile, "
                   "Trace Event files, the Firefox Profiler's and speedscope's, each as the only "
                   "JSON in its file",
                   json.name, fg_format_other_json.description);
}

const struct fg_format fg_format_other_json = {
    .name = "json",
    .description = "JSON in a format that is not read",
    .selectors = ~0U, /* so that no warning about one comes before the refusal */
    .recognises = recognises_other_json,
    .read = refuse_other_json,
};

static bool recognises_node_log(struct fg_head head)
{
    return fg_span_starts_with(head.bytes, "v8-version,") ||
           fg_span_starts_with(head.bytes, "shared-library,");
}

/* Only node can symbolize the addresses in this log, and it writes the result as JSON. */
const struct fg_format fg_format_node_log = {
    .name = "node-log",
    .description = "a log of node --prof",
    .recognises = recognises_node_log,
    .advice = "record with node --cpu-prof instead, or convert it: "
              "node --prof-process --preprocess FILE | " FOLD_NODE_TICKS " | fg-fold",
};
