#include "frontend/specializer.h"

#include "frontend/ports.h"
#include "runtime/exec/stopwatch.h"

namespace braze::frontend {
namespace {

using runtime::Workspace;

/// Types and shapes are the graph's, so only the layouts that are not dense need describing.
runtime::Signature describe_layouts(Workspace& call, std::int64_t graph) {
  std::vector<std::int64_t>& words = call.signature;
  words.clear();
  words.push_back(graph);
  for (std::size_t i = 0; i < call.layouts.size(); ++i) {
    const Layout& layout = *call.layouts[i];
    if (layout.is_dense()) continue;
    words.push_back((4 * i) + (layout.is_tiled() ? 1 : 0) + (layout.is_ragged() ? 2 : 0));
    for (int axis = 0; axis < layout.rank(); ++axis) {
      words.push_back(layout.stride(axis));
      if (layout.is_tiled())
        words.push_back((layout.tile(axis) << 32) + layout.stride_in_tile(axis));
      if (layout.is_ragged())
        words.push_back((layout.is_ragged(axis) ? 1 : 0) + (layout.sample_stride(axis) ? 2 : 0));
    }
  }
  return words;
}

}  // namespace

Specializer::Specializer(std::shared_ptr<const Planner> planner, std::vector<std::int64_t> symbols,
                         const CompileOptions& options, std::shared_ptr<Programs> programs,
                         Provenance provenance)
    : planner_(std::move(planner)),
      symbols_(std::move(symbols)),
      values_(evaluate(interface().formulas, symbols_)),
      inputs_(default_layouts(interface().inputs, values_, options.input_layouts, "input")),
      outputs_(default_layouts(interface().outputs, values_, options.output_layouts, "output")),
      programs_(std::move(programs)),
      number_(programs_->specializers_made++),
      arguments_(std::move(provenance.arguments)),
      family_(std::move(provenance.family)),
      build_seconds_(provenance.build_seconds) {}

bool Specializer::is_for_other_sizes(Workspace& call) const {
  call.evaluated = symbols_;
  return family_ && family_->read_symbols(call, call.evaluated) && call.evaluated != symbols_;
}

std::shared_ptr<const Specializer> Specializer::resized(const Workspace& call) const {
  std::vector<std::int64_t> symbols = symbols_;
  if (family_) family_->read_symbols(call, symbols);
  return std::make_shared<const Specializer>(planner_, std::move(symbols), CompileOptions(),
                                             programs_, Provenance{.family = family_});
}

runtime::Signature Specializer::signature_of(Workspace& call) const {
  const auto [aligned, disjoint] = planner_->assumptions_of(call);
  return describe_layouts(call, (4 * number_) + (aligned ? 0 : 1) + (disjoint ? 0 : 2));
}

std::shared_ptr<const Compiled> Specializer::find_or_compile(Workspace& call, bool& missed) const {
  const runtime::Signature signature = signature_of(call);
  const runtime::Stopwatch stopwatch;
  const auto plan = [&] { return planner_->find_or_plan(symbols_, call, programs_->stats); };
  // Compiling may wait for the threads of the caller's pool. If those waited for this signature in
  // turn, nothing would move, so each of them makes a program, and the first is kept. They still
  // share LLVM's work, through the kernel cache.
  std::optional<Planned> planned;
  if (programs_->threading.parallel_for &&
      programs_->cache.find(signature, call.program) == nullptr)
    planned = plan();
  return programs_->cache.find_or_make(signature, [&] {
    if (!planned) planned = plan();
    missed = !family_ || programs_->shortcuts->is_new(family_->key, call);
    auto compiled =
        programs_->adopt(std::move(*planned), call, arguments_, planner_->shared_interface());
    if (missed)
      programs_->stats.record_miss(compiled->describer,
                                   build_seconds_.exchange(0) + stopwatch.seconds());
    if (family_) programs_->shortcuts->add(*family_, symbols_, compiled);
    return compiled;
  });
}

std::shared_ptr<const Compiled> Specializer::compiled(Workspace& call) const {
  bool missed = false;
  return find_or_compile(call, missed);
}

std::string Specializer::dump(Stage stage, const Workspace& call) const {
  return planner_->dump(stage, symbols_, call);
}

const Compiled& Specializer::bind(Workspace& call, const Results* results,
                                  const Compiled* held) const {
  const Binder ports = binder();
  ports.bind_inputs(call);
  if (results != nullptr) {
    ports.bind_results(call, *results);
  } else {
    bind_layouts(call, held != nullptr ? held->outputs() : default_outputs());
  }

  const runtime::Signature signature = signature_of(call);
  const Compiled* found = held != nullptr && std::ranges::equal(held->signature, signature)
                              ? held
                              : programs_->cache.find(signature, call.program);
  bool missed = false;
  if (found == nullptr) found = &call.program.own(find_or_compile(call, missed));
  if (!missed) programs_->stats.count_hit(call.id());
  call.values = found->values;
  return *found;
}

}  // namespace braze::frontend
