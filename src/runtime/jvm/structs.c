/* libjvm.so exports gHotSpotVMStructs, a table of the offsets of fields and the addresses of static
 * variables, and gHotSpotVMTypes, with the sizes of types. Further variables give the layout of the
 * tables themselves. They are filled in as the library is loaded, so they are read from the
 * process. The names that they point to are read from the file. */
#include "structs.h"

#include <stdio.h>

#include "fg/base/arena.h"

#define OLDEST_VERSION 11
#define NEWEST_VERSION 25

#define MOST_ENTRIES 4096
#define LONGEST_ENTRY 64
#define ENTRIES_AT_ONCE 64
#define LONGEST_NAME 80
#define LONGEST_OBJECT 65536

#define WELL_KNOWN(name) "_well_known_klasses[SystemDictionary::" name "_klass_knum]"
#define VM_CLASS(name) "_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]"

/* A field has a row for each name that it has had. A row with no field is for the type's size. */
static const struct row {
    enum fg_jvm_field field;
    uint8_t size; /* a number of 4 bytes has 2 in the versions whose table says so */
    const char *type;
    const char *name;
} rows[] = {
    {FG_JVM_MAJOR_VERSION, 4, "Abstract_VM_Version", "_vm_major_version"},
    {FG_JVM_CODE_HEAPS, 8, "CodeCache", "_heaps"},
    {FG_JVM_CALL_STUB_RETURN, 8, "StubRoutines", "_call_stub_return_address"},
    {FG_JVM_JAVA_HEAP, 8, "Universe", "_collectedHeap"},
    {FG_JVM_OBJECT_CLASS, 8, "SystemDictionary", WELL_KNOWN("Object")},
    {FG_JVM_OBJECT_CLASS, 8, "vmClasses", VM_CLASS("Object")},
    {FG_JVM_STRING_CLASS, 8, "SystemDictionary", WELL_KNOWN("String")},
    {FG_JVM_STRING_CLASS, 8, "vmClasses", VM_CLASS("String")},
    {FG_JVM_THREAD_CLASS, 8, "SystemDictionary", WELL_KNOWN("Thread")},
    {FG_JVM_THREAD_CLASS, 8, "vmClasses", VM_CLASS("Thread")},
    {FG_JVM_OOP_BASE, 8, "Universe", "_narrow_oop._base"},
    {FG_JVM_OOP_BASE, 8, "CompressedOops", "_narrow_oop._base"},
    {FG_JVM_OOP_BASE, 8, "CompressedOops", "_base"},
    {FG_JVM_OOP_SHIFT, 4, "Universe", "_narrow_oop._shift"},
    {FG_JVM_OOP_SHIFT, 4, "CompressedOops", "_narrow_oop._shift"},
    {FG_JVM_OOP_SHIFT, 4, "CompressedOops", "_shift"},
    {FG_JVM_CLASS_BASE, 8, "Universe", "_narrow_klass._base"},
    {FG_JVM_CLASS_BASE, 8, "CompressedKlassPointers", "_narrow_klass._base"},
    {FG_JVM_CLASS_BASE, 8, "CompressedKlassPointers", "_base"},
    {FG_JVM_CLASS_SHIFT, 4, "Universe", "_narrow_klass._shift"},
    {FG_JVM_CLASS_SHIFT, 4, "CompressedKlassPointers", "_narrow_klass._shift"},
    {FG_JVM_CLASS_SHIFT, 4, "CompressedKlassPointers", "_shift"},
    {FG_JVM_COLLECTIONS, 4, "CollectedHeap", "_total_collections"},
    {FG_JVM_LIST_LENGTH, 4, "GenericGrowableArray", "_len"},
    {FG_JVM_LIST_LENGTH, 4, "GrowableArrayBase", "_len"},
    {FG_JVM_LIST_ITEMS, 8, "GrowableArray<int>", "_data"},
    {FG_JVM_HEAP_MEMORY, 8, "CodeHeap", "_memory"},
    {FG_JVM_HEAP_SEGMENT_MAP, 8, "CodeHeap", "_segmap"},
    {FG_JVM_HEAP_SEGMENT_SHIFT, 4, "CodeHeap", "_log2_segment_size"},
    {FG_JVM_SPACE_START, 8, "VirtualSpace", "_low_boundary"},
    {FG_JVM_SPACE_END, 8, "VirtualSpace", "_high_boundary"},
    {FG_JVM_BLOCK_IS_USED, 1, "HeapBlock::Header", "_used"},
    {FG_JVM_BLOB_NAME, 8, "CodeBlob", "_name"},
    {FG_JVM_BLOB_SIZE, 4, "CodeBlob", "_size"},
    {FG_JVM_BLOB_FRAME_SIZE, 4, "CodeBlob", "_frame_size"},
    {FG_JVM_BLOB_FRAME_COMPLETE, 4, "CodeBlob", "_frame_complete_offset"},
    {FG_JVM_BLOB_CODE, 8, "CodeBlob", "_code_begin"},
    {FG_JVM_BLOB_CODE_OFFSET, 4, "CodeBlob", "_code_offset"},
    {FG_JVM_BLOB_DATA_OFFSET, 4, "CodeBlob", "_data_offset"},
    {FG_JVM_BLOB_MUTABLE_DATA, 8, "CodeBlob", "_mutable_data"},
    {FG_JVM_BLOB_MUTABLE_SIZE, 4, "CodeBlob", "_mutable_data_size"},
    {FG_JVM_BLOB_RELOCATION_SIZE, 4, "CodeBlob", "_relocation_size"},
    {FG_JVM_NMETHOD_METHOD, 8, "CompiledMethod", "_method"},
    {FG_JVM_NMETHOD_METHOD, 8, "nmethod", "_method"},
    {FG_JVM_NMETHOD_COMPILE_ID, 4, "nmethod", "_compile_id"},
    {FG_JVM_NMETHOD_ORIGINAL_PC, 4, "nmethod", "_orig_pc_offset"},
    {FG_JVM_NMETHOD_PCS, 4, "nmethod", "_scopes_pcs_offset"},
    {FG_JVM_NMETHOD_STUBS, 4, "nmethod", "_stub_offset"},
    {FG_JVM_NMETHOD_DEOPT, 8, "CompiledMethod", "_deopt_handler_begin"},
    {FG_JVM_NMETHOD_DEOPT_OFFSET, 4, "nmethod", "_deopt_handler_offset"},
    {FG_JVM_NMETHOD_HANDLE_DEOPT, 8, "CompiledMethod", "_deopt_mh_handler_begin"},
    {FG_JVM_NMETHOD_HANDLE_DEOPT_OFFSET, 4, "nmethod", "_deopt_mh_handler_offset"},
    {FG_JVM_NMETHOD_METADATA_OFFSET, 4, "nmethod", "_metadata_offset"},
    {FG_JVM_NMETHOD_SCOPES, 8, "CompiledMethod", "_scopes_data_begin"},
    {FG_JVM_NMETHOD_SCOPES_OFFSET, 4, "nmethod", "_scopes_data_offset"},
    {FG_JVM_NMETHOD_DEPENDENCIES_OFFSET, 4, "nmethod", "_dependencies_offset"},
    {FG_JVM_NMETHOD_IMMUTABLE_DATA, 8, "nmethod", "_immutable_data"},
    {FG_JVM_NMETHOD_IMMUTABLE_SIZE, 4, "nmethod", "_immutable_data_size"},
    {FG_JVM_METHOD_CONSTANT_PART, 8, "Method", "_constMethod"},
    {FG_JVM_METHOD_CODE, 8, "Method", "_code"},
    {FG_JVM_METHOD_POOL, 8, "ConstMethod", "_constants"},
    {FG_JVM_METHOD_SIZE, 4, "ConstMethod", "_constMethod_size"},
    {FG_JVM_METHOD_FLAGS, 2, "ConstMethod", "_flags"},
    {FG_JVM_METHOD_FLAGS, 2, "ConstMethod", "_flags._flags"},
    {FG_JVM_METHOD_CODE_SIZE, 2, "ConstMethod", "_code_size"},
    {FG_JVM_METHOD_NAME, 2, "ConstMethod", "_name_index"},
    {FG_JVM_POOL_CLASS, 8, "ConstantPool", "_pool_holder"},
    {FG_JVM_POOL_LENGTH, 4, "ConstantPool", "_length"},
    {FG_JVM_POOL_SOURCE_FILE, 2, "ConstantPool", "_source_file_name_index"},
    {FG_JVM_CLASS_NAME, 8, "Klass", "_name"},
    {FG_JVM_CLASS_LAYOUT, 4, "Klass", "_layout_helper"},
    {FG_JVM_CLASS_POOL, 8, "InstanceKlass", "_constants"},
    {FG_JVM_CLASS_SOURCE_FILE, 2, "InstanceKlass", "_source_file_name_index"},
    {FG_JVM_CLASS_METHODS, 8, "InstanceKlass", "_methods"},
    {FG_JVM_CLASS_FIELDS, 8, "InstanceKlass", "_fields"},
    {FG_JVM_CLASS_FIELD_STREAM, 8, "InstanceKlass", "_fieldinfo_stream"},
    {FG_JVM_SYMBOL_LENGTH, 2, "Symbol", "_length"},
    {FG_JVM_SYMBOL_BODY, 1, "Symbol", "_body"},
    {FG_JVM_THREAD_OBJECT, 8, "JavaThread", "_threadObj"},
    {FG_JVM_THREAD_OS_THREAD, 8, "JavaThread", "_osthread"},
    {FG_JVM_THREAD_OS_THREAD, 8, "Thread", "_osthread"},
    {FG_JVM_THREAD_STACK_BASE, 8, "JavaThread", "_stack_base"},
    {FG_JVM_THREAD_STACK_SIZE, 8, "JavaThread", "_stack_size"},
    {FG_JVM_OS_THREAD_ID, 4, "OSThread", "_thread_id"},
    {FG_JVM_THREAD_LIST, 8, "ThreadsSMRSupport", "_java_thread_list"},
    {FG_JVM_THREAD_LIST_LENGTH, 4, "ThreadsList", "_length"},
    {FG_JVM_THREAD_LIST_ITEMS, 8, "ThreadsList", "_threads"},
    {FG_JVM_FIRST_THREAD, 8, "Threads", "_thread_list"},
    {FG_JVM_NEXT_THREAD, 8, "JavaThread", "_next"},
    {FG_JVM_SIZE_OF_BLOCK, 1, "HeapBlock"},
    {FG_JVM_SIZE_OF_NMETHOD, 1, "nmethod"},
    {FG_JVM_SIZE_OF_METHOD, 1, "ConstMethod"},
    {FG_JVM_SIZE_OF_POOL, 1, "ConstantPool"},
};

