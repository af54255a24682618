// The loops of the tutorial, which is the module `chrec::tutorial`.
// clang -S -emit-llvm -Xclang -disable-O0-optnone -fno-discard-value-names tutorial.c

// 1. Recurrences

unsigned odds(unsigned n) {
  unsigned sum = 0;
  for (unsigned i = 0; i < n; i++)
    sum += 2 * i + 1;
  return sum;
}

void grid(long rows, long columns, int *a) {
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < columns; j++)
      a[i * columns + j] = 0;
}

unsigned power(unsigned n) {
  unsigned x = 1;
  for (unsigned i = 0; i < n; i++)
    x *= 3;
  return x;
}

// 2. Counts

void tick(void);

void below(int n) { for (int i = 0; i < n; i++) tick(); }

void thirds(unsigned n) { for (unsigned i = 0; i != n; i += 3) tick(); }

void up_to(unsigned n) { for (unsigned i = 0; i <= n; i++) tick(); }

unsigned find(const int *a, unsigned n, int key) {
  unsigned i = 0;
  while (i < n && a[i] != key)
    i++;
  return i;
}

// 3. No flags

int more(long, long);

void twins(int start) {
  int a = start;
  unsigned b = start;
  while (more(a, (int)b))
    a++, b++;
}

void guarded(unsigned n) {
  if (n < 1000)
    for (unsigned i = 0; i <= n; i++) tick();
}

// 4. A first pass

unsigned advance(unsigned start, unsigned n) {
  unsigned x = start;
  for (unsigned i = 0; i < n; i++)
    x += 5;
  return x;
}

unsigned gap(unsigned a, unsigned b) {
  unsigned x = 0;
  for (unsigned i = 0; i < a; i++)
    x += 3 * a;
  for (unsigned i = 0; i < b; i++)
    x -= 3 * b;
  return x;
}

// 6. A real pass

void twice(int *a, long n) { for (long i = 0; i < n; i++) a[i] = 2 * a[i]; }

void echo(int *a, long n) { for (long i = 0; i < n; i++) a[i + 4] = a[i]; }

void copy(int *to, int *from, long n) { for (long i = 0; i < n; i++) to[i] = from[i]; }

void hash(unsigned *a, long n) {
  unsigned h = 0;
  for (long i = 0; i < n; i++)
    a[i] = h = 31 * h + a[i];
}
