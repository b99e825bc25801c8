/* The text of /proc. The input stands for every file of one process, and for the kernel's lists. */
#include <fcntl.h>

#include "fg/base/number.h"
#include "fg/offcpu/blocked_stack.h"
#include "fg/os/procfs.h"
#include "fg/os/system.h"
#include "fg/os/task_files.h"
#include "fg/tasks/synthesize.h"
#include "runtime/runtime.h"
#include "support/fuzz.h"
#include "target/jvm_attach_check.h"
#include "target/kallsyms.h"
#include "target/memory_image.h"

/* The target's folder is reached by a descriptor too, whose number is then in the path. */
#define FOLDER "/proc/self/fd/" TEXT_OF(NO_SUCH_PID) "/"
#define TEXT_OF(macro) QUOTED(macro)
#define QUOTED(word) #word

static const char *input_path;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap. */
int __real_open64(const char *path, int flags, mode_t mode);
int __wrap_open64(const char *path, int flags, mode_t mode);

int __wrap_open64(const char *path, int flags, mode_t mode)
{
    struct fg_span name = fg_span_of(path);
    bool is_input = fg_span_starts_with(name, "/proc/" TEXT_OF(NO_SUCH_PID) "/") ||
                    fg_span_starts_with(name, FOLDER) || fg_span_is(name, "/proc/self/fd/modules");
    return __real_open64(is_input ? input_path : path, flags, mode);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void read_thread(void)
{
    struct fg_task_stat stat;
    if (fg_task_stat_read(NO_SUCH_PID, NO_SUCH_PID, &stat))
        require(memchr(stat.name, '\0', sizeof(stat.name)), "the name ends");
    fg_process_of(NO_SUCH_PID);

    struct fg_task_files files = fg_task_files_of(NO_SUCH_PID, NO_SUCH_PID);
    struct fg_task_stat condition;
    if (fg_task_read_stat(&files, &condition))
        require(memchr(condition.name, '\0', sizeof(condition.name)), "the name ends");
    fg_task_read_schedstat(&files, &(struct fg_schedstat){0});
    fg_task_read_switches(&files, &(struct fg_switch_counts){0});
    fg_task_files_close(&files);

    FG_AUTO_FREE struct fg_sample *blocked = NULL;
    fg_blocked_stack_read(NO_SUCH_PID, NO_SUCH_PID, NULL, NULL, &blocked);
    if (blocked && blocked->wait)
        touch(blocked->wait, strlen(blocked->wait));
}

static void read_mappings(void)
{
    struct fg_queue *queue = fg_queue_create((size_t)1 << 20);
    struct fg_process process = {NO_SUCH_PID};
    for (int round = 0; round < 2; round++)
        fg_synthesize_maps(&process, NO_SUCH_PID, 0, queue);
    fg_queue_end(queue, 0);
    for (const struct fg_event *event; (event = fg_queue_pop(queue));) {
        if (event->kind != FG_EVENT_MAP)
            continue;
        require(fg_maps_snapshot_find(&process.maps, event->map.start),
                "a mapping is in the snapshot");
        fg_runtime_of(event->map.path);
        struct fg_memory_image resident = {0};
        fg_memory_image_find(event, &resident);
        fg_memory_image_deinit(&resident);
    }
    fg_maps_snapshot_deinit(&process.maps);
    fg_queue_destroy(queue);
}

static void read_runtime(void)
{
    struct fg_process_handle target = {NO_SUCH_PID, NO_SUCH_PID, .proc = NO_SUCH_PID, .tmp = -1};
    FG_AUTO_BUFFER struct fg_buffer options = {0};
    fg_handle_read_options(&target, fg_jvm_runtime.option_variables, &options);
    fg_hotspot_readiness(&target, fg_buffer_span(&options));
    fg_hotspot_add_options(&target, &options);
    fg_jvm_runtime.hint(fg_buffer_span(&options), true);
    fg_node_runtime.hint(fg_buffer_span(&options), true);
}

static void read_kernel(struct fg_span text)
{
    struct fg_cpus cpus = {0};
    fg_cpus_parse(text, &cpus);
    FG_ARRAY_FREE(&cpus);

    struct fg_kallsyms *kernel = fg_kallsyms_create(input_path, NULL);
    for (uint64_t address; text.length > 0;) {
        struct fg_span line = fg_span_split(&text, '\n');
        const struct fg_symbol *symbol = fg_parse_hex(fg_span_word(&line), &address)
                                             ? fg_kallsyms_find(kernel, address + 1)
                                             : NULL;
        if (symbol)
            touch(symbol->name, strlen(symbol->name));
    }
    fg_kallsyms_destroy(kernel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span text = {(const char *)data, size};
    input_path = io_of(text).inputs[0];
    read_thread();
    read_mappings();
    read_runtime();
    read_kernel(text);
    return 0;
}
