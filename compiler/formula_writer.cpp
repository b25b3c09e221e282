#include "compiler/formula_writer.h"

#include <llvm/ADT/Sequence.h>

namespace braze::compiler {

using runtime::Formulas;
using runtime::Number;
using Atom = ir::Polynomial::Atom;

Number FormulaWriter::Tape::append(Operation operation, Number lhs, Number rhs) {
  const Formulas::Step step{operation, lhs, rhs};
  const auto [known, is_new] = slots.try_emplace(step, first_slot + steps.size());
  if (is_new) steps.push_back(step);
  return {0, known->second};
}

Number FormulaWriter::Tape::write(const std::shared_ptr<const Atom>& atom) {
  if (atom->kind == Atom::Kind::symbol) return {0, 1 + atom->id};
  if (const auto known = atoms.find(atom); known != atoms.end()) return known->second;
  const Number lhs = write(atom->lhs);
  const auto apply = [&](Operation operation) {
    return atoms[atom] = append(operation, lhs, write(atom->rhs));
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

Number FormulaWriter::Tape::write(const ir::Size& size) {
  if (size.is_constant()) return size.example();
  std::optional<Number> sum;
  for (const auto& [coefficient, factors] : size.formula()->terms) {
    if (factors.empty()) break;
    Number term = write(factors.front());
    for (const auto& factor : llvm::drop_begin(factors))
      term = append(Operation::multiply, term, write(factor));
    if (coefficient != 1) term = append(Operation::multiply, term, coefficient);
    sum = sum ? append(Operation::add, *sum, term) : term;
  }
  const Number variable = sum.value_or(0);
  const std::int64_t constant = ir::constant_part(size);
  return variable.constant == 0 ? Number(constant, variable.slot)
                                : append(Operation::add, variable, constant);
}

FormulaWriter::FormulaWriter(const SymbolTable& table)
    : table_(table), steps_{.first_slot = static_cast<std::uint32_t>(1 + table.symbols.size())} {}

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
  Formulas formulas{.steps = std::move(steps_.steps)};
  for (const SymbolTable::Symbol& symbol : table_.symbols) formulas.symbols.push_back(symbol.name);

  Tape checks{.first_slot = steps_.first_slot};
  for (const ir::Condition& condition : table_.conditions.list()) {
    using enum Formulas::Operation;
    constexpr std::array tests = {equal, not_equal, less, at_least};
    const Number value = checks.write(condition.formula);
    checks.steps.push_back(
        {tests.at(llvm::to_underlying(condition.relation)), value, condition.bound});

    Formulas::Condition& words = formulas.conditions.emplace_back();
    llvm::raw_string_ostream(words.text) << condition;
    llvm::append_range(words.symbols, ir::symbols_of(condition.formula));
    words.origin = table_.origins[condition.origin];
  }
  formulas.checks = std::move(checks.steps);
  return formulas;
}

}  // namespace braze::compiler
