/* A scan statistic for counts whose usual level drifts.
 *
 * Candidates are the maximal segments (Kadane's algorithm) above or below each of a ladder of
 * levels. Each is tested against the windows on both sides of it, so the start and the end of the
 * work, or a change of phase, is never a deviation. The test is the likelihood ratio for two
 * Poisson rates. By Chernoff's bound it passes h with a probability below e^-h, so h is the
 * logarithm of the number of windows over the accepted risk.
 *
 * Samples are not independent: a request of 30 ms gives three in a row, and a busy thread gives
 * exactly one each period. So the ratio is scaled by the series' own index of dispersion, measured
 * outside the candidates and over blocks of about their length.
 *
 * That is too cautious for a gap in work whose level varies widely but never falls to nothing, as
 * on a busy machine. So a gap also has the evidence of its run of empty windows, against a Markov
 * chain fitted to the other windows. */
#include "scan.h"

#include <math.h>

/* Each side of a candidate is this many times its length, and at least this many seconds. */
#define SIDE_LENGTHS 5
#define SIDE_SECONDS 1.0

/* With less than this on a side, it is not known what came before or after. */
#define LEAST_SIDE_SECONDS 0.2

/* Shorter deviations are the ordinary grain of scheduling, unless the windows were made for them.
 */
#define SHORTEST_SECONDS 0.05
#define SHORTEST_WINDOWS 4

#define LADDER_STEP 1.6

#define LOSS_REACH ((double)FG_LOSS_REACH / FG_SECOND)

/* The dispersion is measured over at least this many blocks, and believed down to this value. */
#define LEAST_BLOCKS 16
#define LEAST_DISPERSION 0.25

/* Queues make long runs of clumps more likely than their variance alone would. */
#define CLUMP_MARGIN 2

/* A window with no more than this part of the mean is empty. */
#define EMPTY_PART 0.1

#define LEAST_OBSERVED 0.5

/* A repeat counts if chance gives one like it in fewer than 1 recording in 20. */
#define REPEAT_RISK 0.05

void fg_scan_axis_init(struct fg_scan_axis *axis, const struct fg_window *windows, size_t count,
                       double sample_weight)
{
    *axis = (struct fg_scan_axis){
        windows,
        count,
        sample_weight,
        .seconds = fg_allocate(count + 1, sizeof(*axis->seconds)),
        .lost = fg_allocate(count + 1, sizeof(*axis->lost)),
        .unplaced = fg_allocate(count + 1, sizeof(*axis->unplaced)),
        .ticks = fg_allocate(count + 1, sizeof(*axis->ticks)),
        .begins = fg_allocate(count, sizeof(*axis->begins)),
        .ends = fg_allocate(count, sizeof(*axis->ends)),
        .is_taken = fg_allocate(count, sizeof(*axis->is_taken)),
    };
    for (size_t i = 0; i < count; i++) {
        axis->seconds[i + 1] = axis->seconds[i] + (double)windows[i].length / FG_SECOND;
        axis->lost[i + 1] = axis->lost[i] + windows[i].lost / sample_weight;
        axis->ticks[i + 1] = axis->ticks[i] + windows[i].ticks;
        bool begins = i == 0 || windows[i].is_at_seam || fg_window_precedes_pause(&windows[i - 1]);
        axis->begins[i] = begins ? i : axis->begins[i - 1];
    }
    for (size_t i = count; i-- > 0;)
        axis->ends[i] = i + 1 == count || axis->begins[i + 1] > i ? i + 1 : axis->ends[i + 1];
}

void fg_scan_axis_deinit(struct fg_scan_axis *axis)
{
    free(axis->seconds);
    free(axis->lost);
    free(axis->unplaced);
    free(axis->ticks);
    free(axis->begins);
    free(axis->ends);
    free(axis->is_taken);
}

