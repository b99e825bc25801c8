/* The symbols come from the same build of the kernel: the one that is running, a copy of kallsyms
 * that perf has kept, or a vmlinux. Each boot puts the kernel at another address, so the recording
 * gives that of one symbol, and the others are moved by as much. Each module has a place of its own
 * too, and is named only by a list in which it has the same place as in the recording. */
#include "recorded_kernel.h"

#include <sys/stat.h>

#include "code_table.h"
#include "fg/base/file.h"
#include "fg/base/strings.h"
#include "kallsyms.h"

#define IMAGE "[kernel.kallsyms]"
#define RUNNING_KALLSYMS "/proc/kallsyms"
#define TABLE_LIMIT ((size_t)32 << 20)

struct fg_recorded_kernel {
    const struct fg_perf_data_facts *recording;
    struct fg_debug_places places;
    struct fg_build_id build_id;
    char *anchor;            /* the symbol whose address is known; NULL without a mapping */
    uint64_t anchor_address; /* 0 if the kernel hid it from perf */
    uint64_t end;
    struct fg_code_table others; /* modules, as "[name]", and single functions */

    bool has_searched;
    char *path;
    struct fg_kallsyms *symbols; /* or NULL */
    uint64_t shift;              /* an address of the recording, less that in `symbols` */
    struct fg_kallsyms *running; /* for modules, if that is the same build; NULL until needed */
    struct fg_symbol found;
};

struct fg_recorded_kernel *fg_recorded_kernel_create(const struct fg_perf_data_facts *recording,
                                                     struct fg_debug_places places)
{
    struct fg_recorded_kernel *kernel = FG_NEW(struct fg_recorded_kernel);
    *kernel = (struct fg_recorded_kernel){recording, places};
    fg_code_table_init(&kernel->others, TABLE_LIMIT);
    return kernel;
}

static void drop_symbols(struct fg_recorded_kernel *kernel)
{
    if (kernel->symbols)
        fg_kallsyms_destroy(kernel->symbols);
    free(kernel->path);
    kernel->symbols = NULL;
    kernel->path = NULL;
}

void fg_recorded_kernel_destroy(struct fg_recorded_kernel *kernel)
{
    if (!kernel)
        return;
    drop_symbols(kernel);
    if (kernel->running)
        fg_kallsyms_destroy(kernel->running);
    fg_code_table_deinit(&kernel->others);
    free(kernel->anchor);
    free(kernel);
}

/* "/lib/modules/6.1/kernel/dm-mod.ko.xz" is "[dm_mod]" to the kernel. */
static void add_owner_name(struct fg_buffer *name, struct fg_span path)
{
    struct fg_span file = fg_span_base_name(path);
    fg_buffer_printf(name, "[%.*s]", (int)strcspn(file.bytes, "."), file.bytes);
    for (char *dash; (dash = memchr(name->items, '-', name->count));)
        *dash = '_';
}

void fg_recorded_kernel_apply(struct fg_recorded_kernel *kernel, const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    struct fg_span path = fg_span_of(map->path);
    bool is_image = fg_span_skip(&path, IMAGE);
    if (is_image && map->build_id.size > 0)
        kernel->build_id = map->build_id;
    kernel->has_searched &= !is_image || kernel->symbols;
    if (event->kind != FG_EVENT_KERNEL_MAP)
        return;
    if (is_image && !kernel->anchor) {
        kernel->anchor = fg_duplicate(path.bytes);
        kernel->anchor_address = map->file_offset;
        kernel->end = map->start + map->length;
    } else if (!is_image && map->length > 0 && path.length > 0) {
        FG_AUTO_BUFFER struct fg_buffer name = {0};
        if (path.bytes[0] == '/')
            add_owner_name(&name, path);
        else
            fg_buffer_add(&name, path);
        fg_code_table_add(
            &kernel->others,
            (struct fg_code_entry){map->start, map->start + map->length, fg_buffer_span(&name)});
    }
}

static struct fg_build_id running_build_id(void)
{
    FG_AUTO_BUFFER struct fg_buffer notes = {0};
    fg_read_file("/sys/kernel/notes", &notes);
    Elf64_Nhdr note;
    for (struct fg_span rest = fg_buffer_span(&notes); rest.length >= sizeof(note);) {
        memcpy(&note, rest.bytes, sizeof(note));
        size_t content = sizeof(note) + ((size_t)note.n_namesz + 3) / 4 * 4;
        size_t size = content + ((size_t)note.n_descsz + 3) / 4 * 4;
        if (size > rest.length)
            break;
        if (note.n_type == NT_GNU_BUILD_ID &&
            fg_span_equals((struct fg_span){rest.bytes + sizeof(note), note.n_namesz},
                           (struct fg_span){ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)}))
            return fg_build_id_of((struct fg_span){rest.bytes + content, note.n_descsz});
        rest = fg_span_drop(rest, size);
    }
    return (struct fg_build_id){0};
}

/* Keeps the symbols that were just opened if they have the anchor. */
static bool place_symbols(struct fg_recorded_kernel *kernel)
{
    uint64_t address = fg_kallsyms_address(kernel->symbols, kernel->anchor);
    kernel->shift = kernel->anchor_address - address;
    if (address == 0)
        drop_symbols(kernel);
    return address != 0;
}

/* Takes over `path`, which may be NULL. */
static bool try_list(struct fg_recorded_kernel *kernel, char *path)
{
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        free(path);
        return false;
    }
    kernel->path = path;
    kernel->symbols = fg_kallsyms_create(path, NULL);
    return place_symbols(kernel);
}

