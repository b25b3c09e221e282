#include "frontend/programs.h"

#include "frontend/describe_signature.h"
#include "frontend/ports.h"
#include "frontend/shortcuts.h"
#include "runtime/exec/aliasing.h"
#include "runtime/exec/runner.h"
#include "runtime/fail.h"

namespace braze::frontend {

using runtime::Workspace;

namespace {

void require_one(std::size_t results) {
  if (results != 1)
    fail("operator() returns one tensor, but there are {} results; use call", results);
}

}  // namespace

Programs::Programs(const CompileOptions& options, bool has_dynamic_axes)
    : threading{.threads = options.threads, .parallel_for = options.parallel_for},
      math(options.math),
      cache(options.max_signatures),
      shortcuts(has_dynamic_axes ? std::make_unique<Shortcuts>(options.max_signatures, stats)
                                 : nullptr) {}

Programs::~Programs() = default;

void Programs::execute(const Compiled& compiled, Workspace& call) const {
  runtime::ProgramStats& counts = *compiled.program_stats;
  const bool is_timed = stats.is_timing();
  counts.count_call(call.id());
  if (call.values.data() != compiled.values.data())
    counts.count_sizes(*compiled.program, call.values, is_timed);
  runtime::run_program(*compiled.program, threading, call,
                       is_timed ? counts.time_call() : std::span<std::atomic<std::int64_t>>());
}

void Programs::run(const Compiled& compiled, Workspace& call) const {
  const auto copies = runtime::resolve_aliasing(*compiled.program, call);
  execute(compiled, call);
}

std::vector<Tensor> Programs::call(const Compiled& compiled, Workspace& call) const {
  const runtime::Program& program = *compiled.program;
  std::vector<Tensor> results;
  results.reserve(program.outputs.size());
  for (const runtime::Port& port : program.outputs) {
    const std::size_t position = program.inputs.size() + results.size();
    results.push_back(allocate_result(port, *call.layouts[position], program.device));
    call.addresses[position] = reinterpret_cast<std::uintptr_t>(results.back().data());
  }
  execute(compiled, call);
  return results;
}

Tensor Programs::call_for_one(const Compiled& compiled, Workspace& call) const {
  require_one(compiled.program->outputs.size());
  return std::move(this->call(compiled, call).front());
}

Tensor only_result(std::vector<Tensor> results) {
  require_one(results.size());
  return std::move(results.front());
}

std::shared_ptr<const Compiled> Programs::adopt(Planned planned, const Workspace& call,
                                                const runtime::Description& arguments,
                                                std::shared_ptr<const runtime::Interface> ports) {
  auto layouts = std::make_shared<std::vector<Layout>>();
  layouts->reserve(call.layouts.size());
  for (const Layout* layout : call.layouts) layouts->push_back(*layout);

  const runtime::Program& program = *planned.program;
  const runtime::Describer describer =
      describer_of(arguments, std::move(ports), layouts, program.assumptions);
  const auto counts =
      std::make_shared<runtime::ProgramStats>(program, planned.values, threading, math, describer);
  stats.add(counts);
  return std::make_shared<const Compiled>(
      Compiled{std::move(planned), call.signature, std::move(layouts), counts, describer});
}

CacheStats Programs::cache_stats() const {
  CacheStats result = stats.cache_stats();
  result.evictions = cache.evictions();
  return result;
}

Metrics Programs::metrics() const {
  Metrics metrics = stats.metrics();
  metrics.cache.evictions = cache.evictions();
  return metrics;
}

}  // namespace braze::frontend
