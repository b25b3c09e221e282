// Each operation goes to the first segment that needs it, so that it fuses with its first users.
// One that does not depend on a loop's state is computed once, in a prologue that runs only if the
// loop takes a step. Views, and what depends on no argument, are repeated in each segment that
// needs them.

#include "frontend/segmenter.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/SetVector.h>
#include <mlir/IR/IRMapping.h>

#include <deque>

#include "compiler/ports.h"
#include "frontend/graph_builder.h"
#include "frontend/ports.h"
#include "ir/dialect/symbols.h"
#include "ir/index/polynomial.h"

namespace braze::frontend {
namespace {

using compiler::SymbolTable;
using mlir::Operation;

constexpr std::size_t deepest_nest = 16;

/// A leg under construction.
struct Draft {
  /// The `loop_begin` of the loop that it is in, or null.
  Operation* scope = nullptr;
  /// Its place in the graph's order.
  std::size_t number = 0;
  /// The values that it must compute: sizes, an initial state, the values of a step, or results.
  llvm::SmallVector<Value> goals;
  /// The measure or the loop that follows it, if any does.
  Operation* event = nullptr;
  /// For a prologue, the leg that leads to its loop. Both have the same scope.
  Draft* before = nullptr;

  llvm::SetVector<Value> kept;
  llvm::SetVector<Value> inputs;
  std::vector<Operation*> operations;
  mlir::OwningOpRef<ir::GraphOp> graph;
  SymbolTable symbols;
};

/// The first symbols of `table`, with just these conditions.
SymbolTable with_conditions(const SymbolTable& table, llvm::ArrayRef<ir::Condition> conditions,
                            std::size_t symbol_count) {
  SymbolTable result{.origins = table.origins};
  for (const SymbolTable::Symbol& symbol : llvm::ArrayRef(table.symbols).take_front(symbol_count))
    result.add(symbol);
  const ir::Conditions::Recording recording(&result.conditions);
  for (const auto& [formula, relation, bound, origin] : conditions) {
    result.conditions.origin = origin;
    ir::Conditions::record(formula, relation, bound);
  }
  return result;
}

/// Whether `op` gives symbols their values during a call.
bool measures(Operation* op) {
  auto end = llvm::dyn_cast<ir::LoopEndOp>(op);
  return llvm::isa<ir::MeasureOp>(op) || (end && end.getMayStop() && !end.getStacks().empty());
}

class Segmenter {
 public:
  explicit Segmenter(GraphState& state) : state_(state), body_(*state.graph->getBody()) {}
  Segmenter(const Segmenter&) = delete;
  Segmenter& operator=(const Segmenter&) = delete;
  ~Segmenter() {
    const runtime::Lock lock(state_.mutex);
    drafts_.clear();
  }

  /// Fills in all of `path` that needs no planner.
  void cut(Path& path, std::size_t free_symbols) {
    const runtime::Lock lock(state_.mutex);
    const ir::Unrecorded unrecorded;
    for (auto input : body_.getOps<ir::InputOp>()) slot_of(input);
    find_scopes();
    add_drafts();
    find_owners();
    for (Draft& draft : drafts_) collect(draft);
    conditions_ = state_.symbols.conditions.list();
    for (Draft& draft : drafts_) build(draft);
    describe_ports(path, free_symbols);
    describe_conditions(path);
  }

  std::vector<Leg> legs_in(Operation* scope, const Graph& graph, const MakePlanner& make_planner) {
    std::vector<Leg> legs;
    for (Draft& draft : drafts_) {
      const bool is_prologue = draft.before != nullptr;
      if (is_prologue ? prologues_.lookup(scope) != &draft : draft.scope != scope) continue;
      Leg& leg =
          *legs.insert(is_prologue ? legs.begin() : legs.end(), Leg{.kept = slots_of(draft.kept)});
      if (draft.graph) {
        leg.segment =
            std::make_unique<const Segment>(make_planner({graph, *draft.graph, &draft.symbols}),
                                            draft.symbols.symbols.size(), slots_of(draft.inputs));
      }
      leg.measures = draft.event != nullptr && measures(draft.event);
      if (auto end = llvm::dyn_cast_if_present<ir::LoopEndOp>(draft.event)) {
        ir::LoopBeginOp begin = end.getBegin();
        leg.loop = std::make_unique<const Loop>(
            Loop{legs_in(begin, graph, make_planner), steps_.at(end), end.getMayStop(),
                 slot_of(begin.getStep()), slots_of(begin.getState()), slots_of(end.getStacks())});
      }
    }
    return legs;
  }

