#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "runtime/runtime.h"
#include "support/test.h"
#include "target/jvm_attach_check.h"
#include "target/map_watcher.h"

struct fixture {
    struct fg_process_handle target;
    struct fg_perf_map map;
    const char *path;
};

/* This process, with the scratch folder for its /tmp. */
static int set_up(void **state)
{
    struct fixture *fixture = FG_NEW(struct fixture);
    fg_handle_open(&fixture->target, &(struct fg_event){FG_EVENT_MAP, fg_now(), getpid()}, 0);
    fg_close(&fixture->target.tmp);
    fixture->target.tmp = open(scratch_path("."), O_PATH | O_CLOEXEC);
    fg_perf_map_init(&fixture->map, &fixture->target);
    fixture->path = scratch_path(fixture->map.name);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    unlink(fixture->path);
    fg_perf_map_deinit(&fixture->map);
    fg_handle_close(&fixture->target);
    free(fixture);
    return 0;
}

static void write_map(const struct fixture *fixture, int flags, const char *text)
{
    FG_AUTO_CLOSE int file = open(fixture->path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    assert_true(fg_write_all(file, fg_span_of(text)));
}

static const char *name_at(struct fixture *fixture, uint64_t address)
{
    fg_perf_map_update(&fixture->map, &fixture->target, 0);
    const struct fg_code_entry *code = fg_code_table_newest(&fixture->map.code, address);
    return code ? code->name.bytes : "";
}

static const char *name_then(const struct fixture *fixture, uint64_t address, uint64_t time)
{
    struct fg_code_match match = fg_code_table_find(&fixture->map.code, address, time, 0);
    return match.verdict == FG_CODE_AMBIGUOUS ? "?" : match.entry ? match.entry->name.bytes : "";
}

TEST(a_line_holds_from_when_it_appeared)
{
    write_map(*state, 0, "1000 10 oat\n");
    name_at(*state, 0x1000);
    uint64_t before = fg_now();
    name_at(*state, 0x1000);
    write_map(*state, O_APPEND, "1000 10 rye\n");
    uint64_t between = fg_now();
    write_map(*state, O_APPEND, "1000 10 corn\n");
    name_at(*state, 0x1000);
    assert_string_equal(name_then(*state, 0x1000, before), "oat");
    assert_string_equal(name_then(*state, 0x1000, between), "?");
    assert_string_equal(name_then(*state, 0x1000, fg_now()), "corn");
}

TEST(lines_are_read_from_the_buffer_of_their_stream)
{
    struct fixture *fixture = *state;
    FILE *stream = fopen(fixture->path, "we");
    fputs("1000 10 oat\n", stream);
    uint64_t between = fg_now();
    assert_string_equal(name_at(fixture, 0x1000), "");
    fputs("1000 10 rye\n", stream);
    fg_jit_file_find_stream(&fixture->map.file, &fixture->target);
    assert_string_equal(name_at(fixture, 0x1000), "rye");
    assert_string_equal(name_then(fixture, 0x1000, between), "?");

    uint64_t before_flush = fg_now();
    fclose(stream);
    assert_string_equal(name_at(fixture, 0x1000), "rye");
    assert_string_equal(name_then(fixture, 0x1000, before_flush), "rye");
    assert_int_equal(fixture->map.line_count, 2);
}

/* A stream to the map that has flushed `text`, and that the reader has found. */
static FILE *open_known_stream(struct fixture *fixture, const char *text)
{
    FILE *stream = fopen(fixture->path, "we");
    fputs(text, stream);
    fflush(stream);
    name_at(fixture, 0x1000);
    fg_jit_file_find_stream(&fixture->map.file, &fixture->target);
    return stream;
}

TEST(a_buffer_that_is_partly_written_is_read_once)
{
    struct fixture *fixture = *state;
    FILE *stream = open_known_stream(fixture, "1000 10 oat\n");
    fputs("1000 10 rye\n", stream);
    /* As in the middle of a write, the file has grown and the offset has not moved. */
    assert_int_equal(pwrite(fileno(stream), "100", 3, 12), 3);
    assert_string_equal(name_at(fixture, 0x1000), "rye");
    fputs("2000 10 corn\n", stream);
    fclose(stream);
    assert_string_equal(name_at(fixture, 0x2000), "corn");
}

TEST(a_buffer_that_only_begins_as_the_file_ends_is_read_whole)
{
    struct fixture *fixture = *state;
    FILE *stream = open_known_stream(fixture, "1000 10 o");
    fputs("oze\n", stream);
    assert_string_equal(name_at(fixture, 0x1000), "ooze");
    fclose(stream);
}

TEST(a_full_buffer_that_cannot_be_read_dates_from_the_write_before)
{
    struct fixture *fixture = *state;
    write_map(fixture, 0, "1000 10 oat\n");
    name_at(fixture, 0x1000);
    uint64_t before = fg_now();
    name_at(fixture, 0x1000);
    FG_AUTO_FREE char *buffer = fg_format("1000 10 rye\n2000 10 %0*d", 4096 - 32, 0);
    write_map(fixture, O_APPEND, buffer);
    assert_string_equal(name_at(fixture, 0x1000), "rye");
    assert_true(fixture->map.has_hidden_buffer);
    assert_string_equal(name_then(fixture, 0x1000, before), "?");
}

TEST(a_watched_map_is_read_without_being_asked)
{
    struct fixture *fixture = *state;
    write_map(fixture, 0, "1000 10 oat\n");
    struct fg_map_watcher *watcher = fg_map_watcher_create();
    fg_map_watcher_lock(watcher);
    fg_map_watcher_update(watcher, &fixture->map, &fixture->target);
    write_map(fixture, O_APPEND, "1000 10 rye\n");
    for (uint64_t end = fg_now() + 120 * FG_SECOND;
         fixture->map.line_count < 2 && fg_now() < end;) {
        fg_map_watcher_unlock(watcher);
        usleep(1000);
        fg_map_watcher_lock(watcher);
    }
    fg_map_watcher_remove(watcher, &fixture->map);
    fg_map_watcher_unlock(watcher);
    fg_map_watcher_destroy(watcher);
    assert_string_equal(name_then(fixture, 0x1000, fg_now()), "rye");
}

TEST(a_later_entry_replaces_only_what_it_covers)
{
    write_map(*state, 0, "1000 100 outer\n0x1040 0x10 inner one\n10f0 20 last\n");
    assert_string_equal(name_at(*state, 0xfff), "");
    assert_string_equal(name_at(*state, 0x103f), "outer");
    assert_string_equal(name_at(*state, 0x1040), "inner one");
    assert_string_equal(name_at(*state, 0x1050), "outer");
    assert_string_equal(name_at(*state, 0x10f0), "last");
    assert_string_equal(name_at(*state, 0x1110), "");
}

TEST(a_half_written_line_waits_for_its_end)
{
    write_map(*state, 0, "1000 10 ha");
    assert_string_equal(name_at(*state, 0x1000), "");
    write_map(*state, O_APPEND, "lf\n");
    assert_string_equal(name_at(*state, 0x1000), "half");
}

TEST(a_file_that_is_rewritten_longer_or_replaced_is_read_again)
{
    const struct fixture *fixture = *state;
    write_map(fixture, 0, "1000 10 one\n");
    assert_string_equal(name_at(*state, 0x1000), "one");
    write_map(fixture, O_TRUNC, "1000 10 two\n2000 10 more\n");
    assert_string_equal(name_at(*state, 0x1000), "two");
    unlink(fixture->path);
    write_map(fixture, 0, "1000 10 six\n2000 10 more\n");
    assert_string_equal(name_at(*state, 0x1000), "six");
}

TEST(only_what_is_added_to_a_stale_file_is_believed)
{
    const struct fixture *fixture = *state;
    write_map(fixture, 0, "1000 10 stale\n");
    utimensat(AT_FDCWD, fixture->path, (struct timespec[]){{1, 0}, {1, 0}}, 0);
    assert_string_equal(name_at(*state, 0x1000), "");
    write_map(fixture, O_APPEND, "2000 10 fresh\n");
    assert_string_equal(name_at(*state, 0x2000), "fresh");
    assert_string_equal(name_at(*state, 0x1000), "");
}

TEST(bad_lines_cost_only_themselves)
{
    write_map(*state, 0, "junk\nffffffffffffffff 10 wraps\n3000 10\n\n1000 10 good\n");
    assert_string_equal(name_at(*state, 0x1000), "good");
    assert_string_equal(name_at(*state, 0x3000), "");
    assert_string_equal(name_at(*state, 1), "");
}

static void assert_refused(struct fixture *fixture, const char *problem)
{
    assert_string_equal(name_at(fixture, 0x1000), "");
    assert_contains(fixture->map.problem, problem);
    unlink(fixture->path);
}

TEST(links_fifos_and_enormous_files_are_refused)
{
    struct fixture *fixture = *state;
    const char *secret = scratch_file("secret", fg_span_of("1000 10 secret\n"));
    assert_int_equal(symlink(secret, fixture->path), 0);
    assert_refused(fixture, "link");
    assert_int_equal(mkfifo(fixture->path, 0600), 0);
    assert_refused(fixture, "kind of file");
    assert_int_equal(link(secret, fixture->path), 0);
    assert_refused(fixture, "link");
    write_map(fixture, 0, "");
    assert_int_equal(truncate(fixture->path, (off_t)1 << 40), 0);
    assert_refused(fixture, "given up");
}

TEST(another_users_file_is_refused)
{
    struct fixture *fixture = *state;
    write_map(fixture, 0, "1000 10 planted\n");
    if (chown(fixture->path, geteuid() + 1, (gid_t)-1) != 0)
        fixture->target.user++;
    assert_refused(fixture, "another user");
}

TEST(a_process_that_began_after_the_event_is_not_taken_for_its_subject)
{
    struct fg_process_handle target;
    fg_handle_open(&target, &(struct fg_event){FG_EVENT_MAP, 1, getpid()}, 1);
    assert_false(fg_handle_status(&target).is_alive);
    assert_false(fg_handle_signal(&target, 0));
    fg_handle_close(&target);
}

TEST(an_unverified_process_is_not_whoever_has_its_pid)
{
    struct fg_process_handle target;
    struct fg_event event = {FG_EVENT_MAP, fg_now(), getpid(), .is_unverified = true};
    fg_handle_open(&target, &event, 0);
    assert_false(fg_handle_status(&target).is_alive);
    assert_false(fg_handle_signal(&target, 0));
    fg_handle_close(&target);
}

TEST(a_private_file_of_root_is_not_read_for_an_unverified_process)
{
    if (geteuid() != 0) {
        print_message("only root can make a file of root's\n");
        skip();
    }
    struct fixture *fixture = *state;
    fixture->target.is_unverified = true;
    write_map(fixture, 0, "1000 10 secret\n");
    assert_refused(fixture, "private");
}

TEST(a_line_with_no_end_is_given_up)
{
    struct fixture *fixture = *state;
    FG_AUTO_FREE char *line = fg_format("1000 10 %0*d", 5 << 20, 0);
    write_map(fixture, 0, line);
    assert_refused(fixture, "given up");
}

static void assert_untiered(const char *name, const char *wanted)
{
    FG_AUTO_BUFFER struct fg_buffer untiered = {0};
    fg_add_untiered_name(&untiered, fg_span_of(name));
    assert_span_is(fg_buffer_span(&untiered), wanted);
}

TEST(v8_tiers_have_one_name)
{
    static const char *const tiers[] = {"JS:~f a.js:1:2", "JS:^f a.js:1:2", "JS:+f a.js:1:2",
                                        "JS:*'f a.js:1:2", "LazyCompile:*f a.js:1:2"};
    for (size_t index = 0; index < FG_COUNT(tiers); index++)
        assert_untiered(tiers[index], "JS:f a.js:1:2");
    assert_untiered("JS:* a.js:3:4", "JS:<anonymous> a.js:3:4");
    assert_untiered("Function::call", "Function::call");
}

TEST(a_runtime_is_known_by_the_name_of_a_deleted_file)
{
    assert_ptr_equal(fg_runtime_of("/usr/bin/python3.13 (deleted)"), &fg_python_runtime);
}

TEST(a_jvm_counter_is_read_only_from_a_whole_entry)
{
    uint32_t words[16] = {[6] = 32, [8] = 32, [9] = 20, [12] = 24};
    memcpy(words, (unsigned char[]){0xca, 0xfe, 0xc0, 0xc0}, 4);
    memcpy(&words[13], "key\0yes", 8);
    struct fg_span counters = {(const char *)words, sizeof(words)};
    assert_span_is(fg_hotspot_counter(counters, "key"), "yes");
    while (counters.length-- > 0)
        assert_span_is(fg_hotspot_counter(counters, "key"), "");
}

#define WITH_MAP(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MAP(a_later_entry_replaces_only_what_it_covers),
        WITH_MAP(a_line_holds_from_when_it_appeared),
        WITH_MAP(lines_are_read_from_the_buffer_of_their_stream),
        WITH_MAP(a_buffer_that_is_partly_written_is_read_once),
        WITH_MAP(a_buffer_that_only_begins_as_the_file_ends_is_read_whole),
        WITH_MAP(a_full_buffer_that_cannot_be_read_dates_from_the_write_before),
        WITH_MAP(a_watched_map_is_read_without_being_asked),
        WITH_MAP(a_half_written_line_waits_for_its_end),
        WITH_MAP(a_file_that_is_rewritten_longer_or_replaced_is_read_again),
        WITH_MAP(only_what_is_added_to_a_stale_file_is_believed),
        WITH_MAP(bad_lines_cost_only_themselves),
        WITH_MAP(links_fifos_and_enormous_files_are_refused),
        WITH_MAP(another_users_file_is_refused),
        WITH_MAP(a_private_file_of_root_is_not_read_for_an_unverified_process),
        WITH_MAP(a_line_with_no_end_is_given_up),
        cmocka_unit_test(an_unverified_process_is_not_whoever_has_its_pid),
        cmocka_unit_test(v8_tiers_have_one_name),
        cmocka_unit_test(a_process_that_began_after_the_event_is_not_taken_for_its_subject),
        cmocka_unit_test(a_runtime_is_known_by_the_name_of_a_deleted_file),
        cmocka_unit_test(a_jvm_counter_is_read_only_from_a_whole_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
