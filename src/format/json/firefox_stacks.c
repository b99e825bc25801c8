/* Names the frames of a profile of the Firefox Profiler, and builds its stacks.
 *
 * Firefox and samply save native frames as addresses, and leave symbols to the Profiler's page.
 * samply can save the symbols of those addresses in a second file, which is read here. */
#include <inttypes.h>
#include <sys/stat.h>

#include "fg/base/map.h"
#include "fg/base/number.h"
#include "firefox.h"

/* A few bytes of JSON can refer to a name of any length, or to any number of inlined functions.
 * Each use of a name counts its bytes, and each use of an inlined function as many as INLINED_COST.
 */
#define NAME_ALLOWANCE ((uint64_t)128 << 20)
#define NAME_BYTES_PER_BYTE 256
#define INLINED_COST 256

/* Whatever the size of the document, which may be padding: of the rows of its tables of stacks and
 * frames, with those that inlined functions add. */
#define ROW_LIMIT 30000000

/* A file's headers come before its code, so "fun_1" is a real name. */
#define FIRST_CODE_ADDRESS 0x100

/* A function at an address. The first two are indexes of the symbol file's strings. */
struct function {
    double name;
    double file;
    int64_t line;
};

struct symbol {
    size_t first; /* of its functions, which are innermost first */
    size_t count;
    double name; /* in the symbol table */
    size_t address_count;
};

struct symbol_file {
    struct fg_json json;
    struct fg_firefox_strings strings;
    FG_ARRAY(struct function) functions;
    FG_ARRAY(struct symbol) symbols;
    struct fg_strings ids;
    FG_ARRAY(struct fg_map) addresses; /* by id; the values are indexes of `symbols` */
    size_t address_count;
};

/* A row of a frame table: `count` named frames from `first` on, outermost first. */
struct frame {
    size_t first;
    size_t count;
};

struct fg_firefox_stacks {
    const struct fg_firefox_profile *profile;
    struct fg_samples *samples;
    struct symbol_file file;
    uint64_t allowance;
    uint64_t cost;
    bool has_addresses, has_symbols;
    struct fg_buffer address, source, id;

    const struct fg_firefox_process *process;
    const struct fg_firefox_thread *tables;
    const struct fg_firefox_strings *strings;
    FG_ARRAY(const struct fg_named_frame *) names;
    FG_ARRAY(struct frame) frames;
    FG_ARRAY(struct fg_firefox_stack) rows;
};

/* The symbol file writes as a UUID, with no age if that is 0, what the profile has in one word. */
static struct fg_span normalize_id(struct fg_buffer *id, struct fg_span text)
{
    id->count = 0;
    for (size_t i = 0; i < FG_MIN(text.length, 64); i++)
        if (text.bytes[i] != '-')
            fg_buffer_add_byte(id, (char)(text.bytes[i] | 0x20));
    fg_buffer_add_text(id, id->count == 32 ? "0" : "");
    return fg_buffer_span(id);
}

static void read_function(struct symbol_file *file)
{
    struct fg_json *json = &file->json;
    struct function function = {NAN, NAN};
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "function"))
            function.name = (double)fg_json_integer(json);
        else if (fg_json_key_is(json, "file"))
            function.file = (double)fg_json_integer(json);
        else if (fg_json_key_is(json, "line"))
            function.line = fg_json_integer(json);
    }
    FG_ARRAY_PUSH(&file->functions, function);
}

/* Whether the symbol file is still within its limit. It has only the addresses that were sampled.
 */
static bool has_room(struct symbol_file *file)
{
    size_t count = file->strings.count + file->functions.count + file->symbols.count +
                   file->addresses.count + file->address_count;
    if (count > 10000000)
        fg_json_refuse(&file->json, "the symbols pass the limit of 10 million");
    return file->json.state != FG_JSON_FAILED;
}

static void read_symbols(struct symbol_file *file)
{
    struct fg_json *json = &file->json;
    for (unsigned array = fg_json_array(json); has_room(file) && fg_json_next(json, array);) {
        struct symbol symbol = {.first = file->functions.count, .name = NAN};
        for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
            if (fg_json_key_is(json, "symbol"))
                symbol.name = (double)fg_json_integer(json);
            else if (fg_json_key_is(json, "frames"))
                for (unsigned list = fg_json_array(json);
                     has_room(file) && fg_json_next(json, list);)
                    read_function(file);
        }
        if (symbol.first == file->functions.count)
            FG_ARRAY_PUSH(&file->functions, (struct function){NAN, NAN});
        symbol.count = file->functions.count - symbol.first;
        FG_ARRAY_PUSH(&file->symbols, symbol);
    }
}

