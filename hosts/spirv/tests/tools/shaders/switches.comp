#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

void main() {
    int id = ID, sum = 0;
    for (int i = 0; i < 12; i++) {
        switch ((i + id) % 7) {
        case 0:
        case 5:
            sum += limit * id;
        case 1:
            if (sum > 300)
                break;
            sum *= 2;
            break;
        case 2:
            continue;
        case -3:
            return;
        case 3:
            for (int j = 0; j < i; j++) {
                if (j == limit)
                    break;
                sum -= j;
            }
        default:
            sum ^= i;
        }
        sum++;
    }
    RESULT(0) = sum;
}
