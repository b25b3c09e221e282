#include "frontend/path.h"

#include "frontend/describe_signature.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {
namespace {

/// A segment keeps this many programs, for as many classes of sizes and layouts.
constexpr std::size_t most_programs = 256;

}  // namespace

std::pair<std::shared_ptr<const Compiled>, std::vector<std::int64_t>> Segment::plan(
    std::span<const std::int64_t> symbols, const runtime::Workspace& call,
    Programs& programs) const {
  Planned planned = planner->find_or_plan(symbols.first(symbol_count), call, programs.stats);
  const runtime::Lock lock(mutex_);
  const auto known = std::ranges::find(programs_, planned.program, &Compiled::program);
  if (known != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, known);
    return {programs_.front(), std::move(planned.values)};
  }
  programs_.push_front(programs.adopt(planned, call, {}, planner->shared_interface()));
  if (programs_.size() > most_programs) programs_.pop_back();
  return {programs_.front(), std::move(planned.values)};
}

std::vector<std::int64_t> Path::symbols_for(std::span<const Arguments::Item> inputs,
                                            std::span<const std::int64_t> known) const {
  std::vector<std::int64_t> symbols = examples;
  for (const auto [symbol, input, axis] : sources) {
    const View* view = input < inputs.size() ? inputs[input].view : nullptr;
    if (view != nullptr && axis < view->rank()) symbols[symbol] = view->shape()[axis];
  }
  for (std::size_t i = 0; i < std::min(known.size(), measured.size()); ++i)
    symbols[measured[i]] = known[i];
  return symbols;
}

bool Path::admits(std::span<const std::int64_t> symbols, std::size_t known) const {
  std::vector<std::int64_t> values = runtime::first_values(symbols);
  const auto failed = conditions.evaluate(values);
  return !failed || (*failed < needs.size() && needs[*failed] > known);
}

std::optional<std::string> Path::objection(std::span<const std::int64_t> symbols,
                                           std::size_t known) const {
  std::vector<std::int64_t> values = runtime::first_values(symbols);
  const auto failed = conditions.evaluate(values);
  if (!failed || admits(symbols, known)) return std::nullopt;
  return conditions.describe(*failed, values);
}

std::vector<std::int64_t> Path::values_at(std::span<const std::int64_t> symbols) const {
  std::vector<std::int64_t> values = runtime::first_values(symbols);
  if (ports.formulas.evaluate(values)) fail("run: a size overflows");
  return values;
}

}  // namespace braze::frontend
