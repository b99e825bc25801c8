#include <fcntl.h>
#include <unistd.h>

#include "fg/arch/counter.h"
#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "support/test.h"
#include "target/jitdump_search.h"

enum {
    LOAD,
    MOVE,
    DEBUG_INFO,
    UNWINDING_INFO = 4,
};

#define WORDS(...)                                                                 \
    (struct fg_span)                                                               \
    {                                                                              \
        (const char *)(uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) \
    }
#define TEXT(text)         \
    (struct fg_span)       \
    {                      \
        text, sizeof(text) \
    }
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

struct fixture {
    struct fg_process_handle process;
    struct fg_jitdump_search search;
    struct fg_jitdump dump;
    const char *path;
    int file;
    struct fg_map_event mapping;
    uint64_t time; /* before any record's */
};

static int set_up(void **state)
{
    struct fixture *fixture = FG_NEW(struct fixture);
    fixture->time = fg_now() - FG_MILLISECOND;
    fg_handle_open(&fixture->process, &(struct fg_event){FG_EVENT_MAP, fg_now(), getpid()}, 0);
    fg_jitdump_init(&fixture->dump);
    FG_AUTO_FREE char *name = fg_format("jit-%d.dump", getpid());
    fixture->path = scratch_path(name);
    fixture->file = open(fixture->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat status;
    assert_int_equal(fstat(fixture->file, &status), 0);
    fixture->mapping = (struct fg_map_event){
        .device = status.st_dev, .inode = status.st_ino, .path = fixture->path};
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    unlink(fixture->path);
    fg_close(&fixture->file);
    fg_jitdump_deinit(&fixture->dump);
    fg_jitdump_search_deinit(&fixture->search);
    fg_handle_close(&fixture->process);
    free(fixture);
    return 0;
}

static void put(const struct fixture *fixture, struct fg_span bytes)
{
    assert_true(fg_write_all(fixture->file, bytes));
}

static void put_header(const struct fixture *fixture, uint64_t flags)
{
    put(fixture, WORDS(PAIR(0x4a695444, 1), PAIR(40, 62), 0, 0, flags));
}

static void put_record(const struct fixture *fixture, uint32_t type, uint64_t time,
                       struct fg_span words, struct fg_span rest)
{
    put(fixture, WORDS(PAIR(type, 16 + words.length + rest.length), time));
    put(fixture, words);
    put(fixture, rest);
}

static void put_load(const struct fixture *fixture, uint64_t time, uint64_t address,
                     const char *name)
{
    put_record(fixture, LOAD, time, WORDS(0, address, address, 0x100, 0),
               (struct fg_span){name, strlen(name) + 1});
}

static const struct fg_code_entry *entry_at(struct fixture *fixture, uint64_t address,
                                            uint64_t time)
{
    fg_jitdump_open(&fixture->search, &fixture->process, &fixture->mapping, &fixture->dump);
    fg_jitdump_update(&fixture->dump);
    struct fg_code_match match = fg_code_table_find(&fixture->dump.code, address, time, 0);
    return match.verdict == FG_CODE_FOUND ? match.entry : NULL;
}

static const char *name_at(struct fixture *fixture, uint64_t address, uint64_t time)
{
    const struct fg_code_entry *entry = entry_at(fixture, address, time);
    return entry ? entry->name.bytes : "";
}

static void assert_line(struct fixture *fixture, uint64_t address, const char *file,
                        uint32_t number)
{
    const struct fg_code_entry *entry = entry_at(fixture, address, UINT64_MAX);
    assert_non_null(entry);
    struct fg_jitdump_line line = fg_jitdump_line(&fixture->dump, entry, address);
    assert_span_is(line.file, file);
    assert_int_equal(line.number, number);
}

TEST(loads_and_moves_hold_from_their_times)
{
    struct fixture *fixture = *state;
    uint64_t time = fixture->time;
    put_header(fixture, 0);
    put_load(fixture, time + 10, 0x1000, "oat");
    put_record(fixture, UNWINDING_INFO, time + 15, WORDS(1, 2, 3), TEXT("x"));
    put_record(fixture, MOVE, time + 20, WORDS(0, 0x2000, 0x1000, 0x2000, 0x100, 0),
               fg_span_of(""));
    put_load(fixture, time + 30, 0x1000, "rye");
    assert_string_equal(name_at(fixture, 0x1000, time + 9), "");
    assert_string_equal(name_at(fixture, 0x10ff, time + 29), "oat");
    assert_string_equal(name_at(fixture, 0x1000, time + 30), "rye");
    assert_string_equal(name_at(fixture, 0x2000, time + 19), "");
    assert_string_equal(name_at(fixture, 0x2000, time + 20), "oat");
    assert_null(fixture->dump.problem);
}

TEST(times_may_be_by_the_processors_counter)
{
    struct fixture *fixture = *state;
    put_header(fixture, 1);
    put_load(fixture, fg_read_timestamp_counter(), 0x1000, "oat");
    entry_at(fixture, 0x1000, 0);
    uint64_t before = fg_now();
    usleep(20000);
    put_load(fixture, fg_read_timestamp_counter(), 0x1000, "rye");
    usleep(20000);
    uint64_t after = fg_now();
    usleep(1000);
    assert_string_equal(name_at(fixture, 0x1000, before), "oat");
    assert_string_equal(name_at(fixture, 0x1000, after), "rye");
}

TEST(times_by_another_clock_give_way_to_when_a_record_appeared)
{
    struct fixture *fixture = *state;
    put_header(fixture, 0);
    put_load(fixture, fg_clock_read(CLOCK_REALTIME), 0x1000, "oat");
    entry_at(fixture, 0x1000, 0);
    uint64_t before = fg_now();
    entry_at(fixture, 0x1000, 0);
    put_load(fixture, 0, 0x1000, "rye");
    assert_string_equal(name_at(fixture, 0x1000, fg_now()), "");
    assert_string_equal(name_at(fixture, 0x1000, before), "oat");
    assert_string_equal(name_at(fixture, 0x1000, fg_now()), "rye");
}

TEST(a_record_is_taken_once_its_name_is_whole)
{
    struct fixture *fixture = *state;
    put_header(fixture, 0);
    put(fixture, WORDS(PAIR(LOAD, 1000), fixture->time, 0, 0x1000, 0x1000, 0x100, 0));
    put(fixture, fg_span_of("ha"));
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "");
    put(fixture, TEXT("lf"));
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "half");
    assert_true(fixture->dump.has_hidden_buffer);
}

