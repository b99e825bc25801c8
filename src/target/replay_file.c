/* Writes and reads a replay file. Its format is private, and may change in any release.
 *
 * After one line of text, it is a list of answers, each a `struct header` and then its bytes. An
 * answer to FG_ASK_NEXT_EVENT starts a group, which holds the event and all that was asked while it
 * was handled. Replay loads one group at a time, so it does not matter in which order different
 * questions are asked within a group. */
#include "fg/target/replay_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "fg/base/buffer.h"
#include "fg/base/strings.h"

/* A stored length is not trusted, so memory is taken only as the bytes arrive. */
#define READ_STEP ((size_t)1 << 20)
#define MOST_FIELDS 32
#define WORD sizeof(uint64_t)

static const char first_line[] = "fg-record recording 1 " FG_ARCH_NAME "\n";

struct header {
    struct fg_question question;
    uint64_t length;
};

struct answer {
    struct fg_question question;
    struct fg_buffer bytes;
    bool is_used;
};

struct fg_replay_file {
    const char *path;
    FILE *file;
    bool is_replaying;
    bool has_failed;
    struct fg_error error;

    FG_ARRAY(struct answer) group;
    size_t first_unused;
    uint64_t missing_reads;
    struct header next; /* has been read, and starts the next group */
    bool has_next;
    struct fg_strings texts;
    struct fg_event event;
};

void fg_replay_file_fail(struct fg_replay_file *replay, const char *cause)
{
    if (!replay->has_failed)
        fg_error_set(&replay->error, 0, "%s: %s", replay->path, cause);
    replay->has_failed = true;
}

static void fail_as_damaged(struct fg_replay_file *replay)
{
    fg_replay_file_fail(replay, "the replay file is damaged or cut short");
}

static void write_bytes(struct fg_replay_file *replay, const void *bytes, size_t size)
{
    if (size > 0 && !replay->has_failed && fwrite(bytes, size, 1, replay->file) != 1)
        fg_replay_file_fail(replay, strerror(errno));
}

static bool read_answer(struct fg_replay_file *replay, const struct header *header)
{
    FG_ARRAY_PUSH(&replay->group, {header->question});
    struct fg_buffer *bytes = &FG_ARRAY_LAST(&replay->group).bytes;
    while (bytes->count < header->length) {
        size_t size = FG_MIN(header->length - bytes->count, READ_STEP);
        FG_ARRAY_RESERVE(bytes, bytes->count + size);
        if (fread(bytes->items + bytes->count, size, 1, replay->file) != 1)
            return false;
        bytes->count += size;
    }
    return true;
}

static void drop_group(struct fg_replay_file *replay)
{
    while (replay->group.count > 0)
        fg_buffer_deinit(&replay->group.items[--replay->group.count].bytes);
    replay->first_unused = 0;
}

static void read_group(struct fg_replay_file *replay)
{
    drop_group(replay);
    bool is_sound = !replay->has_next || read_answer(replay, &replay->next);
    replay->has_next = false;
    while (is_sound && !replay->has_next &&
           fread(&replay->next, sizeof(replay->next), 1, replay->file) == 1) {
        replay->has_next = replay->next.question.kind == FG_ASK_NEXT_EVENT;
        is_sound = replay->has_next || read_answer(replay, &replay->next);
    }
    if (!is_sound)
        fail_as_damaged(replay);
}

static struct fg_replay_file *wrap_file(FILE *file, const char *path, bool is_replaying)
{
    struct fg_replay_file *replay = FG_NEW(struct fg_replay_file);
    *replay = (struct fg_replay_file){path, file, is_replaying};
    return replay;
}

struct fg_replay_file *fg_replay_file_create(const char *path, struct fg_error *error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) {
        fg_error_set(error, errno, "cannot create %s", path);
        return NULL;
    }
    FILE *file = fdopen(descriptor, "w");
    if (!file)
        fg_out_of_memory();
    struct fg_replay_file *replay = wrap_file(file, path, false);
    write_bytes(replay, first_line, strlen(first_line));
    return replay;
}

struct fg_replay_file *fg_replay_file_open(const char *path, struct fg_error *error)
{
    FILE *file = fopen(path, "re");
    char line[sizeof(first_line)];
    if (file && fgets(line, sizeof(line), file) && strcmp(line, first_line) == 0) {
        struct fg_replay_file *replay = wrap_file(file, path, true);
        read_group(replay);
        return replay;
    }
    if (!file || ferror(file))
        fg_error_set(error, errno, "cannot read %s", path);
    else
        fg_error_set(error, 0, "%s is not a replay file from this version's --save", path);
    if (file)
        fclose(file);
    return NULL;
}

void fg_replay_file_destroy(struct fg_replay_file *replay)
{
    if (!replay)
        return;
    fclose(replay->file);
    drop_group(replay);
    FG_ARRAY_FREE(&replay->group);
    fg_strings_deinit(&replay->texts);
    free(replay);
}

