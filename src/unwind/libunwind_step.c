/* Steps with libunwind's remote interface, for CFI that no compact rule can express. Its accessors
 * see only the stack copy and a validated copy of one FDE. Addresses are relative to the module, so
 * that what libunwind caches holds for every process. It numbers registers as DWARF does. */
#include "libunwind_step.h"

#include <libunwind.h>

#include "fg/elf/cfi.h"

/* Exported for libunwind's own ptrace and core file readers, but in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                        unw_proc_info_t *procedure, int needs_unwind_info, void *argument);

/* A table of one row, and then the copy, lie at addresses that no process can use. */
#define TABLE_ADDRESS (UINT64_C(1) << 63)
#define COPY_ADDRESS (TABLE_ADDRESS + sizeof(unw_word_t))

/* Past this many bytes of copies, every cache is dropped. */
#define MAX_COPIED ((size_t)16 << 20)

/* An FDE and its CIE. Kept, since libunwind's cache points into it, and the file may change. */
struct fde_copy {
    struct fg_span bytes;
    size_t entry_offset; /* 0 if there is no entry that may be run */
};

struct module_state {
    unw_addr_space_t space;
    struct fg_map copies; /* by the address of the code */
};

struct accessor_state {
    struct fg_unwind_cursor *cursor;
    struct fg_frame frame;
    const struct fde_copy *copy;
    bool has_read_zero; /* in the last read of the stack */
    bool has_missed;
    uint64_t missed_address;
};

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *procedure,
                          int needs_unwind_info, void *argument)
{
    unw_dyn_info_t table = {
        .start_ip = pc,
        .end_ip = pc + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = COPY_ADDRESS, .table_len = 1, .table_data = TABLE_ADDRESS},
    };
    int result = search_unwind_table(space, pc, &table, procedure, needs_unwind_info, argument);
    /* On UNW_ENOINFO libunwind would guess by frame pointer, and could report a false root. */
    return result == -UNW_ENOINFO ? -UNW_EINVAL : result;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *argument)
{
    (void)space;
    (void)procedure;
    (void)argument;
}

static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space;
    (void)address;
    (void)argument;
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int is_write,
                       void *argument)
{
    (void)space;
    struct accessor_state *step = argument;
    if (is_write)
        return -UNW_EINVAL;
    if (address == TABLE_ADDRESS) {
        /* One row: a start that is below every pc, and the FDE's offset. */
        const int32_t row[] = {INT32_MIN, (int32_t)step->copy->entry_offset};
        memcpy(value, row, sizeof(row));
        return 0;
    }
    if (fg_stack_read(&step->cursor->stack, address, value)) {
        step->has_read_zero = *value == 0;
        return 0;
    }
    if (address - COPY_ADDRESS < step->copy->bytes.length) {
        struct fg_span bytes = fg_span_drop(step->copy->bytes, address - COPY_ADDRESS);
        *value = 0;
        memcpy(value, bytes.bytes, FG_MIN(bytes.length, sizeof(*value)));
        return 0;
    }
    step->has_missed = true;
    step->missed_address = address;
    return -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                         int is_write, void *argument)
{
    (void)space;
    const struct accessor_state *step = argument;
    const struct fg_registers *registers = &step->cursor->registers;
    if (is_write || number < 0 || number >= FG_REGISTER_COUNT ||
        !fg_register_is_known(registers, number))
        return -UNW_EBADREG;
    *value = number == FG_PC ? step->frame.address : registers->values[number];
    return 0;
}

static struct module_state *state_of(struct fg_libunwind *libunwind, const struct fg_module *module)
{
    struct fg_map_entry *entry = fg_map_put(&libunwind->modules, fg_module_id(module));
    if (entry->pointer)
        return entry->pointer;
    unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = find_dynamic_list,
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    struct module_state *state = fg_arena_allocate(&libunwind->arena, sizeof(*state));
    state->space = unw_create_addr_space(&accessors, 0);
    if (!state->space)
        fg_out_of_memory();
    unw_set_caching_policy(state->space, UNW_CACHE_GLOBAL);
    entry->pointer = state;
    return state;
}

