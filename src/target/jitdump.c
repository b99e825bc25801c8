/* A jitdump file is a header and then records, each with a type, a size and a time. Only the start
 * of a record is read as it appears: the machine code is skipped, and a debug record is read when
 * a line is wanted. Records of unwind information are skipped too. */
#include "jitdump.h"

#include "fg/arch/counter.h"
#include "fg/base/clock.h"

#define MEBIBYTE ((size_t)1 << 20)

/* Room for about 400,000 functions. */
#define TABLE_LIMIT (112 * MEBIBYTE)

#define NAME_LIMIT 4096
#define LINES_LIMIT (4 * MEBIBYTE)
#define MOST_WAITING_LINES 65536

/* The most that are read at once, since samples queue up meanwhile. */
#define MOST_RECORDS 2000000

#define MAGIC 0x4a695444 /* "JiTD" */
#define FLAG_ARCH_TIMESTAMP 1

/* perf puts each function in an ELF file of its own, after a header of this size, and long did not
 * allow for that. So V8 and LLVM add it to the addresses of their lines; others do not. */
#define ELF_HEADER_SIZE 0x40

/* The two clocks are read within this long of each other, and first compared over CALIBRATION. */
#define READING_ERROR (2 * FG_MICROSECOND)
#define MOST_READINGS 16
#define CALIBRATION (2 * FG_MILLISECOND)

enum record_type {
    CODE_LOAD,
    CODE_MOVE,
    CODE_DEBUG_INFO,
};

struct file_header {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
    uint32_t machine;
    uint32_t padding;
    uint32_t pid;
    uint64_t time;
    uint64_t flags;
};

struct record_header {
    uint32_t type;
    uint32_t size;
    uint64_t time;
};

struct load {
    struct record_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t vma;
    uint64_t address;
    uint64_t size;
    uint64_t index;
};

struct move {
    struct record_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t vma;
    uint64_t old_address;
    uint64_t new_address;
    uint64_t size;
    uint64_t index;
};

struct debug_info {
    struct record_header header;
    uint64_t address;
    uint64_t entry_count;
};

/* The name of its file follows it. */
struct debug_entry {
    uint64_t address;
    uint32_t line;
    uint32_t column;
};

union record {
    struct record_header header;
    struct load load;
    struct move move;
    struct {
        struct debug_info info;
        struct debug_entry first;
    } debug;
    char bytes[sizeof(struct load) + NAME_LIMIT];
};

void fg_jitdump_init(struct fg_jitdump *dump)
{
    *dump = (struct fg_jitdump){0};
    fg_jit_file_init(&dump->file);
    fg_code_table_init(&dump->code, TABLE_LIMIT);
}

void fg_jitdump_deinit(struct fg_jitdump *dump)
{
    fg_jit_file_deinit(&dump->file);
    fg_code_table_deinit(&dump->code);
    fg_map_deinit(&dump->waiting_lines);
    fg_buffer_deinit(&dump->lines);
}

/* A reading that was interrupted is taken again. */
static struct fg_counter_reading read_counter(void)
{
    struct fg_counter_reading reading;
    int tries = 0;
    do {
        reading.time = fg_now();
        reading.count = fg_read_timestamp_counter();
    } while (fg_now() - reading.time > READING_ERROR && ++tries < MOST_READINGS);
    return reading;
}

/* Counts back from the last reading, at the rate since the first. The error grows with the age. */
static struct fg_time_bounds time_of_count(const struct fg_jitdump *dump, uint64_t count)
{
    struct fg_counter_reading first = dump->first_reading;
    struct fg_counter_reading last = dump->last_reading;
    if (count > last.count || last.count <= first.count)
        return (struct fg_time_bounds){0};
    double spans = (double)(last.count - count) / (double)(last.count - first.count);
    double time = (double)last.time - spans * (double)(last.time - first.time);
    double error = (1 + 2 * spans) * READING_ERROR;
    return time > error
               ? (struct fg_time_bounds){(uint64_t)(time - error), (uint64_t)(time + error)}
               : (struct fg_time_bounds){0};
}

/* The format only recommends CLOCK_MONOTONIC. A time that cannot be by that clock is replaced by
 * the time at which the record appeared. */
static struct fg_time_bounds arrival_of(const struct fg_jitdump *dump, uint64_t stamp)
{
    uint64_t time = stamp + dump->clock_offset;
    struct fg_time_bounds bounds =
        dump->uses_counter ? time_of_count(dump, stamp) : (struct fg_time_bounds){time, time};
    /* The counter of another time, or of another machine, cannot be compared with ours. */
    bool is_possible = bounds.latest > dump->start_time && bounds.earliest <= dump->unseen.latest &&
                       !(dump->uses_counter && dump->is_finished);
    return is_possible ? bounds : dump->unseen;
}

