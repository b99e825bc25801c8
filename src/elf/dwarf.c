/* Hands the debug sections of an image to libdw. */
#include "fg/elf/dwarf.h"

#include <sys/resource.h>

#include "fg/base/buffer.h"

/* Enough for a unit with several thousand abbreviations, and little enough to come from the heap
 * with no system call. */
#define DWARF_TABLE_BYTES ((size_t)512 << 10)

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void fg_dwarf_check_memory(void)
{
    /* With no limit a small allocation does not fail, and under ASan this one is slow. */
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return;
    /* A compiler may otherwise leave out an allocation that is never used. */
    void *volatile room = fg_reallocate(NULL, 1, DWARF_TABLE_BYTES);
    free(room);
}

Elf_Scn *fg_debug_section(Elf *elf, const char *name)
{
    FG_AUTO_FREE char *plain = fg_format(".debug_%s", name);
    FG_AUTO_FREE char *compressed = fg_format(".zdebug_%s", name);
    Elf_Scn *section = fg_elf_section(elf, plain);
    return section ? section : fg_elf_section(elf, compressed);
}

/* libdw inflates every section that it knows, unless the section is marked as having no contents.
 * These describe variables and macros, which a profile never shows, or are indexes that go unused.
 */
Dwarf *fg_image_dwarf(struct fg_image *image)
{
    static const char *const unused[] = {"loc",          "loclists",    "macinfo",  "macro",
                                         "aranges",      "names",       "pubnames", "pubtypes",
                                         "gnu_pubnames", "gnu_pubtypes"};
    for (size_t index = 0; index < FG_COUNT(unused); index++) {
        Elf_Scn *section = fg_debug_section(image->elf, unused[index]);
        GElf_Shdr header;
        if (gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    fg_inflate_sections(image);
    fg_dwarf_check_memory();
    Dwarf *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    /* libdw's own handler exits with 1, which would pass for the command's status. */
    if (dwarf)
        dwarf_new_oom_handler(dwarf, fg_out_of_memory);
    return dwarf;
}

/* The file holds only headers and names. Each section is at first one byte of it, and libelf's
 * description of that is then pointed at the real contents. */
bool fg_image_compose(struct fg_image *image, const struct fg_debug_section *sections, size_t count)
{
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = sizeof(header),
        .e_ehsize = sizeof(header),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)(count + 2),
        .e_shstrndx = (Elf64_Half)(count + 1),
    };
    size_t names_at = sizeof(header) + header.e_shnum * sizeof(Elf64_Shdr);
    FG_AUTO_FREE Elf64_Shdr *table = fg_allocate(header.e_shnum, sizeof(*table));
    FG_AUTO_BUFFER struct fg_buffer names = {0};
    fg_buffer_add_byte(&names, '\0');
    for (size_t index = 0; index < count; index++) {
        table[index + 1] = (Elf64_Shdr){
            .sh_name = (Elf64_Word)names.count,
            .sh_type = sections[index].contents.length > 0 ? SHT_PROGBITS : SHT_NOBITS,
            .sh_size = 1,
        };
        fg_buffer_printf(&names, ".debug_%s", sections[index].name);
        fg_buffer_add_byte(&names, '\0');
    }
    table[count + 1] =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = names_at, .sh_size = names.count};

    struct fg_buffer file = {0};
    fg_buffer_add(&file, (struct fg_span){(const char *)&header, sizeof(header)});
    fg_buffer_add(&file, (struct fg_span){(const char *)table, names_at - sizeof(header)});
    fg_buffer_add(&file, fg_buffer_span(&names));
    if (!fg_image_adopt(image, file.items, file.count))
        return false;
    for (size_t index = 0; index < count; index++)
        if (sections[index].contents.length > 0)
            fg_elf_set_contents(elf_getscn(image->elf, index + 1), sections[index].contents);
    return true;
}