  std::size_t slot_count() const { return slots_.size(); }

 private:
  /// A loop's last state stays where its state was.
  Slot slot_of(Value value) {
    if (auto end = value.getDefiningOp<ir::LoopEndOp>()) {
      const unsigned position = llvm::cast<mlir::OpResult>(value).getResultNumber();
      if (const auto state = end.getBegin().getState(); position < state.size())
        value = state[position];
    }
    return slots_.try_emplace(value, slots_.size()).first->second;
  }

  std::vector<Slot> slots_of(const auto& values) {
    std::vector<Slot> slots;
    for (const Value value : values) slots.push_back(slot_of(value));
    return slots;
  }

  static bool has_slots(Operation* op) {
    return llvm::isa<ir::InputOp, ir::LoopBeginOp, ir::LoopEndOp>(op);
  }
  bool is_repeated(Operation* op) const {
    return !varying_.contains(op) || llvm::isa<ir::ReindexOp>(op);
  }
  Operation* scope_of(Operation* op) const {
    const auto found = loops_.find(op);
    return found == loops_.end() || found->second.empty() ? nullptr : found->second.back();
  }

  void find_scopes() {
    for (Operation& op : body_) {
      llvm::SmallVector<Operation*, 2> loops;
      bool varies = has_slots(&op);
      for (const Value operand : op.getOperands()) {
        varies = varies || varying_.contains(operand.getDefiningOp());
        llvm::append_range(loops, loops_.lookup(operand.getDefiningOp()));
      }
      if (varies) varying_.insert(&op);
      if (llvm::isa<ir::LoopBeginOp>(op)) loops.push_back(&op);
      if (auto end = llvm::dyn_cast<ir::LoopEndOp>(op))
        llvm::erase(loops, end.getBegin().getOperation());
      llvm::sort(loops, std::mem_fn(&Operation::isBeforeInBlock));
      loops.erase(llvm::unique(loops), loops.end());
      if (loops.size() > deepest_nest) fail("loops are nested past the limit of {}", deepest_nest);
      if (!loops.empty()) loops_[&op] = std::move(loops);
    }
  }

  /// A loop that gives a symbol its value runs even if nothing else needs it, so that symbols get
  /// their values in order.
  void add_drafts() {
    llvm::DenseSet<Operation*> needed;
    for (Operation& op : llvm::reverse(body_)) {
      if (llvm::isa<ir::OutputOp>(op) || measures(&op)) {
        if (scope_of(&op) != nullptr) refuse_leak();
        needed.insert(&op);
      }
      if (!needed.contains(&op)) continue;
      for (const Value operand : op.getOperands()) needed.insert(operand.getDefiningOp());
    }
    const auto add = [&](Operation* scope, mlir::ValueRange goals, Operation* event) -> Draft& {
      return drafts_.emplace_back(Draft{scope, drafts_.size(), llvm::to_vector(goals), event});
    };
    llvm::SmallVector<Value> results;
    for (Operation& op : body_) {
      if (llvm::isa<ir::OutputOp>(op)) results.push_back(op.getOperand(0));
      if (llvm::isa<ir::MeasureOp>(op)) add(nullptr, op.getOperands(), &op);
      if (auto end = llvm::dyn_cast<ir::LoopEndOp>(op); end && needed.contains(end)) {
        Draft& before = add(scope_of(end), end.getBegin().getInitial(), end);
        Draft& prologue = add(scope_of(end), {}, nullptr);
        prologue.before = &before;
        prologues_[end.getBegin()] = &prologue;
        add(end.getBegin(), end.getValues(), nullptr);
      }
    }
    add(nullptr, results, nullptr);
  }

  [[noreturn]] static void refuse_leak() {
    fail("a value from inside a loop is used outside it; return it from the step");
  }

  /// Notes that `user` needs `value`, so the earliest user computes it. If a loop's body needs a
  /// value from outside the loop, the loop's prologue counts as the user.
  void need(Value value, Draft* user) {
    Operation* op = value.getDefiningOp();
    while (user->scope != scope_of(op)) {
      user = prologues_.lookup(user->scope);
      if (user == nullptr) refuse_leak();
    }
    Draft*& owner = owners_[op];
    const bool is_shared = owner != nullptr && owner != user;
    if (owner == nullptr || user->number < owner->number) owner = user;
    // No other leg can count on a prologue's having run.
    if (is_shared && owner->before != nullptr) owner = owner->before;
  }

