/* Reads /proc/kallsyms. The kernel takes tens of milliseconds to print it, so it is read only as
 * far as needed: the kernel's own symbols come first and in address order, and those of modules
 * after them. It is read again if an address lies among those, and code has been loaded since. */
#include "kallsyms.h"

#include <errno.h>
#include <gelf.h>
#include <linux/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fg/base/arena.h"
#include "fg/base/file.h"
#include "fg/base/number.h"
#include "fg/base/table.h"
#include "fg/elf/image.h"

enum {
    KERNEL_PAGE = 4096,
    /* The list has no sizes. A longer gap than this is taken for a hole, not for a function. */
    FUNCTION_LIMIT = 128 * 1024,
    /* Names are at most 512 bytes and those of modules 56. */
    LINE_LIMIT = 1024,
    USUAL_LINE = 32,
    MOST_RESERVED = 1 << 18,
};

/* What code has been loaded into the kernel. This is far cheaper to read than the symbols. */
struct loaded_code {
    uint64_t modules;      /* a hash of their names and addresses */
    uint32_t last_program; /* BPF programs are numbered in rising order; root alone may ask */
};

struct entry {
    const char *name;
    const char *owner; /* "" for the kernel itself, or "[module]"; one copy for a run of lines */
    enum fg_binding binding;
    bool is_function; /* if not, it only ends the one before it */
};

struct fg_kallsyms {
    const char *path;
    const struct fg_log *log;
    FILE *file;
    bool is_finished;
    struct loaded_code loaded; /* as it was before the list was read */
    struct fg_arena names;
    FG_ARRAY(struct entry) entries;
    struct fg_ranges starts;   /* of `entries`; in order whenever it is searched */
    struct fg_symbols aliases; /* of the function last found */
};

/* "disk 16384 2 user, Live 0xffffffffc0000000". The count of users changes all the time. */
static uint64_t hash_modules(const char *symbols_path)
{
    const char *name = fg_span_base_name(fg_span_of(symbols_path)).bytes;
    FG_AUTO_FREE char *path = fg_format("%.*smodules", (int)(name - symbols_path), symbols_path);
    FG_AUTO_BUFFER struct fg_buffer list = {0};
    if (!fg_read_file(path, &list))
        return 0;
    FG_AUTO_BUFFER struct fg_buffer lasting = {0};
    for (struct fg_span rest = fg_buffer_span(&list); rest.length > 0;) {
        struct fg_span line = fg_span_split(&rest, '\n');
        fg_buffer_add(&lasting, fg_span_word(&line));
        for (int skipped = 0; skipped < 3; skipped++)
            fg_span_word(&line);
        fg_buffer_add(&lasting, line);
    }
    return fg_hash_span(fg_buffer_span(&lasting));
}

static uint32_t last_program_from(uint32_t id)
{
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    request.start_id = id;
    while (syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof(request)) == 0)
        request.start_id = request.next_id;
    return request.start_id;
}

/* Whether it changed. The list of modules is the file "modules" beside that of the symbols. */
static bool update_loaded_code(struct loaded_code *code, const char *symbols_path)
{
    struct loaded_code old = *code;
    *code = (struct loaded_code){hash_modules(symbols_path), last_program_from(old.last_program)};
    return code->modules != old.modules || code->last_program != old.last_program;
}

struct fg_kallsyms *fg_kallsyms_create(const char *path, const struct fg_log *log)
{
    struct fg_kallsyms *kernel = FG_NEW(struct fg_kallsyms);
    kernel->path = path;
    kernel->log = log;
    return kernel;
}

static void forget(struct fg_kallsyms *kernel)
{
    if (kernel->file)
        fclose(kernel->file);
    fg_arena_deinit(&kernel->names);
    FG_ARRAY_FREE(&kernel->entries);
    FG_ARRAY_FREE(&kernel->starts);
    fg_symbols_deinit(&kernel->aliases);
    *kernel =
        (struct fg_kallsyms){.path = kernel->path, .log = kernel->log, .loaded = kernel->loaded};
}

