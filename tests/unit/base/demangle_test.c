#include "fg/base/demangle.h"
#include "support/test.h"

static void check(const char *name, const char *expected)
{
    FG_AUTO_BUFFER struct fg_buffer readable = {0};
    fg_buffer_add_text(&readable, ">");
    assert_int_equal(fg_demangle(fg_span_of(name), &readable), expected != NULL);
    assert_string_equal(fg_buffer_text(&readable) + 1, expected ? expected : "");
}

static void repeat(struct fg_buffer *buffer, const char *text, int count)
{
    for (int i = 0; i < count; i++)
        fg_buffer_add_text(buffer, text);
}

TEST(cxx_loses_its_return_type_and_arguments)
{
    check("_ZNK4kiln5Glaze3dipEid", "kiln::Glaze::dip");
    check("_Z4fireIiET_S0_", "fire<int>");
    check("_ZN12_GLOBAL__N_14coolEv", "(anonymous namespace)::cool");
    check("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()");
    check("_ZThn8_NK4Kiln4fireEPFviE", "non-virtual thunk to Kiln::fire");
    check("__ZN4Kiln4fireEv", "Kiln::fire");
}

TEST(rust_loses_its_hash)
{
    check("_ZN4kiln4fire17h0123456789abcdefE", "kiln::fire");
    check("_ZN39_$LT$kiln..Pot$u20$as$u20$kiln..Dry$GT$3dry17h0123456789abcdefE",
          "<kiln::Pot as kiln::Dry>::dry");
    check("_RNvNtCs1234_4kiln5glaze3dip", "kiln::glaze::dip");
}

TEST(d_loses_its_arguments)
{
    check("_D4kiln4fireFiZv", "kiln.fire");
    check("_D4kiln3Pot3dryMxFZi", "kiln.Pot.dry");
}

TEST(suffixes_stay)
{
    check("_ZN4Kiln4fireEv.isra.0.cold", "Kiln::fire.isra.0.cold");
    check("_Znwm@plt", "operator new@plt");
    check("_ZN4kiln4fire17h0123456789abcdefE.cold", "kiln::fire.cold");
    check("_RNvCs1234_4kiln4fire.cold", "kiln::fire.cold");
}

TEST(other_names_are_refused)
{
    const char *const names[] = {"",         "_",        "i",     "main", "_Z",
                                 "_ZN4Kiln", "_DYNAMIC", "_Read", "_Z9a"};
    for (size_t i = 0; i < FG_COUNT(names); i++)
        check(names[i], NULL);
}

TEST(only_the_span_is_read)
{
    FG_AUTO_BUFFER struct fg_buffer readable = {0};
    assert_false(fg_demangle((struct fg_span){"_Z4firev", 5}, &readable));
    assert_false(fg_demangle((struct fg_span){"_Z4firev\0x", 10}, &readable));
}

TEST(a_name_of_several_kilobytes_is_demangled)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    FG_AUTO_BUFFER struct fg_buffer expected = {0};
    fg_buffer_add_text(&name, "_ZN");
    repeat(&name, "19a_rather_long_scope", 200);
    fg_buffer_add_text(&name, "4fireEv");
    repeat(&expected, "a_rather_long_scope::", 200);
    fg_buffer_add_text(&expected, "fire");
    check(fg_buffer_text(&name), fg_buffer_text(&expected));
}

TEST(deep_nesting_is_refused)
{
    const char *const shapes[][2] = {{"_Z1fI", "P"},  {"_Z1fI", "1aI"}, {"_Z1fI", "F"},
                                     {"_Z1fI", "J"},  {"_Z", "Z"},      {"_RIC1a", "R"},
                                     {"_D1a1fF", "P"}};
    for (size_t i = 0; i < FG_COUNT(shapes); i++)
        for (int bytes = 8000; bytes <= 800000; bytes *= 100) {
            FG_AUTO_BUFFER struct fg_buffer name = {0};
            fg_buffer_add_text(&name, shapes[i][0]);
            repeat(&name, shapes[i][1], bytes / (int)strlen(shapes[i][1]));
            check(fg_buffer_text(&name), NULL);
        }
}

/* Each argument is a function type that holds the one before twice. */
static void check_doubling(const char *start, const char *end)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_buffer_add_text(&name, start);
    for (int i = 0; i < 70; i++) {
        const char id[] = {digits[i / 36], digits[i % 36], '\0'};
        fg_buffer_printf(&name, "FvS%s_S%s_E", id, id);
    }
    fg_buffer_add_text(&name, end);
    check(fg_buffer_text(&name), NULL);
}

TEST(a_name_that_expands_without_bound_is_refused)
{
    check_doubling("_Z1fIPi", "Ev");
    check_doubling("_Z1fIDpFvPi", "EEv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cxx_loses_its_return_type_and_arguments),
        cmocka_unit_test(rust_loses_its_hash),
        cmocka_unit_test(d_loses_its_arguments),
        cmocka_unit_test(suffixes_stay),
        cmocka_unit_test(other_names_are_refused),
        cmocka_unit_test(only_the_span_is_read),
        cmocka_unit_test(a_name_of_several_kilobytes_is_demangled),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(a_name_that_expands_without_bound_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
