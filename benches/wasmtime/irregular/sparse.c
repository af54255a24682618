#include "kernel.h"

/* A row has 0 to 5 entries. */
KERNEL void multiply(int n, const int *rows, const int *columns, const float *a, const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = rows[i]; k < rows[i + 1]; k++) sum += a[k] * x[columns[k]];
        y[i] = sum;
    }
}

SETUP {
    int *rows = (int *)p;
    rows[0] = 0;
    for (int i = 0; i < 20 * n; i++) rows[i + 1] = rows[i] + noise(i) % 6;
    FILL(int, p + 10000, 120 * n, noise(i) % 2000);
    FILL(float, p + 60000, 150 * n, 1);
}
RUN {
    float *a = (float *)(p + 60000);
    multiply(20 * n, (int *)p, (int *)(p + 10000), a, a + 12500, a + 17500);
    return 0;
}
