#include "support/test.h"

#include "fg/base/buffer.h"
#include "fg/base/map.h"
#include "fg/base/strings.h"

TEST(map_agrees_with_a_plain_array_through_random_changes)
{
    enum {
        KEYS = 500,
        STEPS = 100000
    };
    uint64_t expected[KEYS] = {0};
    struct fg_map map = {0};
    unsigned seed = 1;
    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t key = (uint64_t)rand_r(&seed) % KEYS;
        const struct fg_map_entry *entry = fg_map_find(&map, key << 40);
        assert_int_equal(entry ? entry->number : 0, expected[key]);
        expected[key] = rand_r(&seed) % 2 ? step : 0;
        if (expected[key])
            fg_map_put(&map, key << 40)->number = step;
        else
            fg_map_remove(&map, key << 40);
    }
    size_t present = 0;
    for (size_t key = 0; key < KEYS; key++)
        present += expected[key] != 0;
    assert_int_equal(map.entries.count, present);
    fg_map_deinit(&map);
}

TEST(table_finds_the_rest_of_a_wrapped_run_after_a_removal)
{
    struct fg_table table = {0};
    for (size_t index = 0; index < 4; index++)
        fg_table_insert(&table, UINT32_MAX, index);
    fg_table_remove(&table, UINT32_MAX, 1);
    unsigned found = 0;
    struct fg_probe probe = fg_table_probe(&table, UINT32_MAX);
    for (uint32_t index; fg_probe_next(&probe, &index);)
        found |= 1U << index;
    assert_int_equal(found, 0xd);
    fg_table_deinit(&table);
}

TEST(interned_strings_keep_their_ids_and_their_place)
{
    struct fg_strings strings = {0};
    assert_int_equal(fg_strings_intern(&strings, (struct fg_span){"a\0b", 3}), 0);
    assert_int_equal(fg_strings_intern(&strings, fg_span_of("a")), 1);
    assert_int_equal(fg_strings_intern(&strings, fg_span_of("")), 2);
    const char *place = fg_strings_get(&strings, 1).bytes;
    for (int i = 0; i < 40000; i++) {
        FG_AUTO_FREE char *name = fg_format("name %d", i % 20000);
        assert_int_equal(fg_strings_intern(&strings, fg_span_of(name)), 3 + i % 20000);
    }
    assert_ptr_equal(fg_strings_get(&strings, 1).bytes, place);
    assert_string_equal(place, "a");
    uint32_t id;
    assert_false(fg_strings_find(&strings, fg_span_of("name 20000"), &id));
    fg_strings_deinit(&strings);
}

TEST(interning_many_at_once_gives_the_ids_of_one_at_a_time)
{
    /* Enough for some hashes to collide, and with repeats both within a batch and far apart. */
    const size_t count = 600001;
    struct fg_strings single = {0};
    FG_AUTO_FREE struct fg_span *spans = fg_allocate(count, sizeof(*spans));
    FG_AUTO_FREE uint32_t *expected = fg_allocate(count, sizeof(*expected));
    for (size_t i = 0; i < count; i++) {
        FG_AUTO_FREE char *name = fg_format("name %zu", i / 2 % 250000);
        expected[i] = fg_strings_intern(&single, fg_span_of(i % 1000 == 0 ? "" : name));
        spans[i] = fg_strings_get(&single, expected[i]);
    }
    struct fg_strings batched = {0};
    FG_AUTO_FREE uint32_t *ids = fg_allocate(count, sizeof(*ids));
    fg_strings_intern_all(&batched, spans, count, ids);
    assert_memory_equal(ids, expected, count * sizeof(*ids));
    fg_strings_deinit(&batched);
    fg_strings_deinit(&single);
}

TEST(arena_aligns_and_zeroes_allocations_of_any_size)
{
    struct fg_arena arena = {0};
    for (size_t size = 1; size < 10000000; size *= 3) {
        assert_string_equal(fg_arena_copy(&arena, fg_span_of("odd length")), "odd length");
        char *bytes = fg_arena_allocate(&arena, size);
        assert_int_equal((uintptr_t)bytes % _Alignof(max_align_t), 0);
        assert_int_equal(bytes[0] | bytes[size - 1], 0);
        memset(bytes, 1, size);
    }
    fg_arena_deinit(&arena);
}

TEST(buffer_formats_text_longer_than_its_room)
{
    FG_AUTO_BUFFER struct fg_buffer buffer = {0};
    fg_buffer_printf(&buffer, "%1000d", 7);
    fg_buffer_add_hex(&buffer, UINT64_MAX);
    fg_buffer_add_decimal(&buffer, UINT64_MAX);
    assert_string_equal(fg_buffer_text(&buffer) + 999, "7ffffffffffffffff18446744073709551615");
}

TEST(rank_counts_the_keys_up_to_a_value)
{
    struct row {
        char before;
        uint64_t key;
    };
    FG_ARRAY(struct row) rows = {0};
    assert_int_equal(FG_ARRAY_RANK(&rows, key, 5), 0);
    for (uint64_t index = 0; index < 7; index++)
        FG_ARRAY_PUSH(&rows, (struct row){'x', 1 + index / 2});
    for (uint64_t value = 0; value < 4; value++)
        assert_int_equal(FG_ARRAY_RANK(&rows, key, value), 2 * value);
    assert_int_equal(FG_ARRAY_RANK(&rows, key, UINT64_MAX), 7);
    FG_ARRAY_FREE(&rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_a_plain_array_through_random_changes),
        cmocka_unit_test(table_finds_the_rest_of_a_wrapped_run_after_a_removal),
        cmocka_unit_test(interned_strings_keep_their_ids_and_their_place),
        cmocka_unit_test(interning_many_at_once_gives_the_ids_of_one_at_a_time),
        cmocka_unit_test(arena_aligns_and_zeroes_allocations_of_any_size),
        cmocka_unit_test(rank_counts_the_keys_up_to_a_value),
        cmocka_unit_test(buffer_formats_text_longer_than_its_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
