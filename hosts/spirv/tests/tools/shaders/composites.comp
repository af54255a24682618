#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

struct Particle { vec3 place; int hits; };

// All floats are small whole numbers, so no order of evaluation rounds.
void main() {
    int id = ID;
    vec4 total = vec4(0.0);
    mat2 turn = mat2(1.0);
    Particle best = Particle(vec3(0.0), 0), tracked = best;
    float unset, whole;
    mediump int narrow = 0;
    for (int i = 0; i < limit; i++) {
        total += vec4(float(id), 1.0, float(i), float(factor)) * 2.0;
        turn = turn * mat2(0.0, 1.0, -1.0, 0.0);
        if (inputs[id + i] > best.hits)
            best = Particle(total.xyz, inputs[id + i]);
        tracked.place[i % 3] += 1.0;
        unset = modf(float(i) + 0.5, whole) + whole;
        narrow += i;
    }
    RESULT(0) = int(total.x + total.y + total.z + total.w);
    RESULT(1) = int(turn[0][1]) + best.hits + int(best.place.z);
    RESULT(2) = int(tracked.place.y + unset * 2.0) + narrow;
}
