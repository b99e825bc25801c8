/* Renames frames: removes from a name what differs from one build to the next, such as addresses
 * and compiler-generated suffixes, and rebuilds a run's profile with other names. */
#include "internal.h"

enum suffix_tail {
    TAIL_NUMBER,          /* "12" */
    TAIL_NUMBERS,         /* "1" or "1.2.3" */
    TAIL_OPTIONAL_NUMBER, /* ".12" or nothing */
    TAIL_HASH,            /* 16 hexadecimal digits */
    TAIL_BRACKET,         /* anything up to "]" */
    TAIL_CLASS,           /* "$14/0x0000000800c03000", "/0x00007f5c" or "$14/1831932724" */
};

/* A marker and its tail become the replacement, provided that they end a word. */
static const struct suffix_rule {
    const char *marker;
    enum suffix_tail tail;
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

/* In "lambda$main$0". Elsewhere such a number identifies an anonymous class. */
static const struct suffix_rule java_lambda = {"$", TAIL_NUMBER, ""};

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

static bool take_tail(struct fg_span *text, enum suffix_tail tail)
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
        /* In "Pool.cold.drain" it is part of the real name. */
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

static bool is_word_byte(char byte)
{
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || fg_is_digit(byte) || byte == '_';
}

static bool apply(const struct suffix_rule *rule, struct fg_span *rest, struct fg_buffer *name)
{
    if (rest->bytes[0] != rule->marker[0] || !fg_span_starts_with(*rest, rule->marker))
        return false;
    struct fg_span after = fg_span_drop(*rest, strlen(rule->marker));
    if (!take_tail(&after, rule->tail) || (after.length > 0 && is_word_byte(after.bytes[0])))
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
    struct fg_span annotation = fg_span_drop(text, rest.length);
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
    fg_buffer_add(name, annotation);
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

/* `names` remembers, by name of `from`, those already copied. */
static fg_node add_frame(struct fg_profile *to, fg_node parent, const struct fg_profile *from,
                         fg_name name, fg_name *names)
{
    if (names[name] == 0)
        names[name] = fg_profile_intern(to, fg_profile_text(from, name));
    return fg_profile_child(to, parent, names[name]);
}

void fg_run_rewrite(struct fg_diff_run *run, const fg_name *by_node, const fg_name *callers)
{
    const struct fg_profile *from = run->profile;
    struct fg_profile *to = fg_profile_create();
    size_t count = fg_profile_node_count(from);
    FG_AUTO_FREE fg_node *nodes = fg_allocate(count, sizeof(*nodes));
    FG_AUTO_FREE fg_name *names = fg_allocate(fg_profile_name_count(from), sizeof(*names));
    struct fg_error unused; /* the same weights and facts fitted before */
    for (fg_node node = FG_ROOT; node < count; node++) {
        nodes[node] = nodes[fg_profile_parent(from, node)];
        if (callers && callers[node] != 0)
            nodes[node] = add_frame(to, nodes[node], from, callers[node], names);
        if (node != FG_ROOT && by_node[node] != FG_NO_FRAME)
            nodes[node] = add_frame(to, nodes[node], from, by_node[node], names);
        fg_profile_add_self(to, nodes[node], FG_AFTER, fg_profile_self(from, node, FG_AFTER),
                            &unused);
    }
    FG_AUTO_FACTS struct fg_facts facts = {0};
    fg_facts_copy(&facts, fg_profile_facts(from));
    fg_facts_remove(&facts, "order");
    fg_profile_end_part(to, &facts, run->origin, NULL, &unused);
    fg_profile_destroy(run->profile);
    run->profile = to;
}

void fg_run_rename(struct fg_diff_run *run, const fg_name *roots, const fg_name *frames)
{
    size_t count = fg_profile_node_count(run->profile);
    FG_AUTO_FREE fg_name *by_node = fg_allocate(count, sizeof(*by_node));
    for (fg_node node = FG_ROOT + 1; node < count; node++) {
        const fg_name *names = fg_profile_parent(run->profile, node) == FG_ROOT ? roots : frames;
        by_node[node] = names[fg_profile_name(run->profile, node)];
    }
    fg_run_rewrite(run, by_node, NULL);
}

fg_name *fg_same_names(const struct fg_profile *profile)
{
    size_t count = fg_profile_name_count(profile);
    fg_name *names = fg_allocate(count, sizeof(*names));
    for (fg_name name = 0; name < count; name++)
        names[name] = name;
    return names;
}

fg_name fg_intern_joined(struct fg_profile *profile, struct fg_span first, struct fg_span second)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_buffer_add(&text, first);
    fg_buffer_add(&text, second);
    return fg_profile_intern(profile, fg_buffer_span(&text));
}
