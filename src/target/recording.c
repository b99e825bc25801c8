/* The file of a recording. Its format is private, and may change in any release.
 *
 * After one line of text, it is a list of answers, each a `struct header` and then its bytes. An
 * answer to FG_ASK_NEXT_EVENT starts a group, which holds the event and all that was asked while it
 * was handled. Replay loads one group at a time, so it does not matter in which order different
 * questions are asked within a group. */
#include "fg/target/recording.h"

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

struct fg_recording {
    const char *path;
    FILE *file;
    bool is_replaying;
    bool has_failed;
    struct fg_error error;

    FG_ARRAY(struct answer) group;
    size_t first_unused;
    struct header next; /* has been read, and starts the next group */
    bool has_next;
    struct fg_strings texts;
    struct fg_event event;
};

void fg_recording_fail(struct fg_recording *recording, const char *cause)
{
    if (!recording->has_failed)
        fg_error_set(&recording->error, 0, "%s: %s", recording->path, cause);
    recording->has_failed = true;
}

static void fail_as_damaged(struct fg_recording *recording)
{
    fg_recording_fail(recording, "the recording is damaged or cut short");
}

static void write_bytes(struct fg_recording *recording, const void *bytes, size_t size)
{
    if (size > 0 && !recording->has_failed && fwrite(bytes, size, 1, recording->file) != 1)
        fg_recording_fail(recording, strerror(errno));
}

static bool read_answer(struct fg_recording *recording, const struct header *header)
{
    FG_ARRAY_PUSH(&recording->group, {header->question});
    struct fg_buffer *bytes = &FG_ARRAY_LAST(&recording->group).bytes;
    while (bytes->count < header->length) {
        size_t size = FG_MIN(header->length - bytes->count, READ_STEP);
        FG_ARRAY_RESERVE(bytes, bytes->count + size);
        if (fread(bytes->items + bytes->count, size, 1, recording->file) != 1)
            return false;
        bytes->count += size;
    }
    return true;
}

static void drop_group(struct fg_recording *recording)
{
    while (recording->group.count > 0)
        fg_buffer_deinit(&recording->group.items[--recording->group.count].bytes);
    recording->first_unused = 0;
}

static void read_group(struct fg_recording *recording)
{
    drop_group(recording);
    bool is_sound = !recording->has_next || read_answer(recording, &recording->next);
    recording->has_next = false;
    while (is_sound && !recording->has_next &&
           fread(&recording->next, sizeof(recording->next), 1, recording->file) == 1) {
        recording->has_next = recording->next.question.kind == FG_ASK_NEXT_EVENT;
        is_sound = recording->has_next || read_answer(recording, &recording->next);
    }
    if (!is_sound)
        fail_as_damaged(recording);
}

static struct fg_recording *wrap_file(FILE *file, const char *path, bool is_replaying)
{
    struct fg_recording *recording = FG_NEW(struct fg_recording);
    *recording = (struct fg_recording){path, file, is_replaying};
    return recording;
}

struct fg_recording *fg_recording_create(const char *path, struct fg_error *error)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) {
        fg_error_set(error, errno, "cannot make the recording %s", path);
        return NULL;
    }
    FILE *file = fdopen(descriptor, "w");
    if (!file)
        fg_out_of_memory();
    struct fg_recording *recording = wrap_file(file, path, false);
    write_bytes(recording, first_line, strlen(first_line));
    return recording;
}

struct fg_recording *fg_recording_open(const char *path, struct fg_error *error)
{
    FILE *file = fopen(path, "re");
    char line[sizeof(first_line)];
    if (file && fgets(line, sizeof(line), file) && strcmp(line, first_line) == 0) {
        struct fg_recording *recording = wrap_file(file, path, true);
        read_group(recording);
        return recording;
    }
    if (!file || ferror(file))
        fg_error_set(error, errno, "cannot read %s", path);
    else
        fg_error_set(error, 0, "%s is not a recording from this version's --save", path);
    if (file)
        fclose(file);
    return NULL;
}

