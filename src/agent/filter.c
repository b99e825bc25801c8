/* Working out what a seccomp filter would do to a system call, by running its BPF. */
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "agent.h"

/* Beyond these a filter counts as harmful. They bound the time and the stack. */
#define MOST_STEPS 100000
#define MOST_BRANCHES 24

#define UNKNOWN (-1)

struct trial {
    const struct sock_fprog *filter;
    struct call call;
    unsigned steps;
};

static bool is_harmless(uint32_t result)
{
    uint32_t action = result & SECCOMP_RET_ACTION_FULL;
    /* An error of 0 would pass for a descriptor. */
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           (action == SECCOMP_RET_ERRNO && (result & SECCOMP_RET_DATA) != 0);
}

static int64_t load(struct call call, uint32_t offset)
{
    switch (offset) {
    case offsetof(struct seccomp_data, nr):
        return call.number;
    case offsetof(struct seccomp_data, arch):
        return MACHINE_AUDIT_ARCH;
    case offsetof(struct seccomp_data, args):
        return call.first == ANY_ARGUMENT ? UNKNOWN : call.first;
    case offsetof(struct seccomp_data, args) + sizeof(uint32_t):
        return call.first == ANY_ARGUMENT ? UNKNOWN : 0;
    default:
        return UNKNOWN;
    }
}

static bool compare(const struct sock_filter *step, int64_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

/* `value` is the accumulator. A comparison with an unknown one is followed both ways. */
/* NOLINTNEXTLINE(misc-no-recursion): MOST_BRANCHES bounds it. */
static bool survives_from(struct trial *trial, size_t index, int64_t value, int branches)
{
    while (index < trial->filter->len && ++trial->steps < MOST_STEPS && branches < MOST_BRANCHES) {
        const struct sock_filter *step = &trial->filter->filter[index++];
        if (BPF_CLASS(step->code) == BPF_RET)
            return step->code == (BPF_RET | BPF_K) && is_harmless(step->k);
        if (step->code == (BPF_LD | BPF_W | BPF_ABS))
            value = load(trial->call, step->k);
        else if (BPF_CLASS(step->code) != BPF_JMP)
            value = UNKNOWN;
        else if (BPF_OP(step->code) == BPF_JA)
            index += step->k;
        else if (value != UNKNOWN && BPF_SRC(step->code) == BPF_K)
            index += compare(step, value) ? step->jt : step->jf;
        else if (survives_from(trial, index + step->jt, value, branches + 1))
            index += step->jf;
        else
            return false;
    }
    return false;
}

bool survives_filter(const struct sock_fprog *filter, struct call call)
{
    return survives_from(&(struct trial){filter, call}, 0, 0, 0);
}
