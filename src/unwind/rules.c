/* Makes the rule for an address, from the first of these that describes it: the C library's known
 * trampolines, .eh_frame, Go's .gopclntab, .debug_frame, and the instructions themselves. */
#include "rules.h"

#include <dwarf.h>
#include <gelf.h>

#include "code_analysis.h"
#include "fg/elf/cfi.h"
#include "fg/elf/go.h"

/* 12 MB, and rows. Interrupts land on ever new instructions, so a long recording starts afresh at
 * times. */
#define MAX_RULES (1 << 18)
#define MAX_DERIVED_RULES (1 << 16) /* 10 MB */
#define MAX_SEARCHED_ROWS 32        /* of one function */
#define MAX_EPILOGUE 3              /* instructions, after the frame pointer is restored */

static const struct fg_rule no_rule = {.kind = FG_RULE_NONE};

enum location {
    LOCATION_UNDEFINED,
    LOCATION_UNCHANGED,
    LOCATION_STACK, /* `depth` bytes below the CFA */
    LOCATION_OTHER,
};

static enum location locate_register(Dwarf_Frame *row, int number, uint64_t *depth)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_register(row, number, room, &operations, &count) != 0)
        return LOCATION_OTHER;
    if (count == 0)
        return operations ? LOCATION_UNDEFINED : LOCATION_UNCHANGED;
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        operations[1].atom != DW_OP_plus_uconst)
        return LOCATION_OTHER;
    *depth = -operations[1].number;
    return LOCATION_STACK;
}

static bool reduce_cfa(Dwarf_Frame *row, struct fg_compact_rule *rule)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(row, &operations, &count) != 0 || count != 1 ||
        operations[0].atom != DW_OP_bregx || operations[0].number >= FG_PC)
        return false;
    rule->base = (uint8_t)operations[0].number;
    rule->offset = (int32_t)operations[0].number2;
    return rule->offset == (int64_t)operations[0].number2;
}

static enum fg_rule_kind reduce_row(Dwarf_Frame *row, struct fg_compact_rule *rule)
{
    uint64_t depth = 0;
    enum location location = locate_register(row, dwarf_frame_info(row, NULL, NULL, NULL), &depth);
    if (location == LOCATION_UNDEFINED)
        return FG_RULE_ROOT;
    if (location != LOCATION_STACK || !fg_compact_rule_save(rule, FG_PC, depth) ||
        !reduce_cfa(row, rule))
        return FG_RULE_LIBUNWIND;

    for (size_t index = 0; index < FG_COUNT(fg_callee_saved); index++) {
        /* libdw reports some untouched registers as undefined, so that too means unchanged. */
        location = locate_register(row, fg_callee_saved[index], &depth);
        if (location == LOCATION_OTHER ||
            (location == LOCATION_STACK &&
             !fg_compact_rule_save(rule, fg_callee_saved[index], depth)))
            return FG_RULE_LIBUNWIND;
    }
    return FG_RULE_COMPACT;
}

/* libdw gives too early a start for a row that follows DW_CFA_restore_state. So the start is taken
 * only if the row there ends at the same place. */
static void find_extent(Dwarf_CFI *tables, Dwarf_Frame *row, struct fg_cached_row *extent)
{
    Dwarf_Addr start;
    Dwarf_Addr end;
    dwarf_frame_info(row, &start, &extent->end, NULL);
    if (start >= extent->start.address || dwarf_cfi_addrframe(tables, start, &row) != 0)
        return;
    dwarf_frame_info(row, NULL, &end, NULL);
    free(row);
    if (end == extent->end)
        extent->start.address = start;
}

static struct fg_cached_row row_from_cfi(struct fg_frame frame,
                                         const struct fg_frame_program *program)
{
    struct fg_cached_row result = {frame, frame.address + 1, no_rule};
    struct fg_libdw_cfi cfi;
    Dwarf_CFI *tables = fg_libdw_cfi_init(&cfi, frame.module, program);
    Dwarf_Frame *row;
    if (tables && dwarf_cfi_addrframe(tables, frame.address, &row) == 0) {
        result.rule.kind = reduce_row(row, &result.rule.compact);
        find_extent(tables, row, &result);
        free(row);
    }
    fg_libdw_cfi_deinit(&cfi);
    return result;
}

