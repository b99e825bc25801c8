#include "labels.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

#include "fg/analyze/frame_name.h"
#include "fg/base/utf8.h"

static void convert(iconv_t converter, struct fg_span name, struct fg_buffer *utf8)
{
    /* No character takes more in UTF-8, nor less than a byte in any encoding. */
    enum {
        MOST_GROWTH = 4
    };
    char *from = (char *)name.bytes;
    iconv(converter, NULL, NULL, NULL, NULL);
    for (size_t left = name.length; left > 0;) {
        FG_ARRAY_RESERVE(utf8, utf8->count + MOST_GROWTH * (left + MOST_GROWTH));
        char *to = utf8->items + utf8->count;
        size_t room = utf8->capacity - utf8->count;
        bool is_bad = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG;
        utf8->count = (size_t)(to - utf8->items);
        if (is_bad && left > 0) {
            fg_utf8_add(utf8, FG_REPLACEMENT_CHARACTER);
            from++;
            left--;
        }
    }
}

bool fg_labels_init(struct fg_labels *labels, const struct fg_profile *profile,
                    const char *encoding, struct fg_error *error)
{
    *labels = (struct fg_labels){profile};
    if (!encoding || strcasecmp(encoding, "UTF-8") == 0)
        return true;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return fg_fail(error, "--encoding: '%s' is not known here; iconv -l lists the names",
                       encoding);

    size_t count = fg_profile_name_count(profile);
    labels->converted = fg_allocate(count, sizeof(*labels->converted));
    FG_AUTO_BUFFER struct fg_buffer utf8 = {0};
    for (fg_name name = 0; name < count; name++) {
        utf8.count = 0;
        convert(converter, fg_profile_text(profile, name), &utf8);
        labels->converted[name] =
            (struct fg_span){fg_arena_copy(&labels->arena, fg_buffer_span(&utf8)), utf8.count};
    }
    iconv_close(converter);
    return true;
}

void fg_labels_deinit(struct fg_labels *labels)
{
    free(labels->converted);
    fg_arena_deinit(&labels->arena);
}

struct fg_span fg_label_of(const struct fg_labels *labels, fg_name name)
{
    struct fg_span text =
        labels->converted ? labels->converted[name] : fg_profile_text(labels->profile, name);
    fg_take_annotation(&text);
    return text;
}
