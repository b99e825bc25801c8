#include "inflate.h"

#include <endian.h>
#include <lzma.h>
#include <zstd.h>

#include "fg/base/buffer.h"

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
struct allowance {
    uint64_t spent;
    uint64_t beyond_ratio;
};

static void charge(struct allowance *allowance, Elf_Scn *section, GElf_Shdr *header, uint64_t size)
{
    uint64_t earned = MOST_RATIO * FG_MIN(header->sh_size, MOST_BYTES);
    uint64_t excess = size - FG_MIN(size, earned);
    if (size <= MOST_BYTES - allowance->spent && excess <= FREE_BYTES - allowance->beyond_ratio) {
        allowance->spent += size;
        allowance->beyond_ratio += excess;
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

void fg_limit_inflation(struct fg_image *image)
{
    struct allowance allowance = {0};
    GElf_Shdr header;
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && gelf_getchdr(section, &compression))
            charge(&allowance, section, &header, compression.ch_size);
    /* Only now is it safe to ask for names. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header))
            charge(&allowance, section, &header, older_form_size(image, &header));
}

static void inflate_zstd(struct fg_image *image, Elf_Scn *section, GElf_Shdr *header, size_t size)
{
    size_t prefix = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
    /* Which of the two libdw reads depends on its version. */
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    if (!views[0] || !views[1] || views[1]->d_size < prefix || size == 0 || size > UINT32_MAX)
        return;
    /* The size may be damaged, so to be refused it is no reason to exit. */
    char *bytes = malloc(size);
    const char *packed = (const char *)views[1]->d_buf + prefix;
    if (!bytes || ZSTD_decompress(bytes, size, packed, views[1]->d_size - prefix) != size) {
        free(bytes);
        return;
    }
    FG_ARRAY_PUSH(&image->inflated, bytes);
    for (size_t index = 0; index < FG_COUNT(views); index++) {
        views[index]->d_buf = bytes;
        views[index]->d_size = size;
        views[index]->d_type = ELF_T_BYTE;
    }
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section, header);
}

static void inflate_if_zstd(struct fg_image *image, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
        gelf_getchdr(section, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD)
        inflate_zstd(image, section, &header, compression.ch_size);
}

void fg_inflate_zstd_sections(struct fg_image *image)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        inflate_if_zstd(image, section);
}

void fg_inflate_section(struct fg_image *image, Elf_Scn *section)
{
    /* Each of these does nothing to a section that is not compressed in its way. */
    inflate_if_zstd(image, section);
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