static const struct fde_copy *copy_for(struct fg_libunwind *libunwind, struct module_state *state,
                                       struct fg_frame frame)
{
    struct fg_map_entry *known = fg_map_put(&state->copies, frame.address);
    if (known->pointer)
        return known->pointer;
    struct fde_copy *copy = fg_arena_allocate(&libunwind->arena, sizeof(*copy));
    struct fg_unwind_entry entry;
    struct fg_frame_program program;
    FG_AUTO_BUFFER struct fg_buffer bytes = {0};
    if (fg_module_unwind_entry(frame.module, frame.address, &entry) &&
        fg_module_eh_program(frame.module, &entry, &program))
        copy->entry_offset = fg_frame_program_copy(&program, &bytes);
    if (copy->entry_offset > 0)
        copy->bytes =
            (struct fg_span){fg_arena_copy(&libunwind->arena, fg_buffer_span(&bytes)), bytes.count};
    libunwind->copied += sizeof(*copy) + copy->bytes.length;
    known->pointer = copy;
    return copy;
}

void fg_libunwind_deinit(struct fg_libunwind *libunwind)
{
    for (size_t index = 0; index < libunwind->modules.entries.count; index++) {
        struct module_state *state = libunwind->modules.entries.items[index].pointer;
        unw_destroy_addr_space(state->space);
        fg_map_deinit(&state->copies);
    }
    fg_map_deinit(&libunwind->modules);
    fg_arena_deinit(&libunwind->arena);
    *libunwind = (struct fg_libunwind){0};
}

/* libunwind always gives the CFA as the stack pointer, but longjmp keeps it somewhere else. */
static void correct_stack_pointer(unw_cursor_t *unw_cursor, const struct fg_unwind_cursor *cursor,
                                  uint64_t *value)
{
    unw_save_loc_t place;
    if (unw_get_save_loc(unw_cursor, FG_SP, &place) != 0)
        return;
    if (place.type == UNW_SLT_MEMORY)
        fg_stack_read(&cursor->stack, place.u.addr, value);
    else if (place.type == UNW_SLT_REG && place.u.regnum != FG_SP &&
             place.u.regnum < FG_REGISTER_COUNT)
        *value = cursor->registers.values[place.u.regnum];
}

static void take_registers(unw_cursor_t *unw_cursor, struct fg_unwind_cursor *cursor)
{
    /* A slot outside the copy was popped by an epilogue, so the live register stays. */
    struct fg_registers caller = cursor->registers;
    for (int number = 0; number < FG_REGISTER_COUNT; number++) {
        unw_word_t value;
        if (unw_get_reg(unw_cursor, number, &value) == 0)
            fg_register_set(&caller, number, value);
    }
    correct_stack_pointer(unw_cursor, cursor, &caller.values[FG_SP]);
    cursor->registers = caller;
}

bool fg_libunwind_step(struct fg_libunwind *libunwind, struct fg_unwind_cursor *cursor,
                       struct fg_frame frame)
{
    if (libunwind->copied > MAX_COPIED)
        fg_libunwind_deinit(libunwind);
    struct module_state *state = state_of(libunwind, frame.module);
    struct accessor_state step = {cursor, frame, copy_for(libunwind, state, frame)};
    if (step.copy->entry_offset == 0)
        return fg_cursor_stop(cursor, FG_UNWIND_NO_INFORMATION);

    unw_cursor_t unw_cursor;
    int result = unw_init_remote(&unw_cursor, state->space, &step);
    if (result == 0)
        result = unw_step(&unw_cursor);

    if (result < 0 && step.has_missed)
        return fg_cursor_miss(cursor, step.missed_address);
    if (result < 0)
        return fg_cursor_stop(cursor, FG_UNWIND_NO_INFORMATION);
    /* libunwind ends alike at an undefined return address and at one that reads as zero. */
    if (result == 0)
        return fg_cursor_stop(cursor, step.has_read_zero ? FG_UNWIND_CORRUPT : FG_UNWIND_COMPLETE);
    take_registers(&unw_cursor, cursor);
    return true;
}
