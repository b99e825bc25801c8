/* Taking out of a name what differs from one build or run to the next. */
#include "fg/analyze/frame_name.h"
#include "runs.h"

enum tail {
    TAIL_NUMBER,          /* "12" */
    TAIL_NUMBERS,         /* "1" or "1.2.3" */
    TAIL_OPTIONAL_NUMBER, /* ".12" or nothing */
    TAIL_HASH,            /* 16 hexadecimal digits */
    TAIL_BRACKET,         /* anything up to "]" */
    TAIL_CLASS,           /* "$14/0x0000000800c03000", "/0x00007f5c" or "$14/1831932724" */
};

/* A marker and its tail become the replacement, provided that they end a word. */
static const struct rule {
    const char *marker;
    enum tail tail;
    const char *replacement;
} rules[] = {
    {".cold", TAIL_OPTIONAL_NUMBER, ""},
    {".localalias", TAIL_OPTIONAL_NUMBER, ""},
    {".isra.", TAIL_NUMBER, ""},
    {".part.", TAIL_NUMBER, ""},
    {".constprop.", TAIL_NUMBER, ""},
    {".lto_priv.", TAIL_NUMBER, ""},
    {".llvm.", TAIL_NUMBER, ""},
    {".__uniq.", TAIL_NUMBER, ""},
    {".specialized.", TAIL_NUMBER, ""},
    {" [clone .", TAIL_BRACKET, ""},
    {"::h", TAIL_HASH, ""},
    {"$$Lambda", TAIL_CLASS, "$$Lambda"},
    {"::$_", TAIL_NUMBER, "::$_"},
    {")#", TAIL_NUMBER, ")"},
    {"{closure#", TAIL_NUMBER, "{closure"},
    {"{lambda#", TAIL_NUMBER, "{lambda"},
    {".deferwrap", TAIL_NUMBERS, ".deferwrap"},
    {".func", TAIL_NUMBERS, ".func"},
    {".gowrap", TAIL_NUMBERS, ".gowrap"},
};

/* In "lambda$main$0". Elsewhere such a number tells one anonymous class from another. */
static const struct rule java_lambda = {"$", TAIL_NUMBER, ""};

static size_t count_digits(struct fg_span text, int base)
{
    size_t count = 0;
    for (; count < text.length; count++) {
        int digit = fg_hex_digit(text.bytes[count]);
        if (digit < 0 || digit >= base)
            break;
    }
    return count;
}

static bool take_digits(struct fg_span *text, const char *lead, int base)
{
    if (!fg_span_starts_with(*text, lead))
        return false;
    size_t count = count_digits(fg_span_drop(*text, strlen(lead)), base);
    if (count > 0)
        *text = fg_span_drop(*text, strlen(lead) + count);
    return count > 0;
}

static bool starts_with_suffix(struct fg_span text)
{
    for (size_t i = 0; i < FG_COUNT(rules); i++)
        if (!*rules[i].replacement && fg_span_starts_with(text, rules[i].marker))
            return true;
    return false;
}

static bool take_tail(struct fg_span *text, enum tail tail)
{
    switch (tail) {
    case TAIL_NUMBER:
        return take_digits(text, "", 10);
    case TAIL_NUMBERS:
        if (!take_digits(text, "", 10))
            return false;
        while (take_digits(text, ".", 10))
            continue;
        return true;
    case TAIL_OPTIONAL_NUMBER:
        /* "Pool.cold.drain" is somebody's own name. */
        return take_digits(text, ".", 10) || text->length == 0 || text->bytes[0] != '.' ||
               starts_with_suffix(*text);
    case TAIL_HASH:
        return count_digits(*text, 16) == 16 && take_digits(text, "", 16);
    case TAIL_BRACKET:
        if (!fg_span_find(*text, "]"))
            return false;
        fg_span_split(text, ']');
        return true;
    case TAIL_CLASS:
        take_digits(text, "$", 10);
        if (!take_digits(text, "/0x", 16) && !take_digits(text, ".0x", 16) &&
            !take_digits(text, "/", 10))
            take_digits(text, ".", 10);
        return true;
    }
    return false;
}

static bool starts_in_word(struct fg_span text)
{
    if (text.length == 0)
        return false;
    int lower = text.bytes[0] | 0x20;
    return (lower >= 'a' && lower <= 'z') || fg_is_digit(text.bytes[0]) || text.bytes[0] == '_';
}

static bool apply(const struct rule *rule, struct fg_span *rest, struct fg_buffer *name)
{
    if (rest->bytes[0] != rule->marker[0] || !fg_span_starts_with(*rest, rule->marker))
        return false;
    struct fg_span after = fg_span_drop(*rest, strlen(rule->marker));
    if (!take_tail(&after, rule->tail) || starts_in_word(after))
        return false;
    fg_buffer_add_text(name, rule->replacement);
    *rest = after;
    return true;
}

static bool take_generated(struct fg_span *rest, bool is_java_lambda, struct fg_buffer *name)
{
    for (size_t i = 0; i < FG_COUNT(rules); i++)
        if (apply(&rules[i], rest, name))
            return true;
    return is_java_lambda && apply(&java_lambda, rest, name);
}

static void add_stable_name(struct fg_buffer *name, struct fg_span text,
                            struct fg_diff_options options)
{
    struct fg_span rest = text;
    fg_take_annotation(&rest);
    struct fg_span mark = fg_span_drop(text, rest.length);
    bool is_java_lambda = fg_span_find(rest, "lambda$") != NULL;
    while (rest.length > 0) {
        if (options.merges_generated && name->count > 0 &&
            take_generated(&rest, is_java_lambda, name))
            continue;
        if (options.strips_addresses && take_digits(&rest, "0x", 16)) {
            fg_buffer_add_text(name, "0x...");
            continue;
        }
        fg_buffer_add_byte(name, rest.bytes[0]);
        rest = fg_span_drop(rest, 1);
    }
    fg_buffer_add(name, mark);
}

fg_name *fg_diff_map_names(const struct fg_profile *from, struct fg_diff_options options,
                           struct fg_profile *to)
{
    size_t count = fg_profile_name_count(from);
    fg_name *names = fg_allocate(count, sizeof(*names));
    FG_AUTO_BUFFER struct fg_buffer stable = {0};
    for (fg_name name = 0; name < count; name++) {
        struct fg_span text = fg_profile_text(from, name);
        if (fg_diff_renames(options)) {
            stable.count = 0;
            add_stable_name(&stable, text, options);
            text = fg_buffer_span(&stable);
        }
        names[name] = fg_profile_intern(to, text);
    }
    return names;
}