/* The first boundary from `low` to `high` that is at `seconds` or later; `high` if none is. */
static size_t boundary_at(const struct fg_scan_axis *axis, size_t low, size_t high, double seconds)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (axis->seconds[middle] < seconds)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct fg_stretch fg_widen(const struct fg_scan_axis *axis, struct fg_stretch stretch, double reach)
{
    size_t begin = axis->begins[stretch.first];
    size_t first = boundary_at(axis, begin, stretch.first, axis->seconds[stretch.first] - reach);
    return (struct fg_stretch){first - (first > begin),
                               boundary_at(axis, stretch.end, axis->ends[stretch.first],
                                           axis->seconds[stretch.end] + reach)};
}

struct fg_stretch fg_surroundings_of(const struct fg_scan_axis *axis, struct fg_stretch stretch)
{
    return fg_widen(axis, stretch,
                    fmax(SIDE_LENGTHS * fg_stretch_sum(axis->seconds, stretch), SIDE_SECONDS));
}

/* How far `stretch` is below a third of the usual, in samples. Where few samples stand for its
 * running time, what ran is not known. */
static double shortfall(const struct fg_scan_axis *axis, const double *sums,
                        struct fg_stretch stretch, double usual)
{
    if (fg_observed_in(axis, stretch) < LEAST_OBSERVED)
        return 0;
    return usual / 3 * fg_stretch_sum(axis->seconds, stretch) - fg_stretch_sum(sums, stretch) -
           fg_stretch_sum(axis->lost, stretch);
}

struct fg_stretch fg_extend_gap(const struct fg_scan_axis *axis, const double *sums,
                                struct fg_stretch gap, double usual)
{
    struct fg_stretch limit = fg_widen(axis, gap, 2 * fg_stretch_sum(axis->seconds, gap));
    struct fg_stretch best = gap;
    double most = 1;
    for (size_t first = gap.first; first > limit.first && !axis->is_taken[first - 1]; first--) {
        double gain = shortfall(axis, sums, (struct fg_stretch){first - 1, gap.first}, usual);
        best.first = gain > most ? first - 1 : best.first;
        most = fmax(most, gain);
    }
    most = 1;
    for (size_t end = gap.end; end < limit.end && !axis->is_taken[end]; end++) {
        double gain = shortfall(axis, sums, (struct fg_stretch){gap.end, end + 1}, usual);
        best.end = gain > most ? end + 1 : best.end;
        most = fmax(most, gain);
    }
    return best;
}

struct scanner {
    const struct fg_scan_axis *axis;
    const double *sums;
    const struct fg_scan_question *question;
    struct fg_deviations found;

    /* As `sums` and the axis' seconds, without the taken windows and those of `found`. */
    double *usual_sums;
    double *usual_seconds;

    /* Of the usual windows: how many there are, are empty, and are empty after an empty one. */
    double usual_count;
    double empty_count;
    double repeat_count;
    double dispersions[64]; /* by the logarithm of a block's size; 0 until it is measured */
};

static bool is_empty(const struct scanner *scanner, size_t index)
{
    const struct fg_scan_axis *axis = scanner->axis;
    struct fg_stretch window = {index, index + 1};
    double mean = scanner->sums[axis->count] / axis->seconds[axis->count];
    return fg_stretch_sum(scanner->sums, window) <=
           EMPTY_PART * mean * fg_stretch_sum(axis->seconds, window);
}

static void measure_usual(struct scanner *scanner)
{
    const struct fg_scan_axis *axis = scanner->axis;
    size_t next = 0;
    bool was_empty = false;
    scanner->usual_count = scanner->empty_count = scanner->repeat_count = 0;
    for (size_t i = 0; i < axis->count; i++) {
        next += next < scanner->found.count && scanner->found.items[next].stretch.end == i;
        bool is_usual = !axis->is_taken[i] && (next == scanner->found.count ||
                                               i < scanner->found.items[next].stretch.first);
        bool is_usual_and_empty = is_usual && is_empty(scanner, i);
        scanner->usual_count += is_usual;
        scanner->empty_count += is_usual_and_empty;
        scanner->repeat_count += is_usual_and_empty && was_empty;
        was_empty = is_usual_and_empty;
        struct fg_stretch window = {i, i + is_usual};
        scanner->usual_sums[i + 1] = scanner->usual_sums[i] + fg_stretch_sum(scanner->sums, window);
        scanner->usual_seconds[i + 1] =
            scanner->usual_seconds[i] + fg_stretch_sum(axis->seconds, window);
    }
    memset(scanner->dispersions, 0, sizeof(scanner->dispersions));
}

