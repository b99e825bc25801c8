/* The file form is a header, the events, the records, and last the feature sections. Those hold the
 * build ids, which are needed first; so a file that comes through a pipe, or is compressed as a
 * whole, is copied to a temporary one. The pipe form is nothing but records. */
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"

#define SECTION_LIMIT (UINT64_C(64) << 20)
#define FEATURE_COUNT 256

struct section {
    uint64_t offset;
    uint64_t size;
};

struct file_header {
    char magic[8];
    uint64_t size; /* the pipe form's header ends here */
    uint64_t event_size;
    struct section events;
    struct section data;
    struct section event_types;
    uint64_t features[FEATURE_COUNT / 64];
};

#define PIPE_HEADER_SIZE offsetof(struct file_header, event_size)

/* The file, for reading at any offset. */
struct sections {
    struct fg_input *whole;
    struct fg_file_extent extent;
};

static bool has_section(const struct sections *file, struct section section)
{
    uint64_t size = file->extent.end - file->extent.start;
    return section.offset <= size && section.size <= size - section.offset;
}

/* As much of it as the file has. */
static struct fg_file_extent extent_of(const struct sections *file, struct section section)
{
    struct fg_file_extent part = file->extent;
    part.start += FG_MIN(section.offset, part.end - part.start);
    part.end = part.start + FG_MIN(section.size, part.end - part.start);
    return part;
}

static bool read_section(const struct sections *file, struct section section,
                         struct fg_buffer *content, struct fg_error *error)
{
    if (!has_section(file, section))
        return fg_fail(error, "it is cut short, or damaged, within its header");
    if (section.size > SECTION_LIMIT)
        return fg_fail(error, "a section of its header is larger than %" PRIu64 " MiB",
                       SECTION_LIMIT >> 20);
    FG_AUTO_INPUT struct fg_input *input =
        fg_input_open_extent(file->whole, extent_of(file, section), NULL);
    struct fg_span bytes;
    content->count = 0;
    if (!fg_input_document(input, &bytes, error))
        return false;
    fg_buffer_add(content, bytes);
    return true;
}

/* Each is its attributes, and then the section that has its ids. */
static bool read_events(const struct sections *file, const struct file_header *start,
                        struct fg_perf_header *header, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer events = {0};
    FG_AUTO_BUFFER struct fg_buffer ids = {0};
    if (start->event_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section))
        return fg_fail(error, "its header is damaged, or perf had not yet written it");
    if (!read_section(file, start->events, &events, error))
        return false;
    for (struct fg_span rest = fg_buffer_span(&events); rest.length >= start->event_size;
         rest = fg_span_drop(rest, start->event_size)) {
        struct section section;
        struct fg_span attributes = fg_span_take(rest, start->event_size - sizeof(section));
        memcpy(&section, attributes.bytes + attributes.length, sizeof(section));
        if (!read_section(file, section, &ids, error) ||
            !fg_perf_header_add_event(header, attributes, fg_buffer_span(&ids), error))
            return false;
    }
    return true;
}

/* A table after the records has a section for each feature that the header lists. */
static bool read_features(const struct sections *file, const struct file_header *start,
                          struct fg_perf_file *result, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer bytes = {0};
    struct section entry = {start->data.offset + start->data.size, sizeof(struct section)};
    for (uint64_t number = 0; number < FEATURE_COUNT; number++) {
        if (!(start->features[number / 64] >> number % 64 & 1))
            continue;
        struct section section = {UINT64_MAX};
        if (!result->is_cut && has_section(file, entry)) {
            if (!read_section(file, entry, &bytes, error))
                return false;
            memcpy(&section, fg_buffer_span(&bytes).bytes, FG_MIN(bytes.count, sizeof(section)));
        }
        entry.offset += entry.size;
        result->is_cut |= !has_section(file, section);
        bytes.count = 0;
        if (!result->is_cut && fg_perf_feature_is_used(number) &&
            !read_section(file, section, &bytes, error))
            return false;
        fg_perf_header_add_feature(&result->header, number, fg_buffer_span(&bytes));
    }
    return true;
}

