/* A console that is driven by keys and drawn on a canvas, with no terminal. */
#ifndef FG_TESTS_VIEW_FIXTURE_H
#define FG_TESTS_VIEW_FIXTURE_H

#include "support/test.h"

#include "view/console.h"

struct fixture {
    struct fg_view_options options;
    struct fg_console console;
    struct fg_display display;
    struct fg_canvas canvas;
    struct fg_buffer text;
};

struct fg_profile *profile_of(const char *folded);

/* Stacks of a few names, with recursion, and by the seed with states, wakers or time order. */
struct fg_profile *random_profile(unsigned seed);

/* Takes `profile` as the first window, and draws it without colour. */
struct fixture *fixture_create(size_t width, size_t height, struct fg_profile *profile);
void fixture_cleanup(struct fixture **fixture);
#define AUTO_FIXTURE FG_CLEANUP(fixture_cleanup)

/* Each of these draws again. */
void redraw(struct fixture *fixture);
void add_window(struct fixture *fixture, const char *folded);
void press(struct fixture *fixture, const char *keys);
void press_at(struct fixture *fixture, uint32_t key, size_t row, size_t column);

/* Each text lasts until the next. A negative row counts from the bottom. */
const char *row_text(struct fixture *fixture, int row);
const char *body_text(struct fixture *fixture); /* without the blank rows at its end */
const char *selected_name(struct fixture *fixture);

#endif
