#pragma once

#include <braze/dtype.h>

#include <string>
#include <vector>

#include "runtime/standalone/interval.h"

namespace braze::compiler {

/// What the caller of an exported function has to know. Names are users' text, of any bytes.
struct Signature {
  struct Symbol {
    std::string name;
    runtime::Interval range;
  };
  struct Tensor {
    std::string name;
    DType dtype = DType::f32;
    /// Formulas over the C names of the symbols. One is empty if it has no one short formula.
    std::vector<std::string> extents;
    /// These are as in `runtime::Port`, and hold at all sizes.
    bool partly_written = false;
    std::vector<std::size_t> overwrites;
  };

  std::string name;
  std::vector<Symbol> symbols;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// As in `ExportedLibrary`.
  std::string rejected_sizes;
};

}  // namespace braze::compiler
