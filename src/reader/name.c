/* Shortens a symbol to the name of its function. Symbols come from many languages with nothing to
 * say which, so each rule removes only text whose syntax is unmistakable. */
#include "fg/reader/name.h"

#include "fg/base/demangle.h"
#include "fg/profile/dialect.h"
#include "fg/reader/scan.h"

#define RUST_HASH_DIGITS 16
#define RUST_HASH_LENGTH (sizeof("::h") - 1 + RUST_HASH_DIGITS)

static const char *const qualifiers[] = {" const", " volatile", " &&", " &", " noexcept"};

static void replace_bytes(struct fg_buffer *name, size_t start, bool replaces_blanks)
{
    for (size_t i = start; i < name->count; i++) {
        char byte = name->items[i];
        if (byte == ';')
            name->items[i] = ':';
        else if (byte == '\n' || byte == '\r' || (replaces_blanks && fg_is_blank(byte)))
            name->items[i] = '_';
    }
}

void fg_add_frame_text(struct fg_buffer *name, struct fg_span text)
{
    size_t start = name->count;
    fg_buffer_add(name, text);
    replace_bytes(name, start, false);
}

void fg_add_thread_name(struct fg_buffer *name, struct fg_span thread)
{
    size_t start = name->count;
    /* Alone before a weight, "#" would make the line a comment. */
    fg_buffer_add(name, fg_span_is(thread, "#") ? fg_span_of("_") : thread);
    replace_bytes(name, start, true);
}

struct fg_span fg_split_inlined(struct fg_span *rest)
{
    struct fg_span whole = *rest;
    for (size_t i = 1; i + 2 < whole.length; i++) {
        if (whole.bytes[i] != '-' || whole.bytes[i + 1] != '>')
            continue;
        /* C++ and Rust names, and regular expressions, can contain "->" themselves. */
        struct fg_span before = fg_span_take(whole, i);
        if (fg_span_ends_with(before, "operator") || fg_span_ends_with(before, " ") ||
            fg_span_starts_with(before, "RegExp"))
            continue;
        *rest = fg_span_drop(whole, i + 2);
        return before;
    }
    *rest = fg_span_drop(whole, whole.length);
    return whole;
}

size_t fg_next_name_token(struct fg_span text, size_t *depth)
{
    size_t length = fg_span_identifier_length(text, "_$");
    if (fg_span_is(fg_span_take(text, length), "operator")) {
        if (fg_span_starts_with(text, "operator()"))
            return strlen("operator()");
        while (length < text.length &&
               fg_text_has_only((struct fg_span){text.bytes + length, 1}, "<>=-"))
            length++;
    }
    if (length > 0)
        return length;
    if (fg_span_starts_with(text, "->"))
        return strlen("->");
    *depth += fg_text_has_only(fg_span_take(text, 1), "<([{");
    *depth -= *depth > 0 && fg_text_has_only(fg_span_take(text, 1), ">)]}");
    return 1;
}

/* Only a template has a return type, which ends at the last blank outside brackets. */
static struct fg_span without_return_type(struct fg_span symbol)
{
    if (!fg_span_find(symbol, ">(") || fg_span_find(symbol, " thunk to "))
        return symbol;
    size_t start = 0;
    for (size_t at = 0, depth = 0; at < symbol.length;) {
        struct fg_span rest = fg_span_drop(symbol, at);
        bool is_outside = depth == 0;
        struct fg_span token = fg_span_take(rest, fg_next_name_token(rest, &depth));
        bool is_operator = fg_span_starts_with(token, "operator") &&
                           fg_span_identifier_length(token, "_$") == strlen("operator");
        if (is_outside && is_operator)
            break;
        if (is_outside && fg_span_is(token, "(") && at > 0 && !strchr(" :", symbol.bytes[at - 1]))
            break;
        at += token.length;
        if (is_outside && fg_span_is(token, " ") && at < symbol.length)
            start = at;
    }
    return fg_span_drop(symbol, start);
}

struct fg_span fg_without_type_and_version(struct fg_span symbol)
{
    struct fg_span name = symbol;
    struct fg_span version;
    if (fg_text_cut(&name, "@", &version) && name.length > 0 && version.length > 0 &&
        (version.bytes[0] == '@' || (version.bytes[0] >= 'A' && version.bytes[0] <= 'Z')))
        symbol = name;
    return without_return_type(symbol);
}

/* Whether `text`, after an argument list, is a suffix that distinguishes functions and must
 * stay. */
static bool is_suffix(struct fg_span text)
{
    if (fg_span_starts_with(text, "@"))
        return fg_span_identifier_length(text, "@_.") == text.length;
    return fg_span_ends_with(text, "]") &&
           (fg_span_starts_with(text, "[") || fg_span_starts_with(text, " [") ||
            fg_span_starts_with(text, "_["));
}

