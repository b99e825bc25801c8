/* Compiles small libraries, and names the addresses of labels within them. */
#include "fg/symbol/symbol.h"

#include <inttypes.h>

#include "fg/base/buffer.h"
#include "support/test.h"

#define PRELUDE                                                     \
    "#define PROBE(name) __asm__ volatile(#name \"%=: nop\" : :)\n" \
    "#define INLINE inline __attribute__((always_inline))\n"

static const char c_source[] =
    PRELUDE "static INLINE void dip(void) { PROBE(in_dip); }\n"
            "static INLINE void glaze(void) { dip(); }\n"
            "void fire(void) { glaze(); }\n"
            "__attribute__((noinline)) static void hidden(void) { PROBE(in_hidden); }\n"
            "void outside(void), *taken(void), alarm_bell(void) __attribute__((cold));\n"
            "void *call(void) { hidden(); outside(); taken(); return taken; }\n"
            "static INLINE void crack(void) { alarm_bell(); PROBE(in_crack); }\n"
            "int cool(int heat) { if (heat > 999) { crack(); alarm_bell(); } return heat; }\n"
            "INLINE void __inner_dry(void) { PROBE(in_dry); }\n"
            "extern void __inner_dry(void), dry(void) __attribute__((alias(\"__inner_dry\")));\n"
            "void shelve(void) { __inner_dry(); PROBE(in_shelve); }\n"
            "__asm__(\".text; by_hand: nop; nop; ret\");\n";

static const char cxx_source[] =
    PRELUDE "namespace kiln {\n"
            "namespace { struct Pot { INLINE void dry() { PROBE(in_dry); } }; }\n"
            "template <class T> struct Shelf { INLINE void load() { Pot().dry(); } };\n"
            "INLINE void stack(int) { Shelf<int>().load(); }\n"
            "void fire(int heat) { stack(heat); }\n"
            "void cool() { []() __attribute__((always_inline)) { PROBE(in_lambda); }(); }\n"
            "}\n";

static const struct fg_symbol_options inlined = {.wants_inlined = true};
static const struct fg_symbol_options everything = {.wants_inlined = true, .wants_lines = true};

/* Runs a command in the scratch folder, and returns the hexadecimal number that it prints, or 0. */
static FG_PRINTF(1) uint64_t shell(const char *format, ...)
{
    FG_AUTO_BUFFER struct fg_buffer command = {0};
    fg_buffer_printf(&command, "cd '%s' && ", scratch_path("."));
    va_list arguments;
    va_start(arguments, format);
    fg_buffer_vprintf(&command, format, arguments);
    va_end(arguments);
    FILE *output = popen(fg_buffer_text(&command), "r");
    assert_non_null(output);
    char text[256] = "";
    text[fread(text, 1, sizeof(text) - 1, output)] = '\0';
    assert_int_equal(pclose(output), 0);
    return strtoull(text, NULL, 16);
}

/* Makes "kiln.so", and "full.so", a copy that stays whole. */
static void build(const char *compiler, const char *file, const char *source, const char *flags)
{
    scratch_file(file, fg_span_of(source));
    shell("%s -w -O2 -fPIC -shared -fno-semantic-interposition %s %s -o full.so && "
          "cp full.so kiln.so",
          compiler, flags, file);
}

static uint64_t address_of(const char *label)
{
    return shell("nm --synthetic full.so | grep -m 1 ' %s[0-9]*$'", label);
}

struct fixture {
    struct fg_target *target;
    struct fg_process *process;
    struct fg_module *module;
    struct fg_symbolizer *symbolizer;
};

static void close_library(struct fixture *fixture)
{
    fg_symbolizer_destroy(fixture->symbolizer);
    fg_target_destroy(fixture->target);
}

static struct fixture open_library(const struct fg_symbol_options *options)
{
    struct fg_event event = {
        .kind = FG_EVENT_MAP,
        .map = {.start = 1 << 20, .length = 1 << 20, .path = scratch_path("kiln.so")},
    };
    struct fixture fixture = {.target = fg_target_create(NULL, NULL)};
    fg_target_apply(fixture.target, &event);
    fixture.process = fg_target_process(fixture.target, event.pid);
    fixture.module = fg_process_mapping(fixture.process, event.map.start)->module;
    fixture.symbolizer = fg_symbolizer_create(options, NULL);
    return fixture;
}

static const struct fg_location *locate(struct fixture *fixture, uint64_t address)
{
    return fg_symbolize(fixture->symbolizer, (struct fg_frame){address, fixture->module});
}

