/* Errors are values: a function that fails fills in its last parameter and returns false or NULL.
 * A message reads "FILE:LINE: cause; what to do", with no program name and no full stop. */
#ifndef FG_BASE_ERROR_H
#define FG_BASE_ERROR_H

#include <stdbool.h>

#define FG_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct fg_error {
    int number; /* the errno behind it, or 0 */
    char message[1024];
};

void fg_error_set(struct fg_error *error, int number, const char *format, ...) FG_PRINTF(3);

/* Puts the formatted text and ": " before the message, to say where it happened. */
void fg_error_locate(struct fg_error *error, const char *format, ...) FG_PRINTF(2);

static inline bool fg_failure(void)
{
    return false;
}

/* `return fg_fail(error, "...")` sets the message and gives false, visibly to static analysis.
 * fg_fail_errno appends ": " and the text for `number`. */
#define fg_fail(error, ...) (fg_error_set(error, 0, __VA_ARGS__), fg_failure())
#define fg_fail_errno(error, number, ...) (fg_error_set(error, number, __VA_ARGS__), fg_failure())

/* As fg_error_locate, and gives false. */
#define fg_fail_at(error, ...) (fg_error_locate(error, __VA_ARGS__), fg_failure())

#endif
