#include "fg/elf/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inflate.h"
#include "view.h"

/* A copy cannot change under us, and does not count against the limit on mappings; but only a
 * mapping leaves the unread parts of a large file on disk. */
#define LARGEST_COPY (128 << 10)

void fg_images_prepare(void)
{
    elf_version(EV_CURRENT);
    fg_views_prepare();
}

static bool parse(struct fg_image *image)
{
    size_t count;
    image->elf = elf_memory(image->bytes, image->size);
    if (elf_kind(image->elf) != ELF_K_ELF || elf_getphdrnum(image->elf, &count) != 0) {
        fg_image_deinit(image);
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        GElf_Phdr segment;
        if (gelf_getphdr(image->elf, (int)index, &segment) && segment.p_offset < image->size) {
            segment.p_filesz = FG_MIN(segment.p_filesz, image->size - segment.p_offset);
            FG_ARRAY_PUSH(&image->segments, segment);
        }
    }
    fg_limit_inflation(image);
    return true;
}

bool fg_image_load(struct fg_image *image, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_size < EI_NIDENT)
        return false;

    size_t size = (size_t)status.st_size;
    if (size <= LARGEST_COPY) {
        image->bytes = fg_allocate(size, 1);
        ssize_t length = pread(descriptor, image->bytes, size, 0);
        image->size = length < 0 ? 0 : (size_t)length;
        return parse(image);
    }

    char *bytes = fg_view_map(descriptor, size);
    if (!bytes)
        return false;
    *image = (struct fg_image){.bytes = bytes, .size = size, .is_mapped = true};
    return parse(image);
}

bool fg_image_adopt(struct fg_image *image, char *bytes, size_t size)
{
    image->bytes = bytes;
    image->size = size;
    return parse(image);
}

bool fg_image_load_vdso(struct fg_image *image)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return false;
    image->size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    image->bytes = memcpy(fg_allocate(image->size, 1), header, image->size);
    return parse(image);
}

void fg_image_deinit(struct fg_image *image)
{
    elf_end(image->elf);
    if (image->is_mapped)
        fg_view_unmap(image->bytes, image->size);
    else
        free(image->bytes);
    for (size_t index = 0; index < image->inflated.count; index++)
        free(image->inflated.items[index]);
    free(image->inflated.items);
    free(image->segments.items);
    *image = (struct fg_image){0};
}

struct fg_span fg_image_build_id(const struct fg_image *image)
{
    const void *bytes = NULL;
    ssize_t length = image->elf ? dwelf_elf_gnu_build_id(image->elf, &bytes) : 0;
    return length > 0 ? (struct fg_span){bytes, (size_t)length} : fg_span_of("");
}

struct fg_span fg_image_bytes(const struct fg_image *image, uint64_t address)
{
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
            return (struct fg_span){image->bytes + segment->p_offset + offset,
                                    segment->p_filesz - offset};
    }
    return fg_span_of("");
}

Elf_Scn *fg_elf_section(Elf *elf, const char *name)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}
