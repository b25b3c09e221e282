// The parts of the extension module `braze._core`.
#pragma once

#include <nanobind/nanobind.h>

namespace braze::python {

void define_arrays(nanobind::module_& module);
void define_trace(nanobind::module_& module);
void define_function(nanobind::module_& module);
void define_kernel_cache(nanobind::module_& module);
void define_collator(nanobind::module_& module);
void define_onnx(nanobind::module_& module);
void define_samples(nanobind::module_& module);

// The operations that the package wraps, to give them NumPy's rules. They have their C++ names.
void define_primitives(nanobind::module_& module);
void define_callbacks(nanobind::module_& module);
// The operations that NumPy lacks. These are public as they are.
void define_layers(nanobind::module_& module);
void define_signals(nanobind::module_& module);
void define_positions(nanobind::module_& module);

}  // namespace braze::python
