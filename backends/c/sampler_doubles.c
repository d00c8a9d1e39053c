#define REAL_IS_DOUBLE
#define DRAW draw_doubles
#include "sampler_vector.h"