size_t fg_jvm_read_some(const struct fg_jvm *jvm, uint64_t address, void *bytes, size_t size)
{
    /* A chain of pointers is followed to its end without a test of each for null. */
    if (jvm->pid == 0 || address < LONGEST_OBJECT || size == 0)
        return 0;
    struct fg_target *target = jvm->instance->target;
    size_t count = fg_target_read_memory(target, jvm->pid, address, bytes, size);
    return count > 0 || jvm->tid == jvm->pid
               ? count
               : fg_target_read_memory(target, jvm->tid, address, bytes, size);
}

uint64_t fg_jvm_number(const struct fg_jvm *jvm, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return fg_jvm_read(jvm, address, &number, size) ? number : 0;
}

uint64_t fg_jvm_get(const struct fg_jvm *jvm, uint64_t object, enum fg_jvm_field field)
{
    return fg_jvm_number(jvm, object + jvm->fields[field].offset, jvm->fields[field].size);
}

static uint64_t number_in(struct fg_span bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset < bytes.length && size <= bytes.length - offset)
        memcpy(&number, bytes.bytes + offset, size);
    return number;
}

uint64_t fg_jvm_field_of(const struct fg_jvm *jvm, struct fg_span object, enum fg_jvm_field field)
{
    return number_in(object, jvm->fields[field].offset, jvm->fields[field].size);
}

