/* No table of versions is needed. A stripped program still has the table of its functions, and a
 * description of each type that it allocates, with the names and offsets of the fields.
 *
 * - runtime.malg allocates a g, and so refers to that type, whose fields lead to the others.
 * - runtime.allgadd appends to allgs, and so loads all three words of that slice.
 * - runtime.mcommoninit loads allm, and then passes its address to an atomic store.
 * - runtime.goroutineheader prints the reason for a wait from a table of strings. */
#include "layout.h"

#include "fg/arch/instruction.h"

#define MOST_CODE_BYTES 16384
#define MOST_REFERENCES 256
#define MOST_FIELDS 256
#define MOST_M_BYTES 8192
#define SEARCHED_REASONS 32

/* The keys of facts. */
enum {
    FACT_IS_RUNTIME = 1,
    FACT_HAS_OWN_C,
    FACT_LAYOUT = 0x100,      /* plus the index of a word */
    FACT_REASON_TEXT = 0x200, /* plus the reason */
    FACT_REASON_LENGTH = 0x300,
};

/* Offsets in the runtime's descriptions of types. */
enum {
    TYPE_KIND = 23,
    KIND_MASK = 31,
    KIND_STRUCT = 25,
    POINTER_TARGET = 48,
    STRUCT_FIELDS = 56,
    FIELD_TYPE = 8,
    FIELD_OFFSET = 16,
    FIELD_SIZE = 24,
};

#define NO_FIELD UINT32_MAX

struct program {
    struct fg_module *module;
    const struct fg_go_table *table;
    unsigned offset_shift; /* before Go 1.19, the lowest bit marks an embedded field */
};

struct addresses {
    uint64_t items[MOST_REFERENCES];
    size_t count;
};

/* The data that a function refers to. */
struct references {
    struct addresses taken;
    struct addresses loaded; /* whole words */
};

static void add_address(struct addresses *addresses, uint64_t address)
{
    if (addresses->count < MOST_REFERENCES)
        addresses->items[addresses->count++] = address;
}

static bool has_address(const struct addresses *addresses, uint64_t address)
{
    for (size_t index = 0; index < addresses->count; index++)
        if (addresses->items[index] == address)
            return true;
    return false;
}

static void add_references(struct fg_code_view code, struct references *references)
{
    for (struct fg_instruction next; fg_decode_next(&code, &next);) {
        if (next.operation == FG_OP_LOAD_ADDRESS)
            add_address(&references->taken, next.value);
        else if (next.computation == FG_COMPUTE_MOVE && !next.is_narrow &&
                 next.from.kind == FG_OPERAND_MEMORY && next.from.base == FG_PC)
            add_address(&references->loaded, code.address + (uint64_t)(int64_t)next.from.offset);
    }
}

static bool find_function(const struct fg_go_table *table, const char *name,
                          struct fg_go_function *function)
{
    for (uint64_t index = 0; fg_go_next_function(table, &index, function);)
        if (strcmp(function->name, name) == 0)
            return true;
    return false;
}

static struct references references_of(const struct program *program, const char *name)
{
    struct references references = {0};
    struct fg_go_function function;
    if (find_function(program->table, name, &function)) {
        struct fg_span bytes = fg_module_bytes(program->module, function.start);
        size_t size = FG_MIN(FG_MIN(function.end - function.start, MOST_CODE_BYTES), bytes.length);
        add_references((struct fg_code_view){bytes.bytes, function.start, 0, size}, &references);
    }
    return references;
}

static uint64_t word_at(const struct program *program, uint64_t address)
{
    uint64_t word = 0;
    struct fg_span bytes = fg_module_bytes(program->module, address);
    if (bytes.length >= sizeof(word))
        memcpy(&word, bytes.bytes, sizeof(word));
    return word;
}

static uint64_t pointer_at(const struct program *program, uint64_t address)
{
    return fg_go_pointer_at(program->table, address);
}

/* A byte of flags comes first, and then the length: in two bytes before Go 1.17, and since in one,
 * for a name this short. */
static bool is_name(const struct program *program, uint64_t address, const char *wanted)
{
    struct fg_span name = fg_module_bytes(program->module, address);
    if (name.length < 3)
        return false;
    size_t start = name.bytes[1] == 0 ? 3 : 2;
    return (unsigned char)name.bytes[start - 1] == strlen(wanted) &&
           fg_span_starts_with(fg_span_drop(name, start), wanted);
}

