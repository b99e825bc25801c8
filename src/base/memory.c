/* Wrappers for the C allocator. */
#include "fg/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fg/base/program.h"

/* Global, because any allocation can be the one that fails. */
static struct fg_rescue *rescues;

void fg_rescue_add(struct fg_rescue *rescue)
{
    rescue->next = rescues;
    rescues = rescue;
}

void fg_rescue_remove(struct fg_rescue *rescue)
{
    if (!rescue->run)
        return;
    struct fg_rescue **link = &rescues;
    while (*link && *link != rescue)
        link = &(*link)->next;
    if (*link)
        *link = rescue->next;
}

void fg_out_of_memory(void)
{
    static const char message[] = ": out of memory\n";
    for (const struct fg_rescue *rescue = rescues; rescue; rescue = rescue->next)
        rescue->run(rescue->state);
    if (write(STDERR_FILENO, fg_program.name, strlen(fg_program.name)) > 0)
        (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(fg_program.trouble_status);
}

void *fg_allocate(size_t count, size_t size)
{
    void *items = calloc(FG_MAX(count, 1), FG_MAX(size, 1));
    if (!items)
        fg_out_of_memory();
    return items;
}

void *fg_reallocate(void *items, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        fg_out_of_memory();
    items = realloc(items, FG_MAX(bytes, 1));
    if (!items)
        fg_out_of_memory();
    return items;
}

void *fg_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    enum {
        FIRST_CAPACITY = 8
    };
    size_t larger = FG_MAX(*capacity + *capacity / 2, FIRST_CAPACITY);
    *capacity = FG_MAX(larger, wanted);
    return fg_reallocate(items, *capacity, item_size);
}

char *fg_duplicate(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(fg_reallocate(NULL, size, 1), text, size);
}

char *fg_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        fg_out_of_memory();
    va_end(arguments);
    return text;
}
