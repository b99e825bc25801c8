/* call_graph SECONDS: walks a random graph of twelve functions, node_0 to node_11, which has
 * cycles. Each computes in `leaf` before and after its call. Their frames differ in size and kind,
 * and are not cleared, so they hold return addresses of earlier calls. Prints the true share of
 * each, with and without the other nodes (see truth.h), and every possible call as
 * calls=CALLER>CALLEE,... gcc -O2 -D_GNU_SOURCE -o call_graph call_graph.c && ./call_graph 3 */
#include <alloca.h>

#include "truth.h"

#define NODES 12
#define CALLEES 2
#define ROOTS 3
#define DEEPEST 10

struct walk {
    uint64_t state;
    long clock;
    int callees[NODES][CALLEES];
    long longest[NODES];
    long self[NODES];
    long total[NODES];
};

/* `callers` has a bit for each node that is on the stack. */
typedef void node_function(struct walk *walk, unsigned callers, long calls_left);

static node_function *const nodes[NODES];

static DISTINCT void leaf(struct walk *walk, int node, unsigned on_stack)
{
    long spent = spend(&walk->clock, draw(&walk->state, 0, walk->longest[node]));
    walk->self[node] += spent;
    for (int index = 0; index < NODES; index++)
        if (on_stack >> index & 1)
            walk->total[index] += spent;
}

/* A frame whose size is not a constant is found by the frame pointer, and any other by the stack
 * pointer. The last statement keeps the frame, and prevents a tail call. */
#define NODE(number, declare_frame)                                                           \
    static DISTINCT void node_##number(struct walk *walk, unsigned callers, long calls_left)  \
    {                                                                                         \
        declare_frame;                                                                        \
        unsigned on_stack = callers | 1U << (number);                                         \
        leaf(walk, number, on_stack);                                                         \
        if (calls_left > 0)                                                                   \
            nodes[walk->callees[number][draw(&walk->state, 0, CALLEES - 1)]](walk, on_stack,  \
                                                                             calls_left - 1); \
        leaf(walk, number, on_stack);                                                         \
        __asm__ volatile("" : : "r"(frame) : "memory");                                       \
    }

NODE(0, char frame[8])
NODE(1, char frame[40])
NODE(2, char frame[40])
NODE(3, char frame[200])
NODE(4, char frame[1000])
NODE(5, char frame[3000])
NODE(6, _Alignas(64) char frame[64])
NODE(7, _Alignas(256) char frame[500])
NODE(8, char *frame = alloca((size_t)draw(&walk->state, 1, 100)))
NODE(9, char *frame = alloca((size_t)draw(&walk->state, 1, 2000)))
NODE(10, char frame[draw(&walk->state, 1, 500)])
NODE(11, char frame[8])

static node_function *const nodes[NODES] = {node_0, node_1, node_2, node_3, node_4,  node_5,
                                            node_6, node_7, node_8, node_9, node_10, node_11};

static void print_truth(const struct walk *walk, const int *roots, uint64_t seed)
{
    long whole = begin_truth(seed);
    long in_nodes = 0;
    for (int node = 0; node < NODES; node++) {
        char name[32];
        snprintf(name, sizeof(name), "node_%d", node);
        print_share(name, walk->total[node], whole);
        snprintf(name, sizeof(name), "node_%d;leaf", node);
        print_share(name, walk->self[node], whole);
        in_nodes += walk->self[node];
    }
    print_share("main", in_nodes, whole);
    fputs(" calls=", stderr);
    for (int root = 0; root < ROOTS; root++)
        fprintf(stderr, "main>node_%d,", roots[root]);
    for (int node = 0; node < NODES; node++) {
        for (int callee = 0; callee < CALLEES; callee++)
            fprintf(stderr, "node_%d>node_%d,", node, walk->callees[node][callee]);
        fprintf(stderr, "node_%d>leaf%c", node, node < NODES - 1 ? ',' : '\n');
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    uint64_t seed = choose_seed();
    struct walk walk = {.state = seed};
    for (int node = 0; node < NODES; node++) {
        /* The ring makes every node reachable. */
        walk.callees[node][0] = (node + 1) % NODES;
        for (int callee = 1; callee < CALLEES; callee++)
            walk.callees[node][callee] = (int)draw(&walk.state, 0, NODES - 1);
        walk.longest[node] = draw(&walk.state, 50 * MICROSECOND, 300 * MICROSECOND);
    }
    int roots[ROOTS];
    for (int root = 0; root < ROOTS; root++)
        roots[root] = (int)draw(&walk.state, 0, NODES - 1);

    walk.clock = cpu_now();
    for (long end = wall_now() + parse_seconds(argv[1]); wall_now() < end;) {
        int root = roots[draw(&walk.state, 0, ROOTS - 1)];
        nodes[root](&walk, 0, draw(&walk.state, 0, DEEPEST - 1));
    }
    print_truth(&walk, roots, seed);
    return 0;
}
