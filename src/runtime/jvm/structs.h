/* Where a HotSpot JVM keeps its data, by the tables that it exports for debuggers. */
#ifndef FG_RUNTIME_JVM_STRUCTS_H
#define FG_RUNTIME_JVM_STRUCTS_H

#include "../runtime.h"

/* structs.c has HotSpot's name for each. */
enum fg_jvm_field {
    /* Static variables. */
    FG_JVM_MAJOR_VERSION,
    FG_JVM_CODE_HEAPS,
    FG_JVM_CALL_STUB_RETURN,
    FG_JVM_JAVA_HEAP,
    FG_JVM_OBJECT_CLASS,
    FG_JVM_STRING_CLASS,
    FG_JVM_THREAD_CLASS,
    FG_JVM_OOP_BASE,
    FG_JVM_OOP_SHIFT,
    FG_JVM_CLASS_BASE,
    FG_JVM_CLASS_SHIFT,

    FG_JVM_COLLECTIONS,
    FG_JVM_LIST_LENGTH,
    FG_JVM_LIST_ITEMS,
    FG_JVM_HEAP_MEMORY,
    FG_JVM_HEAP_SEGMENT_MAP,
    FG_JVM_HEAP_SEGMENT_SHIFT,
    FG_JVM_SPACE_START,
    FG_JVM_SPACE_END,
    FG_JVM_BLOCK_IS_USED,
    FG_JVM_BLOB_NAME,
    FG_JVM_BLOB_SIZE,
    FG_JVM_BLOB_FRAME_SIZE,
    FG_JVM_BLOB_FRAME_COMPLETE,
    FG_JVM_NMETHOD_METHOD,
    FG_JVM_NMETHOD_COMPILE_ID,
    FG_JVM_NMETHOD_ORIGINAL_PC,
    FG_JVM_NMETHOD_PCS,
    FG_JVM_NMETHOD_STUBS,
    FG_JVM_METHOD_CONSTANT_PART,
    FG_JVM_METHOD_POOL,
    FG_JVM_METHOD_SIZE,
    FG_JVM_METHOD_FLAGS,
    FG_JVM_METHOD_CODE_SIZE,
    FG_JVM_METHOD_NAME,
    FG_JVM_POOL_CLASS,
    FG_JVM_POOL_LENGTH,
    FG_JVM_CLASS_NAME,
    FG_JVM_CLASS_POOL,
    FG_JVM_CLASS_LAYOUT,
    FG_JVM_SYMBOL_LENGTH,
    FG_JVM_SYMBOL_BODY,
    FG_JVM_THREAD_OBJECT,
    FG_JVM_THREAD_OS_THREAD,
    FG_JVM_THREAD_STACK_BASE,
    FG_JVM_THREAD_STACK_SIZE,
    FG_JVM_OS_THREAD_ID,

    /* The sizes of types, as offsets. */
    FG_JVM_SIZE_OF_BLOCK,
    FG_JVM_SIZE_OF_NMETHOD,
    FG_JVM_SIZE_OF_METHOD,
    FG_JVM_SIZE_OF_POOL,

    /* Only some versions have each of the rest. */
    FG_JVM_FIRST_OPTIONAL_FIELD,
    FG_JVM_BLOB_CODE = FG_JVM_FIRST_OPTIONAL_FIELD,
    FG_JVM_BLOB_CODE_OFFSET,
    FG_JVM_BLOB_DATA_OFFSET,
    FG_JVM_BLOB_MUTABLE_DATA,
    FG_JVM_BLOB_RELOCATION_SIZE,
    FG_JVM_NMETHOD_DEOPT,
    FG_JVM_NMETHOD_DEOPT_OFFSET,
    FG_JVM_NMETHOD_HANDLE_DEOPT,
    FG_JVM_NMETHOD_HANDLE_DEOPT_OFFSET,
    FG_JVM_NMETHOD_METADATA_OFFSET,
    FG_JVM_NMETHOD_SCOPES,
    FG_JVM_NMETHOD_SCOPES_OFFSET,
    FG_JVM_NMETHOD_DEPENDENCIES_OFFSET,
    FG_JVM_NMETHOD_IMMUTABLE_DATA,
    FG_JVM_NMETHOD_IMMUTABLE_SIZE,
    FG_JVM_BLOB_MUTABLE_SIZE,
    FG_JVM_METHOD_CODE,
    FG_JVM_POOL_SOURCE_FILE,
    FG_JVM_CLASS_SOURCE_FILE,
    FG_JVM_CLASS_METHODS,
    FG_JVM_CLASS_FIELDS,
    FG_JVM_CLASS_FIELD_STREAM,
    FG_JVM_THREAD_LIST,
    FG_JVM_THREAD_LIST_LENGTH,
    FG_JVM_THREAD_LIST_ITEMS,
    FG_JVM_HANDLE_SLOT,
    FG_JVM_FIRST_THREAD,
    FG_JVM_NEXT_THREAD,
    FG_JVM_FIELD_COUNT,
};

/* A JVM's memory, and its layout. */
struct fg_jvm {
    struct fg_instance *instance;
    pid_t pid; /* both are 0 while the process may not be read */
    pid_t tid; /* serves if the first thread has exited */
    unsigned version;
    struct {
        uint64_t offset; /* the address of a static variable */
        uint8_t size;    /* 0 if this version has none */
    } fields[FG_JVM_FIELD_COUNT];
};

enum fg_jvm_state {
    FG_JVM_STARTING, /* ask again later */
    FG_JVM_READY,
    FG_JVM_UNREADABLE,
    FG_JVM_UNKNOWN_VERSION,
};

/* Fills in the version and the fields. */
enum fg_jvm_state fg_jvm_read_structs(struct fg_jvm *jvm);

static inline bool fg_jvm_has(const struct fg_jvm *jvm, enum fg_jvm_field field)
{
    return jvm->fields[field].size > 0;
}

static inline uint64_t fg_jvm_offset(const struct fg_jvm *jvm, enum fg_jvm_field field)
{
    return jvm->fields[field].offset;
}

/* Returns how many bytes could be read. */
size_t fg_jvm_read_some(const struct fg_jvm *jvm, uint64_t address, void *bytes, size_t size);

static inline bool fg_jvm_read(const struct fg_jvm *jvm, uint64_t address, void *bytes, size_t size)
{
    return fg_jvm_read_some(jvm, address, bytes, size) == size;
}

/* These give an unsigned number, or 0 if there is none: one of at most 8 bytes; the field of the
 * object at an address, which is 0 for a static one; and the field of an object that was copied. */
uint64_t fg_jvm_number(const struct fg_jvm *jvm, uint64_t address, size_t size);
uint64_t fg_jvm_get(const struct fg_jvm *jvm, uint64_t object, enum fg_jvm_field field);
uint64_t fg_jvm_field_of(const struct fg_jvm *jvm, struct fg_span object, enum fg_jvm_field field);

static inline bool fg_jvm_has_exited(const struct fg_jvm *jvm)
{
    return fg_jvm_get(jvm, 0, FG_JVM_MAJOR_VERSION) == 0;
}

#endif