/* The address of the field's description, or 0. */
static uint64_t find_field(const struct program *program, uint64_t type, const char *name)
{
    if (type == 0 || (word_at(program, type + TYPE_KIND) & KIND_MASK) != KIND_STRUCT)
        return 0;
    uint64_t field = pointer_at(program, type + STRUCT_FIELDS);
    uint64_t count = FG_MIN(word_at(program, type + STRUCT_FIELDS + FG_WORD), MOST_FIELDS);
    for (; count > 0; count--, field += FIELD_SIZE)
        if (is_name(program, pointer_at(program, field), name))
            return field;
    return 0;
}

static uint64_t offset_of(const struct program *program, uint64_t type, const char *name)
{
    uint64_t field = find_field(program, type, name);
    return field ? FG_MIN(word_at(program, field + FIELD_OFFSET) >> program->offset_shift, NO_FIELD)
                 : NO_FIELD;
}

static uint64_t type_of(const struct program *program, uint64_t type, const char *name)
{
    uint64_t field = find_field(program, type, name);
    return field ? pointer_at(program, field + FIELD_TYPE) : 0;
}

static uint64_t find_g_type(const struct program *program)
{
    struct references references = references_of(program, "runtime.malg");
    for (size_t index = 0; index < references.taken.count; index++)
        if (find_field(program, references.taken.items[index], "atomicstatus"))
            return references.taken.items[index];
    return 0;
}

static void find_offsets(struct program *program, struct fg_go_layout *layout)
{
    uint64_t g = find_g_type(program);
    program->offset_shift = offset_of(program, g, "stackguard0") != 2 * FG_WORD;
    uint64_t context = type_of(program, g, "sched");
    uint64_t sched = offset_of(program, g, "sched");
    layout->g_m = offset_of(program, g, "m");
    layout->g_sp = sched + offset_of(program, context, "sp");
    layout->g_pc = sched + offset_of(program, context, "pc");
    layout->g_self = sched + offset_of(program, context, "g");
    layout->g_status = offset_of(program, g, "atomicstatus");
    layout->g_id = offset_of(program, g, "goid");
    layout->g_wait_reason = offset_of(program, g, "waitreason");
    layout->g_locked_m = offset_of(program, g, "lockedm");
    uint64_t run_count = offset_of(program, g, "trackingSeq");
    layout->g_run_count = run_count == NO_FIELD ? 0 : run_count;

    uint64_t m = pointer_at(program, type_of(program, g, "m") + POINTER_TARGET);
    layout->m_g0 = offset_of(program, m, "g0");
    layout->m_current = offset_of(program, m, "curg");
    layout->m_next = offset_of(program, m, "alllink");
    layout->m_cgo_calls = offset_of(program, m, "ncgo");
}

static uint64_t find_allgs(const struct program *program)
{
    struct addresses loaded = references_of(program, "runtime.allgadd").loaded;
    for (size_t index = 0; index < loaded.count; index++)
        if (has_address(&loaded, loaded.items[index] + FG_WORD) &&
            has_address(&loaded, loaded.items[index] + 2 * FG_WORD))
            return loaded.items[index];
    return 0;
}

static uint64_t find_allm(const struct program *program)
{
    struct references references = references_of(program, "runtime.mcommoninit");
    for (size_t index = 0; index < references.loaded.count; index++)
        if (has_address(&references.taken, references.loaded.items[index]))
            return references.loaded.items[index];
    return 0;
}

static bool is_string(const struct program *program, uint64_t address, const char *text)
{
    return word_at(program, address + FG_WORD) == strlen(text) &&
           fg_span_starts_with(fg_module_bytes(program->module, pointer_at(program, address)),
                               text);
}

/* The first reason is empty. */
static uint64_t find_wait_reasons(const struct program *program)
{
    struct addresses taken = references_of(program, "runtime.goroutineheader").taken;
    for (size_t index = 0; index < taken.count; index++) {
        uint64_t table = taken.items[index];
        if (word_at(program, table + FG_WORD) != 0)
            continue;
        for (uint64_t reason = 1; reason < SEARCHED_REASONS; reason++)
            if (is_string(program, table + reason * 2 * FG_WORD, "chan receive"))
                return table;
    }
    return 0;
}

