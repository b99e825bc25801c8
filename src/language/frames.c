/* Reads the records that walk.c writes. */
#include "fg/language/frames.h"

bool fg_next_record(struct fg_span *rest, enum fg_record_kind *kind,
                    struct fg_language_frame *record)
{
    struct fg_record_header header;
    if (rest->length < sizeof(header))
        return false;
    memcpy(&header, rest->bytes, sizeof(header));
    struct fg_span body = fg_span_drop(*rest, sizeof(header));
    if ((uint64_t)header.name_length + header.file_length > body.length ||
        header.kind > FG_RECORD_END)
        return false;
    *kind = header.kind;
    *record = (struct fg_language_frame){
        .name = fg_span_take(body, header.name_length),
        .file = {body.bytes + header.name_length, header.file_length},
        .line = header.line,
        .flags = header.flags,
        .anchor = header.anchor,
        .value = header.value,
    };
    *rest = fg_span_drop(body, (size_t)header.name_length + header.file_length);
    return true;
}

bool fg_next_language_frame(struct fg_span *rest, struct fg_language_frame *frame)
{
    for (enum fg_record_kind kind; fg_next_record(rest, &kind, frame);)
        if (kind == FG_RECORD_FRAME)
            return true;
    return false;
}

enum fg_walk_end fg_walk_end_of(struct fg_span records, uint32_t language)
{
    enum fg_record_kind kind;
    struct fg_language_frame record;
    if (!fg_next_record(&records, &kind, &record) || kind != FG_RECORD_START ||
        record.line != language)
        return FG_WALK_NOT_MADE;
    while (fg_next_record(&records, &kind, &record))
        if (kind == FG_RECORD_END && record.value <= FG_WALK_FORBIDDEN)
            return (enum fg_walk_end)record.value;
    return FG_WALK_CUT_SHORT;
}
