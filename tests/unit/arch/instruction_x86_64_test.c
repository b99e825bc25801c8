/* The decoder, and the code that is recognised with it, on fixed bytes. */
#include "support/test.h"

#include "fg/arch/known_code.h"
#include "fg/base/memory.h"

#define ADDRESS 0x1000

/* The position between two string literals. */
#define CODE(before, after)                                                                  \
    ((struct fg_code_view){&(before after)[sizeof(before) - 1], ADDRESS, sizeof(before) - 1, \
                           sizeof(after) - 1})

static struct fg_instruction decode(struct fg_code_view code, enum fg_operation operation)
{
    struct fg_instruction instruction;
    assert_true(fg_decode_next(&code, &instruction));
    assert_int_equal(instruction.operation, operation);
    assert_int_equal(code.after, 0);
    return instruction;
}

/* The bytes from the stack pointer to the return address, or -1. */
static int frame_size(struct fg_code_view pc)
{
    struct fg_frame_edge edge;
    return fg_jit_frame_edge(pc, &edge) ? edge.rule.offset - FG_WORD : -1;
}

TEST(instructions_are_described_by_their_effect)
{
    decode(CODE("", "\x48\x89\xe5"), FG_OP_SET_FP);
    decode(CODE("", "\x48\x8b\xec"), FG_OP_SET_FP);
    decode(CODE("", "\x48\x83\xe4\xf0"), FG_OP_WRITE_SP);
    decode(CODE("", "\x48\x8d\x65\xd8"), FG_OP_RESTORE_SP);
    decode(CODE("", "\x48\x83\x0c\x24\x00"), FG_OP_PROBE_STACK);
    decode(CODE("", "\xf3\xc3"), FG_OP_RETURN);
    decode(CODE("", "\x3e\xff\xe0"), FG_OP_JUMP_INDIRECT);
    assert_int_equal(decode(CODE("", "\x48\x83\xec\x18"), FG_OP_ADJUST_SP).stack_change, -24);
    assert_int_equal(decode(CODE("", "\x48\x83\xc4\x80"), FG_OP_ADJUST_SP).stack_change, -128);
    assert_int_equal(decode(CODE("", "\x48\x83\xec\x80"), FG_OP_ADJUST_SP).stack_change, 128);
    assert_int_equal(decode(CODE("", "\x48\x8d\x64\x24\xf8"), FG_OP_ADJUST_SP).stack_change, -8);
    assert_int_equal(decode(CODE("", "\x74\xf0"), FG_OP_BRANCH).value, ADDRESS - 14);
    assert_int_equal(decode(CODE("", "\xf2\xff\x25\x10\0\0\0"), FG_OP_JUMP_SLOT).value,
                     ADDRESS + 23);
}

TEST(vector_instructions_have_a_length_and_may_write_a_general_register)
{
    /* vzeroupper; vpshldd $3, 0x100(%rsp,%rax), %zmm1, %zmm0; vmovq 0x10(%rip), %xmm3 */
    assert_int_equal(decode(CODE("", "\xc5\xf8\x77"), FG_OP_OTHER).written, 0);
    assert_int_equal(decode(CODE("", "\x62\xf3\x75\x48\x71\x44\x04\x04\x03"), FG_OP_OTHER).written,
                     0);
    assert_int_equal(decode(CODE("", "\xc5\xfa\x7e\x1d\x10\0\0\0"), FG_OP_OTHER).written, 0);
    /* vmovq %xmm0, %rbp; kmovd %k1, %r12d */
    assert_int_equal(decode(CODE("", "\xc4\xe1\xf9\x7e\xc5"), FG_OP_OTHER).written, 1 << FG_RBP);
    assert_int_equal(decode(CODE("", "\xc5\x7b\x93\xe1"), FG_OP_OTHER).written, 1 << FG_R12);
}

TEST(a_cached_instruction_takes_its_target_from_its_own_address_and_bytes)
{
    struct fg_code_view code = CODE("", "\xe8\xf0\xff\xff\xff");
    assert_int_equal(decode(code, FG_OP_CALL).value, ADDRESS - 11);
    code.address *= 2;
    assert_int_equal(decode(code, FG_OP_CALL).value, 2 * ADDRESS - 11);
    assert_int_equal(decode(CODE("", "\xe8\xf0\xff\xff\x00"), FG_OP_CALL).value,
                     ADDRESS + 0xfffff5);
}

