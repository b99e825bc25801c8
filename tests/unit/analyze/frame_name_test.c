#include "support/test.h"

#include "fg/analyze/frame_name.h"

TEST(packages_are_found_in_each_language)
{
    static const struct {
        const char *name;
        size_t depth;
        const char *package;
    } cases[] = {
        {"com/acme/orders/Kiln.fire_[j]", 0, "com/acme/orders"},
        {"com.acme.orders.Kiln$Door.open", 2, "com.acme"},
        {"org/pot/Wheel:::spin", 0, "org/pot"},
        {"std::vector<pot::Clay>::at", 0, "std"},
        {"Rack<a::b>::load", 0, "Rack"},
        {"<kiln::oven::Door as core::Drop>::drop", 1, "kiln"},
        {"example.org/pot.(*Wheel).Spin.func1", 0, "example.org/pot"},
        {"runtime.mallocgc", 0, "runtime"},
        {"libc.so.1`malloc", 0, "libc.so.1"},
        {"py::Kiln.fire:/srv/kiln.py", 0, "kiln.py"},
        {"JS:spin /srv/pot.js:10:3", 0, "pot.js"},
        {"fire (kiln.py:12)", 0, "kiln.py"},
        {"[libslip.so.2@0x4a10]", 0, "libslip.so.2"},
        {"fire.isra.0.cold", 0, ""},
        {"[truncated]", 0, ""},
        {"", 0, ""},
    };
    for (size_t i = 0; i < FG_COUNT(cases); i++)
        assert_span_is(fg_package_of(fg_span_of(cases[i].name), cases[i].depth), cases[i].package);
}

TEST(roles_look_past_marks_and_objective_c)
{
    assert_int_equal(fg_role_of(fg_span_of("[[kernel.kallsyms]]_[k]")), FG_ROLE_UNNAMED);
    assert_int_equal(fg_role_of(fg_span_of("-[Kiln fire]")), FG_ROLE_FUNCTION);
    assert_int_equal(fg_role_of(fg_span_of("libc.so.1`0x4a10")), FG_ROLE_UNNAMED);
    assert_int_equal(fg_role_of(fg_span_of("--")), FG_ROLE_SEPARATOR);
    assert_int_equal(fg_role_of(fg_span_of("[blocked]")), FG_ROLE_BLOCKED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packages_are_found_in_each_language),
        cmocka_unit_test(roles_look_past_marks_and_objective_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
