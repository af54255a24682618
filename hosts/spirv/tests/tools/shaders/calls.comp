#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

int calls = 0;

int search(inout int cursor, int end, out int steps) {
    calls++;
    for (steps = 0; cursor < end; steps++) {
        for (int j = 0; j < 3; j++)
            if (inputs[cursor + j] > 800)
                return cursor + j;
        cursor += end / 16 + 1;
    }
    return -1;
}

void scale(inout int values[4], int by) {
    for (int i = 0; i < 4; i++)
        values[i] = values[i] * by + calls;
}

void main() {
    int cursor = ID, steps, values[4] = int[](1, 2, 3, 4);
    for (int i = 0; i < 3; i++) {
        RESULT(i) = search(cursor, 90, steps) + calls;
        scale(values, steps + 1);
        cursor++;
    }
    for (int i = 0; i < 4; i++)
        RESULT(4 + i) = values[i];
}
