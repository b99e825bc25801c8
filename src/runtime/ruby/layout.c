/* CRuby describes none of its structs to a debugger, so their offsets are in a table by version.
 * Of its variables the walker needs only the table of symbols. That is not exported, so in a
 * stripped file it is found through the code of rb_id2str, which looks a name up in it. */
#include "layout.h"

#include "fg/arch/instruction.h"

enum fact {
    FACT_SYMBOLS,
    FACT_CODE_START,
    FACT_CODE_END
};

/* How far rb_id2str is followed: the instructions of each function, the depth of calls, which is
 * three where nothing is inlined, and the functions in all. */
#define SEARCHED_INSTRUCTIONS 96
#define SEARCHED_DEPTH 3
#define SEARCHED_FUNCTIONS 64

/* The table starts with the last id that is built into the interpreter. */
#define LEAST_BUILT_IN_IDS 192
#define MOST_BUILT_IN_IDS 512
#define SYMBOLS_IDS 16

#define TABLE FG_RUBY_CLASS_TABLE
#define SHAPE FG_RUBY_CLASS_SHAPE
#define FIELDS FG_RUBY_CLASS_FIELDS

/* For 64-bit Linux. A row holds from its patch level on, within its minor version. The columns are
 * the members of struct fg_ruby_offsets, in their order. */
static const struct {
    struct fg_ruby_version first;
    struct fg_ruby_offsets offsets;
} versions[] = {
    /* clang-format off */
    /*           context  thread   frame body      info class                       id */
    {{3, 0, 0}, {56, 152, 40, 384, 56,   120, 168, 8,   TABLE,  0,   0,   1 << 12, 168, 0, 0}},
    {{3, 1, 0}, {48, 144, 40, 352, 64,   120, 168, 12,  TABLE,  0,   0,   1 << 12, 169, 0, 1}},
    {{3, 2, 0}, {48, 152, 48, 304, 64,   112, 160, 12,  SHAPE,  0,   0,   1 << 12, 169, 1, 0}},
    {{3, 3, 0}, {48, 152, 48, 432, 56,   112, 160, 12,  FIELDS, 152, 128, 1 << 12, 169, 1, 0}},
    {{3, 4, 0}, {48, 144, 48, 448, 56,   112, 160, 12,  FIELDS, 152, 128, 1 << 13, 170, 1, 0}},
    {{4, 0, 0}, {48, 176, 48, 448, 56,   112, 168, 12,  FIELDS, 152, 136, 1 << 13, 171, 1, 0}},
    {{4, 0, 6}, {48, 176, 48, 456, 56,   112, 168, 12,  FIELDS, 152, 136, 1 << 13, 171, 1, 0}},
    /* clang-format on */
};

const struct fg_ruby_offsets *fg_ruby_offsets_of(struct fg_ruby_version version)
{
    for (size_t index = FG_COUNT(versions); index-- > 0;) {
        struct fg_ruby_version first = versions[index].first;
        if (first.major == version.major && first.minor == version.minor &&
            first.patch <= version.patch)
            return &versions[index].offsets;
    }
    return NULL;
}

static unsigned take_number(struct fg_span *rest)
{
    struct fg_span digits = fg_span_take(*rest, FG_MIN(fg_span_count_digits(*rest), (size_t)4));
    unsigned number = 0;
    for (size_t index = 0; index < digits.length; index++)
        number = number * 10 + (unsigned)(digits.bytes[index] - '0');
    *rest = fg_span_drop(*rest, digits.length);
    fg_span_skip(rest, ".");
    return number;
}

struct fg_ruby_version fg_ruby_version_of(struct fg_target *target, struct fg_module *module)
{
    struct fg_ruby_version version = {0};
    uint64_t address =
        fg_target_find_symbol(target, module, "ruby_version", FG_EXPORTED_SYMBOLS).address;
    /* A program that embeds Ruby may have a copy of the variable alone. */
    if (address == 0 ||
        fg_target_find_symbol(target, module, "ruby_init", FG_EXPORTED_SYMBOLS).address == 0)
        return version;
    char text[16];
    struct fg_span rest = {text, fg_target_read_file(target, module, address, text, sizeof(text))};
    version.major = take_number(&rest);
    version.minor = take_number(&rest);
    version.patch = take_number(&rest);
    return version;
}

