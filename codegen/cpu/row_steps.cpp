#include "codegen/cpu/row_steps.h"

namespace braze::codegen::cpu {
namespace {

constexpr std::int64_t most_unrolled_terms = 9;
/// This bounds the code, since each row has a copy of the epilogue.
constexpr std::int64_t most_rows_in_a_run = 14;
/// Each row of an argument has the address of its results in a general register. With few terms,
/// spilling those costs more than further rows save.
constexpr double few_terms = 32;
constexpr std::int64_t most_rows_of_few_terms = 8;

// A nominal core starts two multiply-adds and two loads in each cycle.
constexpr double cycles_per_operation = 0.5;
constexpr double cycles_of_latency = 4;
constexpr std::int64_t sums_in_flight = 8;
/// The units are never both busy in every cycle, so the less busy kind adds this share of its time.
constexpr double interference = 0.1;
/// Starting and ending the loops of a step, and finding each of its rows.
constexpr double cycles_per_step = 16;
constexpr double cycles_per_scattered_row = 4;
constexpr double cycles_per_row_in_a_run = 1;

class Pricer {
 public:
  Pricer(const Target& target, ir::Contraction contraction, const TileRows& rows, double terms)
      : rows_(rows),
        available_(target.registers),
        terms_(terms),
        is_argument_(contraction.a.getSource().getDefiningOp<ir::InputOp>()),
        registers_(registers_in_panel(target, contraction)) {
    const auto lane = ir::IndexExpr::variable(contraction.fold.getFirst() - 1);
    if (llvm::any_of(contraction.a.getAt(), [&](auto& at) { return !at.coefficient(lane).is(0); }))
      loads_in_a_row_ = registers_;
    const std::optional<std::size_t> unrolled = unrolled_axis(contraction.fold.getShape());
    for (const ir::IndexExpr& at : contraction.a.getAt()) {
      if (!rows.axis || !unrolled) break;
      const auto tap = ir::IndexExpr::variable(contraction.fold.getFirst() + *unrolled);
      const std::int64_t taps = contraction.fold.getShape()[*unrolled].fixed();
      const auto stride = at.coefficient(ir::IndexExpr::variable(*rows.axis)).as_constant();
      if (at.coefficient(tap).is(1) && stride > 0 && stride < taps) {
        taps_ = taps;
        stride_ = *stride;
      }
    }
  }

  RowSteps best() const {
    const std::int64_t scattered =
        registers_ == 1 && rows_.axis ? sums_in_flight : most_scattered_rows;
    RowSteps best = priced(evenly(rows_.count, std::min(scattered, fitting(0))), false);
    if (rows_.run == 0) return best;
    // What a row loaded for one tap stays in a register until its neighbour has used it.
    const std::int64_t held = taps_ > 1 ? loads_in_a_row_ * stride_ : 0;
    const bool is_brief = is_argument_ && registers_ > 1 && terms_ <= few_terms;
    const std::int64_t most = is_brief ? most_rows_of_few_terms : most_rows_in_a_run;
    const RowSteps in_runs = priced(evenly(rows_.run, std::min(most, fitting(held))), true);
    return in_runs.cycles < best.cycles ? in_runs : best;
  }

 private:
  /// The rows whose sums fit beside one term's operands, if each row holds `held` more registers.
  std::int64_t fitting(std::int64_t held) const {
    // Beside a wide panel, LLVM loads the next row's element early, and would spill a sum for it.
    const std::int64_t operands = registers_ + (registers_ > 2 ? 2 : 1);
    return std::max<std::int64_t>((available_ - operands) / (registers_ + held), held == 0 ? 2 : 1);
  }

  /// The fewest rows at once that cover `count` in the fewest steps.
  static std::int64_t evenly(std::int64_t count, std::int64_t most) {
    return llvm::divideCeilSigned(count, llvm::divideCeilSigned(count, most));
  }

  RowSteps priced(std::int64_t rows, bool in_runs) const {
    const auto count = static_cast<double>(rows);
    const auto registers = static_cast<double>(registers_);
    const double distinct =
        in_runs ? static_cast<double>(((rows - 1) * stride_) + taps_) / static_cast<double>(taps_)
                : count;
    const double loads =
        (distinct * static_cast<double>(loads_in_a_row_)) + (registers * (rows_.axis ? 1 : count));
    const auto [idler, busier] = std::minmax({loads, count * registers});
    const double term =
        std::max((busier + (interference * idler)) * cycles_per_operation, cycles_of_latency);
    const double step =
        (terms_ * term) + cycles_per_step +
        (count * (registers + (in_runs ? cycles_per_row_in_a_run : cycles_per_scattered_row)));
    const std::int64_t steps =
        in_runs ? rows_.count / rows_.run * llvm::divideCeilSigned(rows_.run, rows)
                : llvm::divideCeilSigned(rows_.count, rows);
    return {rows, in_runs, static_cast<double>(steps) * step};
  }

  TileRows rows_;
  std::int64_t available_;
  double terms_;
  bool is_argument_;
  /// The registers in a panel.
  std::int64_t registers_;
  /// Of each term. Unless each lane has an element of its own, the registers share one.
  std::int64_t loads_in_a_row_ = 1;
  /// The length and the stride of the windows that neighbouring rows read, if those overlap.
  std::int64_t taps_ = 1;
  std::int64_t stride_ = 1;
};

}  // namespace

std::optional<std::size_t> unrolled_axis(ir::Sizes summed) {
  while (!summed.empty() && summed.back().is(1)) summed = summed.drop_back();
  if (summed.empty() || !summed.back().is_constant() || summed.back() > most_unrolled_terms)
    return std::nullopt;
  return summed.size() - 1;
}

std::int64_t registers_in_panel(const Target& target, ir::Contraction contraction) {
  const ir::Size lanes = contraction.fold->getParentOfType<ir::StageOp>().getShape().back();
  return llvm::divideCeilSigned(lanes.fixed() * ir::element_bytes(contraction.fold.getType(0)),
                                target.register_bytes);
}

RowSteps plan_row_steps(const Target& target, ir::Contraction contraction, const TileRows& rows,
                        double terms) {
  return Pricer(target, contraction, rows, terms).best();
}

}  // namespace braze::codegen::cpu
