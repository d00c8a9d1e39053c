/* What every kernel needs besides arithmetic: threads, memory and sizes. */
#ifndef RUNTIME_H
#define RUNTIME_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "opconform.h"

#define INLINE static inline __attribute__((always_inline))
#define CACHE_LINE 64

/* `thread` is below the count given to parallel_for, and no two running tasks share it. */
typedef void task_function(void *context, int64_t task, int thread);

/* How many threads are worth waking for work that takes one thread about this long. */
int threads_for(double nanoseconds);

/* Runs tasks 0 to count - 1, handed out in order to whichever thread is free, and waits for them.
 * The caller is thread 0. It runs them all if the pool is busy, so calls may nest or overlap. */
void parallel_for(int64_t count, int threads, task_function *run, void *context);

/* Whether another thread brings the counter up to this value within a tenth of a millisecond. */
bool wait_briefly(const _Atomic int64_t *counter, int64_t value);

/* count * size bytes on a cache line, to be given to free(). NULL if there is no such memory. */
void *allocate(int64_t count, int64_t size);

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
INLINE int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
INLINE int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

INLINE int64_t element_count(const opconform_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++) count *= tensor->shape[axis];
    return count;
}

INLINE int64_t element_size(int dtype) {
    switch (dtype) {
    case OPCONFORM_UINT8: return 1;
    case OPCONFORM_FLOAT16:
    case OPCONFORM_BFLOAT16: return 2;
    case OPCONFORM_FLOAT32:
    case OPCONFORM_INT32: return 4;
    default: return 8;
    }
}

#endif
