/* The input layer, and the small parsers: --nameattr, palette.map, numbers and times. A byte
 * chooses which. */
#include "fg/base/input.h"
#include "base/compress.h"
#include "fg/base/number.h"
#include "fg/profile/weight.h"
#include "render/svg/attributes.h"
#include "render/svg/palette.h"
#include "support/fuzz.h"

/* Enough of what a small input can inflate to. */
#define MOST_TEXT ((size_t)256 << 10)

static const char *path_of(struct fg_span content)
{
    return io_of(content).inputs[0];
}

static bool read_lines(struct fg_span content, struct fg_buffer *text)
{
    struct fg_error error = {0};
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path_of(content), NULL, &error);
    require(input, "the input opens");
    enum fg_read status = FG_READ_MORE;
    for (struct fg_span line; text->count < MOST_TEXT &&
                              (status = fg_input_line(input, &line, &error)) == FG_READ_MORE;) {
        touch(line.bytes + line.length, FG_INPUT_PADDING);
        fg_buffer_add(text, line);
        fg_buffer_add_byte(text, '\n');
    }
    require(status != FG_READ_FAILED || error.message[0] != '\0', "a failure has a message");
    return status == FG_READ_END;
}

static void try_bytes(struct fg_span content)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    read_lines(content, &text);
}

/* Two frames, parted anywhere, even within a character. The mark keeps the text from being taken
 * for compressed data itself. */
static void try_compressed(struct fg_span content)
{
    static const char *const marks[] = {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"};
    uint8_t choice = take_byte(&content);
    FG_AUTO_BUFFER struct fg_buffer plain = {0};
    fg_buffer_add_text(&plain, marks[choice / 2 % FG_COUNT(marks)]);
    size_t cut = take_byte(&content);
    fg_buffer_add(&plain, content);
    struct fg_span whole = fg_buffer_span(&plain);
    cut = FG_MIN(cut, whole.length);

    FG_AUTO_BUFFER struct fg_buffer packed = {0};
    struct fg_span parts[] = {fg_span_take(whole, cut), fg_span_drop(whole, cut)};
    for (size_t i = 0; i < FG_COUNT(parts); i++) {
        struct fg_compressor *compressor = fg_compressor_create(choice & 1 ? ".gz" : ".zst");
        fg_buffer_add(&packed, fg_compress(compressor, parts[i], FG_COMPRESS_END));
        fg_compressor_destroy(compressor);
    }
    FG_AUTO_BUFFER struct fg_buffer expected = {0};
    FG_AUTO_BUFFER struct fg_buffer actual = {0};
    require(read_lines(whole, &expected) && read_lines(fg_buffer_span(&packed), &actual) &&
                fg_span_equals(fg_buffer_span(&expected), fg_buffer_span(&actual)),
            "compression changes no line");
}

static void try_attributes(struct fg_span content)
{
    struct fg_attribute_file file = {0};
    struct fg_error error = {0};
    fg_attribute_file_read(&file, path_of(content), NULL, &error);
    for (size_t i = 0; i < file.entries.count; i++) {
        const struct fg_attributes *entry = &file.entries.items[i];
        require(!strpbrk(entry->others, "<&("), "attributes hold no markup and no url()");
        require(!entry->href || strncasecmp(entry->href, "javascript:", strlen("javascript:")) != 0,
                "a link runs no script");
    }
    fg_attribute_file_deinit(&file);
}

static void try_colours(struct fg_span content)
{
    struct fg_palette_map file = {0};
    struct fg_error error = {0};
    if (fg_palette_map_read(&file, path_of(content), &error))
        require(fg_palette_map_write(&file, "/dev/null", &error), "the colours can be written");
    fg_palette_map_deinit(&file);
}

static void try_numbers(struct fg_span content)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    uint64_t number;
    uint64_t again;
    fg_parse_decimal(content, &number);
    fg_parse_hex(content, &number);
    if (fg_parse_seconds(content, &number) || fg_parse_duration(content, &number)) {
        fg_add_seconds(&text, number, 9);
        require(fg_parse_seconds(fg_buffer_span(&text), &again) && again == number,
                "a duration reads back");
    }
    text.count = 0;
    if (fg_parse_utc(content, &number)) {
        fg_add_utc(&text, number);
        require(fg_parse_utc(fg_buffer_span(&text), &again) &&
                    again == number - number % FG_MILLISECOND,
                "a date reads back");
    }
    text.count = 0;
    fg_weight weights[2];
    if (fg_weight_parse(content, &weights[0]) && weights[0] <= FG_WEIGHT_LIMIT) {
        fg_add_weight(&text, weights[0]);
        require(fg_weight_parse(fg_buffer_span(&text), &weights[1]) && weights[0] == weights[1],
                "a weight reads back");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const parsers[])(struct fg_span) = {try_bytes, try_compressed, try_attributes,
                                                      try_colours, try_numbers};
    struct fg_span rest = {(const char *)data, size};
    size_t parser = take_byte(&rest) % FG_COUNT(parsers);
    parsers[parser](rest);
    return 0;
}
