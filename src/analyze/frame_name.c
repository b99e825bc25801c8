/* Classifies a frame by its name, and splits the name into qualifiers, function and source location
 * in the ways that C++, Rust, Go, Java and the scripting languages write them. */
#include "fg/analyze/frame_name.h"

#include <fnmatch.h>

#include "fg/base/number.h"
#include "fg/profile/script_name.h"

static const struct {
    const char *name;
    enum fg_role role;
} fixed_names[] = {
    {"-", FG_ROLE_SEPARATOR},           {"--", FG_ROLE_SEPARATOR},
    {"[truncated]", FG_ROLE_TRUNCATED}, {"[stitched]", FG_ROLE_STITCHED},
    {"[unsampled]", FG_ROLE_UNSAMPLED}, {"[starting]", FG_ROLE_UNSAMPLED},
    {"[blocked]", FG_ROLE_BLOCKED},     {"[runnable]", FG_ROLE_RUNNABLE},
    {"[interrupt]", FG_ROLE_FUNCTION},  {"[unknown-waker]", FG_ROLE_FUNCTION},
    {"[not-woken]", FG_ROLE_FUNCTION},
};

char fg_take_annotation(struct fg_span *name)
{
    static const char *const annotations[] = {"_[k]", "_[j]", "_[i]", "_[w]"};
    for (size_t i = 0; fg_span_ends_with(*name, "]") && i < FG_COUNT(annotations); i++) {
        if (fg_span_ends_with(*name, annotations[i])) {
            name->length -= strlen(annotations[i]);
            return annotations[i][2];
        }
    }
    return 0;
}

/* "0x4a10", or DTrace's "libc.so.1`0x4a10". */
static bool is_address(struct fg_span name)
{
    while (name.length > 0 && fg_hex_digit(name.bytes[name.length - 1]) >= 0)
        name.length--;
    return fg_span_is(name, "0x") || fg_span_ends_with(name, "`0x");
}

bool fg_is_arguments(struct fg_span name)
{
    return fg_span_starts_with(name, "[args: ") || fg_span_is(name, "[args unknown]");
}

enum fg_role fg_role_of(struct fg_span name)
{
    fg_take_annotation(&name);
    if (is_address(name))
        return FG_ROLE_UNNAMED;
    bool is_bracketed = fg_span_starts_with(name, "[") && fg_span_ends_with(name, "]");
    if (!is_bracketed && !fg_span_starts_with(name, "-"))
        return FG_ROLE_FUNCTION;
    for (size_t i = 0; i < FG_COUNT(fixed_names); i++)
        if (fg_span_is(name, fixed_names[i].name))
            return fixed_names[i].role;
    return is_bracketed && !fg_is_arguments(name) ? FG_ROLE_UNNAMED : FG_ROLE_FUNCTION;
}

uint8_t *fg_roles_of(const struct fg_profile *profile)
{
    size_t count = fg_profile_name_count(profile);
    uint8_t *roles = fg_allocate(count, sizeof(*roles));
    for (fg_name name = 0; name < count; name++)
        roles[name] = (uint8_t)fg_role_of(fg_profile_text(profile, name));
    return roles;
}

bool fg_matches_any(struct fg_span name, const char *const *patterns, size_t count)
{
    FG_AUTO_FREE char *text = NULL;
    fg_take_module(&name);
    for (size_t i = 0; name.length > 0 && i < count; i++) {
        if (patterns[i][0] != name.bytes[0] && patterns[i][0] != '\\' && patterns[i][0] != '[')
            continue;
        if (!text)
            text = fg_format("%.*s", FG_SPAN_ARGUMENTS(name));
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    }
    return false;
}

bool fg_is_kernel_entry(struct fg_span name)
{
    static const char *const entries[] = {
        "entry_SYS*", "do_syscall_64", "asm_exc_*",      "asm_sysvec_*",
        "el0_*",      "el0t_*",        "ret_from_fork*", "asm_common_interrupt",
    };
    fg_take_annotation(&name);
    return fg_matches_any(name, entries, FG_COUNT(entries));
}

