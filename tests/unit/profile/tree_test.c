#include "fg/profile/tree.h"
#include "profile/text.h"
#include "support/test.h"

/* Each visit reads "depth:name=before/after", with totals. */
static void assert_walk(const char *folded, const char *skipped, const char *expected)
{
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile =
        load_texts(FILES(folded), (struct fg_folded_options){0}, &error);
    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(profile);
    FG_AUTO_TREE_ITERATOR struct fg_tree_iterator walk = fg_tree_iterate(tree);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (struct fg_tree_position visit; fg_tree_next(&walk, &visit);) {
        struct fg_span name = fg_node_text(profile, visit.node);
        fg_buffer_printf(&text, "%u:%s=%g/%g ", visit.depth, name.bytes,
                         fg_weight_to_double(fg_tree_total(tree, visit.node, FG_BEFORE)),
                         fg_weight_to_double(fg_tree_total(tree, visit.node, FG_AFTER)));
        if (fg_span_is(name, skipped))
            fg_tree_skip_children(&walk);
    }
    assert_string_equal(fg_buffer_text(&text), expected);
}

TEST(siblings_come_in_name_order_with_totals_by_side)
{
    assert_walk("z;y 1 2\na.cold 0 4\na;b 8 0\na 1 1\n", "none",
                "0:=10/7 1:a=9/1 2:b=8/0 1:a.cold=0/4 1:z=1/2 2:y=1/2 ");
}

TEST(a_subtree_can_be_skipped)
{
    assert_walk("a;b;c 1\nd;e 2\n", "a", "0:=0/3 1:a=0/1 1:d=0/2 2:e=0/2 ");
}

TEST(time_order_keeps_repeated_siblings_apart)
{
    assert_walk("# fg order=time 0\nk;z 1\nk;a 2\nk;z 3\n", "none",
                "0:=0/6 1:k=0/6 2:z=0/1 2:a=0/2 2:z=0/3 ");
}

TEST(a_refused_stack_changes_nothing)
{
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile = fg_profile_create();
    FG_AUTO_FREE fg_name *frames = fg_allocate(FG_DEPTH_LIMIT + 1, sizeof(*frames));
    assert_false(fg_profile_add(profile, frames, FG_DEPTH_LIMIT + 1, FG_AFTER, 1, &error));
    assert_false(fg_profile_add(profile, frames, 1, FG_AFTER, FG_WEIGHT_LIMIT + 1, &error));
    assert_int_equal(fg_profile_node_count(profile), 1);
    assert_true(fg_profile_add(profile, frames, FG_DEPTH_LIMIT, FG_AFTER, FG_WEIGHT_LIMIT, &error));
    FG_AUTO_TREE struct fg_tree *tree = fg_tree_create(profile);
    assert_true(fg_tree_total(tree, FG_ROOT, FG_AFTER) == FG_WEIGHT_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(siblings_come_in_name_order_with_totals_by_side),
        cmocka_unit_test(a_subtree_can_be_skipped),
        cmocka_unit_test(time_order_keeps_repeated_siblings_apart),
        cmocka_unit_test(a_refused_stack_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
