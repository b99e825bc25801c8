/* The blobs of a JVM's code cache: compiled methods, the interpreter and stubs. */
#ifndef FG_RUNTIME_JVM_CODE_H
#define FG_RUNTIME_JVM_CODE_H

#include "fg/arch/hotspot.h"
#include "methods.h"

#define FG_JVM_MOST_HEAPS 8

/* HotSpot's PcDesc. */
struct fg_jvm_site {
    int32_t offset; /* in the code: of a return address, or of a poll for a safepoint */
    uint32_t scope;
    uint32_t objects;
    uint32_t flags;
};

struct fg_jvm_blob {
    enum fg_hotspot_code_kind kind;
    const char *name; /* HotSpot's own, such as "vtable chunks" */
    uint64_t start;
    uint64_t end;
    uint64_t code;
    uint64_t frame_size; /* in bytes, with the return address; 0 if it is not fixed */
    uint64_t body;       /* where the frame is first complete */
    uint64_t identity;
    struct fg_jvm_life life;
    bool has_doubtful_size; /* the blob whose place it took had frames of another size */

    /* The rest is for a compiled method. */
    const struct fg_jvm_method *method; /* NULL if it could not be read */
    uint64_t stubs;                     /* where the code ends and its stubs start */
    uint64_t deopt_handlers[2];         /* what a frame returns to once it is to be interpreted */
    int32_t original_pc_offset;         /* where such a frame keeps its pc */
    const struct fg_jvm_site *sites;    /* in the order of their offsets */
    size_t site_count;
    struct fg_span scopes;
    const uint64_t *metadata;
    const struct fg_jvm_method **inlined; /* by index in `metadata`, once they are asked for */
    size_t metadata_count;
};

struct fg_jvm_code_heap {
    uint64_t start;
    uint64_t end;
    uint64_t segment_map;
    unsigned segment_shift;
};

struct fg_jvm_placed_blob {
    uint64_t start;
    struct fg_jvm_blob *blob;
};

/* Set `methods`, and zero the rest. */
struct fg_jvm_code {
    struct fg_jvm_methods *methods;
    struct fg_jvm_code_heap heaps[FG_JVM_MOST_HEAPS];
    size_t heap_count;
    FG_ARRAY(struct fg_jvm_placed_blob) blobs; /* in order; none overlap */
    struct fg_map names;                       /* of blobs, by the address of the text */
    struct fg_map pages;                       /* copies of code, by address */
    struct fg_arena arena;
    size_t size; /* in bytes, roughly */
};

/* False if the JVM has no code heap. */
bool fg_jvm_read_code_heaps(struct fg_jvm_code *code);

/* Frees all that it holds but the places of the heaps. It may be used again. */
void fg_jvm_code_clear(struct fg_jvm_code *code);

/* The blob that held `address` at the time of the sample, or NULL. It lasts until the next
 * fg_jvm_code_clear. Set `is_exact` unless the address is checked in some other way. */
struct fg_jvm_blob *fg_jvm_find_blob(struct fg_jvm_code *code, uint64_t address, bool is_exact);

/* Some bytes of the blob on each side of `address`; none if they were never readable. */
struct fg_code_view fg_jvm_read_code(struct fg_jvm_code *code, const struct fg_jvm_blob *blob,
                                     uint64_t address);

/* The first site at or after `pc`, and the one at it; or NULL. */
const struct fg_jvm_site *fg_jvm_site_from(const struct fg_jvm_blob *blob, uint64_t pc);
const struct fg_jvm_site *fg_jvm_site_at(const struct fg_jvm_blob *blob, uint64_t pc);

#endif