bool fg_has_kernel_entry(const struct fg_profile *profile)
{
    for (fg_name name = 0; name < fg_profile_name_count(profile); name++)
        if (fg_is_kernel_entry(fg_profile_text(profile, name)))
            return true;
    return false;
}

/* What compilers put after a function's own name, with a dot. */
static const char *const compiler_suffixes[] = {
    "cold", "isra", "part", "constprop", "llvm", "lto_priv", "localalias", "abi0", "func",
};

static int bracket_step(struct fg_span name, size_t index)
{
    char byte = name.bytes[index];
    if (byte == '>' && index > 0 && name.bytes[index - 1] == '-')
        return 0;
    return (byte == '<' || byte == '(' || byte == '[' || byte == '{') -
           (byte == '>' || byte == ')' || byte == ']' || byte == '}');
}

static bool starts_location(struct fg_span name, size_t index)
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
    size_t module = name.length - fg_without_module(name).length;
    return module > 0 ? module : strlen(fg_script_prefix(fg_script_of(name)));
}

struct fg_name_parts fg_name_split(struct fg_span name)
{
    /* Each candidate costs a scan of the rest, and a real location is among the first. */
    enum {
        CANDIDATE_LIMIT = 64
    };
    if (fg_script_ends_with_path(fg_script_of(name))) {
        size_t end = prefix_length(name) + fg_script_name_parse(name).function.length;
        return (struct fg_name_parts){fg_span_take(name, end), fg_span_drop(name, end)};
    }
    int depth = 0;
    size_t candidates = 0;
    for (size_t index = prefix_length(name); index < name.length && candidates < CANDIDATE_LIMIT;
         index++) {
        bool is_candidate = depth == 0 && (name.bytes[index] == ' ' || name.bytes[index] == ':');
        if (is_candidate && starts_location(name, index))
            return (struct fg_name_parts){fg_span_take(name, index), fg_span_drop(name, index)};
        candidates += is_candidate;
        depth = FG_MAX(depth + bracket_step(name, index), 0);
    }
    return (struct fg_name_parts){name, fg_span_drop(name, name.length)};
}

static bool starts_with_suffix(struct fg_span rest)
{
    struct fg_span word = fg_span_split(&rest, '.');
    for (size_t i = 0; i < FG_COUNT(compiler_suffixes); i++) {
        size_t size = strlen(compiler_suffixes[i]);
        if (fg_span_starts_with(word, compiler_suffixes[i]) &&
            (size == word.length || fg_is_digit(word.bytes[size])))
            return true;
    }
    return word.length == 0 || fg_is_digit(word.bytes[0]);
}

/* The length of the separator that starts `rest`, or 0. */
static size_t separator_length(struct fg_span rest)
{
    if (fg_span_starts_with(rest, "::"))
        return fg_span_starts_with(rest, ":::") ? 3 : 2;
    if (rest.bytes[0] == '.')
        return !starts_with_suffix(fg_span_drop(rest, 1));
    /* Ruby's "Oven#heat", but not a numbered name such as "Worker#2". */
    if (rest.bytes[0] == '#')
        return rest.length > 1 && !fg_is_digit(rest.bytes[1]);
    return rest.bytes[0] == '/' || rest.bytes[0] == '`' || rest.bytes[0] == '\\';
}

struct fg_span fg_take_qualifier(struct fg_span *function)
{
    struct fg_span name = *function;
    size_t end = prefix_length(name);
    int depth = 0;
    bool is_detail = false; /* after the colon of "Source: vector.h", a dot is a file's */
    for (size_t index = 0; end == 0 && index < name.length; index++) {
        size_t length = depth == 0 && index > 0 ? separator_length(fg_span_drop(name, index)) : 0;
        is_detail |= depth == 0 && fg_span_starts_with(fg_span_drop(name, index), ": ");
        if (length > 0 && !(is_detail && name.bytes[index] == '.'))
            end = index + length;
        depth = FG_MAX(depth + bracket_step(name, index), 0);
    }
    if (end == name.length || fg_span_starts_with(name, "operator"))
        end = 0;
    *function = fg_span_drop(name, end);
    return fg_span_take(name, end);
}

