/* Parses the header line of a sample. A thread name can look like any of the fields after it, so
 * the line is split into words up to the time or the event, and the fields are then taken from the
 * right. perf's column widths resolve what is still ambiguous. */
#include "fg/base/number.h"
#include "syntax.h"

/* More than a thread name of single letters and all the fields before the event can have. */
#define WORD_LIMIT 24

/* With the space before them: perf prints a period as "%10lu" and an address as " %16lx". */
#define PERIOD_WIDTH 11
#define ADDRESS_WIDTH (1 + FG_PERF_ADDRESS_DIGITS)

/* perf prints six or nine. Requiring three keeps the thread name "v 1.2: io" from being a time. */
#define LEAST_TIME_DECIMALS 3

struct word {
    struct fg_span text;
    size_t width; /* with the blanks before it */
};

struct words {
    struct word items[WORD_LIMIT];
    size_t count;
};

static inline struct word next_word(struct fg_span *rest)
{
    const char *cursor = rest->bytes;
    const char *end = cursor + rest->length;
    while (cursor < end && fg_is_blank(*cursor))
        cursor++;
    const char *start = cursor;
    while (cursor < end && !fg_is_blank(*cursor))
        cursor++;
    struct word word = {fg_span_between(start, cursor), (size_t)(cursor - rest->bytes)};
    *rest = fg_span_between(cursor, end);
    return word;
}

static bool is_made_of(struct fg_span text, const char *bytes)
{
    return text.length > 0 && fg_text_has_only(text, bytes);
}

/* A thread that has exited is -1. */
static bool is_id(struct fg_span text)
{
    return fg_span_is_digits(text) || fg_span_is(text, "-1");
}

static bool parse_ids(struct fg_span text, struct fg_thread_text *thread)
{
    size_t first = fg_span_starts_with(text, "-1") ? 2 : fg_span_count_digits(text);
    if (first == 0)
        return false;
    if (first == text.length) {
        thread->tid = text;
        return true;
    }
    if (text.bytes[first] != '/' || !is_id(fg_span_drop(text, first + 1)))
        return false;
    thread->pid = fg_span_take(text, first);
    thread->tid = fg_span_drop(text, first + 1);
    return true;
}

static bool is_cpu(struct fg_span text)
{
    return fg_text_unwrap(&text, "[", "]") && is_made_of(text, "0123456789-");
}

static bool is_ids_or_cpu(struct fg_span text)
{
    struct fg_thread_text thread;
    return parse_ids(text, &thread) || is_cpu(text);
}

static bool is_label(struct fg_span text)
{
    return text.length > 1 && text.bytes[text.length - 1] == ':';
}

static bool parse_time(struct fg_span text, uint64_t *time)
{
    if (!is_label(text))
        return false;
    text.length--;
    size_t whole = fg_span_count_digits(text);
    return whole > 0 && text.length > whole + LEAST_TIME_DECIMALS && text.bytes[whole] == '.' &&
           fg_parse_seconds(text, time);
}

static bool is_hex(struct fg_span text)
{
    return text.length < ADDRESS_WIDTH && is_made_of(text, "0123456789abcdef");
}

static bool is_record(struct fg_span text)
{
    return fg_span_starts_with(text, "PERF_RECORD_");
}

/* The last address counts, since -F +addr puts that of the data first. */
static struct fg_span find_frame(struct fg_span payload)
{
    const char *end = payload.bytes + payload.length;
    const char *start = end;
    struct fg_span rest = payload;
    for (bool is_first = true; rest.length > 0; is_first = false) {
        struct word word = next_word(&rest);
        bool is_aligned = word.width >= ADDRESS_WIDTH && (rest.length > 0 || start == end);
        if ((is_aligned || (is_first && end[-1] == ')')) && is_hex(word.text))
            start = word.text.bytes;
    }
    return fg_span_between(start, end);
}

static struct fg_span word_from_end(const struct words *words, size_t back)
{
    return words->count > back ? words->items[words->count - 1 - back].text : fg_span_of("");
}

static void drop_last(struct words *words, size_t count)
{
    words->count -= FG_MIN(count, words->count);
}

/* Takes the fields that stand before the time; the words that are left are the thread's name. */
static void parse_thread(struct words *words, struct fg_thread_text *thread)
{
    struct fg_span date = word_from_end(words, 1);
    if (date.length == strlen("2026-03-01") && date.bytes[4] == '-' &&
        is_made_of(word_from_end(words, 0), "0123456789:.") && is_made_of(date, "0123456789-"))
        drop_last(words, 2);
    if (is_made_of(word_from_end(words, 0), "KUHGgMESp") && is_ids_or_cpu(word_from_end(words, 1)))
        drop_last(words, 1);
    if (is_cpu(word_from_end(words, 0)))
        drop_last(words, 1);
    if (parse_ids(word_from_end(words, 0), thread))
        drop_last(words, 1);
    if (words->count > 0) {
        struct fg_span last = word_from_end(words, 0);
        thread->name = fg_span_between(words->items[0].text.bytes, last.bytes + last.length);
    }
}

static void parse_after_time(struct fg_span rest, struct fg_perf_header *header)
{
    struct fg_span ahead = rest;
    struct word word = next_word(&ahead);
    struct fg_span beyond = ahead;
    if (word.width < ADDRESS_WIDTH || is_label(next_word(&beyond).text))
        header->has_period = fg_parse_decimal(word.text, &header->period);
    if (header->has_period) {
        header->period_text = word.text;
        rest = ahead;
        word = next_word(&ahead);
    }
    if (is_record(word.text)) {
        header->record = fg_span_between(word.text.bytes, rest.bytes + rest.length);
        return;
    }
    if (is_label(word.text)) {
        header->event = fg_span_take(word.text, word.text.length - 1);
        rest = ahead;
    }
    header->frame = find_frame(rest);
}

