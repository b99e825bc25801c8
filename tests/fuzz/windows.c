/* Series of windows through the heat map and the search for bursts. Text would seldom have enough
 * of them, so a byte chooses the mode, a byte the width, and each five bytes a run of windows. */
#include <inttypes.h>

#include "fg/analyze/bursts.h"
#include "fg/profile/folded.h"
#include "fg/render/svg.h"
#include "support/fuzz.h"

#define MOST_WINDOWS 600

#define CHOOSE(table, number) (table)[(number) % FG_COUNT(table)]

static const char *const modes[] = {
    "mode=cpu unit=samples rate=100",
    "mode=wall unit=us rate=100",
    "mode=off-cpu unit=us",
    "mode=cpu unit=samples rate=0.000000001",
    "mode=wall unit=ns rate=1000000000000",
    "unit=bytes",
};

/* In milliseconds. */
static const uint64_t lengths[] = {20, 0, 1, 7, 100, 700, 1000, 60000, 86400000, 9000000000000};

static const char *const more_facts[] = {
    "",
    "ticks=2",
    "ticks=1000000000000",
    "samples=1",
    "lost=50",
    "elapsed=none",
    "elapsed=-3",
    "elapsed=9000000000",
    "elapsed=-9000000000",
    "start=2026-03-01T04:07:00Z",
};

static const char *const stacks[] = {
    "main;serve",
    "main;a<&;read",
    "main;a<&;[blocked]",
    "main;serve;[runnable]",
    "main;[blocked];--;a<&",
    "main;[unsampled]",
    "[blocked]",
    "--",
};

static const char *const weights[] = {"2", "0", "0.000000001", "20", "20000", "1000000000000000"};

static void add_windows(struct fg_buffer *text, const char *mode, struct fg_span rest)
{
    uint64_t time = 0;
    for (size_t count = 0; rest.length > 0 && count < MOST_WINDOWS;) {
        uint8_t run[5];
        take_bytes(&rest, run, sizeof(run));
        uint64_t length = CHOOSE(lengths, run[1] & 15);
        uint64_t jump = run[1] >> 4 ? CHOOSE(lengths, run[1] >> 4) : 0;
        time = run[0] & 128 ? time - FG_MIN(time, jump) : time + jump;
        for (int i = 0; i <= (run[0] & 127); i++, count++, time += length) {
            fg_buffer_printf(text,
                             "# fg %s %s window=%" PRIu64 ".%03" PRIu64 " duration=%" PRIu64
                             ".%03" PRIu64 " 0\n",
                             mode, CHOOSE(more_facts, run[2]), time / 1000, time % 1000,
                             length / 1000, length % 1000);
            for (size_t stack = 0; stack < FG_COUNT(stacks); stack++)
                if (run[3] >> stack & 1)
                    fg_buffer_printf(text, "%s %s\n", stacks[stack], CHOOSE(weights, run[4]));
        }
    }
}

static void check_bursts(const struct fg_profile *profile)
{
    size_t count;
    fg_profile_windows(profile, &count);
    FG_AUTO_FREE bool *is_taken = fg_allocate(count + 1, sizeof(*is_taken));
    FG_AUTO_BURSTS struct fg_bursts bursts = fg_bursts_of(profile);
    for (size_t i = 0; i < bursts.groups.count; i++) {
        const struct fg_burst *group = &bursts.groups.items[i];
        for (size_t j = 0; j < group->episodes.count; j++) {
            const struct fg_episode *episode = &group->episodes.items[j];
            require(episode->first < episode->end && episode->end <= count,
                    "an episode is some of the windows");
            for (size_t window = episode->first; window < episode->end; window++) {
                require(!is_taken[window], "no two episodes share a window");
                is_taken[window] = true;
            }
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fg_span rest = {(const char *)data, size};
    const char *mode = CHOOSE(modes, take_byte(&rest));
    struct fg_svg_options options = FG_SVG_DEFAULTS;
    options.row_height = 18;
    options.is_heat_map = true;
    options.width = FG_SVG_MINIMUM_WIDTH + 8 * (uint64_t)take_byte(&rest);
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    add_windows(&text, mode, rest);

    struct fg_io_options io = io_of(fg_buffer_span(&text));
    struct fg_error error = {0};
    FG_AUTO_PROFILE struct fg_profile *profile =
        fg_folded_load(&io, &(struct fg_folded_options){.keeps_windows = true}, &error);
    if (profile)
        check_bursts(profile);
    FG_AUTO_OUTPUT struct fg_output *output = open_sink();
    bool is_drawn = profile && fg_svg_write(profile, &options, output, &io.log, &error);
    require(is_drawn || error.message[0] != '\0', "a failure has a message");
    return 0;
}
