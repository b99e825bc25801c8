#include "fg/base/number.h"
#include "support/test.h"
#include "target/jvm_snapshots.h"

#define LIMIT 100000

static void add(struct fg_code_table *table, uint64_t start, uint64_t end, const char *name,
                uint64_t earliest, uint64_t latest)
{
    fg_code_table_add(table,
                      (struct fg_code_entry){start, end, fg_span_of(name), {earliest, latest}});
}

static const char *text_of(struct fg_code_match match)
{
    if (match.verdict == FG_CODE_FOUND)
        return match.entry->name.bytes;
    return match.verdict == FG_CODE_AMBIGUOUS ? "?" : match.entry ? "later" : "";
}

static const char *name_at(const struct fg_code_table *table, uint64_t address, uint64_t time)
{
    return text_of(fg_code_table_find(table, address, time, 0));
}

TEST(an_address_has_the_name_of_its_time_and_none_between_two)
{
    struct fg_code_table table;
    fg_code_table_init(&table, LIMIT);
    add(&table, 100, 200, "oat", 10, 20);
    add(&table, 200, 300, "corn", 10, 20);
    add(&table, 150, 250, "rye", 30, 40);
    add(&table, 140, 160, "spelt", 50, 50);
    assert_string_equal(name_at(&table, 155, 9), "later");
    assert_string_equal(name_at(&table, 155, 10), "oat");
    assert_string_equal(name_at(&table, 155, 29), "oat");
    assert_string_equal(name_at(&table, 205, 29), "corn");
    assert_string_equal(name_at(&table, 155, 30), "?");
    assert_string_equal(name_at(&table, 145, 30), "oat");
    assert_string_equal(name_at(&table, 155, 40), "rye");
    assert_string_equal(name_at(&table, 155, 50), "spelt");
    assert_string_equal(name_at(&table, 300, 50), "");
    assert_string_equal(name_at(&table, UINT64_MAX, 50), "");

    assert_string_equal(text_of(fg_code_table_find(&table, 205, 24, 5)), "corn");
    assert_string_equal(text_of(fg_code_table_find(&table, 205, 25, 5)), "?");
    fg_code_table_deinit(&table);
}

TEST(the_table_keeps_within_its_limit_by_dropping_the_oldest)
{
    struct fg_code_table table;
    fg_code_table_init(&table, 10000);
    for (uint64_t address = 0; address < 10000; address++)
        add(&table, address, address + 1, "name", 0, 0);
    assert_in_range(table.size, 9000, 10000);
    assert_null(fg_code_table_newest(&table, 0));
    assert_non_null(fg_code_table_newest(&table, 9999));
    fg_code_table_deinit(&table);
}

TEST(reuse_costs_the_oldest_history_and_no_current_name)
{
    struct fg_code_table table;
    fg_code_table_init(&table, 10000);
    add(&table, 0, 10, "lasting", 0, 0);
    for (uint64_t time = 1; time <= 10000; time++)
        add(&table, 10, 20, time % 2 ? "oat" : "rye", time, time);
    assert_in_range(table.history_size, 2000, 2500);
    assert_string_equal(name_at(&table, 0, 1), "lasting");
    assert_string_equal(name_at(&table, 10, 1), "?");
    assert_string_equal(name_at(&table, 10, 9999), "oat");
    fg_code_table_deinit(&table);
}

#define AT(second) ((uint64_t)((second) * (double)FG_SECOND))

/* Each letter is a method, at the address of its position; a space is none, and "_" a buffer. */
static void snapshot(struct fg_jvm_snapshots *snapshots, double second, const char *letters)
{
    struct fg_code_table listed;
    fg_code_table_init(&listed, LIMIT);
    for (size_t index = 0; letters[index]; index++) {
        FG_AUTO_FREE char *method = fg_format("%c()", letters[index]);
        if (letters[index] != ' ')
            add(&listed, index, index + 1, letters[index] == '_' ? "_ (1)" : method, 0, 0);
    }
    fg_jvm_snapshots_add(snapshots, &listed, (struct fg_time_bounds){AT(second), AT(second) + 10},
                         true);
    fg_code_table_deinit(&listed);
}

