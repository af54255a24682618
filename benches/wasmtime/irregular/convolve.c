#include "kernel.h"

/* The window is 3 by 3, which the compiler does not know. */
KERNEL void convolve(int width, int height, int k, u8 *to, const u8 *from, const int *window) {
    for (int y = 0; y + k < height; y++)
        for (int x = 0; x + k < width; x++) {
            int sum = 0;
            for (int a = 0; a < k; a++)
                for (int b = 0; b < k; b++) sum += from[(y + a) * width + x + b] * window[a * k + b];
            to[y * width + x] = sum >> 4;
        }
}

SETUP {
    FILL(u8, p, n * n, noise(i));
    FILL(int, p + 20000, 25, i);
}
RUN { convolve(n, n, 2 + n / 100, (u8 *)p + 30000, (u8 *)p, (int *)(p + 20000)); return 0; }
