// The shapes, layouts and memory of a graph's arguments and results, at the sizes of one call.
#pragma once

#include "runtime/exec/program.h"

namespace braze::frontend {

/// The values of a graph's `formulas`. Throws unless `symbols` meet their conditions.
std::vector<std::int64_t> evaluate(const runtime::Formulas& formulas,
                                   std::span<const std::int64_t> symbols);

/// Throws for a graph's `symbol` that is not, on its own, an extent of some input.
[[noreturn]] void refuse_unbound_symbol(const char* operation, const std::string& symbol);

std::vector<Layout> dense_layouts(const std::vector<runtime::Port>& ports, runtime::Values values);

/// The layouts that the options have `given`, or dense ones if that is empty. Throws unless they
/// have the ports' shapes. `kind` is "input" or "output".
std::vector<Layout> default_layouts(const std::vector<runtime::Port>& ports, runtime::Values values,
                                    const std::vector<Layout>& given, const char* kind);

/// Memory for a result. It is zero wherever the kernels may not write.
Tensor allocate_result(const runtime::Port& port, const Layout& layout, Device device);

}  // namespace braze::frontend
