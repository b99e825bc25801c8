#include "starvation.h"

#include "fg/base/file.h"
#include "fg/base/number.h"

#define LOOK_INTERVAL (FG_SECOND / 10)

void fg_starvation_observe(struct fg_starvation *starvation, const struct fg_event *event)
{
    if (event->is_hearsay || event->time < starvation->next_look)
        return;
    starvation->next_look = event->time + LOOK_INTERVAL;
    FG_AUTO_FREE char *path = fg_format("/proc/%d/task/%d/schedstat", event->pid, event->tid);
    FG_AUTO_BUFFER struct fg_buffer content = {0};
    if (!fg_read_file(path, &content))
        return;
    struct fg_span text = fg_buffer_span(&content);
    uint64_t running;
    uint64_t runnable;
    if (fg_parse_decimal(fg_span_word(&text), &running) && running > 0 &&
        fg_parse_decimal(fg_span_word(&text), &runnable)) {
        starvation->sum += (double)runnable / (double)running;
        starvation->looks++;
    }
}

uint64_t fg_starvation_time(const struct fg_starvation *starvation, uint64_t cpu_time)
{
    if (starvation->looks == 0)
        return 0;
    return (uint64_t)((double)cpu_time * starvation->sum / (double)starvation->looks);
}
