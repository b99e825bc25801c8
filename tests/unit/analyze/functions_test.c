#include "support/test.h"

#include "fg/analyze/functions.h"

enum {
    NAME_COUNT = 6,
    BLOCKED = NAME_COUNT - 1,
    MOST_FRAMES = 8
};

TEST(functions_agree_with_counting_stack_by_stack_without_the_wakers)
{
    static const char *const texts[NAME_COUNT] = {"a", "b", "c", "d", "e", "[blocked]"};
    FG_AUTO_PROFILE struct fg_profile *profile = fg_profile_create();
    fg_name names[NAME_COUNT];
    for (int i = 0; i < NAME_COUNT; i++)
        names[i] = fg_profile_intern(profile, fg_span_of(texts[i]));

    struct fg_function_weight expected[NAME_COUNT] = {0};
    unsigned seed = 1;
    for (int stack = 0; stack < 2000; stack++) {
        fg_name frames[MOST_FRAMES + 4];
        bool is_held[NAME_COUNT] = {0};
        size_t depth = 1 + (size_t)rand_r(&seed) % MOST_FRAMES;
        int last = 0;
        for (size_t i = 0; i < depth; i++) {
            last = rand_r(&seed) % BLOCKED;
            frames[i] = names[last];
            is_held[last] = true;
        }
        fg_weight weight = 1 + rand_r(&seed) % 100;
        fg_weight blocked = rand_r(&seed) % 2 ? weight : 0;
        frames[depth] = names[BLOCKED];
        depth += blocked > 0;
        if (rand_r(&seed) % 2) {
            frames[depth++] = fg_profile_intern(profile, fg_span_of("--"));
            frames[depth++] = names[rand_r(&seed) % BLOCKED];
            frames[depth++] = names[rand_r(&seed) % BLOCKED];
        }
        assert_true(
            fg_profile_add(profile, frames, depth, FG_AFTER, weight, &(struct fg_error){0}));
        expected[last].self += weight;
        expected[last].innermost += weight;
        expected[last].self_wait.blocked += blocked;
        for (int i = 0; i < NAME_COUNT; i++) {
            expected[i].total += is_held[i] ? weight : 0;
            expected[i].total_wait.blocked += is_held[i] ? blocked : 0;
        }
    }
    FG_AUTO_FREE struct fg_function_weight *functions = fg_functions_of(profile);
    FG_AUTO_FREE fg_weight *selves = fg_self_weights_of(profile, FG_AFTER);
    for (int i = 0; i < NAME_COUNT; i++) {
        assert_memory_equal(&functions[names[i]], &expected[i], sizeof(*expected));
        assert_true(selves[names[i]] == expected[i].self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_agree_with_counting_stack_by_stack_without_the_wakers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
