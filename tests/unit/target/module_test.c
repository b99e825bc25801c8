#include "support/test.h"

#include "fg/elf/cfi.h"
#include "fg/target/target.h"
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/event/mapped_file.h"

#define START UINT64_C(0x7f0000000000)

static void shell(const char *commands)
{
    FG_AUTO_FREE char *line = fg_format("set -e; cd '%s'; %s", scratch_path(""), commands);
    assert_int_equal(system(line), 0);
}

static int build_programs(void **state)
{
    shell("echo 'const char padding[1 << 20] = {1}; int main(void) { return N; }' >a.c;"
          "gcc -g -DN=1 -o one a.c; gcc -g -DN=2 -o two a.c;"
          "gcc -g -DN=3 -Wl,--build-id=none -o bare a.c");
    *state = fg_target_create(NULL, NULL);
    return 0;
}

static int destroy(void **state)
{
    fg_target_destroy(*state);
    return 0;
}

/* The event that the kernel would give if the file were mapped now. */
static struct fg_event event_for(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (struct fg_event){
        .kind = FG_EVENT_MAP,
        .time = fg_now(),
        .pid = getpid(),
        .map = {START, 4096, 0, status.st_dev, status.st_ino, 0, path},
    };
}

static struct fg_module *module_of(struct fg_target *target, struct fg_event event)
{
    fg_target_apply(target, &event);
    return fg_process_mapping(fg_target_process(target, event.pid), START)->module;
}

static struct fg_module *module_at(struct fg_target *target, const char *name)
{
    return module_of(target, event_for(scratch_path(name)));
}

TEST(one_file_is_one_module_and_holds_no_descriptor)
{
    int lowest_free = dup(0);
    close(lowest_free);
    struct fg_module *module = module_at(*state, "one");
    assert_non_null(fg_module_dwarf(module));
    assert_ptr_equal(module_at(*state, "one"), module);
    assert_ptr_not_equal(module_at(*state, "two"), module);
    assert_int_equal(fcntl(lowest_free, F_GETFD), -1);
}

TEST(a_file_that_has_taken_the_path_is_not_used_even_if_it_is_a_fifo)
{
    static const char *const replacements[] = {"cp two moved", "mkfifo moved"};
    for (size_t index = 0; index < FG_COUNT(replacements); index++) {
        shell("rm -f moved; cp one moved");
        struct fg_event event = event_for(scratch_path("moved"));
        shell("mv moved away");
        shell(replacements[index]);
        struct fg_module *module = module_of(*state, event);
        assert_null(fg_module_elf(module));
        assert_contains(fg_module_problem(module), "replaced");
    }
}

TEST(a_file_rewritten_in_place_is_a_new_module_and_not_that_of_earlier_events)
{
    shell("cp one rewritten");
    struct fg_event early = event_for(scratch_path("rewritten"));
    struct fg_module *first = module_of(*state, early);
    /* File times move by the tick. */
    shell("sleep 0.03; cat two >rewritten");
    assert_null(fg_module_elf(module_of(*state, early)));
    struct fg_module *second = module_at(*state, "rewritten");
    assert_ptr_not_equal(second, first);
    assert_true(fg_span_equals(fg_image_build_id(fg_module_image(second)),
                               fg_image_build_id(fg_module_image(module_at(*state, "two")))));
}

TEST(a_deleted_program_is_reached_through_its_process)
{
    struct fg_event event = event_for("/proc/self/exe");
    event.map.path = "/no/such/program (deleted)";
    struct fg_module *module = module_of(*state, event);
    assert_non_null(fg_module_elf(module));
    assert_string_equal(fg_module_path(module), "/no/such/program");
}