/* `expected` has the functions outermost first, as "name" or "name file:line", joined by ";". */
static void check(const struct fg_symbol_options *options, uint64_t address, const char *expected)
{
    FG_CLEANUP(close_library) struct fixture fixture = open_library(options);
    const struct fg_location *location = locate(&fixture, address);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    for (size_t i = location->function_count; i-- > 0;) {
        const struct fg_function *function = &location->functions[i];
        fg_buffer_add_text(&text, function->name);
        if (function->file)
            fg_buffer_printf(&text, " %s:%u", function->file, function->line);
        fg_buffer_add_text(&text, i > 0 ? ";" : "");
    }
    assert_string_equal(fg_buffer_text(&text), expected);
    assert_int_equal(location->is_named, expected[0] != '[');
    assert_ptr_equal(locate(&fixture, address), location);
}

static const char *const debug_flags[] = {
    "-gdwarf-5", "-gdwarf-4", "-g -gz", "-g -flto", "-g -gsplit-dwarf",
};

TEST(inlined_calls_have_the_lines_of_their_call_sites)
{
    for (size_t i = 0; i < FG_COUNT(debug_flags); i++) {
        build("gcc", "kiln.c", c_source, debug_flags[i]);
        shell("objcopy --remove-section .debug_aranges kiln.so");
        check(&everything, address_of("in_dip"), "fire kiln.c:5;glaze kiln.c:4;dip kiln.c:3");
        check(&inlined, address_of("in_crack"), "cool.cold;crack");
    }
}

TEST(inlined_calls_and_lines_come_only_when_wanted)
{
    build("gcc", "kiln.c", c_source, "-g");
    uint64_t address = address_of("in_dip");
    check(&(struct fg_symbol_options){0}, address, "fire");
    check(&(struct fg_symbol_options){.wants_lines = true}, address, "fire kiln.c:5");
}

TEST(an_inlined_function_has_the_alias_of_its_symbol)
{
    build("gcc", "kiln.c", c_source, "-g");
    check(&inlined, address_of("in_shelve") - 1, "shelve;dry");
}

static void check_cxx(const char *compiler, const char *flags, const char *lambda)
{
    build(compiler, "kiln.cpp", cxx_source, flags);
    check(&inlined, address_of("in_dry"),
          "kiln::fire;kiln::stack;kiln::Shelf<int>::load;kiln::(anonymous namespace)::Pot::dry");
    check(&inlined, address_of("in_lambda"), lambda);
}

TEST(inlined_names_from_gcc_are_qualified)
{
    for (size_t i = 0; i < FG_COUNT(debug_flags); i++)
        check_cxx("g++", debug_flags[i], "kiln::cool;kiln::cool::{lambda}::operator()");
}

TEST(inlined_names_from_clang_are_qualified)
{
    if (shell("command -v clang++ >/dev/null || echo 1")) {
        print_message("clang++ is not installed\n");
        skip();
    }
    check_cxx("clang++", "-gdwarf-4", "kiln::cool;kiln::cool()::$_0::operator()");
    check_cxx("clang++", "-gdwarf-5", "kiln::cool;kiln::cool()::$_0::operator()");
}

static const char aliases_source[] =
    PRELUDE "#define ALIAS(of) __attribute__((alias(#of)))\n"
            "int __kiln_fire(void) { PROBE(in_fire); return 1; }\n"
            "int fire(void) ALIAS(__kiln_fire);\n"
            "int glaze(void) { PROBE(in_glaze); return 2; }\n"
            "int varnish(void) ALIAS(glaze) __attribute__((weak)), glaze64(void) ALIAS(glaze);\n"
            "void *malloc(unsigned long size) { PROBE(in_malloc); return 0; }\n"
            "void *kiln_allocate(unsigned long) ALIAS(malloc);\n"
            "int cool(void) { PROBE(in_cool); return 3; }\n"
            "int temper(void) ALIAS(cool);\n";

TEST(aliases_keep_their_usual_name_and_have_no_mark)
{
    const char *const flags[] = {"", "-g", "-g -fuse-ld=gold -ffunction-sections -Wl,--icf=all"};
    for (size_t i = 0; i < FG_COUNT(flags); i++) {
        build("gcc", "kiln.c", aliases_source, flags[i]);
        check(&inlined, address_of("in_fire"), "fire");
        check(&inlined, address_of("in_glaze"), "glaze");
        check(&inlined, address_of("in_malloc"), "malloc");
        check(&inlined, address_of("in_cool"), "cool");
    }
    build("g++", "kiln.cpp", PRELUDE "struct Pot { Pot(); }; Pot::Pot() { PROBE(in_pot); }", "");
    check(&inlined, address_of("in_pot"), "Pot::Pot");
}

TEST(folded_functions_with_reserved_names_are_marked)
{
    build("gcc", "kiln.c",
          "#define PRIVATE __attribute__((noinline)) static\n"
          "PRIVATE int fire(int heat) { return heat * 7 + 1; }\n"
          "PRIVATE int _Kiln_dry(int heat) { return heat * 7 + 1; }\n"
          "int both(int heat, int air) { return fire(heat) * _Kiln_dry(air); }\n",
          "");
    assert_int_equal(address_of("_Kiln_dry"), address_of("fire"));
    check(&inlined, address_of("fire"), "fire[or identical]");
}

