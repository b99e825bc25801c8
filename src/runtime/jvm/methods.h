/* The names and lines of a JVM's methods. */
#ifndef FG_RUNTIME_JVM_METHODS_H
#define FG_RUNTIME_JVM_METHODS_H

#include "epoch.h"
#include "fg/base/strings.h"
#include "structs.h"

/* Beyond this many bytes, what has been read is dropped before the next sample. Within one sample
 * nothing more is read beyond twice as many. */
#define FG_JVM_CACHE_LIMIT ((size_t)96 << 20)

/* It never changes, and lasts until fg_jvm_methods_clear. */
struct fg_jvm_method {
    const char *name; /* "com.acme.Foo.bar" */
    const char *file; /* NULL unless lines are wanted and known */
    struct fg_span lines;
    uint64_t code; /* the address of its bytecode */
    uint64_t code_size;
};

/* Set the first two, and zero the rest. */
struct fg_jvm_methods {
    const struct fg_jvm *jvm;
    struct fg_jvm_epoch *epoch;
    struct fg_map by_address;
    struct fg_arena arena;
    size_t size; /* in bytes, roughly */
};

/* Frees all that it holds. It may be used again. */
void fg_jvm_methods_clear(struct fg_jvm_methods *methods);

/* The Method that was at `address` at the time of the sample; NULL if that is not known. */
const struct fg_jvm_method *fg_jvm_find_method(struct fg_jvm_methods *methods, uint64_t address);

/* The same, for a Method that code which still exists refers to, and which so cannot be freed. */
const struct fg_jvm_method *fg_jvm_find_held_method(struct fg_jvm_methods *methods,
                                                    uint64_t address);

/* At the bytecode with this index. */
struct fg_function fg_jvm_function(const struct fg_jvm *jvm, const struct fg_jvm_method *method,
                                   uint32_t index);

/* Each overwrites `text` with the bytes of a Symbol: the one at an address, or the one that is an
 * entry of a constant pool. */
bool fg_jvm_read_symbol(const struct fg_jvm *jvm, uint64_t address, struct fg_buffer *text);
bool fg_jvm_read_pool_symbol(const struct fg_jvm *jvm, uint64_t pool, uint64_t index,
                             struct fg_buffer *text);

#endif