void fg_kallsyms_destroy(struct fg_kallsyms *kernel)
{
    forget(kernel);
    free(kernel);
}

/* `type` is the letter that nm would give. */
static void add_entry(struct fg_kallsyms *kernel, uint64_t address, char type, struct fg_span name,
                      struct fg_span owner)
{
    if (address == 0 || name.length == 0)
        return;
    struct entry entry = {fg_arena_copy(&kernel->names, name),
                          .binding = type == 't' ? FG_LOCAL : FG_GLOBAL};
    entry.is_function =
        strchr("tTwW", type) && !fg_span_is(name, "_etext") && !fg_span_is(name, "_einittext");
    entry.owner = kernel->entries.count > 0 ? FG_ARRAY_LAST(&kernel->entries).owner : "";
    if (!fg_span_is(owner, entry.owner))
        entry.owner = fg_arena_copy(&kernel->names, owner);
    fg_ranges_add(&kernel->starts, address, address, kernel->entries.count);
    FG_ARRAY_PUSH(&kernel->entries, entry);
}

/* "ffffffffc0201000 t name", and then "[module]" if it is not the kernel's own. */
static void read_line(struct fg_kallsyms *kernel, struct fg_span line)
{
    uint64_t address;
    if (!fg_parse_hex(fg_span_word(&line), &address))
        return;
    struct fg_span type = fg_span_word(&line);
    struct fg_span name = fg_span_word(&line);
    if (type.length > 0)
        add_entry(kernel, address, type.bytes[0], name, fg_span_word(&line));
}

struct fg_kallsyms *fg_kallsyms_of_vmlinux(Elf *elf)
{
    struct fg_kallsyms *kernel = fg_kallsyms_create(NULL, NULL);
    Elf_Scn *table = fg_elf_section(elf, ".symtab");
    GElf_Shdr header;
    Elf_Data *data = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    GElf_Sym symbol;
    for (int index = 0; data && gelf_getsym(data, index, &symbol); index++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        GElf_Shdr section;
        if (name && gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section) &&
            section.sh_flags & SHF_EXECINSTR)
            add_entry(kernel, symbol.st_value,
                      GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? 't' : 'T', fg_span_of(name),
                      fg_span_of(""));
    }
    kernel->is_finished = true;
    fg_ranges_sort(&kernel->starts);
    return kernel;
}

static bool has_passed(const struct fg_kallsyms *kernel, uint64_t address)
{
    return kernel->entries.count > 0 && FG_ARRAY_LAST(&kernel->entries).owner[0] == '\0' &&
           FG_ARRAY_LAST(&kernel->starts).start > address;
}

static void read_past(struct fg_kallsyms *kernel, uint64_t address)
{
    if (!kernel->file && !(kernel->file = fopen(kernel->path, "re"))) {
        fg_log(kernel->log, "%s: %s; kernel frames have no names", kernel->path, strerror(errno));
        kernel->is_finished = true;
        return;
    }
    /* Growing by steps takes a third of the time to read a copy. The kernel's list has no size. */
    struct stat status;
    if (kernel->entries.count == 0 && fstat(fileno(kernel->file), &status) == 0) {
        size_t count = FG_MIN((size_t)status.st_size / USUAL_LINE, MOST_RESERVED);
        FG_ARRAY_RESERVE(&kernel->entries, count);
        FG_ARRAY_RESERVE(&kernel->starts, count);
    }
    char line[LINE_LIMIT];
    while (!has_passed(kernel, address)) {
        if (!fgets(line, sizeof(line), kernel->file)) {
            kernel->is_finished = true;
            fg_ranges_sort(&kernel->starts);
            break;
        }
        read_line(kernel, (struct fg_span){line, strcspn(line, "\n")});
    }
    if (kernel->entries.count == 0)
        fg_log(kernel->log,
               "%s hides its addresses, so kernel frames have no names; "
               "run as root, with kernel.kptr_restrict below 2",
               kernel->path);
}

