/* usage: classify WEIGHTS PHOTOGRAPH [LABELS.txt]
 *
 * Prints the five likeliest classes of a photograph, with an exported model and OpenMP's threads.
 * The file of labels has a line for each class. */
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <stb_image.h>
#include <stb_image_resize.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "net.h"

enum { side = 224 };

static void fail(const char* what, const char* why) {
  fprintf(stderr, "classify: %s: %s\n", what, why);
  exit(1);
}

static void run_with_openmp(void* pool, int count, void (*task)(void*, int), void* data) {
  (void)pool;
#pragma omp parallel for num_threads(count)
  for (int i = 0; i < count; ++i) task(data, i);
}

static void map_weights(const char* path, braze_context* context) {
  struct stat about;
  const int file = open(path, O_RDONLY);
  if (file < 0 || fstat(file, &about) != 0) fail(path, "it cannot be read");
  context->weights_bytes = (size_t)about.st_size;
  context->weights = mmap(NULL, context->weights_bytes, PROT_READ, MAP_SHARED, file, 0);
  if (context->weights == MAP_FAILED) fail(path, "it cannot be mapped");
}

/* The central square, as normalised planes. */
static void read_photograph(const char* path, float planes[3][side * side]) {
  static const float means[3] = {0.485F, 0.456F, 0.406F};
  static const float deviations[3] = {0.229F, 0.224F, 0.225F};
  static unsigned char small[side * side][3];
  int width = 0;
  int height = 0;
  unsigned char* pixels = stbi_load(path, &width, &height, NULL, 3);
  if (pixels == NULL) fail(path, stbi_failure_reason());
  const int length = width < height ? width : height;
  const size_t corner = ((size_t)(height - length) / 2 * width) + ((width - length) / 2);
  if (!stbir_resize_uint8(pixels + (3 * corner), length, length, 3 * width, small[0], side, side, 0,
                          3))
    fail(path, "it cannot be resized");
  stbi_image_free(pixels);
  for (int c = 0; c < 3; ++c) {
    for (int i = 0; i < side * side; ++i)
      planes[c][i] = ((small[i][c] / 255.0F) - means[c]) / deviations[c];
  }
}

static void print_label(const char* path, int64_t wanted) {
  FILE* file = path != NULL ? fopen(path, "r") : NULL;
  if (path != NULL && file == NULL) fail(path, "it cannot be read");
  char* line = NULL;
  size_t capacity = 0;
  int64_t count = 0;
  while (file != NULL && count <= wanted && getline(&line, &capacity, file) >= 0) ++count;
  if (count > wanted) {
    printf("%.*s\n", (int)strcspn(line, "\r\n"), line);
  } else {
    printf("class %lld\n", (long long)wanted);
  }
  free(line);
  if (file != NULL) fclose(file);
}

static int64_t largest(const float* values, int64_t count) {
  int64_t best = 0;
  for (int64_t i = 1; i < count; ++i) best = values[i] > values[best] ? i : best;
  return best;
}

int main(int count, char** words) {
  if (count < 3 || count > 4) {
    fprintf(stderr, "usage: classify WEIGHTS PHOTOGRAPH [LABELS.txt]\n");
    return 2;
  }
  static float image[3][side * side];
  read_photograph(words[2], image);

  const char* cause = NULL;
  braze_context context = {
      .threads = omp_get_max_threads(), .parallel_for = run_with_openmp, .cause = &cause};
  map_weights(words[1], &context);
  context.workspace = aligned_alloc(64, net_workspace_bytes(context.threads));
  int64_t shape[12] = {1, 1};
  net_output_shape(0, shape);
  const int64_t classes = shape[0] * shape[1];
  float* logits = malloc(classes * sizeof(float));

  const int status = net(&context, image[0], logits);
  if (status != BRAZE_OK) fail(braze_status_name(status), cause);

  const float most = logits[largest(logits, classes)];
  float total = 0;
  for (int64_t i = 0; i < classes; ++i) total += expf(logits[i] - most);
  for (int place = 0; place < 5 && place < classes; ++place) {
    const int64_t best = largest(logits, classes);
    printf("%5.1f%%  ", 100 * expf(logits[best] - most) / total);
    print_label(words[3], best);
    logits[best] = -INFINITY;
  }
  free(logits);
  free(context.workspace);
  return 0;
}
