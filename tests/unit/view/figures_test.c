/* The graph's figures against fg-top's, and against sums over the stacks themselves. */
#include "fixture.h"

#include "fg/analyze/matches.h"
#include "fg/analyze/top.h"

#define SEEDS 120

struct frames {
    FG_ARRAY(struct fg_flame_frame *) list;
};

static void frames_deinit(struct frames *frames)
{
    FG_ARRAY_FREE(&frames->list);
}

/* The root, and then all other frames, breadth first. */
static struct frames all_frames(struct fg_flame *flame)
{
    struct frames frames = {0};
    FG_ARRAY_PUSH(&frames.list, &flame->root);
    fg_flame_expand(flame, &flame->callers);
    for (size_t i = 0; i < flame->callers.child_count; i++)
        FG_ARRAY_PUSH(&frames.list, &flame->callers.children[i]);
    for (size_t i = 0; i < frames.list.count; i++) {
        struct fg_flame_frame *frame = frames.list.items[i];
        fg_flame_expand(flame, frame);
        for (size_t j = 0; j < frame->child_count; j++)
            FG_ARRAY_PUSH(&frames.list, &frame->children[j]);
    }
    return frames;
}

TEST(functions_have_the_self_and_total_of_fg_top)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        FG_AUTO_PROFILE struct fg_profile *profile = random_profile(seed);
        FG_CLEANUP(fg_call_index_deinit) struct fg_call_index index;
        fg_call_index_init(&index, profile);
        FG_CLEANUP(fg_top_deinit) struct fg_top top;
        const struct fg_top_options options = {0};
        assert_true(fg_top_init(&top, profile, &options, &(struct fg_error){0}));
        struct fg_top_table table = fg_top_functions(&top);
        assert_int_equal(table.rows.count, 4);
        for (size_t i = 0; i < table.rows.count; i++) {
            struct fg_top_row row = table.rows.items[i];
            const struct fg_function_sides *function = &fg_call_index_functions(&index)[row.name];
            assert_true(function->self[FG_AFTER] == row.weights.self);
            assert_true(function->total[FG_AFTER] == row.weights.total);
            struct fg_flame *flame = fg_flame_create(
                &index, (struct fg_flame_shape){FG_FLAME_FUNCTION,
                                                .function = fg_profile_text(profile, row.name)});
            assert_true(flame->root.weights[FG_AFTER] == row.weights.total);
            assert_true(flame->root.wait.blocked == row.weights.total_wait.blocked);
            fg_flame_destroy(flame);
        }
        FG_ARRAY_FREE(&table.rows);
    }
}

TEST(frames_have_the_self_and_total_of_fg_top_tree)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        FG_AUTO_PROFILE struct fg_profile *profile = random_profile(seed);
        FG_CLEANUP(fg_call_index_deinit) struct fg_call_index index;
        fg_call_index_init(&index, profile);
        struct fg_flame *flame = fg_flame_create(&index, (struct fg_flame_shape){0});
        FG_CLEANUP(fg_top_deinit) struct fg_top top;
        const struct fg_top_options options = {FG_TOP_TREE};
        assert_true(fg_top_init(&top, profile, &options, &(struct fg_error){0}));
        struct fg_top_table table = fg_top_tree(&top);
        struct fg_flame_frame *stack[16] = {&flame->root};
        size_t compared = 0;
        for (size_t i = 0; i < table.rows.count; i++) {
            struct fg_top_row row = table.rows.items[i];
            struct fg_flame_frame *parent = stack[row.depth - 1];
            stack[row.depth] = NULL;
            if (parent)
                fg_flame_expand(flame, parent);
            for (size_t j = 0; parent && j < parent->child_count; j++)
                if (parent->children[j].name == row.name)
                    stack[row.depth] = &parent->children[j];
            /* fg-top leaves out the state before a waker, so those frames have other paths. */
            fg_weight self[FG_SIDE_COUNT];
            if (!stack[row.depth] || !fg_flame_self(flame, stack[row.depth], self))
                continue;
            assert_true(self[FG_AFTER] == row.weights.self);
            assert_true(stack[row.depth]->weights[FG_AFTER] == row.weights.total);
            compared++;
        }
        FG_CLEANUP(frames_deinit) struct frames frames = all_frames(flame);
        for (size_t i = 1; i < frames.list.count; i++)
            compared -= fg_flame_self(flame, frames.list.items[i], (fg_weight[FG_SIDE_COUNT]){0});
        assert_int_equal(compared, 0);
        FG_ARRAY_FREE(&table.rows);
        fg_flame_destroy(flame);
    }
}

/* The weight of the stacks that a frame stands for, and of those with `wanted` in it or beyond. */
static void sum_stacks(const struct fg_flame *flame, const struct fg_flame_frame *frame,
                       fg_name wanted, fg_weight *total, fg_weight *matched)
{
    const struct fg_profile *profile = flame->index->profile;
    *total = *matched = 0;
    for (fg_node node = FG_ROOT + 1; node < fg_profile_node_count(profile); node++) {
        fg_name names[16];
        int depth = (int)fg_profile_depth(profile, node);
        fg_profile_frames(profile, node, names, (size_t)depth);
        int root = flame->shape.kind == FG_FLAME_INVERTED ? depth : -1;
        if (flame->shape.kind == FG_FLAME_FUNCTION) {
            for (root = 0; root < depth && names[root] != flame->root.name; root++)
                if (flame->index->roles[names[root]] == FG_ROLE_SEPARATOR)
                    depth = root;
            if (root >= depth)
                continue;
            depth = (int)fg_profile_depth(profile, node);
        }
        int step = frame->leads_to_callers ? -1 : 1;
        bool is_held = true;
        for (const struct fg_flame_frame *at = frame; at->parent; at = at->parent) {
            int position = root + step * abs(at->row);
            is_held &= position >= 0 && position < depth && names[position] == at->name;
        }
        bool has_match = false;
        for (int i = 0; i < depth; i++)
            has_match |= names[i] == wanted && (i - root) * step >= abs(frame->row);
        *total += is_held ? fg_profile_self(profile, node, FG_AFTER) : 0;
        *matched += is_held && has_match ? fg_profile_self(profile, node, FG_AFTER) : 0;
    }
}