static void read_addresses(struct symbol_file *file, struct fg_map *addresses)
{
    struct fg_json *json = &file->json;
    for (unsigned array = fg_json_array(json); has_room(file) && fg_json_next(json, array);) {
        file->address_count++;
        int64_t pair[] = {-1, -1};
        unsigned items = fg_json_array(json);
        for (size_t i = 0; i < FG_COUNT(pair) && fg_json_next(json, items); i++)
            pair[i] = fg_json_integer(json);
        fg_map_put(addresses, (uint64_t)pair[0])->number = (uint64_t)pair[1];
    }
}

static void read_library(struct symbol_file *file, struct fg_buffer *id)
{
    struct fg_json *json = &file->json;
    struct fg_map addresses = {0};
    size_t first = file->symbols.count;
    id->count = 0;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        if (fg_json_key_is(json, "debug_id"))
            normalize_id(id, fg_json_text(json));
        else if (fg_json_key_is(json, "symbol_table"))
            read_symbols(file);
        else if (fg_json_key_is(json, "known_addresses"))
            read_addresses(file, &addresses);
    }
    for (size_t i = 0; i < addresses.entries.count; i++) {
        uint64_t *index = &addresses.entries.items[i].number;
        *index = *index < file->symbols.count - first ? first + *index : UINT64_MAX;
        if (*index != UINT64_MAX)
            file->symbols.items[*index].address_count++;
    }
    if (id->count > 0 && fg_strings_intern(&file->ids, fg_buffer_span(id)) == file->addresses.count)
        FG_ARRAY_PUSH(&file->addresses, addresses);
    else
        fg_map_deinit(&addresses);
}

/* samply replaces the last extension of the profile's name with ".syms.json". That is ".gz", which
 * the profile lacks if it has been decompressed since. Returns NULL if there is no such file. */
static char *find_symbol_file(const char *profile)
{
    struct fg_span name = fg_span_of(profile);
    const char *dot = fg_span_find_last(fg_span_base_name(name), '.');
    const struct fg_span stems[] = {dot ? fg_span_between(profile, dot) : name, name};
    for (size_t i = 0; i < FG_COUNT(stems); i++) {
        char *path = fg_format("%.*s.syms.json", FG_SPAN_ARGUMENTS(stems[i]));
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        free(path);
    }
    return NULL;
}

static bool read_symbol_file(struct fg_firefox_stacks *stacks, struct fg_error *error)
{
    struct fg_sink *sink = stacks->samples->sink;
    FG_AUTO_FREE char *path = find_symbol_file(sink->origin);
    if (!path)
        return true;
    FG_AUTO_INPUT struct fg_input *input = fg_input_open(path, sink->log, error);
    if (!input)
        return false;

    struct symbol_file *file = &stacks->file;
    struct fg_json *json = &file->json;
    fg_json_open(json, input, sink->log, error);
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        bool is_strings = fg_json_key_is(json, "string_table");
        unsigned array = is_strings || fg_json_key_is(json, "data") ? fg_json_array(json) : 0;
        while (has_room(file) && fg_json_next(json, array)) {
            if (is_strings)
                FG_ARRAY_PUSH(&file->strings, fg_json_intern(json));
            else
                read_library(file, &stacks->id);
        }
    }
    stacks->allowance += NAME_BYTES_PER_BYTE * (uint64_t)json->parsed;
    return fg_json_finish(json, false);
}

static const struct symbol *find_symbol(struct fg_firefox_stacks *stacks,
                                        const struct fg_firefox_library *library, uint64_t address)
{
    const struct symbol_file *file = &stacks->file;
    uint32_t id;
    if (!fg_strings_find(&file->ids, normalize_id(&stacks->id, library->breakpad_id), &id))
        return NULL;
    const struct fg_map_entry *entry = fg_map_find(&file->addresses.items[id], address);
    return entry && entry->number != UINT64_MAX ? &file->symbols.items[entry->number] : NULL;
}

