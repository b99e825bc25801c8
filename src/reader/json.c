/* A pull parser on top of yajl, which only calls back. The input goes to yajl in small chunks. The
 * callbacks queue the tokens of a chunk, and the reader takes them from the queue. Closing brackets
 * are not queued: a container has ended when the next token is less deep.
 *
 * Profilers write three things that yajl mishandles. In a copy of the chunk, each is replaced by
 * text of the same length, so that offsets stay true:
 * - NaN and Infinity, from Python's json module, become numbers. Readers get the original text.
 * - A raw control character in a string becomes CONTROL_MASK. Readers get the original byte.
 * - An unpaired surrogate, which JavaScript and Python strings can hold, becomes U+FFFD. yajl would
 *   write it as invalid UTF-8, or merge it with the next escape. */
#include "fg/reader/json.h"

#include <math.h>
#include <yajl/yajl_parse.h>

#include "fg/base/number.h"

/* Readers recurse into nested values. The deepest that profilers write is V8's nested tree, with
 * two levels for each of at most 255 frames. */
#define NESTING_LIMIT 2048

/* Small enough that a chunk and its tokens stay in the cache. */
#define CHUNK_SIZE ((size_t)8 << 10)

#define BANNER_LINE_LIMIT 100

/* No escape decodes to this byte, since UTF-8 does not use it. */
#define CONTROL_MASK "\xff"

static struct fg_span skip_space(struct fg_span text)
{
    while (text.length > 0 &&
           (fg_is_blank(text.bytes[0]) || text.bytes[0] == '\n' || text.bytes[0] == '\r'))
        text = fg_span_drop(text, 1);
    return text;
}

static bool accept(struct fg_span *text, char punctuation)
{
    *text = skip_space(*text);
    if (text->length == 0 || text->bytes[0] != punctuation)
        return false;
    *text = fg_span_drop(*text, 1);
    return true;
}

static bool starts_document(struct fg_span text)
{
    accept(&text, '[');
    return accept(&text, '{') && accept(&text, '"');
}

struct fg_span fg_json_find_start(struct fg_span text)
{
    for (int lines = 0; text.length > 0 && lines <= BANNER_LINE_LIMIT; lines++) {
        /* An indented line would be part of a larger document. */
        if ((lines == 0 || !fg_is_blank(text.bytes[0])) && starts_document(text))
            return skip_space(text);
        fg_span_split(&text, '\n');
    }
    return fg_span_take(text, 0);
}

/* The bytes of a token as the input has them. They last until the next chunk is parsed. */
static const char *restore(struct fg_json *json, struct fg_span token)
{
    struct fg_span chunk = json->chunk;
    size_t offset = (uintptr_t)token.bytes - (uintptr_t)chunk.bytes;
    if (offset < chunk.length) {
        json->restored = offset + token.length;
        return json->text.bytes + offset;
    }
    /* A string that has escapes or starts the chunk is in a buffer that yajl reuses. The masks in
     * it are the next ones in the chunk. */
    char *copy = fg_arena_copy(&json->unescaped, token);
    for (size_t i = 0; json->patched_chunk.count > 0 && i < token.length; i++) {
        if (copy[i] != *CONTROL_MASK)
            continue;
        const char *mask = fg_span_find(fg_span_drop(chunk, json->restored), CONTROL_MASK);
        json->restored = (size_t)(mask - chunk.bytes);
        copy[i] = json->text.bytes[json->restored++];
    }
    return copy;
}

/* As every callback, returns false to stop yajl. */
static int add_token(struct fg_json *json, enum fg_json_type type, const void *bytes, size_t length)
{
    struct fg_json_token token = {type, json->depth, {bytes, length}};
    if (length > 0)
        token.text.bytes = restore(json, token.text);
    FG_ARRAY_PUSH(&json->tokens, token);
    if (type == FG_JSON_OBJECT || type == FG_JSON_ARRAY)
        return ++json->depth <= NESTING_LIMIT;
    if (json->depth == 0)
        json->state = FG_JSON_COMPLETE;
    return true;
}

