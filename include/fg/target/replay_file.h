/* A replay file: the events of a run of fg-record, and every answer that its target gave. Replaying
 * one gives the same samples, byte for byte, with no process and no privilege.
 *
 * The functions that take a value are called at the same places whether a replay file is being
 * saved, is being replayed, or is NULL. When saving, they store the live value and return it. When
 * replaying, they ignore it and return the stored one. With NULL, they just return it. */
#ifndef FG_TARGET_REPLAY_FILE_H
#define FG_TARGET_REPLAY_FILE_H

#include <stddef.h>

#include "fg/base/error.h"
#include "fg/base/log.h"
#include "fg/base/span.h"
#include "fg/event/event.h"

struct fg_replay_file;

/* The numbers are stored in replay files, so add a new one at the end. */
enum fg_question_kind {
    FG_ASK_NEXT_EVENT,
    FG_ASK_EVENT_DATA,
    FG_ASK_SETUP,
    FG_ASK_ENDING,
    FG_ASK_CLOCK,
    FG_ASK_MEMORY,
    FG_ASK_ANONYMOUS_CODE,
    FG_ASK_SCHEDSTAT,
    FG_ASK_MODULE,
    FG_ASK_FILE_CONTENT,
    FG_ASK_ROOT,
    FG_ASK_DEBUG_FILE,
    FG_ASK_SPLIT_FILE,
    FG_ASK_KERNEL_SYMBOL,
    FG_ASK_KALLSYMS_PROBLEM,
    FG_ASK_JIT_STATE,
    FG_ASK_JIT_OPTIONS,
    FG_ASK_JIT_NAME,
    FG_ASK_LANDMARK,
    FG_ASK_COPIED_LENGTH,
    FG_ASK_LANGUAGE_RECORDS,
    FG_ASK_SYMBOL,
    FG_ASK_FILE_BYTES,
    FG_ASK_FILE_FACT,
    FG_ASK_INNER_ID,
    FG_ASK_ARGUMENTS,
    FG_ASK_HAS_JVM_OPTIONS,
};

/* A question that is asked twice between two events gets its answers in their order. */
struct fg_question {
    uint64_t kind;
    uint64_t subject; /* such as a thread id */
    uint64_t detail;  /* such as an address */
};

/* Starts to save one. It holds stack memory, so the file is a new one, with mode 0600. */
struct fg_replay_file *fg_replay_file_create(const char *path, struct fg_error *error);

/* Starts to replay one. */
struct fg_replay_file *fg_replay_file_open(const char *path, struct fg_error *error);
void fg_replay_file_destroy(struct fg_replay_file *replay);

bool fg_is_replaying(const struct fg_replay_file *replay);

/* Marks it as failed, unless it is already. No events are replayed after that. */
void fg_replay_file_fail(struct fg_replay_file *replay, const char *cause);

/* Fails if anything could not be written or read, or if a needed answer was not stored. A
 * question with no stored answer gets zeros. */
bool fg_replay_file_check(struct fg_replay_file *replay, struct fg_error *error);

/* Says so if a replay has had to do without memory that it asked for. */
void fg_replay_file_warn(const struct fg_replay_file *replay, const struct fg_log *log);

/* The next event, or NULL for the end. A replayed one lasts until the next call. */
const struct fg_event *fg_replay_file_event(struct fg_replay_file *replay,
                                            const struct fg_event *event);

/* Replayed bytes last until the next event, and are aligned for any type. */
struct fg_span fg_replay_file_bytes(struct fg_replay_file *replay, struct fg_question question,
                                    struct fg_span bytes);
uint64_t fg_replay_file_number(struct fg_replay_file *replay, struct fg_question question,
                               uint64_t number);

/* `text` may be NULL. A replayed text lasts as long as the replay file. */
const char *fg_replay_file_text(struct fg_replay_file *replay, struct fg_question question,
                                const char *text);

enum fg_field_type {
    FG_FIELD_NUMBER,
    FG_FIELD_TEXT,
    FG_FIELD_TEXT_OR_NULL,
};

/* A member of a struct. */
struct fg_field {
    size_t offset;
    size_t size;
    enum fg_field_type type;
    uint64_t highest; /* of an enum; 0 for any other number */
};

#define FG_FIELD(type, member, ...)                                      \
    {                                                                    \
        offsetof(type, member), sizeof(((type *)0)->member), __VA_ARGS__ \
    }

/* Stores the listed members of `object`, or overwrites them when replaying. A number that is added
 * at the end of a list is 0 in older replay files. */
void fg_replay_file_fields(struct fg_replay_file *replay, struct fg_question question, void *object,
                           const struct fg_field *fields, size_t count);

#endif
