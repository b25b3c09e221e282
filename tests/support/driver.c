/* usage: driver THREADS SECONDS LENGTH... ELEMENT_BYTES...
 *
 * Calls the export `net` in the current folder, with a length for each of its symbols and an
 * element size for each of its outputs. Port K, counting the inputs first, starts as the file K if
 * there is one, and an output ends as it. Prints each output's shape on a line. If SECONDS is not
 * 0, it also prints the seconds from its start to the first result, and the median of later calls.
 *
 * Every array ends against a page that cannot be touched. INPUTS, OUTPUTS and SYMBOLS are counts,
 * and LENGTHS and PORTS spell the arguments of a call. */
#define _DEFAULT_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "net.h"

enum { page = 1 << 16, most_axes = 64, most_calls = 100000 };

static void* guarded(size_t bytes) {
  const size_t usable = (bytes + page - 1) / page * page;
  char* start =
      mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start + usable, page, PROT_NONE) != 0) abort();
  return start + usable - bytes;
}

static FILE* open_port(int port, const char* mode) {
  char name[16];
  sprintf(name, "%d", port);
  return fopen(name, mode);
}

/* An input's size is its file's. */
static void* load(int port, size_t bytes) {
  FILE* file = open_port(port, "rb");
  if (port < INPUTS) bytes = (size_t)lseek(fileno(file), 0, SEEK_END);
  void* array = guarded(bytes);
  if (file != NULL && pread(fileno(file), array, bytes, 0) != (ssize_t)bytes) abort();
  if (file != NULL) fclose(file);
  return array;
}

static void parallel_for(void* pool, int count, void (*task)(void*, int), void* data) {
  (void)pool;
#pragma omp parallel for num_threads(count)
  for (int i = count - 1; i >= 0; --i) task(data, i);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (1e-9 * (double)time.tv_nsec);
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int count, char** words) {
  const double start = now();
  if (count != 3 + SYMBOLS + OUTPUTS) abort();
  const double seconds = atof(words[2]);
  int64_t n[SYMBOLS + 1];
  for (int i = 0; i <= SYMBOLS; ++i) n[i] = i < SYMBOLS ? atoll(words[3 + i]) : 0;
  (void)n;

  void* p[INPUTS + OUTPUTS];
  size_t bytes[OUTPUTS];
  for (int i = 0; i < INPUTS; ++i) p[i] = load(i, 0);
  for (int i = 0; i < OUTPUTS; ++i) {
    int64_t shape[most_axes];
    memset(shape, -1, sizeof shape);
    net_output_shape(LENGTHS i, shape);
    bytes[i] = (size_t)atoi(words[3 + SYMBOLS + i]);
    for (const int64_t* length = shape; *length >= 0; ++length) {
      bytes[i] *= (size_t)*length;
      printf("%lld ", (long long)*length);
    }
    printf("\n");
    p[INPUTS + i] = load(INPUTS + i, bytes[i]);
  }

  const char* cause = "";
  braze_context context = {
      .threads = atoi(words[1]), .parallel_for = parallel_for, .cause = &cause};
  if (net_WEIGHTS_BYTES != 0)
    context.weights =
        mmap(NULL, net_WEIGHTS_BYTES, PROT_READ, MAP_PRIVATE, open("net.weights", O_RDONLY), 0);
  context.workspace_bytes = net_workspace_bytes(LENGTHS context.threads);
  context.workspace = guarded(context.workspace_bytes);
  if (seconds == 0) memset(context.workspace, -1, context.workspace_bytes);

  const int status = net(&context PORTS);
  if (status != BRAZE_OK) {
    printf("%s: %s\n", braze_status_name(status), cause);
    return 1;
  }
  if (seconds > 0) {
    static double times[most_calls];
    const double first = now();
    int calls = 0;
    for (double before = first; calls < 5 || (calls < most_calls && before < first + seconds);) {
      net(&context PORTS);
      times[calls] = now() - before;
      before += times[calls++];
    }
    qsort(times, (size_t)calls, sizeof *times, compare);
    printf("%g %g\n", first - start, times[calls / 2]);
  }
  for (int i = 0; i < OUTPUTS; ++i) {
    FILE* file = open_port(INPUTS + i, "wb");
    if (fwrite(p[INPUTS + i], 1, bytes[i], file) != bytes[i] || fclose(file) != 0) abort();
  }
  return 0;
}
