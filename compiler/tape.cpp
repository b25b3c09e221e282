#include "compiler/tape.h"

namespace braze::compiler {

using runtime::Number;

Number Tape::compute(Operation operation, Number lhs, Number rhs) {
  std::int64_t known = 0;
  const bool is_one_known = lhs.slot == 0 || rhs.slot == 0;
  if ((operation == Operation::add ? is_one_known : lhs.slot == 0 && rhs.slot == 0) &&
      apply(operation, lhs.constant, rhs.constant, known))
    return {known, lhs.slot + rhs.slot};
  if (operation == Operation::multiply && (lhs == 1 || rhs == 1)) return lhs == 1 ? rhs : lhs;
  if ((operation == Operation::min || operation == Operation::max) && lhs == rhs) return lhs;

  const auto [entry, is_new] = slots_.try_emplace(
      {operation, lhs.constant, lhs.slot, rhs.constant, rhs.slot}, first_slot_ + steps_.size());
  if (is_new) steps_.push_back({operation, lhs, rhs});
  return {0, entry->second};
}

TapeCopier::TapeCopier(Tape& tape, std::span<const runtime::Step> source,
                       std::span<const Number> symbols)
    : tape_(tape), source_(source), first_slot_(1 + symbols.size()), copies_{{0, 0}} {
  for (const Number symbol : symbols) copies_.emplace(copies_.size(), symbol);
}

Number TapeCopier::operator()(Number number) {
  const auto copy_of = [&](Number n) { return tape_.add(copies_.at(n.slot), n.constant); };
  // A sum over a graph's launches is a chain of steps too long to recurse along.
  std::vector<std::size_t> pending = {number.slot};
  while (!copies_.contains(number.slot)) {
    const auto [operation, lhs, rhs] = source_[pending.back() - first_slot_];
    if (!copies_.contains(lhs.slot) || !copies_.contains(rhs.slot)) {
      pending.push_back(copies_.contains(lhs.slot) ? rhs.slot : lhs.slot);
      continue;
    }
    copies_[pending.back()] = tape_.compute(operation, copy_of(lhs), copy_of(rhs));
    pending.pop_back();
  }
  return copy_of(number);
}

void TapeCopier::copy_tests() {
  for (const runtime::Step& step : source_) {
    if (!step.is_test()) continue;
    const Number lhs = (*this)(step.lhs);
    tape_.test(step.operation, lhs, (*this)(step.rhs));
  }
}

}  // namespace braze::compiler
