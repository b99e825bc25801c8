/* An ELF file, whose code is named and unwound all over. Stacks are made of its own addresses. */
#include "fg/symbol/symbol.h"
#include "fg/target/target.h"
#include "fg/unwind/unwind.h"
#include "support/fuzz.h"

#define CODE UINT64_C(0x7f0000000000)
#define STACK UINT64_C(0x7ff000000000)
#define WORD sizeof(uint64_t)

enum {
    PROBES = 48,
    STACK_WORDS = 48,
    CALLERS = 8,
    SPLIT_ENTRIES = 256,
    CALL_OPCODE = 0xe8,
    CALL_SIZE = 5,
};

struct subject {
    struct fg_process *process;
    struct fg_mapping mapping;
    uint64_t start; /* of the code, in the module */
    struct fg_span code;
    uint64_t returns[STACK_WORDS]; /* what follows each call, over and over */
};

static void find_code(struct subject *subject)
{
    struct fg_module *module = subject->mapping.module;
    GElf_Shdr text = {.sh_size = UINT64_MAX};
    GElf_Shdr stubs;
    if (fg_module_image(module)->segments.count > 0)
        text.sh_addr = fg_module_image(module)->segments.items[0].p_vaddr;
    gelf_getshdr(fg_elf_section(fg_module_image(module)->elf, ".text"), &text);
    bool has_stubs = gelf_getshdr(fg_elf_section(fg_module_image(module)->elf, ".plt"), &stubs);
    subject->start = has_stubs ? stubs.sh_addr : text.sh_addr;
    struct fg_span code = fg_module_bytes(module, subject->start);
    uint64_t size = text.sh_addr + text.sh_size - subject->start;
    subject->code = fg_span_take(code, FG_MIN(code.length, size));
}

static void find_returns(struct subject *subject)
{
    size_t count = 0;
    for (size_t offset = 0; offset < subject->code.length && count < STACK_WORDS; offset++)
        if ((uint8_t)subject->code.bytes[offset] == CALL_OPCODE)
            subject->returns[count++] = subject->mapping.bias + subject->start + offset + CALL_SIZE;
    for (size_t index = count; count > 0 && index < STACK_WORDS; index++)
        subject->returns[index] = subject->returns[index - count];
}

static uint64_t probe_address(const struct subject *subject, size_t probe)
{
    return subject->start + subject->code.length * probe / PROBES;
}

static void name_all_over(const struct subject *subject)
{
    static const struct fg_symbol_options options = {.wants_inlined = true, .wants_lines = true};
    struct fg_symbolizer *symbolizer = fg_symbolizer_create(&options, NULL);
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct fg_frame frame = {probe_address(subject, probe), subject->mapping.module};
        const struct fg_location *location = fg_symbolize(symbolizer, frame);
        for (size_t call = 0; location->is_folded && call < CALLERS; call++) {
            frame.address = subject->returns[call] - subject->mapping.bias - 1;
            location = fg_symbolize_callee(symbolizer, location, fg_symbolize(symbolizer, frame));
        }
        require(location->function_count > 0, "a location has a function");
        for (size_t depth = 0; depth < location->function_count; depth++) {
            const struct fg_function *function = &location->functions[depth];
            require(strlen(function->name) > 0, "a function has a name");
            if (function->file)
                touch(function->file, strlen(function->file));
        }
    }
    fg_symbolizer_destroy(symbolizer);
}

static void read_ranges(const struct fg_split_unit *unit)
{
    struct fg_ranges ranges = {0};
    Dwarf_Die root = fg_split_unit_root(unit);
    for (Dwarf_Off offset = 0; offset < SPLIT_ENTRIES; offset++) {
        Dwarf_Die entry;
        if (dwarf_offdie(dwarf_cu_getdwarf(root.cu), dwarf_dieoffset(&root) + offset, &entry))
            fg_split_unit_ranges(unit, &entry, &ranges, 0);
    }
    FG_ARRAY_FREE(&ranges);
}

/* The file stands for its own .dwp or .dwo. */
static void open_split_units(const struct subject *subject, const uint8_t *data, size_t size)
{
    Dwarf *dwarf = fg_module_dwarf(subject->mapping.module);
    struct fg_image file = {0};
    Dwarf_Die root;
    if (!dwarf || !fg_image_adopt(&file, memcpy(fg_allocate(size, 1), data, size), size))
        return;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(dwarf, next, &next, NULL, NULL, &root, NULL) == 0;) {
        struct fg_split_unit *unit = root.addr ? fg_split_unit_open(&file, &root) : NULL;
        if (unit) {
            read_ranges(unit);
            fg_split_unit_close(unit);
        }
    }
    fg_image_deinit(&file);
}

static void unwind_all_over(const struct subject *subject, enum fg_unwind_method method,
                            size_t stride)
{
    struct fg_unwinder *unwinder = fg_unwinder_create(method);
    struct fg_frames frames = {0};
    for (size_t probe = 0; probe < PROBES; probe += stride) {
        const uint64_t *words = subject->returns + probe % 8;
        size_t count = STACK_WORDS - probe % 8;
        struct fg_sample sample = {.stack = (const void *)words, .stack_size = count * WORD};
        sample.chain = (struct fg_chain){STACK + count * WORD, words, count, words[0], words[1]};
        uint64_t pc = subject->mapping.bias + probe_address(subject, probe);
        fg_register_set(&sample.registers, FG_PC, pc);
        fg_register_set(&sample.registers, FG_SP, STACK);
        fg_unwind(unwinder, subject->process, &sample, &frames);
        fg_register_set(&sample.registers, FG_FP, probe % 2 ? sample.chain.start : STACK + WORD);
        fg_unwind(unwinder, subject->process, &sample, &frames);
    }
    FG_ARRAY_FREE(&frames);
    fg_unwinder_destroy(unwinder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_event event = {.kind = FG_EVENT_MAP, .pid = NO_SUCH_PID};
    event.map = (struct fg_map_event){CODE, size + 1};
    event.map.path = io_of((struct fg_span){(const char *)data, size}).inputs[0];
    struct fg_target *target = fg_target_create(NULL, NULL);
    fg_target_apply(target, &event);

    struct subject subject = {fg_target_process(target, event.pid)};
    subject.mapping = *fg_process_mapping(subject.process, CODE);
    require(subject.mapping.module, "a file has a module");
    find_code(&subject);
    find_returns(&subject);
    name_all_over(&subject);
    open_split_units(&subject, data, size);
    unwind_all_over(&subject, FG_UNWIND_AUTO, 1);
    unwind_all_over(&subject, FG_UNWIND_LIBUNWIND, 7);
    fg_target_destroy(target);
    return 0;
}
