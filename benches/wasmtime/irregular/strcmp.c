#include "kernel.h"

KERNEL int compare(const u8 *a, const u8 *b) {
    while (*a && *a == *b) a++, b++;
    return *a - *b;
}

SETUP { FILL(u8, p, 200 * n, noise(i) % 50 ? 1 + (noise(i + 7) % 9 == 0) : 0); }
RUN {
    int total = 0;
    for (int i = 0; i < 100 * n; i++) total += compare((u8 *)p + i, (u8 *)p + i + 5);
    return total;
}
