// clang -S -emit-llvm -O1 -g -fdebug-compilation-dir=. image.c

struct image {
  int width, height;
  float *pixels;
};

void fade(struct image *im, int margin) {
  for (int y = margin; y < im->height; y++)
    for (int x = 0; x < im->width; x += 4)
      im->pixels[y * im->width + x] /= 2;
}

void histogram(struct image *im, int *bins) {
  for (int x = 0; x < im->width; x++)
    bins[(int)im->pixels[x]]++;
}
