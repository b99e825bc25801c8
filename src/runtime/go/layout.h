/* Finds the variables and structures of Go's runtime in a program, which may be stripped. */
#ifndef FG_RUNTIME_GO_LAYOUT_H
#define FG_RUNTIME_GO_LAYOUT_H

#include "fg/language/go.h"
#include "fg/target/target.h"

/* No offset in a g that is needed is as high as this. */
#define FG_MOST_G_BYTES 512

/* Whether the file has Go's runtime, of any version. */
bool fg_go_is_runtime(struct fg_target *target, struct fg_module *module);

/* Whether it calls C, or is called from C, other than within the standard library. */
bool fg_go_has_own_c(struct fg_target *target, struct fg_module *module);

/* Its addresses are those of a process that has the file at `bias`. */
bool fg_go_find_layout(struct fg_target *target, struct fg_module *module, uint64_t bias,
                       struct fg_go_layout *layout);

/* Copies the runtime's words for a reason to wait, and returns their length; 0 if it has none. */
size_t fg_go_wait_reason(struct fg_target *target, struct fg_module *module,
                         const struct fg_go_layout *layout, uint8_t reason, char *text,
                         size_t room);

#endif
