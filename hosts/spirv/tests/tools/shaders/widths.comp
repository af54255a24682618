#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "prelude.glsl"

void main() {
    int id = ID;
    uint64_t hash = 0xcbf29ce484222325ul;
    for (int64_t i = -2; i < int64_t(id % 6); i++)
        hash = (hash ^ uint64_t(i << (id & 31))) * 0x100000001b3ul + (hash >> 33);
    RESULT(0) = int(hash);
    RESULT(1) = int(hash >> 32);

    int16_t small = int16_t(-300);
    for (uint8_t k = uint8_t(250); k != uint8_t(4); k++)
        small = small * int16_t(-3) + int16_t(k) + int16_t(int8_t(k));
    RESULT(2) = small;
}
