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
        {"jvm`com.acme.Oven.heat:Oven.java:9", 0, "com.acme"},
        {"my kiln`std::sort:stl_algo.h:9", 0, "std"},
        {"py::Kiln.fire:/srv/kiln.py", 0, "kiln.py"},
        {"JS:spin /srv/pot.js:10:3", 0, "pot.js"},
        {"py::<module>:/srv/a (b)/kiln.py:12_[j]", 0, "kiln.py"},
        {"py::<module>:/srv/glaze/__init__.py", 0, "glaze"},
        {"py::Model.save:/usr/lib/python3/dist-packages/django/db/base.py", 0, "django"},
        {"JS:spin /srv/pot.js:10:3:pot.js:12", 0, "pot.js"},
        {"JS:next /srv/node_modules/a/node_modules/@pot/wheel/index.js:1:2", 0, "@pot/wheel"},
        {"rb::Pot::Wheel#spin:/srv/pot.rb", 0, "Pot::Wheel"},
        {"rb::block (2 levels) in Pot::Wheel.make:/srv/pot.rb:7", 1, "Pot"},
        {"rb::Array#each", 0, "Array"},
        {"rb::Object#fire:/srv/kiln.rb", 0, "kiln.rb"},
        {"rb::<class:Rack>:/var/lib/gems/3.1.0/gems/rack-3.0.8/lib/rack.rb", 0, "rack-3.0.8"},
        {"php::Acme\\Pot\\Wheel::spin:/srv/pot.php", 0, "Acme\\Pot"},
        {"php::Acme\\Pot\\Wheel::{closure:7}:/srv/pot.php:8", 1, "Acme"},
        {"php::fire:/srv/vendor/acme/kiln/src/fire.php", 0, "acme/kiln"},
        {"php::Wheel::spin:/srv/pot.php", 0, "pot.php"},
        {"php::PDO::query", 0, "PDO"},
        {"php::strlen", 0, ""},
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

TEST(a_module_is_told_from_other_backticks)
{
    static const char *const cases[][2] = {
        {"libc.so.6`read:read.c:26", "libc.so.6"},
        {"jit`List`1.Add", "jit"},
        {"List`1.Add", ""},
        {"Oven::`vftable'", ""},
        {"`anonymous namespace'::heat", ""},
        {"py::f:/srv/a`b.py", "Python"},
        {"[libz.so.1 <4a10>]_[k]", "libz.so.1"},
        {"[[vdso]@0x7a0]", "vdso"},
        {"[kiln@0x4a10]:kiln.c:41", "kiln"},
        {"[unknown]", ""},
        {"[blocked]", ""},
    };
    for (size_t i = 0; i < FG_COUNT(cases); i++)
        assert_span_is(fg_module_of(fg_span_of(cases[i][0])), cases[i][1]);
    assert_true(fg_is_kernel_entry(fg_span_of("kernel`do_syscall_64_[k]")));
    assert_span_is(fg_name_split(fg_span_of("my kiln`glaze:kiln.c:4")).location, ":kiln.c:4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packages_are_found_in_each_language),
        cmocka_unit_test(roles_look_past_marks_and_objective_c),
        cmocka_unit_test(a_module_is_told_from_other_backticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