/* The variance of a block's count over its mean, from the differences between neighbouring blocks,
 * which a slow drift does not inflate. It is 1 for independent samples. The level may change at a
 * pause, so blocks are compared across one only if there are too few otherwise. */
static double measure_dispersion(const struct scanner *scanner, size_t block)
{
    const size_t *ends = scanner->axis->ends;
    size_t unbroken = 0;
    for (size_t i = 0; i < scanner->axis->count; i = ends[i])
        unbroken += ends[i] - i >= 4 * block ? ends[i] - i : 0;
    bool crosses_pauses = 2 * unbroken < scanner->axis->count;

    /* One sample's worth of the assumption, for a series that is empty outside its bursts. */
    double squares = 1;
    double samples = 1;
    for (size_t i = 0; i + 2 * block <= scanner->axis->count; i += (block + 3) / 4) {
        struct fg_stretch left = {i, i + block};
        struct fg_stretch right = {i + block, i + 2 * block};
        double left_seconds = fg_stretch_sum(scanner->usual_seconds, left);
        double right_seconds = fg_stretch_sum(scanner->usual_seconds, right);
        if (left_seconds <= 0 || right_seconds <= 0 || (right.end > ends[i] && !crosses_pauses))
            continue;
        double a = fg_stretch_sum(scanner->usual_sums, left);
        double b = fg_stretch_sum(scanner->usual_sums, right);
        double difference = a * right_seconds - b * left_seconds;
        squares += difference * difference / (left_seconds * right_seconds);
        samples += a + b;
    }
    return fmax(squares / samples, LEAST_DISPERSION);
}

/* What to multiply a Poisson likelihood ratio by. Clumps of d samples carry 1/d of the evidence.
 * Counts that are more even than chance are binomial, and gain what an empty stretch would. */
static double evidence_scale(struct scanner *scanner, struct fg_stretch stretch)
{
    size_t wanted = FG_MIN(4 * (stretch.end - stretch.first), scanner->axis->count / LEAST_BLOCKS);
    size_t size = 0;
    while ((size_t)2 << size <= wanted)
        size++;
    if (scanner->dispersions[size] == 0)
        scanner->dispersions[size] = measure_dispersion(scanner, (size_t)1 << size);
    double dispersion = scanner->dispersions[size];
    return dispersion >= 1 ? 1 / (1 + CLUMP_MARGIN * (dispersion - 1))
                           : log(dispersion) / (dispersion - 1);
}

/* Minus the logarithm of the chance that a window begins as long a run of empty ones. The counts
 * are padded, so that a few of them prove little. */
static double run_evidence(const struct scanner *scanner, struct fg_stretch stretch)
{
    size_t longest = 0;
    for (size_t i = stretch.first, run = 0; i < stretch.end; i++) {
        run = is_empty(scanner, i) ? run + 1 : 0;
        longest = FG_MAX(longest, run);
    }
    double begins = (scanner->empty_count - scanner->repeat_count + 1) / (scanner->usual_count + 1);
    double repeats = scanner->repeat_count + 1 + sqrt(scanner->repeat_count);
    double goes_on = fmin(1, repeats / (scanner->empty_count + 2));
    return longest > 0 ? -log(2 * begins) - (double)(longest - 1) * log(goes_on) : 0;
}

static double count_times_log(double count, double expected)
{
    return count > 0 ? count * log(count / expected) : 0;
}

/* Sets the excess and the evidence, which is 0 if the stretch is not what the question asks for. Of
 * the two sides, the one that is nearer to the stretch's own level counts. Lost and unsampled time
 * is put where they weaken the case. */