/* It holds stack memory, so only we may read it, and it has a name for no more than a moment. */
static struct fg_input *copy_to_temporary(struct fg_input *input, struct fg_error *error)
{
    const char *folder = getenv("TMPDIR") ?: P_tmpdir;
    FG_AUTO_FREE char *path = fg_format("%s/fg-record-XXXXXX", folder);
    FG_AUTO_CLOSE int descriptor = mkstemp(path);
    struct fg_input *copy = descriptor >= 0 ? fg_input_open(path, NULL, error) : NULL;
    if (descriptor >= 0)
        unlink(path);
    for (struct fg_span bytes = fg_span_of("");
         descriptor >= 0 && fg_write_all(descriptor, bytes);) {
        fg_input_consume(input, bytes.length);
        if (!copy || !fg_input_peek(input, 1, &bytes, error)) {
            fg_input_close(copy);
            return NULL;
        }
        if (bytes.length == 0)
            return copy;
    }
    fg_error_set(error, errno, "%s needs a temporary copy, which cannot be written in %s (TMPDIR)",
                 fg_input_name(input), folder);
    fg_input_close(copy);
    return NULL;
}

static bool make_seekable(struct fg_perf_file *file, struct sections *sections,
                          struct fg_error *error)
{
    if (!fg_input_extent(file->whole, &sections->extent)) {
        struct fg_input *copy = copy_to_temporary(file->whole, error);
        if (!copy)
            return false;
        file->is_cut = fg_input_is_cut(file->whole);
        fg_input_close(file->whole);
        file->whole = copy;
        struct fg_span start;
        if (!fg_input_peek(copy, 1, &start, error))
            return false;
        fg_input_extent(copy, &sections->extent);
    }
    sections->whole = file->whole;
    return true;
}

/* Any damage is reported when the records are read again, for their events. */
static void note_mappings(struct fg_perf_header *header, struct fg_input *input)
{
    FG_CLEANUP(fg_perf_stream_deinit) struct fg_perf_stream stream = {input};
    struct fg_perf_record record;
    for (struct fg_error error; fg_perf_stream_next(&stream, &record, &error) == FG_READ_MORE;) {
        struct fg_perf_words body;
        struct fg_perf_sample_id owner;
        struct fg_event event = {0};
        if (record.header.type == PERF_RECORD_MMAP2 &&
            fg_perf_take_owner(header, &record, &body, &owner) &&
            fg_perf_decode_change(record.header, body, &event)) {
            event.time = owner.time;
            fg_build_ids_note(&header->build_ids, &event);
        }
    }
}

static bool open_file_form(struct fg_perf_file *file, struct file_header *start,
                           const struct fg_log *log, struct fg_error *error)
{
    struct sections sections = {0};
    if (!make_seekable(file, &sections, error))
        return false;
    /* perf writes the size when it ends. */
    if (start->data.size == 0 || !has_section(&sections, start->data)) {
        file->is_cut = true;
        start->data.size = UINT64_MAX;
    }
    if (!read_events(&sections, start, &file->header, error) ||
        !read_features(&sections, start, file, error))
        return fg_fail_at(error, "%s", file->name);
    file->records = extent_of(&sections, start->data);
    FG_ARRAY_PUSH(&file->streams,
                  {fg_input_open_extent(file->whole, file->records, log), start->data.offset});
    return true;
}

/* perf record --threads leaves data.0, data.1 and so on beside the file, with nothing but records.
 */
