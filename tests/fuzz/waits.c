/* Wall-clock streams through fg-fold --every, which must keep all their weight wherever it places
 * it. A byte chooses the windows' length, and each three bytes a sample or a line of totals. */
#include <inttypes.h>
#include <sys/mman.h>

#include "fg/base/descriptor.h"
#include "fg/base/number.h"
#include "fg/fold/fold.h"
#include "support/fuzz.h"

#define MOST_RECORDS 100

#define CHOOSE(table, number) (table)[(number) % FG_COUNT(table)]

/* In microseconds. */
static const uint64_t lengths[] = {0,     1,     900,    8000,   10000,  15999,   16000,   20000,
                                   50000, 99000, 200000, 500000, 980000, 1000000, 1020000, 3000000};

static const uint64_t window_milliseconds[] = {70, 100, 333, 999, 1000, 2500};

static const char *const stacks[] = {
    "\t0 serve (/kiln)\n",
    "\t0 [blocked] ([unknown])\n\t0 poll (/kiln)\n",
    "\t0 [blocked] ([unknown])\n\t0 lock (/kiln)\n",
    "\t0 [runnable] ([unknown])\n\t0 lock (/kiln)\n",
    "\t0 [not-woken] (waker#1)\n\t0 -- ([unknown])\n\t0 [blocked] ([unknown])\n",
    "\t0 potter (waker:1/2#1)\n\t0 -- ([unknown])\n\t0 [blocked] ([unknown])\n",
};

static void add_time(struct fg_buffer *text, const char *before, uint64_t microseconds)
{
    fg_buffer_printf(text, "%s%" PRIu64 ".%06" PRIu64, before, microseconds / 1000000,
                     microseconds % 1000000);
}

/* Returns the weight of the samples. Nothing is sampled during a pause. */
static uint64_t add_stream(struct fg_buffer *text, struct fg_span rest)
{
    uint64_t time = 100000000;
    uint64_t total = 0;
    add_time(text, "# fg-record v=1 mode=wall unit=us backend=perf wakers=1 time=", time);
    for (size_t count = 0; rest.length > 0 && count < MOST_RECORDS; count++) {
        uint8_t record[3];
        take_bytes(&rest, record, sizeof(record));
        uint64_t weight = CHOOSE(lengths, record[1] >> 4);
        size_t kind = record[0] & 7;
        time += CHOOSE(lengths, record[1] & 15);
        if (kind >= FG_COUNT(stacks)) {
            add_time(text, "\n# fg-record time=", time);
            if (kind > FG_COUNT(stacks))
                add_time(text, " lost=0 paused=1\n# fg-record time=", time += weight);
            fg_buffer_add_text(text, kind > FG_COUNT(stacks) ? " lost=0 paused=0" : " lost=0");
            continue;
        }
        for (int i = 0; i < (record[0] & 128 ? 40 : 1); i++, total += weight) {
            fg_buffer_printf(text, "\nkiln 1/%d", 1 + (record[0] >> 3 & 1));
            add_time(text, " ", time - CHOOSE(lengths, record[2]));
            fg_buffer_printf(text, ": %" PRIu64 " wall:\n%s", weight, stacks[kind]);
        }
    }
    add_time(text, "\n# fg-record time=", time);
    fg_buffer_add_text(text, " lost=0 end=1\n");
    return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span rest = {(const char *)data, size};
    uint64_t every = CHOOSE(window_milliseconds, take_byte(&rest)) * FG_MILLISECOND;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    uint64_t total = add_stream(&text, rest);
    if (total == 0)
        return 0;

    FG_AUTO_CLOSE int file = memfd_create("windows", MFD_CLOEXEC);
    FG_AUTO_FREE char *path = fg_format("/dev/fd/%d", file);
    struct fg_io_options io = io_of(fg_buffer_span(&text));
    io.output = path;
    struct fg_error error = {0};
    bool is_folded = fg_fold_windows(&io, &(struct fg_fold_options){.every = every}, false, &error);
    require(is_folded, "the stream is folded");

    io.inputs = (const char *const *)&path;
    FG_AUTO_PROFILE struct fg_profile *merged =
        fg_folded_load(&io, &(struct fg_folded_options){0}, &error);
    require(merged && fg_profile_total(merged, FG_AFTER) == fg_weight_of(total),
            "the windows hold all the weight");
    return 0;
}