static const struct entry *entry_at(const struct fg_kallsyms *kernel, size_t position)
{
    return &kernel->entries.items[kernel->starts.items[position].index];
}

/* A function runs up to its owner's next symbol; the last one, at most to the end of its page. */
static uint64_t size_at(const struct fg_kallsyms *kernel, size_t position)
{
    uint64_t start = kernel->starts.items[position].start;
    uint64_t rest_of_page = KERNEL_PAGE - start % KERNEL_PAGE;
    if (position + 1 == kernel->starts.count)
        return rest_of_page;
    uint64_t gap = kernel->starts.items[position + 1].start - start;
    bool is_adjacent = entry_at(kernel, position)->owner == entry_at(kernel, position + 1)->owner &&
                       gap <= FUNCTION_LIMIT;
    return is_adjacent ? gap : FG_MIN(gap, rest_of_page);
}

static bool is_in_image(const struct fg_kallsyms *kernel, uint64_t address)
{
    size_t rank = fg_ranges_rank(&kernel->starts, address);
    return rank > 0 && rank < kernel->starts.count &&
           entry_at(kernel, rank - 1)->owner[0] == '\0' && entry_at(kernel, rank)->owner[0] == '\0';
}

const struct fg_symbol *fg_kallsyms_find(struct fg_kallsyms *kernel, uint64_t address)
{
    bool may_be_stale =
        kernel->is_finished && kernel->entries.count > 0 && !is_in_image(kernel, address);
    bool is_unread = !kernel->file && !kernel->is_finished;
    if ((is_unread || may_be_stale) && kernel->path &&
        update_loaded_code(&kernel->loaded, kernel->path))
        forget(kernel);
    if (!kernel->is_finished)
        read_past(kernel, address);
    size_t rank = fg_ranges_rank(&kernel->starts, address);
    if (rank == 0)
        return NULL;

    uint64_t start = kernel->starts.items[rank - 1].start;
    uint64_t size = size_at(kernel, rank - 1);
    fg_symbols_deinit(&kernel->aliases);
    for (size_t i = rank; i-- > 0 && kernel->starts.items[i].start == start;) {
        const struct entry *entry = entry_at(kernel, i);
        if (entry->is_function)
            fg_symbols_add(&kernel->aliases,
                           (struct fg_symbol){entry->name, start, size, entry->binding});
    }
    fg_ranges_sort(&kernel->aliases.ranges);
    return fg_symbols_find(&kernel->aliases, address);
}

const char *fg_kallsyms_owner(const struct fg_kallsyms *kernel, uint64_t address, uint64_t *start)
{
    size_t position = fg_ranges_rank(&kernel->starts, address) - 1;
    const char *owner = entry_at(kernel, position)->owner;
    while (owner[0] && position > 0 && entry_at(kernel, position - 1)->owner == owner)
        position--;
    *start = kernel->starts.items[position].start;
    return owner;
}

uint64_t fg_kallsyms_address(struct fg_kallsyms *kernel, const char *name)
{
    for (size_t position = 0;; position++) {
        if (position == kernel->starts.count && !kernel->is_finished)
            read_past(kernel, position > 0 ? FG_ARRAY_LAST(&kernel->starts).start : 0);
        if (position == kernel->starts.count)
            return 0;
        const struct entry *entry = entry_at(kernel, position);
        if (entry->owner[0] == '\0' && strcmp(entry->name, name) == 0)
            return kernel->starts.items[position].start;
    }
}

const char *fg_kallsyms_remedy(void)
{
    if (access("/proc/self", F_OK) != 0)
        return "mount /proc, where the kernel lists its symbols";
    if (access("/proc/kallsyms", F_OK) != 0)
        return "it needs a kernel with CONFIG_KALLSYMS";
    if (geteuid() == 0)
        return "/proc/kallsyms does not list them; it needs CAP_SYSLOG, and "
               "kernel.kptr_restrict below 2";
    return "run as root, with kernel.kptr_restrict below 2";
}
