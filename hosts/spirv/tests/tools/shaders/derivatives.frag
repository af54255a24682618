#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D textures[];
layout(binding = 1) uniform sampler nearest;
layout(binding = 2) uniform sampler2D combined;
layout(binding = 3, r32f) uniform image2D scratch;
layout(binding = 4) buffer Many { float values[]; } buffers[2];
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int layer;
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(0.0);
    int i = 0;
    do {
        colour.x += dFdx(uv.x) + fwidth(uv.y);
        colour += texture(combined, uv);
        colour += textureLodOffset(sampler2D(textures[0], nearest), uv * float(i), 1.0, ivec2(1));
        colour += texelFetch(nonuniformEXT(sampler2D(textures[nonuniformEXT(layer + i)], nearest)), ivec2(0), 0);
        colour += imageLoad(scratch, ivec2(0)) + buffers[1].values[3];
        if (colour.w > 9.0 && !gl_HelperInvocation)
            discard;
    } while (++i < layer);
}
