/* Reads, decompresses and decodes input into one buffer, and returns views of that buffer.
 * After one second on a large file, a terminal is shown the percentage that has been read. */
#include "fg/base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unistr.h>

#include "decompress.h"
#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/base/program.h"
#include "fg/base/utf8.h"

enum {
    /* Few system calls, yet what the kernel copied is still in the cache when it is scanned. */
    READ_SIZE = 128 << 10,
    PIPE_SIZE = 1 << 20,
    LONGEST_BYTE_ORDER_MARK = 3,
};

#define REDRAW_INTERVAL (200 * FG_MILLISECOND)

enum encoding {
    ENCODING_UNKNOWN,
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG,
};

struct fg_input {
    char *name;
    int owned_descriptor; /* -1 for standard input and for an extent */
    const struct fg_log *log;
    struct fg_file_extent extent; /* zeroed unless the input is one */
    uint64_t progress_size;       /* what 100% stands for; 0 if progress is not shown */
    uint64_t next_redraw;
    bool has_drawn_progress;
    enum encoding encoding;
    struct fg_buffer utf16; /* read and not yet decoded */
    struct fg_buffer text;
    size_t consumed; /* of `text` */
    uint64_t line_number;
    bool has_ended;
    bool is_unterminated;
    bool is_cut;
    struct fg_decompressor source; /* of an extent, only the descriptor and the position are used */
};

static void start_progress(struct fg_input *input, uint64_t size)
{
    if (input->log && input->log->stream && isatty(fileno(input->log->stream))) {
        input->progress_size = size;
        input->next_redraw = fg_now() + FG_SECOND;
    }
}

static void draw_progress(struct fg_input *input)
{
    uint64_t size = input->progress_size;
    if (size == 0 || fg_now() < input->next_redraw)
        return;
    /* The cursor goes back to the margin, so that any message overwrites this short line. */
    fprintf(input->log->stream, "%s: %3.0f%%\r", fg_program.name,
            100.0 * (double)FG_MIN(input->source.position, size) / (double)size);
    input->has_drawn_progress = true;
    input->next_redraw = fg_now() + REDRAW_INTERVAL;
}

static void erase_progress(struct fg_input *input)
{
    if (input->has_drawn_progress)
        fprintf(input->log->stream, "%*s\r", (int)(strlen(fg_program.name) + strlen(": 100%")), "");
    input->has_drawn_progress = false;
}

static struct fg_input *create(const char *name, int descriptor, const struct fg_log *log)
{
    struct fg_input *input = FG_NEW(struct fg_input);
    input->name = fg_duplicate(name);
    input->source.descriptor = descriptor;
    input->owned_descriptor = -1;
    input->log = log;
    FG_ARRAY_RESERVE(&input->text, FG_INPUT_PADDING);
    return input;
}

struct fg_input *fg_input_open(const char *path, const struct fg_log *log, struct fg_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    const char *name = is_standard ? "standard input" : path;
    int descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int owned_descriptor = is_standard ? -1 : descriptor;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        fg_close(&owned_descriptor);
        fg_error_set(error, errno, "%s: cannot open", name);
        return NULL;
    }
    struct fg_input *input = create(name, descriptor, log);
    input->owned_descriptor = owned_descriptor;
    if (S_ISREG(status.st_mode))
        start_progress(input, (uint64_t)status.st_size);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        fg_defer_interrupt();
#ifdef F_SETPIPE_SZ
    /* A larger pipe lets the writer run ahead. Nothing is lost if it is refused. */
    if (S_ISFIFO(status.st_mode))
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_SIZE);
#endif
    return input;
}

struct fg_input *fg_input_open_extent(const struct fg_input *whole, struct fg_file_extent extent,
                                      const struct fg_log *log)
{
    struct fg_input *input = create(whole->name, whole->source.descriptor, log);
    input->extent = extent;
    input->encoding = ENCODING_UTF8;
    start_progress(input, extent.end - extent.start);
    return input;
}

void fg_input_close(struct fg_input *input)
{
    if (!input)
        return;
    erase_progress(input);
    fg_decompressor_deinit(&input->source);
    fg_close(&input->owned_descriptor);
    fg_buffer_deinit(&input->utf16);
    fg_buffer_deinit(&input->text);
    free(input->name);
    free(input);
}

static struct fg_span unconsumed(const struct fg_input *input)
{
    return fg_span_drop(fg_buffer_span(&input->text), input->consumed);
}

