#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

shared int partial[16];
shared int total;

void main() {
    uint lane = gl_LocalInvocationID.x;
    partial[lane] = inputs[ID];
    if (lane == 0u)
        total = 0;
    barrier();
    int seen = 0;
    for (uint stride = 8u; stride > 0u; stride >>= 1) {
        // The address is invariant, but what it holds is not.
        seen = seen * 3 + partial[0];
        barrier();
        if (lane < stride)
            partial[lane] += partial[lane + stride];
        barrier();
    }
    for (int i = 0; i < 3; i++) {
        atomicAdd(total, limit);
        barrier();
        seen += total;
        barrier();
    }
    RESULT(0) = seen;
    RESULT(1) = partial[0];
}
