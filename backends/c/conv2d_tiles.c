#include "conv2d_tiles.h"

INLINE void multiply_tile(int arithmetic, bool depthwise, int pixels, int vectors, const window *taps,
                          const tile *place, const panels *run) {
    const int64_t width = vectors * VECTOR_BYTES, size = element_size(arithmetic);
    const char *inputs[TILE_PIXELS];
    UNROLL for (int p = 0; p < pixels; p++) inputs[p] = place->inputs[p];

    for (int64_t panel = 0; panel < run->count; panel++) {
        int64_t sum_offset = run->sum_offset + panel * width;
        floats sums[TILE_PIXELS][TILE_VECTORS];
        UNROLL for (int p = 0; p < pixels; p++) {
            UNROLL for (int v = 0; v < vectors; v++) {
                sums[p][v] = (floats){0};
                if (v * VECTOR_BYTES % CACHE_LINE) continue;
                prefetch(place->sums[p], taps->sums_ahead + sum_offset + v * VECTOR_BYTES);
                prefetch(inputs[p], taps->input_ahead + run->input_offset + panel * width + v * VECTOR_BYTES);
            }
        }
        if (!depthwise && taps->resume)
            UNROLL for (int p = 0; p < pixels; p++)
                UNROLL for (int v = 0; v < vectors; v++)
                    sums[p][v] = load_floats(place->sums[p] + sum_offset + v * VECTOR_BYTES);

        int64_t row_input = run->input_offset + (depthwise ? panel * width : 0);
        int64_t row_weight = (panel * taps->panel_weights + taps->first_weight) * width;
        for (int64_t row = taps->rows; row > 0; row--) {
            int64_t column_input = row_input, column_weight = row_weight, columns = taps->columns;
            do {
                const char *weight = run->weights + column_weight;
                int64_t offset = column_input, end = offset + taps->length * size;
                do {
                    floats weights[TILE_VECTORS];
                    UNROLL for (int v = 0; v < vectors; v++) weights[v] = load_floats(weight + v * VECTOR_BYTES);
                    UNROLL for (int p = 0; p < pixels; p++) {
                        UNROLL for (int v = 0; v < vectors; v++) {
                            floats value = depthwise ? load_floats(inputs[p] + offset + v * VECTOR_BYTES)
                                                     : broadcast(arithmetic, inputs[p] + offset);
                            sums[p][v] = add_product(arithmetic, value, weights[v], sums[p][v]);
                        }
                    }
                    weight += width;
                    offset += size;
                } while (!depthwise && offset != end);
                column_input += taps->input_column_step;
                column_weight += taps->weight_column_step * width;
            } while (--columns);
            row_input += taps->input_row_step;
            row_weight += taps->weight_row_step * width;
        }

        UNROLL for (int p = 0; p < pixels; p++) {
            char *to = place->sums[p] + sum_offset;
            UNROLL for (int v = 0; v < vectors; v++) store_floats(to + v * VECTOR_BYTES, sums[p][v]);
        }
    }
}

#if TILE_VECTORS == 4
#define EACH_WIDTH(apply, ...) apply(__VA_ARGS__, 1) apply(__VA_ARGS__, 2) apply(__VA_ARGS__, 3) apply(__VA_ARGS__, 4)
#else
#define EACH_WIDTH(apply, ...) apply(__VA_ARGS__, 1) apply(__VA_ARGS__, 2)
#endif
/* A depthwise tile is bound by memory, so two heights are enough. */
#define EACH_TILE(apply, arithmetic)                                                                         \
    EACH_WIDTH(apply, arithmetic, 0, 3) EACH_WIDTH(apply, arithmetic, 0, 4)                                  \
    EACH_WIDTH(apply, arithmetic, 0, 5) EACH_WIDTH(apply, arithmetic, 0, 6)                                  \
    EACH_WIDTH(apply, arithmetic, 1, 3) EACH_WIDTH(apply, arithmetic, 1, 6)

#define TILE(arithmetic, depthwise, pixels, vectors) tile_##arithmetic##_##depthwise##_##pixels##x##vectors
#define DEFINE_TILE(arithmetic, depthwise, pixels, vectors)                                                  \
    static void TILE(arithmetic, depthwise, pixels, vectors)(const window *taps, const tile *place,          \
                                                             const panels *run) {                            \
        multiply_tile(OPCONFORM_##arithmetic, depthwise, smaller(pixels, TILE_PIXELS), vectors, taps, place, run); \
    }
#define DEFINE_TILES(arithmetic) EACH_TILE(DEFINE_TILE, arithmetic)
EACH_ARITHMETIC(DEFINE_TILES)

#define LIST_TILE(arithmetic, depthwise, pixels, vectors)                                                    \
    [OPCONFORM_##arithmetic][depthwise][pixels][vectors] = TILE(arithmetic, depthwise, pixels, vectors),
#define LIST_TILES(arithmetic) EACH_TILE(LIST_TILE, arithmetic)

tile_function *find_tile(int arithmetic, bool depthwise, int pixels, int vectors) {
    static tile_function *const tiles[][2][7][TILE_VECTORS + 1] = {EACH_ARITHMETIC(LIST_TILES)};
    /* A tile of under 3 pixels would wait for its own results, and be no faster. */
    return tiles[arithmetic][depthwise][pixels <= 3 ? 3 : depthwise ? 6 : pixels][vectors];
}
