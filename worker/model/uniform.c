// The numbers of torch's uniform_(-bound, bound) on the CPU, a block at a time so that it vectorises.
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

enum { WORDS = 624, LAG = 397, HUGE_PAGE = 2 << 20 };

// The start of torch.get_rng_state(): a Mersenne Twister, of whose words `left - 1` are unused.
struct generator {
    uint64_t seed;
    int32_t left, seeded;
    uint64_t next, words[WORDS];
};

static inline uint32_t successor(uint32_t word, uint32_t following, uint32_t lagged) {
    uint32_t joined = (word & 0x80000000u) | (following & 0x7fffffffu);
    return lagged ^ (joined >> 1) ^ (-(joined & 1) & 0x9908b0dfu);
}

static inline void renew(uint32_t *w) {
    for (int i = 0; i < WORDS - LAG; i++) w[i] = successor(w[i], w[i + 1], w[i + LAG]);
    for (int i = WORDS - LAG; i < WORDS - 1; i++) w[i] = successor(w[i], w[i + 1], w[i + LAG - WORDS]);
    w[WORDS - 1] = successor(w[WORDS - 1], w[0], w[LAG - 1]);
}

static inline int32_t centred_24_bits(uint32_t word) {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680u;
    word ^= (word << 15) & 0xefc60000u;
    word ^= word >> 18;
    return (int32_t)(word & 0xffffff) - (1 << 23);
}

void fill_uniform(struct generator *generator, float *values, size_t count, float bound) {
    // Faulting in small pages would take longer than drawing.
    uintptr_t start = ((uintptr_t)values + HUGE_PAGE - 1) & -(uintptr_t)HUGE_PAGE, end = (uintptr_t)(values + count);
    if (start < end) madvise((void *)start, (end - start) & -(uintptr_t)HUGE_PAGE, MADV_HUGEPAGE);

    uint32_t words[WORDS];
    for (int i = 0; i < WORDS; i++) words[i] = (uint32_t)generator->words[i];
    size_t used = WORDS - (uint32_t)(generator->left - 1) % WORDS;
    const float step = bound / (1 << 23);
    while (count) {
        if (used == WORDS) {
            renew(words);
            used = 0;
        }
        size_t taken = WORDS - used < count ? WORDS - used : count;
        for (size_t i = 0; i < taken; i++) values[i] = (float)centred_24_bits(words[used + i]) * step;
        values += taken, used += taken, count -= taken;
    }
    for (int i = 0; i < WORDS; i++) generator->words[i] = words[i];
    generator->next = used;
    generator->left = WORDS + 1 - used;
}
