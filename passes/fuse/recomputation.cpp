#include "passes/fuse/recomputation.h"

#include <llvm/Support/FormatVariadic.h>

#include <cmath>

#include "ir/analysis/stages.h"
#include "passes/fuse/crossings.h"
#include "passes/fuse/ragged_rows.h"
#include "passes/graph_pass.h"
#include "passes/reductions.h"

namespace braze::passes {
namespace {

/// The most instructions that further copies of one computation may add to the code.
constexpr double max_duplicated_size = 256;
/// The most copies of a term that short folds inside each other may make.
constexpr double most_unrolled_copies = 64;
/// The most atoms in an element's coordinates. Simplifying larger ones takes too long.
constexpr std::int64_t max_index_size = 64;
/// Arithmetic on coordinates alone, of fewer instructions than this, mostly disappears once loops
/// are split at their borders.
constexpr double vanishing_size = 32;
/// A plane of no more elements has too many rows at a border for a division to disappear.
constexpr double most_elements_near_borders = 512;
/// The instructions that a reduction adds for each term: a step of its loop, and the combiner.
constexpr double instructions_per_term = 2;
/// A load with up to this stride takes about one shuffle for each register.
constexpr double longest_dense_stride = 3;
constexpr double shuffles_per_gather = 4;
/// Paths that meet again share their loads, so more than this many are likely counted twice.
constexpr double most_loads = 8;
/// A tensor of more elements does not stay in a core's cache.
constexpr double most_cached_elements = 1 << 16;
/// With this many loads behind an element, transposing it costs less than transposing each.
constexpr double least_loads_to_transpose_once = 3;
/// A CPU overlaps the steps of a loop only if each is a short chain of instructions. A sigmoid and
/// a tanh of it take 1.3 times as long in one loop as in two. These are the least instructions on
/// either side of such a cut, and the least elements that repay the second loop.
constexpr double least_chain_before_a_cut = 15;
constexpr double least_chain_after_a_cut = 10;
constexpr double least_runs_for_a_cut = 512;
/// With more instructions on one side, there would be more cuts than a kernel has room for.
constexpr double max_size_beside_a_cut = 120;
/// A value of this many instructions is stored wherever two loops need it.
constexpr double least_stored_instructions = 15;
/// Counts saturate here, since a value that is used twice at each step doubles them.
constexpr double most_instructions = 1e12;

bool varies_along_rows(mlir::Value tensor) {
  const ir::Sizes shape = ir::shape_of(tensor);
  return !shape.empty() && shape.back().example() > 1;
}

bool is_folded(mlir::Value tensor) {
  return llvm::any_of(tensor.getUsers(), [](mlir::Operation* user) {
    auto reduce = llvm::dyn_cast<ir::ReduceOp>(user);
    return reduce && !is_unrolled(reduce);
  });
}

/// Views are free, and widening to 64 bits costs less than storing those, so the place to store is
/// their source. The exception is a view that wraps around without growing much: a tile of it needs
/// the whole of its source.
bool is_place_to_store(mlir::Operation* op) {
  if (auto cast = llvm::dyn_cast<ir::CastOp>(op)) {
    const auto [from, to] = std::pair(ir::element_of(cast.getX()), ir::element_of(cast));
    return !(from.isInteger(32) && to.isInteger(64)) && !(from.isF32() && to.isF64());
  }
  auto view = llvm::dyn_cast<ir::ReindexOp>(op);
  return !view || (wraps(view) &&
                   estimated_count(view) <= most_stored_growth * estimated_count(view.getSource()));
}

/// Whether `op` takes one element of `operand`, or of a short row of it, for a whole row of its
/// own.
bool is_repeated_along_rows(mlir::Operation* op, mlir::Value operand) {
  const ir::Sizes shape = ir::shape_of(operand);
  if (shape.empty() || (llvm::isa<ir::GatherOp>(op) && operand != op->getOperand(0))) return true;
  return llvm::isa<ir::Elementwise>(op) &&
         estimated_count(operand) < estimated_count(op->getResult(0)) &&
         (shape.back().is(1) || estimated_count(operand) == shape.back().estimate());
}

bool varies_in_innermost_loop(const Element* element) {
  // A later variable is an index that is data, which may vary with anything.
  const auto is_outer = [&](unsigned variable) { return variable < element->scope->innermost; };
  return !llvm::all_of(element->at, [&](auto& e) { return all_variables(e, is_outer); });
}

/// How far apart in a row the elements are that neighbouring lanes want, if `element` is one of so
/// many `demands`. It is infinite where data says.
double lane_stride(const Element* element, std::size_t demands) {
  const Scope& scope = *element->scope;
  if (element->at.empty() || !scope.innermost) return 1;
  if (llvm::any_of(scope.nest->gathered, [&](const Nest::Gathered& index) {
        return index.varies_in_lanes && element->depends_on(index.variable);
      })) {
    return HUGE_VAL;
  }
  // Where a row has one window, the loop does not move along it, and each tap is a demand.
  const ir::IndexExpr& column = element->at.back();
  return column.has_variables() ? ir::finest_stride(column, *scope.innermost)
                                : static_cast<double>(demands);
}

/// Whether data chooses a column of `op` for each lane, and takes a good part of them in all.
bool has_gathered_columns(ir::ReduceOp op, const Element* element) {
  return !is_unrolled(op) && !op.getAxes().empty() && op.getWays() <= 1 &&
         columns_of(op).estimate() >= shortest_vector && std::isinf(lane_stride(element, 1)) &&
         shortest_vector * element->scope->runs >= estimated_count(op);
}

/// Whether data chooses the row of `element`. Any tile may then need all of its tensor.
bool is_in_any_row(const Element* element) {
  return llvm::any_of(element->scope->nest->gathered, [&](const Nest::Gathered& index) {
    return !index.varies_in_lanes && element->depends_on(index.variable);
  });
}

}  // namespace

RecomputationModel::RecomputationModel(ir::GraphOp graph, const StagingPolicy& policy)
    : policy_(policy) {
  for (mlir::Operation& op : *graph.getBody()) {
    if (op.getNumResults() == 1) work_.insert({op.getResult(0), work_of(&op)});
  }
}

RecomputationModel::Work RecomputationModel::work_of(mlir::Operation* op) const {
  if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op)) {
    if (llvm::isa<mlir::SplatElementsAttr>(constant.getValue())) return {};
  }
  if (op->hasTrait<ir::Given>() || op->hasTrait<ir::InOrder>() || llvm::isa<ir::ContractOp>(op) ||
      op->hasAttr(innermost_attribute))
    return {.instructions = 1,
            .loads = 1,
            .reads_memory = true,
            .is_permuted = permutes(op),
            .is_in_panels = llvm::isa<ir::ContractOp>(op)};

  const bool reduces = llvm::isa<ir::ReduceOp>(op);
  Work work{.instructions = ir::instruction_count(op),
            .computes = !op->hasTrait<ir::ViewLike>(),
            .reads_memory = llvm::isa<ir::FetchOp>(op),
            .rounds = llvm::isa<ir::FloorOp, ir::CeilOp>(op) ||
                      (llvm::isa<ir::DivOp>(op) && !ir::element_of(op->getResult(0)).isFloat()),
            .is_permuted = permutes(op),
            .skips = skips(op)};
  // Indices that change along a row are tested for being near each other, and then permute the
  // lanes.
  if (auto gather = llvm::dyn_cast<ir::GatherOp>(op);
      gather && varies_along_rows(gather.getIndices()))
    work.instructions += shuffles_per_gather * policy_.shuffle_cost;
  for (const mlir::Value operand : op->getOperands()) {
    const Work from = work_.lookup(operand);
    // An operand with fewer elements is shared, and gets its own turn to be stored. One that is
    // used twice counts twice, which errs toward storing.
    const double share =
        estimated_count(operand) / std::max(estimated_count(op->getResult(0)), 1.0);
    // Two kinds of operand are sure to be stored, and then cost a load: a reduction that is
    // broadcast, and a costly value that a reduction reads too.
    const bool is_stored = llvm::isa<ir::Elementwise>(op) &&
                           ((from.depth > 0 && share < 1) ||
                            (from.instructions >= least_stored_instructions && is_folded(operand)));
    work.instructions += reduces
                             ? (std::max(from.instructions, 1.0) + instructions_per_term) * share
                             : (is_stored ? 1 : from.instructions) * std::min(share, 1.0);
    work.loads += from.loads * (reduces || llvm::isa<ir::ConcatOp>(op) ? share
                                : is_repeated_along_rows(op, operand)  ? 0
                                                                       : 1);
    work.computes |= from.computes;
    work.reads_memory |= from.reads_memory;
    work.rounds |= from.rounds;
    work.is_permuted |= from.is_permuted;
    work.is_in_panels |= from.is_in_panels;
    work.skips |= from.skips && share >= 1;
    work.depth = std::max(work.depth, from.depth);
    if (share == 1 && operand.hasOneUse()) work.chain = std::max(work.chain, from.chain);
  }
  work.chain += ir::instruction_count(op);
  work.depth += reduces ? 1 : 0;
  // A mask of coordinates alone, such as a triangle's, is as much a view as padding is.
  if (auto mask = llvm::dyn_cast<ir::WhereOp>(op);
      mask && !work_.lookup(mask.getCondition()).reads_memory) {
    work.computes = work_.lookup(mask.getA()).computes || work_.lookup(mask.getB()).computes;
  }
  work.instructions = std::min(work.instructions, most_instructions);
  work.loads = std::min(work.loads, most_loads);
  return work;
}

