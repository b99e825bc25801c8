/* Learns the version of PHP from its file, and where its variables and its evaluator are. A
 * stripped file will do, since PHP exports all of these for its extensions. The structures change
 * only with the number of the API, which the file has in a string such as "API420220829,NTS". */
#include "engine.h"

#include "fg/arch/instruction.h"
#include "fg/base/number.h"

#define API_PREFIX "API4"
#define API_DIGITS 8

#define LONGEST_PROLOGUE 512
#define LONGEST_GETTER 64

enum fact {
    FACT_API = 0x706870,
    FACT_COLD_START,
    FACT_COLD_SIZE,
    FACT_GLOBALS_SLOT,
};

static const struct {
    uint64_t api;
    struct fg_php_offsets offsets;
} versions[] = {
    {20200930, {488, 56, 68, 72, 144}},  /* 8.0 */
    {20210902, {488, 56, 68, 72, 144}},  /* 8.1 */
    {20220829, {488, 72, 80, 88, 152}},  /* 8.2 */
    {20230831, {488, 72, 76, 80, 144}},  /* 8.3 */
    {20240924, {488, 88, 96, 104, 168}}, /* 8.4 */
    {20250925, {512, 88, 96, 104, 168}}, /* 8.5 */
};

static uint64_t find_api(const struct fg_image *image)
{
    struct fg_span rest = image ? (struct fg_span){image->bytes, image->size} : fg_span_of("");
    for (const char *found; rest.length > 0 && (found = fg_span_find(rest, API_PREFIX));) {
        rest = fg_span_between(found + strlen(API_PREFIX), rest.bytes + rest.length);
        uint64_t api;
        if (rest.length > API_DIGITS && rest.bytes[API_DIGITS] == ',' &&
            fg_parse_decimal(fg_span_take(rest, API_DIGITS), &api))
            return api;
    }
    return 0;
}

/* The evaluator makes no tail calls, so a jump that leaves it goes to its cold part. */
static struct fg_named_symbol find_cold_part(struct fg_module *module, struct fg_named_symbol hot)
{
    struct fg_span bytes = fg_module_bytes(module, hot.address);
    struct fg_code_view code = {bytes.bytes, hot.address, 0, FG_MIN(bytes.length, hot.size)};
    struct fg_unwind_entry entry;
    for (struct fg_instruction next; fg_decode_next(&code, &next);)
        if (next.operation == FG_OP_BRANCH && !fg_php_symbol_holds(hot, next.value) &&
            fg_module_unwind_entry(module, next.value, &entry))
            return (struct fg_named_symbol){entry.start, entry.end - entry.start};
    return (struct fg_named_symbol){0};
}

static void read_prologue(struct fg_php_engine *engine, struct fg_target *target)
{
    char bytes[LONGEST_PROLOGUE];
    struct fg_code_view code = {bytes, engine->evaluator.address};
    code.after = fg_target_read_file(target, engine->module, code.address, bytes,
                                     FG_MIN(engine->evaluator.size, sizeof(bytes)));
    for (struct fg_instruction next; fg_decode_next(&code, &next);) {
        engine->has_frame_pointer |= next.operation == FG_OP_SET_FP;
        if (next.stack_change < 0)
            engine->frame_size -= (uint64_t)(int64_t)next.stack_change;
        if (next.operation == FG_OP_JUMP_INDIRECT) {
            engine->dispatch = code.address - next.length;
            return;
        }
    }
}

static struct fg_named_symbol find(const struct fg_php_engine *engine, struct fg_target *target,
                                   const char *name)
{
    return fg_target_find_symbol(target, engine->module, name, FG_EXPORTED_SYMBOLS);
}

/* In the process; 0 if there is no such symbol. */
static uint64_t address_of(const struct fg_php_engine *engine, struct fg_target *target,
                           const char *name)
{
    uint64_t address = find(engine, target, name).address;
    return address != 0 ? address + engine->bias : 0;
}