/* The index of the event among `words`, or their count. "tmux: server 41 cycles:" has two labels,
 * so the event is the one that follows a number or ends the fields. */
static size_t find_event(const struct words *words)
{
    for (size_t i = 1; i < words->count; i++)
        if (is_label(words->items[i].text) && is_ids_or_cpu(words->items[i - 1].text))
            return i;
    return is_label(word_from_end(words, 0)) ? words->count - 1 : words->count;
}

/* In "oven 3 4101 cycles:" the last number is a thread; in "oven 3       4101 cycles:", a period.
 */
static void take_period(struct words *words, struct fg_perf_header *header)
{
    if (words->count == 0)
        return;
    struct word last = words->items[words->count - 1];
    struct fg_span before = word_from_end(words, 1);
    bool follows_ids = is_ids_or_cpu(before) && !is_id(before);
    if (last.width + (words->count == 1) < PERIOD_WIDTH && !follows_ids)
        return;
    header->has_period = fg_parse_decimal(last.text, &header->period);
    words->count -= header->has_period;
}

static bool parse_without_time(struct fg_span line, struct words *words,
                               struct fg_perf_header *header)
{
    header->frame = find_frame(line);
    while (header->frame.length > 0 && words->count > 0 &&
           word_from_end(words, 0).bytes >= header->frame.bytes)
        words->count--;

    size_t event = find_event(words);
    if (event < words->count) {
        struct fg_span label = words->items[event].text;
        header->event = fg_span_take(label, label.length - 1);
        words->count = event;
    }
    take_period(words, header);
    parse_thread(words, &header->thread);
    return header->thread.name.length <= FG_PERF_THREAD_NAME_LIMIT ||
           (header->event.length > 0 && header->thread.tid.length > 0);
}

bool fg_perf_parse_header(struct fg_span line, struct fg_perf_header *header)
{
    *header = (struct fg_perf_header){0};
    while (line.length > 0 && fg_is_blank(line.bytes[line.length - 1]))
        line.length--;

    /* Zeroing all the words would cost a tenth of the time spent on a short sample. */
    struct words words;
    words.count = 0;
    struct fg_span rest = line;
    while (rest.length > 0 && words.count < WORD_LIMIT) {
        struct word word = next_word(&rest);
        if (is_record(word.text)) {
            header->record = fg_span_between(word.text.bytes, line.bytes + line.length);
            return true;
        }
        if (parse_time(word.text, &header->time)) {
            header->has_time = true;
            header->time_text = fg_span_take(word.text, word.text.length - 1);
            parse_thread(&words, &header->thread);
            parse_after_time(rest, header);
            return true;
        }
        words.items[words.count++] = word;
    }
    return words.count > 0 && parse_without_time(line, &words, header);
}

bool fg_perf_is_flat_sample(struct fg_span line, const struct fg_perf_header *header)
{
    if (header->frame.length == 0 || line.bytes[0] == '\t')
        return false;
    struct word first = next_word(&line);
    return first.text.bytes != header->frame.bytes || first.width == ADDRESS_WIDTH;
}

/* The part of `to` that lies where `span` does in `from`. */
static struct fg_span rebase(struct fg_span span, const char *from, const char *to)
{
    return span.bytes ? (struct fg_span){to + (span.bytes - from), span.length} : span;
}

void fg_perf_header_cache_set(struct fg_perf_header_cache *cache, struct fg_span line,
                              const struct fg_perf_header *header)
{
    fg_text_store(&cache->line, line);
    struct fg_perf_header *own = &cache->header;
    *own = *header;
    struct fg_span *spans[] = {&own->thread.name, &own->thread.pid,  &own->thread.tid,
                               &own->time_text,   &own->period_text, &own->event,
                               &own->frame,       &own->record};
    for (size_t i = 0; i < FG_COUNT(spans); i++)
        *spans[i] = rebase(*spans[i], line.bytes, cache->line.items);
}

const struct fg_perf_header *fg_perf_header_cache_match(struct fg_perf_header_cache *cache,
                                                        struct fg_span line)
{
    struct fg_perf_header *header = &cache->header;
    const char *own = cache->line.items;
    if (line.length != cache->line.count || line.length == 0)
        return NULL;
    struct fg_span time = header->time_text;
    struct fg_span period =
        header->has_period ? header->period_text : fg_span_drop(time, time.length);
    const struct fg_span constants[] = {
        fg_span_between(own, time.bytes),
        fg_span_between(time.bytes + time.length, period.bytes),
        fg_span_between(period.bytes + period.length, own + line.length),
    };
    for (size_t i = 0; i < FG_COUNT(constants); i++)
        if (!fg_span_equals(constants[i], rebase(constants[i], own, line.bytes)))
            return NULL;

    size_t point = (size_t)(fg_span_find_last(time, '.') - own);
    bool is_repeat =
        line.bytes[point] == '.' &&
        fg_parse_seconds(rebase(time, own, line.bytes), &header->time) &&
        (!header->has_period || fg_parse_decimal(rebase(period, own, line.bytes), &header->period));
    return is_repeat ? header : NULL;
}
