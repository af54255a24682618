// sum.spv is `glslangValidator -V -g sum.comp -o sum.spv`, and sum_debug.spv the same with -gVS.
#version 450
layout(constant_id = 0) const int COUNT = 8;
layout(binding = 0) buffer Data { int data[]; };
layout(push_constant) uniform Scale { int scale; };

void main() {
    int sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += data[i] * scale % 7;
    data[0] = sum;
}
