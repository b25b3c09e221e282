// All of braze but <braze/onnx.h>, which has a library of its own.
#pragma once

#include <braze/aot.h>
#include <braze/collate.h>
#include <braze/dlpack.h>
#include <braze/error.h>
#include <braze/executable.h>
#include <braze/function.h>
#include <braze/gpu.h>
#include <braze/graph.h>
#include <braze/jit.h>
#include <braze/kernel_cache.h>
#include <braze/metrics.h>
#include <braze/npy.h>
#include <braze/ops.h>
#include <braze/safetensors.h>
#include <braze/symbolic.h>
#include <braze/tensor.h>
#include <braze/version.h>