/* As it is before the interpreter starts. */
static bool is_table_of_symbols(struct fg_module *module, uint64_t address)
{
    uint64_t words[3];
    struct fg_span bytes = fg_module_bytes(module, address);
    if (address % sizeof(*words) != 0 || bytes.length < sizeof(words))
        return false;
    memcpy(words, bytes.bytes, sizeof(words));
    return words[0] >= LEAST_BUILT_IN_IDS && words[0] <= MOST_BUILT_IN_IDS && words[1] == 0 &&
           words[2] == 0;
}

/* `next` is the address of the next instruction. */
static uint64_t symbols_in_operand(struct fg_module *module, struct fg_operand operand,
                                   uint64_t next)
{
    bool is_address = operand.kind == FG_OPERAND_MEMORY || operand.kind == FG_OPERAND_REGISTER;
    if (!is_address || operand.base != FG_PC)
        return 0;
    uint64_t address = next + (uint64_t)(int64_t)operand.offset;
    if (is_table_of_symbols(module, address))
        return address;
    return is_table_of_symbols(module, address - SYMBOLS_IDS) ? address - SYMBOLS_IDS : 0;
}

/* The functions that are still to be searched follow those that have been. */
struct callees {
    struct {
        uint64_t address;
        unsigned depth;
    } items[SEARCHED_FUNCTIONS];
    size_t count;
};

static uint64_t symbols_in_function(struct fg_module *module, struct callees *callees, size_t index)
{
    uint64_t address = callees->items[index].address;
    unsigned depth = callees->items[index].depth;
    struct fg_unwind_entry function;
    if (!fg_module_unwind_entry(module, address, &function))
        return 0;
    struct fg_span bytes = fg_module_bytes(module, address);
    struct fg_code_view code = {bytes.bytes, address, 0,
                                FG_MIN(bytes.length, function.end - address)};
    struct fg_instruction instruction;
    for (size_t count = 0; count < SEARCHED_INSTRUCTIONS && fg_decode_next(&code, &instruction);
         count++) {
        uint64_t found = symbols_in_operand(module, instruction.from, code.address);
        if (found != 0)
            return found;
        bool leaves =
            (instruction.operation == FG_OP_CALL || instruction.operation == FG_OP_JUMP) &&
            (instruction.value < function.start || instruction.value >= function.end);
        if (leaves && depth < SEARCHED_DEPTH && callees->count < SEARCHED_FUNCTIONS) {
            callees->items[callees->count].address = instruction.value;
            callees->items[callees->count++].depth = depth + 1;
        }
    }
    return 0;
}

static uint64_t symbols_in_code(struct fg_module *module, uint64_t address)
{
    struct callees callees = {{{address}}, 1};
    uint64_t found = 0;
    for (size_t index = 0; found == 0 && index < callees.count; index++)
        found = symbols_in_function(module, &callees, index);
    return found;
}

static uint64_t find_symbols(struct fg_target *target, struct fg_module *module)
{
    uint64_t function =
        fg_target_find_symbol(target, module, "rb_id2str", FG_EXPORTED_SYMBOLS).address;
    uint64_t address =
        fg_target_file_fact(target, module, FACT_SYMBOLS, symbols_in_code(module, function));
    if (address != 0)
        return address;
    return fg_target_find_symbol(target, module, "ruby_global_symbols", FG_ALL_SYMBOLS).address;
}

void fg_ruby_find_addresses(const struct fg_instance *instance, struct fg_ruby_layout *layout)
{
    struct fg_target *target = instance->target;
    struct fg_module *module = instance->module;
    uint64_t symbols = find_symbols(target, module);
    layout->symbols = symbols != 0 ? symbols + instance->bias : 0;

    const struct fg_image *image = fg_module_image(module);
    uint64_t start = 0;
    uint64_t end = 0;
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        start = end == 0 ? segment->p_vaddr : start;
        end = segment->p_vaddr + segment->p_memsz;
    }
    layout->code_start =
        fg_target_file_fact(target, module, FACT_CODE_START, start) + instance->bias;
    layout->code_end = fg_target_file_fact(target, module, FACT_CODE_END, end) + instance->bias;
}