/* The slot of the GOT through which the module reaches its own variable; 0 if there is none. */
static uint64_t find_slot(struct fg_module *module, uint64_t variable)
{
    const struct fg_image *image = fg_module_image(module);
    Elf_Scn *section = image ? fg_elf_section(image->elf, ".rela.dyn") : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    struct fg_span symbols = fg_module_dynamic_symbols(module).entries;
    GElf_Rela relocation;
    for (int index = 0; data && gelf_getrela(data, index, &relocation); index++) {
        Elf64_Sym symbol;
        if (GELF_R_TYPE(relocation.r_info) != FG_RELOCATION_GLOBAL_DATA ||
            GELF_R_SYM(relocation.r_info) >= symbols.length / sizeof(symbol))
            continue;
        memcpy(&symbol, symbols.bytes + GELF_R_SYM(relocation.r_info) * sizeof(symbol),
               sizeof(symbol));
        if (symbol.st_value == variable)
            return relocation.r_offset;
    }
    return 0;
}

/* A program that links libphp and uses its variable gets a copy of that from the linker, which the
 * library then uses too. */
static bool find_globals(struct fg_php_engine *engine, struct fg_target *target, const char *name)
{
    uint64_t variable = find(engine, target, name).address;
    if (variable == 0)
        return false;
    uint64_t slot = fg_target_file_fact(target, engine->module, FACT_GLOBALS_SLOT,
                                        find_slot(engine->module, variable));
    engine->layout.globals = variable + engine->bias;
    engine->layout.globals_slot = slot != 0 ? slot + engine->bias : 0;
    return true;
}

/* The getter does nothing but load the offset, which is negative. */
static bool find_thread_storage(struct fg_php_engine *engine, struct fg_target *target)
{
    struct fg_named_symbol getter = find(engine, target, "tsrm_get_ls_cache_tcb_offset");
    char bytes[LONGEST_GETTER];
    struct fg_code_view code = {bytes, getter.address};
    code.after = fg_target_read_file(target, engine->module, getter.address, bytes,
                                     FG_MIN(getter.size, sizeof(bytes)));
    for (struct fg_instruction next; fg_decode_next(&code, &next);) {
        uint64_t offset = (uint64_t)(int64_t)next.from.offset;
        if (next.computation != FG_COMPUTE_MOVE)
            continue;
        if (next.from.kind == FG_OPERAND_CONSTANT && next.from.offset < 0) {
            engine->layout.storage_offset = offset;
            return true;
        }
        if (next.from.kind == FG_OPERAND_MEMORY && next.from.base == FG_PC) {
            engine->layout.storage_offset_slot = code.address + offset + engine->bias;
            return true;
        }
    }
    return false;
}

static void find_code(struct fg_php_engine *engine, struct fg_target *target)
{
    engine->evaluator = find(engine, target, "execute_ex");
    struct fg_named_symbol cold = find_cold_part(engine->module, engine->evaluator);
    engine->cold_evaluator = (struct fg_named_symbol){
        fg_target_file_fact(target, engine->module, FACT_COLD_START, cold.address),
        fg_target_file_fact(target, engine->module, FACT_COLD_SIZE, cold.size),
    };
    engine->call_function = find(engine, target, "zend_call_function");
    engine->execute = find(engine, target, "zend_execute");
    engine->resume = find(engine, target, "zend_generator_resume");
    engine->fiber_switch = find(engine, target, "zend_fiber_switch_context");
    read_prologue(engine, target);
}

const char *fg_php_engine_read(struct fg_php_engine *engine, struct fg_target *target,
                               struct fg_module *module, uint64_t bias)
{
    *engine = (struct fg_php_engine){module, bias};
    uint64_t api = fg_target_file_fact(target, module, FACT_API, find_api(fg_module_image(module)));
    size_t version = 0;
    while (version < FG_COUNT(versions) && versions[version].api != api)
        version++;
    if (version == FG_COUNT(versions))
        return "its PHP functions are not shown, because only PHP 8.0 to 8.5 can be read";

    find_code(engine, target);
    engine->layout = (struct fg_php_layout){
        .empty_string = address_of(engine, target, "zend_empty_string"),
        .frameless_functions = address_of(engine, target, "zend_flf_functions"),
        .frameless_handlers = address_of(engine, target, "zend_flf_handlers"),
        .resume_start = engine->resume.address + bias,
        .resume_size = engine->resume.size,
        .offsets = versions[version].offsets,
    };
    bool is_thread_safe = !find_globals(engine, target, "executor_globals");
    if (is_thread_safe && (!find_globals(engine, target, "executor_globals_offset") ||
                           !find_thread_storage(engine, target)))
        return "its PHP functions are not shown, because this thread-safe build does not say where "
               "its threads keep them";
    return NULL;
}
