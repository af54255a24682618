// Loops of many kinds. It includes no header, so that it compiles for any target.
int printf(const char *, ...);
#define KERNEL __attribute__((noinline))

struct point { int x; double y; char tag[5]; };
static struct point points[40];
static int grid[64][64], row[64];

KERNEL long long scaled_sum(int *p, int n) {
  long long sum = 0;
  for (int i = 0; i < n; i++) sum += p[i] * (long long)n;
  return sum;
}

KERNEL void fill_grid(int n, int k) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) grid[i][j] = row[j] + k * n + i;
}

KERNEL void twins(int *restrict a, int *restrict b, unsigned n) {
  for (unsigned i = 0; i < n; i++) a[i] = i * 3;
  for (unsigned i = 0; i < n; i++) b[i] = a[i] + 1;
}

KERNEL double walk(struct point *p, int n) {
  double sum = 0;
  for (struct point *end = p + n; p != end; p++) {
    for (int j = 0; j < 5; j++) p->tag[j] = j + n;
    sum += p->y + (p->x += n);
  }
  return sum;
}

KERNEL int scan(const char *s) {
  int value = 0;
  for (; *s; s++)
    switch (*s) {
    case 'a': value++; break;
    case 'b': value *= 2; continue;
    case 'z': goto out;
    default: value -= 3;
    }
out:
  return value;
}

KERNEL int größe(int n) {
  int table[n][n], 和 = 0;
  for (int i = n - 1; i >= 0; i--)
    for (int j = 0; j < n; j++) table[i][j] = i ^ j;
  for (short i = 0; i < n; i += 2) 和 += table[i][i / 2];
  return 和;
}

int main(int argc, char **argv) {
  int a[50], b[50];
  twins(a, b, 49 + argc);
  fill_grid(60 + argc, argc);
  printf("%lld %d %f %d %d\n", scaled_sum(b, 49 + argc), grid[7][9], walk(points, 30 + argc),
         scan("abcabz"), größe(9 + argc));
}
