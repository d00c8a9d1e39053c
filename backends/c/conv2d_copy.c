/* Copies between Conv2D's tensors and its buffers, changing the dtype and the layout on the way. */
#include "conv2d.h"

/* This many lines of a tensor are transposed together, which fills cache lines of the buffer in one go.
 * Meanwhile as many more are prefetched. */
#define BAND (CACHE_LINE / (int64_t)sizeof(float))

/* Lines of elements, in a tensor and in a buffer. The steps are in bytes. */
typedef struct {
    int64_t count, tensor_step, buffer_step;
} extent;

typedef float quad __attribute__((vector_size(16), aligned(1), may_alias));

/* A vector as quads of 16 bytes. Written lane by lane, gcc would move them a float at a time. */
#if VECTOR_BYTES == 64
#define EACH_QUAD(apply) apply(0), apply(1), apply(2), apply(3)
#define QUAD_OF(value, i) _mm512_extractf32x4_ps(value, i)
INLINE floats join_quads(const quad *quads) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_set_m128(quads[1], quads[0])),
                              _mm256_set_m128(quads[3], quads[2]), 1);
}
#elif VECTOR_BYTES == 32
#define EACH_QUAD(apply) apply(0), apply(1)
#define QUAD_OF(value, i) _mm256_extractf128_ps(value, i)
INLINE floats join_quads(const quad *quads) { return _mm256_set_m128(quads[1], quads[0]); }
#else
#define EACH_QUAD(apply) apply(0)
#define QUAD_OF(value, i) (value)
INLINE floats join_quads(const quad *quads) { return quads[0]; }
#endif

/* Shuffles that stay within each quad, as the quickest do. */
#ifdef __clang__
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, EACH_QUAD(lanes))
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (ints){EACH_QUAD(lanes)})
#endif
#define SINGLES_FROM(lane) lane, LANES + lane, lane + 1, LANES + lane + 1
#define PAIRS_FROM(lane) lane, lane + 1, LANES + lane, LANES + lane + 1
#define LOW_SINGLES(i) SINGLES_FROM(4 * i)
#define HIGH_SINGLES(i) SINGLES_FROM(4 * i + 2)
#define LOW_PAIRS(i) PAIRS_FROM(4 * i)
#define HIGH_PAIRS(i) PAIRS_FROM(4 * i + 2)

/* Transposes the squares that the quads of 4 rows of floats make, or of 2 rows of doubles. */
INLINE void transpose_quads(int side, floats rows[4]) {
    floats a = rows[0], b = rows[1];
    if (side == 4) {
        a = SHUFFLE(rows[0], rows[1], LOW_SINGLES);
        b = SHUFFLE(rows[2], rows[3], LOW_SINGLES);
        floats c = SHUFFLE(rows[0], rows[1], HIGH_SINGLES), d = SHUFFLE(rows[2], rows[3], HIGH_SINGLES);
        rows[2] = SHUFFLE(c, d, LOW_PAIRS);
        rows[3] = SHUFFLE(c, d, HIGH_PAIRS);
    }
    rows[0] = SHUFFLE(a, b, LOW_PAIRS);
    rows[1] = SHUFFLE(a, b, HIGH_PAIRS);
}

/* The bytes of an element in a buffer, and the dtype to load it from a tensor as. */
INLINE int64_t buffered_size(int dtype) { return dtype == OPCONFORM_FLOAT64 ? 8 : 4; }
INLINE int moved_as(int dtype) { return dtype == OPCONFORM_FLOAT64 ? OPCONFORM_FLOAT32 : dtype; }

/* `side` lines of one vector in the tensor are a vector's worth of lines of one quad in the buffer. */
INLINE void transpose_tile(bool in, int dtype, char *tensor, int64_t tensor_step, char *buffer, int64_t buffer_step) {
    const int side = sizeof(quad) / buffered_size(dtype);
    floats rows[4];
#define PLACE(i) *(quad *)(buffer + (i * side + row) * buffer_step)
#define STORE_QUAD(i) PLACE(i) = QUAD_OF(rows[row], i)
    if (in) {
        UNROLL for (int row = 0; row < side; row++) rows[row] = load_as(moved_as(dtype), tensor + row * tensor_step, 0);
        transpose_quads(side, rows);
        UNROLL for (int row = 0; row < side; row++) EACH_QUAD(STORE_QUAD);
    } else {
        UNROLL for (int row = 0; row < side; row++) rows[row] = join_quads((quad[]){EACH_QUAD(PLACE)});
        transpose_quads(side, rows);
        UNROLL for (int row = 0; row < side; row++) store_as(moved_as(dtype), tensor + row * tensor_step, 0, rows[row]);
    }
}

/* The tensor is contiguous along `inner`, and the buffer along `outer`. The last tiles overlap the ones before. */
INLINE void transpose(bool in, int dtype, char *tensor, char *buffer, extent outer, extent inner) {
    const int64_t size = buffered_size(dtype), side = sizeof(quad) / size, lanes = VECTOR_BYTES / size;
    for (int64_t band = 0; band < outer.count; band += BAND)
        for (int64_t element = 0; element < inner.count; element += lanes)
            for (int64_t line = band; line < smaller(band + BAND, outer.count); line += side) {
                int64_t i = smaller(line, outer.count - side), j = smaller(element, inner.count - lanes);
                char *corner = tensor + i * outer.tensor_step + j * element_size(dtype);
                UNROLL for (int row = 0; row < side; row++) prefetch(corner, (BAND + row) * outer.tensor_step);
                transpose_tile(in, dtype, corner, outer.tensor_step, buffer + i * size + j * inner.buffer_step,
                               inner.buffer_step);
            }
}

