#include "attention/cuda_module.h"
#include "attention/dropout.h"
