/* Turns a map event into a module. A live target identifies the mapped file, and loads it if it is
 * new: from disk, from the process's memory if it has been deleted, or from our own vDSO. A
 * replay file holds the whole content of each such file, and of each debug file that was found for
 * it. The files of a perf.data recording are found by recorded_files.c. */
#include "modules.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fg/base/buffer.h"
#include "fg/base/descriptor.h"
#include "fg/event/mapped_file.h"
#include "memory_image.h"
#include "recorded_files.h"

#define PAGE_BYTES UINT64_C(4096)

/* The file behind a mapping. If it has a module already, only `id` is set. */
struct file {
    uint64_t id;
    struct fg_image image;
    const char *problem; /* why the image is empty */
    uid_t owner;
};

/* Sets the file's id, and says whether it is new. */
static bool identify(struct fg_modules *modules, struct fg_file_identity identity,
                     struct fg_span name, struct file *file)
{
    FG_AUTO_BUFFER struct fg_buffer key = {0};
    fg_buffer_add(&key, (struct fg_span){(const char *)&identity, sizeof(identity)});
    fg_buffer_add(&key, name);
    file->id = fg_strings_intern(&modules->keys, fg_buffer_span(&key));
    return file->id == modules->all.count;
}

static void load_vdso(struct fg_modules *modules, const struct fg_map_event *map, struct file *file)
{
    /* Ours is the same as that of any other 64-bit process. */
    bool is_ours = map->start > UINT32_MAX;
    if (identify(modules, (struct fg_file_identity){.size = is_ours}, fg_span_of(map->path),
                 file) &&
        !(is_ours && fg_image_load_vdso(&file->image)))
        file->problem = "it is not the vDSO that this program has";
}

/* False also if the process cannot be read. */
static bool differs_from_memory(const struct fg_event *event, int descriptor,
                                struct fg_memory_image *copy)
{
    char head[sizeof(copy->head)];
    ssize_t length = pread(descriptor, head, sizeof(head), 0);
    copy->may_have_name = true;
    return length >= 0 && fg_memory_image_find(event, copy) &&
           memcmp(head, copy->head, (size_t)length) != 0;
}

static void load_file(struct fg_modules *modules, const struct fg_event *event, struct file *file)
{
    struct fg_file_identity identity;
    const char *problem;
    FG_AUTO_CLOSE int descriptor = fg_mapped_file_open(event, &identity, &problem);
    FG_CLEANUP(fg_memory_image_deinit) struct fg_memory_image copy = {0};
    bool is_replaced = descriptor >= 0 && fg_mapped_file_is_in_doubt(&event->map, descriptor) &&
                       differs_from_memory(event, descriptor, &copy);
    if (descriptor >= 0 && !is_replaced) {
        if (!identify(modules, identity, fg_span_of(""), file))
            return;
        struct stat status;
        if (fstat(descriptor, &status) == 0)
            file->owner = status.st_uid;
        errno = 0;
        if (!fg_image_load(&file->image, descriptor))
            file->problem = errno == ENOMEM ? "out of memory for the file; raise ulimit -v"
                                            : "the file is not ELF, or is mostly holes";
    } else if (is_replaced || fg_memory_image_find(event, &copy)) {
        if (identify(modules, identity, (struct fg_span){copy.head, sizeof(copy.head)}, file) &&
            !fg_memory_image_load(&copy, &file->image))
            file->problem = "the file is gone";
    } else if (identify(modules, identity, fg_mapped_file_path(&event->map), file)) {
        file->problem = problem;
    }
}

struct fg_debug_places fg_modules_places(const struct fg_modules *modules)
{
    return (struct fg_debug_places){.downloads = modules->downloads,
                                    .folders = modules->folders,
                                    .has_perf_cache = modules->recording != NULL};
}