struct fg_firefox_stacks *fg_firefox_stacks_create(const struct fg_firefox_profile *profile,
                                                   struct fg_samples *samples, size_t document_size,
                                                   struct fg_error *error)
{
    struct fg_firefox_stacks *stacks = FG_NEW(struct fg_firefox_stacks);
    *stacks = (struct fg_firefox_stacks){
        .profile = profile,
        .samples = samples,
        .allowance = NAME_ALLOWANCE + NAME_BYTES_PER_BYTE * (uint64_t)document_size,
    };
    if (!profile->processes.items[0].is_from_samply || read_symbol_file(stacks, error))
        return stacks;
    fg_firefox_stacks_destroy(stacks);
    return NULL;
}

void fg_firefox_stacks_destroy(struct fg_firefox_stacks *stacks)
{
    if (!stacks)
        return;
    struct symbol_file *file = &stacks->file;
    fg_json_close(&file->json);
    FG_ARRAY_FREE(&file->strings);
    FG_ARRAY_FREE(&file->functions);
    FG_ARRAY_FREE(&file->symbols);
    fg_strings_deinit(&file->ids);
    for (size_t i = 0; i < file->addresses.count; i++)
        fg_map_deinit(&file->addresses.items[i]);
    FG_ARRAY_FREE(&file->addresses);
    fg_buffer_deinit(&stacks->address);
    fg_buffer_deinit(&stacks->source);
    fg_buffer_deinit(&stacks->id);
    FG_ARRAY_FREE(&stacks->names);
    FG_ARRAY_FREE(&stacks->frames);
    FG_ARRAY_FREE(&stacks->rows);
    free(stacks);
}

static bool check_cost(const struct fg_firefox_stacks *stacks, struct fg_error *error)
{
    if (stacks->cost > stacks->allowance)
        return fg_fail(error, "the names pass the limit of %d bytes for each byte of the profile",
                       NAME_BYTES_PER_BYTE);
    if (stacks->samples->stacks.count + stacks->names.count > ROW_LIMIT)
        return fg_fail(error, "the stacks and their frames pass the limit of 30 million");
    return fg_check_names_size(&stacks->samples->sink->frames, error);
}

/* 0 for a value that is null or could be no line, column or address. */
static int64_t whole(double value)
{
    return value > 0 && value < 0x1p63 ? (int64_t)value : 0;
}

static bool parse_address(struct fg_span name, const char *prefix, uint64_t *address)
{
    return fg_span_skip(&name, prefix) && fg_parse_hex(name, address);
}

/* `text` has no source yet. An unnamed frame has the `address`, within its module if it has one. */
static void add_native(struct fg_firefox_stacks *stacks, struct fg_frame_text text,
                       uint64_t address, struct fg_span file, int64_t line)
{
    /* samply makes up this name for a function that only the unwind tables show. */
    uint64_t start;
    if (file.length == 0 && parse_address(text.symbol, "fun_", &start) &&
        start >= FIRST_CODE_ADDRESS && start <= address) {
        text.symbol.length = 0;
        address = start;
    }
    stacks->address.count = stacks->source.count = 0;
    if (text.symbol.length == 0)
        fg_buffer_printf(&stacks->address, "%" PRIx64, address);
    if (stacks->samples->sink->options->shows_source && file.length > 0) {
        fg_buffer_add(&stacks->source, file);
        if (line > 0)
            fg_buffer_printf(&stacks->source, ":%" PRId64, line);
    }
    text.address = fg_buffer_span(&stacks->address);
    text.source = fg_buffer_span(&stacks->source);
    stacks->cost += text.symbol.length + text.module.length + text.source.length;
    FG_ARRAY_PUSH(&stacks->names, fg_frame_set_name(&stacks->samples->sink->frames, &text));
}

