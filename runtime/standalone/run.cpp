// The whole runtime of an exported library. It is compiled once for each architecture, and each
// export gets a copy with its symbols renamed. It allocates nothing, and needs no C++ library.

#include "context.h"
#include "loop_limit.h"
#include "tables.h"
#include "tile_job.h"

namespace braze::runtime::standalone {
namespace {

struct Status {
  braze_status code = BRAZE_OK;
  const char* cause = nullptr;

  explicit operator bool() const { return code != BRAZE_OK; }
};

template <class Item>
struct Span {
  const Item* begin() const { return first; }
  const Item* end() const { return first + count; }
  const Item& operator[](uint64_t position) const { return first[position]; }

  const Item* first;
  uint64_t count;
};

bool is_aligned(const void* address, uint64_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

/// Finds what serves the sizes of a call.
class Tables {
 public:
  Tables(const Library& library, const int64_t* symbols, int64_t threads)
      : root(*library.root),
        symbols_{symbols, root.symbols.count},
        threads_(lesser(greater(threads, 1), root.max_threads)) {}

  template <class Item>
  Span<Item> operator[](List<Item> list) const {
    return {reinterpret_cast<const Item*>(reinterpret_cast<const char*>(&root) + list.offset),
            list.count};
  }
  Status failure(braze_status code, Text cause) const { return {code, (*this)[cause].first}; }

  Status choose_cpu(const Cpu*& chosen) const {
    // A virtual machine takes tens of microseconds to answer each probe.
    static const Cpu* known = nullptr;
    chosen = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (chosen != nullptr) return {};
    Status status;
    for (const Cpu& cpu : (*this)[root.cpus]) {
      status = check(cpu);
      if (status) continue;
      __atomic_store_n(&known, chosen = &cpu, __ATOMIC_RELAXED);
      break;
    }
    return status;
  }

  Status check_ranges() const {
    const int64_t* value = symbols_.begin();
    for (const Symbol& symbol : (*this)[root.symbols]) {
      if (!symbol.range.contains(*value++)) return failure(BRAZE_BAD_SIZE, symbol.complaint);
    }
    return {};
  }

  /// Fills `values` with the formulas of the variant that it chooses.
  Status choose_variant(const Cpu& cpu, const Variant*& chosen, int64_t* values) const {
    if (const Status status = check_ranges()) return status;
    uint64_t first = 0;
    values[first++] = 0;
    for (const int64_t symbol : symbols_) values[first++] = symbol;
    values[first++] = threads_;
    for (const Variant& variant : (*this)[cpu.variants]) {
      chosen = &variant;
      if (contains(variant.ranges) &&
          run_steps((*this)[variant.checks], values, first) == variant.checks.count &&
          run_steps((*this)[variant.steps], values, first) == variant.steps.count) {
        return {};
      }
    }
    return {BRAZE_BAD_SIZE, "each size is within its range, but the function does not take them"};
  }

  /// Smaller sizes may have another plan, which needs more memory. So this bounds what any variant
  /// needs at any sizes, and with any number of threads, up to those of the call.
  int64_t most_workspace_bytes(const Cpu& cpu, Interval* values) const {
    int64_t most = buffer_alignment;
    for (const Variant& variant : (*this)[cpu.variants]) {
      uint64_t first = 0;
      bool is_reached = true;
      values[first++] = {};
      for (const auto [least, end] : (*this)[variant.ranges]) {
        const int64_t symbol = symbols_[first - 1];
        is_reached = is_reached && least <= symbol;
        values[first++] = {least, lesser(end, symbol)};
      }
      if (!is_reached) continue;
      values[first++] = {1, threads_};
      run_steps((*this)[variant.sizing_steps], values, first);
      const auto [constant, slot] = variant.sizing_result;
      most = greater(most, constant + values[slot].most);
    }
    return most;
  }

  const Root& root;

 private:
  Status check(const Cpu& cpu) const {
    for (const auto& [probe, complaint] : (*this)[cpu.requirements]) {
      if (!probe.passes()) return failure(BRAZE_UNSUPPORTED_CPU, complaint);
    }
    return {};
  }

  bool contains(List<Interval> ranges) const {
    const int64_t* value = symbols_.begin();
    for (const Interval& range : (*this)[ranges]) {
      if (!range.contains(*value++)) return false;
    }
    return true;
  }

  Span<int64_t> symbols_;
  int64_t threads_;
};

Status check_weights(const void* weights, uint64_t bytes, const WeightsHeader& expected) {
  constexpr Status cut_short = {BRAZE_BAD_WEIGHTS, "the weights file is cut short"};
  if (weights == nullptr) return {BRAZE_BAD_WEIGHTS, "the weights are null"};
  if (!is_aligned(weights, buffer_alignment))
    return {BRAZE_BAD_WEIGHTS, "the weights are not aligned to 64 bytes"};
  if (bytes != 0 && bytes < sizeof expected) return cut_short;
  const auto& header = *static_cast<const WeightsHeader*>(weights);
  if (__builtin_memcmp(header.magic, expected.magic, sizeof header.magic) != 0)
    return {BRAZE_BAD_WEIGHTS, "the weights are not a weights file of braze's"};
  if (header.version != expected.version)
    return {BRAZE_WEIGHTS_VERSION, "the weights file has another version of the format"};
  if (header.digest[0] != expected.digest[0] || header.digest[1] != expected.digest[1] ||
      header.file_bytes != expected.file_bytes)
    return {BRAZE_BAD_WEIGHTS, "the weights file belongs to another export"};
  return bytes != 0 && bytes < expected.file_bytes ? cut_short : Status();
}

/// A call whose variant has been chosen.
class Call {
 public:
  Call(const Library& library, const Tables& tables, const braze_context& context,
       const Variant& variant, const int64_t* values)
      : library_(library),
        tables_(tables),
        context_(context),
        variant_(variant),
        values_(values),
        addresses_(static_cast<uintptr_t*>(context.workspace)) {}

  Status run(const void* const* ports) {
    const bool is_built_in = library_.weights != nullptr && context_.weights == nullptr;
    const void* weights = is_built_in ? library_.weights : context_.weights;
    Status status =
        check_weights(weights, is_built_in ? 0 : context_.weights_bytes, tables_.root.weights);
    if (!status) status = check_workspace();
    if (!status) status = check_ports(ports);
    if (status) return status;

    uintptr_t* next = addresses_;
    *next++ = 0;
    *next++ = reinterpret_cast<uintptr_t>(library_.weights != nullptr ? library_.weights : weights);
    for (const void* port : Span{ports, variant_.ports.count})
      *next++ = reinterpret_cast<uintptr_t>(port);
    for (const Number offset : tables_[variant_.places])
      *next++ = reinterpret_cast<uintptr_t>(in_workspace<char>(offset));
    return run(tables_[variant_.legs]);
  }

 private:
  template <class T>
  T* in_workspace(Number offset) const {
    return reinterpret_cast<T*>(static_cast<char*>(context_.workspace) + offset.at(values_));
  }

  Status check_workspace() const {
    if (context_.workspace == nullptr) return {BRAZE_BAD_WORKSPACE, "the workspace is null"};
    if (!is_aligned(context_.workspace, buffer_alignment))
      return {BRAZE_BAD_WORKSPACE, "the workspace is not aligned to 64 bytes"};
    const uint64_t needed = variant_.workspace_bytes.at(values_);
    if (context_.workspace_bytes != 0 && context_.workspace_bytes < needed)
      return {BRAZE_BAD_WORKSPACE, "the workspace is too small for these sizes and threads"};
    return {};
  }

  /// The JIT would copy an input that an output overlaps, but that takes memory.
  Status check_ports(const void* const* given) const {
    const Span<Port> ports = tables_[variant_.ports];
    const uint64_t inputs = tables_.root.inputs.count;
    const auto begin = [&](uint64_t i) { return reinterpret_cast<uintptr_t>(given[i]); };
    const auto end = [&](uint64_t i) { return begin(i) + ports[i].bytes.at(values_); };
    const auto is_in_place = [&](uint64_t output, uint64_t input) {
      for (const Place place : tables_[ports[output].overwrites]) {
        if (place == first_port_place + input)
          return begin(output) == begin(input) && end(output) == end(input);
      }
      return false;
    };
    for (uint64_t i = 0; i < ports.count; ++i) {
      const Parameter& parameter =
          i < inputs ? tables_[tables_.root.inputs][i] : tables_[tables_.root.outputs][i - inputs];
      if (begin(i) == end(i)) continue;
      if (given[i] == nullptr || !is_aligned(given[i], parameter.element_bytes))
        return tables_.failure(BRAZE_BAD_ARGUMENT, parameter.misplaced);
      for (uint64_t other = 0; i >= inputs && other < i; ++other) {
        if (greater(begin(i), begin(other)) < lesser(end(i), end(other)) && !is_in_place(i, other))
          return tables_.failure(BRAZE_BAD_ARGUMENT, parameter.overlapped);
      }
    }
    return {};
  }

  Status run(Span<Leg> legs) {
    for (const Leg& leg : legs) {
      for (const Launch& launch : tables_[leg.launches]) {
        if (const Status status = run(launch)) return status;
      }
      for (const Loop& loop : tables_[leg.loop]) {
        if (const Status status = run(loop)) return status;
      }
    }
    return {};
  }

  Status run(const Launch& launch) {
    auto* const arguments = in_workspace<int64_t>(variant_.arguments);
    int64_t* next = arguments;
    for (const auto [constant, slot, place] : tables_[launch.arguments])
      *next++ = addresses_[place] + Number(constant, slot).at(values_);
    const int64_t tiles = launch.tiles.at(values_);
    if (tiles <= 0 || (launch.only_copies != 0 && arguments[0] == arguments[1])) return {};

    KernelCall call{.entry = library_.kernels[launch.kernel],
                    .arguments = arguments,
                    .scratch = in_workspace<char>(variant_.scratch),
                    .scratch_step = static_cast<size_t>(launch.scratch_bytes.at(values_))};
    if (const int threads = launch.threads.at(values_); threads > 1) {
      const TileJob job(threads, tiles, in_workspace<TileRun>(variant_.runs));
      auto task = [&](int thread) { job.work(thread, call); };
      context_.parallel_for(
          context_.pool, threads,
          [](void* data, int thread) { (*static_cast<decltype(task)*>(data))(thread); }, &task);
    } else {
      call(0, 0, tiles);
    }
    if (call.fault == 0) return {};
    return tables_.failure(BRAZE_BAD_DATA, tables_[launch.faults][call.fault - 1]);
  }

  Status run(const Loop& loop) {
    const auto goes_on = [&] {
      return loop.condition == null_place ||
             *reinterpret_cast<const char*>(addresses_[loop.condition]) != 0;
    };
    const Span<Leg> body = tables_[loop.body];
    const int64_t steps = loop.steps.at(values_);
    int64_t step = 0;
    for (; step < steps && goes_on(); ++step) {
      *reinterpret_cast<int64_t*>(addresses_[loop.step]) = step;
      for (const auto [stack, item, item_bytes] : tables_[loop.stacks])
        addresses_[item] = addresses_[stack] + (step * item_bytes.at(values_));
      if (const Status status = run(step == 0 ? body : Span{body.first + 1, body.count - 1}))
        return status;
      for (const auto [state, spare] : tables_[loop.swaps]) {
        const uintptr_t written = addresses_[spare];
        addresses_[spare] = addresses_[state];
        addresses_[state] = written;
      }
    }
    if (step == loop_step_limit && loop.condition != null_place && goes_on())
      return {BRAZE_BAD_DATA, endless_loop_message};
    return {};
  }

  const Library& library_;
  const Tables& tables_;
  const braze_context& context_;
  const Variant& variant_;
  const int64_t* values_;
  uintptr_t* addresses_;
};

}  // namespace

// An export's own functions gather their arguments into arrays, and call these.

extern "C" int braze_call(const Library& library, const int64_t* symbols,
                          const braze_context* context, const void* const* ports) {
  if (context == nullptr) return BRAZE_BAD_ARGUMENT;
  const Tables tables(library, symbols, context->parallel_for != nullptr ? context->threads : 1);
  auto* const values = static_cast<int64_t*>(__builtin_alloca(tables.root.slots * sizeof(int64_t)));
  const Cpu* cpu = nullptr;
  const Variant* variant = nullptr;
  Status status = tables.choose_cpu(cpu);
  if (!status) status = tables.choose_variant(*cpu, variant, values);
  if (!status) status = Call(library, tables, *context, *variant, values).run(ports);
  if (status && context->cause != nullptr) *context->cause = status.cause;
  return status.code;
}

extern "C" size_t braze_workspace_bytes(const Library& library, const int64_t* symbols,
                                        int threads) {
  const Tables tables(library, symbols, threads);
  const Cpu* cpu = nullptr;
  if (tables.choose_cpu(cpu) || tables.check_ranges()) return buffer_alignment;
  return tables.most_workspace_bytes(
      *cpu, static_cast<Interval*>(__builtin_alloca(tables.root.slots * sizeof(Interval))));
}

extern "C" int braze_output_shape(const Library& library, const int64_t* symbols, int output,
                                  int64_t* shape) {
  const Tables tables(library, symbols, /*threads=*/1);
  if (static_cast<uint32_t>(output) >= tables.root.outputs.count) return BRAZE_BAD_ARGUMENT;
  auto* const values = static_cast<int64_t*>(__builtin_alloca(tables.root.slots * sizeof(int64_t)));
  const Variant* variant = nullptr;
  if (const Status status = tables.choose_variant(tables[tables.root.cpus][0], variant, values))
    return status.code;
  const Port& port = tables[variant->ports][tables.root.inputs.count + output];
  if (shape == nullptr && port.extents.count > 0) return BRAZE_BAD_ARGUMENT;
  for (const Number extent : tables[port.extents]) *shape++ = extent.at(values);
  return BRAZE_OK;
}

}  // namespace braze::runtime::standalone
