int printf(const char *, ...);
struct cell { char tag; long long weight; short parts[3]; };
static struct cell cells[9];
static const unsigned char table[] = {3, 1, 4, 1, 5, 9, 2, 6};

__attribute__((noinline)) int interpret(const unsigned char *code, int n) {
  static void *const steps[] = {&&add, &&twice};
  int total = 0, scratch[n];
  for (int i = 0; i < n; i++) {
    scratch[i] = code[i];
    goto *steps[code[i] & 1];
  add:
    total += scratch[i / 2];
    continue;
  twice:
    if (__builtin_mul_overflow(total, 2, &total)) break;
  }
  return total;
}

__attribute__((noinline)) double fill(struct cell *cell, int n) {
  double sum = 0;
  for (struct cell *end = cell + n; cell != end; cell++)
    for (int j = 0; j < 3; j++) sum += cell->parts[j] = (short)(cell->weight += table[j + (n & 3)]);
  return sum;
}

int main(int argc, char **argv) {
  printf("%d %.0f\n", interpret(table, 7 + argc), fill(cells, 8 + argc));
}