static void load_recorded(struct fg_modules *modules, const struct fg_event *event,
                          struct file *file)
{
    const struct fg_map_event *map = &event->map;
    /* The vDSO of a 32-bit process is another. */
    struct fg_file_identity identity = {map->device, map->inode, map->generation,
                                        .size = map->path[0] != '/' && map->start > UINT32_MAX};
    FG_AUTO_BUFFER struct fg_buffer name = {0};
    fg_buffer_add(&name, (struct fg_span){map->build_id.bytes, sizeof(map->build_id.bytes)});
    fg_buffer_add_text(&name, map->path);
    if (!identify(modules, identity, fg_buffer_span(&name), file))
        return;
    struct fg_debug_file found = {0};
    file->problem =
        fg_recorded_file_load(modules->recording, fg_modules_places(modules), event, &found);
    file->image = found.image;
    file->owner = geteuid();
    free(found.path);
    /* Some tools leave the segments of a debug file as they were, where other bytes now lie. */
    if (file->image.elf && fg_is_debug_only(&file->image)) {
        file->image.segments.count = 0;
        file->problem =
            "only its debug file was found; give a folder with the file itself to --symbols";
    }
}

static void exchange_image(struct fg_replay_file *replay, struct fg_image *image)
{
    struct fg_span bytes = fg_replay_file_bytes(replay, (struct fg_question){FG_ASK_FILE_CONTENT},
                                                (struct fg_span){image->bytes, image->size});
    if (fg_is_replaying(replay) && bytes.length > 0)
        fg_image_adopt(image, memcpy(fg_allocate(bytes.length + 1, 1), bytes.bytes, bytes.length),
                       bytes.length);
}

/* Which .dwo files are needed is known only when their units are sampled, so a container is
 * searched for them then, through a process that was last seen to map the module. */
static void search_last_root(const struct fg_modules *modules, struct fg_debug_request request,
                             struct fg_debug_file *file)
{
    const struct fg_map_entry *process = fg_map_find(&modules->contained_users, request.module_id);
    struct fg_root root;
    fg_root_init(&root, process ? (pid_t)process->number : 0);
    request.path = fg_root_inner_path(&root, request.path);
    struct fg_debug_places places = {&root, .owner = modules->owners.items[request.module_id]};
    if (root.folder >= 0)
        fg_debug_search(places, &request, file);
    fg_root_deinit(&root);
}

static void find_debug_file(void *context, const struct fg_debug_request *request,
                            struct fg_debug_file *file)
{
    struct fg_modules *modules = context;
    struct fg_debug_places places = fg_modules_places(modules);
    places.root = modules->root;
    places.downloads = modules->root ? NULL : modules->downloads;
    places.owner = modules->owners.items[request->module_id];
    if (!fg_is_replaying(modules->replay) && request->skeleton)
        search_last_root(modules, *request, file);
    if (!fg_is_replaying(modules->replay) && !file->image.elf)
        fg_debug_search(places, request, file);
    struct fg_question question = {FG_ASK_DEBUG_FILE, request->kind, request->image->size};
    if (request->skeleton)
        question = (struct fg_question){FG_ASK_SPLIT_FILE, request->kind, request->skeleton->id};
    file->lacked_memory = fg_replay_file_number(modules->replay, question, file->lacked_memory);
    exchange_image(modules->replay, &file->image);
}

static struct fg_debug_finder finder_of(struct fg_modules *modules)
{
    return (struct fg_debug_finder){find_debug_file, modules};
}

