#include "fg/render/amount.h"
#include "fg/render/elide.h"
#include "render/svg/xml.h"
#include "support/test.h"

#define REPLACED "\ufffd"

/* `call` adds to a buffer named `text`. */
#define assert_adds(call, expected)                      \
    do {                                                 \
        FG_AUTO_BUFFER struct fg_buffer text = {0};      \
        call;                                            \
        assert_span_is(fg_buffer_span(&text), expected); \
    } while (0)

TEST(markup_and_forbidden_characters_stay_text)
{
    assert_adds(fg_xml_add_text(&text, fg_span_of("<a&\"]]>")), "&lt;a&amp;&quot;]]&gt;");
    assert_adds(fg_xml_add_text(&text, (struct fg_span){"\0\x1b\xff\xef\xbf\xbf", 6}),
                REPLACED REPLACED REPLACED REPLACED);
}

TEST(lengths_have_at_most_two_decimals)
{
    assert_adds(fg_xml_add_length(&text, 16), "16");
    assert_adds(fg_xml_add_length(&text, 0.104), "0.1");
    assert_adds(fg_xml_add_length(&text, 1199.046), "1199.05");
}

TEST(labels_are_whole_or_cut_between_characters)
{
    assert_adds(fg_elide_name(&text, fg_span_of("glaze"), 5), "glaze");
    assert_adds(fg_elide_name(&text, fg_span_of("glaze"), 4), "gla\u2026");
    assert_adds(fg_elide_name(&text, fg_span_of("glaze"), 2), "");
    assert_adds(fg_elide_name(&text, fg_span_of("\u7aaf\u7aaf\u7aaf"), 4), "\u7aaf\u2026");
    assert_adds(fg_elide_name(&text, fg_span_of("e\u0301"), 1), "e\u0301");
}

TEST(lines_break_at_a_space_where_there_is_one)
{
    struct fg_span rest = fg_span_of("ab cd efghijk");
    assert_span_is(fg_wrap_line(&rest, 5), "ab cd");
    assert_span_is(fg_wrap_line(&rest, 5), "efghi");
    assert_span_is(fg_wrap_line(&rest, 5), "jk");
    assert_int_equal(rest.length, 0);
}

TEST(amounts_are_readable_and_exact)
{
    assert_adds(fg_add_amount(&text, fg_weight_of(1), "samples"), "1 sample");
    assert_adds(fg_add_amount(&text, fg_weight_of(2469) / 2, NULL), "1,234.5");
    assert_adds(fg_add_amount(&text, fg_weight_of(5000), "cycles"), "5,000 cycles");
    assert_adds(fg_add_amount(&text, fg_weight_of(999), "us"), "999 us");
    assert_adds(fg_add_amount(&text, fg_weight_of(1234567), "us"), "1.23 s (1,234,567 us)");
    assert_adds(fg_add_amount(&text, fg_weight_of(1) / 4, "s"), "250 ms (0.25 s)");
    assert_adds(fg_add_amount(&text, fg_weight_of(20480), "bytes"), "20.0 KiB (20,480 bytes)");
}

TEST(shares_never_round_to_nothing_or_everything)
{
    assert_adds(fg_add_share(&text, 1, 3), "33.33%");
    assert_adds(fg_add_share(&text, 0, 3), "0%");
    assert_adds(fg_add_share(&text, 3, 3), "100%");
    assert_adds(fg_add_share(&text, 1, FG_WEIGHT_LIMIT), "<0.01%");
    assert_adds(fg_add_share(&text, FG_WEIGHT_LIMIT - 1, FG_WEIGHT_LIMIT), ">99.99%");
}

TEST(a_shortened_label_keeps_the_functions_own_name)
{
    static const struct {
        const char *name;
        size_t columns;
        const char *label;
    } cases[] = {
        {"org/pot/shop/Wheel.spin", 12, "…Wheel.spin"},
        {"org/pot/shop/Wheel.spin", 4, "spin"},
        {"org/pot/shop/Wheel.spin", 3, "sp…"},
        {"std::map<int, std::pair<int, int> >::find", 18, "std::map<…>::find"},
        {"Grip<Pot>::operator->", 11, "…operator->"},
        {"pot::operator<<", 11, "…operator<<"},
        {"<kiln::Door as core::ops::Drop>::drop", 9, "…drop"},
        {"example.org/pot.(*Wheel).Spin.func1", 12, "…Spin.func1"},
        {"py::fire:/srv/app/kiln.py", 9, "py::fire…"},
        {"rb::Pot::Wheel#spin:/srv/pot.rb", 6, "…spin…"},
        {"php::Pot\\Wheel::spin:/srv/pot.php:7", 13, "…Wheel::spin…"},
        {"JS:spin /srv/pot.js:10:3", 6, "…spin…"},
        {"[libslip.so.2@0x4a10]", 13, "[lib…@0x4a10]"},
        {"vent_the_kiln.isra.0", 10, "vent_the_…"},
        {"[args: db: ann shop [local] UPDATE waiting]", 30, "[db: …[local] UPDATE waiting]"},
        {"[args: db: ann shop [local] UPDATE waiting]", 15, "…UPDATE waiting"},
        {"[args: db: ann shop [local] UPDATE waiting]", 12, "…ATE waiting"},
        {"[args: db: ann shop [local] UPDATE waiting]", 7, "waiting"},
        {"[args: db: checkpointer]", 16, "db: checkpointer"},
        {"[args: db: checkpointer]", 7, "checkp…"},
        {"[args: /usr/bin/python3 kiln.py --shard 3]", 30, "[python3 kiln.py --shard 3]"},
        {"[args: python3 /srv/pottery/kiln.py]", 10, "…y/kiln.py"},
        {"陶器::窯::焼く", 9, "…窯::焼く"},
    };
    for (size_t i = 0; i < FG_COUNT(cases); i++) {
        FG_AUTO_BUFFER struct fg_buffer label = {0};
        fg_elide_name(&label, fg_span_of(cases[i].name), cases[i].columns);
        assert_span_is(fg_buffer_span(&label), cases[i].label);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shortened_label_keeps_the_functions_own_name),
        cmocka_unit_test(markup_and_forbidden_characters_stay_text),
        cmocka_unit_test(lengths_have_at_most_two_decimals),
        cmocka_unit_test(labels_are_whole_or_cut_between_characters),
        cmocka_unit_test(lines_break_at_a_space_where_there_is_one),
        cmocka_unit_test(amounts_are_readable_and_exact),
        cmocka_unit_test(shares_never_round_to_nothing_or_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
