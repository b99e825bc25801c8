/* Takes a sample of this very program, and then cuts it, damages it, or puts JIT frames on it. */
#include "support/test.h"

#include <unistd.h>

#include "live.h"

#define JIT_CODE UINT64_C(0x600000000000)

static const enum fg_unwind_method methods[] = {FG_UNWIND_AUTO, FG_UNWIND_LIBUNWIND};

static struct {
    struct fg_target *target;
    struct fg_unwinder *unwinders[3];
    struct fg_sample sample;
    struct fg_frames whole;
    struct fg_frames frames;
    uint64_t return_address; /* of the function that took the sample */
    unsigned char copy[16 << 10];
} world;

static enum fg_unwind_stop unwind(enum fg_unwind_method method, const struct fg_sample *sample)
{
    return fg_unwind(world.unwinders[method], fg_target_process(world.target, getpid()), sample,
                     &world.frames);
}

static __attribute__((noinline)) int take_own_sample(void **state)
{
    (void)state;
    world.target = fg_target_create(NULL, NULL);
    announce_mappings(world.target, getpid());
    struct fg_event jit = {.kind = FG_EVENT_MAP, .pid = getpid()};
    jit.map = (struct fg_map_event){.start = JIT_CODE, .length = 4096, .path = "//anon"};
    fg_target_apply(world.target, &jit);
    for (size_t method = 0; method < FG_COUNT(world.unwinders); method++)
        world.unwinders[method] = fg_unwinder_create(method);

    static ucontext_t context;
    getcontext(&context);
    world.return_address = (uintptr_t)__builtin_return_address(0);
    world.sample =
        take_sample(getpid(), registers_of_context(&context), world.copy, sizeof(world.copy));
    return fg_unwind(world.unwinders[FG_UNWIND_AUTO], fg_target_process(world.target, getpid()),
                     &world.sample, &world.whole) != FG_UNWIND_COMPLETE;
}

static int free_world(void **state)
{
    (void)state;
    for (size_t method = 0; method < FG_COUNT(world.unwinders); method++)
        fg_unwinder_destroy(world.unwinders[method]);
    fg_target_destroy(world.target);
    FG_ARRAY_FREE(&world.whole);
    FG_ARRAY_FREE(&world.frames);
    return 0;
}

TEST(a_copy_cut_anywhere_gives_the_inner_frames_and_says_so)
{
    for (size_t size = 0; size <= world.sample.stack_size; size += 5) {
        /* Of the exact size, so that ASan sees a read past it. */
        FG_AUTO_FREE unsigned char *copy = memcpy(fg_allocate(size, 1), world.copy, size);
        struct fg_sample sample = world.sample;
        sample.stack = copy;
        sample.stack_size = size;
        for (size_t index = 0; index < FG_COUNT(methods); index++) {
            enum fg_unwind_stop stop = unwind(methods[index], &sample);
            assert_true(frames_start_with(&world.whole, &world.frames));
            assert_int_equal(stop, world.frames.count == world.whole.count
                                       ? FG_UNWIND_COMPLETE
                                       : FG_UNWIND_COPY_EXHAUSTED);
        }
    }
}

TEST(a_return_address_that_leads_nowhere_is_corrupt_and_zero_is_no_root)
{
    static const uint64_t values[] = {0, 1, 0x1234, UINT64_MAX};
    uint64_t copy[sizeof(world.copy) / sizeof(uint64_t)];
    struct fg_sample sample = world.sample;
    sample.stack = (unsigned char *)copy;
    for (size_t value = 0; value < FG_COUNT(values); value++) {
        memcpy(copy, world.copy, sizeof(copy));
        for (size_t word = 0; word < FG_COUNT(copy); word++)
            if (copy[word] == world.return_address)
                copy[word] = values[value];
        for (size_t index = 0; index < FG_COUNT(methods); index++) {
            assert_int_equal(unwind(methods[index], &sample), FG_UNWIND_CORRUPT);
            assert_int_equal(world.frames.count, 1);
        }
    }
}

TEST(a_sample_with_too_few_registers_or_of_foreign_code_gives_what_is_known)
{
    struct fg_sample sample = world.sample;
    sample.is_foreign = true;
    assert_int_equal(unwind(FG_UNWIND_AUTO, &sample), FG_UNWIND_NO_INFORMATION);
    assert_int_equal(world.frames.count, 1);

    sample = world.sample;
    sample.registers.known = 1U << FG_PC;
    assert_int_equal(unwind(FG_UNWIND_AUTO, &sample), FG_UNWIND_NO_INFORMATION);
    assert_int_equal(world.frames.count, 1);

    sample.registers.known = 0;
    assert_int_equal(unwind(FG_UNWIND_AUTO, &sample), FG_UNWIND_NO_INFORMATION);
    assert_int_equal(world.frames.count, 0);
}

