#include "frontend/shortcuts.h"

#include <bit>

#include "frontend/binding.h"
#include "frontend/ports.h"
#include "runtime/cuda/runner.h"
#include "runtime/exec/aliasing.h"

namespace braze::frontend {
namespace {

using runtime::Port;
using runtime::Workspace;

/// The table of seen signatures has four slots for each that is to be remembered, within these
/// bounds. A signature is in one of `probes` neighbours.
constexpr std::size_t fewest_slots = 1 << 8;
constexpr std::size_t most_slots = 1 << 18;
constexpr std::size_t probes = 16;

std::uint64_t hash_of(runtime::Signature family, runtime::Layouts layouts) {
  std::uint64_t hash = 0;
  const auto add = [&](std::int64_t word) {
    hash = (hash + word + 1) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  };
  std::ranges::for_each(family, add);
  for (const Layout* layout : layouts) {
    std::ranges::for_each(layout->shape(), add);
    add(layout->is_dense() ? -1 : -2);
    for (int axis = 0; !layout->is_dense() && axis < layout->rank(); ++axis) {
      add(layout->stride(axis));
      add(layout->tile(axis));
    }
  }
  return hash | 1;
}

}  // namespace

Family::Family(std::vector<std::int64_t> key, const runtime::Interface& graph, std::size_t count)
    : key(std::move(key)) {
  const auto source_of = [&](std::size_t id) -> Source {
    for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
      const std::vector<runtime::Number>& extents = graph.inputs[input].extents;
      const auto found = std::ranges::find(extents, runtime::Number(0, 1 + id));
      if (found != extents.end()) return {input, static_cast<int>(found - extents.begin())};
    }
    refuse_unbound_symbol("compile", graph.formulas.symbols[id]);
  };
  while (sources.size() < count) sources.push_back(source_of(sources.size()));
}

bool Family::read_symbols(const Workspace& call, std::span<std::int64_t> symbols) const {
  auto symbol = symbols.begin();
  for (const auto [input, axis] : sources) {
    const View* view = input < call.inputs.size() ? call.inputs[input].view : nullptr;
    if (view == nullptr || axis >= view->rank()) return false;
    *symbol++ = view->shape()[axis];
  }
  return true;
}

Shortcuts::Shortcuts(std::size_t capacity, runtime::FunctionStats& stats)
    : cache_(capacity),
      seen_(std::bit_ceil(std::clamp(4 * capacity, fewest_slots, most_slots))),
      stats_(stats) {
  stats.reserve_misses();
}

void Shortcuts::add(const Family& family, std::span<const std::int64_t> symbols,
                    std::shared_ptr<const Compiled> compiled) {
  auto shortcut = std::make_shared<Shortcut>(
      Shortcut{family, {symbols.begin(), symbols.end()}, std::move(compiled)});
  const runtime::Program& program = *shortcut->compiled->program;
  for (const Port& port : program.inputs)
    shortcut->names.push_back(std::make_shared<const std::string>(port.name));
  std::vector<std::int64_t> key = family.key;
  key.push_back(0);
  while (cache_.find_or_make(key, [&] { return shortcut; })->compiled->program.get() != &program)
    ++key.back();
}

bool Shortcuts::try_bind(const Shortcut& shortcut, Workspace& call, const Results* results) {
  static constexpr Layout number;
  const runtime::Program& program = *shortcut.compiled->program;
  if (call.inputs.size() != program.inputs.size() ||
      (results != nullptr && results->size() != program.outputs.size())) {
    return false;
  }
  call.layouts.clear();
  for (const Arguments::Item& input : call.inputs)
    call.layouts.push_back(input.view != nullptr ? &input.view->layout() : &number);
  for (std::size_t i = 0; results != nullptr && i < results->size(); ++i)
    call.layouts.push_back(&(*results)[i].layout());

  std::vector<std::int64_t>& values = call.evaluated;
  values.assign(1, 0);
  values.insert(values.end(), shortcut.symbols.begin(), shortcut.symbols.end());
  if (!shortcut.family.read_symbols(call, std::span(values).subspan(1)) ||
      !program.suits(call.layouts) || program.evaluate(call.layouts, values)) {
    return false;
  }
  // Axes that share a symbol may disagree. The builder, or else the graph, then says so.
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    if (!program.inputs[i].has_shape(call.layouts[i]->shape(), values)) return false;
  }

  call.layouts.clear();
  call.addresses.clear();
  call.values = values;
  const Binder binder{program, values, program.device};
  binder.bind_inputs(call);
  if (results != nullptr) {
    binder.bind_results(call, *results);
    for (std::size_t i = 0; i < results->size(); ++i) {
      if (const Layout& layout = (*results)[i].layout(); !layout.is_dense())
        runtime::check_result_layout(program.outputs[i].name, layout);
    }
  } else {
    call.result_layouts.clear();
    for (const Port& port : program.outputs)
      call.result_layouts.push_back(Layout::dense(port.shape_at(values)));
    bind_layouts(call, call.result_layouts);
  }
  return program.device == Device::cpu ||
         program.assumptions == runtime::cuda::assumptions_of(call, program.outputs.size());
}

bool Shortcuts::is_new(runtime::Signature family, const Workspace& call) {
  const std::uint64_t hash = hash_of(family, call.layouts);
  const auto slot = [&](std::size_t probe) -> auto& {
    return seen_[((hash >> 1) + probe) & (seen_.size() - 1)];
  };
  for (std::size_t probe = 0; probe < probes; ++probe) {
    std::uint64_t known = slot(probe).load(std::memory_order_relaxed);
    if (known == 0 && slot(probe).compare_exchange_strong(known, hash)) return true;
    if (known == hash) return false;
  }
  return slot((hash >> 48) % probes).exchange(hash) != hash;
}

void Shortcuts::count(const Shortcut& shortcut, const Workspace& call) {
  if (!is_new(shortcut.family.key, call)) return stats_.count_hit(call.id());
  for (std::size_t i = 0; i < shortcut.names.size(); ++i) {
    const Shape& was = shortcut.compiled->inputs()[i].shape();
    if (const Shape& shape = call.layouts[i]->shape(); shape != was)
      return stats_.record_miss({shortcut.names[i], shape, was});
  }
  stats_.record_miss(runtime::NewShape());
}

const Compiled* Shortcuts::bind(Workspace& call, const Results* results) {
  std::vector<std::int64_t>& key = call.signature;
  for (key.push_back(0); const Shortcut* shortcut = cache_.find(key, call.program); ++key.back()) {
    if (!try_bind(*shortcut, call, results)) continue;
    count(*shortcut, call);
    const Compiled& compiled = *shortcut->compiled;
    const std::size_t given = 1 + compiled.program->formulas.symbols.size();
    if (std::ranges::equal(call.values.first(given), std::span(compiled.values).first(given)))
      call.values = compiled.values;
    return &compiled;
  }
  call.layouts.clear();
  call.addresses.clear();
  return nullptr;
}

}  // namespace braze::frontend
