// Loops that exceptions enter and leave.
extern "C" int printf(const char *, ...);
struct Guard { int *count; ~Guard() { ++*count; } };
struct Failure { int length; };

__attribute__((noinline)) int risk(int i) {
  if (i % 7 == 3) throw Failure{i};
  if (i == 20) throw i;
  return i;
}

__attribute__((noinline)) long long total(int *values, int n, int m) {
  long long sum = 0;
  int guards = 0;
  for (int i = 0; i < n; i++) {
    Guard guard{&guards};
    try {
      for (int j = 0; j < m; j++) sum += risk(i + j) + values[i] * (n * m);
    } catch (Failure &failure) {
      for (int j = 0; j < failure.length; j++) sum += values[j];
    } catch (...) {
      break;
    }
  }
  return sum + guards;
}

int main(int argc, char **) {
  int values[40];
  for (int i = 0; i < 39 + argc; i++) values[i] = i * i;
  printf("%lld\n", total(values, 30, 1 + argc));
}