TEST(folded_functions_with_mangled_names_are_marked_unless_they_are_overloads)
{
    build("g++", "kiln.cpp",
          "int fire(int) { return 1; } int fire(long) { return 1; }\n"
          "int glaze() { return 2; } int dry() { return 2; }\n",
          "-fno-ipa-icf -fuse-ld=gold -ffunction-sections -Wl,--icf=all");
    assert_int_equal(address_of("_Z4firei"), address_of("_Z4firel"));
    check(&inlined, address_of("_Z4firei"), "fire");
    check(&inlined, address_of("_Z5glazev"), "dry[or identical]");
}

/* gcc 12 folds the two instances of the function that frees a vector. */
TEST(an_instance_that_gcc_has_folded_and_inlined_does_not_call_the_other)
{
    build("g++", "kiln.cpp",
          "#include <vector>\n"
          "template <int N> struct Pot { long heat; };\n"
          "void outside(void *);\n"
          "template <int N> void fire() { std::vector<Pot<N>> pots(N); outside(&pots); }\n"
          "template void fire<1>(); template void fire<2>();\n",
          "-g");
    FG_CLEANUP(close_library) struct fixture fixture = open_library(&inlined);
    uint64_t start = address_of("_Z4fireILi2EEvv");
    size_t inlined_calls = 0;
    for (uint64_t address = start; locate(&fixture, address)->offset == address - start;
         address++) {
        const struct fg_location *location = locate(&fixture, address);
        inlined_calls += location->function_count - 1;
        for (size_t i = 0; i < location->function_count; i++) {
            const char *name = location->functions[i].name;
            assert_true(!strstr(name, "Pot<1>") || strstr(name, "[or identical]"));
        }
    }
    assert_true(inlined_calls > 0);
}

TEST(a_stripped_function_is_known_by_its_start)
{
    build("gcc", "kiln.c", c_source, "");
    check(&inlined, address_of("by_hand") + 1, "by_hand");
    shell("strip kiln.so");
    uint64_t start = address_of("hidden");
    FG_AUTO_FREE char *name = fg_format("[kiln.so@0x%" PRIx64 "]", start);
    check(&inlined, start, name);
    check(&inlined, start + 1, name);
    check(&inlined, address_of("in_dip"), "fire");
    check(&inlined, address_of("by_hand") + 1, "[unknown]");
}

TEST(a_stub_is_named_for_its_target)
{
    const char *const flags[] = {"", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt"};
    for (size_t i = 0; i < FG_COUNT(flags); i++) {
        build("gcc", "kiln.c", c_source, flags[i]);
        shell("strip kiln.so");
        check(&inlined, address_of("outside@plt"), "outside@plt");
        check(&inlined, address_of("alarm_bell@plt") + 11, "alarm_bell@plt");
        check(&inlined, address_of("taken@plt") + 4, "taken@plt");
    }
}

TEST(a_damaged_file_still_gives_a_location_for_every_address)
{
    build("g++", "kiln.cpp", cxx_source, "-g -Wl,-z,noseparate-code");
    uint64_t middle = address_of("in_dry");
    static char whole[1 << 16];
    static char damaged[sizeof(whole)];
    FILE *file = fopen(scratch_path("full.so"), "re");
    size_t size = fread(whole, 1, sizeof(whole), file);
    fclose(file);

    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        memcpy(damaged, whole, size);
        for (int i = 0; i < 24; i++)
            damaged[(size_t)rand_r(&seed) % size] = (char)rand_r(&seed);
        scratch_file("kiln.so", (struct fg_span){damaged, round % 10 ? size : size * round / 300});
        FG_CLEANUP(close_library) struct fixture fixture = open_library(&everything);
        for (uint64_t address = middle - 256; address < middle + 64; address += 4) {
            const struct fg_location *location = locate(&fixture, address);
            assert_true(location->function_count > 0);
            assert_true(location->functions[location->function_count - 1].name[0] != '\0');
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlined_calls_have_the_lines_of_their_call_sites),
        cmocka_unit_test(inlined_calls_and_lines_come_only_when_wanted),
        cmocka_unit_test(an_inlined_function_has_the_alias_of_its_symbol),
        cmocka_unit_test(inlined_names_from_gcc_are_qualified),
        cmocka_unit_test(inlined_names_from_clang_are_qualified),
        cmocka_unit_test(aliases_keep_their_usual_name_and_have_no_mark),
        cmocka_unit_test(folded_functions_with_reserved_names_are_marked),
        cmocka_unit_test(folded_functions_with_mangled_names_are_marked_unless_they_are_overloads),
        cmocka_unit_test(an_instance_that_gcc_has_folded_and_inlined_does_not_call_the_other),
        cmocka_unit_test(a_stripped_function_is_known_by_its_start),
        cmocka_unit_test(a_stub_is_named_for_its_target),
        cmocka_unit_test(a_damaged_file_still_gives_a_location_for_every_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
