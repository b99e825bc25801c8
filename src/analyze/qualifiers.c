/* The structure of a function's name, in the ways that different languages write one. */
#include "fg/analyze/frame_name.h"

/* What compilers put after a function's own name, with a dot. */
static const char *const suffixes[] = {
    "cold", "isra", "part", "constprop", "llvm", "lto_priv", "localalias", "abi0", "func",
};

/* What runtimes put before one. */
static const char *const prefixes[] = {"py::", "JS:"};

static int bracket_step(struct fg_span name, size_t index)
{
    char byte = name.bytes[index];
    if (byte == '>' && index > 0 && name.bytes[index - 1] == '-')
        return 0;
    return (byte == '<' || byte == '(' || byte == '[' || byte == '{') -
           (byte == '>' || byte == ')' || byte == ']' || byte == '}');
}

static bool starts_place(struct fg_span name, size_t index)
{
    struct fg_span rest = fg_span_drop(name, index + 1);
    if (index == 0 || rest.length == 0)
        return false;
    bool has_line = fg_is_digit(rest.bytes[rest.length - 1]) && fg_span_find_last(rest, ':');
    if (name.bytes[index] == ' ')
        return has_line || rest.bytes[0] == '/' || rest.bytes[0] == '(';
    return name.bytes[index - 1] != ':' && rest.bytes[0] != ':' &&
           (has_line || rest.bytes[0] == '/');
}

static size_t prefix_length(struct fg_span name)
{
    for (size_t i = 0; i < FG_COUNT(prefixes); i++)
        if (fg_span_starts_with(name, prefixes[i]))
            return strlen(prefixes[i]);
    return 0;
}

struct fg_name_parts fg_name_split(struct fg_span name)
{
    /* Each candidate costs a look at the rest, and a real place is among the first. */
    enum {
        MOST_CANDIDATES = 64
    };
    int depth = 0;
    size_t candidates = 0;
    for (size_t index = prefix_length(name); index < name.length && candidates < MOST_CANDIDATES;
         index++) {
        bool is_candidate = depth == 0 && (name.bytes[index] == ' ' || name.bytes[index] == ':');
        if (is_candidate && starts_place(name, index))
            return (struct fg_name_parts){fg_span_take(name, index), fg_span_drop(name, index)};
        candidates += is_candidate;
        depth = FG_MAX(depth + bracket_step(name, index), 0);
    }
    return (struct fg_name_parts){name, fg_span_drop(name, name.length)};
}

static bool starts_with_suffix(struct fg_span rest)
{
    size_t length = 0;
    while (length < rest.length && rest.bytes[length] != '.')
        length++;
    struct fg_span word = fg_span_take(rest, length);
    for (size_t i = 0; i < FG_COUNT(suffixes); i++) {
        size_t size = strlen(suffixes[i]);
        if (fg_span_starts_with(word, suffixes[i]) &&
            (size == length || fg_is_digit(word.bytes[size])))
            return true;
    }
    return length == 0 || fg_is_digit(word.bytes[0]);
}

/* The length of the separator that starts `rest`, or 0. */
static size_t separator_length(struct fg_span rest)
{
    if (fg_span_starts_with(rest, "::"))
        return fg_span_starts_with(rest, ":::") ? 3 : 2;
    if (rest.bytes[0] == '.')
        return !starts_with_suffix(fg_span_drop(rest, 1));
    return rest.bytes[0] == '/' || rest.bytes[0] == '`';
}

struct fg_span fg_take_qualifier(struct fg_span *function)
{
    struct fg_span name = *function;
    size_t end = prefix_length(name);
    int depth = 0;
    for (size_t index = 0; end == 0 && index < name.length; index++) {
        size_t length = depth == 0 && index > 0 ? separator_length(fg_span_drop(name, index)) : 0;
        if (length > 0)
            end = index + length;
        depth = FG_MAX(depth + bracket_step(name, index), 0);
    }
    if (end == name.length || fg_span_starts_with(name, "operator"))
        end = 0;
    *function = fg_span_drop(name, end);
    return fg_span_take(name, end);
}

static struct fg_span without_any(struct fg_span text, const char *leading, const char *trailing)
{
    while (text.length > 0 && strchr(leading, text.bytes[0]))
        text = fg_span_drop(text, 1);
    while (text.length > 0 && strchr(trailing, text.bytes[text.length - 1]))
        text.length--;
    return text;
}

static struct fg_span module_of(struct fg_span name)
{
    name = without_any(name, "[", "]");
    const char *address = fg_span_find(name, "@0x");
    return address ? fg_span_between(name.bytes, address) : name;
}

/* A class is told from a Java package or a Rust module by its capital or its brackets. */
static struct fg_span namespace_of(struct fg_span function, size_t depth)
{
    /* Rust writes a trait's method as "<a::B as c::D>::method". */
    function = without_any(function, "<&", "");
    struct fg_span rest = function;
    size_t length = 0;
    for (size_t count = 0; depth == 0 || count < depth; count++) {
        struct fg_span part = fg_take_qualifier(&rest);
        if (part.length == 0)
            break;
        const char *arguments = memchr(part.bytes, '<', part.length);
        bool is_class =
            arguments || part.bytes[0] == '(' || (part.bytes[0] >= 'A' && part.bytes[0] <= 'Z');
        if (is_class && count > 0)
            break;
        length += arguments ? (size_t)(arguments - part.bytes) : part.length;
        if (is_class || fg_span_ends_with(part, "`"))
            break;
    }
    return without_any(fg_span_take(function, length), "", ":./`");
}

struct fg_span fg_package_of(struct fg_span name, size_t depth)
{
    enum fg_role role = fg_role_of(name);
    fg_take_annotation(&name);
    if (role != FG_ROLE_FUNCTION)
        return role == FG_ROLE_UNNAMED ? module_of(name) : fg_span_of("");
    struct fg_name_parts parts = fg_name_split(name);
    struct fg_span package =
        prefix_length(name) > 0 ? fg_span_of("") : namespace_of(parts.function, depth);
    if (package.length > 0)
        return package;
    return fg_span_base_name(without_any(parts.place, " (:", ":0123456789)"));
}
