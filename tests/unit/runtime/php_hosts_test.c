#include "support/test.h"

#include "runtime/php/hosts.h"

#define MOST_FRAMES 16
#define FRAME_SIZE 100

/* `natives` has a letter for each native frame, innermost first: E for the evaluator, C for
 * zend_call_function and a dot for any other. `frames` has one for each of PHP's: a digit for an
 * entry whose result is in that native frame, U for another entry, I for an internal entry and a
 * dot for the rest. `hosts` gives the index of each frame's host, a dot for none, and an X for a
 * frame that is left out. */
static void check(const char *natives, const char *frames, bool has_root, const char *hosts)
{
    const struct fg_php_engine engine = {.evaluator = {'E', 1}, .call_function = {'C', 1}};
    struct fg_location locations[MOST_FRAMES];
    struct fg_stack_frame native_items[MOST_FRAMES];
    for (size_t i = 0; natives[i]; i++) {
        locations[i] = (struct fg_location){.address = (uint64_t)natives[i]};
        native_items[i] = (struct fg_stack_frame){&locations[i], .sp = (i + 1) * FRAME_SIZE};
    }
    struct fg_language_frame items[MOST_FRAMES] = {0};
    for (size_t i = 0; frames[i]; i++) {
        items[i].flags = (frames[i] != '.' ? FG_FRAME_IS_ENTRY : 0) |
                         (frames[i] == 'I' ? FG_PHP_IS_INTERNAL : 0);
        if (fg_is_digit(frames[i]))
            items[i].anchor = (uint64_t)(frames[i] - '0' + 1) * FRAME_SIZE + 8;
    }
    size_t first =
        fg_php_find_hosts(&engine, &(struct fg_stack_frames){native_items, strlen(natives)},
                          (struct fg_php_frames){items, strlen(frames)}, has_root);
    char found[MOST_FRAMES] = {0};
    for (size_t i = 0; frames[i]; i++)
        found[i] =
            (char)(i < first                            ? 'X'
                   : items[i].flags & FG_FRAME_IS_ENTRY ? '0' + items[i].anchor / FRAME_SIZE - 1
                                                        : '.');
    assert_string_equal(found, hosts);
}

TEST(each_entry_gets_its_evaluator)
{
    check(".E..", "..U", true, "..1");
    check("EC.E..", ".2.U", true, ".0.3");
    check("E.E..", "U.U", true, "0.2");
}

TEST(a_frame_whose_evaluator_has_not_started_is_left_out)
{
    check("C.E..", "1.U", true, "X.2");
    check(".E..", "U.U", true, "X.1");
}

TEST(an_evaluator_whose_frame_has_ended_gets_none)
{
    check("EC.E..", ".U", true, ".3");
    /* It runs a destructor. */
    check("EC.EC.E..", "2.U", true, "0.6");
}

TEST(a_generator_that_steps_an_iterator_has_no_evaluator)
{
    check("EC..E..", "2UU", true, "0.4");
}

TEST(a_stack_with_no_root_is_paired_from_its_leaf)
{
    check("E.E.", "UUU", false, "02.");
    check("..", "UU", false, "..");
}

TEST(an_internal_function_belongs_in_the_call_from_c)
{
    check(".C..E..", "I.U", true, "1.4");
    check("EC.C.E..", "2I.U", true, "03.5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_entry_gets_its_evaluator),
        cmocka_unit_test(a_frame_whose_evaluator_has_not_started_is_left_out),
        cmocka_unit_test(an_evaluator_whose_frame_has_ended_gets_none),
        cmocka_unit_test(a_generator_that_steps_an_iterator_has_no_evaluator),
        cmocka_unit_test(a_stack_with_no_root_is_paired_from_its_leaf),
        cmocka_unit_test(an_internal_function_belongs_in_the_call_from_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
