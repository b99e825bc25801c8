#include "support/test.h"
#include "target/kallsyms.h"

static const char list[] = "0000000000001000 A cpu_debug_store\n"
                           "ffffffff81000000 T _stext\n"
                           "ffffffff81000000 T startup\n"
                           "ffffffff81000100 t helper\n"
                           "ffffffff81003000 W arch_idle\n"
                           "ffffffff81003100 T _etext\n"
                           "ffffffff81003200 D jiffies\n"
                           "ffffffffc0002100 t disk_write\t[disk]\n"
                           "ffffffffc0000000 t disk_read\t[disk]\n"
                           "ffffffffc0008000 t net_send\t[net]\n";

static const char *name_at(struct fg_kallsyms *kernel, uint64_t address)
{
    const struct fg_symbol *symbol = fg_kallsyms_find(kernel, address);
    return symbol ? symbol->name : "";
}

TEST(functions_end_at_the_next_symbol_and_holes_have_no_name)
{
    const struct {
        uint64_t address;
        const char *name;
    } cases[] = {
        {0x1000, ""},
        {0xffffffff81000000, "startup"},
        {0xffffffff81002fff, "helper"},
        {0xffffffff810000ff, "startup"},
        {0xffffffff81003000, "arch_idle"},
        {0xffffffff81003100, ""},
        {0xffffffff81003208, ""},
        {0xffffffffc00020ff, "disk_read"},
        {0xffffffffc0002100, "disk_write"},
        {0xffffffffc0003000, ""},
        {0xffffffffc0008010, "net_send"},
        {0xffffffffc0009000, ""},
        {0xffffffff81000100, "helper"},
    };
    struct fg_kallsyms *kernel = fg_kallsyms_create(scratch_file("list", fg_span_of(list)), NULL);
    for (size_t i = 0; i < FG_COUNT(cases); i++)
        assert_string_equal(name_at(kernel, cases[i].address), cases[i].name);
    fg_kallsyms_destroy(kernel);
}

TEST(a_module_that_is_loaded_later_does_not_take_the_name_of_its_neighbour)
{
    const char *path = scratch_file("list", fg_span_of(list));
    scratch_file("modules", fg_span_of("net 4096 0 - Live 0xffffffffc0008000\n"));
    struct fg_kallsyms *kernel = fg_kallsyms_create(path, NULL);
    assert_string_equal(name_at(kernel, 0xffffffffc0008010), "net_send");

    scratch_file("list", fg_span_of("ffffffffc0008000 t net_send\t[net]\n"
                                    "ffffffffc0008800 t late_start\t[late]\n"));
    scratch_file("modules", fg_span_of("late 512 0 - Live 0xffffffffc0008800\n"
                                       "net 4096 0 - Live 0xffffffffc0008000\n"));
    assert_string_equal(name_at(kernel, 0xffffffffc0008810), "late_start");
    fg_kallsyms_destroy(kernel);
}

static void check_refusal(const char *path, const char *cause)
{
    char messages[1024] = "";
    struct fg_log log = {.stream = fmemopen(messages, sizeof(messages), "w")};
    struct fg_kallsyms *kernel = fg_kallsyms_create(path, &log);
    assert_null(fg_kallsyms_find(kernel, 0xffffffff81000000));
    assert_null(fg_kallsyms_find(kernel, 1));
    fg_kallsyms_destroy(kernel);
    fclose(log.stream);
    assert_contains(messages, cause);
    assert_ptr_equal(strchr(messages, '\n'), strrchr(messages, '\n'));
}

TEST(a_hidden_or_missing_list_names_nothing_and_says_so_once)
{
    struct fg_span hidden = fg_span_of("0000000000000000 T startup\n0000000000000000 t helper\n");
    check_refusal(scratch_file("hidden", hidden), "kptr_restrict");
    check_refusal(scratch_path("missing"), "No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_end_at_the_next_symbol_and_holes_have_no_name),
        cmocka_unit_test(a_module_that_is_loaded_later_does_not_take_the_name_of_its_neighbour),
        cmocka_unit_test(a_hidden_or_missing_list_names_nothing_and_says_so_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
