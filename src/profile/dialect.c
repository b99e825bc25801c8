/* Normalizes three dialects of folded text:
 *
 * - heaptrack ends every stack with ";". Two blanks after it are something else: a last frame with
 *   no name, as stackcollapse-perf.pl writes one.
 * - async-profiler marks a method "_[0]" while it is interpreted, "_[1]" once C1 has compiled it
 *   and "_[j]" once C2 has. It is one method, so all three become "_[j]".
 * - bcc prints the names of a JVM's perf map as they are, with the semicolons of their class
 *   descriptors: "Lcom/acme/Oven;::heat(Lcom/acme/Tray;)V". They get the name that they have when
 *   they come through perf script. */
#include "fg/profile/dialect.h"

#include "fg/base/input.h"

typedef char bytes16 __attribute__((vector_size(16)));
typedef uint64_t words2 __attribute__((vector_size(16)));
_Static_assert(sizeof(bytes16) < FG_INPUT_PADDING, "a load may start at the input's last byte");

/* Whether ";:", ";.", "[0" or "[1" is in `text`, or just past it. This runs on every line. */
static bool may_have_java_names(struct fg_span text)
{
    bytes16 found = {0};
    for (size_t i = 0; i < text.length; i += sizeof(bytes16)) {
        bytes16 first;
        bytes16 second;
        memcpy(&first, text.bytes + i, sizeof(first));
        memcpy(&second, text.bytes + i + 1, sizeof(second));
        found |= (bytes16)(((first == ';') & ((second == ':') | (second == '.'))) |
                           ((first == '[') & ((second | 1) == '1')));
    }
    return (((words2)found)[0] | ((words2)found)[1]) != 0;
}

/* Beside letters and digits, what a class's name can hold. */
#define CLASS_PUNCTUATION "_$/.+"

/* The "Lcom/acme/Oven" that `text` starts with, or nothing. */
static struct fg_span leading_class(struct fg_span text, const char *punctuation)
{
    return fg_span_take(
        text, fg_span_starts_with(text, "L") ? fg_span_identifier_length(text, punctuation) : 0);
}

bool fg_is_java_descriptor(struct fg_span text)
{
    while (fg_span_skip(&text, "["))
        continue;
    if (text.length == 1 && text.bytes[0] && strchr("BCDFIJSVZ", text.bytes[0]))
        return true;
    return text.length > 0 && leading_class(text, "_$/;").length == text.length;
}

struct fg_span fg_without_java_class_prefix(struct fg_span function)
{
    struct fg_span class_name = leading_class(function, CLASS_PUNCTUATION "-");
    if (class_name.length == 0)
        return function;
    struct fg_span rest = fg_span_drop(function, class_name.length);
    bool ends_class =
        rest.length == 0 || fg_span_starts_with(rest, ";") || fg_span_starts_with(rest, "::");
    /* The slash in "Loop$$Lambda/0x7f01.run" starts the address of a hidden class. */
    const char *slash = fg_span_find(class_name, "/");
    bool is_class = ends_class && slash && slash + 1 < rest.bytes && !fg_is_digit(slash[1]);
    return fg_span_drop(function, is_class);
}

/* perf-map-agent puts "::" after the class, and its first versions put ".". Names in C++ or Tcl can
 * start the same way, and follow a "Lexer". So a class needs a package, or with "::" a capital. */
static bool starts_with_method(struct fg_span text)
{
    struct fg_span class_name = leading_class(text, CLASS_PUNCTUATION "-");
    if (class_name.length == 0)
        return false;
    struct fg_span rest = fg_span_drop(text, class_name.length);
    bool has_package = fg_span_find(class_name, "/") != NULL;
    if (fg_span_starts_with(rest, ";::"))
        return has_package || (text.bytes[1] >= 'A' && text.bytes[1] <= 'Z');
    return has_package && fg_span_skip(&rest, ";.") &&
           fg_span_identifier_length(rest, CLASS_PUNCTUATION "<") > 0 && rest.bytes[0] != '/' &&
           rest.bytes[0] != '.';
}

