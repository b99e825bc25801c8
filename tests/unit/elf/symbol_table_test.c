#include "fg/elf/symbol_table.h"
#include "support/test.h"

static const char *name_at(const struct fg_symbol *entries, size_t count, uint64_t address)
{
    struct fg_symbols symbols = {0};
    for (size_t i = 0; i < count; i++)
        fg_symbols_add(&symbols, entries[i]);
    fg_ranges_sort(&symbols.ranges);
    const struct fg_symbol *symbol = fg_symbols_find(&symbols, address);
    const char *name = symbol ? symbol->name : "";
    fg_symbols_deinit(&symbols);
    return name;
}

TEST(a_symbol_names_only_the_addresses_within_its_size)
{
    const struct fg_symbol entries[] = {
        {"later", 300, 10}, {"outer", 100, 100}, {"inner", 120, 10}, {"label", 150, 0}};
    const struct {
        uint64_t address;
        const char *name;
    } cases[] = {{99, ""},       {100, "outer"}, {129, "inner"}, {130, "outer"}, {150, "outer"},
                 {199, "outer"}, {200, ""},      {309, "later"}, {310, ""}};
    for (size_t i = 0; i < FG_COUNT(cases); i++)
        assert_string_equal(name_at(entries, FG_COUNT(entries), cases[i].address), cases[i].name);
}

TEST(the_best_known_alias_wins_in_either_order)
{
    const struct fg_symbol pairs[][2] = {
        {{"malloc", 8, 1, FG_GLOBAL}, {"__libc_malloc", 8, 1, FG_GLOBAL}},
        {{"puts", 8, 1, FG_WEAK}, {"_IO_puts", 8, 1, FG_GLOBAL}},
        {{"strchr", 8, 1, FG_GLOBAL}, {"index", 8, 1, FG_WEAK}},
        {{"free@@GLIBC_2.2.5", 8, 1, FG_GLOBAL}, {"cfree", 8, 1, FG_GLOBAL}},
        {{"__libc_start_main", 8, 1, FG_GLOBAL}, {"start_main", 8, 1, FG_LOCAL}},
    };
    for (size_t i = 0; i < FG_COUNT(pairs); i++) {
        const struct fg_symbol swapped[] = {pairs[i][1], pairs[i][0]};
        assert_string_equal(name_at(pairs[i], 2, 8), pairs[i][0].name);
        assert_string_equal(name_at(swapped, 2, 8), pairs[i][0].name);
    }
}

TEST(a_name_loses_what_only_the_linker_needs)
{
    const char *const cases[][2] = {
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"_ZN4Kiln4fireEv.llvm.8812", "Kiln::fire"},
        {"__GI__IO_un_link.part.0", "_IO_un_link.part.0"},
        {"example.com/kiln@v1.2.0.Fire", "example.com/kiln@v1.2.0.Fire"},
    };
    for (size_t i = 0; i < FG_COUNT(cases); i++) {
        FG_AUTO_BUFFER struct fg_buffer name = {0};
        fg_add_symbol_name(&name, cases[i][0]);
        assert_string_equal(fg_buffer_text(&name), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_symbol_names_only_the_addresses_within_its_size),
        cmocka_unit_test(the_best_known_alias_wins_in_either_order),
        cmocka_unit_test(a_name_loses_what_only_the_linker_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
