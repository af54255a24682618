#include "kernel.h"

/* Called for 1 to 4 words at a time. */
KERNEL int sum(int n, const int *words) {
    int total = 0;
    for (int i = 0; i < n; i++) total += words[i];
    return total;
}

SETUP { FILL(int, p, 200 * n, noise(i)); }
RUN {
    int total = 0, *words = (int *)p;
    for (int i = 0; i < 100 * n; i++) total += sum(1 + (words[i] & 3), words + i);
    return total;
}
