#include "kernel.h"

/* Most comparisons end at their first byte. */
KERNEL int occurrences(int n, const u8 *text, int m, const u8 *word) {
    int count = 0;
    for (int i = 0; i + m <= n; i++) {
        int j = 0;
        while (j < m && text[i + j] == word[j]) j++;
        count += j == m;
    }
    return count;
}

SETUP { FILL(u8, p, 300 * n, noise(i) % 4); }
RUN { return occurrences(300 * n, (u8 *)p, n / 12, (u8 *)p + 50); }