static void give_up(struct fg_jitdump *dump, const char *problem)
{
    dump->problem = problem;
    dump->has_ended = true;
}

static void take_header(struct fg_jitdump *dump)
{
    struct file_header header;
    if (fg_jit_file_read(&dump->file, 0, &header, sizeof(header)) < sizeof(header))
        return;
    if (header.magic != MAGIC || header.size < sizeof(header)) {
        give_up(dump, "is not a jitdump file for this processor");
        return;
    }
    dump->offset = header.size;
    dump->uses_counter = header.flags & FLAG_ARCH_TIMESTAMP;
    if (dump->uses_counter) {
        dump->first_reading = read_counter();
        nanosleep(&(struct timespec){.tv_nsec = CALIBRATION}, NULL);
    }
}

static void add_code(struct fg_jitdump *dump, uint64_t size, struct fg_code_entry entry)
{
    entry.end = entry.start + size;
    if (entry.end > entry.start)
        fg_code_table_add(&dump->code, entry);
    if (dump->code.has_overflowed)
        dump->problem = "is too large, so only its later entries were used";
}

/* `size` bytes of the record have been read. False if its name is still to come. */
static bool take_load(struct fg_jitdump *dump, const union record *record, size_t size)
{
    const struct load *load = &record->load;
    struct fg_span rest = {record->bytes + sizeof(*load), size - sizeof(*load)};
    size_t available = rest.length;
    struct fg_span name = fg_span_split(&rest, '\0');
    if (name.length == available && size < FG_MIN(load->header.size, sizeof(*record)))
        return false;
    const struct fg_map_entry *lines = fg_map_find(&dump->waiting_lines, load->address);
    add_code(dump, load->size,
             (struct fg_code_entry){load->address, .name = name,
                                    .arrival = arrival_of(dump, load->header.time),
                                    .lines = lines ? lines->number : 0});
    fg_map_remove(&dump->waiting_lines, load->address);
    return true;
}

/* The old place keeps the name, since a return address on a stack may still lead there. */
static bool take_move(struct fg_jitdump *dump, const union record *record, size_t size)
{
    (void)size;
    const struct move *move = &record->move;
    const struct fg_code_entry *old = fg_code_table_newest(&dump->code, move->old_address);
    struct fg_code_entry entry = {.name = fg_span_of("")};
    if (old && old->start == move->old_address)
        entry = *old;
    entry.start = move->new_address;
    entry.arrival = arrival_of(dump, move->header.time);
    add_code(dump, move->size, entry);
    return true;
}

static bool take_debug_info(struct fg_jitdump *dump, const union record *record, size_t size)
{
    if (size < FG_MIN(record->header.size, sizeof(record->debug)))
        return false;
    const struct debug_info *info = &record->debug.info;
    if (size < sizeof(record->debug) || info->entry_count == 0)
        return true;
    dump->has_plain_addresses |= record->debug.first.address - info->address < ELF_HEADER_SIZE;
    /* Each is followed by the record of its code, unless the file is damaged. */
    if (dump->waiting_lines.entries.count < MOST_WAITING_LINES)
        fg_map_put(&dump->waiting_lines, info->address)->number = dump->offset;
    return true;
}

static const struct {
    size_t fixed_size;
    bool (*take)(struct fg_jitdump *dump, const union record *record, size_t size);
} record_types[] = {
    [CODE_LOAD] = {sizeof(struct load), take_load},
    [CODE_MOVE] = {sizeof(struct move), take_move},
    [CODE_DEBUG_INFO] = {sizeof(struct debug_info), take_debug_info},
};

/* False if there is no more for now. A record is taken before its end has been written. */
static bool take_record(struct fg_jitdump *dump)
{
    union record record;
    size_t size = fg_jit_file_read(&dump->file, dump->offset, &record, sizeof(record));
    if (size < sizeof(record.header))
        return false;
    uint32_t type = record.header.type;
    bool is_known = type < FG_COUNT(record_types);
    size_t fixed_size = is_known ? record_types[type].fixed_size : sizeof(record.header);
    if (record.header.size < fixed_size) {
        give_up(dump, "is damaged, so only its earlier entries were used");
        return false;
    }
    size = FG_MIN(size, record.header.size);
    if (size < fixed_size || (is_known && !record_types[type].take(dump, &record, size)))
        return false;
    dump->offset += record.header.size;
    return true;
}

