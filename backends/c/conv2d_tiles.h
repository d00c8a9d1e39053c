/* The inner loops of the method across channels: a few pixels by a few vectors of channels, in registers. */
#ifndef CONV2D_TILES_H
#define CONV2D_TILES_H

#include "conv2d.h"

/* The largest tile whose sums, weights and inputs all stay in registers: 6x2 on AVX2, 6x4 on AVX-512, 5x4 on NEON. */
#define TILE_VECTORS (VECTOR_REGISTERS / 8)
#define TILE_PIXELS (7 * TILE_VECTORS + BROADCAST_REGISTERS(6) <= VECTOR_REGISTERS ? 6 : 5)

/* The taps that some pixels have in common, as runs that are contiguous in both the input and the weights.
 * Steps are in bytes for the input, and in weights of one output channel for the weights. */
typedef struct {
    int64_t rows, columns, length;
    int64_t input_row_step, input_column_step;
    int64_t first_weight, weight_row_step, weight_column_step;
    int64_t panel_weights;
    int64_t input_ahead, sums_ahead; /* from a tile to the memory that the next one is the first to touch */
    bool resume; /* the sums go on from those of earlier input channels */
} window;

/* A tile with fewer pixels repeats its last one. */
typedef struct {
    const char *inputs[TILE_PIXELS]; /* under the first tap */
    char *sums[TILE_PIXELS];
} tile;

/* Neighbouring panels: each has the weights of a tile's output channels, packed in the order of their use. */
typedef struct {
    const char *weights;
    int64_t count, input_offset, sum_offset;
} panels;

typedef void tile_function(const window *, const tile *, const panels *);

/* In a depthwise tile each lane reads its own input channel. In the others, all lanes read the same ones. */
tile_function *find_tile(int arithmetic, bool depthwise, int pixels, int vectors);

#endif
