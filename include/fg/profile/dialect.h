/* Other profilers' spellings of folded stacks, and the JVM descriptors that occur in them. */
#ifndef FG_PROFILE_DIALECT_H
#define FG_PROFILE_DIALECT_H

#include "fg/base/buffer.h"

/* If this project would write `stack` differently, puts that in `normalized` and returns true. The
 * stack is followed by its weight and padded as input is. Its first `shared` bytes repeat one that
 * needs no change. */
bool fg_normalize_stack(struct fg_span stack, size_t shared, struct fg_buffer *normalized);

/* Whether all of `text` is a JVM type descriptor: "V", "[I" or "Ljava/lang/Object;". A perf map may
 * have cut it short. */
bool fg_is_java_descriptor(struct fg_span text);

/* Removes the "L" of the class descriptor in "Lorg/acme/Foo;::bar". A class with no package keeps
 * it, since it could be part of the name. Any other text is returned whole. */
struct fg_span fg_without_java_class_prefix(struct fg_span function);

#endif
