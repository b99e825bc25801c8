/* Copies one FDE with its CIE, and checks that every instruction in the copy is safe to run. The
 * instructions are those of DWARF 5, section 6.4.2, and the operators those of section 2.5. */
#include "fg/elf/cfi.h"

#include <dwarf.h>

#include "byte_reader.h"
#include "fg/arch/registers.h"

enum {
    PRIMARY_MASK = 0xc0,
    /* libdw keeps a table as long as the highest number, and a copy for each remembered state. */
    MOST_REGISTERS = 256,
    MOST_REMEMBERED = 32,
    /* Larger factors would need a second byte. */
    MOST_FACTOR = 63,
    MOST_BYTES = 1 << 20,
};

/* r is any register, k one whose value a walk keeps, n a number, e an expression after its length,
 * and a digit that many bytes. */
static const char *const operands[PRIMARY_MASK + 1] = {
    [DW_CFA_nop] = "",
    [DW_CFA_advance_loc] = "",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset] = "n",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_restore] = "",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rk",
    [DW_CFA_expression] = "re",
    [DW_CFA_val_expression] = "re",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "kn",
    [DW_CFA_def_cfa_sf] = "kn",
    [DW_CFA_def_cfa_register] = "k",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_def_cfa_expression] = "e",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* With no branch an expression ends, and with no division it cannot trap. */
static const char *const operators[UINT8_MAX + 1] = {
    [DW_OP_lit0... DW_OP_lit31] = "",
    [DW_OP_const1u... DW_OP_const1s] = "1",
    [DW_OP_const2u... DW_OP_const2s] = "2",
    [DW_OP_const4u... DW_OP_const4s] = "4",
    [DW_OP_const8u... DW_OP_const8s] = "8",
    [DW_OP_constu... DW_OP_consts] = "n",
    [DW_OP_reg0... DW_OP_reg0 + FG_REGISTER_COUNT - 1] = "",
    [DW_OP_breg0... DW_OP_breg0 + FG_REGISTER_COUNT - 1] = "n",
    [DW_OP_bregx] = "kn",
    [DW_OP_deref] = "",
    [DW_OP_dup... DW_OP_over] = "",
    [DW_OP_swap... DW_OP_rot] = "",
    [DW_OP_and] = "",
    [DW_OP_minus] = "",
    [DW_OP_mul... DW_OP_plus] = "",
    [DW_OP_plus_uconst] = "n",
    [DW_OP_shl... DW_OP_xor] = "",
    [DW_OP_eq... DW_OP_ne] = "",
    [DW_OP_nop] = "",
};

static void skip_number(struct fg_byte_reader *reader, char kind)
{
    if (fg_is_digit(kind)) {
        fg_read_bytes(reader, (uint64_t)(kind - '0'));
        return;
    }
    uint64_t number = fg_read_leb128(reader);
    reader->has_failed |=
        (kind == 'r' && number >= MOST_REGISTERS) || (kind == 'k' && number >= FG_REGISTER_COUNT);
}

static void skip_expression(struct fg_byte_reader *outer)
{
    struct fg_byte_reader reader = {fg_read_bytes(outer, fg_read_leb128(outer))};
    while (reader.rest.length > 0 && !reader.has_failed) {
        const char *kinds = operators[fg_read_fixed(&reader, 1)];
        reader.has_failed = !kinds;
        for (; kinds && *kinds; kinds++)
            skip_number(&reader, *kinds);
    }
    outer->has_failed |= reader.has_failed;
}

static bool is_safe_to_run(struct fg_span instructions)
{
    struct fg_byte_reader reader = {instructions};
    for (int remembered = 0; reader.rest.length > 0 && !reader.has_failed;) {
        uint64_t code = fg_read_fixed(&reader, 1);
        const char *kinds = operands[code & PRIMARY_MASK ? code & PRIMARY_MASK : code];
        remembered += (code == DW_CFA_remember_state) - (code == DW_CFA_restore_state);
        if (!kinds || remembered > MOST_REMEMBERED)
            return false;
        for (; *kinds; kinds++) {
            if (*kinds == 'e')
                skip_expression(&reader);
            else
                skip_number(&reader, *kinds);
        }
    }
    return !reader.has_failed;
}

struct __attribute__((packed)) cie_header {
    uint32_t length;
    uint32_t id;
    uint8_t version;
    uint8_t augmentation; /* none */
    uint8_t code_factor;
    uint8_t data_factor;
    uint8_t return_column;
};

struct __attribute__((packed)) fde_header {
    uint32_t length;
    uint32_t distance; /* from here back to the CIE */
    uint64_t start;
    uint64_t size;
};

/* It is the copy that is checked, since the file may change. */
static bool add_entry(struct fg_buffer *file, const void *header, size_t size,
                      struct fg_span instructions)
{
    if (instructions.length > MOST_BYTES)
        return false;
    size_t start = file->count;
    fg_buffer_add(file, (struct fg_span){header, size});
    fg_buffer_add(file, instructions);
    uint32_t length = (uint32_t)(file->count - start - sizeof(length));
    memcpy(file->items + start, &length, sizeof(length));
    return is_safe_to_run(fg_span_drop(fg_buffer_span(file), start + size));
}

size_t fg_frame_program_copy(const struct fg_frame_program *program, struct fg_buffer *file)
{
    const Dwarf_CIE *common = &program->common;
    if (common->code_alignment_factor > MOST_FACTOR ||
        common->return_address_register >= FG_REGISTER_COUNT ||
        common->data_alignment_factor > MOST_FACTOR || common->data_alignment_factor < -MOST_FACTOR)
        return 0;

    struct cie_header first = {
        .version = 1,
        .code_factor = (uint8_t)common->code_alignment_factor,
        .data_factor = (uint8_t)common->data_alignment_factor & 0x7f,
        .return_column = (uint8_t)common->return_address_register,
    };
    struct fg_span initial = {
        (const char *)common->initial_instructions,
        (size_t)(common->initial_instructions_end - common->initial_instructions)};
    struct fde_header second = {
        .distance = (uint32_t)(sizeof(first) + initial.length + sizeof(second.length)),
        .start = program->start,
        .size = program->end - program->start,
    };
    bool is_copied = add_entry(file, &first, sizeof(first), initial) &&
                     add_entry(file, &second, sizeof(second), program->instructions);
    return is_copied ? sizeof(first) + initial.length : 0;
}
