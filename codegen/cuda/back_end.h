#pragma once

#include "codegen/back_end.h"
#include "codegen/cuda/target.h"

namespace braze::codegen::cuda {

/// Both turn off whatever `target` asks for that its chip lacks.
std::unique_ptr<BackEnd> make_back_end(const Target& target);
/// The kernels are the GPU's, compiled for this CPU.
std::unique_ptr<BackEnd> make_emulator_back_end(const Target& target);

}  // namespace braze::codegen::cuda
