/* The analyses of machine code, on a module that has the input as its code and no unwind tables. */
#include "fg/target/target.h"
#include "support/fuzz.h"
#include "unwind/derived_rule.h"
#include "unwind/frame_size.h"

#define CODE UINT64_C(0x7f0000000000)
#define PROBES 4
#define EDGE_BUDGET 400

struct file {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    uint8_t code[];
};

static struct fg_module *load(struct fg_target *target, const uint8_t *data, size_t size)
{
    size_t length = sizeof(struct file) + size;
    FG_AUTO_FREE struct file *file = fg_allocate(length, 1);
    file->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(struct file, segment),
        .e_ehsize = sizeof(file->header),
        .e_phentsize = sizeof(file->segment),
        .e_phnum = 1,
    };
    file->segment = (Elf64_Phdr){PT_LOAD, PF_R | PF_X, .p_filesz = length, .p_memsz = length};
    memcpy(file->code, data, size);

    struct fg_event event = {.kind = FG_EVENT_MAP, .pid = NO_SUCH_PID};
    event.map = (struct fg_map_event){CODE, length};
    event.map.path = io_of((struct fg_span){(const char *)file, length}).inputs[0];
    fg_target_apply(target, &event);
    return fg_process_mapping(fg_target_process(target, event.pid), CODE)->module;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_target *target = fg_target_create(NULL, NULL);
    struct fg_module *module = load(target, data, size);
    require(fg_module_bytes(module, sizeof(struct file)).length == size, "the code is loaded");
    struct fg_map cache = {0};
    const struct fg_code_source source = {module, .cache = &cache};
    for (size_t probe = 0; probe < PROBES; probe++) {
        struct fg_frame frame = {sizeof(struct file) + size * probe / PROBES, module};
        struct fg_frame caller = {sizeof(struct file) + size - 1, module};
        struct fg_derived_rule rule;
        if (fg_derive_rule(&cache, frame, probe % 2 == 0, &rule))
            require(rule.pc.loads <= FG_MAX_LOADS, "a rule has an offset for each load");
        fg_derive_from_frame_edge(&source, frame.address, EDGE_BUDGET, &rule);
        struct fg_frame_size frame_size = fg_frame_size(&cache, frame, &caller);
        require(frame_size.least <= frame_size.most, "the bounds of a size are in order");
    }
    fg_jit_frame_size(&cache, (struct fg_span){(const char *)data, size});
    fg_map_deinit(&cache);
    fg_target_destroy(target);
    return 0;
}