void fg_recording_destroy(struct fg_recording *recording)
{
    if (!recording)
        return;
    fclose(recording->file);
    drop_group(recording);
    FG_ARRAY_FREE(&recording->group);
    fg_strings_deinit(&recording->texts);
    free(recording);
}

bool fg_is_replaying(const struct fg_recording *recording)
{
    return recording && recording->is_replaying;
}

bool fg_recording_check(struct fg_recording *recording, struct fg_error *error)
{
    if (!recording)
        return true;
    if (!recording->is_replaying && fflush(recording->file) != 0)
        fg_recording_fail(recording, strerror(errno));
    if (recording->has_failed)
        *error = recording->error;
    return !recording->has_failed;
}

/* A live target may have no answer to these either, because the process has gone. Doing without
 * them lets a recording outlast a change in how often the unwinder asks. */
static bool is_optional(struct fg_question question)
{
    return question.kind == FG_ASK_CLOCK || question.kind == FG_ASK_MEMORY ||
           question.kind == FG_ASK_ANONYMOUS_CODE || question.kind == FG_ASK_SCHEDSTAT;
}

static struct fg_span replay_bytes(struct fg_recording *recording, struct fg_question question)
{
    for (size_t index = recording->first_unused; index < recording->group.count; index++) {
        struct answer *answer = &recording->group.items[index];
        bool is_wanted =
            !answer->is_used && memcmp(&answer->question, &question, sizeof(question)) == 0;
        answer->is_used |= is_wanted;
        recording->first_unused += index == recording->first_unused && answer->is_used;
        if (is_wanted)
            return fg_buffer_span(&answer->bytes);
    }
    if (is_optional(question))
        return fg_span_of("");
    if (!recording->has_next)
        fail_as_damaged(recording);
    FG_AUTO_FREE char *cause =
        fg_format("the recording has no answer to question %" PRIu64 "; it is damaged, or was "
                  "saved by another build of fg-record",
                  question.kind);
    fg_recording_fail(recording, cause);
    return fg_span_of("");
}

struct fg_span fg_recording_bytes(struct fg_recording *recording, struct fg_question question,
                                  struct fg_span bytes)
{
    if (fg_is_replaying(recording))
        return replay_bytes(recording, question);
    if (recording) {
        write_bytes(recording, &(struct header){question, bytes.length}, sizeof(struct header));
        write_bytes(recording, bytes.bytes, bytes.length);
    }
    return bytes;
}

static void exchange_numbers(struct fg_recording *recording, struct fg_question question,
                             uint64_t *numbers, size_t count)
{
    struct fg_span stored = fg_recording_bytes(
        recording, question, (struct fg_span){(const char *)numbers, count * WORD});
    if (fg_is_replaying(recording))
        memcpy(memset(numbers, 0, count * WORD), stored.bytes, FG_MIN(stored.length, count * WORD));
}

uint64_t fg_recording_number(struct fg_recording *recording, struct fg_question question,
                             uint64_t number)
{
    exchange_numbers(recording, question, &number, 1);
    return number;
}

/* A text is stored with its NUL, so that NULL can be stored as no bytes. */
const char *fg_recording_text(struct fg_recording *recording, struct fg_question question,
                              const char *text)
{
    if (!recording)
        return text;
    struct fg_span stored = fg_recording_bytes(recording, question,
                                               (struct fg_span){text, text ? strlen(text) + 1 : 0});
    if (!recording->is_replaying)
        return text;
    if (stored.length == 0)
        return NULL;
    return fg_strings_get(&recording->texts, fg_strings_intern(&recording->texts, stored)).bytes;
}

/* Every processor that fg-record runs on is little-endian, so a member's bytes are the first of
 * its 64-bit value. */