static struct fg_span trim_any(struct fg_span text, const char *leading, const char *trailing)
{
    while (text.length > 0 && strchr(leading, text.bytes[0]))
        text = fg_span_drop(text, 1);
    while (text.length > 0 && strchr(trailing, text.bytes[text.length - 1]))
        text.length--;
    return text;
}

static struct fg_span module_of_unnamed(struct fg_span name)
{
    name = trim_any(name, "[", "]");
    const char *address = fg_span_find(name, "@0x");
    return address ? fg_span_between(name.bytes, address) : name;
}

struct fg_span fg_module_of(struct fg_span name)
{
    struct fg_span module = fg_take_module(&name);
    if (module.length > 0)
        return module;
    /* With source lines, an unnamed frame is "[kiln]:kiln" or "[kiln@0x4a10]:glaze.c:41". */
    const char *source = fg_span_starts_with(name, "[") ? fg_span_find(name, "]:") : NULL;
    if (source)
        name = fg_span_between(name.bytes, source + 1);
    fg_take_annotation(&name);
    if (!fg_span_starts_with(name, "[") || fg_role_of(name) != FG_ROLE_UNNAMED)
        return fg_span_of(fg_script_title(fg_script_of(name)));
    module = module_of_unnamed(name);
    const char *address = fg_span_find(module, " <");
    module = trim_any(address ? fg_span_between(module.bytes, address) : module, "", "]");
    return fg_span_is(module, "unknown") ? fg_span_of("") : module;
}

/* Unlike a Java package or a Rust module, a class has a capital letter or brackets. */
static struct fg_span namespace_of(struct fg_span function, size_t depth)
{
    /* Rust writes a trait's method as "<a::B as c::D>::method". */
    function = trim_any(function, "<&", "");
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
    return trim_any(fg_span_take(function, length), "", ":./`");
}

/* The first `depth` parts of `text`, or all of them if it is 0. */
static struct fg_span first_parts(struct fg_span text, const char *separator, size_t depth)
{
    struct fg_span rest = text;
    for (const char *next; depth > 0 && (next = fg_span_find(rest, separator));) {
        if (--depth == 0)
            return fg_span_between(text.bytes, next);
        rest = fg_span_between(next + strlen(separator), text.bytes + text.length);
    }
    return text;
}

/* Where each language's package manager puts libraries. */
static const struct {
    const char *directory;
    size_t depth; /* of a library's name */
} library_homes[] = {
    {"/site-packages/", 1}, {"/dist-packages/", 1}, {"/node_modules/", 1},
    {"/gems/", 1},          {"/vendor/", 2},
};

/* The installed library that holds the script, or else the script's own name. */
static struct fg_span package_of_script(struct fg_span path)
{
    for (size_t i = 0; i < FG_COUNT(library_homes); i++) {
        struct fg_span rest = path;
        const char *home = library_homes[i].directory;
        /* The last counts, as in "/gems/3.1.0/gems/rack-3.0.8/". */
        for (const char *next; (next = fg_span_find(rest, home));)
            rest = fg_span_between(next + strlen(home), path.bytes + path.length);
        if (rest.length < path.length)
            return first_parts(rest, "/", library_homes[i].depth + fg_span_starts_with(rest, "@"));
    }
    if (fg_span_ends_with(path, "/__init__.py"))
        path.length -= strlen("/__init__.py");
    return fg_span_base_name(path);
}

/* "Acme::Parser" of "block in Acme::Parser#parse". Methods of the top level belong to Object. */
static struct fg_span ruby_class_of(struct fg_span function)
{
    const char *space = fg_span_find_last(function, ' ');
    if (space)
        function = fg_span_between(space + 1, function.bytes + function.length);
    struct fg_span class = fg_span_take(function, fg_span_identifier_length(function, "_:"));
    bool has_method = class.length < function.length && strchr("#.", function.bytes[class.length]);
    return has_method && !fg_span_is(class, "Object") ? class : fg_span_of("");
}

