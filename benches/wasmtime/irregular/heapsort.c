#include "kernel.h"

KERNEL void sort(int n, int *a) {
    for (int end = n, start = n / 2; end > 1;) {
        int x;
        if (start) x = a[--start];
        else x = a[--end], a[end] = a[0];
        int root = start;
        for (int child; (child = 2 * root + 1) < end; root = child) {
            if (child + 1 < end && a[child] < a[child + 1]) child++;
            if (x >= a[child]) break;
            a[root] = a[child];
        }
        a[root] = x;
    }
}

SETUP { FILL(int, p, 50 * n, noise(i)); }
RUN { sort(50 * n, (int *)p); return 0; }