bool RecomputationModel::should_cut_a_chain(mlir::Operation* op, const Element* element) const {
  const Work work = work_.lookup(op->getResult(0));
  const Scope& scope = *element->scope;
  return work.chain >= least_chain_before_a_cut && element->chain >= least_chain_after_a_cut &&
         std::max(work.instructions, scope.nest->size) <= max_size_beside_a_cut &&
         llvm::isa<ir::Elementwise>(op) && is_place_to_store(op) &&
         scope.runs >= least_runs_for_a_cut &&
         most_stored_growth * scope.runs >= estimated_count(op->getResult(0));
}

llvm::StringRef RecomputationModel::obstacle(mlir::Operation* op, const Element* element) const {
  const mlir::Value tensor = op->getResult(0);
  const Work work = work_.lookup(tensor);
  const Scope& scope = *element->scope;
  std::int64_t index_size = 0;
  for (const ir::IndexExpr& e : element->at) index_size += e.size();
  if (index_size > max_index_size) return "its users' index maps are too complex to extend";

  if (is_transposed_in_a_part(op, element)) return "its rows would be cut into parts";
  if (is_reshaped_across(op, element)) return "a reshape cuts across its axes";
  if (has_rows_chosen_by_data(op, element)) return "its rows would be gathered from columns";
  if (policy_.register_bytes > 0 && is_reread_sparsely(op, element))
    return "it would be shuffled each time that it is read";
  // A gather between two transposes may well follow memory.
  if (((is_uneven(op) && !(llvm::isa<ir::GatherOp>(op) && work.is_permuted)) ||
       has_parts_in_lanes(op, element) ||
       ((work.skips || (work.computes && work.loads >= least_loads_to_transpose_once)) &&
        !work.is_permuted)) &&
      is_transposed(op, element))
    return "its user transposes it";

  if (const std::int64_t bytes = policy_.register_bytes;
      bytes > 0 && !work.is_in_panels && !work.is_permuted &&
      (runs_in_ragged_rows(op, element, bytes) || brings_ragged_rows(op, element, bytes)))
    return "its rows would leave lanes of a costly function spare";

  if (policy_.register_bytes > 0 && should_cut_a_chain(op, element))
    return "a long chain of arithmetic waits for it";

  if (work.computes && scope.nest->size > max_stage_size) return "its user's loop is full";

  auto reduce = llvm::dyn_cast<ir::ReduceOp>(op);
  if (!reduce) return "";
  if (scope.nest->updates) return "an update reads it";
  if (!is_unrolled(reduce) && is_read_in_short_runs(reduce, element))
    return "it is read in short runs";
  if (policy_.register_bytes > 0 && has_gathered_columns(reduce, element))
    return "its columns would be gathered for each term";
  if (reduce.getWays() > 1 && scope.nest->ways && scope.nest->ways != reduce.getWays())
    return "its user's other sums are spread over another number of ways";
  if (const auto own = goes_down_columns(reduce), others = scope.nest->goes_down_columns;
      policy_.register_bytes > 0 && !scope.is_nested && own && others && own != others)
    return "its user's other reductions run across its terms";
  const double terms = estimated_count(reduce.getSource()) / estimated_count(tensor);
  if (scope.copies * copies_in_a_fold(terms) > most_unrolled_copies)
    return "its user's folds are too many to unroll";
  if (scope.lanes_for_each > 1 && !is_unrolled(reduce) &&
      most_stored_growth * scope.runs >= estimated_count(tensor))
    return "it fills only a few of its user's lanes";
  if (scope.is_nested && terms > static_cast<double>(policy_.longest_nested_fold))
    return "it is too long to nest in its user's loop";
  if (policy_.register_bytes > 0 && scope.is_nested &&
      (reduce.getWays() > 1 || goes_down_columns(reduce) == false))
    return "its terms would take the lanes from all of its user";
  if (policy_.register_bytes > 0 && loses_its_columns(reduce, element, policy_.register_bytes))
    return "its user's loop would cut its rows short";
  if (policy_.register_bytes > 0 && terms > 1 && has_transposed_terms(reduce, element))
    return "each of its terms would be transposed";
  if (scope.nest->positions < policy_.least_parallel_positions &&
      scope.runs > scope.nest->positions &&
      scope.runs * work.instructions > policy_.work_worth_threads) {
    return "its user has too few elements to share among threads";
  }
  return "";
}