static void assert_letters(struct fg_jvm_snapshots *snapshots, double second, const char *wanted)
{
    char letters[8] = {0};
    for (size_t index = 0; wanted[index]; index++) {
        const char *name = text_of(fg_jvm_snapshots_find(snapshots, index, AT(second)));
        letters[index] = name[0] ? name[0] : ' ';
    }
    assert_string_equal(letters, wanted);
}

TEST(between_snapshots_a_place_that_changed_hands_has_no_name)
{
    struct fg_jvm_snapshots snapshots;
    fg_jvm_snapshots_init(&snapshots, LIMIT);
    snapshot(&snapshots, 1, "abc_ ");
    assert_int_equal(fg_jvm_snapshots_final_time(&snapshots), 0);
    snapshot(&snapshots, 2, "abc_ ");
    snapshot(&snapshots, 3, "ax yz");
    assert_int_equal(fg_jvm_snapshots_final_time(&snapshots), AT(3));
    assert_letters(&snapshots, 0.5, "abc_?");
    assert_letters(&snapshots, 1.5, "abc_?");
    assert_letters(&snapshots, 2.5, "a?cyz");
    /* x has the place of another, and was never seen to run. */
    assert_letters(&snapshots, 3.5, "a??yz");
    fg_jvm_snapshots_deinit(&snapshots);
}

TEST(where_methods_live_briefly_only_those_in_both_snapshots_are_named)
{
    struct fg_jvm_snapshots snapshots;
    fg_jvm_snapshots_init(&snapshots, LIMIT);
    snapshot(&snapshots, 1, "a");
    snapshot(&snapshots, 2, "abc");
    snapshot(&snapshots, 3, "ax y");
    assert_letters(&snapshots, 1.5, "abc?");
    assert_letters(&snapshots, 2.5, "a???");
    assert_letters(&snapshots, 3.5, "a???");
    fg_jvm_snapshots_deinit(&snapshots);
}

TEST(just_after_reuse_a_new_method_is_not_named_before_its_first_snapshot)
{
    struct fg_jvm_snapshots snapshots;
    fg_jvm_snapshots_init(&snapshots, LIMIT);
    snapshot(&snapshots, 1, "a");
    snapshot(&snapshots, 2, "ab");
    snapshot(&snapshots, 3, "ax");
    snapshot(&snapshots, 4, "axy");
    assert_letters(&snapshots, 3.5, "ax?");
    fg_jvm_snapshots_deinit(&snapshots);
}

TEST(a_jvm_that_frees_code_just_after_the_first_snapshot_may_have_before_it)
{
    struct fg_jvm_snapshots snapshots;
    fg_jvm_snapshots_init(&snapshots, LIMIT);
    snapshot(&snapshots, 1, "ab_");
    snapshot(&snapshots, 2, "a _");
    assert_letters(&snapshots, 0.5, "??_");
    assert_letters(&snapshots, 1.5, "a?_");
    fg_jvm_snapshots_deinit(&snapshots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_has_the_name_of_its_time_and_none_between_two),
        cmocka_unit_test(the_table_keeps_within_its_limit_by_dropping_the_oldest),
        cmocka_unit_test(reuse_costs_the_oldest_history_and_no_current_name),
        cmocka_unit_test(between_snapshots_a_place_that_changed_hands_has_no_name),
        cmocka_unit_test(where_methods_live_briefly_only_those_in_both_snapshots_are_named),
        cmocka_unit_test(just_after_reuse_a_new_method_is_not_named_before_its_first_snapshot),
        cmocka_unit_test(a_jvm_that_frees_code_just_after_the_first_snapshot_may_have_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
