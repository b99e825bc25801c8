#include "modules.h"

#include <errno.h>
#include <unistd.h>

#include "fg/base/buffer.h"
#include "mapped_file.h"
#include "resident.h"

/* Where the module is kept. The place lasts until the next call. */
static struct fg_module **place_for(struct fg_modules *modules,
                                    const struct fg_file_identity *identity, struct fg_span name)
{
    FG_AUTO_BUFFER struct fg_buffer key = {0};
    fg_buffer_add(&key, (struct fg_span){(const char *)identity, sizeof(*identity)});
    fg_buffer_add(&key, name);
    uint32_t id = fg_strings_intern(&modules->keys, fg_buffer_span(&key));
    FG_ARRAY_EXTEND(&modules->by_key, (size_t)id + 1);
    return &modules->by_key.items[id];
}

static struct fg_module *add_module(struct fg_modules *modules, struct fg_span path)
{
    struct fg_module *module = FG_NEW(struct fg_module);
    module->id = (uint32_t)modules->all.count;
    module->path = fg_format("%.*s", FG_SPAN_ARGUMENTS(path));
    module->places.downloads = modules->downloads;
    FG_ARRAY_PUSH(&modules->all, module);
    return module;
}

static struct fg_module *vdso_module(struct fg_modules *modules, const struct fg_map_event *map)
{
    /* Ours is the same as that of any other 64-bit process. */
    bool is_ours = map->start > UINT32_MAX;
    struct fg_file_identity identity = {.size = is_ours};
    struct fg_module **place = place_for(modules, &identity, fg_span_of(map->path));
    if (!*place) {
        *place = add_module(modules, fg_span_of(map->path));
        if (!is_ours || !fg_image_load_vdso(&(*place)->image))
            (*place)->problem = "it is not the vDSO that this program has";
    }
    return *place;
}

static struct fg_module *resident_module(struct fg_modules *modules, const struct fg_event *event,
                                         const struct fg_file_identity *identity)
{
    FG_CLEANUP(fg_resident_deinit) struct fg_resident resident = {0};
    if (!fg_resident_find(event, &resident))
        return NULL;
    struct fg_module **place =
        place_for(modules, identity, (struct fg_span){resident.head, sizeof(resident.head)});
    if (!*place) {
        *place = add_module(modules, fg_mapped_file_path(&event->map));
        if (!fg_resident_load(&resident, &(*place)->image))
            (*place)->problem = "the file is gone";
    }
    return *place;
}

static struct fg_module *file_module(struct fg_modules *modules, const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    struct fg_span path = fg_mapped_file_path(map);
    struct fg_file_identity identity;
    const char *problem;
    int descriptor = fg_mapped_file_open(event, &identity, &problem);
    struct fg_module *resident = descriptor < 0 ? resident_module(modules, event, &identity) : NULL;
    if (resident)
        return resident;

    struct fg_module **place =
        place_for(modules, &identity, descriptor < 0 ? path : fg_span_of(""));
    if (!*place) {
        *place = add_module(modules, path);
        errno = 0;
        if (descriptor < 0)
            (*place)->problem = problem;
        else if (!fg_image_load(&(*place)->image, descriptor))
            (*place)->problem = errno == ENOMEM ? "out of memory for the file; raise ulimit -v"
                                                : "the file is not ELF, or is mostly holes";
    }
    if (descriptor >= 0)
        close(descriptor);
    return *place;
}

/* Shared memory has a path, and holds a compiler's output more often than a program. */
static bool is_shared_memory(const char *path)
{
    static const char *const prefixes[] = {"/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t index = 0; index < FG_COUNT(prefixes); index++)
        if (fg_span_starts_with(fg_span_of(path), prefixes[index]))
            return true;
    return false;
}

static struct fg_module *module_for(struct fg_modules *modules, const struct fg_event *event)
{
    const char *path = event->map.path;
    if (strcmp(path, "[vdso]") == 0)
        return vdso_module(modules, &event->map);
    if (path[0] != '/' || path[1] == '/')
        return NULL;
    struct fg_module *module = file_module(modules, event);
    return module->problem && is_shared_memory(path) ? NULL : module;
}

/* How far a file offset in the mapping is from its address in the module. Segments can share a
 * page of the file, and then the executable one is meant. */
static uint64_t address_shift(const struct fg_image *image, const struct fg_map_event *map)
{
    uint64_t shift = 0;
    for (size_t index = 0; index < image->segments.count; index++) {
        const GElf_Phdr *segment = &image->segments.items[index];
        if (segment->p_type != PT_LOAD || segment->p_offset >= map->file_offset + map->length ||
            segment->p_offset + segment->p_filesz <= map->file_offset)
            continue;
        shift = segment->p_vaddr - segment->p_offset;
        if (segment->p_flags & PF_X)
            break;
    }
    return shift;
}

static void search_root(struct fg_module *module, const struct fg_event *event)
{
    const struct fg_pin *pin = event->map.pin;
    FG_AUTO_FREE char *path =
        fg_format("%.*s", FG_SPAN_ARGUMENTS(fg_mapped_file_path(&event->map)));
    if (pin) {
        fg_module_search_root(module, &pin->root, path);
        return;
    }
    struct fg_root root;
    fg_root_init(&root, event);
    fg_module_search_root(module, &root, path);
    fg_root_deinit(&root);
}

struct fg_mapping fg_modules_map(struct fg_modules *modules, const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    struct fg_mapping mapping = {map->start, map->start + map->length, 0,
                                 module_for(modules, event)};
    if (mapping.module) {
        search_root(mapping.module, event);
        mapping.bias = map->start - map->file_offset - address_shift(&mapping.module->image, map);
    }
    return mapping;
}

void fg_modules_deinit(struct fg_modules *modules)
{
    for (size_t index = 0; index < modules->all.count; index++)
        fg_module_destroy(modules->all.items[index]);
    FG_ARRAY_FREE(&modules->all);
    FG_ARRAY_FREE(&modules->by_key);
    fg_downloads_destroy(modules->downloads);
    fg_strings_deinit(&modules->keys);
}