static void remove_start(struct fg_buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    buffer->count -= length;
    memmove(buffer->items, buffer->items + length, buffer->count);
}

static void mark_end(struct fg_input *input)
{
    input->has_ended = true;
    erase_progress(input);
    if (input->source.is_within_frame) {
        input->is_cut = true;
        fg_log(input->log, "%s: the compressed data is cut short; reading what is there",
               input->name);
    }
}

static bool read_bytes(struct fg_input *input, char *bytes, size_t *count, struct fg_error *error)
{
    if (input->extent.end == 0)
        return fg_decompress(&input->source, bytes, READ_SIZE, count, error);
    uint64_t start = input->extent.start + input->source.position;
    size_t wanted = FG_MIN(input->extent.end - start, READ_SIZE);
    ssize_t result = pread(input->source.descriptor, bytes, wanted, (off_t)start);
    if (result < 0)
        return fg_fail_errno(error, errno, "cannot read");
    *count = (size_t)result;
    input->source.position += *count;
    return true;
}

static bool read_into(struct fg_input *input, struct fg_buffer *buffer, struct fg_error *error)
{
    FG_ARRAY_RESERVE(buffer, buffer->count + READ_SIZE);
    size_t count;
    if (!read_bytes(input, buffer->items + buffer->count, &count, error))
        return fg_fail_at(error, "%s", input->name);
    buffer->count += count;
    draw_progress(input);
    if (count == 0)
        mark_end(input);
    return true;
}

/* Reads the first bytes, and leaves them in the buffer for their encoding. */
static bool read_start(struct fg_input *input, struct fg_error *error)
{
    while (input->text.count < LONGEST_BYTE_ORDER_MARK && !input->has_ended)
        if (!read_into(input, &input->text, error))
            return false;
    struct fg_span start = fg_buffer_span(&input->text);
    bool is_big_endian = fg_span_starts_with(start, "\xfe\xff");
    if (is_big_endian || fg_span_starts_with(start, "\xff\xfe")) {
        input->encoding = is_big_endian ? ENCODING_UTF16_BIG : ENCODING_UTF16_LITTLE;
        fg_buffer_add(&input->utf16, start);
        input->text.count = 0;
        return true;
    }
    input->encoding = ENCODING_UTF8;
    if (fg_span_starts_with(start, FG_BYTE_ORDER_MARK))
        input->consumed = LONGEST_BYTE_ORDER_MARK;
    return true;
}

/* Moves the whole characters from `utf16` to `text`, without byte order marks. An unpaired
 * surrogate becomes U+FFFD. iconv is not used, since a static program cannot load its modules. */
static void decode_utf16(struct fg_input *input)
{
    const unsigned char *bytes = (const unsigned char *)input->utf16.items;
    size_t high = input->encoding == ENCODING_UTF16_BIG ? 0 : 1;
    size_t used = 0;
    while (input->utf16.count - used >= 2) {
        uint16_t units[2];
        size_t count = FG_MIN((input->utf16.count - used) / 2, FG_COUNT(units));
        for (size_t i = 0; i < count; i++)
            units[i] = (uint16_t)(bytes[used + 2 * i + high] << 8 | bytes[used + 2 * i + !high]);
        uint32_t character;
        int length = u16_mbtoucr(&character, units, count);
        if (length == -2) /* the next read completes the pair */
            break;
        if (character != 0xfeff)
            fg_utf8_add(&input->text, character);
        used += 2 * (size_t)FG_MAX(length, 1);
    }
    remove_start(&input->utf16, used);
}

/* Waits for more text or for the end. The unconsumed text is kept, though it may move. */
static bool fill(struct fg_input *input, struct fg_error *error)
{
    remove_start(&input->text, input->consumed);
    input->consumed = 0;
    struct fg_buffer *target = input->encoding == ENCODING_UTF8 ? &input->text : &input->utf16;
    if (input->encoding == ENCODING_UNKNOWN ? !read_start(input, error)
                                            : !read_into(input, target, error))
        return false;
    if (input->encoding != ENCODING_UTF8)
        decode_utf16(input);

    /* One byte more than the padding, for the line end that a last line may need. */
    FG_ARRAY_RESERVE(&input->text, input->text.count + 1 + FG_INPUT_PADDING);
    memset(input->text.items + input->text.count, 0, 1 + FG_INPUT_PADDING);
    return true;
}

