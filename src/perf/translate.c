/* A sample stream has one event, so the samples of the others are only counted. The records of
 * mappings and processes are taken from whichever event has them. */
#include "translate.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fg/base/perf_event_name.h"

/* Those that the headers of older kernels lack. */
#define RECORD_CALLCHAIN_DEFERRED 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define LOST_BY_FILTER (1 << 15)

/* perf record --off-cpu writes its totals last, with times from here on. */
#define OFF_CPU_TIME (UINT64_MAX << 32)

void fg_perf_translator_deinit(struct fg_perf_translator *translator)
{
    fg_order_deinit(&translator->order);
    fg_map_deinit(&translator->counters);
    fg_map_deinit(&translator->chains);
}

static bool is_dummy(const struct fg_recorded_event *event)
{
    return event->attributes.type == PERF_TYPE_SOFTWARE &&
           event->attributes.config == PERF_COUNT_SW_DUMMY;
}

static bool fail_to_choose(const struct fg_perf_translator *translator, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer names = {0};
    const struct fg_perf_header *header = translator->header;
    for (size_t index = 0; index < header->events.count; index++)
        if (!is_dummy(&header->events.items[index]))
            fg_buffer_printf(&names, "%s%s", names.count > 0 ? ", " : "",
                             header->events.items[index].name);
    if (names.count == 0)
        return fg_fail(error, "it has no event that takes samples");
    return fg_fail(error, "it has no event '%s', only %s", translator->wanted,
                   fg_buffer_text(&names));
}

/* A hybrid processor has a PMU for each kind of core, which is the type or the upper half of the
 * config. Any other event that was recorded twice must not be counted twice. */
static bool is_on_other_cores(const struct fg_recorded_event *one,
                              const struct fg_recorded_event *other)
{
    return fg_perf_events_count_the_same(fg_span_of(one->name), fg_span_of(other->name)) &&
           (one->attributes.type != other->attributes.type ||
            (one->attributes.config ^ other->attributes.config) >> 32 != 0);
}

bool fg_perf_translator_choose(struct fg_perf_translator *translator, struct fg_error *error)
{
    if (translator->has_chosen)
        return true;
    struct fg_perf_header *header = translator->header;
    for (size_t index = 0; index < header->events.count; index++) {
        struct fg_recorded_event *event = &header->events.items[index];
        struct fg_span name = fg_span_of(event->name);
        if (is_dummy(event) ||
            (translator->wanted && !fg_perf_event_is_wanted(translator->wanted, name)))
            continue;
        event->is_chosen = !translator->has_chosen ||
                           is_on_other_cores(&header->events.items[translator->chosen], event);
        if (!translator->has_chosen)
            translator->chosen = index;
        translator->has_chosen = true;
    }
    if (!translator->has_chosen)
        return fail_to_choose(translator, error);
    const struct fg_recorded_event *event = &header->events.items[translator->chosen];
    struct fg_span base = fg_split_perf_event_name(fg_span_of(event->name)).base;
    translator->counts_samples = fg_perf_event_meaning(base).is_clock && event->attributes.freq &&
                                 !(event->layout.sample_type & PERF_SAMPLE_READ);
    translator->is_off_cpu = fg_span_is(base, "offcpu-time");
    translator->is_foreign = header->machine && strcmp(header->machine, FG_ARCH_NAME) != 0;
    return true;
}

