#include "frontend/specializer.h"

#include <optional>

#include "compiler/choose_back_end.h"
#include "compiler/jit/loader.h"
#include "frontend/describe_signature.h"
#include "frontend/snapshot.h"
#include "runtime/cuda/runner.h"
#include "runtime/exec/aliasing.h"
#include "runtime/exec/runner.h"
#include "runtime/exec/stopwatch.h"
#include "runtime/fail.h"

namespace braze::frontend {
namespace {

using compiler::choose_back_end;
using runtime::Port;
using runtime::Program;
using runtime::Workspace;

std::vector<Port> with_layouts(std::vector<Port> ports, const std::vector<Layout>& layouts,
                               const char* kind) {
  if (layouts.empty()) return ports;
  if (layouts.size() != ports.size()) {
    fail("compile: {0}_layouts has {1} entries; expected none, or one for each of the {2} {0}s",
         kind, layouts.size(), ports.size());
  }
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (layouts[i].shape() != ports[i].layout.shape()) {
      fail("compile: {0}_layouts[{1}] has shape {2}, but {0} {3} has shape {4}", kind, i,
           layouts[i].shape(), quote(ports[i].name), ports[i].layout.shape());
    }
    ports[i].layout = layouts[i];
  }
  return ports;
}

[[noreturn]] void fail_count(const char* kind, std::size_t count, const std::vector<Port>& ports) {
  constexpr std::size_t most_named = 8;
  std::vector<std::string> names;
  for (const Port& port : std::span(ports).first(std::min(ports.size(), most_named)))
    names.push_back(quote(port.name));
  if (ports.size() > most_named) names.emplace_back("...");
  fail("run: got {} {}{}; expected {} ({})", count, kind, count == 1 ? "" : "s", ports.size(),
       fmt::join(names, ", "));
}

[[noreturn]] void fail_view(const char* kind, const View& view, const Port& port, Device device) {
  if (view.device() != device)
    fail("run: {} {} is on {}; expected {}", kind, quote(port.name), view.device(), device);
  fail("run: {} {} is {}{}; expected {}{}", kind, quote(port.name), view.dtype(), view.shape(),
       port.dtype, port.layout.shape());
}

void bind(Workspace& call, const void* data, const Layout& layout) {
  call.addresses.push_back(reinterpret_cast<std::uintptr_t>(data));
  call.layouts.push_back(&layout);
}

void bind(Workspace& call, const char* kind, const View& view, const Port& port, Device device) {
  if (view.dtype() != port.dtype || view.shape() != port.layout.shape() || view.device() != device)
    fail_view(kind, view, port, device);
  bind(call, view.data(), view.layout());
}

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

/// The layouts of a call, as the compiler takes them.
struct BoundLayouts {
  BoundLayouts(const Workspace& call, const std::vector<Port>& output_ports) {
    const std::size_t input_count = call.layouts.size() - output_ports.size();
    for (const Layout* layout : call.layouts)
      (inputs.size() < input_count ? inputs : outputs).push_back(*layout);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      runtime::check_result_layout(output_ports[i].name, outputs[i]);
  }

  std::vector<Layout> inputs;
  std::vector<Layout> outputs;
};

compiler::TargetOptions target_options(const CompileOptions& options) {
  return {options.device, options.math, options.chip, options.bulk_copies};
}

}  // namespace