static bool starts_with_inlined_method(struct fg_span text)
{
    return fg_span_skip(&text, "->") && starts_with_method(text);
}

/* Removes and returns what `rest` holds before a ";", an inlined method or the byte `stop`. */
static struct fg_span take_part(struct fg_span *rest, char stop)
{
    struct fg_span all = *rest;
    while (rest->length > 0 && rest->bytes[0] != ';' && rest->bytes[0] != stop &&
           !starts_with_inlined_method(*rest))
        *rest = fg_span_drop(*rest, 1);
    return fg_span_take(all, all.length - rest->length);
}

/* Removes "(Lcom/acme/Tray;I)Lcom/acme/Loaf;". A map may have cut it short anywhere, so what
 * follows each ";" decides whether the descriptor goes on. */
static void skip_descriptor(struct fg_span *rest)
{
    struct fg_span part = take_part(rest, ';');
    while (fg_span_starts_with(*rest, ";")) {
        struct fg_span after = fg_span_drop(*rest, 1);
        const char *close = fg_span_find_last(part, ')');
        if (close) {
            bool returns_class = memchr(close, 'L', (size_t)(rest->bytes - close)) != NULL;
            if (returns_class &&
                (fg_span_starts_with(after, ";") || starts_with_inlined_method(after)))
                *rest = after;
            return;
        }
        if (starts_with_method(after))
            return;
        part = take_part(&after, ';');
        bool is_more = fg_span_identifier_length(part, CLASS_PUNCTUATION "[)") == part.length &&
                       (fg_span_find(part, ")") || fg_span_find(part, "/"));
        if (!is_more)
            return;
        *rest = after;
    }
}

/* Moves the method at the start of `rest` to `stack`, with a frame for each that it inlines. */
static void move_method(struct fg_span *rest, struct fg_buffer *stack)
{
    for (const char *mark = "";; mark = "_[i]") {
        struct fg_span class_name = fg_span_split(rest, ';');
        /* A class with no package keeps its "L", which could be its own. */
        fg_buffer_add(stack, fg_span_drop(class_name, fg_span_find(class_name, "/") != NULL));
        fg_buffer_add_byte(stack, ':');
        fg_buffer_add(stack, take_part(rest, '('));
        if (fg_span_starts_with(*rest, "("))
            skip_descriptor(rest);
        fg_buffer_add_text(stack, mark);
        if (!starts_with_inlined_method(*rest))
            return;
        *rest = fg_span_drop(*rest, strlen("->"));
        fg_buffer_add_byte(stack, ';');
    }
}

/* A method's name has a dot after its class. */
static bool has_tier_mark(struct fg_span name)
{
    return (fg_span_ends_with(name, "_[0]") || fg_span_ends_with(name, "_[1]")) &&
           memchr(name.bytes, '.', name.length);
}

static void add_frames(struct fg_buffer *stack, struct fg_span rest)
{
    for (;;) {
        if (starts_with_method(rest))
            move_method(&rest, stack);
        size_t length = rest.length;
        struct fg_span name = fg_span_split(&rest, ';');
        fg_buffer_add(stack, name);
        if (has_tier_mark(name))
            stack->items[stack->count - strlen("0]")] = 'j';
        if (name.length == length)
            return;
        fg_buffer_add_byte(stack, ';');
    }
}

bool fg_normalize_stack(struct fg_span stack, size_t shared, struct fg_buffer *normalized)
{
    /* A sequence that needs a change may start in the last bytes of the shared prefix. */
    size_t start = FG_MIN(shared, stack.length);
    start -= FG_MIN(start, strlen("[0]"));
    bool has_terminator =
        fg_span_ends_with(stack, ";") && !fg_is_blank(stack.bytes[stack.length + 1]);
    if (!has_terminator && !may_have_java_names(fg_span_drop(stack, start)))
        return false;

    normalized->count = 0;
    add_frames(normalized, fg_span_take(stack, stack.length - has_terminator));
    return !fg_span_equals(fg_buffer_span(normalized), stack);
}