std::string RecomputationModel::reason_to_store(mlir::Operation* op,
                                                llvm::ArrayRef<Element*> demands) const {
  if (const auto why = op->getAttrOfType<mlir::StringAttr>(barrier_attribute)) return why.str();
  if (op->hasAttr(innermost_attribute)) return "a gather runs across its planes";
  if (llvm::isa<ir::ContractOp>(op)) return "it is a contraction";
  if (op->hasTrait<ir::InOrder>()) return "its elements are computed in order";
  if (op->getNumOperands() == 0 || demands.empty()) return "";
  if (is_packed(op->getResult(0))) return "a contraction reads it";

  const mlir::Value tensor = op->getResult(0);
  const Work work = work_.lookup(tensor);
  double evaluations = 0;
  double sparse_loading = 0;
  double user_runs = 0;
  for (const Element* element : demands) {
    if (const llvm::StringRef why = obstacle(op, element); !why.empty()) return why.str();
    const Scope& scope = *element->scope;
    // What does not vary in the innermost loop is hoisted out of it, unless it is a loop itself.
    // On a CPU it is then scalar code, which takes as long as a whole vector.
    const bool has_own_lanes = scope.is_plane && policy_.register_bytes > 0;
    double runs =
        scope.runs * (has_own_lanes ? 1 : std::min(scope.lanes_for_each, shortest_vector));
    if (scope.innermost && work.depth == 0 && !varies_in_innermost_loop(element)) {
      const ir::Interval range =
          scope.nest->domain.range(ir::IndexExpr::variable(*scope.innermost));
      const double lanes = policy_.register_bytes > 0
                               ? std::clamp(estimated_count(tensor), 1.0, shortest_vector)
                               : 1;
      runs /= std::max(range.size().estimate() / lanes, 1.0);
    }
    evaluations += runs;
    // Storing leaves one sparse load, in place of all those behind the element.
    const double stride = lane_stride(element, demands.size());
    const double saved_loads = runs * std::max(work.loads - 1, 0.0);
    if (stride > longest_dense_stride) {
      sparse_loading += saved_loads * (std::min(2 * stride, policy_.gather_cost) - 1);
    } else if (stride > 1 && element->at.back().has_variables()) {
      sparse_loading += saved_loads * policy_.shuffle_cost;
    }
    user_runs = std::max(user_runs, scope.runs);
  }
  const bool is_mostly_border = policy_.register_bytes > 0 && llvm::isa<ir::DivOp>(op) &&
                                varies_along_rows(tensor) &&
                                estimated_count(tensor) <= most_elements_near_borders;
  const bool disappears =
      !work.reads_memory && !work.rounds && !is_mostly_border && work.instructions < vanishing_size;
  if (!work.computes || disappears || !is_place_to_store(op)) return "";

  const double recomputing = (evaluations - estimated_count(tensor)) * work.instructions;
  const bool leaves_the_cache =
      estimated_count(tensor) > most_cached_elements && llvm::any_of(demands, is_in_any_row);
  const double storing =
      (estimated_count(tensor) * (leaves_the_cache ? policy_.buffer_cost : policy_.store_cost)) +
      (evaluations * policy_.reload_cost) + (user_runs * policy_.negligible_cost) +
      policy_.stage_cost;
  if (recomputing > storing) {
    return llvm::formatv("recomputing would cost {0:f1}x", evaluations / estimated_count(tensor));
  }
  if (recomputing + sparse_loading > storing) return "its operands would be loaded from far apart";
  if (policy_.register_bytes > 0 && is_shared_among_taps(op, demands))
    return "a costly function runs best through whole rows";
  const double copy_size = std::min(work.instructions, max_duplicated_size / 2);
  if (static_cast<double>(demands.size() - 1) * copy_size > max_duplicated_size) {
    return llvm::formatv("recomputing would take {0} copies of its code", demands.size());
  }
  return "";
}

}  // namespace braze::passes