enum fg_callers fg_callers_of(const struct fg_recorded_event *event)
{
    uint64_t fields = event->layout.sample_type;
    if (fields & PERF_SAMPLE_STACK_USER && fields & PERF_SAMPLE_REGS_USER)
        return FG_CALLERS_IN_STACK;
    if (fields & PERF_SAMPLE_BRANCH_STACK &&
        event->layout.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return FG_CALLERS_LISTED;
    return fields & PERF_SAMPLE_CALLCHAIN && !event->attributes.exclude_callchain_user
               ? FG_CALLERS_BY_FRAME_POINTER
               : FG_CALLERS_UNRECORDED;
}

static struct fg_event *add(struct fg_perf_translator *translator, struct fg_event *event,
                            uint64_t cookie)
{
    if (event->time >= OFF_CPU_TIME)
        event->time = translator->latest;
    translator->latest = FG_MAX(translator->latest, event->time);
    event->is_unverified = true;
    return fg_order_add(&translator->order, event, cookie);
}

/* The first address is where the thread was, and the others are those that it returns to. */
static void set_chain(struct fg_sample *sample, struct fg_perf_words user)
{
    if (user.count == 0)
        return;
    sample->callers = FG_CALLERS_BY_FRAME_POINTER;
    fg_register_set(&sample->registers, FG_PC, user.items[0]);
    sample->chain = (struct fg_chain){.returns = user.items + 1, .count = user.count - 1};
}

/* The last branch records are the calls that have not returned, innermost first. */
static void set_branches(struct fg_sample *sample, struct fg_perf_words branches, uint64_t *returns)
{
    size_t count = 0;
    for (struct perf_branch_entry call; fg_perf_take_into(&branches, &call, sizeof(call));) {
        if (!fg_register_is_known(&sample->registers, FG_PC))
            fg_register_set(&sample->registers, FG_PC, call.to);
        returns[count++] = call.from + 1;
    }
    sample->chain = (struct fg_chain){.returns = returns, .count = count};
}

/* A cookie is unique only within its thread. The result is never 0. */
static uint64_t key_of(pid_t tid, uint64_t number)
{
    const uint64_t fields[] = {(uint64_t)tid, number};
    return XXH3_64bits(fields, sizeof(fields)) | 1;
}

static void add_sample(struct fg_perf_translator *translator,
                       const struct fg_recorded_event *source, uint16_t mode,
                       struct fg_perf_sample parsed, uint64_t weight)
{
    struct fg_event event = {FG_EVENT_SAMPLE, parsed.owner.time, parsed.owner.pid,
                             parsed.owner.tid};
    struct fg_sample *sample = &event.sample;
    translator->samples++;
    translator->weight += weight;
    *sample = (struct fg_sample){.weight = weight, .callers = fg_callers_of(source)};
    if (fg_perf_is_of_guest(mode)) {
        sample->wait = "[guest]";
        add(translator, &event, 0);
        return;
    }

    struct fg_perf_words kernel = fg_perf_take_context(&parsed.chain, PERF_CONTEXT_KERNEL);
    sample->lacks_kernel_callers =
        kernel.count == 0 && mode == PERF_RECORD_MISC_KERNEL && parsed.ip != 0;
    if (sample->lacks_kernel_callers)
        kernel = (struct fg_perf_words){&parsed.ip, 1};
    sample->kernel_frames = kernel.items;
    sample->kernel_frame_count = kernel.count;
    if (mode != PERF_RECORD_MISC_KERNEL && parsed.ip != 0)
        fg_register_set(&sample->registers, FG_PC, parsed.ip);

    uint64_t returns[FG_PERF_RECORD_WORDS / 3];
    uint64_t cookie = 0;
    if (sample->callers == FG_CALLERS_IN_STACK && !translator->is_foreign)
        fg_perf_read_user_state(&source->layout, &parsed, sample);
    else if (sample->callers == FG_CALLERS_IN_STACK)
        sample->callers = FG_CALLERS_UNRECORDED;
    else if (sample->callers == FG_CALLERS_LISTED)
        set_branches(sample, parsed.branches, returns);
    else if (parsed.chain.count > 1 && parsed.chain.items[0] == CONTEXT_USER_DEFERRED)
        cookie = key_of(event.tid, parsed.chain.items[1]);
    else
        set_chain(sample, fg_perf_take_context(&parsed.chain, PERF_CONTEXT_USER));