bool fg_is_replaying(const struct fg_replay_file *replay)
{
    return replay && replay->is_replaying;
}

bool fg_replay_file_check(struct fg_replay_file *replay, struct fg_error *error)
{
    if (!replay)
        return true;
    if (!replay->is_replaying && fflush(replay->file) != 0)
        fg_replay_file_fail(replay, strerror(errno));
    if (replay->has_failed)
        *error = replay->error;
    return !replay->has_failed;
}

/* A live target may have no answer to these either, because the process has gone. Doing without
 * them lets a replay file outlast a change in how often the unwinder asks. */
static bool is_optional(struct fg_question question)
{
    return question.kind == FG_ASK_CLOCK || question.kind == FG_ASK_MEMORY ||
           question.kind == FG_ASK_ANONYMOUS_CODE || question.kind == FG_ASK_SCHEDSTAT ||
           question.kind >= FG_ASK_LANDMARK;
}

void fg_replay_file_warn(const struct fg_replay_file *replay, const struct fg_log *log)
{
    if (replay && replay->missing_reads > 0)
        fg_log(log,
               "%s lacks some memory that was asked for (reads: %" PRIu64 "), so stacks may differ "
               "from those of the run; was it saved by another build?",
               replay->path, replay->missing_reads);
}

static struct fg_span replay_bytes(struct fg_replay_file *replay, struct fg_question question)
{
    for (size_t index = replay->first_unused; index < replay->group.count; index++) {
        struct answer *answer = &replay->group.items[index];
        bool is_wanted =
            !answer->is_used && memcmp(&answer->question, &question, sizeof(question)) == 0;
        answer->is_used |= is_wanted;
        replay->first_unused += index == replay->first_unused && answer->is_used;
        if (is_wanted)
            return fg_buffer_span(&answer->bytes);
    }
    replay->missing_reads += question.kind == FG_ASK_MEMORY;
    if (is_optional(question))
        return fg_span_of("");
    if (!replay->has_next)
        fail_as_damaged(replay);
    FG_AUTO_FREE char *cause =
        fg_format("the replay file lacks a record of type %" PRIu64 "; it is damaged, or was "
                  "saved by another build of fg-record",
                  question.kind);
    fg_replay_file_fail(replay, cause);
    return fg_span_of("");
}

struct fg_span fg_replay_file_bytes(struct fg_replay_file *replay, struct fg_question question,
                                    struct fg_span bytes)
{
    if (fg_is_replaying(replay))
        return replay_bytes(replay, question);
    if (replay) {
        write_bytes(replay, &(struct header){question, bytes.length}, sizeof(struct header));
        write_bytes(replay, bytes.bytes, bytes.length);
    }
    return bytes;
}

static void exchange_numbers(struct fg_replay_file *replay, struct fg_question question,
                             uint64_t *numbers, size_t count)
{
    struct fg_span stored = fg_replay_file_bytes(
        replay, question, (struct fg_span){(const char *)numbers, count * WORD});
    if (fg_is_replaying(replay))
        memcpy(memset(numbers, 0, count * WORD), stored.bytes, FG_MIN(stored.length, count * WORD));
}

uint64_t fg_replay_file_number(struct fg_replay_file *replay, struct fg_question question,
                               uint64_t number)
{
    exchange_numbers(replay, question, &number, 1);
    return number;
}

/* A text is stored with its NUL, so that NULL can be stored as no bytes. */
const char *fg_replay_file_text(struct fg_replay_file *replay, struct fg_question question,
                                const char *text)
{
    if (!replay)
        return text;
    struct fg_span stored =
        fg_replay_file_bytes(replay, question, (struct fg_span){text, text ? strlen(text) + 1 : 0});
    if (!replay->is_replaying)
        return text;
    if (stored.length == 0)
        return NULL;
    return fg_strings_get(&replay->texts, fg_strings_intern(&replay->texts, stored)).bytes;
}

/* Every processor that fg-record runs on is little-endian, so a member's bytes are the first of
 * its 64-bit value. */
void fg_replay_file_fields(struct fg_replay_file *replay, struct fg_question question, void *object,
                           const struct fg_field *fields, size_t count)
{
    if (!replay)
        return;
    uint64_t numbers[MOST_FIELDS] = {0};
    for (size_t index = 0; index < count; index++)
        if (fields[index].type == FG_FIELD_NUMBER)
            memcpy(&numbers[index], (char *)object + fields[index].offset, fields[index].size);
    exchange_numbers(replay, question, numbers, count);
    for (size_t index = 0; index < count; index++) {
        const struct fg_field *field = &fields[index];
        void *member = (char *)object + field->offset;
        uint64_t highest = field->size == sizeof(bool) ? 1 : field->highest;
        if (field->type != FG_FIELD_NUMBER) {
            const char *text = fg_replay_file_text(replay, question, *(const char **)member);
            *(const char **)member = text || field->type == FG_FIELD_TEXT_OR_NULL ? text : "";
        } else if (highest > 0 && numbers[index] > highest) {
            fail_as_damaged(replay);
        } else {
            memcpy(member, &numbers[index], field->size);
        }
    }
}

