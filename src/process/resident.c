#include "resident.h"

#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "fg/base/file.h"
#include "fg/base/number.h"

#define LARGEST_FILE (UINT64_C(1) << 30)

static uint64_t take_hex(struct fg_span *word, char separator)
{
    uint64_t number;
    return fg_parse_hex(fg_span_split(word, separator), &number) ? number : 0;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE PATH (deleted)" */
static bool read_part(struct fg_span line, const struct fg_map_event *map,
                      struct fg_resident_part *part)
{
    part->start = take_hex(&line, '-');
    part->length = take_hex(&line, ' ') - part->start;
    bool is_readable = fg_span_starts_with(fg_span_split(&line, ' '), "r");
    part->file_offset = take_hex(&line, ' ');
    unsigned major_number = (unsigned)take_hex(&line, ':');
    unsigned minor_number = (unsigned)take_hex(&line, ' ');
    uint64_t inode;
    return is_readable && makedev(major_number, minor_number) == map->device &&
           fg_parse_decimal(fg_span_word(&line), &inode) && inode == map->inode &&
           fg_span_ends_with(line, " (deleted)") && part->file_offset < LARGEST_FILE &&
           part->length < LARGEST_FILE - part->file_offset;
}

static bool read_memory(pid_t pid, uint64_t address, struct iovec ours)
{
    struct iovec theirs = {(void *)address, ours.iov_len};
    return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) > 0;
}

bool fg_resident_find(const struct fg_event *event, struct fg_resident *resident)
{
    const struct fg_map_event *map = &event->map;
    FG_AUTO_FREE char *path = fg_format("/proc/%d/maps", event->pid);
    FG_AUTO_BUFFER struct fg_buffer maps = {0};
    if (map->inode == 0 || map->is_barred || event->is_hearsay || !fg_read_file(path, &maps))
        return false;

    resident->pid = event->pid;
    bool is_still_mapped = false;
    for (struct fg_span rest = fg_buffer_span(&maps); rest.length > 0;) {
        struct fg_resident_part part;
        if (!read_part(fg_span_split(&rest, '\n'), map, &part))
            continue;
        FG_ARRAY_PUSH(&resident->parts, part);
        is_still_mapped |= part.start == map->start && part.file_offset == map->file_offset;
    }
    return is_still_mapped && resident->parts.items[0].file_offset == 0 &&
           read_memory(event->pid, resident->parts.items[0].start,
                       (struct iovec){resident->head, sizeof(resident->head)}) &&
           memcmp(resident->head, ELFMAG, SELFMAG) == 0 && resident->head[EI_CLASS] == ELFCLASS64;
}

void fg_resident_deinit(struct fg_resident *resident)
{
    FG_ARRAY_FREE(&resident->parts);
}

/* glibc's loader adds the load address to the pointers in the dynamic segment; musl's does not. */
static void undo_relocation(struct fg_image *image, uint64_t base)
{
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        Elf64_Dyn entry;
        for (size_t offset = 0;
             segment->p_type == PT_DYNAMIC && offset + sizeof(entry) <= segment->p_filesz;
             offset += sizeof(entry)) {
            char *place = image->bytes + segment->p_offset + offset;
            memcpy(&entry, place, sizeof(entry));
            if (entry.d_un.d_ptr >= base && fg_image_bytes(image, entry.d_un.d_ptr).length == 0)
                entry.d_un.d_ptr -= base;
            memcpy(place, &entry, sizeof(entry));
        }
    }
}

bool fg_resident_load(const struct fg_resident *resident, struct fg_image *image)
{
    size_t size = sizeof(Elf64_Ehdr);
    for (size_t index = 0; index < resident->parts.count; index++) {
        const struct fg_resident_part *part = &resident->parts.items[index];
        size = FG_MAX(size, part->file_offset + part->length);
    }
    char *bytes = fg_allocate(size, 1);
    for (size_t index = 0; index < resident->parts.count; index++) {
        const struct fg_resident_part *part = &resident->parts.items[index];
        read_memory(resident->pid, part->start,
                    (struct iovec){bytes + part->file_offset, part->length});
    }

    Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    header->e_shoff = 0;
    header->e_shnum = 0;
    header->e_shstrndx = SHN_UNDEF;
    if (!fg_image_adopt(image, bytes, size))
        return false;
    undo_relocation(image, resident->parts.items[0].start);
    return true;
}
