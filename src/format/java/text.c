#include "text.h"

struct fg_span fg_java_digits(struct fg_span *text)
{
    size_t length = 0;
    while (length < text->length && fg_is_digit(text->bytes[length]))
        length++;
    struct fg_span digits = fg_span_take(*text, length);
    *text = fg_span_drop(*text, length);
    return digits;
}

struct fg_span fg_java_cut_number(struct fg_span *text, const char *separator)
{
    size_t start = text->length;
    while (start > 0 && fg_is_digit(text->bytes[start - 1]))
        start--;
    if (start == text->length || !fg_span_ends_with(fg_span_take(*text, start), separator))
        return fg_span_of("");
    struct fg_span number = fg_span_drop(*text, start);
    text->length = start - strlen(separator);
    return number;
}

bool fg_java_is_stack_element(struct fg_span text)
{
    /* Kotlin allows spaces in the name of a method, so only the class is checked for them. */
    return fg_span_ends_with(text, ")") && fg_text_cut(&text, "(", NULL) &&
           fg_text_cut(&text, ".", NULL) && text.length > 0 && !fg_span_find(text, " ");
}

bool fg_java_is_entry(struct fg_span method)
{
    static const char *const entries[] = {
        "java.lang.Thread.run",
        "java.lang.ref.Finalizer$FinalizerThread.run",
        "java.lang.ref.Reference$ReferenceHandler.run",
        "java.util.TimerThread.run",
        "java.util.concurrent.ForkJoinWorkerThread.run",
        "jdk.internal.misc.InnocuousThread.run",
    };
    if (!fg_span_ends_with(method, ".run"))
        return fg_span_ends_with(method, ".main") ||
               fg_span_is(method, "jdk.internal.vm.Continuation.enterSpecial");
    for (size_t i = 0; i < FG_COUNT(entries); i++)
        if (fg_span_is(method, entries[i]))
            return true;
    return false;
}

bool fg_head_has_pair(struct fg_head head, bool (*test)(struct fg_span, struct fg_span))
{
    struct fg_span previous = fg_span_of("");
    for (struct fg_span line; fg_head_next_line(&head, &line);) {
        struct fg_span text = fg_span_trim(line);
        if (text.length == 0)
            continue;
        if (previous.length > 0 && test(previous, text))
            return true;
        previous = fg_span_between(line.bytes, text.bytes + text.length);
    }
    return false;
}