#define EVENT(...) FG_FIELD(struct fg_event, __VA_ARGS__)

static const struct fg_field common_fields[] = {
    EVENT(kind, .highest = FG_EVENT_PAUSE),
    EVENT(time),
    EVENT(pid),
    EVENT(tid),
    EVENT(is_unverified),
};
static const struct fg_field sample_fields[] = {
    EVENT(sample.weight),
    EVENT(sample.state, .highest = FG_RUNNABLE),
    EVENT(sample.registers.known),
    EVENT(sample.is_foreign),
    EVENT(sample.wait, FG_FIELD_TEXT_OR_NULL),
    EVENT(sample.chain.start),
    EVENT(sample.chain.saved_pc),
    EVENT(sample.chain.saved_word),
    EVENT(sample.delay),
    EVENT(sample.wake.role, .highest = FG_WAKE_RENEWED),
    EVENT(sample.wake.waker),
    EVENT(sample.wake.wait),
};
static const struct fg_field map_fields[] = {
    EVENT(map.start),
    EVENT(map.length),
    EVENT(map.file_offset),
    EVENT(map.path, FG_FIELD_TEXT),
};
static const struct fg_field fork_fields[] = {EVENT(parent.pid), EVENT(parent.tid)};
static const struct fg_field name_fields[] = {EVENT(name, FG_FIELD_TEXT)};
static const struct fg_field lost_fields[] = {EVENT(lost)};
static const struct fg_field progress_fields[] = {EVENT(has_all_waits)};
static const struct fg_field pause_fields[] = {EVENT(is_paused)};

static const struct {
    const struct fg_field *items;
    size_t count;
} fields_by_kind[FG_EVENT_PAUSE + 1] = {
    [FG_EVENT_SAMPLE] = {sample_fields, FG_COUNT(sample_fields)},
    [FG_EVENT_MAP] = {map_fields, FG_COUNT(map_fields)},
    [FG_EVENT_FORK] = {fork_fields, FG_COUNT(fork_fields)},
    [FG_EVENT_EXEC] = {name_fields, FG_COUNT(name_fields)},
    [FG_EVENT_NAME] = {name_fields, FG_COUNT(name_fields)},
    [FG_EVENT_LOST] = {lost_fields, FG_COUNT(lost_fields)},
    [FG_EVENT_PROGRESS] = {progress_fields, FG_COUNT(progress_fields)},
    [FG_EVENT_PAUSE] = {pause_fields, FG_COUNT(pause_fields)},
};

static const struct fg_question event_data = {FG_ASK_EVENT_DATA};

static const void *exchange_array(struct fg_replay_file *replay, const void *items, size_t *count,
                                  size_t item_size)
{
    struct fg_span bytes =
        fg_replay_file_bytes(replay, event_data, (struct fg_span){items, *count * item_size});
    *count = bytes.length / item_size;
    return *count > 0 ? bytes.bytes : NULL;
}

const struct fg_event *fg_replay_file_event(struct fg_replay_file *replay,
                                            const struct fg_event *event)
{
    if (!replay)
        return event;
    if (replay->is_replaying)
        read_group(replay);
    if (!fg_replay_file_number(replay, (struct fg_question){FG_ASK_NEXT_EVENT}, event != NULL))
        return NULL;

    /* Without the start of the next group, this one may lack its end. */
    if (replay->is_replaying && !replay->has_next)
        fail_as_damaged(replay);

    struct fg_event *copy = &replay->event;
    if (event)
        *copy = *event;
    else
        memset(copy, 0, sizeof(*copy));
    fg_replay_file_fields(replay, event_data, copy, common_fields, FG_COUNT(common_fields));
    fg_replay_file_fields(replay, event_data, copy, fields_by_kind[copy->kind].items,
                          fields_by_kind[copy->kind].count);
    if (copy->kind == FG_EVENT_SAMPLE) {
        struct fg_sample *sample = &copy->sample;
        exchange_numbers(replay, event_data, sample->registers.values, FG_REGISTER_COUNT);
        sample->stack = exchange_array(replay, sample->stack, &sample->stack_size, 1);
        sample->kernel_frames =
            exchange_array(replay, sample->kernel_frames, &sample->kernel_frame_count, WORD);
        sample->chain.returns =
            exchange_array(replay, sample->chain.returns, &sample->chain.count, WORD);
        struct fg_span records =
            fg_replay_file_bytes(replay, (struct fg_question){FG_ASK_LANGUAGE_RECORDS},
                                 (struct fg_span){sample->language, sample->language_size});
        sample->language = records.bytes;
        sample->language_size = records.length;
    }
    /* A failure to save is no reason to stop sampling. */
    return event || replay->has_failed ? event : copy;
}
