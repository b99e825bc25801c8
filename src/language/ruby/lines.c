/* Bytecode has an array of entries, each with the line of a stretch of instructions. A bit vector
 * marks where the stretches start, and is stored with counts, so that the number of marks up to any
 * position (its rank) takes one look. The first positions have their ranks stored outright. */
#include "lines.h"

#define DIRECT_POSITIONS 54
#define DIRECT_RANKS_IN_WORD 9
#define DIRECT_RANK_BITS 7
#define BLOCK_POSITIONS 512
#define WORD_RANK_BITS 9

struct block {
    uint32_t rank;       /* before the block */
    uint64_t word_ranks; /* within the block, before each word but the first */
    uint64_t marks[BLOCK_POSITIONS / 64];
};

/* The builtin would need the compiler's library, which the agent is linked without. */
static uint64_t count_bits(uint64_t word)
{
    uint64_t count = 0;
    for (; word != 0; word >>= 1)
        count += word & 1;
    return count;
}

static uint64_t rank_of(struct fg_walk *walk, uint64_t table, uint64_t position)
{
    if (position < DIRECT_POSITIONS) {
        uint64_t ranks =
            fg_walk_word(walk, table + position / DIRECT_RANKS_IN_WORD * sizeof(uint64_t));
        return ranks >> position % DIRECT_RANKS_IN_WORD * DIRECT_RANK_BITS &
               ((1 << DIRECT_RANK_BITS) - 1);
    }
    position -= DIRECT_POSITIONS;
    uint64_t blocks = table + DIRECT_POSITIONS / DIRECT_RANKS_IN_WORD * sizeof(uint64_t);
    struct block block;
    if (!fg_walk_read(walk, blocks + position / BLOCK_POSITIONS * sizeof(block), &block,
                      sizeof(block)))
        return 0;
    uint64_t word = position % BLOCK_POSITIONS / 64;
    uint64_t before =
        word == 0 ? 0 : block.word_ranks >> (word - 1) * WORD_RANK_BITS & (BLOCK_POSITIONS - 1);
    return block.rank + before + count_bits(block.marks[word] << (63 - position % 64));
}

uint32_t fg_ruby_line(struct fg_ruby *ruby, uint64_t body, uint64_t position)
{
    struct {
        uint64_t entries, positions;
        uint32_t count;
        uint64_t table;
    } info;
    if (!fg_walk_read(ruby->walk, body + ruby->offsets->body_instructions, &info, sizeof(info)))
        return 0;
    uint64_t rank = info.count == 1 ? 1 : rank_of(ruby->walk, info.table, position);
    if (rank == 0 || rank > info.count)
        return 0;
    uint64_t entry = info.entries + (rank - 1) * ruby->offsets->instruction_info_size;
    int32_t line = (int32_t)fg_walk_number(ruby->walk, entry, sizeof(line));
    return line > 0 ? (uint32_t)line : 0;
}
