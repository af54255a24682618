#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

void main() {
    int id = ID, sum = 0, i;
    for (i = 0; i < 40; i++) {
        if (inputs[i] % 3 == 0)
            continue;
        if (i > id)
            break;
        for (int j = 0;; j++) {
            if (j >= limit || inputs[j + id] < -900)
                break;
            if ((j & 1) == 1)
                continue;
            sum += j ^ i;
        }
    }
    RESULT(0) = sum;
    RESULT(1) = i;

    int n = 0, last = 0;
    do {
        last = n * id + limit;
        if (inputs[n + id] > 700)
            break;
        n += 2;
    } while (n < 11);
    RESULT(2) = n;
    RESULT(3) = last;

    // Neither this loop's continue target nor the next one's merge block can be reached.
    for (;;) {
        sum += id;
        break;
    }
    for (int k = 0;; k++) {
        if (k * k > id) {
            RESULT(4) = sum + k;
            return;
        }
    }
}