static void test(const struct scanner *scanner, struct fg_deviation *deviation)
{
    const struct fg_scan_axis *axis = scanner->axis;
    const struct fg_scan_question *question = scanner->question;
    struct fg_stretch stretch = deviation->stretch;
    struct fg_stretch around = fg_surroundings_of(axis, stretch);
    double seconds = fg_stretch_sum(axis->seconds, stretch);
    deviation->evidence = 0;

    const struct fg_stretch sides[] = {{around.first, stretch.first}, {stretch.end, around.end}};
    double side_seconds = 0;
    double usual = question->seeks_gaps ? INFINITY : 0;
    for (size_t i = 0; i < FG_COUNT(sides); i++) {
        double length = fg_stretch_sum(scanner->usual_seconds, sides[i]);
        if (length < fmax(seconds, LEAST_SIDE_SECONDS))
            return;
        double rate = fg_stretch_sum(scanner->usual_sums, sides[i]) / length;
        usual = question->seeks_gaps ? fmin(usual, rate) : fmax(usual, rate);
        side_seconds += length;
    }
    double inside = fg_stretch_sum(scanner->sums, stretch);
    if (axis->unplaced[axis->count] > 0 && question->seeks_gaps) {
        size_t end = fg_widen(axis, stretch, (double)FG_UNSAMPLED_DELAY / FG_SECOND).end;
        inside += fg_stretch_sum(axis->unplaced, (struct fg_stretch){stretch.first, end});
    }
    if (axis->lost[axis->count] > 0 && question->seeks_gaps)
        inside += fg_stretch_sum(axis->lost, fg_widen(axis, stretch, LOSS_REACH));
    else if (axis->lost[axis->count] > 0)
        usual += fg_stretch_sum(axis->lost, fg_widen(axis, around, LOSS_REACH)) / side_seconds *
                 fmin(1, 2 * usual * seconds / inside);

    double higher = question->seeks_gaps ? usual * seconds : inside;
    double lower = question->seeks_gaps ? inside : usual * seconds;
    deviation->excess = higher - lower;
    double observed = question->is_weighted
                          ? fmin(1, fg_observed_in(axis, question->seeks_gaps ? around : stretch))
                          : 1;
    if (higher < question->ratio * lower ||
        deviation->excess < fmax(FG_LEAST_EXCESS, question->least_rate * seconds) ||
        (!question->seeks_gaps && deviation->excess * observed < FG_LEAST_EXCESS * 2 / 3.0))
        return;
    double outside = usual * side_seconds;
    double common = (inside + outside) / (seconds + side_seconds);
    deviation->evidence = observed * (count_times_log(inside, common * seconds) +
                                      count_times_log(outside, common * side_seconds));
}

static void propose(struct scanner *scanner, struct fg_stretch stretch)
{
    const struct fg_scan_axis *axis = scanner->axis;
    double seconds = fg_stretch_sum(axis->seconds, stretch);
    if ((seconds < SHORTEST_SECONDS && stretch.end - stretch.first < SHORTEST_WINDOWS) ||
        seconds > FG_LONGEST_PART * axis->seconds[axis->count])
        return;
    struct fg_deviation deviation = {stretch};
    test(scanner, &deviation);
    /* Its repeats still count as usual here, and its dispersion is not known, so ask for little. */
    if (deviation.evidence >= log((double)axis->count) * 2 / 3)
        FG_ARRAY_PUSH(&scanner->found, deviation);
}

/* Proposes each stretch that is mostly beyond `rate`. One ends once it has given back all that it
 * gained, or as much as a small deviation. */
static void propose_beyond(struct scanner *scanner, double rate)
{
    const struct fg_scan_axis *axis = scanner->axis;
    double sign = scanner->question->seeks_gaps ? -1 : 1;
    double tolerance = fmax(FG_LEAST_EXCESS, rate * SHORTEST_SECONDS);
    struct fg_stretch best = {0};
    double gain = 0;
    double peak = 0;
    for (size_t i = 0; i < axis->count; i++) {
        struct fg_stretch window = {i, i + 1};
        gain += sign * (fg_stretch_sum(scanner->sums, window) -
                        rate * fg_stretch_sum(axis->seconds, window));
        if (gain > peak && !axis->is_taken[i]) {
            peak = gain;
            best.end = i + 1;
        }
        if (gain > 0 && gain > peak - tolerance && !axis->is_taken[i] && axis->ends[i] > i + 1)
            continue;
        if (peak >= FG_LEAST_EXCESS / 3.0)
            propose(scanner, best);
        best = (struct fg_stretch){i + 1, i + 1};
        gain = peak = 0;
    }
}