/* A file that was linked against Go's shared library has Go code but no runtime. */
bool fg_go_is_runtime(struct fg_target *target, struct fg_module *module)
{
    const struct fg_go_table *table = fg_module_go_table(module);
    struct fg_go_function function;
    bool is_runtime = table ? find_function(table, "runtime.malg", &function)
                            : fg_elf_section(fg_module_elf(module), ".gopclntab") ||
                                  fg_elf_section(fg_module_elf(module), ".note.go.buildid");
    return fg_target_file_fact(target, module, FACT_IS_RUNTIME, is_runtime) != 0;
}

static bool is_own_cgo_stub(const char *function)
{
    static const char *const standard[] = {"net.", "os/user.", "runtime", "plugin.", NULL};
    struct fg_span name = fg_span_of(function);
    return fg_span_starts_with(name, "_cgoexp_") ||
           (strstr(function, "._Cfunc_") &&
            !fg_span_matches_any(name, fg_span_starts_with, standard));
}

bool fg_go_has_own_c(struct fg_target *target, struct fg_module *module)
{
    /* With cgo, the C library lays out thread-local storage. This spares the others a search. */
    bool may_have = fg_elf_section(fg_module_elf(module), ".tbss") != NULL;
    bool has_own = false;
    struct fg_go_function function;
    for (uint64_t index = 0; may_have && !has_own &&
                             fg_go_next_function(fg_module_go_table(module), &index, &function);)
        has_own = is_own_cgo_stub(function.name);
    return fg_target_file_fact(target, module, FACT_HAS_OWN_C, has_own) != 0;
}

static bool are_below(const uint64_t *offsets, size_t count, uint64_t limit)
{
    for (size_t index = 0; index < count; index++)
        if (offsets[index] >= limit)
            return false;
    return true;
}

bool fg_go_find_layout(struct fg_target *target, struct fg_module *module, uint64_t bias,
                       struct fg_go_layout *layout)
{
    struct program program = {module, fg_module_go_table(module)};
    *layout = (struct fg_go_layout){0};
    if (program.table) {
        find_offsets(&program, layout);
        /* A replay that lacks the file has another bias, so the facts include it. */
        uint64_t allgs = find_allgs(&program);
        uint64_t allm = find_allm(&program);
        layout->allgs = allgs ? allgs + bias : 0;
        layout->allm = allm ? allm + bias : 0;
        layout->wait_reasons = find_wait_reasons(&program);
    }
    uint64_t words[sizeof(*layout) / sizeof(uint64_t)];
    memcpy(words, layout, sizeof(words));
    for (size_t index = 0; index < FG_COUNT(words); index++)
        words[index] = fg_target_file_fact(target, module, FACT_LAYOUT + index, words[index]);
    memcpy(layout, words, sizeof(words));

    size_t first_g = offsetof(struct fg_go_layout, g_m) / sizeof(*words);
    size_t first_m = offsetof(struct fg_go_layout, m_g0) / sizeof(*words);
    return layout->allgs != 0 && layout->allm != 0 &&
           are_below(words + first_g, first_m - first_g, FG_MOST_G_BYTES - FG_WORD) &&
           are_below(words + first_m, FG_COUNT(words) - first_m, MOST_M_BYTES);
}

size_t fg_go_wait_reason(struct fg_target *target, struct fg_module *module,
                         const struct fg_go_layout *layout, uint8_t reason, char *text, size_t room)
{
    struct program program = {module, fg_module_go_table(module)};
    uint64_t string = layout->wait_reasons + (uint64_t)reason * 2 * FG_WORD;
    bool is_known = program.table && layout->wait_reasons != 0;
    uint64_t length = fg_target_file_fact(target, module, FACT_REASON_LENGTH + reason,
                                          is_known ? word_at(&program, string + FG_WORD) : 0);
    if (length == 0 || length > room)
        return 0;
    uint64_t address = fg_target_file_fact(target, module, FACT_REASON_TEXT + reason,
                                           is_known ? pointer_at(&program, string) : 0);
    return fg_target_read_file(target, module, address, text, length);
}
