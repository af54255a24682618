#include "kernel.h"

KERNEL int encode(int n, u8 *to, const u8 *from) {
    int length = 0;
    for (int i = 0; i < n;) {
        int end = i + 1;
        while (end < n && from[end] == from[i]) end++;
        to[length++] = from[i];
        to[length++] = end - i;
        i = end;
    }
    return length;
}

SETUP { FILL(u8, p, 300 * n, noise(i) % 3 == 0); }
RUN { return encode(300 * n, (u8 *)p + 40000, (u8 *)p); }
