#include "convert.h"

/* The last vector overlaps the one before it, and less than a vector goes by way of a copy. */
INLINE void convert(int from_dtype, const void *from, int to_dtype, void *to, int64_t count) {
    if (count >= LANES) {
        for (int64_t i = 0; i < count - LANES; i += LANES) store_as(to_dtype, to, i, load_as(from_dtype, from, i));
        store_as(to_dtype, to, count - LANES, load_as(from_dtype, from, count - LANES));
    } else if (count > 0) {
        floats copy = {0};
        memcpy(&copy, from, count * element_size(from_dtype));
        store_as(to_dtype, &copy, 0, load_as(from_dtype, &copy, 0));
        memcpy(to, &copy, count * element_size(to_dtype));
    }
}

void widen(int dtype, const void *from, float *to, int64_t count) {
    if (dtype == OPCONFORM_FLOAT16)
        convert(OPCONFORM_FLOAT16, from, OPCONFORM_FLOAT32, to, count);
    else if (dtype == OPCONFORM_BFLOAT16)
        convert(OPCONFORM_BFLOAT16, from, OPCONFORM_FLOAT32, to, count);
    else
        memcpy(to, from, count * sizeof(float));
}

void narrow(int dtype, const float *from, void *to, int64_t count) {
    if (dtype == OPCONFORM_FLOAT16)
        convert(OPCONFORM_FLOAT32, from, OPCONFORM_FLOAT16, to, count);
    else if (dtype == OPCONFORM_BFLOAT16)
        convert(OPCONFORM_FLOAT32, from, OPCONFORM_BFLOAT16, to, count);
    else
        memcpy(to, from, count * sizeof(float));
}
