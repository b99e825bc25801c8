/* The text of /proc. The input stands for every file of one process, and for the kernel's lists. */
#include <fcntl.h>

#include "fg/base/number.h"
#include "process/resident.h"
#include "source/procfs.h"
#include "source/system.h"
#include "source/watch/gauge.h"
#include "source/watch/parked.h"
#include "support/fuzz.h"
#include "symbol/jit/hotspot.h"
#include "symbol/jit/runtime.h"
#include "symbol/kernel.h"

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
    struct fg_thread_stat stat;
    if (fg_thread_stat_read(NO_SUCH_PID, NO_SUCH_PID, &stat))
        require(memchr(stat.name, '\0', sizeof(stat.name)), "the name ends");
    fg_process_of(NO_SUCH_PID);

    struct fg_gauge gauge = fg_gauge_of(NO_SUCH_PID, NO_SUCH_PID);
    struct fg_condition condition;
    if (fg_gauge_condition(&gauge, &condition))
        require(memchr(condition.name, '\0', sizeof(condition.name)), "the name ends");
    fg_gauge_schedule(&gauge, &(struct fg_schedule){0});
    fg_gauge_switches(&gauge, &(struct fg_switches){0});
    fg_gauge_close(&gauge);

    struct fg_parked parked = {0};
    if (fg_parked_read(&parked, NO_SUCH_PID, NO_SUCH_PID, NULL) == FG_PARKED_READ &&
        parked.sample.wait)
        touch(parked.sample.wait, strlen(parked.sample.wait));
    fg_parked_deinit(&parked);
}

static void read_mappings(void)
{
    struct fg_queue *queue = fg_queue_create((size_t)1 << 20);
    struct fg_survey survey = {0};
    for (int round = 0; round < 2; round++)
        fg_survey_refresh(&survey, NO_SUCH_PID, NO_SUCH_PID, 0, queue);
    fg_queue_end(queue, 0);
    for (const struct fg_event *event; (event = fg_queue_pop(queue));) {
        if (event->kind != FG_EVENT_MAP)
            continue;
        require(fg_survey_find(&survey, event->map.start), "a mapping is in the survey");
        fg_runtime_of(event->map.path);
        struct fg_resident resident = {0};
        fg_resident_find(event, &resident);
        fg_resident_deinit(&resident);
    }
    fg_survey_deinit(&survey);
    fg_queue_destroy(queue);
}

static void read_runtime(void)
{
    struct fg_target target = {NO_SUCH_PID, NO_SUCH_PID, .proc = NO_SUCH_PID, .tmp = -1};
    FG_AUTO_BUFFER struct fg_buffer options = {0};
    fg_read_runtime_options(&target, &options);
    fg_hotspot_readiness(&target, fg_buffer_span(&options));
    fg_hotspot_add_options(&target, &options);
    for (enum fg_runtime runtime = 0; runtime < FG_RUNTIME_COUNT; runtime++)
        fg_runtime_hint(runtime, fg_buffer_span(&options), true);
}

static void read_kernel(struct fg_span text)
{
    struct fg_cpus cpus = {0};
    fg_cpus_parse(text, &cpus);
    FG_ARRAY_FREE(&cpus);

    struct fg_kernel *kernel = fg_kernel_create(input_path, NULL);
    for (uint64_t address; text.length > 0;) {
        struct fg_span line = fg_span_split(&text, '\n');
        const struct fg_symbol *symbol = fg_parse_hex(fg_span_word(&line), &address)
                                             ? fg_kernel_find(kernel, address + 1)
                                             : NULL;
        if (symbol)
            touch(symbol->name, strlen(symbol->name));
    }
    fg_kernel_destroy(kernel);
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
