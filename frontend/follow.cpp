// One call's way along a path.

#include <braze/error.h>

#include <map>

#include "frontend/binding.h"
#include "frontend/path.h"
#include "frontend/ports.h"
#include "runtime/fail.h"
#include "runtime/standalone/loop_limit.h"

namespace braze::frontend {
namespace {

using runtime::Port;
using runtime::Workspace;

/// A loop that may stop has room for this many steps at first, and then doubles it.
constexpr std::int64_t first_capacity = 16;

/// The outputs of a loop's steps, one after another.
class Stack {
 public:
  /// If the loop `may_stop`, the stack grows as needed, up to `most_steps`.
  Stack(DType dtype, const Shape& item, std::int64_t most_steps, bool may_stop, Device device)
      : item_(item), most_steps_(most_steps) {
    const std::int64_t capacity = may_stop ? std::min(first_capacity, most_steps) : most_steps;
    all_ = Tensor::uninitialized(dtype, layout_for(capacity), device);
  }

  MutableView place_for(std::int64_t step, Stream stream) {
    if (step == all_.shape()[0]) {
      Tensor larger = Tensor::uninitialized(
          all_.dtype(), layout_for(std::min(2 * step, most_steps_)), all_.device());
      copy(all_, MutableView(larger.data(), all_.dtype(), all_.layout(), all_.device()), stream);
      all_ = std::move(larger);
    }
    const std::int64_t offset =
        step * item_.elements() * static_cast<std::int64_t>(size_of(all_.dtype()));
    return {static_cast<std::byte*>(all_.data()) + offset, all_.dtype(), Layout::dense(item_),
            all_.device()};
  }

  Tensor first(std::int64_t steps) && {
    const MutableView view(all_.data(), all_.dtype(), layout_for(steps), all_.device());
    return {view, std::make_shared<Tensor>(std::move(all_))};
  }

 private:
  Layout layout_for(std::int64_t steps) const {
    PerAxis shape = {steps};
    for (const std::int64_t extent : item_) shape.push_back(extent);
    return Layout::dense(shape);
  }

  Shape item_;
  std::int64_t most_steps_;
  Tensor all_;
};

class Follower {
 public:
  Follower(const Path& path, std::span<const Arguments::Item> inputs,
           std::vector<std::int64_t>& known, Programs& programs, const CompileOptions& options,
           Stream stream)
      : path_(path),
        inputs_(inputs),
        known_(known),
        programs_(programs),
        options_(options),
        stream_(stream),
        symbols_(path.symbols_for(inputs, known)),
        tensors_(path.slot_count),
        steps_(path.slot_count) {}

  std::optional<std::vector<Tensor>> run(const Results* results) {
    for (const Leg& leg : std::span(path_.legs).first(path_.legs.size() - 1)) {
      if (!run_leg(leg)) return std::nullopt;
    }
    if (path_.failure) return std::nullopt;
    const Leg& last = path_.legs.back();
    std::vector<Tensor> allocated;
    if (!last.segment) {
      // The graph has no outputs, so this refuses any result.
      if (results != nullptr)
        Binder{.ports = path_.ports}.bind_results(*Workspace::Lease(), *results);
      return allocated;
    }
    if (results == nullptr) allocated = allocate(*last.segment, options_.output_layouts);
    launch(*last.segment,
           results == nullptr ? views_of(allocated) : fitted(*last.segment, *results));
    return allocated;
  }

 private:
  /// A segment at this call's sizes.
  struct Prepared {
    std::vector<std::int64_t> port_values;
    std::shared_ptr<const Compiled> compiled;
    std::vector<std::int64_t> values;
  };

  Prepared& prepare(const Segment& segment) {
    Prepared& prepared = prepared_[&segment];
    if (prepared.port_values.empty()) {
      prepared.port_values = evaluate(segment.planner->interface().formulas,
                                      std::span(symbols_).first(segment.symbol_count));
    }
    return prepared;
  }

  static const std::vector<Port>& outputs_of(const Segment& segment) {
    return segment.planner->interface().outputs;
  }
  Shape shape_of(const Segment& segment, const Port& port) {
    return port.shape_at(prepare(segment).port_values);
  }

  /// The outputs of `segment`, which are dense unless layouts are `given`.
  std::vector<Tensor> allocate(const Segment& segment, const std::vector<Layout>& given = {}) {
    const std::vector<Port>& ports = outputs_of(segment);
    std::vector<Tensor> tensors;
    for (const Layout& layout :
         default_layouts(ports, prepare(segment).port_values, given, "output"))
      tensors.push_back(allocate_result(ports[tensors.size()], layout, options_.device));
    return tensors;
  }

  static std::vector<MutableView> views_of(std::vector<Tensor>& tensors) {
    return {tensors.begin(), tensors.end()};
  }

  /// The beginning of each result, along the axes whose lengths depend on data.
  std::vector<MutableView> fitted(const Segment& segment, Results results) {
    std::vector<MutableView> views;
    for (std::size_t i = 0; i < results.size(); ++i) {
      MutableView& view = views.emplace_back(results[i]);
      if (i >= outputs_of(segment).size()) continue;
      const Shape needed = shape_of(segment, outputs_of(segment)[i]);
      for (int axis = 0; view.rank() == needed.rank() && axis < needed.rank(); ++axis) {
        if (!path_.measured_axes[i][axis]) continue;
        if (view.shape()[axis] < needed[axis]) {
          fail("run: result {} has shape {}, which is too small: this call's data needs {}",
               quote(outputs_of(segment)[i].name), results[i].shape(), needed);
        }
        view = view.slice(axis, 0, needed[axis]);
      }
    }
    return views;
  }

