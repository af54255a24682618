#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

const int TWICE = SPECIAL * 2;
shared int grid[16][SPECIAL];

void main() {
    int id = ID, local[TWICE];
    for (int i = 0; i < TWICE; i++)
        local[i] = i * SPECIAL + id;
    for (int i = 0; i < SPECIAL; i++)
        grid[id % 16][i] = local[TWICE - 1 - i];
    int sum = 0;
    for (int i = SPECIAL - 1; i >= 0; i--)
        sum = sum * 3 + grid[id % 16][i] + local[0];
    RESULT(0) = sum;
    RESULT(1) = SPECIAL;
}