/* Two entries, 0x20 apart, for the code at 0x1000. */
static void put_lines(const struct fixture *fixture, uint64_t first_address,
                      struct fg_span first_file, struct fg_span second_file)
{
    FG_AUTO_BUFFER struct fg_buffer rest = {0};
    fg_buffer_add(&rest, first_file);
    fg_buffer_add(&rest, WORDS(first_address + 0x20, 8));
    fg_buffer_add(&rest, second_file);
    put_header(fixture, 0);
    put_record(fixture, DEBUG_INFO, fixture->time, WORDS(0x1000, 2, first_address, 7),
               fg_buffer_span(&rest));
    put_load(fixture, fixture->time, 0x1000, "JS:*oat /mill.js:1:2");
}

TEST(lines_follow_their_code_when_it_moves)
{
    struct fixture *fixture = *state;
    put_lines(fixture, 0x1008, TEXT("a.c"), TEXT("b.h"));
    put_record(fixture, MOVE, fixture->time, WORDS(0, 0x2000, 0x1000, 0x2000, 0x100, 0),
               fg_span_of(""));
    assert_line(fixture, 0x1007, "", 0);
    assert_line(fixture, 0x1027, "a.c", 7);
    assert_line(fixture, 0x2028, "b.h", 8);
}

TEST(lines_may_allow_for_an_elf_header_and_repeat_a_file)
{
    put_lines(*state, 0x1040, TEXT("a.js"), TEXT("\xff"));
    assert_line(*state, 0x1000, "a.js", 7);
    assert_line(*state, 0x1020, "a.js", 8);
}

TEST(only_the_file_that_was_mapped_is_read)
{
    struct fixture *fixture = *state;
    put_header(fixture, 0);
    put_load(fixture, fixture->time, 0x1000, "knead");
    struct fg_map_event real = fixture->mapping;
    fixture->mapping.inode++;
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "");
    fixture->mapping = real;
    fixture->mapping.is_forbidden = true;
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "");
    FG_AUTO_FREE char *unchecked_path = fg_format("/%s", real.path);
    fixture->mapping = real;
    fixture->mapping.path = unchecked_path;
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "");
    fixture->mapping = real;
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "knead");
}

TEST(freed_memory_in_place_of_a_scripts_path_is_passed_over)
{
    put_lines(*state, 0x1040, TEXT("ab\0\0\0.js"), TEXT("ab\0\0\0.js"));
    assert_line(*state, 0x1020, "/mill.js", 8);
}

TEST(damage_costs_only_what_follows_it)
{
    struct fixture *fixture = *state;
    put_header(fixture, 0);
    put_load(fixture, fixture->time, 0x1000, "oat");
    put(fixture, WORDS(0, 0));
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "oat");
    assert_contains(fixture->dump.problem, "damaged");
}

static void assert_refused(struct fixture *fixture, const char *problem)
{
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "");
    assert_contains(fixture->dump.problem, problem);
}

TEST(a_file_is_checked_as_a_perf_map_is)
{
    struct fixture *fixture = *state;
    put_header(fixture, 0);
    put_load(fixture, fixture->time, 0x1000, "oat");
    const char *other = scratch_path("other");
    assert_int_equal(link(fixture->path, other), 0);
    assert_refused(fixture, "link");
    unlink(other);
    futimens(fixture->file, (struct timespec[]){{1, 0}, {1, 0}});
    assert_refused(fixture, "older");
    futimens(fixture->file, NULL);
    if (fchown(fixture->file, geteuid() + 1, (gid_t)-1) != 0)
        fixture->process.user++;
    assert_refused(fixture, "another user");
    unlink(fixture->path);
    assert_refused(fixture, "another user");
}

TEST(a_removed_file_is_read_through_the_process)
{
    struct fixture *fixture = *state;
    put_header(fixture, 0);
    put_load(fixture, fixture->time, 0x1000, "oat");
    unlink(fixture->path);
    assert_string_equal(name_at(fixture, 0x1000, UINT64_MAX), "oat");
}

#define WITH_DUMP(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_DUMP(loads_and_moves_hold_from_their_times),
        WITH_DUMP(times_may_be_by_the_processors_counter),
        WITH_DUMP(times_by_another_clock_give_way_to_when_a_record_appeared),
        WITH_DUMP(a_record_is_taken_once_its_name_is_whole),
        WITH_DUMP(lines_follow_their_code_when_it_moves),
        WITH_DUMP(lines_may_allow_for_an_elf_header_and_repeat_a_file),
        WITH_DUMP(only_the_file_that_was_mapped_is_read),
        WITH_DUMP(freed_memory_in_place_of_a_scripts_path_is_passed_over),
        WITH_DUMP(damage_costs_only_what_follows_it),
        WITH_DUMP(a_file_is_checked_as_a_perf_map_is),
        WITH_DUMP(a_removed_file_is_read_through_the_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
