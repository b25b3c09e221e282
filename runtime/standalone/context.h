/* What all of braze's exports share. */
#ifndef BRAZE_CONTEXT_H
#define BRAZE_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The result of a call. Only after BRAZE_BAD_DATA may the outputs have been written to. */
enum braze_status {
  BRAZE_OK = 0,
  BRAZE_UNSUPPORTED_CPU = 1, /* This CPU lacks instructions that the library needs. */
  BRAZE_BAD_SIZE = 2,        /* The library was not exported for these sizes. */
  BRAZE_BAD_WEIGHTS = 3,     /* The weights are missing, misaligned, cut short or another's. */
  BRAZE_WEIGHTS_VERSION = 4, /* The weights file has another version of the format. */
  BRAZE_BAD_WORKSPACE = 5,   /* The workspace is missing, misaligned or too small. */
  BRAZE_BAD_ARGUMENT = 6,    /* An argument is null or misaligned, or an output overlaps it. */
  BRAZE_BAD_DATA = 7         /* An input holds an impossible value, such as a wrong index. */
};

static inline const char* braze_status_name(int status) {
  switch (status) {
  case BRAZE_OK: return "BRAZE_OK";
  case BRAZE_UNSUPPORTED_CPU: return "BRAZE_UNSUPPORTED_CPU";
  case BRAZE_BAD_SIZE: return "BRAZE_BAD_SIZE";
  case BRAZE_BAD_WEIGHTS: return "BRAZE_BAD_WEIGHTS";
  case BRAZE_WEIGHTS_VERSION: return "BRAZE_WEIGHTS_VERSION";
  case BRAZE_BAD_WORKSPACE: return "BRAZE_BAD_WORKSPACE";
  case BRAZE_BAD_ARGUMENT: return "BRAZE_BAD_ARGUMENT";
  case BRAZE_BAD_DATA: return "BRAZE_BAD_DATA";
  default: return "an unknown status";
  }
}

/* The memory and the threads of a call. Set the fields that you do not use to zero. */
typedef struct braze_context {
  /* The contents of the .weights file, aligned to 64 bytes. They are only read. */
  const void* weights;
  /* Memory aligned to 64 bytes, whose contents do not matter. Calls that run at the same time each
   * need their own. */
  void* workspace;

  /* Optional: the most threads that a call may use, and their source. parallel_for must call
   * task(data, i) once for each i from 0 to count - 1, on any threads and in any order, and return
   * when all those calls have. count is at most threads, and pool is passed on as it is. */
  int threads;
  void (*parallel_for)(void* pool, int count, void (*task)(void* data, int index), void* data);
  void* pool;

  /* Optional: the lengths of the weights and of the workspace, which the call then checks. */
  size_t weights_bytes;
  size_t workspace_bytes;
  /* Optional: a call that fails stores a sentence here, which says why and is never freed. */
  const char** cause;
} braze_context;

#endif
