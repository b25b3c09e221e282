// The JIT loader, which makes an artifact ready to run in this process.
#pragma once

#include "compiler/artifact.h"

namespace braze::compiler {

/// Links the objects, or hands them to the GPU's driver, and copies the constants to `device`.
/// Throws if the device lacks what the artifact was compiled for.
runtime::Program load(Artifact artifact, Device device);

}  // namespace braze::compiler