TEST(the_value_of_a_register_that_is_not_known_is_never_used)
{
    struct fg_sample sample = world.sample;
    sample.registers.known = 1U << FG_PC | 1U << FG_SP;
    for (int name = 0; name < FG_REGISTER_COUNT; name++)
        if (!fg_register_is_known(&sample.registers, name))
            sample.registers.values[name] = 0;
    for (size_t index = 0; index < FG_COUNT(methods); index++) {
        enum fg_unwind_stop stop = unwind(methods[index], &sample);
        assert_true(frames_start_with(&world.whole, &world.frames));
        /* Which of the two depends on whether this test was built with frame pointers. */
        assert_int_equal(stop, world.frames.count == world.whole.count ? FG_UNWIND_COMPLETE
                                                                       : FG_UNWIND_NO_INFORMATION);
    }
}

/* The sample, as if it had called two JIT functions. Their frames are the first four words. */
static struct fg_sample with_jit_frames(uint64_t *words)
{
    struct fg_sample sample = world.sample;
    uint64_t start = sample.registers.values[FG_SP] - 4 * sizeof(*words);
    words[0] = start + 2 * sizeof(*words);
    words[1] = JIT_CODE + 0x21;
    words[2] = sample.registers.values[FG_FP];
    words[3] = sample.registers.values[FG_PC];
    memcpy(words + 4, sample.stack, sample.stack_size);
    sample.stack = (unsigned char *)words;
    sample.stack_size += 4 * sizeof(*words);
    fg_register_set(&sample.registers, FG_SP, start);
    fg_register_set(&sample.registers, FG_FP, start);
    fg_register_set(&sample.registers, FG_PC, JIT_CODE + 0x10);
    return sample;
}

TEST(code_without_cfi_is_unwound_with_its_frame_pointer)
{
    uint64_t words[4 + sizeof(world.copy) / sizeof(uint64_t)];
    struct fg_sample sample = with_jit_frames(words);
    unwind(FG_UNWIND_AUTO, &sample);
    assert_true(world.frames.count >= 3);
    assert_null(world.frames.items[1].module);
    assert_int_equal(world.frames.items[0].address, JIT_CODE + 0x10);
    assert_int_equal(world.frames.items[1].address, JIT_CODE + 0x20);
    assert_ptr_equal(world.frames.items[2].module, world.whole.items[0].module);
    assert_int_equal(world.frames.items[2].address, world.whole.items[0].address - 1);
}

/* Has a function at 0x40, and HotSpot's return barrier at 0x100. */
static size_t read_jit_code(void *context, pid_t tid, uint64_t address, void *bytes, size_t size)
{
    (void)context;
    (void)tid;
    /* clang-format off */
    static const unsigned char code[4096] = {
        [0x40] = 0x55, 0x48, 0x89, 0xe5, 0x5d, 0xc3,
        [0x100] = 0x49, 0x8b, 0xa7, 0x10, 0x06, 0x00, 0x00, 0x50,
    };
    /* clang-format on */
    size_t offset = FG_MIN(address - JIT_CODE, sizeof(code));
    size = FG_MIN(size, sizeof(code) - offset);
    memcpy(bytes, code + offset, size);
    return size;
}

TEST(generated_code_that_has_no_frame_yet_keeps_its_caller)
{
    /* Just called by the first JIT function, and then after push %rbp. */
    uint64_t words[6 + sizeof(world.copy) / sizeof(uint64_t)];
    struct fg_sample whole = with_jit_frames(words + 2);
    words[0] = whole.registers.values[FG_FP];
    words[1] = JIT_CODE + 0x11;
    for (size_t pushed = 1; pushed <= 2; pushed++) {
        struct fg_sample sample = whole;
        sample.stack -= pushed * sizeof(*words);
        sample.stack_size += pushed * sizeof(*words);
        sample.registers.values[FG_SP] -= pushed * sizeof(*words);
        sample.registers.values[FG_PC] = JIT_CODE + 0x40 + pushed - 1;
        /* Without the code, the return address on top might be a stale one. */
        assert_int_equal(unwind(FG_UNWIND_AUTO, &sample), FG_UNWIND_NO_INFORMATION);
        assert_int_equal(world.frames.count, 1);

        fg_unwinder_set_reader(world.unwinders[FG_UNWIND_AUTO], read_jit_code, NULL);
        unwind(FG_UNWIND_AUTO, &sample);
        fg_unwinder_set_reader(world.unwinders[FG_UNWIND_AUTO], NULL, NULL);
        assert_true(world.frames.count >= 4);
        assert_int_equal(world.frames.items[1].address, JIT_CODE + 0x10);
        assert_int_equal(world.frames.items[2].address, JIT_CODE + 0x20);
    }
}

TEST(a_large_prologue_whose_code_cannot_be_read_skips_no_caller)
{
    /* The first JIT function has called code that took seven words before it set up its frame. */
    uint64_t words[12 + sizeof(world.copy) / sizeof(uint64_t)] = {[7] = JIT_CODE + 0x11};
    struct fg_sample sample = with_jit_frames(words + 8);
    sample.stack -= 8 * sizeof(*words);
    sample.stack_size += 8 * sizeof(*words);
    sample.registers.values[FG_SP] -= 8 * sizeof(*words);
    sample.registers.values[FG_PC] = JIT_CODE + 0x80;
    fg_unwinder_trust_jit_frame_pointers(world.unwinders[FG_UNWIND_AUTO], true);
    enum fg_unwind_stop stop = unwind(FG_UNWIND_AUTO, &sample);
    fg_unwinder_trust_jit_frame_pointers(world.unwinders[FG_UNWIND_AUTO], false);
    assert_int_equal(stop, FG_UNWIND_NO_INFORMATION);
    assert_int_equal(world.frames.count, 1);
}

