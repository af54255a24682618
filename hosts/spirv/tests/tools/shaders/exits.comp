#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

// Cases that leave their loop, and into which other cases fall.
void main() {
    int id = ID, sum = id;
    for (int i = 0; i < 9; i++) {
        switch ((i * 3 + id) % 23) {
        case 0:
        case 2:
            sum += i * limit;
        case 1:
        case 7:
            sum ^= i;
        case 11:
            RESULT(1) = sum + i;
            return;
        default:
            sum += 5;
        }
    }
    RESULT(0) = sum;
}
