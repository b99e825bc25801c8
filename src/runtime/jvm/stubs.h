/* The names of the routines that a JVM generates as it starts, such as those that copy arrays. */
#ifndef FG_RUNTIME_JVM_STUBS_H
#define FG_RUNTIME_JVM_STUBS_H

#include "structs.h"

struct fg_jvm_stub {
    uint64_t start;
    uint64_t end;
    uint64_t name_address;
    char *name; /* NULL until it is asked for */
};

/* Zeroed is empty. */
struct fg_jvm_stubs {
    bool is_searched;
    uint64_t list; /* the address of HotSpot's variable; 0 if the library is stripped */
    uint64_t newest;
    FG_ARRAY(struct fg_jvm_stub) known;
};

void fg_jvm_stubs_deinit(struct fg_jvm_stubs *stubs);

/* NULL if it is not known. */
const char *fg_jvm_stub_name(struct fg_jvm_stubs *stubs, const struct fg_jvm *jvm,
                             uint64_t address);

#endif