TEST(every_frame_of_every_view_is_the_sum_of_its_stacks_and_so_are_its_matches)
{
    for (unsigned seed = 0; seed < 48; seed++) {
        FG_AUTO_PROFILE struct fg_profile *profile = random_profile(seed);
        fg_name wanted = fg_profile_intern(profile, fg_span_of("b"));
        FG_CLEANUP(fg_call_index_deinit) struct fg_call_index index;
        fg_call_index_init(&index, profile);
        FG_CLEANUP(fg_matches_deinit) struct fg_matches matches = {0};
        assert_true(fg_matches_init(&matches, &index, fg_span_of("b"), true, FG_AFTER,
                                    &(struct fg_error){0}));
        assert_true(matches.weights[FG_AFTER] ==
                    fg_weight_through(profile, matches.by_name, FG_AFTER));
        struct fg_flame *flame =
            fg_flame_create(&index, (struct fg_flame_shape){seed % 3, .function = fg_span_of("a")});
        FG_CLEANUP(frames_deinit) struct frames frames = all_frames(flame);
        FG_AUTO_BUFFER struct fg_buffer path = {0};
        for (size_t i = 0; i < frames.list.count; i++) {
            struct fg_flame_frame *frame = frames.list.items[i];
            fg_weight total, matched;
            sum_stacks(flame, frame, wanted, &total, &matched);
            assert_true(frame->weights[FG_AFTER] == total);
            assert_true(fg_matched_weight(&matches, flame, frame) == matched);
            assert_int_equal(fg_leads_to_match(&matches, flame, frame), matched > 0);
            struct fg_flame_frame *found;
            fg_flame_set_path(&path, flame, frame);
            assert_true(fg_flame_follow(flame, fg_buffer_span(&path), &found));
            assert_ptr_equal(found, frame);
        }
        fg_flame_destroy(flame);
    }
}

TEST(the_listed_matches_are_widest_first_and_add_up_to_the_matched_weight)
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        FG_AUTO_PROFILE struct fg_profile *profile = random_profile(seed);
        FG_CLEANUP(fg_call_index_deinit) struct fg_call_index index;
        fg_call_index_init(&index, profile);
        FG_CLEANUP(fg_matches_deinit) struct fg_matches matches = {0};
        assert_true(fg_matches_init(&matches, &index, fg_span_of("^[cd]$"), true, FG_AFTER,
                                    &(struct fg_error){0}));
        struct fg_flame *flame =
            fg_flame_create(&index, (struct fg_flame_shape){seed % 3 == 0, FG_FLAME_BY_TIME});
        struct fg_match_list list = {0};
        fg_list_matches(&list, &matches, flame, &flame->root);
        fg_weight sum = 0;
        for (size_t i = 0; i < list.frames.count; i++) {
            fg_weight weight = list.frames.items[i]->weights[FG_AFTER];
            assert_true(i == 0 || weight <= list.frames.items[i - 1]->weights[FG_AFTER]);
            sum += weight;
        }
        assert_true(sum > 0 && sum == matches.weights[FG_AFTER]);
        FG_ARRAY_FREE(&list.frames);
        fg_flame_destroy(flame);
    }
}

/* Each leaf is wider than any match, so all would be expanded before the first match was reached.
 */
TEST(a_list_of_very_many_matches_is_cut_without_expanding_every_frame)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (int i = 0; i < 120000; i++)
        fg_buffer_printf(&text, "main;a;leaf%d 1\nmain;b;leaf%d 1\n", i, i);
    FG_AUTO_PROFILE struct fg_profile *profile = profile_of(fg_buffer_text(&text));
    FG_CLEANUP(fg_call_index_deinit) struct fg_call_index index;
    fg_call_index_init(&index, profile);
    FG_CLEANUP(fg_matches_deinit) struct fg_matches matches = {0};
    assert_true(fg_matches_init(&matches, &index, fg_span_of("main"), true, FG_AFTER,
                                &(struct fg_error){0}));
    struct fg_flame *flame = fg_flame_create(&index, (struct fg_flame_shape){FG_FLAME_INVERTED});
    struct fg_match_list list = {0};
    fg_list_matches(&list, &matches, flame, &flame->root);
    assert_true(list.is_cut);
    assert_int_equal(list.frames.count, FG_MATCH_LIST_LIMIT);
    for (size_t i = 0; i < list.frames.count; i++)
        assert_true(fg_is_match(&matches, list.frames.items[i]));
    assert_false(flame->root.children[flame->root.child_count - 1].is_expanded);
    FG_ARRAY_FREE(&list.frames);
    fg_flame_destroy(flame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_have_the_self_and_total_of_fg_top),
        cmocka_unit_test(frames_have_the_self_and_total_of_fg_top_tree),
        cmocka_unit_test(every_frame_of_every_view_is_the_sum_of_its_stacks_and_so_are_its_matches),
        cmocka_unit_test(the_listed_matches_are_widest_first_and_add_up_to_the_matched_weight),
        cmocka_unit_test(a_list_of_very_many_matches_is_cut_without_expanding_every_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
