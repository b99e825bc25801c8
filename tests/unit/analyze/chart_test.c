#include "support/test.h"

#include "fg/analyze/chart.h"

enum {
    SAMPLE_COUNT = 400,
    MOST_FRAMES = 4,
    NAME_COUNT = 4,
};

/* For each sample from left to right, a number that stands for its stack. */
static void list_samples(const struct fg_profile *profile, unsigned stacks[SAMPLE_COUNT])
{
    size_t run_count = 0;
    const struct fg_run *runs = fg_profile_runs(profile, &run_count);
    size_t count = 0;
    for (size_t i = 0; i < run_count; i++) {
        unsigned stack = 0;
        for (fg_node node = runs[i].node; node != FG_ROOT; node = fg_profile_parent(profile, node))
            stack = stack * (NAME_COUNT + 1) + fg_profile_name(profile, node);
        for (fg_weight left = runs[i].weights[FG_AFTER]; left > 0; left -= FG_WEIGHT_ONE) {
            assert_true(count < SAMPLE_COUNT);
            stacks[count++] = stack;
        }
    }
    assert_int_equal(count, SAMPLE_COUNT);
}

static struct fg_profile *generate(unsigned seed)
{
    static const char *const texts[NAME_COUNT] = {"a", "b", "[truncated]", "[unsampled]"};
    struct fg_profile *profile = fg_profile_create();
    fg_profile_keep_time_order(profile);
    for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
        fg_name frames[MOST_FRAMES];
        size_t depth = 1 + (size_t)rand_r(&seed) % MOST_FRAMES;
        for (size_t i = 0; i < depth; i++) {
            int text = rand_r(&seed) % 4 == 0 ? rand_r(&seed) % NAME_COUNT : 0;
            frames[i] = fg_profile_intern(profile, fg_span_of(texts[text]));
        }
        assert_true(
            fg_profile_add(profile, frames, depth, FG_AFTER, FG_WEIGHT_ONE, &(struct fg_error){0}));
    }
    return profile;
}

static int compare_stacks(const void *left, const void *right)
{
    return FG_COMPARE(*(const unsigned *)left, *(const unsigned *)right);
}

TEST(a_chart_keeps_every_stack_and_its_axis_gives_each_the_time_that_it_had)
{
    for (unsigned seed = 0; seed < 50; seed++) {
        FG_AUTO_PROFILE struct fg_profile *profile = generate(seed);
        struct fg_chart chart = fg_chart_of(profile);
        assert_non_null(chart.rearranged);
        unsigned by_time[SAMPLE_COUNT];
        unsigned by_place[SAMPLE_COUNT];
        list_samples(profile, by_time);
        list_samples(chart.rearranged, by_place);

        fg_weight on_axis = 0;
        for (size_t i = 0; i < chart.segments.count; i++) {
            struct fg_time_segment segment = chart.segments.items[i];
            assert_memory_equal(&by_place[segment.start / FG_WEIGHT_ONE],
                                &by_time[segment.time / FG_WEIGHT_ONE],
                                (size_t)(segment.length / FG_WEIGHT_ONE) * sizeof(*by_time));
            on_axis += segment.length;
        }
        assert_true(on_axis + chart.moved_weight == fg_weight_of(SAMPLE_COUNT));
        assert_true(fg_profile_node_count(chart.rearranged) < fg_profile_node_count(profile));

        qsort(by_time, SAMPLE_COUNT, sizeof(*by_time), compare_stacks);
        qsort(by_place, SAMPLE_COUNT, sizeof(*by_place), compare_stacks);
        assert_memory_equal(by_place, by_time, sizeof(by_time));
        fg_profile_destroy(chart.rearranged);
        FG_ARRAY_FREE(&chart.segments);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chart_keeps_every_stack_and_its_axis_gives_each_the_time_that_it_had)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
