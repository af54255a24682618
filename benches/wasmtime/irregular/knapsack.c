#include "kernel.h"

/* The values follow the `n` weights. */
KERNEL int pack(int n, int room, const int *items, int *best) {
    for (int i = 0; i < n; i++)
        for (int j = room; j >= items[i]; j--)
            if (best[j - items[i]] + items[i + n] > best[j]) best[j] = best[j - items[i]] + items[i + n];
    return best[room];
}

SETUP {
    FILL(int, p, 2 * n, 1 + noise(i) % 50);
    FILL(int, p + 1000, 10 * n + 1, 0);
}
RUN { return pack(n, 10 * n, (int *)p, (int *)(p + 1000)); }
