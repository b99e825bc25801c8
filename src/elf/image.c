/* Loads an ELF file, finds its segments and sections, and decompresses sections. libelf may lack
 * zstd, and takes three times as long over zlib as libdeflate does. The file is not trusted, so the
 * size to which it may decompress is limited. */
#include "fg/elf/image.h"

#include <elfutils/libdwelf.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <lzma.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "fg/base/buffer.h"
#include "safe_mmap.h"

enum {
    COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which <elf.h> has had only since glibc 2.37 */
    /* Symbols alone; those of a web browser come to tens of megabytes. */
    MINI_LIMIT = 512 << 20,
    MINI_STEP = 64 << 10,
};

/* Real debug information shrinks to about a fifth, and a run of zeros to a thousandth or less. */
#define MOST_RATIO 64
#define FREE_BYTES (UINT64_C(16) << 20)
#define MOST_BYTES (UINT64_C(8) << 30)

/* What all of a file's sections may come to. */
struct inflated_sizes {
    uint64_t spent;
    uint64_t beyond_ratio;
};

static void count_against_limit(struct inflated_sizes *sizes, Elf_Scn *section, GElf_Shdr *header,
                                uint64_t size)
{
    uint64_t plausible = MOST_RATIO * FG_MIN(header->sh_size, MOST_BYTES);
    uint64_t excess = size - FG_MIN(size, plausible);
    if (size <= MOST_BYTES - sizes->spent && excess <= FREE_BYTES - sizes->beyond_ratio) {
        sizes->spent += size;
        sizes->beyond_ratio += excess;
        return;
    }
    header->sh_type = SHT_NOBITS;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, header);
}

/* GNU's older form is "ZLIB" and a big-endian size, in a section named .zdebug_*. */
static uint64_t older_form_size(const struct fg_image *image, const GElf_Shdr *header)
{
    size_t names;
    const char *name = elf_getshdrstrndx(image->elf, &names) == 0
                           ? elf_strptr(image->elf, names, header->sh_name)
                           : NULL;
    struct fg_span bytes = {image->bytes, image->size};
    bytes = fg_span_drop(bytes, FG_MIN(header->sh_offset, bytes.length));
    uint64_t size = 0;
    if (name && fg_span_starts_with(fg_span_of(name), ".z") && fg_span_starts_with(bytes, "ZLIB") &&
        bytes.length >= strlen("ZLIB") + sizeof(size))
        memcpy(&size, bytes.bytes + strlen("ZLIB"), sizeof(size));
    return be64toh(size);
}

/* Marks as empty the compressed sections that claim to be larger than any real ones could be. It
 * comes before all else, since libelf inflates even a table of names unasked. */
static void limit_inflation(struct fg_image *image)
{
    struct inflated_sizes sizes = {0};
    GElf_Shdr header;
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && gelf_getchdr(section, &compression))
            count_against_limit(&sizes, section, &header, compression.ch_size);
    /* Only now is it safe to ask for names. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header))
            count_against_limit(&sizes, section, &header, older_form_size(image, &header));
}

void fg_elf_set_contents(Elf_Scn *section, struct fg_span contents)
{
    /* Which of the two libdw reads depends on its version. */
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    for (size_t index = 0; index < FG_COUNT(views) && views[index]; index++) {
        views[index]->d_buf = (char *)contents.bytes;
        views[index]->d_size = contents.length;
        views[index]->d_type = ELF_T_BYTE;
    }
}

static bool decompress(GElf_Word method, struct fg_span packed, char *bytes, size_t size)
{
    if (method == COMPRESSED_WITH_ZSTD)
        return ZSTD_decompress(bytes, size, packed.bytes, packed.length) == size;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool is_done = method == ELFCOMPRESS_ZLIB && decompressor &&
                   libdeflate_zlib_decompress(decompressor, packed.bytes, packed.length, bytes,
                                              size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return is_done;
}

static void inflate_marked(struct fg_image *image, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
        !gelf_getchdr(section, &compression))
        return;
    size_t size = compression.ch_size;
    size_t prefix = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *raw = elf_getdata(section, NULL) ? elf_rawdata(section, NULL) : NULL;
    if (!raw || raw->d_size < prefix || size == 0 || size > UINT32_MAX)
        return;
    /* The size may be damaged, so a failed allocation is no reason to exit. */
    char *bytes = malloc(size);
    struct fg_span packed = fg_span_drop((struct fg_span){raw->d_buf, raw->d_size}, prefix);
    if (!bytes || !decompress(compression.ch_type, packed, bytes, size)) {
        free(bytes);
        return;
    }
    FG_ARRAY_PUSH(&image->inflated, bytes);
    fg_elf_set_contents(section, (struct fg_span){bytes, size});
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

void fg_inflate_sections(struct fg_image *image)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        inflate_marked(image, section);
}

void fg_inflate_section(struct fg_image *image, Elf_Scn *section)
{
    /* Each of these does nothing to a section that is not compressed in its way. */
    inflate_marked(image, section);
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) && older_form_size(image, &header) > 0)
        elf_compress_gnu(section, 0, 0);
    elf_compress(section, 0, 0);
}

bool fg_inflate_mini_debug_info(const struct fg_image *image, struct fg_image *inner)
{
    Elf_Data *packed = elf_rawdata(fg_elf_section(image->elf, ".gnu_debugdata"), NULL);
    if (!packed)
        return false;

    lzma_stream stream = {.next_in = packed->d_buf, .avail_in = packed->d_size};
    struct fg_buffer file = {0};
    lzma_ret result = lzma_stream_decoder(&stream, MINI_LIMIT, 0);
    size_t limit = FG_MIN(FREE_BYTES + MOST_RATIO * packed->d_size, (size_t)MINI_LIMIT);
    while (result == LZMA_OK && file.count < limit) {
        FG_ARRAY_RESERVE(&file, file.count + MINI_STEP);
        stream.next_out = (uint8_t *)file.items + file.count;
        stream.avail_out = MINI_STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        file.count = stream.total_out;
    }
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return fg_image_adopt(inner, file.items, file.count);
    fg_buffer_deinit(&file);
    return false;
}

/* A copy cannot change under us, and does not count against the limit on mappings; but only a
 * mapping leaves the unread parts of a large file on disk. */
#define LARGEST_COPY (128 << 10)

void fg_images_prepare(void)
{
    elf_version(EV_CURRENT);
    fg_safe_mmap_prepare();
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
    limit_inflation(image);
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

    char *bytes = fg_safe_mmap(descriptor, size);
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
        fg_safe_munmap(image->bytes, image->size);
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