TEST(a_pinned_file_outlasts_its_name_and_is_closed_with_its_last_event)
{
    shell("cp one brief");
    int lowest_free = dup(0);
    close(lowest_free);
    struct fg_pins *pins = fg_pins_create();
    struct fg_event event = event_for(scratch_path("brief"));
    struct fg_pin *first = fg_pins_take(pins, &event);
    shell("rm brief");
    event.map.pin = fg_pins_take(pins, &event);
    assert_ptr_equal(event.map.pin, first);
    fg_pins_release(pins, first);
    assert_non_null(fg_module_elf(module_of(*state, event)));
    fg_pins_release(pins, event.map.pin);
    assert_int_equal(fcntl(lowest_free, F_GETFD), -1);
    fg_pins_destroy(pins);
}

TEST(a_file_cut_short_after_it_was_opened_reads_as_zeros)
{
    /* Made here, since cmocka sets its own SIGBUS handler for each test. */
    struct fg_target *target = fg_target_create(NULL, NULL);
    shell("cp one cut");
    struct fg_module *module = module_at(target, "cut");
    GElf_Shdr text;
    assert_non_null(gelf_getshdr(fg_elf_section(fg_module_elf(module), ".text"), &text));
    const volatile char *code = fg_module_bytes(module, text.sh_addr).bytes;
    assert_int_not_equal(*code, 0);
    shell(": >cut");
    assert_int_equal(*code, 0);
    fg_target_destroy(target);
}

TEST(a_file_that_is_not_elf_says_so_and_shared_memory_is_anonymous)
{
    struct fg_event event = event_for(scratch_path("a.c"));
    struct fg_module *module = module_of(*state, event);
    uint64_t start;
    assert_contains(fg_module_problem(module), "not ELF");
    assert_false(fg_module_function_start(module, 0, &start));
    assert_null(fg_module_dwarf(module));
    assert_null(fg_module_debug_elf(module));

    event.map.path = "/memfd:jit (deleted)";
    assert_null(module_of(*state, event));
}

TEST(a_function_start_is_found_from_any_address_in_it)
{
    struct fg_module *module = module_at(*state, "one");
    GElf_Ehdr header;
    uint64_t start = 0;
    assert_non_null(gelf_getehdr(fg_module_elf(module), &header));
    assert_true(fg_module_function_start(module, header.e_entry + 9, &start));
    assert_int_equal(start, header.e_entry);
    assert_false(fg_module_function_start(module, 1, &start));
    assert_false(fg_module_function_start(module, 1 << 19, &start));
}

TEST(a_debug_link_is_followed_only_to_the_file_that_matches)
{
    /* The first is checked by build id, and the second by checksum. */
    static const char *const programs[] = {"one", "bare"};
    for (size_t index = 0; index < FG_COUNT(programs); index++) {
        FG_AUTO_FREE char *commands =
            fg_format("rm -f good bad; mkdir -p .debug; objcopy --only-keep-debug %s .debug/info;"
                      "objcopy -S --add-gnu-debuglink=.debug/info %s good; cp good bad",
                      programs[index], programs[index]);
        shell(commands);
        assert_non_null(fg_module_dwarf(module_at(*state, "good")));
        shell("rm .debug/info; objcopy --only-keep-debug two .debug/info");
        assert_null(fg_module_debug_elf(module_at(*state, "bad")));
    }
}

TEST(a_damaged_file_never_gives_an_entry_that_misses_the_address)
{
    shell("echo 'int main(void) { return 0; }' | gcc -s -o small -xc -");
    unsigned char original[32 << 10];
    int descriptor = open(scratch_path("small"), O_RDONLY);
    ssize_t size = read(descriptor, original, sizeof(original));
    close(descriptor);
    assert_in_range(size, 1, sizeof(original));

    size_t found = 0;
    for (unsigned seed = 0; seed < 200; seed++) {
        char bytes[sizeof(original)];
        memcpy(bytes, original, (size_t)size);
        unsigned random = seed;
        for (int count = 0; count < 100; count++)
            bytes[rand_r(&random) % size] = (char)rand_r(&random);
        FG_AUTO_FREE char *name = fg_format("damaged%u", seed);
        scratch_file(name, (struct fg_span){bytes, (size_t)size - seed % 2 * seed * 20});

        struct fg_module *module = module_at(*state, name);
        struct fg_unwind_entry entry;
        fg_module_debug_program(module, 0, &(struct fg_frame_program){0});
        for (uint64_t address = 0; address < (uint64_t)size; address += 16) {
            if (fg_module_unwind_entry(module, address, &entry)) {
                assert_in_range(address, entry.start, entry.end - 1);
                found++;
            }
        }
    }
    assert_true(found > 0);
}

