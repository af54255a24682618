#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_debug_printf : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; int weight; int16_t packed; };
layout(push_constant) uniform Pushed { Node first; int length; };

void main() {
    Node node = first;
    int sum = 0;
    for (int i = 0; i < length; i++) {
        sum += node.weight + int(node.packed);
        node.packed = int16_t(sum);
        debugPrintfEXT("%d", sum);
        node = node.next;
    }
    gl_Position = vec4(float(sum));
}
