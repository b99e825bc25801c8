/* From the stack pointer with which a program starts, upwards, exec leaves:
 *
 *     argc  argv...  0  envp...  0  the auxiliary vector  the platform's name  a gap of zeros
 *     the arguments  the environment  the program's path
 *
 * Nothing in a sample says where that begins, so it is found by two entries of the vector that the
 * kernel always puts together, AT_PAGESZ and AT_CLKTCK. */
#include "fg/tasks/arguments.h"

#include <elf.h>
#include <unistd.h>

#include "fg/base/table.h"
#include "fg/base/utf8.h"
#include "fg/os/procfs.h"
#include "fg/os/remote.h"

/* The vector has fewer entries than this. */
#define MOST_ENTRIES 64

/* The gap has a random length of less than this. */
#define LONGEST_GAP 8192

/* In bytes. The end is kept too, since that is where a JVM has its main class. */
#define LONGEST_TEXT 200
#define HEAD_LENGTH 80
#define TAIL_LENGTH 100

struct words {
    struct fg_span bytes;
    size_t size; /* of one */
};

static size_t count_of(struct words words)
{
    return words.bytes.length / words.size;
}

/* 0 beyond either end. */
static uint64_t word_at(struct words words, size_t index)
{
    uint64_t word = 0;
    if (index < count_of(words))
        memcpy(&word, words.bytes.bytes + index * words.size, words.size);
    return word;
}

/* The value of the first entry of that type from the word `first` on; or 0. */
static uint64_t find_entry(struct words words, size_t first, uint64_t type)
{
    for (size_t index = first; index < first + 2 * MOST_ENTRIES && word_at(words, index) != AT_NULL;
         index += 2)
        if (word_at(words, index) == type)
            return word_at(words, index + 1);
    return 0;
}

static size_t count_strings(struct fg_span text)
{
    size_t count = 0;
    for (size_t index = 0; index < text.length; index++)
        count += text.bytes[index] == '\0';
    return count;
}

/* The vDSO has a random address even in a program that has none. */
static uint64_t find_landmark(struct fg_span vector)
{
    struct words words = {vector, sizeof(uint64_t)};
    if (word_at(words, 0) > UINT32_MAX)
        words.size = sizeof(uint32_t);
    return find_entry(words, 0, AT_SYSINFO_EHDR) ?: find_entry(words, 0, AT_ENTRY);
}

/* A whole page of the gap has never been touched, and perf's copy of the stack would end there. To
 * read it maps the kernel's page of zeros, which the program cannot notice. */
static void map_gap(pid_t tid, const struct fg_task_stat *stat)
{
    char gap[LONGEST_GAP];
    uint64_t size = FG_MIN(stat->arguments_start - stat->stack_start, sizeof(gap));
    fg_read_remote(tid, stat->arguments_start - size, gap, size);
}

/* The kernel maps the vDSO just before it sets up the stack, and the loader maps libc soon after.
 */
void fg_arguments_prepare(const struct fg_event *event)
{
    struct fg_task_stat stat;
    if (event->kind != FG_EVENT_MAP || event->is_unverified)
        return;
    struct fg_span name = fg_span_base_name(fg_span_of(event->map.path));
    if ((fg_span_is(name, "[vdso]") || fg_span_starts_with(name, "libc.so")) &&
        fg_task_stat_read(event->pid, event->pid, &stat) && stat.arguments_start > 0)
        map_gap(event->pid, &stat);
}

/* The vector is read last, so that an exec at any time until then shows in the landmark. */
bool fg_arguments_read(pid_t pid, pid_t tid, struct fg_argument_reading *reading,
                       struct fg_buffer *text)
{
    struct fg_task_stat stat;
    FG_AUTO_BUFFER struct fg_buffer vector = {0};
    uint32_t count = 0;
    if (!fg_task_stat_read(pid, tid, &stat) || stat.arguments_start >= stat.arguments_end ||
        !fg_proc_read(pid, tid, "cmdline", text))
        return false;
    map_gap(tid, &stat);
    fg_read_remote(tid, stat.stack_start, &count, sizeof(count));
    if (!fg_proc_read(pid, tid, "auxv", &vector))
        return false;
    *reading = (struct fg_argument_reading){
        {stat.arguments_start, stat.arguments_end},
        find_landmark(fg_buffer_span(&vector)),
        text->count == stat.arguments_end - stat.arguments_start && FG_ARRAY_LAST(text) == '\0' &&
            count_strings(fg_buffer_span(text)) == count,
    };
    return reading->landmark != 0 && text->count > 0;
}

/* The part of the copy from `address` on; empty if that is outside it. */
static struct fg_span copy_from(const struct fg_sample *sample, uint64_t address)
{
    uint64_t offset = address - sample->registers.values[FG_SP];
    if (offset >= sample->stack_size)
        return fg_span_of("");
    return (struct fg_span){(const char *)sample->stack + offset, sample->stack_size - offset};
}

/* As in the kernel's get_mm_cmdline, a title that covers the last NUL is one string, which may go
 * on into the environment's place. */