static int on_null(void *json)
{
    return add_token(json, FG_JSON_NULL, "", 0);
}

static int on_boolean(void *json, int value)
{
    return add_token(json, value ? FG_JSON_TRUE : FG_JSON_FALSE, "", 0);
}

/* `bytes` may be yajl's copy, so the number is found by where it ends in the chunk. */
static int on_number(void *context, const char *bytes, size_t length)
{
    struct fg_json *json = context;
    bytes = json->chunk.bytes + yajl_get_bytes_consumed(json->yajl) - length;
    return add_token(json, FG_JSON_NUMBER, bytes, length);
}

static int on_string(void *json, const unsigned char *bytes, size_t length)
{
    return add_token(json, FG_JSON_STRING, bytes, length);
}

static int on_key(void *json, const unsigned char *bytes, size_t length)
{
    return add_token(json, FG_JSON_KEY, bytes, length);
}

static int on_array_start(void *json)
{
    return add_token(json, FG_JSON_ARRAY, "", 0);
}

static int on_array_end(void *context)
{
    struct fg_json *json = context;
    if (--json->depth == 0)
        json->state = FG_JSON_COMPLETE;
    return true;
}

static int on_object_start(void *context)
{
    struct fg_json *json = context;
    if (json->depth == 1)
        json->record_end = 0;
    return add_token(json, FG_JSON_OBJECT, "", 0);
}

static int on_object_end(void *context)
{
    struct fg_json *json = context;
    if (json->depth == 2)
        json->record_end = json->offset + yajl_get_bytes_consumed(json->yajl);
    return on_array_end(json);
}

/* yajl does not check its allocations. */
static void *reallocate(void *context, void *block, size_t size)
{
    (void)context;
    return fg_reallocate(block, size, 1);
}

static void *allocate(void *context, size_t size)
{
    return reallocate(context, NULL, size);
}

static void release(void *context, void *block)
{
    (void)context;
    free(block);
}

