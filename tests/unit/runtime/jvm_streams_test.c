/* HotSpot's compressed tables and strings, on fixed bytes. */
#include "runtime/jvm/streams.h"

#include "fg/language/jvm.h"
#include "runtime/jvm/epoch.h"
#include "support/test.h"

#define BYTES(text) ((struct fg_span){text, sizeof(text) - 1})
#define STREAM(version, text) ((struct fg_jvm_stream){BYTES(text), version})
#define COLLECTIONS(all, full) ((struct fg_jvm_collections){all, full})

static int64_t only_number(struct fg_jvm_stream stream)
{
    uint32_t number = fg_jvm_next_number(&stream);
    return stream.has_failed || stream.rest.length > 0 ? -1 : (int64_t)number;
}

TEST(numbers_are_decoded_by_the_version)
{
    assert_int_equal(only_number(STREAM(17, "\0")), 0);
    assert_int_equal(only_number(STREAM(17, "\xbf")), 191);
    assert_int_equal(only_number(STREAM(17, "\xc0\0")), 192);
    assert_int_equal(only_number(STREAM(17, "\xc1\x02")), 193 + 2 * 64);
    assert_int_equal(only_number(STREAM(17, "\xff\xfc\xfc\xfc\xfc")), UINT32_MAX);
    assert_int_equal(only_number(STREAM(20, "\x01")), 0);
    assert_int_equal(only_number(STREAM(20, "\xbf")), 190);
    assert_int_equal(only_number(STREAM(20, "\xc0\x01")), 191);
    assert_int_equal(only_number(STREAM(25, "\xc1\x03")), 192 + 2 * 64);
}

TEST(a_number_that_is_cut_short_or_has_a_zero_fails)
{
    assert_int_equal(only_number(STREAM(17, "")), -1);
    assert_int_equal(only_number(STREAM(17, "\xc0\xc0")), -1);
    assert_int_equal(only_number(STREAM(21, "\0")), -1);
}

TEST(a_bytecode_has_the_line_of_the_nearest_entry_before_it)
{
    /* Line 40 at 0, line 42 at 5, and line 41 back at 3. */
    struct fg_jvm_stream table = STREAM(17, "\xff\x00\x50\x2a\xff\x03\x01\0");
    assert_int_equal(fg_jvm_line_of(table, 0), 40);
    assert_int_equal(fg_jvm_line_of(table, 2), 40);
    assert_int_equal(fg_jvm_line_of(table, 4), 41);
    assert_int_equal(fg_jvm_line_of(table, 900), 42);
    assert_int_equal(fg_jvm_line_of(STREAM(21, "\xff\x01\x51\0"), 7), 40);
    assert_int_equal(fg_jvm_line_of(STREAM(17, "\xff\x00"), 0), 0);
    assert_int_equal(fg_jvm_line_of(STREAM(17, ""), 0), 0);
}

TEST(scopes_lead_outwards_and_cannot_form_a_cycle)
{
    struct fg_jvm_stream scopes = STREAM(17, "\xff\0\x01\0\x01\x02\x08\x07\x02\x08");
    struct fg_jvm_scope scope;
    assert_true(fg_jvm_scope_at(scopes, 4, &scope));
    assert_memory_equal(&scope, (&(struct fg_jvm_scope){1, 2, 7}), sizeof(scope));
    assert_true(fg_jvm_scope_at(scopes, 1, &scope));
    assert_memory_equal(&scope, (&(struct fg_jvm_scope){0, 1, 0}), sizeof(scope));
    assert_false(fg_jvm_scope_at(scopes, 0, &scope));
    assert_false(fg_jvm_scope_at(scopes, 7, &scope));
    assert_false(fg_jvm_scope_at(scopes, 9, &scope));
    assert_false(fg_jvm_scope_at(scopes, 10, &scope));
}

TEST(names_are_given_in_utf8_as_java_writes_them)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    fg_jvm_add_class_name(&text, BYTES("com/acme/C++$$Lambda+0x07f0 "));
    fg_jvm_add_symbol(&text, BYTES("\xed\xa0\xbd\xed\xb8\x80\xed\x95\x9c\xed\xa0\xbd "));
    fg_jvm_add_string(&text, BYTES("caf\xe9 "), false);
    fg_jvm_add_string(&text, BYTES("\x16\x4e\x3d\xd8\x00\xde\0\0\x3d\xd8x"), true);
    assert_string_equal(fg_buffer_text(&text),
                        "com.acme.C++$$Lambda/0x07f0 \U0001f600\ud55c\ufffd caf\u00e9 "
                        "\u4e16\U0001f600\ufffd\ufffd");
}

