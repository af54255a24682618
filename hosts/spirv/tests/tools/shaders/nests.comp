#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

void main() {
    int id = ID, sum = 0;
    for (int i = 0; i < limit; i++)
        for (int j = i; j < id % 9 + 2; j += 2)
            for (uint k = 5u; k > 0u; k--)
                sum += inputs[i * 7 + j] * (factor * id + 3) + int(k) * (i * limit);
    RESULT(0) = sum;

    int i = 0;
    while (i < count)
        i += 3;
    RESULT(1) = i;

    int tries = 0;
    do {
        sum = sum * 31 + table[tries & 7].y + table[2].z;
    } while (++tries < id % 5);
    RESULT(2) = sum;

    for (int k = 0; k < 8; k++)
        RESULT(4 + k) = id * limit + k * 12;
}
