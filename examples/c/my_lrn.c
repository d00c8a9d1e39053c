/* LRN in float32 as a shared library, to copy and change. Build and judge it with:
 *
 *   cc -O2 -shared -fPIC -I"$(opconform header --folder)" my_lrn.c -lm -o libmy_lrn.so
 *   opconform run --backend ./libmy_lrn.so
 */
#include <math.h>
#include <stdio.h>

#include "opconform.h"

const opconform_description *opconform_describe(void) {
    static const opconform_description description = {OPCONFORM_ABI_VERSION, "1.0", NULL};
    return &description;
}

/* Optional. It lets the suite judge which calls you refuse, and the shape that you give the output. */
opconform_status opconform_lrn_shapes(const opconform_tensor *inputs, const opconform_lrn_attrs *attrs,
                                      opconform_tensor *outputs, char *message) {
    const opconform_tensor *input = &inputs[0];
    if (input->dtype == OPCONFORM_FLOAT16 || input->dtype == OPCONFORM_BFLOAT16) {
        snprintf(message, OPCONFORM_MESSAGE_SIZE, "only float32 is written so far");
        return OPCONFORM_UNSUPPORTED;
    }
    if (input->dtype != OPCONFORM_FLOAT32 || input->rank != 4) {
        snprintf(message, OPCONFORM_MESSAGE_SIZE, "the input must be float32, of rank 4");
        return OPCONFORM_REFUSED;
    }
    if (attrs->depth_radius < 0 || attrs->depth_radius >= INT32_MAX) {
        snprintf(message, OPCONFORM_MESSAGE_SIZE, "depth_radius %lld is out of range", (long long)attrs->depth_radius);
        return OPCONFORM_REFUSED;
    }
    outputs[0].dtype = input->dtype;
    outputs[0].rank = input->rank;
    for (int axis = 0; axis < input->rank; axis++) outputs[0].shape[axis] = input->shape[axis];
    return OPCONFORM_OK;
}

opconform_status opconform_lrn(const opconform_tensor *inputs, const opconform_lrn_attrs *attrs,
                               const opconform_tensor *outputs, char *message) {
    (void)message;
    const int64_t *shape = inputs[0].shape;
    int64_t pixels = shape[0] * shape[1] * shape[2], depth = shape[3], radius = attrs->depth_radius;
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        const float *x = (const float *)inputs[0].data + pixel * depth;
        float *y = (float *)outputs[0].data + pixel * depth;
        for (int64_t channel = 0; channel < depth; channel++) {
            int64_t first = channel > radius ? channel - radius : 0;
            int64_t last = channel + radius < depth ? channel + radius : depth - 1;
            float energy = 0;
            for (int64_t neighbour = first; neighbour <= last; neighbour++) energy += x[neighbour] * x[neighbour];
            y[channel] = x[channel] * powf(attrs->bias + attrs->alpha * energy, -attrs->beta);
        }
    }
    return OPCONFORM_OK;
}