void fg_jitdump_update(struct fg_jitdump *dump)
{
    uint64_t now = fg_now();
    if (dump->has_ended || !fg_jit_file_refresh(&dump->file))
        return;
    dump->unseen =
        (struct fg_time_bounds){dump->check_time, dump->is_finished ? UINT64_MAX : fg_now()};
    dump->check_time = now;
    if (dump->offset == 0)
        take_header(dump);
    if (dump->uses_counter)
        dump->last_reading = read_counter();
    for (size_t count = 0; dump->offset > 0 && take_record(dump); count++) {
        if (count == MOST_RECORDS) {
            /* What it has read may have been replaced by what it has not. */
            fg_code_table_deinit(&dump->code);
            fg_code_table_init(&dump->code, TABLE_LIMIT);
            give_up(dump, "is too large, and was given up");
            return;
        }
    }
    dump->has_hidden_buffer = !dump->has_ended && !dump->is_finished && dump->file.stream == 0 &&
                              (dump->offset == 0 || dump->offset != fg_jit_file_size(&dump->file));
}

/* False unless the whole of it is there. */
static bool read_debug_record(struct fg_jitdump *dump, uint64_t offset)
{
    if (dump->lines_offset == offset)
        return true;
    struct record_header header;
    dump->lines_offset = 0;
    if (fg_jit_file_read(&dump->file, offset, &header, sizeof(header)) < sizeof(header) ||
        header.size < sizeof(struct debug_info) || header.size > LINES_LIMIT)
        return false;
    FG_ARRAY_RESERVE(&dump->lines, header.size);
    dump->lines.count = fg_jit_file_read(&dump->file, offset, dump->lines.items, header.size);
    if (dump->lines.count == header.size)
        dump->lines_offset = offset;
    return dump->lines_offset != 0;
}

/* "/a.js" of V8's "JS:*parse /a.js:1:2"; empty if the name has another form. */
static struct fg_span script_of(struct fg_span name)
{
    fg_span_split(&name, ' ');
    for (int numbers = 0; numbers < 2; numbers++) {
        const char *colon = fg_span_find_last(name, ':');
        name = fg_span_take(name, colon ? (size_t)(colon - name.bytes) : 0);
    }
    return name;
}

static bool is_text(struct fg_span text)
{
    for (size_t index = 0; index < text.length; index++)
        if ((unsigned char)text.bytes[index] < ' ')
            return false;
    return text.length > 0;
}

/* Finds the last entry of the debug record at or before `offset` in its code. Unless `script` is
 * empty, it stands for each file name, which has its length. False if the record makes no sense. */
static bool find_debug_entry(struct fg_span record, uint64_t code_size, uint64_t offset,
                             struct fg_span script, struct fg_jitdump_line *found)
{
    struct debug_info info;
    memcpy(&info, record.bytes, sizeof(info));
    struct fg_span rest = fg_span_drop(record, sizeof(info));
    struct fg_span file = fg_span_of("");
    uint64_t best = 0;
    for (struct debug_entry entry; info.entry_count > 0; info.entry_count--) {
        if (rest.length <= sizeof(entry) + 1)
            return false;
        memcpy(&entry, rest.bytes, sizeof(entry));
        rest = fg_span_drop(rest, sizeof(entry));
        /* This stands for the file of the entry before. */
        if (rest.bytes[0] == '\xff' && rest.bytes[1] == '\0') {
            rest = fg_span_drop(rest, 2);
        } else if (script.length > 0 && script.length < rest.length) {
            rest = fg_span_drop(rest, script.length + 1);
            file = script;
        } else {
            file = fg_span_split(&rest, '\0');
        }
        entry.address -= info.address;
        if (entry.address > code_size + ELF_HEADER_SIZE || !is_text(file))
            return false;
        if (entry.address <= offset && entry.address >= best) {
            best = entry.address;
            *found = (struct fg_jitdump_line){file, entry.line};
        }
    }
    return true;
}

struct fg_jitdump_line fg_jitdump_line(struct fg_jitdump *dump, const struct fg_code_entry *entry,
                                       uint64_t address)
{
    const struct fg_jitdump_line none = {fg_span_of("")};
    if (entry->lines == 0 || !read_debug_record(dump, entry->lines))
        return none;
    /* The code may have moved since the record was written. */
    uint64_t offset = address - entry->start + (dump->has_plain_addresses ? 0 : ELF_HEADER_SIZE);
    /* The V8 of node 20 writes freed memory in place of a script's path. */
    const struct fg_span scripts[] = {none.file, script_of(entry->name)};
    for (size_t index = 0; index < FG_COUNT(scripts); index++) {
        struct fg_jitdump_line found = none;
        if (find_debug_entry(fg_buffer_span(&dump->lines), entry->end - entry->start, offset,
                             scripts[index], &found))
            return found;
    }
    return none;
}
