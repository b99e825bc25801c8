/* Stacks are written innermost first, with spaces between frames. A native frame's first letter is
 * its role: E, D, I or K. A language's frame is in lower case; one with a ! ends its run, and a
 * digit after that is the index of the native frame that holds its anchor. */
#include "runtime/merge.h"
#include "support/test.h"

#define STACK_START 0x1000

static enum fg_role role_of(struct fg_instance *instance, const struct fg_stack_frame *frame)
{
    (void)instance;
    const char *letters = "KIDE";
    return (enum fg_role)(strchr(letters, frame->location->functions[0].name[0]) - letters);
}

static void add_record(struct fg_buffer *records, struct fg_record_header header,
                       struct fg_span name)
{
    header.name_length = (uint32_t)name.length;
    fg_buffer_add(records, (struct fg_span){(const char *)&header, sizeof(header)});
    fg_buffer_add(records, name);
}

static void add_records(struct fg_buffer *records, const char *frames, enum fg_walk_end end)
{
    const struct fg_span none = {""};
    add_record(records, (struct fg_record_header){.line = FG_LANGUAGE_PYTHON}, none);
    for (struct fg_span rest = fg_span_of(frames); rest.length > 0;) {
        struct fg_span word = fg_span_word(&rest);
        struct fg_record_header header = {.kind = FG_RECORD_FRAME};
        header.flags = fg_span_find(word, "!") ? FG_FRAME_IS_ENTRY : 0;
        struct fg_span name = fg_span_split(&word, '!');
        header.anchor =
            word.length > 0 ? STACK_START + 16 * (uint64_t)(word.bytes[0] - '0') + 8 : 0;
        add_record(records, header, name);
    }
    add_record(records, (struct fg_record_header){.value = end, .kind = FG_RECORD_END}, none);
}

struct inputs {
    const char *natives;
    const char *frames;
    enum fg_walk_end end;
    enum fg_unwind_stop stop;
    bool keeps_all;
};

static void assert_merged(struct inputs inputs, const char *expected)
{
    struct fg_stack stack = {.stop = inputs.stop};
    for (struct fg_span rest = fg_span_of(inputs.natives); rest.length > 0;) {
        struct fg_span word = fg_span_word(&rest);
        FG_AUTO_FREE char *name = fg_format("%.*s", FG_SPAN_ARGUMENTS(word));
        FG_ARRAY_PUSH(&stack.frames, {fg_location_create(0, "", &(struct fg_function){name}, 1),
                                      NULL, STACK_START + 16 * stack.frames.count});
    }
    FG_AUTO_BUFFER struct fg_buffer records = {0};
    if (inputs.end != FG_WALK_NOT_MADE)
        add_records(&records, inputs.frames, inputs.end);
    struct fg_event event = {.sample = {.language = records.items, .language_size = records.count}};
    struct fg_runtime_options options = {.keeps_interpreter_frames = inputs.keeps_all};
    struct fg_instance instance = {.options = &options, .plan.language = FG_LANGUAGE_PYTHON};
    fg_merge_frames(&instance, &(struct fg_merge_rules){"[x]", "forbidden", role_of}, &event,
                    &stack);

    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t index = 0; index < stack.frames.count; index++) {
        fg_buffer_printf(&text, "%s ", stack.frames.items[index].location->functions[0].name);
        fg_stack_frame_release(&stack.frames.items[index]);
    }
    FG_ARRAY_FREE(&stack.frames);
    fg_buffer_add_text(&text, stack.stop == FG_UNWIND_COMPLETE ? "|" : "...");
    assert_string_equal(fg_buffer_text(&text), expected);
}

TEST(dispatch_is_hidden_and_work_stays)
{
    struct inputs inputs = {"Ileaf D E I Kgc D E D Imain K", "c b! a!", FG_WALK_WHOLE};
    assert_merged(inputs, "Ileaf c b Kgc a Imain K |");
    inputs.keeps_all = true;
    assert_merged(inputs, "Ileaf D c b E I Kgc D a E D Imain K |");
}

TEST(an_evaluator_that_has_no_frame_yet_gets_none)
{
    assert_merged((struct inputs){"E Kext E K", "a!", FG_WALK_WHOLE}, "Kext a K |");
}

TEST(an_anchor_finds_an_evaluator_that_has_no_name)
{
    assert_merged((struct inputs){"Kleaf I Kext I K", "b!1 a!3", FG_WALK_WHOLE},
                  "Kleaf b Kext a K |");
}

TEST(runs_without_evaluators_of_their_own_join_the_innermost)
{
    assert_merged((struct inputs){"Kleaf E Kext E K", "c! b! a!", FG_WALK_WHOLE},
                  "Kleaf c b Kext a K |");
}

TEST(frames_that_were_not_read_truncate_the_stack)
{
    assert_merged((struct inputs){"Kleaf E Kext E K"}, "Kleaf ...");
    assert_merged((struct inputs){"Kleaf E Kext E K", "b!", FG_WALK_CUT_SHORT}, "Kleaf b ...");
    assert_merged((struct inputs){"Kleaf E Kext E K", "", FG_WALK_WHOLE}, "Kleaf ...");
}

TEST(a_stack_with_no_evaluator_or_forbidden_memory_is_left_alone)
{
    assert_merged((struct inputs){"I D K"}, "I D K |");
    assert_merged((struct inputs){"I E K", "", FG_WALK_FORBIDDEN}, "I E K |");
}

TEST(a_gap_stands_for_native_frames_that_were_not_reached)
{
    assert_merged((struct inputs){"E Kext", "b! a!", FG_WALK_WHOLE, FG_UNWIND_NO_INFORMATION},
                  "b Kext [truncated] a ...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dispatch_is_hidden_and_work_stays),
        cmocka_unit_test(an_evaluator_that_has_no_frame_yet_gets_none),
        cmocka_unit_test(an_anchor_finds_an_evaluator_that_has_no_name),
        cmocka_unit_test(runs_without_evaluators_of_their_own_join_the_innermost),
        cmocka_unit_test(frames_that_were_not_read_truncate_the_stack),
        cmocka_unit_test(a_stack_with_no_evaluator_or_forbidden_memory_is_left_alone),
        cmocka_unit_test(a_gap_stands_for_native_frames_that_were_not_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