    /* A chain that is full may have had no room for the user's frames. */
    size_t room = source->attributes.sample_max_stack ?: PERF_MAX_STACK_DEPTH;
    if (cookie != 0 || (sample->callers == FG_CALLERS_BY_FRAME_POINTER && kernel.count >= room))
        sample->callers = FG_CALLERS_UNRECORDED;
    add(translator, &event, cookie);
}

/* Since perf 6.16, BPF writes the thread, the time and the chain of a wait as raw data. */
static bool read_off_cpu(struct fg_perf_sample *parsed, uint64_t *words)
{
    memcpy(words, parsed->raw.bytes, parsed->raw.length);
    struct fg_perf_words rest = {words, parsed->raw.length / sizeof(*words)};
    pid_t ids[2] = {0};
    bool is_whole = fg_perf_take_into(&rest, ids, sizeof(ids)) &&
                    fg_perf_take_into(&rest, &parsed->period, sizeof(parsed->period)) &&
                    fg_perf_take_list(&rest, &parsed->chain);
    parsed->owner.pid = ids[0];
    parsed->owner.tid = ids[1];
    parsed->ip = 0;
    return is_whole;
}

/* With :S, a sample has the counts of its whole group. Each that has grown is a sample of its own
 * event. An inherited event counts for each thread apart. */
static void add_counter_samples(struct fg_perf_translator *translator,
                                const struct fg_recorded_event *leader, uint16_t mode,
                                const struct fg_perf_sample *parsed)
{
    struct fg_perf_words rest = parsed->counters;
    for (struct fg_perf_counter counter; fg_perf_next_counter(&leader->layout, &rest, &counter);) {
        struct fg_recorded_event *member = fg_perf_event_with_id(translator->header, counter.id);
        if (!member)
            continue;
        pid_t tid = leader->attributes.inherit ? parsed->owner.tid : 0;
        uint64_t *last = &fg_map_put(&translator->counters, key_of(tid, counter.id))->number;
        uint64_t growth = counter.value - (counter.value >= *last ? *last : 0);
        *last = counter.value;
        member->samples += growth > 0;
        if (member->is_chosen && growth > 0)
            add_sample(translator, leader, mode, *parsed, growth);
    }
}

static bool take_sample(struct fg_perf_translator *translator, const struct fg_perf_record *record,
                        uint64_t *time)
{
    struct fg_recorded_event *event = fg_perf_event_of(translator->header, record);
    struct fg_perf_sample parsed;
    translator->all_samples++;
    translator->unknown_samples += !event;
    if (!event || !fg_perf_parse_sample(&event->layout, fg_perf_body(record), &parsed))
        return !event;
    *time = parsed.owner.time;
    uint16_t mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (parsed.counters.count > 0 && event->layout.read_format & PERF_FORMAT_ID) {
        add_counter_samples(translator, event, mode, &parsed);
        return true;
    }
    event->samples++;
    if (!event->is_chosen)
        return true;
    if (!(event->layout.sample_type & PERF_SAMPLE_PERIOD))
        parsed.period = event->attributes.freq ? 1 : event->attributes.sample_period;
    uint64_t words[FG_PERF_RECORD_WORDS];
    if (translator->is_off_cpu && parsed.raw.length > 0 && !read_off_cpu(&parsed, words))
        return false;
    add_sample(translator, event, mode, parsed, translator->counts_samples ? 1 : parsed.period);
    return true;
}

/* Lost samples are taken to have had the mean weight. */
static void report_losses(struct fg_perf_translator *translator, uint64_t total, uint64_t time)
{
    if (total <= translator->reported_losses || translator->samples == 0)
        return;
    long double weight =
        (total - translator->reported_losses) * translator->weight / translator->samples;
    translator->reported_losses = total;
    add(translator,
        &(struct fg_event){FG_EVENT_LOST, time, .lost = (uint64_t)FG_MIN(weight + 0.5L, 0x1p62L)},
        0);
}

static void take_change(struct fg_perf_translator *translator, uint16_t flags,
                        struct fg_event *event)
{
    if (event->kind == FG_EVENT_LOST) {
        translator->lost_records += event->lost;
        /* Events share their buffers, so it is known only at the end whose samples were lost. */
        if (translator->samples == translator->all_samples)
            report_losses(translator, translator->lost_records, event->time);
        return;
    }
    /* Off-CPU totals come after the exits, and need the mappings still. */
    if (fg_perf_is_of_guest(flags) || (event->kind == FG_EVENT_EXIT && translator->is_off_cpu) ||
        (event->kind == FG_EVENT_MAP && flags & PERF_RECORD_MISC_MMAP_DATA))
        return;
    if (event->kind == FG_EVENT_MAP && event->pid == -1)
        event->kind = FG_EVENT_KERNEL_MAP;
    /* perf makes up a fork for each process that runs already, and then lists its own mappings. */
    if (event->kind == FG_EVENT_FORK && flags & PERF_RECORD_MISC_FORK_EXEC &&
        event->pid != event->parent.pid)
        event->parent.pid = event->parent.tid = -1;
    if (event->kind == FG_EVENT_EXEC &&
        (!translator->command[0] || event->time < translator->command_time)) {
        snprintf(translator->command, sizeof(translator->command), "%s", event->name);
        translator->command_time = event->time;
    }
    add(translator, event, 0);
}

/* A function that the kernel has made, such as a BPF program. */
static bool take_kernel_symbol(struct fg_perf_translator *translator, struct fg_perf_words body,
                               uint64_t time)
{
    struct {
        uint64_t address;
        uint32_t length;
        uint16_t type, flags;
    } fields;
    if (!fg_perf_take_into(&body, &fields, sizeof(fields)) ||
        !memchr(body.items, '\0', body.count * sizeof(*body.items)))
        return false;
    struct fg_event event = {
        FG_EVENT_KERNEL_MAP, time, -1,
        .map = {fields.address, fields.length, .path = (const char *)body.items}};
    if (!(fields.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) &&
        fields.length <= UINT64_MAX - fields.address)
        add(translator, &event, 0);
    return true;
}

/* The kernel may walk the user's stack only when the thread returns there, once for all the samples
 * that it had meanwhile. The chain waits among the events until those have had it. */
static bool take_deferred_chain(struct fg_perf_translator *translator, struct fg_perf_words body,
                                struct fg_perf_sample_id owner)
{
    uint64_t cookie = 0;
    struct fg_perf_words user;
    if (!fg_perf_take_into(&body, &cookie, sizeof(cookie)) || !fg_perf_take_list(&body, &user))
        return false;
    cookie = key_of(owner.tid, cookie);
    struct fg_event event = {FG_EVENT_SAMPLE, owner.time, owner.pid, owner.tid};
    set_chain(&event.sample, user);
    if (!fg_map_find(&translator->chains, cookie)) {
        struct fg_event *added = add(translator, &event, cookie);
        fg_map_put(&translator->chains, cookie)->pointer = added;
    }
    return true;
}

static void count_lost_samples(struct fg_perf_translator *translator,
                               const struct fg_perf_record *record)
{
    struct fg_perf_words body = fg_perf_body(record);
    if (body.count == 0 || record->header.misc & LOST_BY_FILTER)
        return;
    translator->has_lost_samples = true;
    if (fg_perf_event_of(translator->header, record)->is_chosen)
        translator->lost_samples += body.items[0];
}

static bool take_other(struct fg_perf_translator *translator, const struct fg_perf_record *record,
                       uint64_t *time)
{
    uint32_t type = record->header.type;
    translator->throttles += type == PERF_RECORD_THROTTLE;
    if (!fg_perf_is_change(type) && type != PERF_RECORD_KSYMBOL &&
        type != RECORD_CALLCHAIN_DEFERRED && type != PERF_RECORD_LOST_SAMPLES)
        return true;
    struct fg_perf_words body;
    struct fg_perf_sample_id owner;
    if (!fg_perf_take_owner(translator->header, record, &body, &owner))
        return false;
    *time = owner.time;
    if (type == PERF_RECORD_KSYMBOL)
        return take_kernel_symbol(translator, body, owner.time);
    if (type == RECORD_CALLCHAIN_DEFERRED)
        return take_deferred_chain(translator, body, owner);
    if (type == PERF_RECORD_LOST_SAMPLES) {
        count_lost_samples(translator, record);
        return true;
    }
    struct fg_event event = {.time = owner.time};
    if (!fg_perf_decode_change(record->header, body, &event))
        return false;
    take_change(translator, record->header.misc, &event);
    return true;
}

bool fg_perf_translate(struct fg_perf_translator *translator, const struct fg_perf_stream *stream,
                       const struct fg_perf_record *record, uint64_t *time, struct fg_error *error)
{
    uint32_t type = record->header.type;
    const char *name = fg_input_name(stream->input);
    *time = 0;
    struct fg_event late = {FG_EVENT_BUILD_ID, .pid = -1};
    if (type == FG_RECORD_BUILD_ID &&
        fg_build_ids_add(&translator->header->build_ids, record, &late.map))
        add(translator, &late, 0);
    if (type >= FG_RECORD_ATTR)
        return fg_perf_header_add_record(translator->header, record, error) ||
               fg_fail_at(error, "%s", name);
    if (type == PERF_RECORD_SAMPLE && !fg_perf_translator_choose(translator, error))
        return fg_fail_at(error, "%s", name);
    return (type == PERF_RECORD_SAMPLE ? take_sample : take_other)(translator, record, time) ||
           fg_perf_stream_fail(stream, "a record lacks fields that it should have", error);
}

/* Without a count of their own, the chosen events are taken to have lost their share. */
void fg_perf_translator_finish(struct fg_perf_translator *translator)
{
    long double share = (long double)translator->samples /
                        FG_MAX(translator->all_samples, FG_MAX(translator->samples, 1));
    report_losses(translator,
                  translator->has_lost_samples ? translator->lost_samples
                                               : (uint64_t)(share * translator->lost_records),
                  translator->latest);
}

bool fg_perf_translator_awaits_chain(const struct fg_perf_translator *translator)
{
    uint64_t cookie = translator->order.heap.items[0].cookie;
    return cookie != 0 && !fg_map_find(&translator->chains, cookie);
}

static struct fg_event *join_chain(struct fg_perf_translator *translator,
                                   struct fg_waiting_event oldest)
{
    const struct fg_event *chain = fg_map_pointer(&translator->chains, oldest.cookie);
    if (!chain)
        return oldest.event;
    struct fg_event *joined = NULL;
    if (chain == oldest.event) {
        fg_map_remove(&translator->chains, oldest.cookie);
    } else {
        struct fg_sample *sample = &oldest.event->sample;
        sample->callers = chain->sample.callers;
        sample->registers = chain->sample.registers;
        sample->chain = chain->sample.chain;
        joined =
            fg_event_pack(oldest.event, fg_reallocate(NULL, fg_event_packed_size(oldest.event), 1));
    }
    free(oldest.event);
    return joined;
}

struct fg_event *fg_perf_translator_take(struct fg_perf_translator *translator)
{
    struct fg_waiting_event oldest = fg_order_take(&translator->order);
    struct fg_map_event *map = &oldest.event->map;
    bool is_map = oldest.event->kind == FG_EVENT_MAP || oldest.event->kind == FG_EVENT_KERNEL_MAP;
    if (is_map && map->build_id.size == 0)
        map->build_id = fg_build_ids_find(&translator->header->build_ids, map);
    return oldest.cookie != 0 ? join_chain(translator, oldest) : oldest.event;
}
