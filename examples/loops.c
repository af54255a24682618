// clang -S -emit-llvm -gline-tables-only -fdebug-compilation-dir=. -fno-discard-value-names loops.c

int triangle(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      sum += j;
  return sum;
}

int popcount(unsigned x) {
  int bits = 0;
  for (; x; x &= x - 1)
    bits++;
  return bits;
}

int find(const int *a, int n, int key) {
  for (int i = 0; i < n; i++)
    if (a[i] == key)
      return i;
  return -1;
}

void clear(char *p, unsigned last) {
  for (unsigned i = 0; i <= last; i++)
    p[i] = 0;
}