struct reader {
    struct fg_jvm *jvm;
    struct fg_map names; /* by address */
    struct fg_arena arena;
    bool is_unreadable;
};

static const char *name_at(struct reader *reader, uint64_t address)
{
    struct fg_map_entry *entry = fg_map_put(&reader->names, address);
    if (!entry->pointer) {
        const struct fg_instance *instance = reader->jvm->instance;
        char name[LONGEST_NAME];
        size_t size = fg_target_read_file(instance->target, instance->module,
                                          address - instance->bias, name, sizeof(name));
        entry->pointer = fg_arena_copy(&reader->arena, (struct fg_span){name, strnlen(name, size)});
    }
    return entry->pointer;
}

/* The value of gHotSpotVM<table><part>. */
static uint64_t exported(struct reader *reader, const char *table, const char *part)
{
    const struct fg_instance *instance = reader->jvm->instance;
    char name[LONGEST_NAME];
    snprintf(name, sizeof(name), "gHotSpotVM%s%s", table, part);
    struct fg_named_symbol symbol =
        fg_target_find_symbol(instance->target, instance->module, name, FG_EXPORTED_SYMBOLS);
    uint64_t value = 0;
    reader->is_unreadable |=
        !fg_jvm_read(reader->jvm, instance->bias + symbol.address, &value, sizeof(value));
    return value;
}

/* Adds the entries up to the one that has no type. */
static bool read_table(struct reader *reader, const char *table, struct fg_buffer *entries,
                       uint64_t *stride, uint64_t *type_offset)
{
    uint64_t address = exported(reader, table, "s");
    *stride = exported(reader, table, "EntryArrayStride");
    *type_offset = exported(reader, table, "EntryTypeNameOffset");
    if (*stride == 0 || *stride > LONGEST_ENTRY)
        return false;
    while (entries->count < MOST_ENTRIES * *stride) {
        char bytes[ENTRIES_AT_ONCE * LONGEST_ENTRY];
        struct fg_span rest = {bytes, fg_jvm_read_some(reader->jvm, address + entries->count, bytes,
                                                       ENTRIES_AT_ONCE * *stride)};
        if (rest.length < *stride)
            return false;
        for (; rest.length >= *stride; rest = fg_span_drop(rest, *stride)) {
            if (number_in(rest, *type_offset, FG_WORD) == 0)
                return true;
            fg_buffer_add(entries, fg_span_take(rest, *stride));
        }
    }
    return false;
}