/* `library` may be NULL. */
static void add_address(struct fg_firefox_stacks *stacks, struct fg_frame_text text,
                        const struct fg_firefox_library *library, uint64_t address)
{
    const struct symbol_file *file = &stacks->file;
    const struct symbol *symbol = library ? find_symbol(stacks, library, address) : NULL;
    text.symbol.length = 0;
    stacks->has_addresses |= text.module.length > 0;
    if (!symbol) {
        add_native(stacks, text, address, fg_span_of(""), 0);
        return;
    }
    stacks->has_symbols = true;
    /* samply 0.13 gives every address in a function the line and the inlined functions of one of
     * them. Those are true only of a symbol that has no other address. */
    bool is_exact = symbol->address_count == 1;
    struct fg_error ignored; /* name_frames checks again */
    for (size_t left = symbol->count; left > 0 && check_cost(stacks, &ignored); left--) {
        const struct function *function = &file->functions.items[symbol->first + left - 1];
        text.is_inlined = left < symbol->count;
        if (text.is_inlined && !is_exact)
            break;
        text.symbol = fg_firefox_string(
            &file->strings, text.is_inlined || isnan(symbol->name) ? function->name : symbol->name);
        stacks->cost += INLINED_COST;
        add_native(stacks, text, address, fg_firefox_string(&file->strings, function->file),
                   is_exact ? function->line : 0);
    }
}

static void add_script(struct fg_firefox_stacks *stacks, struct fg_script_function function,
                       double frame)
{
    /* An anonymous function is known by the line on which it starts, whatever line is running. */
    int64_t line = whole(fg_firefox_value(stacks->tables, FG_FRAME_LINE, frame));
    if (line > 0 && stacks->samples->sink->options->shows_source)
        function = (struct fg_script_function){function.name, function.file, line};
    function.code = FG_CODE_JIT;
    stacks->cost += function.name.length + function.file.length;
    FG_ARRAY_PUSH(&stacks->names, fg_samples_name_frame(stacks->samples, &function));
}

/* Removes `separator` and a number from the end of `text`, if they are there. */
static bool strip_number(struct fg_span *text, char separator, int64_t *number)
{
    const char *at = fg_span_find_last(*text, separator);
    uint64_t digits;
    if (!at || !fg_parse_decimal(fg_span_between(at + 1, text->bytes + text->length), &digits))
        return false;
    *number = (int64_t)FG_MIN(digits, INT32_MAX);
    *text = fg_span_between(text->bytes, at);
    return true;
}

static struct fg_span without_source_index(struct fg_span location)
{
    if (!fg_span_ends_with(location, "]"))
        return location;
    struct fg_span rest = fg_span_take(location, location.length - 1);
    return strip_number(&rest, '[', &(int64_t){0}) ? rest : location;
}

/* Firefox's own code pushes labels, which are not symbols, and are kept whole. */
static void add_label(struct fg_firefox_stacks *stacks, struct fg_frame_text text)
{
    text.is_final = true;
    /* A script's label ends with an index of sources, which differs from process to process. */
    if (fg_span_find(text.symbol, "://"))
        text.symbol = without_source_index(text.symbol);
    if (!fg_span_is(text.symbol, "(root)"))
        add_native(stacks, text, 0, fg_span_of(""), 0);
}

/* "name (url:line:column)[source]", or for the top level of a script "url:line:column[source]".
 * Older versions lack the source, or that and the column. */
static bool parse_script(struct fg_span location, struct fg_script_function *function)
{
    struct fg_span rest = without_source_index(location);
    const char *open = fg_span_ends_with(rest, ")") ? fg_span_find(rest, " (") : NULL;
    *function = (struct fg_script_function){.name = fg_span_of(""), .file = rest};
    if (open) {
        function->name = fg_span_between(rest.bytes, open);
        function->file = fg_span_between(open + 2, rest.bytes + rest.length - 1);
    }
    if (!strip_number(&function->file, ':', &function->line))
        return false;
    int64_t last = function->line;
    if (strip_number(&function->file, ':', &function->line))
        function->column = last;
    /* A label can end in a host and its port. */
    return open || !fg_span_find(function->file, " ");
}

