// A debugger stops at each line that says "stop", and prints the variables that it names.
int table[64];

__attribute__((noinline)) void look(const void *at) { __asm__ volatile("" : : "r"(at) : "memory"); }

__attribute__((noinline)) void widened(int *a, int n) {
  for (int i = 0; i < n; i++)
    look(&a[i]); // stop: i
}

__attribute__((noinline)) void reduced(int *a, int n, int stride) {
  for (int i = 2, down = 40; i < n; i += 3, down -= 5) {
    int row = i * stride;
    look(&a[row]); // stop: i down
  }
}

__attribute__((noinline)) int merged(int *a, int n) {
  int sum = 0;
  for (int i = 0, j = 0; i < n; i++, j++) {
    sum += a[j] + 3;
    look(&a[i]); // stop: i j sum
  }
  return sum;
}

__attribute__((noinline)) int kept(int n) {
  int total = 1;
  look(&total);
  for (int i = 0; i < n; i++) {
    total += total + i;
    ((volatile int *)table)[i] = n; // stop: total
  }
  look(table); // stop: total
  return total;
}

int main(int argc, char **argv) {
  widened(table, argc + 3);
  reduced(table, argc + 11, argc + 1);
  return merged(table, argc + 2) + kept(argc + 2) < 0;
}
