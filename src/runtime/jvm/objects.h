/* Objects on the Java heap, and the fields of their classes. */
#ifndef FG_RUNTIME_JVM_OBJECTS_H
#define FG_RUNTIME_JVM_OBJECTS_H

#include "fg/language/jvm.h"
#include "structs.h"

/* Of the field that the class itself declares under this name; 0 if there is none. */
uint32_t fg_jvm_field_offset(const struct fg_jvm *jvm, uint64_t class, const char *name);

/* Zeroed is not known yet. */
struct fg_jvm_objects {
    struct fg_jvm_references references;
    uint64_t string_class;
    uint64_t class_base;
    unsigned class_shift;
    uint32_t thread_name; /* the offsets of fields */
    uint32_t string_value;
    uint32_t string_coder;
    unsigned header_size; /* of an object; 0 until a string has been found */
};

/* Adds the name of the java.lang.Thread that a root of the collector points to. False if it cannot
 * be read, as may be while objects are moved. The first success fills in all of `objects`. */
bool fg_jvm_read_thread_name(const struct fg_jvm *jvm, struct fg_jvm_objects *objects,
                             uint64_t root, struct fg_buffer *name);

/* `objects` has been filled in. */
struct fg_jvm_class_test fg_jvm_class_test(const struct fg_jvm_objects *objects, uint64_t class);

#endif
