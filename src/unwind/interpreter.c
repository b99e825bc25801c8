/* libunwind is shown each module at the module's own addresses, with the stack copy laid over them.
 * What it caches by address then holds for every process. It numbers registers as DWARF does. */
#include "interpreter.h"

#include <libunwind.h>

/* Exported for libunwind's own ptrace and core file readers, but in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                        unw_proc_info_t *procedure, int needs_unwind_info, void *argument);

/* We find the entry ourselves, even where the file has no table, and show libunwind a table of one
 * row at an address that no process can use. */
#define TABLE_ADDRESS (UINT64_C(1) << 63)

struct step {
    struct fg_walk *walk;
    struct fg_frame frame;
    int32_t row[2]; /* the code's start and the entry's, relative to the entry */
    bool is_searching;
    bool has_read_zero; /* in the last read of the stack */
    bool has_missed;
    uint64_t missed_address;
};

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *procedure,
                          int needs_unwind_info, void *argument)
{
    /* On UNW_ENOINFO libunwind would guess by frame pointer, and could report a false root. */
    struct step *step = argument;
    struct fg_unwind_entry entry;
    if (!fg_module_unwind_entry(step->frame.module, pc, &entry))
        return -UNW_EINVAL;

    step->row[0] = (int32_t)(entry.start - entry.location);
    unw_dyn_info_t table = {
        .start_ip = entry.start,
        .end_ip = entry.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = entry.location, .table_len = 1, .table_data = TABLE_ADDRESS},
    };
    step->is_searching = true;
    int result = search_unwind_table(space, pc, &table, procedure, needs_unwind_info, argument);
    step->is_searching = false;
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
    struct step *step = argument;
    if (is_write)
        return -UNW_EINVAL;
    if (address == TABLE_ADDRESS) {
        memcpy(value, step->row, sizeof(step->row));
        return 0;
    }
    if (fg_walk_read(step->walk, address, value)) {
        step->has_read_zero = *value == 0;
        return 0;
    }

    /* A search also fetches the address of the exception handler, which need not be in the file. */
    struct fg_span bytes = fg_module_bytes(step->frame.module, address);
    if (bytes.length > 0 || step->is_searching) {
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
    const struct step *step = argument;
    const struct fg_registers *registers = &step->walk->registers;
    if (is_write || number < 0 || number >= FG_REGISTER_COUNT ||
        !fg_register_is_known(registers, number))
        return -UNW_EBADREG;
    *value = number == FG_PC ? step->frame.address : registers->values[number];
    return 0;
}

static unw_addr_space_t space_of(struct fg_interpreter *interpreter, const struct fg_module *module)
{
    struct fg_map_entry *entry = fg_map_put(&interpreter->spaces, fg_module_id(module));
    if (!entry->pointer) {
        unw_accessors_t accessors = {
            .find_proc_info = find_procedure,
            .put_unwind_info = release_procedure,
            .get_dyn_info_list_addr = find_dynamic_list,
            .access_mem = read_memory,
            .access_reg = read_register,
        };
        entry->pointer = unw_create_addr_space(&accessors, 0);
        if (!entry->pointer)
            fg_out_of_memory();
        unw_set_caching_policy(entry->pointer, UNW_CACHE_GLOBAL);
    }
    return entry->pointer;
}

void fg_interpreter_deinit(struct fg_interpreter *interpreter)
{
    for (size_t index = 0; index < interpreter->spaces.entries.count; index++)
        unw_destroy_addr_space(interpreter->spaces.entries.items[index].pointer);
    fg_map_deinit(&interpreter->spaces);
}

/* libunwind always gives the CFA as the stack pointer, but longjmp keeps it somewhere else. */
static void correct_stack_pointer(unw_cursor_t *cursor, const struct fg_walk *walk, uint64_t *value)
{
    unw_save_loc_t place;
    if (unw_get_save_loc(cursor, FG_SP, &place) != 0)
        return;
    if (place.type == UNW_SLT_MEMORY)
        fg_walk_read(walk, place.u.addr, value);
    else if (place.type == UNW_SLT_REG && place.u.regnum != FG_SP &&
             place.u.regnum < FG_REGISTER_COUNT)
        *value = walk->registers.values[place.u.regnum];
}

static void take_registers(unw_cursor_t *cursor, struct fg_walk *walk)
{
    /* A slot outside the copy was popped by an epilogue, so the live register stays. */
    struct fg_registers caller = walk->registers;
    for (int number = 0; number < FG_REGISTER_COUNT; number++) {
        unw_word_t value;
        if (unw_get_reg(cursor, number, &value) == 0)
            fg_register_set(&caller, number, value);
    }
    correct_stack_pointer(cursor, walk, &caller.values[FG_SP]);
    walk->registers = caller;
}

bool fg_interpreter_step(struct fg_interpreter *interpreter, struct fg_walk *walk,
                         struct fg_frame frame)
{
    struct step step = {.walk = walk, .frame = frame};
    unw_cursor_t cursor;
    int result = unw_init_remote(&cursor, space_of(interpreter, frame.module), &step);
    if (result == 0)
        result = unw_step(&cursor);

    if (result < 0 && step.has_missed)
        return fg_walk_miss(walk, step.missed_address);
    if (result < 0)
        return fg_walk_end(walk, FG_UNWIND_NO_INFORMATION);
    /* libunwind ends alike at an undefined return address and at one that reads as zero. */
    if (result == 0)
        return fg_walk_end(walk, step.has_read_zero ? FG_UNWIND_CORRUPT : FG_UNWIND_COMPLETE);
    take_registers(&cursor, walk);
    return true;
}
