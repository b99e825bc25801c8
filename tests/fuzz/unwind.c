/* The unwinder, over this program's own mappings. Each word of the registers and the stack is a tag
 * and a value, so that addresses in code and in the stack are easy to come by. The input also
 * stands for generated code. */
#include <unistd.h>

#include "fg/unwind/unwind.h"
#include "support/fuzz.h"
#include "unwind/live.h"

#define STACK UINT64_C(0x7ff000000000)
#define JIT_CODE UINT64_C(0x600000000000)
#define WORD sizeof(uint64_t)

static struct fg_target *target;
static struct fg_unwinder *unwinders[FG_UNWIND_LIBUNWIND + 1];

static struct fg_span generated_code;

static size_t read_memory(void *context, pid_t tid, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    (void)tid;
    uint64_t offset = address - JIT_CODE;
    if (offset >= generated_code.length)
        return 0;
    size = FG_MIN(size, generated_code.length - offset);
    memcpy(bytes, generated_code.bytes + offset, size);
    return size;
}

static void set_up(void)
{
    target = fg_target_create(NULL, NULL);
    announce_mappings(target, getpid());
    struct fg_event jit = {.kind = FG_EVENT_MAP, .pid = getpid()};
    jit.map = (struct fg_map_event){.start = JIT_CODE, .length = 4096, .path = "//anon"};
    fg_target_apply(target, &jit);
    for (size_t method = 0; method < FG_COUNT(unwinders); method++) {
        unwinders[method] = fg_unwinder_create(method);
        fg_unwinder_set_reader(unwinders[method], read_memory, NULL);
    }
}

static uint64_t take_word(struct fg_process *process, struct fg_span *rest)
{
    uint8_t tag = take_byte(rest) % 8;
    uint64_t value;
    take_bytes(rest, &value, sizeof(value));
    const uint64_t code[] = {(uintptr_t)set_up, (uintptr_t)getpid, JIT_CODE};
    if (tag < FG_COUNT(code)) {
        const struct fg_mapping *mapping = fg_process_mapping(process, code[tag]);
        require(mapping, "this program's code is mapped");
        return mapping->start + value % (mapping->end - mapping->start);
    }
    return tag < 6 ? STACK + value % 256 * WORD : value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!target)
        set_up();
    struct fg_process *process = fg_target_process(target, getpid());
    struct fg_span rest = {(const char *)data, size};
    struct fg_unwinder *unwinder = unwinders[take_byte(&rest) % FG_COUNT(unwinders)];
    uint8_t choices = take_byte(&rest);
    fg_unwinder_trust_jit_frame_pointers(unwinder, choices & 8);
    struct fg_sample sample = {0};
    fg_register_set(&sample.registers, FG_PC, take_word(process, &rest));
    fg_register_set(&sample.registers, FG_SP, choices & 1 ? take_word(process, &rest) : STACK);
    if (!(choices & 2))
        fg_register_set(&sample.registers, FG_FP, take_word(process, &rest));

    size_t count = rest.length / (1 + WORD);
    FG_AUTO_FREE uint64_t *words = fg_allocate(count, WORD);
    for (size_t index = 0; index < count; index++)
        words[index] = take_word(process, &rest);
    sample.stack = (const unsigned char *)words;
    sample.stack_size = count * WORD;
    if (choices & 4)
        sample.chain = (struct fg_chain){STACK + count * WORD, words, count};

    generated_code = (struct fg_span){(const char *)data, size};
    struct fg_frames frames = {0};
    fg_unwind(unwinder, process, &sample, &frames);
    FG_ARRAY_FREE(&frames);
    return 0;
}
