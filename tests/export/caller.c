/* Calls three exports in one program, rightly and wrongly. interface_test.cpp makes them. */
#define _DEFAULT_SOURCE
#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lookup.h"
#include "net.h"
#include "other.h"

enum { rows = 200, callers = 4 };

static int failures = 0;
static const char* cause = "";
static float x[rows * 64];
static float expected[rows * 48];
static char* weights = NULL;

#define CHECK(condition) \
  ((condition) ? 0       \
               : (printf("line %d fails; the last cause is: %s\n", __LINE__, cause), ++failures))
#define CHECK_FAILS(call, status, part) CHECK((call) == (status) && strstr(cause, part) != NULL)

static char* allocate(size_t bytes) {
  void* memory = NULL;
  if (posix_memalign(&memory, 64, bytes + 64) != 0) abort();
  return memory;
}

static char* read_weights(const char* path) {
  char* contents = allocate(net_WEIGHTS_BYTES);
  FILE* file = fopen(path, "rb");
  if (fread(contents, 1, net_WEIGHTS_BYTES + 1, file) != net_WEIGHTS_BYTES) abort();
  fclose(file);
  return contents;
}

static void backwards(void* pool, int count, void (*task)(void*, int), void* data) {
  if (count > *(int*)pool) *(int*)pool = count;
  while (count > 0) task(data, --count);
}

static void* call_often(void* wrong) {
  const braze_context context = {.weights = weights,
                                 .workspace = allocate(net_workspace_bytes(rows, 1))};
  float y[rows * 48];
  for (int i = 0; i < 8; ++i)
    *(int*)wrong += net(&context, rows, x, y) != BRAZE_OK || memcmp(y, expected, sizeof y) != 0;
  return NULL;
}

static void check_threads(braze_context context) {
  pthread_t threads[callers];
  int wrong[callers] = {0};
  for (int i = 0; i < callers; ++i) pthread_create(&threads[i], NULL, call_often, &wrong[i]);
  for (int i = 0; i < callers; ++i) CHECK(pthread_join(threads[i], NULL) == 0 && wrong[i] == 0);

  float y[rows * 48];
  int most_tasks = 0;
  context.threads = 3;
  CHECK(net(&context, rows, x, y) == BRAZE_OK);
  context.parallel_for = backwards;
  context.pool = &most_tasks;
  fesetround(FE_UPWARD);
  CHECK(net(&context, rows, x, y) == BRAZE_OK && memcmp(y, expected, sizeof y) == 0);
  CHECK(most_tasks == 3 && fegetround() == FE_UPWARD);
  fesetround(FE_TONEAREST);

  /* One workspace serves all smaller sizes and counts of threads. */
  for (int n = 1; n <= rows; n += n < 70 ? 1 : 13) {
    context.workspace_bytes = net_workspace_bytes(n, 3);
    CHECK(context.workspace_bytes % 64 == 0 && net(&context, n, x, y) == BRAZE_OK);
    CHECK(context.workspace_bytes >= net_workspace_bytes(n - 1, 3));
    CHECK(context.workspace_bytes >= net_workspace_bytes(n, 2));
  }
}

static void check_statuses(const braze_context good) {
  static float y[rows * 48];
  braze_context bad = good;
  CHECK(net(NULL, 1, x, y) == BRAZE_BAD_ARGUMENT);
  CHECK_FAILS(net(&good, 0, x, y), BRAZE_BAD_SIZE, "\"rows\" must be from 1 to 200");
  CHECK_FAILS(net(&good, INT64_MIN, x, y), BRAZE_BAD_SIZE, "rows");
  CHECK_FAILS(net(&good, rows + 1, x, y), BRAZE_BAD_SIZE, "rows");
  CHECK_FAILS(net(&good, 1, NULL, y), BRAZE_BAD_ARGUMENT, "the input");
  CHECK_FAILS(net(&good, 1, x, (float*)((uintptr_t)y + 2)), BRAZE_BAD_ARGUMENT, "misaligned");
  CHECK_FAILS(net(&good, 2, x, x + 127), BRAZE_BAD_ARGUMENT, "overlaps");

  bad.workspace = NULL;
  CHECK_FAILS(net(&bad, 1, x, y), BRAZE_BAD_WORKSPACE, "null");
  bad.workspace = (char*)good.workspace + 32;
  CHECK_FAILS(net(&bad, 1, x, y), BRAZE_BAD_WORKSPACE, "aligned");
  bad = good;
  bad.workspace_bytes = net_workspace_bytes(1, 1);
  CHECK_FAILS(net(&bad, rows, x, y), BRAZE_BAD_WORKSPACE, "too small");

  bad = good;
  bad.weights_bytes = net_WEIGHTS_BYTES - 1;
  CHECK_FAILS(net(&bad, 1, x, y), BRAZE_BAD_WEIGHTS, "cut short");
  bad = good;
  bad.weights = NULL;
  CHECK_FAILS(net(&bad, 1, x, y), BRAZE_BAD_WEIGHTS, "null");
  bad.weights = weights + 16;
  CHECK_FAILS(net(&bad, 1, x, y), BRAZE_BAD_WEIGHTS, "aligned");
  bad.weights = weights + 64;
  CHECK_FAILS(net(&bad, 1, x, y), BRAZE_BAD_WEIGHTS, "not a weights file");
  CHECK_FAILS(other(&good, x, y), BRAZE_BAD_WEIGHTS, "another export");
  CHECK(memcmp(weights, "brazewts\1\0\0\0\0\0\0", 16) == 0);
  ++weights[8];
  CHECK_FAILS(net(&good, 1, x, y), BRAZE_WEIGHTS_VERSION, "version");
  --weights[8];
  for (int i = 0; i < rows * 48; ++i) CHECK(y[i] == 0);

  bad.weights = read_weights("other.weights");
  CHECK(other(&bad, x, y) == BRAZE_OK && memcmp(y, expected, 48 * sizeof(float)) != 0);

  int64_t shape[2] = {0};
  CHECK(net_output_shape(7, 0, shape) == BRAZE_OK && shape[0] == 7 && shape[1] == 48);
  CHECK(net_output_shape(7, 1, shape) == BRAZE_BAD_ARGUMENT);
  CHECK(net_output_shape(rows + 1, 0, shape) == BRAZE_BAD_SIZE);
  CHECK(strcmp(braze_status_name(BRAZE_BAD_SIZE), "BRAZE_BAD_SIZE") == 0);
}

/* It adds elements of a built-in table of tens to an array, and may do so in place. */
static void check_lookup(braze_context context) {
  float values[] = {1, 2, 3};
  int32_t indices[] = {2, 0, 1};
  CHECK_FAILS(lookup(&context, values, indices, values), BRAZE_BAD_WEIGHTS, "another export");
  context.weights = NULL;
  CHECK(lookup_WEIGHTS_BYTES == 0 && lookup(&context, values, indices, values) == BRAZE_OK);
  CHECK(values[0] == 21 && values[1] == 2 && values[2] == 13);
  indices[1] = 100;
  CHECK_FAILS(lookup(&context, values, indices, values), BRAZE_BAD_DATA, "index");
}

int main(void) {
  for (int i = 0; i < rows * 64; ++i) x[i] = (float)(i % 37) / 37;
  weights = read_weights("net.weights");
  const braze_context context = {
      .weights = weights, .workspace = allocate(net_workspace_bytes(rows, 3)), .cause = &cause};
  CHECK(net(&context, rows, x, expected) == BRAZE_OK);
  check_threads(context);
  check_statuses(context);
  check_lookup(context);
  return failures != 0;
}