void fg_recording_fields(struct fg_recording *recording, struct fg_question question, void *object,
                         const struct fg_field *fields, size_t count)
{
    if (!recording)
        return;
    uint64_t numbers[MOST_FIELDS] = {0};
    for (size_t index = 0; index < count; index++)
        if (fields[index].type == FG_FIELD_NUMBER)
            memcpy(&numbers[index], (char *)object + fields[index].offset, fields[index].size);
    exchange_numbers(recording, question, numbers, count);
    for (size_t index = 0; index < count; index++) {
        const struct fg_field *field = &fields[index];
        void *member = (char *)object + field->offset;
        uint64_t highest = field->size == sizeof(bool) ? 1 : field->highest;
        if (field->type != FG_FIELD_NUMBER) {
            const char *text = fg_recording_text(recording, question, *(const char **)member);
            *(const char **)member = text || field->type == FG_FIELD_TEXT_OR_NULL ? text : "";
        } else if (highest > 0 && numbers[index] > highest) {
            fail_as_damaged(recording);
        } else {
            memcpy(member, &numbers[index], field->size);
        }
    }
}

#define EVENT(...) FG_FIELD(struct fg_event, __VA_ARGS__)

static const struct fg_field common_fields[] = {
    EVENT(kind, .highest = FG_EVENT_PROGRESS),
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
static const struct fg_field progress_fields[] = {EVENT(is_settled)};

static const struct {
    const struct fg_field *items;
    size_t count;
} fields_by_kind[FG_EVENT_PROGRESS + 1] = {
    [FG_EVENT_SAMPLE] = {sample_fields, FG_COUNT(sample_fields)},
    [FG_EVENT_MAP] = {map_fields, FG_COUNT(map_fields)},
    [FG_EVENT_FORK] = {fork_fields, FG_COUNT(fork_fields)},
    [FG_EVENT_EXEC] = {name_fields, FG_COUNT(name_fields)},
    [FG_EVENT_NAME] = {name_fields, FG_COUNT(name_fields)},
    [FG_EVENT_LOST] = {lost_fields, FG_COUNT(lost_fields)},
    [FG_EVENT_PROGRESS] = {progress_fields, FG_COUNT(progress_fields)},
};

static const struct fg_question event_data = {FG_ASK_EVENT_DATA};

static const void *exchange_array(struct fg_recording *recording, const void *items, size_t *count,
                                  size_t item_size)
{
    struct fg_span bytes =
        fg_recording_bytes(recording, event_data, (struct fg_span){items, *count * item_size});
    *count = bytes.length / item_size;
    return *count > 0 ? bytes.bytes : NULL;
}

const struct fg_event *fg_recording_event(struct fg_recording *recording,
                                          const struct fg_event *event)
{
    if (!recording)
        return event;
    if (recording->is_replaying)
        read_group(recording);
    if (!fg_recording_number(recording, (struct fg_question){FG_ASK_NEXT_EVENT}, event != NULL))
        return NULL;

    /* Without the start of the next group, this one may lack its end. */
    if (recording->is_replaying && !recording->has_next)
        fail_as_damaged(recording);

    struct fg_event *copy = &recording->event;
    if (event)
        *copy = *event;
    else
        memset(copy, 0, sizeof(*copy));
    fg_recording_fields(recording, event_data, copy, common_fields, FG_COUNT(common_fields));
    fg_recording_fields(recording, event_data, copy, fields_by_kind[copy->kind].items,
                        fields_by_kind[copy->kind].count);
    if (copy->kind == FG_EVENT_SAMPLE) {
        struct fg_sample *sample = &copy->sample;
        exchange_numbers(recording, event_data, sample->registers.values, FG_REGISTER_COUNT);
        sample->stack = exchange_array(recording, sample->stack, &sample->stack_size, 1);
        sample->kernel_frames =
            exchange_array(recording, sample->kernel_frames, &sample->kernel_frame_count, WORD);
        sample->chain.returns =
            exchange_array(recording, sample->chain.returns, &sample->chain.count, WORD);
    }
    /* A failure to save is no reason to stop sampling. */
    return event || recording->has_failed ? event : copy;
}
