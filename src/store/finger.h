/* Looks up a sorted sequence of prefixes in one run, and seeks again only the columns that have changed. */
#ifndef NJ_STORE_FINGER_H
#define NJ_STORE_FINGER_H

#include "store/run.h"

/* Ready once `run` and `nodes` are set and the rest is zero. */
typedef struct nj_finger {
    const nj_run *run;
    uint32_t *nodes; /* one per column of a prefix */
    const nj_chunk *chunk;
    uint32_t chunk_index;
    unsigned matched; /* columns of the last prefix that the run has */
} nj_finger;

/* Sets `*leaf` to the run's keys under the first `length` columns of a row, which is above the last row and first
 * differs from it in column `changed`. False if there are none. */
static inline bool nj_finger_seek(nj_finger *finger, nj_key *const *columns, size_t row, unsigned changed,
                                  unsigned length, nj_set *leaf)
{
    if (changed > finger->matched) return false;
    uint32_t *nodes = finger->nodes;
    if (!changed) {
        nj_place place = {0, 0};
        finger->matched = 0;
        if (length ? !nj_run_find(finger->run, columns[0][row], &place) : !finger->run->row_count) return false;
        finger->chunk = finger->run->chunks.items[finger->chunk_index = place.chunk];
        nodes[0] = place.node;
    }
    for (unsigned level = finger->matched = NJ_MAX(changed, 1); level < length; finger->matched = ++level) {
        nj_set keys = nj_chunk_keys(finger->chunk, level);
        nj_key key = columns[level][row];
        keys.count = nj_chunk_start(finger->chunk, level, nodes[level - 1] + 1);
        if (level == changed) {
            nodes[level] = nj_array_gallop(&keys, nodes[level], key);
        } else {
            uint32_t first = nj_chunk_start(finger->chunk, level, nodes[level - 1]);
            nj_set children = nj_array_slice(&keys, first, keys.count);
            nodes[level] = first + nj_array_rank(&children, key);
        }
        if (nodes[level] == keys.count || nj_array_at(&keys, nodes[level]) != key) return false;
    }
    *leaf = nj_chunk_children(finger->chunk, length, nodes[length ? length - 1 : 0]);
    return true;
}

/* The dead keys of the leaf that was last found, or NULL. */
static inline const nj_set *nj_finger_dead(const nj_finger *finger, unsigned length)
{
    return nj_dead_children(finger->run->scars, finger->chunk_index, length, length ? finger->nodes[length - 1] : 0);
}

#endif
