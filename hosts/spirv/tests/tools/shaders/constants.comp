#version 450
#extension GL_GOOGLE_include_directive : require
#include "prelude.glsl"

// Once the variables are promoted, these branches can be folded.
void main() {
    int id = ID, sum = 0, two = 2;
    bool yes = true, no = false;
    for (int i = 0; i < limit; i++) {
        if (yes) {
            if (i == id)
                continue;
            sum += i * id;
        } else {
            break;
        }
        switch (two) {
        case 1:
            sum = 0;
        case 2:
            if (inputs[i + id] > 0)
                break;
            sum += 5;
        case 3:
            sum *= 3;
        }
    }
    do {
        if (id > 40)
            break;
        if (id > 20)
            continue;
        sum += 1000;
    } while (no);
    while (no)
        sum++;
    while (yes) {
        if (++sum % 4 == 0)
            break;
    }
    for (int i = 0; i < 3; i++) {
        sum += 7;
        if (yes)
            break;
    }
    RESULT(0) = sum;
}
