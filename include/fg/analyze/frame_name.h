/* What a frame's name says about it. Every function here accepts a name that starts with a module,
 * "libc.so.6`read"; to compare such a name yourself, use fg_without_module. */
#ifndef FG_ANALYZE_FRAME_NAME_H
#define FG_ANALYZE_FRAME_NAME_H

#include "fg/profile/location.h"
#include "fg/profile/module_name.h"
#include "fg/profile/profile.h"

enum fg_role {
    FG_ROLE_FUNCTION,
    FG_ROLE_UNNAMED,   /* "[unknown]", "[libc.so.6]", "[kiln@0x4a10]" */
    FG_ROLE_SEPARATOR, /* "-" between kernel and user stacks, "--" before a waker's */
    FG_ROLE_TRUNCATED,
    FG_ROLE_STITCHED,
    FG_ROLE_UNSAMPLED, /* time whose stack was never seen */
    FG_ROLE_BLOCKED,
    FG_ROLE_RUNNABLE,
};

/* A function or unnamed code. */
static inline bool fg_role_is_code(enum fg_role role)
{
    return role <= FG_ROLE_UNNAMED;
}

/* A mark is a pseudo-frame, such as [truncated], that describes the recording and not the code. */
static inline bool fg_role_is_mark(enum fg_role role)
{
    return role > FG_ROLE_SEPARATOR;
}

static inline bool fg_role_is_state(enum fg_role role)
{
    return role == FG_ROLE_BLOCKED || role == FG_ROLE_RUNNABLE;
}

/* The frame of fg-record --args, which follows a thread's name: "[args: kiln --fast]". */
bool fg_is_arguments(struct fg_span name);

/* A thread's name has the role of a function. So do its arguments, and what stands in place of a
 * waker's name. */
enum fg_role fg_role_of(struct fg_span name);

/* The role of each of the profile's names, by fg_name. The caller frees the array. */
uint8_t *fg_roles_of(const struct fg_profile *profile) FG_ALLOCATOR;

/* Removes a final "_[k]", "_[j]", "_[i]" or "_[w]" from `name`, and returns its letter, or 0. */
char fg_take_annotation(struct fg_span *name);

/* Whether the name, without its module, matches one of the shell patterns, none of which starts
 * with "*" or "?". */
bool fg_matches_any(struct fg_span name, const char *const *patterns, size_t count);

/* Whether the name, with or without an annotation, is a kernel entry point. */
bool fg_is_kernel_entry(struct fg_span name);
bool fg_has_kernel_entry(const struct fg_profile *profile);

/* Whether the name itself shows that a stack is in the kernel from there on. */
static inline bool fg_is_in_kernel(struct fg_span name)
{
    return fg_is_kernel_entry(name) || fg_take_annotation(&name) == 'k';
}

/* What the function belongs to: the first `depth` parts of a Java package, of a C++, Rust or PHP
 * namespace or of a Ruby class (0 is all of them), a Go package, a script's library or file, or
 * else the frame's module. Empty if the name does not say. */
struct fg_span fg_package_of(struct fg_span name, size_t depth);

/* The module that the name starts with, that of an unnamed frame such as "[libc.so.6]", or a
 * script's language. Empty if the name does not say. */
struct fg_span fg_module_of(struct fg_span name);

/* As fg_frame_split, but a script's function has its file even without a line, and py-spy's
 * "glaze (kiln.py:41)" is understood. */
struct fg_source_location fg_source_of(struct fg_span name, struct fg_buffer *function);

/* The parts of a name such as "a::b<c>::run /srv/app.js:10". */
struct fg_name_parts {
    struct fg_span function; /* "a::b<c>::run" */
    struct fg_span location; /* " /srv/app.js:10" */
};

struct fg_name_parts fg_name_split(struct fg_span name);

/* Removes and returns the first qualifier of `function`, with its separator: "a::", "java/",
 * "Map.". Empty once only the function's own name is left. */
struct fg_span fg_take_qualifier(struct fg_span *function);

#endif