static size_t count_newlines(struct fg_span text)
{
    size_t count = 0;
    for (const char *at = text.bytes, *end = at + text.length;
         (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

static void consume(struct fg_json *json, size_t length)
{
    json->line += count_newlines(fg_span_take(json->text, length));
    json->offset += length;
    json->text = fg_span_drop(json->text, length);
    if (json->input)
        fg_input_consume(json->input, length);
}

/* Whether `text` has at `offset` a \u escape for one of the 1024 surrogates from `first` on. */
static bool has_surrogate(struct fg_span text, size_t offset, uint64_t first)
{
    uint64_t unit;
    return offset + 6 <= text.length && memcmp(text.bytes + offset, "\\u", 2) == 0 &&
           fg_parse_hex((struct fg_span){text.bytes + offset + 2, 4}, &unit) && unit - first < 1024;
}

/* Extends the patched copy of the text to `offset`, and puts `replacement` there. */
static void patch(struct fg_json *json, size_t offset, const char *replacement)
{
    struct fg_buffer *copy = &json->patched_chunk;
    fg_buffer_add(copy, fg_span_drop(fg_span_take(json->text, offset), copy->count));
    fg_buffer_add_text(copy, replacement);
}

/* Patches the string whose content starts at offset `at`, and returns the offset of its end. */
static size_t scan_string(struct fg_json *json, size_t at)
{
    struct fg_span text = json->text;
    for (; at < text.length && text.bytes[at] != '"'; at++) {
        if (text.bytes[at] == '\\') {
            bool is_high = has_surrogate(text, at, 0xd800);
            if (is_high && has_surrogate(text, at + 6, 0xdc00))
                at += 6;
            else if (is_high || has_surrogate(text, at, 0xdc00))
                patch(json, at, "\\ufffd");
            at++;
        } else if ((unsigned char)text.bytes[at] < ' ' && text.bytes[at] != '\0') {
            patch(json, at, CONTROL_MASK);
        }
    }
    return at;
}

/* Patches the next chunk and returns its length, or 0 if the text does not go on past it. A chunk
 * ends between tokens, because yajl rescans a split token from its start, which takes quadratic
 * time on a long string. */
static size_t scan_chunk(struct fg_json *json)
{
    struct fg_span text = json->text;
    json->patched_chunk.count = 0;
    for (size_t i = 0; i + 1 < text.length; i++) {
        if (text.bytes[i] == '"') {
            i = scan_string(json, i + 1);
        } else if (text.bytes[i] == 'N' || text.bytes[i] == 'I') {
            bool starts_value = i == 0 || strchr(":,[- \t\r\n", text.bytes[i - 1]);
            if (starts_value && fg_span_starts_with(fg_span_drop(text, i), "NaN"))
                patch(json, i, "0.0");
            else if (starts_value && fg_span_starts_with(fg_span_drop(text, i), "Infinity"))
                patch(json, i, "0.000000");
        } else if (i >= CHUNK_SIZE && strchr(",[]{} \t\r\n", text.bytes[i])) {
            return i + 1;
        }
    }
    return 0;
}

static bool read_chunk(struct fg_json *json)
{
    size_t length = scan_chunk(json);
    while (length == 0 && json->input) {
        size_t known = json->text.length;
        size_t wanted = FG_MIN(2 * known + 1, FG_DOCUMENT_LIMIT - json->offset);
        if (!fg_input_peek(json->input, wanted, &json->text, json->error))
            return false;
        if (json->offset + json->text.length >= FG_DOCUMENT_LIMIT)
            return fg_fail(json->error, "%s: the document reaches the limit of 1 GiB, uncompressed",
                           json->name);
        if (json->text.length == known)
            break;
        length = scan_chunk(json);
    }
    json->chunk = fg_span_take(json->text, length > 0 ? length : json->text.length);
    if (json->patched_chunk.count > 0) {
        patch(json, json->chunk.length, "");
        json->chunk.bytes = json->patched_chunk.items;
    }
    return true;
}

static void set_syntax_error(struct fg_json *json)
{
    size_t used = json->parsed - json->offset;
    if (json->depth > NESTING_LIMIT) {
        fg_error_set(json->error, 0, "nesting passes the limit of %d", NESTING_LIMIT);
    } else {
        /* yajl's message is "parse error: CAUSE\n" or "lexical error: CAUSE.\n". */
        FG_AUTO_FREE char *message = (char *)yajl_get_error(json->yajl, false, NULL, 0);
        const char *cause = message + strcspn(message, ":");
        cause += strspn(cause, ": ");
        fg_error_set(json->error, 0, "%.*s", (int)strcspn(cause, ".\n"), cause);
    }
    fg_error_locate(json->error, "%s:%zu: bad JSON at byte %zu", json->name,
                    json->line + count_newlines(fg_span_take(json->text, used)), json->parsed);
    json->state = FG_JSON_MALFORMED;
}

/* Refills the queue. The last chunk stays unconsumed, for fg_json_finish. */
static void parse_chunk(struct fg_json *json)
{
    consume(json, json->chunk.length);
    json->tokens.count = json->next_token = json->restored = 0;
    fg_arena_deinit(&json->unescaped);
    if (!read_chunk(json)) {
        json->state = FG_JSON_FAILED;
        return;
    }
    const unsigned char *bytes = (const unsigned char *)json->chunk.bytes;
    yajl_status status = yajl_parse(json->yajl, bytes, json->chunk.length);
    json->parsed = json->offset + yajl_get_bytes_consumed(json->yajl);
    if (status != yajl_status_ok) {
        set_syntax_error(json);
    } else if (json->state == FG_JSON_PARSING && json->chunk.length == json->text.length) {
        fg_error_set(json->error, 0, "%s:%zu: the JSON is cut short after %zu bytes; save it again",
                     json->name, json->line + count_newlines(json->text), json->parsed);
        json->state = FG_JSON_TRUNCATED;
    }
}

static inline const struct fg_json_token *peek_token(struct fg_json *json)
{
    while (json->next_token == json->tokens.count) {
        if (json->state != FG_JSON_PARSING)
            return NULL;
        parse_chunk(json);
    }
    return &json->tokens.items[json->next_token];
}

bool fg_json_next_token(struct fg_json *json)
{
    if (!peek_token(json))
        return false;
    json->value = json->tokens.items[json->next_token++];
    return true;
}

bool fg_json_next(struct fg_json *json, unsigned container)
{
    bool is_member = false;
    for (const struct fg_json_token *token;
         container > 0 && (token = peek_token(json)) && token->depth >= container;) {
        json->next_token++;
        if (token->depth > container)
            continue;
        if (token->type == FG_JSON_KEY) {
            /* The value may be in the next chunk. */
            json->key.count = 0;
            fg_buffer_add(&json->key, token->text);
            is_member = true;
        } else if (!is_member || token->type != FG_JSON_NULL) {
            json->value = *token;
            return true;
        }
    }
    return false;
}

bool fg_json_find(struct fg_json *json, const char *key)
{
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);)
        if (fg_json_key_is(json, key))
            return true;
    return false;
}

static void start_parsing(struct fg_json *json)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_map_key = on_key,
        .yajl_start_array = on_array_start,
        .yajl_end_array = on_array_end,
        .yajl_start_map = on_object_start,
        .yajl_end_map = on_object_end,
    };
    json->yajl = yajl_alloc(&callbacks, &(yajl_alloc_funcs){allocate, reallocate, release}, json);
    /* Names may be any bytes, as in every other format. */
    yajl_config(json->yajl, yajl_dont_validate_strings, 1);
    yajl_config(json->yajl, yajl_allow_trailing_garbage, 1);
    fg_json_next_token(json);
}

