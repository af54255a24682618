#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
#include "prelude.glsl"

// The operands are invariant, but fewer invocations take part in each iteration.
void main() {
    int id = ID, sum = 0, i = 0;
    do {
        sum = sum * 5 + subgroupAdd(id);
        sum += int(subgroupBallot(true).x);
    } while (++i < id % 4);
    RESULT(0) = sum;

    for (i = 0; i < 6; i++) {
        if (i == id % 3) {
            RESULT(1) = subgroupAdd(1);
            break;
        }
    }
    RESULT(2) = subgroupAdd(i);
    RESULT(3) = subgroupAny(i == 2) ? 1 : 0;
}