/* Most of a function is one row, and libdw is slow to find it. */
static struct fg_rule rule_from_eh_frame(struct fg_rules *rules, struct fg_frame frame,
                                         const struct fg_unwind_entry *entry)
{
    struct fg_map_entry *last =
        fg_map_put(&rules->last_rows, entry->start + (uintptr_t)frame.module);
    uint32_t position = (uint32_t)last->number;
    for (int count = 0; position != 0 && count < MAX_SEARCHED_ROWS; count++) {
        const struct fg_cached_row *row = &rules->rows.items[position - 1];
        if (row->start.module == frame.module && frame.address >= row->start.address &&
            frame.address < row->end)
            return row->rule;
        position = row->previous;
    }
    struct fg_frame_program program;
    if (!fg_module_eh_program(frame.module, entry, &program))
        return no_rule;
    struct fg_cached_row row = row_from_cfi(frame, &program);
    row.previous = (uint32_t)last->number;
    FG_ARRAY_PUSH(&rules->rows, row);
    last->number = rules->rows.count;
    return row.rule;
}

/* What Go's runtime does to stacks is known by name, since older versions have no flags for it. */
static enum fg_rule_kind go_rule_kind(const struct fg_go_function *function)
{
    static const struct {
        const char *name;
        enum fg_rule_kind kind;
    } special[] = {
        {"runtime.goexit", FG_RULE_ROOT},
        {"runtime.mstart", FG_RULE_ROOT},
        {"runtime.rt0_go", FG_RULE_ROOT},
        {"runtime.mcall", FG_RULE_ROOT}, /* enters the scheduler, and never returns */
        {"runtime.systemstack", FG_RULE_SWITCHED_STACK},
        {"runtime.morestack", FG_RULE_SWITCHED_STACK},
        {"runtime.asmcgocall", FG_RULE_SWITCHED_STACK},
        {"runtime.cgocallback", FG_RULE_SWITCHED_STACK},
        {"runtime.clone", FG_RULE_SWITCHED_STACK},
        {"gogo", FG_RULE_SWITCHED_STACK},
        {"runtime.gogo", FG_RULE_SWITCHED_STACK},
        {"runtime.nanotime1", FG_RULE_MAY_SWITCH_STACK},
        {"runtime.walltime", FG_RULE_MAY_SWITCH_STACK},
        {"runtime.walltime1", FG_RULE_MAY_SWITCH_STACK},
        {"time.now", FG_RULE_MAY_SWITCH_STACK},
        {"runtime.vgetrandom1", FG_RULE_MAY_SWITCH_STACK},
        {"runtime.callCgoMmap", FG_RULE_MAY_SWITCH_STACK},
        {"runtime.callCgoMunmap", FG_RULE_MAY_SWITCH_STACK},
        {"runtime.callCgoSigaction", FG_RULE_MAY_SWITCH_STACK},
        {"runtime.asyncPreempt", FG_RULE_INJECTED_CALL},
        {"runtime.sigtramp", FG_RULE_COMPACT}, /* a root to Go, but a signal frame follows */
    };
    for (size_t index = 0; index < FG_COUNT(special); index++)
        if (strcmp(function->name, special[index].name) == 0)
            return special[index].kind;
    if (function->flags & FG_GO_TOP_FRAME)
        return FG_RULE_ROOT;
    return function->flags & FG_GO_WRITES_SP ? FG_RULE_SWITCHED_STACK : FG_RULE_COMPACT;
}

/* Go's table gives the size of the frame at every instruction. */
static struct fg_rule rule_from_go(struct fg_frame frame)
{
    struct fg_go_function function;
    uint32_t size;
    if (!fg_go_function_at(fg_module_go_table(frame.module), frame.address, &function) ||
        !fg_go_stack_delta(&function, frame.address, &size) || size > INT32_MAX - FG_WORD)
        return no_rule;
    struct fg_rule rule = {.compact = fg_compact_rule_for_size(size), go_rule_kind(&function)};
    /* A function that has a frame keeps its caller's frame pointer below the return address. */
    if (size > 0)
        fg_compact_rule_save(&rule.compact, FG_FP, 2 * FG_WORD);
    return rule;
}

static bool is_entry_code(struct fg_module *module, uint64_t pc)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(fg_module_elf(module), &header))
        return false;
    size_t size = fg_entry_code_size(fg_module_code(module, header.e_entry));
    return size > 0 && pc - header.e_entry <= size;
}