  void find_owners() {
    for (Draft& draft : drafts_) {
      for (const Value goal : draft.goals) need(goal, &draft);
    }
    for (Operation& op : llvm::reverse(body_)) {
      Draft* owner = owners_.lookup(&op);
      if (owner == nullptr || has_slots(&op)) continue;
      for (const Value operand : op.getOperands()) need(operand, owner);
      if (!is_repeated(&op)) owner->operations.push_back(&op);
    }
  }

  /// Adds the repeated operations that `draft` needs, and finds what it takes from other legs.
  void collect(Draft& draft) {
    llvm::DenseSet<Operation*> own(draft.operations.begin(), draft.operations.end());
    llvm::SmallVector<Value> left = draft.goals;
    for (Operation* op : draft.operations) llvm::append_range(left, op->getOperands());
    while (!left.empty()) {
      const Value value = left.pop_back_val();
      Operation* op = value.getDefiningOp();
      if (own.contains(op)) continue;
      if (is_repeated(op)) {
        own.insert(draft.operations.emplace_back(op));
        llvm::append_range(left, op->getOperands());
        continue;
      }
      draft.inputs.insert(value);
      if (!has_slots(op)) owners_.at(op)->kept.insert(value);
    }
    llvm::sort(draft.operations, std::mem_fn(&Operation::isBeforeInBlock));
  }

  /// A half float that has been computed passes between segments as the `f32` that carries it.
  static bool is_carried(Value value) {
    return ir::is_half(element_of(value)) && !has_slots(value.getDefiningOp());
  }

  void build(Draft& draft) {
    if (draft.goals.empty() && draft.kept.empty()) return;
    ir::TensorBuilder builder(state_.graph->getLoc(), &state_.context);
    draft.graph = ir::GraphOp::create(builder, ir::GraphOp::current_version);
    builder.setInsertionPointToEnd(&draft.graph->getRegion().emplaceBlock());
    mlir::IRMapping clones;
    for (const auto [position, value] : llvm::enumerate(draft.inputs)) {
      builder.setLoc(value.getLoc());
      auto argument = value.getDefiningOp<ir::InputOp>();
      const mlir::Type element = is_carried(value) ? builder.getF32Type() : element_of(value);
      const Value input = ir::InputOp::create(
          builder, ir::tensor_type(shape_of(value), element),
          argument ? argument.getNameAttr() : builder.getStringAttr("#" + llvm::Twine(position)),
          nullptr);
      clones.map(value, is_carried(value) ? builder.carry(input, element_of(value)) : input);
    }
    for (Operation* op : draft.operations) {
      builder.clone(*op, clones);
      // An output is rounded for all its users, whichever segment they are in.
      const Value result = op->getResult(0);
      if (ir::is_half(element_of(result)) && &draft != &drafts_.back() &&
          llvm::any_of(op->getUsers(), llvm::IsaPred<ir::OutputOp>))
        clones.map(
            result,
            ir::CastOp::create(builder, result.getType(), clones.lookup(result)).getResult());
    }
    std::size_t outputs = 0;
    const auto give = [&](Value value) {
      ir::OutputOp::create(builder, value.getLoc(),
                           builder.getStringAttr("#" + llvm::Twine(outputs++)), value, nullptr);
    };
    for (const Value value : draft.kept) give(builder.widen(clones.lookup(value)));
    if (&draft == &drafts_.back()) {
      for (auto output : body_.getOps<ir::OutputOp>()) builder.clone(*output, clones);
    } else {
      for (const Value goal : draft.goals) give(clones.lookup(goal));
    }
    draft.symbols = symbols_in(*draft.graph);
  }

  /// No plan of a segment depends on the symbols that it does not use.
  SymbolTable symbols_in(ir::GraphOp graph) const {
    llvm::BitVector used(state_.symbols.symbols.size());
    for (Operation& op : *graph.getBody()) {
      ir::for_each_size(&op, [&](const Size& size) {
        for (const unsigned id : ir::symbols_of(size)) used.set(id);
      });
    }
    const auto own = llvm::filter_to_vector(conditions_, [&](const ir::Condition& condition) {
      return llvm::all_of(ir::symbols_of(condition.formula), [&](unsigned id) { return used[id]; });
    });
    SymbolTable table = with_conditions(state_.symbols, own, used.find_last() + 1);
    for (auto [id, symbol] : llvm::enumerate(table.symbols)) symbol.is_size &= used[id];
    return table;
  }