/* With no build id to go by, it must be the same release at the same address. If the release was
 * lost with the end of the file, it must end at the same address too. */
static bool try_running_kernel(struct fg_recorded_kernel *kernel)
{
    if (kernel->build_id.size > 0)
        return fg_build_id_equals(kernel->build_id, running_build_id()) &&
               try_list(kernel, fg_duplicate(RUNNING_KALLSYMS));
    bool has_release = kernel->recording->release[0] != '\0';
    if ((has_release && !fg_recorded_on_this_release(kernel->recording)) ||
        !fg_recorded_on_this_host(kernel->recording) ||
        !try_list(kernel, fg_duplicate(RUNNING_KALLSYMS)))
        return false;
    if (kernel->shift != 0 ||
        (!has_release && kernel->end != fg_kallsyms_address(kernel->symbols, "_etext") &&
         kernel->end != fg_kallsyms_address(kernel->symbols, "_edata")))
        drop_symbols(kernel);
    return kernel->symbols != NULL;
}

/* perf keeps each in a folder that has the build id for its name. A copy is far quicker to read
 * than the running kernel's list. */
static bool try_copies(struct fg_recorded_kernel *kernel)
{
    if (kernel->build_id.size == 0)
        return false;
    FG_AUTO_BUFFER struct fg_buffer ending = {0};
    fg_buffer_add_byte(&ending, '/');
    for (size_t index = 0; index < kernel->build_id.size; index++)
        fg_buffer_printf(&ending, "%02x", (unsigned char)kernel->build_id.bytes[index]);
    fg_buffer_add_text(&ending, "/kallsyms");
    for (const char *const *path =
             fg_symbol_files_named(kernel->places.folders, fg_span_of("kallsyms"));
         *path; path++)
        if (fg_span_ends_with(fg_span_of(*path), fg_buffer_text(&ending)) &&
            try_list(kernel, fg_duplicate(*path)))
            return true;
    return try_list(kernel, fg_perf_cache_path(fg_build_id_span(&kernel->build_id), "/kallsyms"));
}

static bool try_vmlinux(struct fg_recorded_kernel *kernel)
{
    struct fg_debug_file file = {0};
    fg_search_by_build_id(kernel->places, kernel->build_id, NULL, &file);
    if (file.image.elf)
        kernel->symbols = fg_kallsyms_of_vmlinux(file.image.elf);
    fg_image_deinit(&file.image);
    free(file.path);
    return kernel->symbols && place_symbols(kernel);
}

static void search(struct fg_recorded_kernel *kernel)
{
    kernel->has_searched = true;
    /* perf record --kcore makes a folder, with the symbols of that very boot. */
    if (kernel->anchor_address == 0 ||
        try_list(kernel, fg_format("%s/kcore_dir/kallsyms", kernel->recording->path)) ||
        try_copies(kernel) || try_running_kernel(kernel) || kernel->build_id.size == 0)
        return;
    try_vmlinux(kernel);
}

/* `module` is NULL for the kernel's own code. `symbols` may be NULL. */
static const struct fg_symbol *find_in(struct fg_kallsyms *symbols,
                                       const struct fg_code_entry *module, uint64_t address)
{
    const struct fg_symbol *symbol = symbols ? fg_kallsyms_find(symbols, address) : NULL;
    if (!symbol)
        return NULL;
    uint64_t start;
    const char *owner = fg_kallsyms_owner(symbols, symbol->start, &start);
    return (module ? fg_span_is(module->name, owner) && start == module->start : owner[0] == '\0')
               ? symbol
               : NULL;
}

/* A copy of the symbols may be from another boot than the recording, which may be from this one. */
static const struct fg_symbol *find_in_module(struct fg_recorded_kernel *kernel,
                                              const struct fg_code_entry *module, uint64_t address)
{
    const struct fg_symbol *symbol = find_in(kernel->symbols, module, address);
    if (!symbol && !kernel->running && fg_build_id_equals(kernel->build_id, running_build_id()))
        kernel->running = fg_kallsyms_create(RUNNING_KALLSYMS, NULL);
    return symbol ?: find_in(kernel->running, module, address);
}

const struct fg_symbol *fg_recorded_kernel_find(struct fg_recorded_kernel *kernel, uint64_t address)
{
    const struct fg_code_entry *other = fg_code_table_newest(&kernel->others, address);
    if (other && other->name.bytes[0] != '[') {
        kernel->found =
            (struct fg_symbol){other->name.bytes, other->start, other->end - other->start};
        return &kernel->found;
    }
    if (!kernel->has_searched)
        search(kernel);
    if (other)
        return find_in_module(kernel, other, address);
    const struct fg_symbol *symbol = find_in(kernel->symbols, NULL, address - kernel->shift);
    if (!symbol)
        return NULL;
    kernel->found = *symbol;
    kernel->found.start += kernel->shift;
    return &kernel->found;
}

const char *fg_recorded_kernel_remedy(const struct fg_recorded_kernel *kernel)
{
    if (kernel->anchor_address == 0)
        return "the kernel hid its address from perf; record as root";
    if (kernel->symbols)
        return "the symbols that were found for that kernel do not cover this code";
    if (kernel->build_id.size == 0)
        return "the recording has no build id for its kernel, so only root can name it, on that "
               "machine and before a restart; record with perf record --buildid-mmap";
    if (fg_build_id_equals(kernel->build_id, running_build_id()))
        return fg_kallsyms_remedy();
    return "no kernel here has its build id; give a folder with that vmlinux, or with what perf "
           "archive packs, to --symbols";
}
