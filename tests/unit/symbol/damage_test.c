/* Damages real files, a section at a time, and names addresses all over them. FG_DAMAGE_ROUNDS
 * asks for a longer run, and FG_DAMAGE_FILE adds a file. */
#include <gelf.h>
#include <unistd.h>

#include "fg/base/file.h"
#include "fg/symbol/symbol.h"
#include "support/test.h"

#define START UINT64_C(0x7f0000000000)

enum {
    ROUNDS = 60,
    PROBES = 64,
    CHANGES = 12
};

static bool shell(const char *commands)
{
    FG_AUTO_FREE char *line = fg_format("set -e; cd '%s'; %s", scratch_path(""), commands);
    return system(line) == 0;
}

static struct fg_module *map_file(struct fg_target *target, const char *path)
{
    struct fg_event event = {.kind = FG_EVENT_MAP, .pid = getpid(), .map = {START, 4096}};
    event.map.path = path;
    fg_target_apply(target, &event);
    return fg_process_mapping(fg_target_process(target, event.pid), START)->module;
}

/* Returns how many of the addresses had names. */
static size_t probe(const char *path, const GElf_Shdr *text)
{
    static const struct fg_symbol_options options = {.wants_inlined = true, .wants_lines = true};
    struct fg_target *target = fg_target_create(NULL, NULL);
    struct fg_symbolizer *symbolizer = fg_symbolizer_create(&options, NULL);
    struct fg_frame frame = {.module = map_file(target, path)};
    size_t named = 0;
    for (size_t index = 0; index < PROBES; index++) {
        frame.address = text->sh_addr + text->sh_size * index / PROBES;
        const struct fg_location *location = fg_symbolize(symbolizer, frame);
        for (size_t depth = 0; depth < location->function_count; depth++)
            assert_true(strlen(location->functions[depth].name) > 0);
        named += location->is_named;
    }
    fg_symbolizer_destroy(symbolizer);
    fg_target_destroy(target);
    return named;
}

/* Section 0 stands for the table of sections, and one past the last for the first headers. */
static void damage(struct fg_buffer *file, Elf *elf, unsigned *random)
{
    GElf_Ehdr header;
    assert_non_null(gelf_getehdr(elf, &header));
    size_t index = (size_t)rand_r(random) % (header.e_shnum + 1U);
    GElf_Shdr part = {.sh_size = 1024};
    gelf_getshdr(elf_getscn(elf, index), &part);
    if (index == 0)
        part = (GElf_Shdr){.sh_offset = header.e_shoff, .sh_size = file->count - header.e_shoff};
    for (int count = 0; count < CHANGES && part.sh_size > 0; count++) {
        size_t reach = count % 2 ? part.sh_size : 1 + (size_t)rand_r(random) % part.sh_size;
        size_t offset = part.sh_offset + (size_t)rand_r(random) % reach;
        file->items[offset % file->count] = (char)rand_r(random);
    }
}

static void check_damage(const char *path)
{
    struct fg_target *target = fg_target_create(NULL, NULL);
    Elf *elf = fg_module_elf(map_file(target, path));
    GElf_Shdr text;
    assert_non_null(gelf_getshdr(fg_elf_section(elf, ".text"), &text));
    assert_true(probe(path, &text) > 0);

    const char *wanted = getenv("FG_DAMAGE_ROUNDS");
    unsigned long rounds = wanted ? strtoul(wanted, NULL, 10) : ROUNDS;
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    for (unsigned seed = 0; seed < rounds; seed++) {
        unsigned random = seed;
        assert_true(fg_read_file(path, &file));
        damage(&file, elf, &random);
        if (seed % 16 == 15)
            file.count = (size_t)rand_r(&random) % file.count;
        unlink(scratch_path("damaged"));
        probe(scratch_file("damaged", fg_buffer_span(&file)), &text);
    }
    fg_target_destroy(target);
}

TEST(damage_to_symbols_or_dwarf_costs_only_names)
{
    assert_true(shell("echo 'static inline int twice(volatile int *n) { return *n + *n; }"
                      "int sum(int *n) { return twice(n) + twice(n + 1); }' >a.c;"
                      "gcc -O2 -g -shared -o plain a.c;"
                      "objcopy --compress-debug-sections=zstd plain packed || cp plain packed"));
    check_damage(scratch_path("plain"));
    check_damage(scratch_path("packed"));
    const char *extra = getenv("FG_DAMAGE_FILE");
    if (extra)
        check_damage(extra);
}

TEST(damage_to_the_table_of_go_costs_only_names)
{
    if (!shell("command -v go >/dev/null")) {
        print_message("go is not installed\n");
        skip();
    }
    assert_true(shell("echo 'package main; func main() {}' >a.go; go build -ldflags=-s -o a a.go"));
    check_damage(scratch_path("a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_to_symbols_or_dwarf_costs_only_names),
        cmocka_unit_test(damage_to_the_table_of_go_costs_only_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
