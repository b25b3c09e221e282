// The JIT loader, which makes an artifact ready to run in this process.
#pragma once

#include "compiler/artifact.h"
#include "runtime/cache/weight_store.h"

namespace braze::compiler {

/// Links the objects, or hands them to the GPU's driver, and copies to `device` the constants
/// that `store` has not copied there yet. Throws if the device lacks what the artifact needs.
runtime::Program load(Artifact artifact, Device device, runtime::WeightStore& store);

}  // namespace braze::compiler