static void propose_all(struct scanner *scanner)
{
    const struct fg_scan_axis *axis = scanner->axis;
    double highest = 0;
    for (size_t i = 0; i < axis->count; i++) {
        struct fg_stretch window = {i, i + 1};
        highest = fmax(highest, fg_stretch_sum(scanner->sums, window) /
                                    fg_stretch_sum(axis->seconds, window));
    }
    double mean = scanner->sums[axis->count] / axis->seconds[axis->count];
    double lowest = scanner->question->seeks_gaps ? mean / 4 : mean;
    /* No range of levels needs more steps than this, and hostile weights cannot ask for them. */
    double rate = fmax(fmax(lowest, scanner->question->least_rate / 2), highest / 1e6);
    while (rate < highest) {
        propose_beyond(scanner, rate);
        rate *= LADDER_STEP;
    }
}

static int compare_evidence(const void *left, const void *right)
{
    const struct fg_deviation *a = left;
    const struct fg_deviation *b = right;
    if (a->evidence != b->evidence)
        return FG_COMPARE(b->evidence, a->evidence);
    return FG_COMPARE(a->stretch.first, b->stretch.first);
}

static int compare_times(const void *left, const void *right)
{
    const struct fg_deviation *a = left;
    const struct fg_deviation *b = right;
    return FG_COMPARE(a->stretch.first, b->stretch.first);
}

/* Of candidates that overlap, keeps the one with the most evidence. Leaves them earliest first. */
static void drop_overlaps(struct scanner *scanner)
{
    struct fg_deviations *found = &scanner->found;
    FG_AUTO_FREE char *is_used = fg_allocate(scanner->axis->count, 1);
    FG_ARRAY_SORT(found, compare_evidence);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        struct fg_stretch stretch = found->items[i].stretch;
        if (memchr(is_used + stretch.first, true, stretch.end - stretch.first))
            continue;
        memset(is_used + stretch.first, true, stretch.end - stretch.first);
        found->items[kept++] = found->items[i];
    }
    found->count = kept;
    FG_ARRAY_SORT(found, compare_times);
}

/* Tests each candidate against what is left without any of them. Returns whether all passed; those
 * that did not are part of the usual from then on. */
static bool confirm(struct scanner *scanner, double threshold)
{
    struct fg_deviations *found = &scanner->found;
    measure_usual(scanner);
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++) {
        struct fg_deviation deviation = found->items[i];
        test(scanner, &deviation);
        deviation.evidence *= evidence_scale(scanner, deviation.stretch);
        if (deviation.evidence > 0 && scanner->question->seeks_gaps)
            deviation.evidence = fmax(deviation.evidence, run_evidence(scanner, deviation.stretch));
        if (deviation.evidence >= threshold)
            found->items[kept++] = deviation;
    }
    bool have_all_passed = kept == found->count;
    found->count = kept;
    return have_all_passed;
}

struct fg_deviations fg_scan(const struct fg_scan_axis *axis, const double *sums,
                             const struct fg_scan_question *question)
{
    FG_AUTO_FREE double *usual_sums = fg_allocate(axis->count + 1, sizeof(*usual_sums));
    FG_AUTO_FREE double *usual_seconds = fg_allocate(axis->count + 1, sizeof(*usual_seconds));
    struct scanner scanner = {axis, sums, question, .usual_sums = usual_sums,
                              .usual_seconds = usual_seconds};
    measure_usual(&scanner);
    propose_all(&scanner);
    drop_overlaps(&scanner);

    double repeat_threshold = log((double)axis->count / REPEAT_RISK);
    while (scanner.found.count > 0 && !confirm(&scanner, repeat_threshold))
        continue;

    /* Repeats support one another, each by as much as it is beyond chance. */
    double evidence = repeat_threshold;
    for (size_t i = 0; i < scanner.found.count; i++)
        evidence += scanner.found.items[i].evidence - repeat_threshold;
    if (evidence < log((double)axis->count / question->risk))
        scanner.found.count = 0;
    return scanner.found;
}
