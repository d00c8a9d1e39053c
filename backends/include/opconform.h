/* The calling convention between opconform and a shared library of kernels, for C, C++ and Rust.
 *
 * A library exports opconform_describe and any of the ops at the end of this file. A missing op is
 * unsupported. Each call behaves as the first call of a new kernel, and keeps no pointer it was given.
 *
 * Each op has two functions with the same arguments:
 *
 *   opconform_<op>_shapes  Optional, and called first. It checks the call, and sets the dtype, rank
 *                          and shape of each output. The outputs have no data yet.
 *   opconform_<op>         Writes every element of every output, and nothing else.
 *
 * With a shapes function, the library receives invalid calls too, and is judged on what it refuses
 * and on the shapes it states. Without one, it receives only valid calls, its outputs have the
 * specification's shapes, and every case of the `errors` level is unsupported.
 */
#ifndef OPCONFORM_H
#define OPCONFORM_H

#include <stdbool.h>
#include <stdint.h>

#define OPCONFORM_ABI_VERSION 1
#define OPCONFORM_MAX_RANK 64      /* every output's shape has room for this many sizes */
#define OPCONFORM_MESSAGE_SIZE 256 /* the bytes of `message`, the closing NUL included */

/* What a function returns. With any but OK, it may say why in `message`, as UTF-8. */
typedef int32_t opconform_status;
enum {
    OPCONFORM_OK = 0,
    OPCONFORM_REFUSED = 1,     /* the call is invalid */
    OPCONFORM_UNSUPPORTED = 2, /* there is no kernel for this dtype, layout or attribute */
    OPCONFORM_OUT_OF_MEMORY = 3
};

/* FLOAT16 and BFLOAT16 elements are 16-bit patterns. TensorFlow's quint8 is UINT8.
 * No op takes the dtypes after UINT8: they appear only in invalid calls. */
enum {
    OPCONFORM_FLOAT32 = 1,
    OPCONFORM_FLOAT64 = 2,
    OPCONFORM_FLOAT16 = 3,
    OPCONFORM_BFLOAT16 = 4,
    OPCONFORM_INT32 = 5,
    OPCONFORM_INT64 = 6,
    OPCONFORM_UINT8 = 7,
    OPCONFORM_INT8 = 8,
    OPCONFORM_INT16 = 9,
    OPCONFORM_UINT16 = 10,
    OPCONFORM_UINT32 = 11,
    OPCONFORM_UINT64 = 12,
    OPCONFORM_BOOL = 13,
    OPCONFORM_COMPLEX64 = 14,
    OPCONFORM_COMPLEX128 = 15
};

/* Dense, row-major, in the machine's byte order and aligned to its element. A scalar has rank 0.
 * A size may be 0. An input's data and shape must not be written. */
typedef struct {
    void *data;
    int64_t *shape;
    int32_t rank;
    int32_t dtype;
} opconform_tensor;

typedef struct {
    const int64_t *values;
    int64_t count;
} opconform_int_list;

typedef struct {
    const float *values;
    int64_t count;
} opconform_float_list;

/* Attributes are TensorFlow's, all present and as the caller gave them: SAME is not resolved. */
typedef struct {
    opconform_int_list strides;
    const char *padding;
    bool use_cudnn_on_gpu;
    opconform_int_list explicit_paddings;
    const char *data_format;
    opconform_int_list dilations;
} opconform_conv2d_attrs;

typedef struct {
    int64_t depth_radius;
    float bias;
    float alpha;
    float beta;
} opconform_lrn_attrs;

typedef opconform_lrn_attrs opconform_lrn_grad_attrs;

typedef struct {
    opconform_float_list pooling_ratio;
    bool pseudo_random;
    bool overlapping;
    bool deterministic;
    int64_t seed;
    int64_t seed2;
} opconform_fractional_max_pool_attrs;

typedef struct {
    int64_t seed;
    int64_t seed2;
} opconform_parameterized_truncated_normal_attrs;

typedef struct {
    bool output_range_given;
    float given_y_min;
    float given_y_max;
    float variance_epsilon;
    float min_separation;
} opconform_quantized_instance_norm_attrs;

typedef struct {
    int32_t abi_version; /* OPCONFORM_ABI_VERSION. It comes first in every version of this header. */
    const char *version; /* the library's own, for reports; or NULL */
    const char *claims;  /* optional levels to run, separated by spaces: "stream"; or NULL */
} opconform_description;

#ifdef __cplusplus
#define OPCONFORM_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define OPCONFORM_EXPORT __attribute__((visibility("default")))
#endif

/* Required. The description must outlive the call. */
OPCONFORM_EXPORT const opconform_description *opconform_describe(void);

#define OPCONFORM_DECLARE(op)                                                                                  \
    OPCONFORM_EXPORT opconform_status opconform_##op##_shapes(                                                 \
        const opconform_tensor *inputs, const opconform_##op##_attrs *attrs, opconform_tensor *outputs,        \
        char *message);                                                                                        \
    OPCONFORM_EXPORT opconform_status opconform_##op(                                                          \
        const opconform_tensor *inputs, const opconform_##op##_attrs *attrs, const opconform_tensor *outputs,  \
        char *message)

/* input, filter -> output */
OPCONFORM_DECLARE(conv2d);
/* input -> output */
OPCONFORM_DECLARE(lrn);
/* input_grads, input_image, output_image -> output */
OPCONFORM_DECLARE(lrn_grad);
/* value -> output, row_pooling_sequence, col_pooling_sequence */
OPCONFORM_DECLARE(fractional_max_pool);
/* shape, means, stdevs, minvals, maxvals -> output */
OPCONFORM_DECLARE(parameterized_truncated_normal);
/* x, x_min, x_max -> y, y_min, y_max */
OPCONFORM_DECLARE(quantized_instance_norm);

#endif
