// From the compiler's sizes to the formulas that a call evaluates.
#pragma once

#include <map>

#include "compiler/symbol_table.h"
#include "compiler/tape.h"
#include "ir/index/polynomial.h"
#include "runtime/exec/formulas.h"

namespace braze::compiler {

/// Each step is written once, however many formulas need it.
class FormulaWriter {
 public:
  /// `table` must have all its symbols, and outlive the writer.
  explicit FormulaWriter(const SymbolTable& table);

  runtime::Number write(const ir::Size& size) { return steps_.write(size); }
  std::vector<runtime::Number> write(ir::Sizes sizes);
  /// A quantity that is `example` in the call at hand, and grows as `measure` does.
  runtime::Estimate estimate(std::int64_t example, const ir::Size& measure);

  /// The formulas check the conditions that the table has by now.
  runtime::Formulas finish();

 private:
  struct SizeTape : Tape {
    using Tape::Tape;

    Number write(const ir::Size& size);
    Number write(const std::shared_ptr<const ir::Polynomial::Atom>& atom);

    std::map<std::shared_ptr<const ir::Polynomial::Atom>, Number> atoms;
  };

  const SymbolTable& table_;
  SizeTape steps_;
};

}  // namespace braze::compiler
