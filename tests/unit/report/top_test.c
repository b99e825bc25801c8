#include "support/test.h"

#include "fg/report/top.h"

static struct fg_profile *random_profile(unsigned seed)
{
    static const char *const texts[] = {"a", "b", "c", "[unknown]", "[blocked]", "[runnable]"};
    struct fg_profile *profile = fg_profile_create();
    if (seed % 2)
        fg_profile_keep_time_order(profile);
    size_t choices = seed % 3 ? FG_COUNT(texts) : 3;
    for (int stack = 0; stack < 40; stack++) {
        fg_name frames[6];
        size_t depth = (size_t)rand_r(&seed) % (FG_COUNT(frames) + 1);
        for (size_t i = 0; i < depth; i++)
            frames[i] = fg_profile_intern(profile, fg_span_of(texts[rand_r(&seed) % choices]));
        assert_true(fg_profile_add(profile, frames, depth, FG_AFTER,
                                   fg_weight_of(1 + rand_r(&seed) % 1000), &(struct fg_error){0}));
    }
    return profile;
}

static fg_weight sum_of_first_column(const struct fg_grid *grid)
{
    FG_AUTO_BUFFER struct fg_buffer page = {0};
    fg_grid_add_page(&page, grid, 0, SIZE_MAX);
    fg_weight sum = 0;
    for (struct fg_span rest = fg_buffer_span(&page); rest.length > 0;) {
        struct fg_span line = fg_span_split(&rest, '\n');
        fg_weight weight = 0;
        assert_true(fg_span_starts_with(line, "#") ||
                    fg_weight_parse(fg_span_word(&line), &weight));
        sum += weight;
    }
    return sum;
}

TEST(self_sums_to_the_total_in_the_table_and_in_the_tree)
{
    for (unsigned seed = 0; seed < 200; seed++) {
        FG_AUTO_PROFILE struct fg_profile *profile = random_profile(seed);
        for (int view = FG_TOP_FUNCTIONS; view <= FG_TOP_TREE; view++) {
            FG_AUTO_GRID struct fg_grid *grid =
                fg_top_tabulate(profile, &(struct fg_top_options){view}, &(struct fg_error){0});
            assert_true(sum_of_first_column(grid) == fg_profile_total(profile, FG_AFTER));
        }
    }
}

TEST(any_profile_has_findings)
{
    for (unsigned seed = 0; seed < 200; seed++) {
        FG_AUTO_PROFILE struct fg_profile *profile = random_profile(seed);
        FG_AUTO_GRID struct fg_grid *grid = fg_top_tabulate(
            profile, &(struct fg_top_options){FG_TOP_EXPLAIN}, &(struct fg_error){0});
        assert_true(fg_grid_row_count(grid) >= 3);
    }
}

TEST(a_page_aligns_figures_wraps_prose_and_ends_at_its_height)
{
    static const struct fg_column columns[] = {{"N"}, {"TEXT", NULL, true, .wraps = true}};
    FG_AUTO_GRID struct fg_grid *grid = fg_grid_create(columns, FG_COUNT(columns));
    fg_grid_add_note(grid, "a note");
    for (int row = 0; row < 2; row++) {
        fg_grid_add_weight(grid, fg_weight_of(100), NULL);
        fg_grid_add_text(grid, fg_span_of("more words than fit in one line"));
    }
    FG_AUTO_BUFFER struct fg_buffer page = {0};
    fg_grid_add_page(&page, grid, 25, 4);
    assert_string_equal(fg_buffer_text(&page), "# a note\n"
                                               "# N  TEXT\n"
                                               "100  more words than fit\n"
                                               "     in one line\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(self_sums_to_the_total_in_the_table_and_in_the_tree),
        cmocka_unit_test(any_profile_has_findings),
        cmocka_unit_test(a_page_aligns_figures_wraps_prose_and_ends_at_its_height),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