static struct fg_rule derive_rule(struct fg_rules *rules, struct fg_frame frame,
                                  bool is_interrupted)
{
    struct fg_derived_rule derived;
    if (!fg_derive_rule(&rules->analyses, frame, is_interrupted, &derived))
        return no_rule;
    FG_ARRAY_PUSH(&rules->derived, derived);
    return (struct fg_rule){.derived = (uint32_t)rules->derived.count - 1, FG_RULE_DERIVED};
}

/* In a frame that gcc realigns, its CFI says to the end that the frame pointer points to the
 * caller's. Once the caller's is restored, following that would skip the caller. */
static bool has_left_realigned_frame(struct fg_code_view code)
{
    struct fg_instruction next;
    for (int count = 0; count < MAX_EPILOGUE && fg_decode_next(&code, &next); count++) {
        if (next.operation == FG_OP_RETURN)
            return true;
        bool is_pop = next.operation == FG_OP_OTHER && next.stack_change > 0;
        if (next.operation != FG_OP_WRITE_SP && !is_pop)
            break;
    }
    return false;
}

/* `pc` is where the frame's code goes on. */
static struct fg_rule make_rule(struct fg_rules *rules, struct fg_frame frame, uint64_t pc)
{
    struct fg_code_view code = fg_module_code(frame.module, pc);
    fg_prefetch(code.bytes);
    struct fg_unwind_entry entry;
    bool has_entry = fg_module_unwind_entry(frame.module, frame.address, &entry);
    if (has_entry && entry.is_signal_frame)
        return (struct fg_rule){.kind = FG_RULE_SIGNAL};
    enum fg_libc_code known = fg_identify_libc_code(code);
    if (known == FG_LIBC_SIGRETURN)
        return (struct fg_rule){.kind = FG_RULE_SIGRETURN};
    if (known == FG_LIBC_START_CONTEXT)
        return (struct fg_rule){.kind = FG_RULE_START_CONTEXT};

    struct fg_rule rule = no_rule;
    struct fg_frame_program program;
    if (has_entry) {
        if (!rules->prefers_libunwind)
            rule = rule_from_eh_frame(rules, frame, &entry);
        if (rule.kind == FG_RULE_LIBUNWIND && pc == frame.address && has_left_realigned_frame(code))
            rule = derive_rule(rules, frame, true);
        return rule.kind != FG_RULE_NONE ? rule : (struct fg_rule){.kind = FG_RULE_LIBUNWIND};
    }
    /* Go's .debug_frame knows of neither roots nor stack switches, so its own table comes first. */
    rule = rule_from_go(frame);
    if (rule.kind != FG_RULE_NONE)
        return rule;
    /* libunwind reads .debug_frame only in its own process, so it cannot serve here. */
    if (fg_module_debug_program(frame.module, frame.address, &program))
        rule = row_from_cfi(frame, &program).rule;
    if (rule.kind == FG_RULE_COMPACT || rule.kind == FG_RULE_ROOT)
        return rule;
    if (known == FG_LIBC_THREAD_ENTRY || is_entry_code(frame.module, pc))
        return (struct fg_rule){.kind = FG_RULE_ROOT};
    if (known == FG_LIBC_AFTER_CLONE)
        return (struct fg_rule){.compact = fg_compact_rule_for_size(0), FG_RULE_CLONE};
    return derive_rule(rules, frame, pc == frame.address);
}

void fg_rules_clear(struct fg_rules *rules)
{
    fg_table_deinit(&rules->table);
    FG_ARRAY_FREE(&rules->cached);
    FG_ARRAY_FREE(&rules->rows);
    fg_map_deinit(&rules->last_rows);
    FG_ARRAY_FREE(&rules->derived);
    fg_map_deinit(&rules->analyses);
}

const struct fg_rule *fg_rules_add(struct fg_rules *rules, struct fg_frame frame,
                                   bool is_interrupted, uint32_t hash)
{
    if (rules->cached.count == MAX_RULES || rules->derived.count == MAX_DERIVED_RULES)
        fg_rules_clear(rules);
    fg_table_insert(&rules->table, hash, rules->cached.count);
    FG_ARRAY_PUSH(&rules->cached,
                  {frame, make_rule(rules, frame, frame.address + !is_interrupted)});
    return &FG_ARRAY_LAST(&rules->cached).rule;
}