static bool open_parts(struct fg_perf_file *file, const char *path, struct fg_error *error)
{
    for (size_t number = 0;; number++) {
        FG_AUTO_FREE char *part = fg_format("%s.%zu", path, number);
        if (access(part, F_OK) != 0)
            return number > 0 ||
                   fg_fail(error,
                           "%s: its samples are in the other files of the folder that "
                           "perf record --threads made; give that folder",
                           file->name);
        struct fg_input *input = fg_input_open(part, NULL, error);
        if (!input)
            return false;
        FG_ARRAY_PUSH(&file->streams, {input});
    }
}

void fg_perf_file_note_mappings(struct fg_perf_file *file)
{
    struct fg_error error;
    for (size_t index = 0; file->whole && index < file->streams.count; index++) {
        struct fg_input *input =
            index == 0
                ? fg_input_open_extent(file->whole, file->records, NULL)
                : fg_input_open(fg_input_name(file->streams.items[index].input), NULL, &error);
        if (input)
            note_mappings(&file->header, input);
    }
}

static bool check_magic(struct fg_span bytes, const char *name, struct fg_error *error)
{
    if (fg_span_starts_with(bytes, "PERFILE2"))
        return true;
    if (bytes.length == 0)
        return fg_fail(error, "%s is empty", name);
    /* The magic is a 64-bit number, in the byte order of the machine that recorded. */
    if (fg_span_starts_with(bytes, "2ELIFREP") || fg_span_starts_with(bytes, "PERFFILE"))
        return fg_fail(error, "%s was recorded %s; use perf script --header -i FILE | fg-fold",
                       name,
                       bytes.bytes[0] == '2' ? "on a big-endian machine" : "before Linux 3.3");
    return fg_fail(error, "%s is not a perf.data file; fg-fold reads other profiles", name);
}

bool fg_perf_file_open(struct fg_perf_file *file, const char *path, const struct fg_log *log,
                       struct fg_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    bool is_folder =
        !is_standard && stat(path, &file->status) == 0 && S_ISDIR(file->status.st_mode);
    FG_AUTO_FREE char *first = is_folder ? fg_format("%s/data", path) : fg_duplicate(path);
    if (is_standard ? fstat(STDIN_FILENO, &file->status) != 0 : stat(first, &file->status) != 0)
        return fg_fail_errno(error, errno, "%s", first);
    struct statx birth;
    if (statx(is_standard ? STDIN_FILENO : AT_FDCWD, is_standard ? "" : first, AT_EMPTY_PATH,
              STATX_BTIME, &birth) == 0 &&
        birth.stx_mask & STATX_BTIME)
        file->created = (uint64_t)birth.stx_btime.tv_sec * FG_SECOND + birth.stx_btime.tv_nsec;
    struct fg_span bytes;
    file->whole = fg_input_open(first, NULL, error);
    if (!file->whole || !fg_input_peek(file->whole, sizeof(struct file_header), &bytes, error))
        return false;
    file->name = fg_duplicate(fg_input_name(file->whole));
    if (!check_magic(bytes, file->name, error))
        return false;

    struct file_header start = {0};
    memcpy(&start, bytes.bytes, FG_MIN(bytes.length, sizeof(start)));
    if (bytes.length >= PIPE_HEADER_SIZE && start.size == PIPE_HEADER_SIZE) {
        fg_input_consume(file->whole, PIPE_HEADER_SIZE);
        FG_ARRAY_PUSH(&file->streams, {file->whole, PIPE_HEADER_SIZE});
        file->whole = NULL;
        return true;
    }
    if (bytes.length < sizeof(start))
        return fg_fail(error, "%s: it is cut short within its header", file->name);
    return open_file_form(file, &start, log, error) &&
           (!file->header.has_parts || open_parts(file, first, error));
}

void fg_perf_file_close(struct fg_perf_file *file)
{
    for (size_t index = 0; index < file->streams.count; index++)
        fg_perf_stream_deinit(&file->streams.items[index]);
    FG_ARRAY_FREE(&file->streams);
    fg_input_close(file->whole);
    fg_perf_header_deinit(&file->header);
    free(file->name);
}