static bool skip_banner(struct fg_json *json)
{
    struct fg_span start = fg_json_find_start(json->text);
    while (start.length > 0 && skip_space(json->text).bytes < start.bytes) {
        struct fg_span rest = json->text;
        if (skip_space(fg_span_split(&rest, '\n')).length > 0 &&
            !fg_log_bad_line(json->log, json->name, json->line, "text above the JSON", json->error))
            return false;
        consume(json, json->text.length - rest.length);
    }
    return true;
}

void fg_json_open(struct fg_json *json, struct fg_input *input, struct fg_log *log,
                  struct fg_error *error)
{
    *json = (struct fg_json){
        .name = fg_input_name(input), .input = input, .log = log, .error = error, .line = 1};
    if (fg_input_peek(input, FG_JSON_HEAD_SIZE, &json->text, error) && skip_banner(json))
        start_parsing(json);
    else
        json->state = FG_JSON_FAILED;
}

void fg_json_open_text(struct fg_json *json, struct fg_span text, struct fg_log *log,
                       struct fg_error *error)
{
    *json = (struct fg_json){.name = "", .log = log, .error = error, .text = text, .line = 1};
    start_parsing(json);
}

void fg_json_refuse(struct fg_json *json, const char *cause)
{
    fg_error_set(json->error, 0, "%s: %s", json->name, cause);
    json->state = FG_JSON_FAILED;
    json->next_token = json->tokens.count;
}

void fg_json_close(struct fg_json *json)
{
    if (json->yajl)
        yajl_free(json->yajl);
    fg_buffer_deinit(&json->key);
    fg_buffer_deinit(&json->patched_chunk);
    fg_arena_deinit(&json->unescaped);
    FG_ARRAY_FREE(&json->tokens);
    fg_strings_deinit(&json->strings);
}

/* Whether the first line of `text` starts a document, or holds one after other text. */
static bool has_document(struct fg_span text)
{
    struct fg_span rest = text;
    struct fg_span line = fg_span_trim(fg_span_split(&rest, '\n'));
    return starts_document(text) || (fg_span_find(line, "{\"") && (fg_span_ends_with(line, "}") ||
                                                                   fg_span_ends_with(line, "]")));
}

