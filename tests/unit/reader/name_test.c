#include "support/test.h"

#include "fg/reader/name.h"

static void check_tidy(const char *symbol, const char *expected, bool demangles)
{
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_add_tidy_name(&name, fg_span_of(symbol), demangles);
    assert_string_equal(fg_buffer_text(&name), expected);
}

TEST(the_final_argument_list_goes)
{
    static const char *const pairs[][2] = {
        {"fire(Pot&, int (*)(int)) const &&", "fire"},
        {"Hook<int (Pot&)>::operator()(Pot&) const", "Hook<int (Pot&)>::operator()"},
        {"fire(int)::{lambda(int)#1}::operator()(int)", "fire(int)::{lambda(int)#1}::operator()"},
        {"(anonymous namespace)::spin()", "(anonymous namespace)::spin"},
        {"operator<(Pot, Pot)", "operator<"},
        {"operator new(unsigned long)", "operator new"},
        {"fire(int) [clone .isra.0] [clone .cold]", "fire.isra.0.cold"},
        {"fire(int)@plt", "fire@plt"},
        {"fire(std::vector<int, std::alloc", "fire"},
    };
    for (size_t i = 0; i < FG_COUNT(pairs); i++)
        check_tidy(pairs[i][0], pairs[i][1], true);
}

TEST(other_brackets_stay)
{
    static const char *const names[] = {
        "Hook<int (Pot&)>::operator()",
        "Rack<(Shelf)2>::load",
        "fire(int)::{lambda()#1}::_FUN",
        "example.org/pot.(*Wheel).Spin",
        "core::ptr::drop_in_place<(Pot, Lid)>",
        "<&'a T as kiln::Mix>::mix",
        "JS:*render /app/(shop)/page.js:3:1",
        "JS:*render /app/pages(2)",
        "render (app.js:3)",
        "RegExp:pot(s|tery)",
        "LazyCompile:~spin lib/wheel.js:1",
        "(garbage collector)",
    };
    for (size_t i = 0; i < FG_COUNT(names); i++)
        check_tidy(names[i], names[i], true);
}

TEST(java_methods_lose_their_types)
{
    check_tidy("Lorg/pot/Wheel;::spin(Lorg/pot/Clay;I)[Lorg/pot/Pot;", "org/pot/Wheel:::spin",
               true);
    check_tidy("Lorg/pot/Wheel;.<init>(Lorg/pot/Cl", "org/pot/Wheel:.<init>", true);
    check_tidy("int com.acme.Foo.bar(int)", "com.acme.Foo.bar", true);
    check_tidy("java.lang.String[] com.acme.Foo$1.<init>()", "com.acme.Foo$1.<init>", true);
    check_tidy("Loader::run", "Loader::run", true);
}

TEST(rust_names_lose_their_hash_and_escapes)
{
    check_tidy("kiln::fire::h0123456789abcdef", "kiln::fire", true);
    check_tidy("kiln::fire::h0123456789abcdef", "kiln::fire", false);
    check_tidy("_$LT$Pot$u20$as$u20$kiln..Mix$GT$::mix::h0123456789abcdef",
               "<Pot as kiln::Mix>::mix", true);
    check_tidy("kiln::heat", "kiln::heat", true);
}

TEST(the_number_that_llvm_adds_goes)
{
    check_tidy("kiln::fire::h0123456789abcdef (.llvm.8812)", "kiln::fire", true);
    check_tidy("kiln::fire::h0123456789abcdef.llvm.8812", "kiln::fire", true);
    check_tidy("_ZN4Kiln4fireEv.llvm.8812", "Kiln::fire", true);
    check_tidy("Kiln::fire(int) (.llvm.8812)", "Kiln::fire", true);
    check_tidy("org.llvm.Kiln.fire", "org.llvm.Kiln.fire", true);
}

TEST(mangled_names_are_demangled_on_request)
{
    check_tidy("_ZN4clay5wedgeEi", "clay::wedge", true);
    check_tidy("_ZN4clay5wedgeEi", "_ZN4clay5wedgeEi", false);
}

TEST(only_a_jits_own_arrows_split_a_name)
{
    struct fg_span rest = fg_span_of("spin->Grip::operator->*->fn() -> Pot");
    assert_span_is(fg_split_inlined(&rest), "spin");
    assert_span_is(fg_split_inlined(&rest), "Grip::operator->*");
    assert_span_is(fg_split_inlined(&rest), "fn() -> Pot");
    assert_int_equal(rest.length, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_final_argument_list_goes),
        cmocka_unit_test(other_brackets_stay),
        cmocka_unit_test(java_methods_lose_their_types),
        cmocka_unit_test(rust_names_lose_their_hash_and_escapes),
        cmocka_unit_test(the_number_that_llvm_adds_goes),
        cmocka_unit_test(mangled_names_are_demangled_on_request),
        cmocka_unit_test(only_a_jits_own_arrows_split_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