/* Whether libdw is given the entry that a function has if `directives` describe it. */
static bool is_excerpted(struct fg_target *target, const char *section, const char *directives)
{
    static unsigned count;
    FG_AUTO_FREE char *name = fg_format("described%u", count++);
    FG_AUTO_FREE char *commands =
        fg_format("printf '.cfi_sections %s\\n.globl _start\\n_start: .cfi_startproc\\n%s\\n"
                  "ret\\n.cfi_endproc\\n' | gcc -g -nostdlib -o %s -xassembler -",
                  section, directives, name);
    shell(commands);
    struct fg_module *module = module_at(target, name);
    GElf_Ehdr header;
    assert_non_null(gelf_getehdr(fg_module_elf(module), &header));

    struct fg_unwind_entry entry;
    struct fg_frame_program program;
    assert_true(fg_module_unwind_entry(module, header.e_entry, &entry)
                    ? fg_module_eh_program(module, &entry, &program)
                    : fg_module_debug_program(module, header.e_entry, &program));
    struct fg_libdw_cfi cfi;
    Dwarf_CFI *tables = fg_libdw_cfi_init(&cfi, module, &program);
    Dwarf_Frame *state = NULL;
    if (tables)
        assert_int_equal(dwarf_cfi_addrframe(tables, header.e_entry, &state), 0);
    free(state);
    fg_libdw_cfi_deinit(&cfi);
    return tables != NULL;
}

TEST(libdw_is_not_given_an_entry_that_would_take_it_gigabytes)
{
    static const char *const sections[] = {".eh_frame", ".debug_frame"};
    for (size_t index = 0; index < FG_COUNT(sections); index++) {
        const char *section = sections[index];
        assert_true(is_excerpted(*state, section, ".cfi_undefined 100"));
        assert_false(is_excerpted(*state, section, ".cfi_undefined 100000000"));
        assert_false(is_excerpted(*state, section, "nop; .cfi_offset 100000000, -8"));
        assert_true(is_excerpted(*state, section,
                                 ".rept 1000; .cfi_remember_state; .cfi_restore_state; .endr"));
        assert_false(is_excerpted(*state, section, ".rept 1000; .cfi_remember_state; .endr"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_file_is_one_module_and_holds_no_descriptor),
        cmocka_unit_test(a_file_that_has_taken_the_path_is_not_used_even_if_it_is_a_fifo),
        cmocka_unit_test(a_file_rewritten_in_place_is_a_new_module_and_not_that_of_earlier_events),
        cmocka_unit_test(a_deleted_program_is_reached_through_its_process),
        cmocka_unit_test(a_pinned_file_outlasts_its_name_and_is_closed_with_its_last_event),
        cmocka_unit_test(a_file_cut_short_after_it_was_opened_reads_as_zeros),
        cmocka_unit_test(a_file_that_is_not_elf_says_so_and_shared_memory_is_anonymous),
        cmocka_unit_test(a_function_start_is_found_from_any_address_in_it),
        cmocka_unit_test(a_debug_link_is_followed_only_to_the_file_that_matches),
        cmocka_unit_test(a_damaged_file_never_gives_an_entry_that_misses_the_address),
        cmocka_unit_test(libdw_is_not_given_an_entry_that_would_take_it_gigabytes),
    };
    return cmocka_run_group_tests(tests, build_programs, destroy);
}