static void add_gecko_frame(struct fg_firefox_stacks *stacks, struct fg_frame_text text,
                            double frame)
{
    uint64_t address;
    struct fg_script_function function;
    const char *module = fg_span_find(text.symbol, " (in ");
    stacks->cost += text.symbol.length;
    if (parse_address(text.symbol, "0x", &address)) {
        size_t rank = FG_ARRAY_RANK(&stacks->process->libraries, start, address);
        const struct fg_firefox_library *library =
            rank > 0 ? &stacks->process->libraries.items[rank - 1] : NULL;
        if (library && address < library->end) {
            text.module = library->name;
            address -= library->start - library->offset;
        }
        add_address(stacks, text, NULL, address);
    } else if (module) {
        struct fg_span rest = fg_span_drop(text.symbol, (size_t)(module - text.symbol.bytes) + 5);
        text.module = fg_span_split(&rest, ')');
        text.symbol = fg_span_between(text.symbol.bytes, module);
        add_native(stacks, text, 0, fg_span_of(""), 0);
    } else if (parse_script(text.symbol, &function)) {
        add_script(stacks, function, frame);
    } else {
        add_label(stacks, text);
    }
}

static struct fg_span string_in(const struct fg_firefox_stacks *stacks,
                                enum fg_firefox_column column, double row)
{
    return fg_firefox_string(stacks->strings, fg_firefox_value(stacks->tables, column, row));
}

static void add_processed_frame(struct fg_firefox_stacks *stacks, struct fg_frame_text text,
                                double frame, double function)
{
    const struct fg_firefox_thread *tables = stacks->tables;
    /* Versions 58 and 59 have the sources shared, and the functions in each thread. */
    double source = fg_firefox_value(&stacks->profile->shared, FG_SOURCE_FILE,
                                     fg_firefox_value(tables, FG_FUNCTION_SOURCE, function));
    struct fg_span file = isnan(source) ? string_in(stacks, FG_FUNCTION_FILE, function)
                                        : fg_firefox_string(stacks->strings, source);
    if (fg_firefox_value(tables, FG_FUNCTION_IS_JS, function) == 1) {
        struct fg_script_function script = {
            text.symbol, file, whole(fg_firefox_value(tables, FG_FUNCTION_LINE, function)),
            whole(fg_firefox_value(tables, FG_FUNCTION_COLUMN, function))};
        add_script(stacks, script, frame);
        return;
    }

    double resource = fg_firefox_value(tables, FG_FUNCTION_RESOURCE, function);
    double index = fg_firefox_value(tables, FG_FRAME_LIBRARY, frame);
    index = isnan(index) ? fg_firefox_value(tables, FG_RESOURCE_LIBRARY, resource) : index;
    const struct fg_firefox_library *library = NULL;
    if (index >= 0 && index < (double)stacks->process->libraries.count)
        library = &stacks->process->libraries.items[(size_t)index];
    text.module = library ? library->name : string_in(stacks, FG_RESOURCE_NAME, resource);
    text.is_inlined = fg_firefox_value(tables, FG_FRAME_INLINE_DEPTH, frame) > 0;

    double offset = fg_firefox_value(tables, FG_FRAME_ADDRESS, frame);
    uint64_t address;
    if (parse_address(text.symbol, "0x", &address))
        add_address(stacks, text, library, offset >= 0 ? (uint64_t)whole(offset) : address);
    else if (text.module.length > 0 || file.length > 0 || offset >= 0)
        add_native(stacks, text, (uint64_t)whole(offset), file,
                   whole(fg_firefox_value(tables, FG_FRAME_LINE, frame)));
    else
        add_label(stacks, text);
}

static struct fg_span category_of(const struct fg_firefox_stacks *stacks, double frame)
{
    return fg_firefox_string(&stacks->process->categories,
                             fg_firefox_value(stacks->tables, FG_FRAME_CATEGORY, frame));
}

static bool name_frames(struct fg_firefox_stacks *stacks, struct fg_error *error)
{
    const struct fg_firefox_thread *tables = stacks->tables;
    bool is_gecko = tables->columns[FG_FRAME_LOCATION].count > 0;
    const struct fg_firefox_values *column =
        &tables->columns[is_gecko ? FG_FRAME_LOCATION : FG_FRAME_FUNCTION];
    stacks->names.count = stacks->frames.count = 0;
    for (size_t i = 0; i < column->count; i++) {
        double value = column->items[i];
        double name = is_gecko ? value : fg_firefox_value(tables, FG_FUNCTION_NAME, value);
        if (!(name >= 0 && name < (double)stacks->strings->count))
            return fg_fail(error, "frame %zu has no name in the table of strings", i);
        struct fg_frame_text text = {.symbol = fg_firefox_string(stacks->strings, name)};
        if (fg_span_is(category_of(stacks, (double)i), "Kernel"))
            text.code = FG_CODE_KERNEL;
        size_t first = stacks->names.count;
        if (is_gecko)
            add_gecko_frame(stacks, text, (double)i);
        else
            add_processed_frame(stacks, text, (double)i, value);
        FG_ARRAY_PUSH(&stacks->frames, (struct frame){first, stacks->names.count - first});
        if (!check_cost(stacks, error))
            return false;
    }
    return true;
}

