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

/* How far rb_id2str is followed: the instructions of each function, and the depth of calls. */
#define SEARCHED_INSTRUCTIONS 96
#define SEARCHED_DEPTH 2

/* The table starts with the last id that is built into the interpreter. */
#define LEAST_BUILT_IN_IDS 192
#define MOST_BUILT_IN_IDS 512
#define SYMBOLS_IDS 16

#define RUBY_3_0_AND_3_1                                                    \
    .thread_context = 40, .body_instructions = 120, .body_local_iseq = 176, \
    .class_form = FG_RUBY_CLASS_TABLE, .singleton_flag = 1 << 12

#define RUBY_3_2_AND_LATER                                                                     \
    .context_thread = 48, .thread_context = 48, .body_instructions = 112, .has_wide_slots = 1, \
    .instruction_info_size = 12

#define RUBY_4_0                                                                                  \
    RUBY_3_2_AND_LATER, .context_machine = 176, .control_frame_size = 56, .body_local_iseq = 176, \
                        .class_form = FG_RUBY_CLASS_FIELDS, .class_path = 152,                    \
                        .class_attached = 136, .singleton_flag = 1 << 13, .last_operator_id = 171

/* For 64-bit Linux. A row holds from its patch level on, within its minor version. */
static const struct {
    struct fg_ruby_version first;
    struct fg_ruby_offsets offsets;
} versions[] = {
    {{3, 0, 0},
     {RUBY_3_0_AND_3_1, .context_thread = 56, .context_machine = 152, .thread_name = 544,
      .control_frame_size = 56, .instruction_info_size = 8, .last_operator_id = 168}},
    {{3, 1, 0},
     {RUBY_3_0_AND_3_1, .context_thread = 48, .context_machine = 144, .thread_name = 352,
      .control_frame_size = 64, .instruction_info_size = 12, .last_operator_id = 169,
      .jit_pushes_frames_early = 1}},
    {{3, 2, 0},
     {RUBY_3_2_AND_LATER, .context_machine = 152, .thread_name = 304, .control_frame_size = 64,
      .body_local_iseq = 168, .class_form = FG_RUBY_CLASS_SHAPE, .singleton_flag = 1 << 12,
      .last_operator_id = 169}},
    {{3, 3, 0},
     {RUBY_3_2_AND_LATER, .context_machine = 152, .thread_name = 432, .control_frame_size = 56,
      .body_local_iseq = 168, .class_form = FG_RUBY_CLASS_FIELDS, .class_path = 152,
      .class_attached = 128, .singleton_flag = 1 << 12, .last_operator_id = 169}},
    {{3, 4, 0},
     {RUBY_3_2_AND_LATER, .context_machine = 144, .thread_name = 448, .control_frame_size = 56,
      .body_local_iseq = 168, .class_form = FG_RUBY_CLASS_FIELDS, .class_path = 152,
      .class_attached = 128, .singleton_flag = 1 << 13, .last_operator_id = 170}},
    {{4, 0, 0}, {RUBY_4_0, .thread_name = 448}},
    {{4, 0, 6}, {RUBY_4_0, .thread_name = 456}},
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

static uint64_t symbols_in_code(struct fg_module *module, uint64_t address, unsigned depth)
{
    struct fg_unwind_entry function;
    if (!fg_module_unwind_entry(module, address, &function))
        return 0;
    struct fg_span bytes = fg_module_bytes(module, address);
    struct fg_code_view code = {bytes.bytes, address, 0,
                                FG_MIN(bytes.length, function.end - address)};
    uint64_t found = 0;
    struct fg_instruction instruction;
    for (size_t count = 0;
         found == 0 && count < SEARCHED_INSTRUCTIONS && fg_decode_next(&code, &instruction);
         count++) {
        bool leaves =
            (instruction.operation == FG_OP_CALL || instruction.operation == FG_OP_JUMP) &&
            (instruction.value < function.start || instruction.value >= function.end);
        if (leaves)
            found = depth > 0 ? symbols_in_code(module, instruction.value, depth - 1) : 0;
        else
            found = symbols_in_operand(module, instruction.from, code.address);
    }
    return found;
}

static uint64_t find_symbols(struct fg_target *target, struct fg_module *module)
{
    uint64_t function =
        fg_target_find_symbol(target, module, "rb_id2str", FG_EXPORTED_SYMBOLS).address;
    uint64_t address = fg_target_file_fact(target, module, FACT_SYMBOLS,
                                           symbols_in_code(module, function, SEARCHED_DEPTH));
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