static struct fg_span package_of_script_name(struct fg_span name, size_t depth)
{
    struct fg_script_name parts = fg_script_name_parse(name);
    enum fg_script script = fg_script_of(name);
    if (script == FG_SCRIPT_RUBY && ruby_class_of(parts.function).length > 0)
        return first_parts(ruby_class_of(parts.function), "::", depth);
    if (script == FG_SCRIPT_PHP) {
        struct fg_span class = first_parts(parts.function, "::", 1);
        const char *end = fg_span_find_last(class, '\\');
        if (end)
            return first_parts(fg_span_between(class.bytes, end), "\\", depth);
        if (parts.path.length == 0 && class.length < parts.function.length)
            return class;
    }
    return package_of_script(parts.path);
}

/* " /srv/app.js:10:3", which a file and a line may follow. */
static struct fg_span javascript_path_of(struct fg_span name)
{
    struct fg_frame_fields fields = fg_frame_parse(name);
    struct fg_span location =
        fg_name_split(fields.is_script_line ? fields.function : name).location;
    return trim_any(location, " (:", ":0123456789)");
}

/* py-spy's "glaze (kiln.py:41)", whose function is "glaze (kiln.py)". */
static bool split_bracketed_source(struct fg_span name, struct fg_buffer *function,
                                   struct fg_source_location *location)
{
    const char *open = fg_span_find(name, " (");
    const char *colon = fg_span_find_last(name, ':');
    uint64_t line;
    if (!open || !colon || colon < open || !fg_span_ends_with(name, ")") ||
        !fg_parse_decimal(fg_span_between(colon + 1, name.bytes + name.length - 1), &line) ||
        line > INT32_MAX)
        return false;
    fg_buffer_add(function, fg_span_between(name.bytes, colon));
    fg_buffer_add_byte(function, ')');
    *location = (struct fg_source_location){fg_span_between(open + 2, colon), (int64_t)line};
    return true;
}

struct fg_source_location fg_source_of(struct fg_span name, struct fg_buffer *function)
{
    struct fg_source_location location;
    enum fg_script script = fg_script_of(name);
    if (script == FG_SCRIPT_NONE && split_bracketed_source(name, function, &location))
        return location;
    location = fg_frame_split(name, function);
    fg_take_annotation(&name);
    if (fg_script_ends_with_path(script)) {
        location.file = fg_script_name_parse(name).path;
    } else if (script == FG_SCRIPT_JAVASCRIPT) {
        /* The name has the path, and the line after it only the base name. */
        struct fg_span path = javascript_path_of(name);
        if (location.file.length == 0 || fg_span_equals(fg_span_base_name(path), location.file))
            location.file = path;
    }
    fg_span_skip(&location.file, "file://");
    return location;
}

struct fg_span fg_package_of(struct fg_span name, size_t depth)
{
    if (fg_is_arguments(name))
        return fg_span_of("");
    enum fg_role role = fg_role_of(name);
    fg_take_annotation(&name);
    struct fg_span module = fg_take_module(&name);
    if (role != FG_ROLE_FUNCTION)
        return role == FG_ROLE_UNNAMED && module.length == 0 ? module_of_unnamed(name) : module;
    if (fg_script_of(name) == FG_SCRIPT_JAVASCRIPT)
        return package_of_script(javascript_path_of(name));
    if (fg_script_of(name) != FG_SCRIPT_NONE)
        return package_of_script_name(name, depth);
    struct fg_name_parts parts = fg_name_split(name);
    struct fg_span package = namespace_of(parts.function, depth);
    if (package.length > 0)
        return package;
    package = fg_span_base_name(trim_any(parts.location, " (:", ":0123456789)"));
    return package.length > 0 ? package : module;
}
