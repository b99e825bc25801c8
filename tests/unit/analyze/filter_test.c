/* Random steps over random profiles, against a model that edits each stack as a string. A frame is
 * a letter, and "T" and "B" stand for [truncated] and [blocked]. */
#include "fg/analyze/filter.h"
#include "fg/profile/folded.h"
#include "support/test.h"

enum {
    CASES = 1500,
    STACKS = 14,
    LONGEST = 7,
};

struct stack {
    char frames[LONGEST + 3]; /* empty once dropped */
    unsigned weights[FG_SIDE_COUNT];
};

struct model {
    struct stack stacks[STACKS];
    bool is_timed;
    bool is_differential;
};

static unsigned below(unsigned *seed, unsigned limit)
{
    return (unsigned)rand_r(seed) % limit;
}

static struct model random_model(unsigned *seed)
{
    struct model model = {.is_timed = below(seed, 3) == 0, .is_differential = below(seed, 3) == 0};
    for (struct stack *stack = model.stacks; stack < model.stacks + STACKS; stack++) {
        char *end = stack->frames;
        if (below(seed, 5) == 0)
            *end++ = 'T';
        for (unsigned left = 1 + below(seed, LONGEST); left > 0; left--)
            *end++ = "aabbcd"[below(seed, 6)];
        if (below(seed, 3) == 0)
            *end = 'B';
        stack->weights[FG_BEFORE] = model.is_differential ? below(seed, 9) : 0;
        stack->weights[FG_AFTER] = below(seed, 9) + (stack->weights[FG_BEFORE] == 0);
    }
    return model;
}

static struct fg_span name_of(const char *frame)
{
    const char *name = *frame == 'T' ? "[truncated]" : *frame == 'B' ? "[blocked]" : NULL;
    if (*frame == 'o')
        name = "[other]";
    return name ? fg_span_of(name) : (struct fg_span){frame, 1};
}

static struct fg_profile *profile_of(const struct model *model)
{
    struct fg_profile *profile = fg_profile_create();
    struct fg_error error;
    if (model->is_timed)
        fg_profile_keep_time_order(profile);
    if (model->is_differential)
        fg_profile_make_differential(profile);
    for (const struct stack *stack = model->stacks; stack < model->stacks + STACKS; stack++) {
        fg_name names[sizeof(stack->frames)];
        size_t depth = strlen(stack->frames);
        for (size_t i = 0; i < depth; i++)
            names[i] = fg_profile_intern(profile, name_of(&stack->frames[i]));
        for (enum fg_side side = 0; depth > 0 && side <= model->is_differential; side++)
            assert_true(fg_profile_add(profile, names, depth, side,
                                       fg_weight_of(stack->weights[side]), &error));
    }
    assert_true(fg_profile_end_part(profile, &(struct fg_facts){0}, "model", NULL, &error));
    return profile;
}

static void assert_same_stacks(struct fg_profile *actual, bool is_reversed,
                               struct fg_profile *expected)
{
    struct fg_error error;
    FG_AUTO_OUTPUT struct fg_output *first = fg_output_open("/dev/null", FG_OUTPUT_STREAM, &error);
    FG_AUTO_OUTPUT struct fg_output *second = fg_output_open("/dev/null", FG_OUTPUT_STREAM, &error);
    if (is_reversed)
        fg_folded_write_reversed(actual, true, first);
    else
        fg_folded_write(actual, true, first);
    fg_folded_write(expected, true, second);
    assert_string_equal(fg_buffer_text(fg_output_buffer(first)),
                        fg_buffer_text(fg_output_buffer(second)));
}

static bool shares_box(const struct stack *stack, const struct stack *other, size_t index)
{
    return strncmp(stack->frames, other->frames, index + 1) == 0;
}

/* Whether the frame's box has a fifth of either side. In time order a box ends at the first stack
 * that does not share it. */
static bool is_wide(const struct model *model, const struct stack *stack, size_t index)
{
    const struct stack *first = stack;
    const struct stack *end = stack;
    while (first > model->stacks &&
           (!model->is_timed || !first[-1].frames[0] || shares_box(stack, first - 1, index)))
        first--;
    while (end < model->stacks + STACKS &&
           (!model->is_timed || !end->frames[0] || shares_box(stack, end, index)))
        end++;
    for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++) {
        unsigned box = 0;
        unsigned all = 0;
        for (const struct stack *other = model->stacks; other < model->stacks + STACKS; other++) {
            all += other->frames[0] ? other->weights[side] : 0;
            if (other >= first && other < end && shares_box(stack, other, index))
                box += other->weights[side];
        }
        if (box > 0 && 5 * box >= all)
            return true;
    }
    return false;
}

/* The frame's new letter, or 0. The pattern matches "a" and "c", and `kept` counts functions. */
static int model_frame(enum fg_step_kind kind, const struct model *model, const struct stack *stack,
                       size_t index, size_t kept)
{
    const char *frame = &stack->frames[index];
    const char *first_match = strpbrk(stack->frames, "ac");
    bool is_match = strchr("ac", *frame);
    bool follows_match = index > 0 && strchr("ac", frame[-1]);
    const bool is_dropped[FG_STEP_KIND_COUNT] = {
        [FG_STEP_FOCUS] = !first_match,
        [FG_STEP_IGNORE] = first_match != NULL,
        [FG_STEP_SHOW] = !is_match,
        [FG_STEP_HIDE] = is_match,
        [FG_STEP_SHOW_FROM] = !first_match || frame < first_match,
        [FG_STEP_PRUNE_FROM] = first_match && !strpbrk(frame, "ac"),
        [FG_STEP_COLLAPSE] = is_match && follows_match,
        [FG_STEP_NO_RECURSION] = index > 0 && frame[-1] == *frame,
        [FG_STEP_DEPTH] = kept >= 3,
        [FG_STEP_MIN] = kind == FG_STEP_MIN && !is_wide(model, stack, index),
    };
    if (*frame == 'T' || *frame == 'B')
        return kind == FG_STEP_DROP_MARKS ? 0 : *frame;
    if (is_dropped[kind])
        return kind == FG_STEP_MIN && kept == 0 ? 'o' : 0;
    if (kind == FG_STEP_PACKAGES && *frame == 'o' && index > 0 && frame[-1] == 'o')
        return 0;
    return kind == FG_STEP_RENAME && is_match ? 'b' : *frame;
}