bool fg_input_peek(struct fg_input *input, size_t wanted, struct fg_span *bytes,
                   struct fg_error *error)
{
    while (unconsumed(input).length < wanted && !input->has_ended)
        if (!fill(input, error))
            return false;
    *bytes = unconsumed(input);
    return true;
}

void fg_input_consume(struct fg_input *input, size_t length)
{
    input->consumed += length;
}

/* Ends the unterminated last line, or drops it if the rest of it may be missing. */
static bool terminate_last_line(struct fg_input *input)
{
    if (unconsumed(input).length == 0)
        return false;
    input->is_unterminated = true;
    input->is_cut |= fg_was_interrupted();
    if (input->is_cut) {
        input->consumed = input->text.count;
        return false;
    }
    input->text.items[input->text.count++] = '\n';
    return true;
}

/* Reads until a whole line is buffered, and gives its length without the LF. */
static enum fg_read find_line(struct fg_input *input, size_t *length, struct fg_error *error)
{
    for (size_t searched = 0;;) {
        struct fg_span text = unconsumed(input);
        const char *end = memchr(text.bytes + searched, '\n', text.length - searched);
        *length = end ? (size_t)(end - text.bytes) : text.length;
        if (*length >= FG_LINE_LIMIT) {
            fg_error_set(error, 0,
                         "%s:%" PRIu64 ": the line reaches the limit of 64 MiB; is this "
                         "the right file?",
                         input->name, input->line_number + 1);
            return FG_READ_FAILED;
        }
        if (end)
            return FG_READ_MORE;
        if (input->has_ended)
            return terminate_last_line(input) ? FG_READ_MORE : FG_READ_END;
        searched = text.length;
        if (!fill(input, error))
            return FG_READ_FAILED;
    }
}

enum fg_read fg_input_line(struct fg_input *input, struct fg_span *line, struct fg_error *error)
{
    size_t length;
    enum fg_read result = find_line(input, &length, error);
    if (result != FG_READ_MORE)
        return result;
    *line = fg_without_mark(fg_span_take(unconsumed(input), length));
    if (fg_span_ends_with(*line, "\r"))
        line->length--;
    input->consumed += length + 1;
    input->line_number++;
    return FG_READ_MORE;
}

enum fg_read fg_input_lines(struct fg_input *input, struct fg_span *lines, struct fg_error *error)
{
    size_t length;
    enum fg_read result = find_line(input, &length, error);
    if (result != FG_READ_MORE)
        return result;
    struct fg_span text = unconsumed(input);
    *lines = fg_span_between(text.bytes, fg_span_find_last(text, '\n') + 1);
    input->consumed += lines->length;
    return FG_READ_MORE;
}

bool fg_input_document(struct fg_input *input, struct fg_span *document, struct fg_error *error)
{
    if (!fg_input_peek(input, FG_DOCUMENT_LIMIT, document, error))
        return false;
    if (document->length >= FG_DOCUMENT_LIMIT)
        return fg_fail(error, "%s: the document reaches the limit of 1 GiB, uncompressed",
                       input->name);
    input->consumed = input->text.count;
    return true;
}

bool fg_input_extent(const struct fg_input *input, struct fg_file_extent *rest)
{
    struct stat status;
    if (input->has_ended || input->encoding != ENCODING_UTF8 ||
        !fg_decompressor_is_transparent(&input->source) ||
        fstat(input->source.descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    off_t position = lseek(input->source.descriptor, 0, SEEK_CUR);
    if (position < (off_t)unconsumed(input).length || position > status.st_size)
        return false;
    *rest = (struct fg_file_extent){(uint64_t)position - unconsumed(input).length,
                                    (uint64_t)status.st_size};
    return true;
}

bool fg_input_skip_to(struct fg_input *input, uint64_t position, struct fg_error *error)
{
    input->consumed = input->text.count;
    return lseek(input->source.descriptor, (off_t)position, SEEK_SET) >= 0 ||
           fg_fail_errno(error, errno, "%s: cannot seek", input->name);
}

const char *fg_input_name(const struct fg_input *input)
{
    return input->name;
}

uint64_t fg_input_line_number(const struct fg_input *input)
{
    return input->line_number;
}

void fg_input_set_line_number(struct fg_input *input, uint64_t number)
{
    input->line_number = number;
}

bool fg_input_is_unterminated(const struct fg_input *input)
{
    return input->is_unterminated;
}

bool fg_input_is_cut(const struct fg_input *input)
{
    return input->is_cut;
}
