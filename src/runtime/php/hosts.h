/* Finds the native frame within which each run of PHP's frames belongs: its host. */
#ifndef FG_RUNTIME_PHP_HOSTS_H
#define FG_RUNTIME_PHP_HOSTS_H

#include "engine.h"
#include "fg/runtime/stack.h"

struct fg_php_frames {
    struct fg_language_frame *items;
    size_t count;
    size_t capacity;
};

/* `frames` are a walker's, up to the base of a fiber if there is one. Afterwards only those that
 * have a host are entries, and their anchors are the hosts' stack pointers. `has_root` says that
 * both lists reach their outermost frame. Returns how many of the innermost frames have not begun
 * to run, or have ended, and should be left out. */
size_t fg_php_find_hosts(const struct fg_php_engine *engine, const struct fg_stack_frames *natives,
                         struct fg_php_frames frames, bool has_root);

#endif