static struct model model_step(enum fg_step_kind kind, const struct model *model)
{
    struct model result = *model;
    for (size_t number = 0; number < STACKS; number++) {
        const struct stack *stack = &model->stacks[number];
        char *frames = memset(result.stacks[number].frames, 0, sizeof(stack->frames));
        size_t length = strlen(stack->frames);
        size_t kept = 0;
        for (size_t i = 0; i < length; i++) {
            size_t index = kind == FG_STEP_REVERSE ? length - 1 - i : i;
            int frame = model_frame(kind, model, stack, index, kept);
            frames[strlen(frames)] = (char)frame;
            kept += frame >= 'a';
        }
        if (kept == 0)
            frames[0] = 0;
    }
    return result;
}

/* The pattern also matches within both marks, which only --focus and --ignore would heed. */
static struct fg_step step_of(enum fg_step_kind kind)
{
    struct fg_step step = {kind, "step", .depth = 3, .percentage = fg_weight_of(20)};
    if (kind <= FG_STEP_IGNORE)
        step.text = "^[ac]";
    else if (kind <= FG_STEP_RENAME)
        step.text = kind == FG_STEP_RENAME ? "[ac]=b" : "[ac]";
    return step;
}

static struct fg_profile *filtered(const struct model *model, const enum fg_step_kind *kinds,
                                   size_t count)
{
    struct fg_filter filter = {0};
    for (size_t i = 0; i < count; i++)
        FG_ARRAY_PUSH(&filter.steps, step_of(kinds[i]));
    struct fg_profile *profile = profile_of(model);
    struct fg_error error;
    assert_true(fg_filter_prepare(&filter, &error));
    assert_true(fg_filter_apply(&filter, &profile, &error));
    fg_filter_deinit(&filter);
    return profile;
}

static void assert_true_totals(const struct fg_profile *result, const struct fg_profile *original,
                               enum fg_side side)
{
    const struct fg_facts *facts = fg_profile_facts(result);
    fg_weight total = 0;
    assert_true(fg_facts_get_number(facts, side == FG_AFTER ? "total" : "before.total", &total));
    assert_true(total == fg_profile_total(result, side));
    fg_facts_get_number(facts, side == FG_AFTER ? "of" : "before.of", &total);
    assert_true(total == fg_profile_total(original, side));
}

TEST(steps_agree_with_the_model_and_the_facts_stay_true)
{
    for (unsigned number = 0; number < CASES; number++) {
        unsigned seed = number;
        struct model start = random_model(&seed);
        struct model end = start;
        enum fg_step_kind kinds[4];
        size_t count = 1 + below(&seed, FG_COUNT(kinds));
        for (size_t i = 0; i < count; i++) {
            kinds[i] = below(&seed, FG_STEP_KIND_COUNT);
            end = model_step(kinds[i], &end);
        }
        FG_AUTO_PROFILE struct fg_profile *original = profile_of(&start);
        FG_AUTO_PROFILE struct fg_profile *expected = profile_of(&end);
        FG_AUTO_PROFILE struct fg_profile *result = filtered(&start, kinds, count);
        assert_same_stacks(result, false, expected);
        assert_int_equal(fg_profile_node_count(result), fg_profile_node_count(expected));
        for (enum fg_side side = 0; side <= start.is_differential; side++)
            assert_true_totals(result, original, side);
    }
}

TEST(steps_that_drop_no_stacks_conserve_weight)
{
    for (unsigned number = 0; number < CASES; number++) {
        unsigned seed = number;
        struct model model = random_model(&seed);
        enum fg_step_kind kinds[3];
        for (size_t i = 0; i < FG_COUNT(kinds); i++)
            kinds[i] = FG_STEP_PRUNE_FROM + below(&seed, FG_STEP_KIND_COUNT - FG_STEP_PRUNE_FROM);
        FG_AUTO_PROFILE struct fg_profile *original = profile_of(&model);
        FG_AUTO_PROFILE struct fg_profile *result = filtered(&model, kinds, FG_COUNT(kinds));
        for (enum fg_side side = 0; side < FG_SIDE_COUNT; side++)
            assert_true(fg_profile_total(result, side) == fg_profile_total(original, side));
        assert_null(fg_facts_get(fg_profile_facts(result), "of"));
    }
}

TEST(reversing_twice_changes_nothing)
{
    static const enum fg_step_kind kinds[] = {FG_STEP_REVERSE, FG_STEP_REVERSE};
    for (unsigned number = 0; number < CASES; number++) {
        unsigned seed = number;
        struct model model = random_model(&seed);
        FG_AUTO_PROFILE struct fg_profile *original = profile_of(&model);
        FG_AUTO_PROFILE struct fg_profile *result = filtered(&model, kinds, FG_COUNT(kinds));
        assert_same_stacks(result, false, original);
        FG_AUTO_PROFILE struct fg_profile *once = filtered(&model, kinds, 1);
        assert_same_stacks(once, true, original);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_agree_with_the_model_and_the_facts_stay_true),
        cmocka_unit_test(steps_that_drop_no_stacks_conserve_weight),
        cmocka_unit_test(reversing_twice_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
