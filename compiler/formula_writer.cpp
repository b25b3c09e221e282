#include "compiler/formula_writer.h"

#include <llvm/ADT/Sequence.h>

namespace braze::compiler {

using runtime::Formulas;
using runtime::Number;
using Atom = ir::Polynomial::Atom;

Number FormulaWriter::SizeTape::write(const std::shared_ptr<const Atom>& atom) {
  if (atom->kind == Atom::Kind::symbol) return symbol(atom->id);
  if (const auto known = atoms.find(atom); known != atoms.end()) return known->second;
  const Number lhs = write(atom->lhs);
  const auto apply = [&](Operation operation) {
    return atoms[atom] = compute(operation, lhs, write(atom->rhs));
  };
  switch (atom->kind) {
  case Atom::Kind::floor_div: return apply(Operation::floor_div);
  case Atom::Kind::mod: return apply(Operation::mod);
  case Atom::Kind::min: return apply(Operation::min);
  case Atom::Kind::max: return apply(Operation::max);
  case Atom::Kind::gcd: return apply(Operation::gcd);
  default: return lhs;
  }
}

Number FormulaWriter::SizeTape::write(const ir::Size& size) {
  if (size.is_constant()) return size.example();
  Number sum;
  for (const auto& [coefficient, factors] : size.formula()->terms) {
    Number term = 1;
    for (const auto& factor : factors) term = multiply(term, write(factor));
    sum = add(sum, multiply(term, coefficient));
  }
  return sum;
}

FormulaWriter::FormulaWriter(const SymbolTable& table)
    : table_(table), steps_(table.symbols.size()) {}

std::vector<Number> FormulaWriter::write(ir::Sizes sizes) {
  std::vector<Number> numbers;
  numbers.reserve(sizes.size());
  for (const ir::Size& size : sizes) numbers.push_back(write(size));
  return numbers;
}

runtime::Estimate FormulaWriter::estimate(std::int64_t example, const ir::Size& measure) {
  if (measure.is_constant() || measure.example() <= 0) return {example};
  return {write(measure), static_cast<double>(example) / measure.estimate()};
}

Formulas FormulaWriter::finish() {
  Formulas formulas{.steps = steps_.steps()};
  for (const SymbolTable::Symbol& symbol : table_.symbols) formulas.symbols.push_back(symbol.name);

  SizeTape checks(table_.symbols.size());
  for (const ir::Condition& condition : table_.conditions.list()) {
    using enum runtime::Operation;
    constexpr std::array tests = {equal, not_equal, less, at_least};
    const Number value = checks.write(condition.formula);
    checks.test(tests.at(llvm::to_underlying(condition.relation)), value, condition.bound);

    Formulas::Condition& words = formulas.conditions.emplace_back();
    llvm::raw_string_ostream(words.text) << condition;
    llvm::append_range(words.symbols, ir::symbols_of(condition.formula));
    words.origin = table_.origins[condition.origin];
  }
  formulas.checks = checks.steps();
  return formulas;
}

}  // namespace braze::compiler
