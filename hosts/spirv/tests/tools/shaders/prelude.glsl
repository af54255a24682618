// What the harness binds for every compute shader. It runs 4 workgroups.
layout(local_size_x = 16) in;
layout(constant_id = 0) const int SPECIAL = 3;
layout(binding = 0) buffer Results { int results[]; };
layout(binding = 1) readonly buffer Inputs { int count; int inputs[]; };
layout(binding = 2) uniform Table { ivec4 table[8]; int factor; };
layout(push_constant) uniform Pushed { int limit; uint seed; };

#define ID int(gl_GlobalInvocationID.x)
#define RESULT(k) results[ID * 16 + (k)]