TEST(each_form_of_reference_leads_to_its_object)
{
    struct fg_jvm_references references = {0x700000000, 3, FG_JVM_NARROW};
    assert_int_equal(fg_jvm_referent(&references, 0x10), 0x700000080);
    assert_int_equal(fg_jvm_referent(&references, 0), 0);
    references.form = FG_JVM_COLOURED;
    assert_int_equal(fg_jvm_referent(&references, 0x40000001238 << 13 | 0x1510), 0x40000001238);
    assert_int_equal(fg_jvm_referent(&references, 0x40000001238 << 16 | 0x8a20), 0x40000001238);
    assert_int_equal(fg_jvm_referent(&references, 0x1510), 0);
}

TEST(what_was_read_is_trusted_only_until_a_collection_begins)
{
    struct fg_jvm_epoch epoch = {0};
    struct fg_jvm_life life = {0};
    fg_jvm_epoch_advance(&epoch, 100, 110, COLLECTIONS(1, 1));
    fg_jvm_note_seen(&epoch, &life);
    fg_jvm_epoch_advance(&epoch, 105, 111, COLLECTIONS(1, 1));
    assert_true(fg_jvm_is_current(&epoch, life));

    /* The collection may have begun between that sample and the read. */
    fg_jvm_epoch_advance(&epoch, 120, 130, COLLECTIONS(1, 1));
    assert_false(fg_jvm_is_current(&epoch, life));
    fg_jvm_note_seen(&epoch, &life);
    fg_jvm_epoch_advance(&epoch, 200, 210, COLLECTIONS(1, 1));
    assert_true(fg_jvm_is_current(&epoch, life));
    fg_jvm_epoch_advance(&epoch, 220, 230, COLLECTIONS(2, 2));
    assert_false(fg_jvm_is_current(&epoch, life));

    struct fg_jvm_life successor = {0};
    fg_jvm_note_replaced(&epoch, &successor, life);
    assert_true(fg_jvm_is_in_doubt(&epoch, successor));
    fg_jvm_epoch_advance(&epoch, 231, 240, COLLECTIONS(2, 2));
    assert_false(fg_jvm_is_in_doubt(&epoch, successor));
}

TEST(new_code_is_doubted_only_if_a_full_collection_may_have_followed_the_sample)
{
    struct fg_jvm_epoch epoch = {0};
    fg_jvm_epoch_advance(&epoch, 100, 110, COLLECTIONS(1, 1));
    assert_false(fg_jvm_may_be_newer(&epoch, 50));
    epoch.newest_code = 50;
    fg_jvm_epoch_advance(&epoch, 120, 130, COLLECTIONS(2, 2));
    assert_false(fg_jvm_may_be_newer(&epoch, 49));
    assert_true(fg_jvm_may_be_newer(&epoch, 51));
    epoch.newest_code = 60;
    fg_jvm_epoch_advance(&epoch, 125, 140, COLLECTIONS(3, 3));
    assert_true(fg_jvm_may_be_newer(&epoch, 51));
    fg_jvm_epoch_advance(&epoch, 141, 150, COLLECTIONS(4, 3));
    assert_false(fg_jvm_may_be_newer(&epoch, 61));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_decoded_by_the_version),
        cmocka_unit_test(a_number_that_is_cut_short_or_has_a_zero_fails),
        cmocka_unit_test(a_bytecode_has_the_line_of_the_nearest_entry_before_it),
        cmocka_unit_test(scopes_lead_outwards_and_cannot_form_a_cycle),
        cmocka_unit_test(names_are_given_in_utf8_as_java_writes_them),
        cmocka_unit_test(each_form_of_reference_leads_to_its_object),
        cmocka_unit_test(what_was_read_is_trusted_only_until_a_collection_begins),
        cmocka_unit_test(
            new_code_is_doubted_only_if_a_full_collection_may_have_followed_the_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