static bool skip_trailer(struct fg_json *json, struct fg_span rest)
{
    size_t line = json->line + count_newlines(fg_span_between(json->text.bytes, rest.bytes));
    for (; rest.length > 0; line++) {
        struct fg_span text = rest;
        if (skip_space(fg_span_split(&rest, '\n')).length == 0)
            continue;
        if (has_document(text))
            return fg_fail(json->error,
                           "%s:%zu: more JSON follows the document; give each document as a file "
                           "of its own",
                           json->name, line);
        if (!fg_log_bad_line(json->log, json->name, line, "text below the JSON", json->error))
            return false;
    }
    return true;
}

bool fg_json_finish(struct fg_json *json, bool allows_unclosed)
{
    while (json->state == FG_JSON_PARSING)
        parse_chunk(json);
    bool is_complete = json->state == FG_JSON_COMPLETE;
    if (json->state == FG_JSON_FAILED || !(is_complete || (allows_unclosed && json->record_end)))
        return false;
    if (json->input && !fg_input_document(json->input, &json->text, json->error))
        return false;
    size_t end = is_complete ? json->parsed : FG_MAX(json->record_end, json->offset);
    struct fg_span rest = fg_span_drop(json->text, end - json->offset);
    if (!is_complete) {
        /* The syntax error stands if another object follows. */
        accept(&rest, ',');
        if (accept(&rest, '{') || fg_span_find(rest, "{\""))
            return false;
        json->is_unclosed = !accept(&rest, ']');
    }
    return skip_trailer(json, rest);
}

struct fg_span fg_json_text(const struct fg_json *json)
{
    struct fg_span text = json->value.text;
    return fg_span_take(text, strnlen(text.bytes, text.length));
}

struct fg_span fg_json_intern(struct fg_json *json)
{
    return fg_strings_get(&json->strings, fg_strings_intern(&json->strings, fg_json_text(json)));
}

struct fg_json_number fg_json_number(const struct fg_json *json)
{
    if (json->value.type != FG_JSON_NUMBER)
        return (struct fg_json_number){.real = NAN};
    struct fg_span text = json->value.text;
    bool is_negative = text.bytes[0] == '-';
    uint64_t digits;
    if (fg_parse_decimal(fg_span_drop(text, is_negative), &digits) && digits < INT64_MAX)
        return (struct fg_json_number){.integer = is_negative ? -(int64_t)digits : (int64_t)digits};
    /* yajl has seen the byte that ends the number, so strtod stops within the chunk. */
    return (struct fg_json_number){.real = strtod(text.bytes, NULL)};
}

int64_t fg_json_scale(struct fg_json_number number, uint64_t scale)
{
    int64_t product;
    if (number.real == 0)
        return __builtin_mul_overflow(number.integer, scale, &product) ? FG_JSON_INVALID : product;
    long double scaled = roundl((long double)number.real * (long double)scale);
    return fabsl(scaled) < 0x1p63L ? (int64_t)scaled : FG_JSON_INVALID;
}

int64_t fg_json_nanoseconds(const struct fg_json *json)
{
    struct fg_span fraction = json->value.text;
    uint64_t whole;
    if (fraction.length == 0 || !fg_parse_decimal(fg_span_split(&fraction, '.'), &whole) ||
        whole >= INT64_MAX / FG_MICROSECOND || fg_span_count_digits(fraction) < fraction.length)
        return fg_json_scale(fg_json_number(json), FG_MICROSECOND);
    uint64_t tenths = 0; /* of a nanosecond */
    for (size_t i = 0; i < 4; i++)
        tenths = tenths * 10 + (i < fraction.length ? (uint64_t)(fraction.bytes[i] - '0') : 0);
    return (int64_t)(whole * FG_MICROSECOND + (tenths + 5) / 10);
}

int64_t fg_json_integer(const struct fg_json *json)
{
    struct fg_json_number number = fg_json_number(json);
    if (number.real == 0)
        return number.integer;
    return number.real == floor(number.real) ? fg_json_scale(number, 1) : FG_JSON_INVALID;
}
