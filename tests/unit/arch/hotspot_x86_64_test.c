/* The callers of HotSpot's generated code, at each instruction of fixed bytes. */
#include "fg/arch/hotspot.h"

#include "fg/base/memory.h"
#include "support/test.h"

#define BYTES(text) ((struct fg_span){text, sizeof(text) - 1})

#define CODE 0x1000
#define CALLER_PC 0x5555
#define CALLER_FP 0x6666
#define CALLER_SP 0x7100 /* the return address is just below it */

struct place {
    size_t offset;  /* in the code */
    size_t depth;   /* of the stack pointer, below the return address */
    bool has_saved; /* the caller's frame pointer is on the stack, and not in its register */
};

static struct fg_code_view read_code(void *context, uint64_t address)
{
    const struct fg_span *code = context;
    size_t offset = FG_MIN(address - CODE, code->length);
    return (struct fg_code_view){code->bytes + offset, address, offset, code->length - offset};
}

static bool is_safepoint(void *context, uint64_t address)
{
    (void)context, (void)address;
    return false;
}

static struct fg_hotspot_callers callers_at(enum fg_hotspot_code_kind kind, uint64_t frame_size,
                                            struct fg_span bytes, struct place place)
{
    uint64_t words[16] = {0};
    size_t top = place.depth / FG_WORD;
    words[top] = CALLER_PC;
    if (place.has_saved)
        words[top - 1] = CALLER_FP;
    uint64_t sp = CALLER_SP - FG_WORD - place.depth;
    struct fg_stack_memory stack = {(const void *)words, sp, sizeof(words)};
    struct fg_registers registers = {0};
    fg_register_set(&registers, FG_PC, CODE + place.offset);
    fg_register_set(&registers, FG_SP, sp);
    fg_register_set(&registers, FG_FP, place.has_saved ? 1 : CALLER_FP);
    struct fg_hotspot_code code = {kind, CODE,      CODE + bytes.length, frame_size,
                                   400,  read_code, is_safepoint,        &bytes};
    struct fg_hotspot_callers callers;
    fg_find_hotspot_callers(&code, &stack, &registers, &callers);
    return callers;
}

static void assert_finds_caller(enum fg_hotspot_code_kind kind, uint64_t frame_size,
                                struct fg_span bytes, const struct place *places, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        struct fg_hotspot_callers callers = callers_at(kind, frame_size, bytes, places[index]);
        assert_true(callers.count > 0);
        assert_int_equal(callers.items[0].values[FG_PC], CALLER_PC);
        assert_int_equal(callers.items[0].values[FG_SP], CALLER_SP);
        assert_int_equal(callers.items[0].values[FG_FP], CALLER_FP);
    }
}

TEST(a_compiled_method_has_its_caller_in_its_prologue_and_epilogue)
{
    struct fg_span code = BYTES("\x89\x84\x24\x00\xc0\xfe\xff" /* the probe of the stack */
                                "\x55\x48\x83\xec\x20"         /* push rbp; sub rsp */
                                "\x50\x58"                     /* push rax; pop rax */
                                "\x48\x83\xc4\x20\x5d\xc3");   /* add rsp; pop rbp; ret */
    const struct place places[] = {{0, 0},         {7, 0},         {8, 8, true},  {12, 40, true},
                                   {13, 48, true}, {14, 40, true}, {18, 8, true}, {19, 0}};
    assert_finds_caller(FG_HOTSPOT_COMPILED, 48, code, places, FG_COUNT(places));
}

TEST(a_method_that_never_returns_has_its_caller_by_its_size)
{
    struct fg_span code = BYTES("\x48\x83\xec\x18\x48\x89\x6c\x24\x10" /* sub rsp; save rbp */
                                "\x48\xff\xc5\xeb\xfb");               /* inc rbp, for ever */
    const struct place places[] = {{0, 0}, {4, 24}, {9, 24, true}, {12, 24, true}};
    assert_finds_caller(FG_HOTSPOT_COMPILED, 32, code, places, FG_COUNT(places));
}

TEST(a_jump_out_of_a_method_has_a_frame_only_if_the_stack_is_aligned)
{
    const struct place places[] = {{0, 0}, {0, 24, true}};
    assert_finds_caller(FG_HOTSPOT_COMPILED, 32, BYTES("\xe9\0\0\1\0"), places, FG_COUNT(places));
}

TEST(an_adapter_that_moves_the_return_address_gives_the_callers_stack_pointer)
{
    struct fg_span code = BYTES("\x58\x49\x89\xe5"                 /* pop rax; mov r13, rsp */
                                "\x48\x83\xec\x20\x48\x89\x04\x24" /* sub rsp; mov [rsp], rax */
                                "\xff\xe1");                       /* jmp rcx */
    assert_finds_caller(FG_HOTSPOT_ADAPTER, 0, code, &(struct place){0, 0}, 1);
}

TEST(a_loop_in_a_stub_is_left)
{
    struct fg_span code = BYTES("\x48\xff\xc9\x74\x02\xeb\xf9\x5d\xc3");
    assert_finds_caller(FG_HOTSPOT_STUB, 0, code, &(struct place){0, 8, true}, 1);
}

TEST(a_word_on_top_of_an_aligned_stack_is_no_return_address)
{
    assert_int_equal(callers_at(FG_HOTSPOT_STUB, 0, BYTES("\x59\xff\xe1"), (struct place){0}).count,
                     0);
}

TEST(a_poll_is_recognised_with_any_register)
{
    assert_true(fg_is_hotspot_poll((struct fg_code_view){"\x41\x85\x02", .after = 3}));
    assert_true(fg_is_hotspot_poll((struct fg_code_view){"\x85\x07", .after = 2}));
    assert_false(fg_is_hotspot_poll((struct fg_code_view){"\x85\xc0", .after = 2}));
    assert_false(fg_is_hotspot_poll((struct fg_code_view){"\x41\x85", .after = 2}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compiled_method_has_its_caller_in_its_prologue_and_epilogue),
        cmocka_unit_test(a_method_that_never_returns_has_its_caller_by_its_size),
        cmocka_unit_test(a_jump_out_of_a_method_has_a_frame_only_if_the_stack_is_aligned),
        cmocka_unit_test(an_adapter_that_moves_the_return_address_gives_the_callers_stack_pointer),
        cmocka_unit_test(a_loop_in_a_stub_is_left),
        cmocka_unit_test(a_word_on_top_of_an_aligned_stack_is_no_return_address),
        cmocka_unit_test(a_poll_is_recognised_with_any_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