bool fg_arguments_in_sample(const struct fg_sample *sample, struct fg_argument_area area,
                            struct fg_span *text)
{
    struct fg_span rest = copy_from(sample, area.start);
    if (area.start >= area.end || area.end - area.start > rest.length)
        return false;
    *text = fg_span_take(rest, area.end - area.start);
    if (text->bytes[text->length - 1] == '\0')
        return true;
    text->length = strnlen(rest.bytes, rest.length) + 1;
    return text->length <= rest.length;
}

struct startup {
    struct words words;
    size_t vector;     /* the index of AT_PAGESZ */
    uint64_t platform; /* the address of its name */
};

/* The search is downwards, since the loader may have left a copy of the vector further in. */
static bool find_startup(const struct fg_sample *sample, struct startup *startup)
{
    size_t size = sample->is_foreign ? sizeof(uint32_t) : sizeof(uint64_t);
    uint64_t pointer = sample->registers.values[FG_SP];
    struct words words = {copy_from(sample, pointer + -pointer % size), size};
    uint64_t page_size = (uint64_t)getpagesize();
    for (size_t index = count_of(words); index-- > 0;) {
        if (word_at(words, index) != AT_PAGESZ || word_at(words, index + 1) != page_size ||
            word_at(words, index + 2) != AT_CLKTCK)
            continue;
        *startup = (struct startup){words, index, find_entry(words, index, AT_PLATFORM)};
        if (startup->platform > pointer + index * size)
            return true;
    }
    return false;
}

size_t fg_size_below_arguments(const struct fg_sample *sample)
{
    struct startup startup;
    return sample->stack_size -
           (find_startup(sample, &startup) ? copy_from(sample, startup.platform).length : 0);
}

static bool is_within(uint64_t number, uint64_t highest)
{
    return number >= 1 && number <= highest;
}

bool fg_arguments_locate(const struct fg_sample *sample, struct fg_argument_area *area)
{
    struct startup startup;
    if (!find_startup(sample, &startup))
        return false;
    struct fg_span rest = copy_from(sample, startup.platform);
    size_t offset = strnlen(rest.bytes, rest.length);
    while (offset < rest.length && rest.bytes[offset] == '\0')
        offset++;
    uint64_t start = startup.platform + offset;

    /* A few entries come before AT_PAGESZ. Their types are small numbers, unlike a pointer. */
    size_t index = startup.vector;
    while (index >= 2 && is_within(word_at(startup.words, index - 2), MOST_ENTRIES))
        index -= 2;
    /* Below it, all is a pointer or 0, as far as argc. */
    size_t pointers_end = index;
    while (index > 0 && !is_within(word_at(startup.words, index - 1), pointers_end - index))
        index--;
    uint64_t count = word_at(startup.words, index - 1);
    if (count == 0 || word_at(startup.words, index + count) != 0)
        return false;
    uint64_t end = word_at(startup.words, index + count + 1)
                       ?: find_entry(startup.words, startup.vector, AT_EXECFN);
    *area = (struct fg_argument_area){start, end};
    struct fg_span text;
    return fg_arguments_in_sample(sample, *area, &text) && text.length == end - start &&
           count_strings(text) == count;
}

/* Arguments, and any run of blanks or controls, are separated by one space. */
static void add_words(struct fg_buffer *words, struct fg_span text)
{
    bool needs_space = false;
    while (text.length > 0) {
        uint32_t character = fg_utf8_next(&text);
        if (character == ' ' || fg_is_control(character)) {
            needs_space = words->count > 0;
            continue;
        }
        if (needs_space)
            fg_buffer_add_byte(words, ' ');
        needs_space = false;
        fg_utf8_add(words, character);
    }
}

static size_t start_of_character(struct fg_span text, size_t offset)
{
    while (((unsigned char)text.bytes[offset] & 0xc0) == 0x80)
        offset--;
    return offset;
}

void fg_add_arguments_frame(struct fg_buffer *name, struct fg_span text)
{
    FG_AUTO_BUFFER struct fg_buffer words = {0};
    add_words(&words, text);
    struct fg_span whole = fg_buffer_span(&words);
    /* The folder of the program would take up most of a narrow frame. */
    struct fg_span rest = whole;
    struct fg_span program = fg_span_split(&rest, ' ');
    if (fg_span_starts_with(program, "/") && fg_span_base_name(program).length > 0)
        whole = fg_span_drop(whole, program.length - fg_span_base_name(program).length);

    fg_buffer_add_text(name, "[args: ");
    if (whole.length <= LONGEST_TEXT) {
        fg_buffer_add(name, whole);
    } else {
        /* The hash keeps apart those that differ only in the part that is left out. */
        fg_buffer_add(name, fg_span_take(whole, start_of_character(whole, HEAD_LENGTH)));
        fg_buffer_printf(name, " ...%08x... ", fg_hash_span(whole));
        fg_buffer_add(name,
                      fg_span_drop(whole, start_of_character(whole, whole.length - TAIL_LENGTH)));
    }
    /* Folded text marks the kind of a frame with such an ending as "_[k]". */
    if (memcmp(name->items + name->count - strlen("_[k"), "_[", 2) == 0)
        fg_buffer_add_byte(name, ' ');
    fg_buffer_add_byte(name, ']');
}