/* Splits `symbol` around its final argument list, if it has one. */
static bool split_arguments(struct fg_span symbol, struct fg_span *function, struct fg_span *suffix)
{
    if (fg_span_starts_with(symbol, "RegExp") && !fg_span_find(symbol, "::"))
        return false;

    /* The last outermost pair of parentheses, which may never be closed. */
    size_t open = 0;
    size_t close = 0;
    for (size_t i = 0, depth = 0; i < symbol.length; i++) {
        if (symbol.bytes[i] == '(' && depth++ == 0) {
            open = i;
            close = symbol.length;
        } else if (symbol.bytes[i] == ')' && depth > 0 && --depth == 0) {
            close = i;
        }
    }
    if (open == 0)
        return false;

    struct fg_span before = fg_span_take(symbol, open);
    bool is_call_operator = close == open + 1 && (fg_span_is(before, "operator") ||
                                                  fg_span_ends_with(before, ":operator"));
    if (is_call_operator || strchr(" .:/", symbol.bytes[open - 1]) || fg_span_find(before, " /"))
        return false;

    struct fg_span after = fg_span_drop(symbol, FG_MIN(close + 1, symbol.length));
    if (fg_is_java_descriptor(after))
        after.length = 0;
    for (size_t i = 0; i < FG_COUNT(qualifiers); i++)
        fg_text_skip(&after, qualifiers[i]);
    if (after.length > 0 && !is_suffix(after))
        return false;
    *function = before;
    *suffix = after;
    return true;
}

/* " [clone .cold]" is written ".cold", as it is on a name that we demangle ourselves. */
static void add_suffix(struct fg_buffer *name, struct fg_span suffix)
{
    while (fg_text_skip(&suffix, " [clone "))
        fg_buffer_add(name, fg_span_split(&suffix, ']'));
    fg_buffer_add(name, suffix);
}

/* "int com.acme.Foo.bar" */
static struct fg_span without_java_return_type(struct fg_span function)
{
    size_t type = fg_span_identifier_length(function, "_$.[]");
    if (type == 0 || type == function.length || function.bytes[type] != ' ')
        return function;
    struct fg_span method = fg_span_drop(function, type + 1);
    bool is_method =
        fg_span_identifier_length(method, "_$./<>+-") == method.length && fg_span_find(method, ".");
    return is_method ? method : function;
}

static bool has_rust_hash(struct fg_span symbol)
{
    if (symbol.length <= RUST_HASH_LENGTH)
        return false;
    struct fg_span hash = fg_span_drop(symbol, symbol.length - RUST_HASH_LENGTH);
    return fg_text_skip(&hash, "::h") && fg_text_has_only(hash, "0123456789abcdefABCDEF");
}

/* A C++ demangler splits a Rust symbol's path but leaves its escapes: "_$LT$T$GT$::f::h0123...".
 * Joining the path up again lets the real demangler finish the job. */
static bool finish_rust_demangling(struct fg_span symbol, struct fg_buffer *name)
{
    FG_AUTO_BUFFER struct fg_buffer mangled = {0};
    fg_buffer_add_text(&mangled, "_ZN");
    while (symbol.length > 0) {
        struct fg_span part = fg_span_split(&symbol, ':');
        if (fg_span_identifier_length(part, "_$.") != part.length)
            return false;
        if (part.length > 0)
            fg_buffer_add_decimal(&mangled, part.length);
        fg_buffer_add(&mangled, part);
    }
    fg_buffer_add_byte(&mangled, 'E');
    return fg_demangle(fg_buffer_span(&mangled), name);
}

/* LLVM gives a local function a different number in each build: "f.llvm.12", or "f (.llvm.12)"
 * after a system demangler. */
static struct fg_span without_llvm_number(struct fg_span symbol)
{
    struct fg_span function = symbol;
    struct fg_span number;
    if (!fg_text_cut(&function, ".llvm.", &number) || function.length == 0)
        return symbol;
    if (function.length > strlen(" (") && fg_text_strip(&function, " ("))
        return function;
    return fg_span_is_digits(number) ? function : symbol;
}

static void add_readable_name(struct fg_buffer *name, struct fg_span symbol, bool demangles)
{
    if (demangles && fg_demangle(symbol, name))
        return;
    if (has_rust_hash(symbol)) {
        if (!demangles || !finish_rust_demangling(symbol, name))
            fg_buffer_add(name, fg_span_take(symbol, symbol.length - RUST_HASH_LENGTH));
        return;
    }
    struct fg_span function = symbol;
    struct fg_span suffix = {"", 0};
    if (split_arguments(symbol, &function, &suffix))
        function = without_java_return_type(function);
    fg_buffer_add(name, fg_without_java_class_prefix(function));
    add_suffix(name, suffix);
}

void fg_add_tidy_name(struct fg_buffer *name, struct fg_span symbol, bool demangles)
{
    size_t start = name->count;
    add_readable_name(name, without_llvm_number(symbol), demangles);
    replace_bytes(name, start, false);
}