/* A caller, the "prefix", comes before its callees. A frame with no category has its caller's. */
static bool build_stacks(struct fg_firefox_stacks *stacks, struct fg_error *error)
{
    const struct fg_firefox_values *columns = stacks->tables->columns;
    bool has_offsets = columns[FG_STACK_PREFIX_OFFSET].count > 0;
    const struct fg_firefox_values *prefixes =
        &columns[has_offsets ? FG_STACK_PREFIX_OFFSET : FG_STACK_PREFIX];
    if (prefixes->count != columns[FG_STACK_FRAME].count)
        return fg_fail(error, "the stack table has %zu frames but %zu prefixes",
                       columns[FG_STACK_FRAME].count, prefixes->count);
    stacks->rows.count = 0;
    for (size_t i = 0; i < prefixes->count; i++) {
        double prefix = prefixes->items[i];
        struct fg_firefox_stack row = {FG_EMPTY_STACK};
        if (has_offsets ? prefix != 0 : !isnan(prefix) && prefix != -1) {
            const struct fg_firefox_stack *caller =
                fg_firefox_stacks_get(stacks, has_offsets ? (double)i - prefix : prefix);
            if (!caller)
                return fg_fail(error, "the prefix of stack %zu is not an earlier stack", i);
            row = *caller;
        }
        double index = columns[FG_STACK_FRAME].items[i];
        if (!(index >= 0 && index < (double)stacks->frames.count))
            return fg_fail(error, "the frame of stack %zu is not in the table of frames", i);
        struct frame frame = stacks->frames.items[(size_t)index];
        stacks->cost += INLINED_COST * (FG_MAX(frame.count, 1) - 1);
        if (!check_cost(stacks, error))
            return false;
        for (size_t name = frame.first; name < frame.first + frame.count; name++)
            row.stack =
                fg_samples_push_frame(stacks->samples, row.stack, stacks->names.items[name]);
        struct fg_span category = category_of(stacks, index);
        row.is_idle = category.length > 0 ? fg_span_is(category, "Idle") : row.is_idle;
        FG_ARRAY_PUSH(&stacks->rows, row);
    }
    return true;
}

bool fg_firefox_stacks_use(struct fg_firefox_stacks *stacks, const struct fg_firefox_thread *thread,
                           struct fg_error *error)
{
    const struct fg_firefox_thread *shared = &stacks->profile->shared;
    const struct fg_firefox_thread *tables =
        shared->columns[FG_STACK_FRAME].count > 0 ? shared : thread;
    if (tables == stacks->tables)
        return true;
    stacks->tables = tables;
    stacks->strings = shared->strings.count > 0 ? &shared->strings : &thread->strings;
    stacks->process = &stacks->profile->processes.items[thread->process];
    return name_frames(stacks, error) && build_stacks(stacks, error);
}

const struct fg_firefox_stack *fg_firefox_stacks_get(const struct fg_firefox_stacks *stacks,
                                                     double row)
{
    return row >= 0 && row < (double)stacks->rows.count ? &stacks->rows.items[(size_t)row] : NULL;
}

void fg_firefox_stacks_report(const struct fg_firefox_stacks *stacks)
{
    const struct fg_firefox_process *process = &stacks->profile->processes.items[0];
    if (!stacks->has_addresses || stacks->has_symbols || process->is_symbolicated)
        return;
    fg_sink_log(stacks->samples->sink, "the profile was saved without symbols; %s",
                process->is_from_samply
                    ? "record with samply's --unstable-presymbolicate (later --presymbolicate) and "
                      "keep any .syms.json file beside it, or open it with samply load and give "
                      "fg-fold the profile that the page downloads"
                    : "load it at https://profiler.firefox.com, and give fg-fold the profile that "
                      "the page downloads");
}