  void launch(const Segment& segment, const std::vector<MutableView>& outputs) {
    Prepared& prepared = prepare(segment);
    const Workspace::Lease call;
    call->stream = stream_;
    for (const Slot slot : segment.inputs) {
      if (slot < inputs_.size()) {
        call->inputs.push_back(inputs_[slot]);
      } else if (const std::optional<Scalar>& step = steps_[slot]) {
        call->inputs.push_back({.number = &*step});
      } else {
        call->inputs.push_back({.view = &tensors_[slot].view()});
      }
    }
    const Binder binder{segment.planner->interface(), prepared.port_values, options_.device};
    binder.bind_inputs(*call);
    binder.bind_results(*call, outputs);
    // From one step of a loop to the next, only addresses change.
    if (!prepared.compiled ||
        prepared.compiled->program->assumptions != segment.planner->assumptions_of(*call))
      std::tie(prepared.compiled, prepared.values) = segment.plan(symbols_, *call, programs_);
    call->values = prepared.values;
    programs_.run(*prepared.compiled, *call);
    programs_.stats.adjust_calls(-1);
  }

  /// Returns false if a value that it measures leaves the path.
  bool run_leg(const Leg& leg) {
    std::vector<Tensor> outputs;
    if (leg.segment) {
      outputs = allocate(*leg.segment);
      launch(*leg.segment, views_of(outputs));
    }
    auto next = outputs.begin();
    for (const Slot slot : leg.kept) tensors_[slot] = std::move(*next++);
    if (leg.loop) {
      for (const Slot slot : leg.loop->state) tensors_[slot] = std::move(*next++);
      const std::int64_t steps = run_loop(*leg.loop);
      return !leg.measures || learn({&steps, 1});
    }
    if (!leg.measures) return true;
    const Tensor sizes = on_host(*next);
    return learn(sizes.values<std::int64_t>());
  }

  /// A value that an earlier path has given stands, so that each attempt gets further than the
  /// last.
  bool learn(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) {
      if (measured_ == known_.size()) known_.push_back(value);
      symbols_[path_.measured[measured_]] = known_[measured_];
      ++measured_;
    }
    return path_.admits(symbols_, measured_);
  }

  Tensor on_host(const Tensor& tensor) const {
    return tensor.device() == Device::cpu ? tensor : Tensor::copy_of(tensor, Device::cpu, stream_);
  }

  std::int64_t run_loop(const Loop& loop) {
    const std::int64_t steps = loop.steps.at(path_.values_at(symbols_));
    const Segment* last = loop.body.back().segment.get();
    if (last == nullptr) return 0;
    const std::span ports(outputs_of(*last));
    std::vector<Tensor> spare(loop.state.size());
    for (std::size_t i = 0; i < spare.size(); ++i)
      spare[i] = allocate_result(ports[i], tensors_[loop.state[i]].layout(), options_.device);
    std::vector<Stack> stacks;
    for (const Port& port : ports.subspan(spare.size()))
      stacks.emplace_back(port.dtype, shape_of(*last, port), steps, loop.may_stop, options_.device);

    const auto goes_on = [&] {
      return !loop.may_stop || on_host(tensors_[loop.state[0]]).at({}).as<bool>();
    };
    std::vector<MutableView> outputs;
    std::int64_t step = 0;
    for (; step < steps && goes_on(); ++step) {
      steps_[loop.step] = step;
      for (std::size_t i = step == 0 ? 0 : 1; i + 1 < loop.body.size(); ++i) run_leg(loop.body[i]);
      outputs.assign(spare.begin(), spare.end());
      for (Stack& stack : stacks) outputs.push_back(stack.place_for(step, stream_));
      launch(*last, outputs);
      for (std::size_t i = 0; i < spare.size(); ++i) {
        std::swap(spare[i], tensors_[loop.state[i]]);
        if (step == 0 && can_overwrite(*last, i, loop.state[i])) spare[i] = tensors_[loop.state[i]];
      }
    }
    if (step == runtime::loop_step_limit && loop.may_stop && goes_on())
      throw RuntimeError(runtime::endless_loop_message);
    for (std::size_t i = 0; i < stacks.size(); ++i)
      tensors_[loop.stacks[i]] = std::move(stacks[i]).first(step);
    return step;
  }

  bool can_overwrite(const Segment& segment, std::size_t output, Slot input) {
    const std::size_t position = std::ranges::find(segment.inputs, input) - segment.inputs.begin();
    return std::ranges::binary_search(
        prepare(segment).compiled->program->outputs[output].overwrites, position);
  }

  const Path& path_;
  std::span<const Arguments::Item> inputs_;
  std::vector<std::int64_t>& known_;
  Programs& programs_;
  const CompileOptions& options_;
  Stream stream_;
  std::vector<std::int64_t> symbols_;
  /// How many values this attempt has measured.
  std::size_t measured_ = 0;
  /// By slot. Only the slot of a loop's step has a number.
  std::vector<Tensor> tensors_;
  std::vector<std::optional<Scalar>> steps_;
  std::map<const Segment*, Prepared> prepared_;
};

}  // namespace

std::optional<std::vector<Tensor>> follow(const Path& path, std::span<const Arguments::Item> inputs,
                                          const Results* results, std::vector<std::int64_t>& known,
                                          Programs& programs, const CompileOptions& options,
                                          Stream stream) {
  return Follower(path, inputs, known, programs, options, stream).run(results);
}

}  // namespace braze::frontend
