/* Included by every unit test: cmocka, with what it needs before it, and shared helpers. */
#ifndef FG_TESTS_SUPPORT_TEST_H
#define FG_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fg/base/span.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_span_is(span, text) check_span(span, text, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

void check_span(struct fg_span span, const char *text, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* A path in a folder that is removed at exit. The string lasts until then. */
const char *scratch_path(const char *name);

/* Writes such a file, and returns its path. */
const char *scratch_file(const char *name, struct fg_span content);

#endif