TEST(a_virtual_thread_whose_callers_are_on_the_heap_is_truncated)
{
    uint64_t words[4 + sizeof(world.copy) / sizeof(uint64_t)];
    struct fg_sample sample = with_jit_frames(words);
    words[1] = JIT_CODE + 0x100;
    fg_unwinder_set_reader(world.unwinders[FG_UNWIND_AUTO], read_jit_code, NULL);
    enum fg_unwind_stop stop = unwind(FG_UNWIND_AUTO, &sample);
    fg_unwinder_set_reader(world.unwinders[FG_UNWIND_AUTO], NULL, NULL);
    assert_int_equal(stop, FG_UNWIND_OTHER_STACK);
    assert_int_equal(world.frames.count, 2);
}

TEST(a_chain_that_ends_in_zero_or_has_a_cycle_has_no_root)
{
    uint64_t words[4 + sizeof(world.copy) / sizeof(uint64_t)];
    struct fg_sample sample = with_jit_frames(words);
    const uint64_t links[] = {0, sample.registers.values[FG_FP]};
    for (size_t link = 0; link < FG_COUNT(links); link++) {
        words[0] = links[link];
        for (size_t method = 0; method < FG_COUNT(world.unwinders); method++) {
            assert_int_equal(unwind(method, &sample), FG_UNWIND_NO_INFORMATION);
            assert_int_equal(world.frames.count, 2);
        }
    }
}

static __attribute__((noinline)) uint64_t address_in_caller(volatile char *room)
{
    *room = 0;
    return (uintptr_t)__builtin_return_address(0);
}

TEST(a_search_for_a_caller_ends_at_the_top_of_the_address_space)
{
    /* So that this frame has no fixed size, and its caller has to be searched for. */
    volatile size_t size = 64;
    uint64_t pc = address_in_caller(__builtin_alloca(size));
    static const unsigned char zeros[sizeof(uint64_t)];
    struct fg_sample sample = {.stack = zeros, .stack_size = sizeof(zeros)};
    fg_register_set(&sample.registers, FG_PC, pc);
    fg_register_set(&sample.registers, FG_SP, UINT64_MAX);
    assert_int_not_equal(unwind(FG_UNWIND_AUTO, &sample), FG_UNWIND_COMPLETE);
    assert_int_equal(world.frames.count, 1);
}

TEST(a_search_for_a_caller_refuses_generated_code_that_was_not_called)
{
    volatile size_t size = 64;
    uint64_t pc = address_in_caller(__builtin_alloca(size));
    uint64_t start = world.sample.registers.values[FG_SP];
    /* Frames of generated code, wherever the search starts, under a call of something else. */
    static uint64_t words[512];
    size_t last = FG_COUNT(words) - 2;
    for (size_t index = 0; index < last; index += 2) {
        words[index] = start + last * sizeof(*words);
        words[index + 1] = JIT_CODE + 0x11;
    }
    words[last] = start + 2 * sizeof(words);
    words[last + 1] = pc;
    struct fg_sample sample = {.stack = (unsigned char *)words, .stack_size = sizeof(words)};
    fg_register_set(&sample.registers, FG_PC, pc);
    fg_register_set(&sample.registers, FG_SP, start);
    assert_int_not_equal(unwind(FG_UNWIND_AUTO, &sample), FG_UNWIND_COMPLETE);
    assert_int_equal(world.frames.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_cut_anywhere_gives_the_inner_frames_and_says_so),
        cmocka_unit_test(a_return_address_that_leads_nowhere_is_corrupt_and_zero_is_no_root),
        cmocka_unit_test(a_sample_with_too_few_registers_or_of_foreign_code_gives_what_is_known),
        cmocka_unit_test(the_value_of_a_register_that_is_not_known_is_never_used),
        cmocka_unit_test(code_without_cfi_is_unwound_with_its_frame_pointer),
        cmocka_unit_test(generated_code_that_has_no_frame_yet_keeps_its_caller),
        cmocka_unit_test(a_large_prologue_whose_code_cannot_be_read_skips_no_caller),
        cmocka_unit_test(a_virtual_thread_whose_callers_are_on_the_heap_is_truncated),
        cmocka_unit_test(a_chain_that_ends_in_zero_or_has_a_cycle_has_no_root),
        cmocka_unit_test(a_search_for_a_caller_ends_at_the_top_of_the_address_space),
        cmocka_unit_test(a_search_for_a_caller_refuses_generated_code_that_was_not_called),
    };
    return cmocka_run_group_tests(tests, take_own_sample, free_world);
}
