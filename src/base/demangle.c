/* libiberty does the demangling. A name can refer back to its own parts, so a short one can stand
 * for gigabytes; the limits here keep libiberty's time and stack in bounds. */
#include "fg/base/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* libiberty takes some hundreds of bytes of stack for each byte of a name. */
    MANGLED_LIMIT = 8 * 1024,
    READABLE_LIMIT = 256 * 1024,
    /* For the steps in which libiberty cannot be interrupted. There, every three back references
     * can triple the work. */
    BACK_REFERENCE_LIMIT = 36,
    /* Its C++ printer reserves stack for every pair of a template and a reference type. */
    TEMPLATE_PAIR_LIMIT = 32 * 1024,
};

struct printer {
    struct fg_buffer *readable;
    size_t limit;
    jmp_buf too_long;
};

typedef int demangler(const char *name, int options, demangle_callbackref print, void *printer);

static void print(const char *bytes, size_t length, void *context)
{
    struct printer *printer = context;
    if (printer->readable->count + length > printer->limit)
        longjmp(printer->too_long, 1);
    fg_buffer_add(printer->readable, (struct fg_span){bytes, length});
}

static bool run(demangler *demangle, const char *name, int options, struct fg_buffer *readable)
{
    struct printer printer = {.readable = readable, .limit = readable->count + READABLE_LIMIT};
    if (setjmp(printer.too_long) != 0)
        return false;
    return demangle(name, options, print, &printer) != 0;
}

static size_t count_bytes(const char *text, const char *wanted)
{
    size_t count = 0;
    for (; (text = strpbrk(text, wanted)); text++)
        count++;
    return count;
}

/* Removes "(...)" and any qualifiers after it from the end of what was added since `start`. */
static void drop_arguments(struct fg_buffer *readable, size_t start)
{
    size_t end = readable->count;
    while (end > start && strchr("abcdefghijklmnopqrstuvwxyz &", readable->items[end - 1]))
        end--;
    if (end == start || readable->items[end - 1] != ')')
        return;
    for (size_t depth = 0; end-- > start;) {
        depth += readable->items[end] == ')';
        if (readable->items[end] == '(' && --depth == 0) {
            readable->count = end;
            return;
        }
    }
}

/* Whether `text` begins a pack expansion that is more than a qualified template parameter. To size
 * one, libiberty searches it whole before it prints any of it. */
static bool starts_pack_search(const char *text)
{
    if (text[0] == 'D' && text[1] == 'p')
        return text[2 + strspn(text + 2, "KOPRV")] != 'T';
    /* In an expression, "sp" and "sZ" follow a capital or '_'; in a word, a letter or a length. */
    bool may_be_operator = text[-1] == '_' || (text[-1] >= 'A' && text[-1] <= 'Z');
    return may_be_operator && text[0] == 's' && (text[1] == 'p' || text[1] == 'Z');
}

static bool is_within_cxx_limits(const char *name)
{
    size_t references = 0;
    size_t searched_substitutions = 0;
    bool is_searched = false;
    for (const char *at = name + 2; *at; at++) {
        references += (at[0] == 'R' || at[0] == 'O') && (at[1] == 'T' || at[1] == 'S');
        is_searched = is_searched || starts_pack_search(at);
        if (is_searched && at[0] == 'S')
            searched_substitutions +=
                at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
    }
    return searched_substitutions <= BACK_REFERENCE_LIMIT &&
           references * count_bytes(name, "I") <= TEMPLATE_PAIR_LIMIT;
}

static bool demangle_cxx(const char *name, struct fg_buffer *readable)
{
    size_t start = readable->count;
    /* libiberty's own limit refuses any name over 1 KiB, which templates often pass. */
    if (!is_within_cxx_limits(name) ||
        !run(cplus_demangle_v3_callback, name, DMGL_NO_RECURSE_LIMIT, readable))
        return false;
    /* A thunk or a clone is printed with its target's arguments, whatever the options. */
    if (name[2] == 'T' || name[2] == 'G')
        drop_arguments(readable, start);
    return true;
}

static bool demangle_rust(const char *name, struct fg_buffer *readable)
{
    return run(rust_demangle_callback, name, DMGL_NO_OPTS, readable);
}

static bool demangle_d(const char *name, struct fg_buffer *readable)
{
    if (count_bytes(name, "Q") > BACK_REFERENCE_LIMIT)
        return false;
    FG_AUTO_FREE char *text = dlang_demangle(name, DMGL_NO_OPTS);
    if (!text || strlen(text) > READABLE_LIMIT)
        return false;
    size_t start = readable->count;
    fg_buffer_add_text(readable, text);
    drop_arguments(readable, start);
    return true;
}

static size_t measure_plain(const char *name)
{
    return strcspn(name, ".@");
}

/* Rust's older names may hold dots, and end in "17h", sixteen digits of a hash, and "E". */
static size_t measure_hashed(const char *name)
{
    for (const char *at = name; (at = strstr(at, "17h")); at++)
        if (strspn(at + 3, "0123456789abcdef") == 16 && at[19] == 'E' && strchr(".@", at[20]))
            return (size_t)(at + 20 - name);
    return 0;
}

/* Rust's older names are valid C++ too, so they are tried first. */
static const struct scheme {
    const char *prefix;
    size_t (*measure)(const char *name); /* its length without a suffix; 0 if of another scheme */
    bool (*demangle)(const char *name, struct fg_buffer *readable);
} schemes[] = {
    {"_ZN", measure_hashed, demangle_rust},
    {"_Z", measure_plain, demangle_cxx},
    {"_R", measure_plain, demangle_rust},
    {"_D", measure_plain, demangle_d},
};

static bool try_scheme(const struct scheme *scheme, struct fg_span name, struct fg_buffer *readable)
{
    char text[MANGLED_LIMIT + 1];
    memcpy(text, name.bytes, name.length);
    text[name.length] = '\0';
    size_t length = scheme->measure(text);
    text[length] = '\0';

    size_t start = readable->count;
    if (length == 0 || !scheme->demangle(text, readable) || readable->count == start) {
        readable->count = start;
        return false;
    }
    fg_buffer_add(readable, fg_span_drop(name, length));
    return true;
}

bool fg_demangle(struct fg_span name, struct fg_buffer *readable)
{
    if (!fg_span_starts_with(name, "_") || name.length > MANGLED_LIMIT ||
        memchr(name.bytes, '\0', name.length))
        return false;
    /* Mach-O puts one more underscore before every symbol. */
    if (fg_span_starts_with(name, "__Z") || fg_span_starts_with(name, "__R"))
        name = fg_span_drop(name, 1);
    for (const struct scheme *scheme = schemes; scheme < schemes + FG_COUNT(schemes); scheme++)
        if (fg_span_starts_with(name, scheme->prefix) && try_scheme(scheme, name, readable))
            return true;
    return false;
}
