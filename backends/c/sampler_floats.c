#define DRAW draw_floats
#include "sampler_vector.h"
