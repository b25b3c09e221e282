#include "frontend/planner.h"

#include "compiler/choose_back_end.h"
#include "compiler/jit/loader.h"
#include "runtime/cuda/runner.h"
#include "runtime/exec/aliasing.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::frontend {
namespace {

using runtime::Program;
using runtime::Workspace;

compiler::TargetOptions target_options(const CompileOptions& options) {
  return {.device = options.device,
          .math = options.math,
          .chip = options.chip,
          .bulk_copies = options.bulk_copies,
          .threads = options.threads};
}

/// A call as the compiler takes it.
struct Example : compiler::Call {
  Example(std::span<const std::int64_t> symbols, const Workspace& call, std::size_t input_count,
          const runtime::Plan* earlier)
      : Call{.symbols = symbols, .earlier = earlier} {
    for (const Layout* layout : call.layouts) layouts.push_back(*layout);
    inputs = std::span(layouts).first(input_count);
    outputs = std::span(layouts).subspan(input_count);
  }

  std::vector<Layout> layouts;
};

}  // namespace

void validate(const CompileOptions& options, const char* operation) {
  compiler::validate(target_options(options), operation);
  runtime::Threading{.threads = options.threads}.validate(operation);
  if (options.max_signatures < 1)
    fail("{}: max_signatures is {}; expected at least 1", operation, options.max_signatures);
}

/// The plan that serves a call or, if none does, the one that meets most of its conditions first.
struct Planner::Search {
  Planned nearest;
  std::optional<runtime::Formulas::Failure> failure;
};

Planner::Planner(compiler::Compiler compiler, const CompileOptions& options, std::string cause)
    : compiler_(std::move(compiler)), target_(target_options(options)), cause_(std::move(cause)) {}

runtime::cuda::Assumptions Planner::assumptions_of(const Workspace& call) const {
  if (target_.device == Device::cpu) return {};
  return runtime::cuda::assumptions_of(call, interface().outputs.size());
}

void Planner::check_results(const Workspace& call) const {
  auto layout = call.layouts.begin() + std::ssize(interface().inputs);
  for (const runtime::Port& port : interface().outputs)
    runtime::check_result_layout(port.name, **layout++);
}

Planner::Search Planner::search(std::span<const std::int64_t> symbols,
                                const Workspace& call) const {
  std::vector<std::shared_ptr<const Program>> programs;
  {
    const runtime::Lock lock(mutex_);
    std::erase_if(programs_, std::mem_fn(&std::weak_ptr<const Program>::expired));
    for (const auto& program : programs_) programs.push_back(program.lock());
  }
  const runtime::cuda::Assumptions assumptions = assumptions_of(call);
  Search best;
  for (const std::shared_ptr<const Program>& program : programs) {
    if (!program || program->assumptions != assumptions || !program->suits(call.layouts)) continue;
    Search next{.nearest = {program, runtime::first_values(symbols)}};
    next.failure = program->evaluate(call.layouts, next.nearest.values);
    if (!next.failure) return next;
    if (next.failure >= best.failure) best = std::move(next);
  }
  return best;
}

Planned Planner::find_or_plan(std::span<const std::int64_t> symbols, const Workspace& call,
                              runtime::FunctionStats& stats) const {
  check_results(call);
  auto [nearest, failure] = search(symbols, call);
  if (nearest.program && !failure) return std::move(nearest);

  const runtime::Stopwatch stopwatch;
  compiler::TargetOptions target = target_;
  target.assumptions = assumptions_of(call);
  compiler::Artifact artifact =
      compiler_.compile(*compiler::choose_back_end(target),
                        Example(symbols, call, interface().inputs.size(), nearest.program.get()));
  artifact.plan.assumptions = target.assumptions;
  Planned planned{std::make_shared<const Program>(
                      compiler::load(std::move(artifact), target.device, compiler_.weight_store())),
                  runtime::first_values(symbols)};
  if (const auto own = planned.program->evaluate(call.layouts, planned.values)) {
    fail<InternalError>("a plan does not serve the call that it was made for: {}",
                        planned.program->formulas.describe(*own, planned.values));
  }

  const runtime::Lock lock(mutex_);
  programs_.push_back(planned.program);
  std::string cause = std::exchange(cause_, "no plan has these layouts");
  if (failure) cause = nearest.program->formulas.describe(*failure, nearest.values);
  stats.record_plan({std::move(cause), stopwatch.seconds()});
  return planned;
}

std::string Planner::dump_symbolically() const {
  return compiler_.dump(*compiler::choose_back_end(target_), Stage::graph, {});
}

std::string Planner::dump(Stage stage, std::span<const std::int64_t> symbols,
                          const Workspace& call) const {
  check_results(call);
  const Search found = search(symbols, call);
  return compiler_.dump(
      *compiler::choose_back_end(target_), stage,
      Example(symbols, call, interface().inputs.size(), found.nearest.program.get()));
}

}  // namespace braze::frontend