static bool read_fields(struct reader *reader)
{
    FG_AUTO_BUFFER struct fg_buffer entries = {0};
    uint64_t stride, type;
    if (!read_table(reader, "Struct", &entries, &stride, &type))
        return false;
    uint64_t name = exported(reader, "StructEntry", "FieldNameOffset");
    uint64_t declared = exported(reader, "StructEntry", "TypeStringOffset");
    uint64_t is_static = exported(reader, "StructEntry", "IsStaticOffset");
    uint64_t offset = exported(reader, "StructEntry", "OffsetOffset");
    uint64_t address = exported(reader, "StructEntry", "AddressOffset");
    for (struct fg_span entry = fg_buffer_span(&entries); entry.length > 0;
         entry = fg_span_drop(entry, stride)) {
        const char *type_name = name_at(reader, number_in(entry, type, FG_WORD));
        for (const struct row *row = rows; row < rows + FG_COUNT(rows); row++) {
            if (!row->name || strcmp(row->type, type_name) != 0 ||
                strcmp(row->name, name_at(reader, number_in(entry, name, FG_WORD))) != 0)
                continue;
            const char *declaration = name_at(reader, number_in(entry, declared, FG_WORD));
            bool is_short = !strcmp(declaration, "u2") || !strcmp(declaration, "int16_t");
            reader->jvm->fields[row->field].size = is_short ? sizeof(uint16_t) : row->size;
            reader->jvm->fields[row->field].offset = number_in(
                entry, number_in(entry, is_static, sizeof(int32_t)) ? address : offset, FG_WORD);
            if (row->field == FG_JVM_THREAD_OBJECT && !strcmp(declaration, "OopHandle"))
                reader->jvm->fields[FG_JVM_HANDLE_SLOT].size = FG_WORD;
        }
    }
    return true;
}

static bool read_sizes(struct reader *reader)
{
    FG_AUTO_BUFFER struct fg_buffer entries = {0};
    uint64_t stride, type;
    if (!read_table(reader, "Type", &entries, &stride, &type))
        return false;
    uint64_t size = exported(reader, "TypeEntry", "SizeOffset");
    for (struct fg_span entry = fg_buffer_span(&entries); entry.length > 0;
         entry = fg_span_drop(entry, stride)) {
        /* Both tables point to one copy of a name, and each of these types has fields. */
        const char *name = fg_map_pointer(&reader->names, number_in(entry, type, FG_WORD));
        for (const struct row *row = rows; name && row < rows + FG_COUNT(rows); row++) {
            if (!row->name && strcmp(row->type, name) == 0) {
                reader->jvm->fields[row->field].offset = number_in(entry, size, FG_WORD);
                reader->jvm->fields[row->field].size = row->size;
            }
        }
    }
    return true;
}

static enum fg_jvm_state read_tables(struct fg_jvm *jvm)
{
    struct reader reader = {jvm};
    bool is_read = read_fields(&reader) && read_sizes(&reader);
    fg_map_deinit(&reader.names);
    fg_arena_deinit(&reader.arena);
    bool has_version = fg_jvm_has(jvm, FG_JVM_MAJOR_VERSION);
    if (is_read && has_version && !reader.is_unreadable)
        return FG_JVM_READY;
    memset(jvm->fields, 0, sizeof(jvm->fields));
    return reader.is_unreadable ? FG_JVM_UNREADABLE : FG_JVM_STARTING;
}

enum fg_jvm_state fg_jvm_read_structs(struct fg_jvm *jvm)
{
    enum fg_jvm_state state =
        fg_jvm_has(jvm, FG_JVM_MAJOR_VERSION) ? FG_JVM_READY : read_tables(jvm);
    if (state != FG_JVM_READY)
        return state;
    /* The stub is generated after the version is set and the code heaps are made. */
    if (fg_jvm_get(jvm, 0, FG_JVM_CALL_STUB_RETURN) == 0)
        return FG_JVM_STARTING;
    jvm->version = (unsigned)fg_jvm_get(jvm, 0, FG_JVM_MAJOR_VERSION);
    bool is_known = jvm->version >= OLDEST_VERSION && jvm->version <= NEWEST_VERSION;
    for (int field = 0; field < FG_JVM_FIRST_OPTIONAL_FIELD; field++)
        is_known &= fg_jvm_has(jvm, field);
    return is_known ? FG_JVM_READY : FG_JVM_UNKNOWN_VERSION;
}
