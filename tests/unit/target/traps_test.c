/* ELF files that are made to mislead, stall or exhaust whoever reads them. */
#include "support/test.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/target/target.h"

#define START UINT64_C(0x7f0000000000)

static bool try_shell(const char *commands)
{
    FG_AUTO_FREE char *line = fg_format("set -e; cd '%s'; %s", scratch_path(""), commands);
    return system(line) == 0;
}

#define shell(commands) assert_true(try_shell(commands))

static int build_programs(void **state)
{
    shell("echo 'const char padding[1 << 20] = {1}; int main(void) { return 0; }' >a.c;"
          "gcc -g -o whole a.c; objcopy --only-keep-debug whole info; strip -o bare whole");
    *state = fg_target_create(NULL, NULL);
    return 0;
}

static int destroy(void **state)
{
    fg_target_destroy(*state);
    return 0;
}

static struct fg_module *module_of(struct fg_target *target, struct fg_event event)
{
    event.kind = FG_EVENT_MAP;
    event.map.start = START;
    event.map.length = 4096;
    fg_target_apply(target, &event);
    return fg_process_mapping(fg_target_process(target, event.pid), START)->module;
}

static struct fg_module *module_at(struct fg_target *target, const char *name)
{
    return module_of(target, (struct fg_event){.pid = getpid(), .map.path = scratch_path(name)});
}

/* The descriptor has something to read once the file has been opened. */
static int watch_opening(const char *name)
{
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    assert_true(inotify_add_watch(watch, scratch_path(name), IN_ACCESS | IN_CLOSE_NOWRITE) >= 0);
    return watch;
}

static bool was_opened(int watch)
{
    char events[4096];
    return read(watch, events, sizeof(events)) > 0;
}

TEST(a_debug_link_that_leaves_its_folder_is_not_followed)
{
    shell("mkdir below; printf '../info\\0\\0\\0\\0\\0' >link;"
          "objcopy --add-section .gnu_debuglink=link bare below/climber");
    assert_null(fg_module_debug_elf(module_at(*state, "below/climber")));
}

TEST(a_device_in_place_of_a_debug_file_is_passed_over)
{
    shell("cp info device; objcopy --add-gnu-debuglink=device bare linked;"
          "mkdir .debug; mv device .debug; ln -s /dev/zero device");
    assert_non_null(fg_module_dwarf(module_at(*state, "linked")));
}

TEST(a_file_that_is_mostly_holes_is_refused)
{
    shell("cp whole hollow; truncate -s 64G hollow; cp whole padded; truncate -s 64M padded");
    assert_contains(fg_module_problem(module_at(*state, "hollow")), "holes");
    assert_non_null(fg_module_dwarf(module_at(*state, "padded")));
}

TEST(sections_that_would_inflate_out_of_all_proportion_are_left_alone)
{
    static const char *const methods[] = {"zlib", "zlib-gnu", "zstd"};
    shell("truncate -s 40M zeros; objcopy --update-section .debug_str=zeros whole swollen");
    for (size_t index = 0; index < FG_COUNT(methods); index++) {
        FG_AUTO_FREE char *commands = fg_format("objcopy --compress-debug-sections=%s swollen %s",
                                                methods[index], methods[index]);
        if (!try_shell(commands) && strcmp(methods[index], "zstd") == 0)
            continue;
        struct fg_module *module = module_at(*state, methods[index]);
        assert_non_null(fg_elf_section(fg_module_elf(module), ".symtab"));
        Dwarf *dwarf = fg_module_dwarf(module);
        assert_true(!dwarf || !dwarf_getstring(dwarf, 32 << 20, NULL));
    }
}

TEST(so_is_mini_debug_info)
{
    if (!try_shell("command -v xz >/dev/null")) {
        print_message("xz is not installed\n");
        skip();
    }
    shell("cp info inner; truncate -s 40M inner; xz -0 inner;"
          "objcopy --add-section .gnu_debugdata=inner.xz bare mini");
    assert_null(fg_module_mini_debug_elf(module_at(*state, "mini")));
}

TEST(a_file_that_is_overwritten_keeps_its_sections_in_place_and_its_strings_end)
{
    shell("cp whole changing; truncate -s 2M changing");
    struct fg_module *module = module_at(*state, "changing");
    Elf_Scn *text = fg_elf_section(fg_module_elf(module), ".text");
    GElf_Shdr before;
    GElf_Shdr after;
    assert_non_null(gelf_getshdr(text, &before));
    shell("head -c 2M /dev/zero | tr '\\0' x >changing");
    assert_non_null(gelf_getshdr(text, &after));
    assert_memory_equal(&before, &after, sizeof(before));
    assert_int_equal(strlen(fg_module_image(module)->bytes + fg_module_image(module)->size - 100),
                     100);
}

TEST(a_file_is_not_opened_if_it_is_forbidden_or_is_another_than_was_mapped)
{
    shell("cp whole secret");
    FG_AUTO_CLOSE int watch = watch_opening("secret");
    struct fg_event event = {.pid = getpid(), .map = {.path = scratch_path("secret"), .inode = 1}};
    assert_contains(fg_module_problem(module_of(*state, event)), "replaced");
    event.map = (struct fg_map_event){.path = event.map.path, .is_forbidden = true};
    assert_contains(fg_module_problem(module_of(*state, event)), "may not read");
    assert_false(was_opened(watch));
    assert_null(fg_module_problem(module_at(*state, "secret")));
    assert_true(was_opened(watch));
}

TEST(an_unverified_event_does_not_lead_to_the_program_of_whoever_has_the_pid)
{
    struct stat own;
    assert_int_equal(stat("/proc/self/exe", &own), 0);
    struct fg_event event = {.pid = getpid(), .is_unverified = true};
    event.map = (struct fg_map_event){.device = own.st_dev, .inode = own.st_ino, .path = "/none"};
    assert_null(fg_module_elf(module_of(*state, event)));
    event.is_unverified = false;
    assert_non_null(fg_module_elf(module_of(*state, event)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_debug_link_that_leaves_its_folder_is_not_followed),
        cmocka_unit_test(a_device_in_place_of_a_debug_file_is_passed_over),
        cmocka_unit_test(a_file_that_is_mostly_holes_is_refused),
        cmocka_unit_test(sections_that_would_inflate_out_of_all_proportion_are_left_alone),
        cmocka_unit_test(so_is_mini_debug_info),
        cmocka_unit_test(
            a_file_that_is_overwritten_keeps_its_sections_in_place_and_its_strings_end),
        cmocka_unit_test(a_file_is_not_opened_if_it_is_forbidden_or_is_another_than_was_mapped),
        cmocka_unit_test(an_unverified_event_does_not_lead_to_the_program_of_whoever_has_the_pid),
    };
    return cmocka_run_group_tests(tests, build_programs, destroy);
}
