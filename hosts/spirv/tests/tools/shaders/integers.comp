#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

void main() {
    int id = ID, sum = 0;
    uint bits = seed;
    bool odd = false;
    for (int i = -4; i < 5; i++) {
        int a = inputs[id + i + 4], b = i == 0 ? 7 : i;
        sum += a % b + a % 8 + a % 5 + a / b + (-a >> (i + 4)) + (~a << 3);
        sum += min(a, id) + max(a, -id) + clamp(a, -limit, limit) + abs(a) + sign(a);
        sum += findLSB(a * i) + findMSB(a * i) + findMSB(uint(a * i)) + bitCount(a) + id % limit;
        bits = bits / uint(i + 6) + bits % 10u + min(bits, uint(a)) + clamp(uint(a), 3u, 99u);
        odd = odd != (a > 0 && !(uint(a) >= bits)) || odd == (i <= -3);
        uint carry;
        bits = uaddCarry(bits, 0xfff00000u, carry) + bitfieldExtract(bits, 3, 9);
        bits += carry;
    }
    RESULT(0) = sum;
    RESULT(1) = int(bits);
    RESULT(2) = int(odd);
}