TEST(calls_are_found_before_a_return_address)
{
    assert_true(fg_code_follows(CODE("\xe8\0\0\0\0", ""), FG_OP_CALL));
    assert_true(fg_code_follows(CODE("\x41\xff\xd1", ""), FG_OP_CALL_INDIRECT));
    assert_true(fg_code_follows(CODE("\xff\x14\xc8", ""), FG_OP_CALL_INDIRECT));
    assert_true(fg_code_follows(CODE("\xff\x14\xc5\0\x10\0\0", ""), FG_OP_CALL_INDIRECT));
    assert_false(fg_code_follows(CODE("\xff\x15", "\0\0\0\0"), FG_OP_CALL_INDIRECT));

    struct fg_code_view code = CODE("", "\xe8\xe8\x0a\0\0\0");
    assert_true(fg_skip_past_call(&code, ADDRESS + 16));
    assert_int_equal(code.after, 0);
}

TEST(each_instruction_of_a_jit_prologue_or_epilogue_gives_the_return_address)
{
    assert_int_equal(frame_size(CODE("", "\x89\x84\x24\0\xc0\xfe\xff\x55")), 0);
    assert_int_equal(frame_size(CODE("", "\x55\x48\x89\xe5")), 0);
    assert_int_equal(frame_size(CODE("\x55", "\x48\x8b\xec")), 8);
    assert_int_equal(frame_size(CODE("\x55\x48\x8b\xec", "\x48\x83\xec\x20")), -1);

#define ALLOCATE "\x48\x81\xec\x18\0\0\0"
#define SAVE "\x48\x89\x6c\x24\x10"
    assert_int_equal(frame_size(CODE("", ALLOCATE SAVE)), 0);
    assert_int_equal(frame_size(CODE(ALLOCATE, SAVE)), 24);
    assert_int_equal(frame_size(CODE(ALLOCATE SAVE, "\x48\x8b\xec\x48\x83\xc5\x10")), 24);
    assert_int_equal(frame_size(CODE(ALLOCATE SAVE "\x48\x8b\xec", "\x48\x83\xc5\x10")), 24);
    assert_int_equal(frame_size(CODE(ALLOCATE, "\x48\x89\x6c\x24\x08")), -1);

    assert_int_equal(frame_size(CODE("\x5d", "\x49\x3b\xa7\x40\x03\0\0\x0f\x87\x01\0\0\0")), 0);
    assert_int_equal(frame_size(CODE("\x5d\x49\x3b\xa7\x40\x03\0\0", "\x0f\x87\x01\0\0\0")), 0);
    assert_int_equal(frame_size(CODE("\x90\x49\x3b\xa7\x40\x03\0\0", "\x0f\x87\x01\0\0\0")), -1);

    assert_int_equal(frame_size(CODE("\x48\x83\xc4\x30\x5d", "\xe9\0\x10\0\0")), 0);
    assert_int_equal(frame_size(CODE("\x90\x90\x8b\x43\x5d", "\xe9\0\x10\0\0")), -1);

#define LOAD_BYTECODE "\x49\xbc\x69\x88\xe1\x81\x99\x1f\0\0"
    assert_int_equal(frame_size(CODE("", "\xbb\x18\0\0\0" LOAD_BYTECODE "\xe8")), 0);
    assert_int_equal(frame_size(CODE("\x33\xdb" LOAD_BYTECODE, "\xe8\0\0\0\0")), 0);
    assert_int_equal(frame_size(CODE("\x33\xdb" LOAD_BYTECODE "\xe8\0\0\0\0", "\x90")), -1);

    struct fg_frame_edge edge;
    assert_true(fg_jit_frame_edge(CODE("\x41\x5a", "\x48\x8d\x24\xcc\x41\x52\xc3"), &edge));
    assert_int_equal(edge.return_register, FG_R10);
}

TEST(any_bytes_are_decoded_within_their_bounds)
{
    unsigned seed = 1;
    for (size_t round = 0; round < 20000; round++) {
        /* Of the exact size, so that ASan sees a read past it. */
        size_t size = round % 24;
        FG_AUTO_FREE char *bytes = fg_allocate(size, 1);
        for (size_t index = 0; index < size; index++)
            bytes[index] = (char)rand_r(&seed);
        struct fg_code_view code = {bytes, ADDRESS, .after = size};
        for (struct fg_instruction next; fg_decode_next(&code, &next);) {
            assert_in_range(next.length, 1, code.before);
            assert_in_range(code.before, 1, size);
            frame_size(code);
            fg_identify_libc_code(code);
            fg_code_follows(code, FG_OP_CALL_INDIRECT);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_are_described_by_their_effect),
        cmocka_unit_test(vector_instructions_have_a_length_and_may_write_a_general_register),
        cmocka_unit_test(a_cached_instruction_takes_its_target_from_its_own_address_and_bytes),
        cmocka_unit_test(calls_are_found_before_a_return_address),
        cmocka_unit_test(each_instruction_of_a_jit_prologue_or_epilogue_gives_the_return_address),
        cmocka_unit_test(any_bytes_are_decoded_within_their_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
