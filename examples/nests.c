// clang -S -emit-llvm -gline-tables-only -fdebug-compilation-dir=. -fno-discard-value-names nests.c

void blur(int n, int m, float *a) {
  for (int i = 2; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] += a[(i - 2) * m + j];
}

void scale(float *to, const float *from) {
  for (int i = 0; i < 100; i++)
    to[i] = 2 * from[i];
}

static void put(unsigned char *p, unsigned value) {
  p[0] = value;
  p[1] = value >> 8;
}

unsigned pack(int n, unsigned char *restrict out, const unsigned *in) {
  unsigned sum = 0;
  for (int i = 0; i < n; i++) {
    put(out + 2 * i, in[i]);
    sum += in[i];
  }
  return sum;
}
