struct Guard { Guard(); ~Guard(); };
struct Shape { virtual int area(int) const; virtual ~Shape(); };
int Shape::area(int n) const { return n; }
Shape::~Shape() {}

int total(Shape **shapes, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    Guard guard;
    try { sum += shapes[i]->area(i); } catch (int lost) { sum -= lost; } catch (...) { throw; }
  }
  return sum;
}