  /// How many measured values `size` needs.
  std::size_t needs_of(const Size& size) const {
    std::size_t count = 0;
    for (const unsigned id : ir::symbols_of(size)) {
      const auto found = llvm::find(state_.measured, id);
      if (found != state_.measured.end()) count = found - state_.measured.begin() + 1;
    }
    return count;
  }

  void describe_ports(Path& path, std::size_t free_symbols) {
    const SymbolTable table = with_conditions(state_.symbols, {}, state_.symbols.symbols.size());
    compiler::FormulaWriter formulas(table);
    compiler::describe_ports(*state_.graph, formulas, path.ports);
    for (auto end : body_.getOps<ir::LoopEndOp>()) steps_[end] = formulas.write(end.getSteps());
    path.ports.formulas = formulas.finish();

    path.examples = table.examples();
    path.measured = state_.measured;
    // Axes that share a symbol may disagree. The first gives the value, and the others are checked.
    llvm::BitVector found(table.symbols.size());
    for (const auto [input, op] : llvm::enumerate(body_.getOps<ir::InputOp>())) {
      for (const auto [axis, extent] : llvm::enumerate(shape_of(op->getResult(0)))) {
        const std::optional<unsigned> id = ir::as_symbol(extent);
        if (!id || *id >= free_symbols || found[*id]) continue;
        found.set(*id);
        path.sources.push_back({*id, input, static_cast<int>(axis)});
      }
    }
    for (auto output : body_.getOps<ir::OutputOp>()) {
      std::vector<bool>& axes = path.measured_axes.emplace_back();
      for (const Size& extent : shape_of(output.getValue())) axes.push_back(needs_of(extent) > 0);
    }
  }

  void describe_conditions(Path& path) {
    std::ranges::stable_sort(conditions_, {},
                             [&](const ir::Condition& c) { return needs_of(c.formula); });
    const SymbolTable table =
        with_conditions(state_.symbols, conditions_, state_.symbols.symbols.size());
    path.conditions = compiler::FormulaWriter(table).finish();
    for (const ir::Condition& condition : table.conditions.list())
      path.needs.push_back(needs_of(condition.formula));
  }

  GraphState& state_;
  mlir::Block& body_;
  std::vector<ir::Condition> conditions_;
  /// The operations that depend on an argument or a loop.
  llvm::DenseSet<Operation*> varying_;
  /// The loops that each operation is in, outermost first.
  llvm::DenseMap<Operation*, llvm::SmallVector<Operation*, 2>> loops_;
  std::deque<Draft> drafts_;
  /// By each loop's `loop_begin`.
  llvm::DenseMap<Operation*, Draft*> prologues_;
  llvm::DenseMap<Operation*, Draft*> owners_;
  llvm::DenseMap<Operation*, runtime::Number> steps_;
  llvm::DenseMap<Value, Slot> slots_;
};

}  // namespace

std::shared_ptr<Path> cut_into_segments(const Graph& graph, std::size_t free_symbols,
                                        const MakePlanner& make_planner) {
  auto path = std::make_shared<Path>();
  Segmenter segmenter(*GraphState::of(graph));
  segmenter.cut(*path, free_symbols);
  path->legs = segmenter.legs_in(nullptr, graph, make_planner);
  path->slot_count = segmenter.slot_count();
  path->whole = make_planner(whole_of(graph));
  return path;
}

std::shared_ptr<const Path> only_path(const Graph& graph, const CompileOptions& options,
                                      const char* operation) {
  const auto path = cut_into_segments(graph, SIZE_MAX, [&](const GraphPart& part) {
    return std::make_shared<const Planner>(snapshot(part, options), options, "no plan exists");
  });
  llvm::BitVector has_value(path->examples.size());
  for (const Path::Source& source : path->sources) has_value.set(source.symbol);
  for (const unsigned id : path->measured) has_value.set(id);
  if (!has_value.all())
    refuse_unbound_symbol(operation, path->conditions.symbols[has_value.find_first_unset()]);
  return path;
}

}  // namespace braze::frontend