/* NULL only if a replay file is damaged. */
static struct fg_module *module_of(struct fg_modules *modules, const struct fg_event *event,
                                   const char *path)
{
    struct fg_replay_file *replay = modules->replay;
    struct file file = {.owner = FG_NOBODY};
    if (modules->recording)
        load_recorded(modules, event, &file);
    else if (!fg_is_replaying(replay) && path[0] == '/')
        load_file(modules, event, &file);
    else if (!fg_is_replaying(replay))
        load_vdso(modules, &event->map, &file);

    struct fg_question question = {FG_ASK_MODULE, (uint64_t)event->pid, event->map.start};
    file.id = fg_replay_file_number(replay, question, file.id);
    if (file.id == modules->all.count) {
        file.problem = fg_replay_file_text(replay, question, file.problem);
        exchange_image(replay, &file.image);
        FG_ARRAY_PUSH(&modules->owners, file.owner);
        FG_ARRAY_PUSH(&modules->all, fg_module_create((uint32_t)file.id, path, file.image,
                                                      file.problem, finder_of(modules)));
    }
    return file.id < modules->all.count ? modules->all.items[file.id] : NULL;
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

/* A debug file has the addresses of its segments, but need not have their offsets. So the mapping
 * must be the whole of its only executable one, or start with that as the file does. */
static bool find_bias_by_size(Elf *elf, const struct fg_map_event *map, uint64_t *bias)
{
    size_t matches = 0;
    bool is_first = true;
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            uint64_t start = segment.p_vaddr & -PAGE_BYTES;
            uint64_t end = (segment.p_vaddr + segment.p_memsz + PAGE_BYTES - 1) & -PAGE_BYTES;
            matches += map->length == end - start || (is_first && map->file_offset == 0) ? 1 : 2;
            *bias = map->start - start;
        }
        is_first &= segment.p_type != PT_LOAD;
    }
    return matches == 1;
}

/* A process in a container may have debug files in its own root. */
static void search_root(struct fg_modules *modules, struct fg_module *module,
                        const struct fg_event *event, const char *path)
{
    const struct fg_pin *pin = event->map.pin;
    struct fg_root own;
    fg_root_init(&own, pin || fg_is_replaying(modules->replay) ? 0 : fg_event_verified_pid(event));
    const struct fg_root *root = pin ? &pin->root : &own;
    uint64_t identity = fg_replay_file_number(modules->replay, (struct fg_question){FG_ASK_ROOT},
                                              root->folder < 0 ? 0 : root->identity);
    modules->root = root;
    if (identity != 0)
        fg_module_search(module, finder_of(modules), identity, fg_root_inner_path(root, path));
    modules->root = NULL;
    if (identity != 0 && fg_event_verified_pid(event) != 0)
        fg_map_put(&modules->contained_users, fg_module_id(module))->number = (uint64_t)event->pid;
    fg_root_deinit(&own);
}

struct fg_mapping fg_modules_map(struct fg_modules *modules, const struct fg_event *event)
{
    const struct fg_map_event *map = &event->map;
    struct fg_mapping mapping = {map->start, map->start + map->length};
    if (strcmp(map->path, "[vdso]") != 0 && (map->path[0] != '/' || map->path[1] == '/'))
        return mapping;
    FG_AUTO_FREE char *path = fg_format("%.*s", FG_SPAN_ARGUMENTS(fg_mapped_file_path(map)));
    struct fg_module *module = module_of(modules, event, path);
    if (!module || (!fg_module_elf(module) && fg_is_anonymous_memory(fg_span_of(path))))
        return mapping;
    search_root(modules, module, event, path);
    mapping.module = module;
    mapping.bias = map->start - map->file_offset - address_shift(fg_module_image(module), map);
    if (modules->recording && fg_module_elf(module) &&
        fg_module_image(module)->segments.count == 0 &&
        !find_bias_by_size(fg_module_elf(module), map, &mapping.bias))
        return (struct fg_mapping){mapping.start, mapping.end};
    return mapping;
}

void fg_modules_deinit(struct fg_modules *modules)
{
    for (size_t index = 0; index < modules->all.count; index++)
        fg_module_destroy(modules->all.items[index]);
    FG_ARRAY_FREE(&modules->all);
    FG_ARRAY_FREE(&modules->owners);
    fg_map_deinit(&modules->contained_users);
    fg_downloads_destroy(modules->downloads);
    fg_strings_deinit(&modules->keys);
}