void validate(const CompileOptions& options, const char* operation) {
  compiler::validate(target_options(options), operation);
  runtime::Threading{.threads = options.threads}.validate(operation);
  if (options.max_signatures < 1)
    fail("{}: max_signatures is {}; expected at least 1", operation, options.max_signatures);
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

Specializer::Specializer(const Graph& graph, const CompileOptions& options,
                         std::shared_ptr<Programs> programs, Provenance provenance)
    : compiler_(snapshot(graph, options, programs->history)),
      inputs_(with_layouts(compiler_.inputs(), options.input_layouts, "input")),
      outputs_(with_layouts(compiler_.outputs(), options.output_layouts, "output")),
      target_(target_options(options)),
      threading_{.threads = options.threads, .parallel_for = options.parallel_for},
      programs_(std::move(programs)),
      number_(programs_->graphs_built++),
      arguments_(std::move(provenance.arguments)),
      build_seconds_(provenance.build_seconds) {}

Scalar Specializer::convert_number(std::size_t input, Scalar number) const {
  const Port& port = inputs_[input];
  if (port.layout.rank() != 0) {
    fail("run: argument {} is the number {}; expected {}{}", quote(port.name), number, port.dtype,
         port.layout.shape());
  }
  const auto require_fit = [&](DType dtype) {
    if (dtype != number.dtype() && !number.fits(dtype))
      fail("run: argument {} is {}, but is used as {}, which cannot hold it", quote(port.name),
           number, dtype);
  };
  require_fit(port.dtype);
  for (const DType dtype : port.used_as) require_fit(dtype);
  return number.to(port.dtype);
}

void Specializer::bind_inputs(Workspace& call, Memory memory) const {
  if (call.inputs.size() != inputs_.size()) fail_count("argument", call.inputs.size(), inputs_);
  // Kernels read the numbers where they are, so the vector must not move as it is filled.
  if (call.numbers.size() < inputs_.size()) call.numbers.resize(inputs_.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const auto [view, number] = call.inputs[i];
    if (view == nullptr) {
      call.numbers[i] = convert_number(i, *number);
      bind(call, call.numbers[i].data(), inputs_[i].layout);
    } else {
      bind(call, "argument", *view, inputs_[i],
           memory == Memory::used ? target_.device : view->device());
      if (inputs_[i].used_as.empty()) continue;
      if (view->device() != Device::cpu) {
        fail("run: argument {} is on {}, where it cannot be checked to fit {}; pass it as a number",
             quote(inputs_[i].name), view->device(), inputs_[i].used_as.front());
      }
      convert_number(i, view->at({}));
    }
  }
}

void Specializer::bind_results(Workspace& call, Results results, Memory memory) const {
  if (results.size() != outputs_.size()) fail_count("result", results.size(), outputs_);
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    bind(call, "result", results[i], outputs_[i],
         memory == Memory::used ? target_.device : results[i].device());
}

void Specializer::bind_ports(Workspace& call, const std::vector<Port>& ports) {
  for (const Port& port : ports) bind(call, nullptr, port.layout);
}

runtime::cuda::Assumptions Specializer::assumptions_of(const Workspace& call) const {
  if (target_.device == Device::cpu) return {};
  return runtime::cuda::assumptions_of(call, outputs_.size());
}

runtime::Signature Specializer::signature_of(Workspace& call) const {
  const auto [aligned, disjoint] = assumptions_of(call);
  return describe_layouts(call, (4 * number_) + (aligned ? 0 : 1) + (disjoint ? 0 : 2));
}

Program Specializer::compile(const Workspace& call) const {
  const BoundLayouts layouts(call, outputs_);
  compiler::TargetOptions target = target_;
  target.assumptions = assumptions_of(call);
  return compiler::load(
      compiler_.compile(*choose_back_end(target), layouts.inputs, layouts.outputs), target.device,
      compiler_.weight_store());
}

std::shared_ptr<const Compiled> Specializer::record_miss(const Workspace& call, Program program,
                                                         double seconds) const {
  const auto [aligned, disjoint] = assumptions_of(call);
  runtime::Description description = arguments_;
  describe_ports(description, program);
  description.traits.push_back({"the alignment", aligned ? "16 bytes" : "an element"});
  description.traits.push_back({"the call", disjoint ? "out of place" : "in place"});
  const auto program_stats = std::make_shared<runtime::ProgramStats>(
      program, threading_, target_.math, std::move(description.summary));
  programs_->stats.record_miss(program_stats, std::move(description.traits),
                               build_seconds_.exchange(0) + seconds);
  return std::make_shared<const Compiled>(
      Compiled{call.signature, std::move(program), program_stats});
}

std::shared_ptr<const Compiled> Specializer::find_or_compile(Workspace& call, bool& missed) const {
  const runtime::Signature signature = signature_of(call);
  const runtime::Stopwatch stopwatch;
  // Compiling may wait for the threads of the caller's pool. If those waited for this signature in
  // turn, nothing would move, so each of them makes a program, and the first is kept. They still
  // share LLVM's work, through the kernel cache.
  std::optional<Program> program;
  if (threading_.parallel_for && programs_->cache.find(signature, call.program) == nullptr)
    program = compile(call);
  return programs_->cache.find_or_make(signature, [&] {
    missed = true;
    if (!program) program = compile(call);
    return record_miss(call, std::move(*program), stopwatch.seconds());
  });
}

std::shared_ptr<const Compiled> Specializer::compiled(Workspace& call) const {
  bool missed = false;
  return find_or_compile(call, missed);
}

const Compiled& Specializer::find_and_count(Workspace& call, const Compiled* held) const {
  const runtime::Signature signature = signature_of(call);
  const Compiled* found = held != nullptr && std::ranges::equal(held->signature, signature)
                              ? held
                              : programs_->cache.find(signature, call.program);
  bool missed = false;
  if (found == nullptr) found = &call.program.own(find_or_compile(call, missed));
  if (!missed) programs_->stats.count_hit(call.id());
  return *found;
}

void Specializer::execute(const Compiled& compiled, Workspace& call) const {
  compiled.program_stats->count_call(call.id());
  if (programs_->stats.is_timing()) {
    runtime::run_program(compiled.program, threading_, call, compiled.program_stats->time_call());
  } else {
    runtime::run_program(compiled.program, threading_, call);
  }
}

std::string Specializer::dump(Stage stage, const Workspace& call) const {
  const BoundLayouts layouts(call, outputs_);
  return compiler_.dump(*choose_back_end(target_), stage, layouts.inputs, layouts.outputs);
}

void Specializer::run(Workspace& call, Results results, const Compiled* held) const {
  bind_inputs(call);
  bind_results(call, results);
  const Compiled& compiled = find_and_count(call, held);
  const auto copies = runtime::resolve_aliasing(compiled.program, call);
  execute(compiled, call);
}

std::vector<Tensor> Specializer::call(Workspace& call, const Compiled* held) const {
  bind_inputs(call);
  bind_ports(call, held != nullptr ? held->program.outputs : outputs_);
  const Compiled& compiled = find_and_count(call, held);
  std::vector<Tensor> results;
  results.reserve(outputs_.size());
  for (const Port& port : compiled.program.outputs) {
    const bool has_gaps =
        port.partly_written || port.layout.span() != port.layout.shape().elements();
    Tensor result = has_gaps ? Tensor(port.dtype, port.layout, target_.device)
                             : Tensor::uninitialized(port.dtype, port.layout, target_.device);
    call.addresses[inputs_.size() + results.size()] =
        reinterpret_cast<std::uintptr_t>(result.data());
    results.push_back(std::move(result));
  }
  execute(compiled, call);
  return results;
}

Tensor Specializer::call_for_one(Workspace& call, const Compiled* held) const {
  if (outputs_.size() != 1)
    fail("operator() returns one tensor, but there are {} results; use call", outputs_.size());
  return std::move(this->call(call, held).front());
}

}  // namespace braze::frontend