/* Both are contiguous along lines of at least one vector. */
INLINE void copy_lines(bool in, int dtype, char *tensor, char *buffer, extent outer, int64_t count) {
    const int64_t size = buffered_size(dtype), lanes = VECTOR_BYTES / size;
    for (int64_t line = 0; line < outer.count; line++)
        for (int64_t element = 0; element < count; element += lanes) {
            int64_t i = smaller(element, count - lanes);
            char *in_tensor = tensor + line * outer.tensor_step + i * element_size(dtype);
            char *in_buffer = buffer + line * outer.buffer_step + i * size;
            prefetch(in_tensor, BAND * outer.tensor_step);
            if (in)
                store_floats(in_buffer, load_as(moved_as(dtype), in_tensor, 0));
            else
                store_as(moved_as(dtype), in_tensor, 0, load_floats(in_buffer));
        }
}

INLINE void move_each(int64_t size, char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, size);
}

static void move(int64_t size, char *restrict to, int64_t to_step, const char *restrict from, int64_t from_step,
                 int64_t count) {
    if (size == 2)
        move_each(2, to, to_step, from, from_step, count);
    else if (size == 8)
        move_each(8, to, to_step, from, from_step, count);
    else if (to_step == 4 && from_step == 8) /* a stride of 2, for the compiler to vectorize */
        move_each(4, to, 4, from, 8, count);
    else
        move_each(4, to, to_step, from, from_step, count);
}

/* One line with any steps. */
static void copy_elements(bool in, int dtype, char *tensor, char *buffer, extent line) {
    int64_t size = element_size(dtype);
    if (size > 2) {
        if (in)
            move(size, buffer, line.buffer_step, tensor, line.tensor_step, line.count);
        else
            move(size, tensor, line.tensor_step, buffer, line.buffer_step, line.count);
        return;
    }
    enum { CHUNK = 128 };
    uint16_t narrowed[CHUNK];
    float widened[CHUNK];
    for (int64_t first = 0; first < line.count; first += CHUNK) {
        int64_t count = smaller(CHUNK, line.count - first);
        char *tensor_part = tensor + first * line.tensor_step, *buffer_part = buffer + first * line.buffer_step;
        if (in) {
            move(2, (char *)narrowed, 2, tensor_part, line.tensor_step, count);
            widen(dtype, narrowed, widened, count);
            move(4, buffer_part, line.buffer_step, (char *)widened, 4, count);
        } else {
            move(4, (char *)widened, 4, buffer_part, line.buffer_step, count);
            narrow(dtype, widened, narrowed, count);
            move(2, tensor_part, line.tensor_step, (char *)narrowed, 2, count);
        }
    }
}

/* False if the layouts do not allow it. */
INLINE bool copy_vectors(bool in, int dtype, char *tensor, char *buffer, extent outer, extent inner) {
    const int64_t size = buffered_size(dtype);
    if (inner.tensor_step != element_size(dtype) || inner.count * size < VECTOR_BYTES) return false;
    if (inner.buffer_step == size)
        copy_lines(in, dtype, tensor, buffer, outer, inner.count);
    else if (outer.buffer_step == size && outer.count * size >= (int64_t)sizeof(quad))
        transpose(in, dtype, tensor, buffer, outer, inner);
    else
        return false;
    return true;
}

/* Makes two extents one, if the outer only continues the inner. */
INLINE void join(extent *outer, extent *inner) {
    if (outer->tensor_step != inner->count * inner->tensor_step) return;
    if (outer->buffer_step != inner->count * inner->buffer_step) return;
    inner->count *= outer->count;
    outer->count = 1;
}

INLINE void copy_matrix(bool in, int dtype, char *tensor, char *buffer, extent outer, extent inner) {
    bool done;
    if (dtype == OPCONFORM_FLOAT16)
        done = copy_vectors(in, OPCONFORM_FLOAT16, tensor, buffer, outer, inner);
    else if (dtype == OPCONFORM_BFLOAT16)
        done = copy_vectors(in, OPCONFORM_BFLOAT16, tensor, buffer, outer, inner);
    else if (dtype == OPCONFORM_FLOAT64)
        done = copy_vectors(in, OPCONFORM_FLOAT64, tensor, buffer, outer, inner);
    else /* int32 moves as float32 does */
        done = copy_vectors(in, OPCONFORM_FLOAT32, tensor, buffer, outer, inner);
    if (done) return;
    bool turn = outer.count > inner.count && inner.count < 2 * LANES; /* short lines cost more in calls than in data */
    extent lines = turn ? inner : outer, line = turn ? outer : inner;
    for (int64_t i = 0; i < lines.count; i++)
        copy_elements(in, dtype, tensor + i * lines.tensor_step, buffer + i * lines.buffer_step, line);
}

INLINE void copy(bool in, view tensor, view buffer, const int64_t count[AXES]) {
    extent extents[AXES];
    for (int along = 0; along < AXES; along++)
        extents[along] = (extent){count[along], tensor.step[along], buffer.step[along]};
    join(&extents[ROW], &extents[COLUMN]);
    bool channels_last = tensor.step[CHANNEL] < tensor.step[COLUMN];
    extent outer = extents[channels_last ? COLUMN : CHANNEL], inner = extents[channels_last ? CHANNEL : COLUMN];
    join(&outer, &inner);
    for (int64_t image = 0; image < count[IMAGE]; image++)
        for (int64_t row = 0; row < extents[ROW].count; row++)
            copy_matrix(in, tensor.dtype, moved(tensor, image, row, 0, 0).data, moved(buffer, image, row, 0, 0).data,
                        outer, inner);
}

void copy_in(view tensor, view buffer, const int64_t count[AXES]) { copy(true, tensor, buffer, count); }
void copy_out(view tensor, view buffer, const int64_t count[AXES]) { copy(false, tensor, buffer, count); }
