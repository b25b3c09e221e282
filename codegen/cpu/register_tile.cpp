#include "codegen/cpu/register_tile.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/math/cast.h"
#include "codegen/math/exact.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

/// A loop that prefetches takes this many terms in each step, if that divides it.
constexpr std::int64_t terms_for_each_prefetch = 2;

/// LLVM does not reliably find x86's instruction for this by itself.
Value dot_pairs(VectorBuilder& builder, const math::Lanes& a, const math::Lanes& b) {
  const std::int64_t width = width_of(a.value());
  const std::int64_t lanes = std::min(builder.target().pair_lanes, width);
  if (lanes < 4) return math::dot_pairs(a, b).value();
  const char* const name = lanes == 4   ? "llvm.x86.sse2.pmadd.wd"
                           : lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                        : "llvm.x86.avx512.pmaddw.d.512";
  Values parts;
  for (std::int64_t first = 0; first < width; first += lanes) {
    const auto halves = [&](const math::Lanes& x) -> Value {
      return LLVM::BitcastOp::create(builder,
                                     mlir::VectorType::get(2 * lanes, builder.getI16Type()),
                                     builder.slice(x.value(), first, lanes));
    };
    const Values operands = {halves(a), halves(b)};
    parts.push_back(
        LLVM::CallIntrinsicOp::create(builder, mlir::VectorType::get(lanes, builder.getI32Type()),
                                      builder.getStringAttr(name), operands)
            .getResult(0));
  }
  return builder.concatenate(parts, width);
}

}  // namespace

RegisterTiles::RegisterTiles(const StageContext& context, ir::Contraction contraction,
                             const ir::Accesses& accesses, Loop lanes, bool shares)
    : builder_(context.builder),
      frame_(context.frame),
      scratch_(context.scratch),
      contraction_(contraction),
      accesses_(accesses),
      lanes_(std::move(lanes)),
      shares_(shares),
      element_(contraction.fold.getType(0)),
      summed_(contraction.fold.getShape()) {
  while (blocked_ + 1 < summed_.size() &&
         ir::element_count(summed_.drop_front(blocked_ + 1)) > terms_in_a_block)
    ++blocked_;
}

Iteration RegisterTiles::with_lanes(Iteration row) const {
  const std::int64_t register_lanes =
      builder_.target().register_bytes / ir::element_bytes(element_);
  if (lanes_.extent > 1) {
    row.vectorize(lanes_.variable, 0, lanes_.extent, {}, register_lanes);
  } else {
    row.replace(lanes_.variable, 0);
  }
  return row;
}

Values RegisterTiles::for_each_block(
    const Values& carried, llvm::function_ref<Values(const TermBlock&, const Values&)> body) {
  TermBlock block;
  const auto nest = [&](const auto& self, const Values& outside) -> Values {
    const std::size_t axis = block.outer.size();
    const Value end = builder_.size(summed_[axis]);
    if (axis < blocked_) {
      return builder_.loop(builder_.integer(0), end, outside,
                           [&](Value index, const Values& so_far) {
                             block.outer.push_back(index);
                             return self(self, so_far);
                           });
    }
    const Value length = builder_.size(
        floor_div(ir::Size(terms_in_a_block), ir::element_count(summed_.drop_front(axis + 1))));
    const auto step = [&](Value first, const Values& so_far) {
      block.first = first;
      block.last =
          arith::MinSIOp::create(builder_, arith::AddIOp::create(builder_, first, length), end);
      return body(block, so_far);
    };
    return builder_.loop(builder_.integer(0), end, outside, step, length);
  };
  return nest(nest, carried);
}

Value RegisterTiles::first_term(const TermBlock* block) {
  Value term = builder_.integer(0);
  if (block == nullptr) return term;
  for (const auto [axis, index] :
       llvm::enumerate(llvm::concat<const Value>(block->outer, llvm::ArrayRef(block->first)))) {
    const Value stride = builder_.size(ir::element_count(summed_.drop_front(axis + 1)));
    term = arith::AddIOp::create(builder_, term, arith::MulIOp::create(builder_, index, stride));
  }
  return term;
}

void RegisterTiles::widen_panel(const Iteration& place, const TermBlock* block) {
  const ir::Size terms = block != nullptr ? terms_in_a_block : ir::element_count(summed_);
  const Value panel = scratch_.take(terms * lanes_.extent * ir::element_bytes(element_));
  const Value before =
      arith::MulIOp::create(builder_, first_term(block), builder_.integer(-lanes_.extent));
  const IndexExpr term = ir::linearize(
      ir::identity_coordinates(summed_.size(), contraction_.fold.getFirst()), summed_);
  const mlir::Type stored = register_type(element_, builder_.getContext());
  const Read wide{{past(panel, stored, before), stored},
                  (term * lanes_.extent) + IndexExpr::variable(lanes_.variable),
                  element_};
  Row row{.iteration = with_lanes(place), .b = read_of(contraction_.b, place)};
  over_block(row, block, {}, [&](const Values& none, std::int64_t /*ahead*/) {
    emit_store(builder_, row.iteration, wide.start, wide.offset, nullptr, load(row, row.b, 0),
               nullptr);
    return none;
  });
  widened_ = wide;
}

/// Weights lie one panel after another. A wrong address is harmless.
void RegisterTiles::prefetch_next_panel(const Iteration& place, const TermBlock* block,
                                        Value tiles) {
  const Memory panel = read_of(contraction_.b, place).start;
  {
    const mlir::OpBuilder::InsertionGuard guard(builder_);
    const Value one = builder_.integer(1);
    builder_.setInsertionPointAfterValue(one);
    cursor_ =
        LLVM::AllocaOp::create(builder_, panel.address.getType(), panel.address.getType(), one);
  }
  const std::int64_t term_bytes = lanes_.extent * ir::element_bytes(contraction_.b.getType());
  const Value next =
      arith::AddIOp::create(builder_, builder_.size(ir::element_count(summed_)), first_term(block));
  LLVM::StoreOp::create(builder_,
                        past(panel.address, builder_.getI8Type(),
                             arith::MulIOp::create(builder_, next, builder_.integer(term_bytes))),
                        cursor_);
  cursor_step_ =
      arith::DivUIOp::create(builder_, builder_.integer(terms_for_each_prefetch * term_bytes),
                             arith::MaxSIOp::create(builder_, tiles, builder_.integer(1)));
}

Values RegisterTiles::sums(llvm::ArrayRef<Iteration> places, const TermBlock* block) {
  auto rows = llvm::map_to_vector<8>(places, [&](const Iteration& place) {
    return Row{with_lanes(place), read_of(contraction_.a, place),
               widened_ ? *widened_ : read_of(contraction_.b, place)};
  });
  const auto sum_of = [&](const TermBlock* terms) {
    return over_block(rows, terms, filled(rows.size(), 0.0), [&](Values sums, std::int64_t ahead) {
      return add_term(rows, std::move(sums), ahead);
    });
  };
  const ir::Size terms = ir::element_count(summed_);
  if (block != nullptr || (terms.is_constant() && terms <= terms_in_a_block)) return sum_of(block);
  // Adding one block to minus zero changes none of its bits.
  return for_each_block(filled(rows.size(), -0.0), [&](const TermBlock& next, Values totals) {
    for (auto [total, sum] : llvm::zip_equal(totals, sum_of(&next))) total = add(total, sum);
    return totals;
  });
}

RegisterTiles::Read RegisterTiles::read_of(ir::LoadOp load, const Iteration& iteration) {
  const IndexExpr offset = iteration.in_loops(accesses_.value_of(load));
  const IndexExpr start = iteration.uniform_part(offset);
  const IndexExpr invariant = innermost_ ? start.substitute(*innermost_, 0) : start;
  Memory memory = frame_.memory_of(load.getSource());
  for (const IndexExpr& part : {invariant, start - invariant})
    memory.address = past(memory.address, memory.element, iteration.emit(builder_, part));
  return {memory, offset - start, load.getType()};
}

Value RegisterTiles::load(const Row& row, const Read& read, std::int64_t ahead) {
  const unsigned term = contraction_.fold.getFirst() + summed_.size() - 1;
  const IndexExpr offset = read.offset.substitute(term, IndexExpr::variable(term) + ahead);
  const Value value = emit_load(builder_, row.iteration, read.start, offset, nullptr);
  const math::Lanes lanes({&builder_, builder_.target().arithmetic},
                          builder_.spread(value, lanes_.extent), read.type);
  return cast(lanes, element_).value();
}

void RegisterTiles::bind(Rows rows, std::size_t axis, Value index) const {
  ir::FoldOp fold = contraction_.fold;
  for (Row& row : rows) row.iteration.bind(fold.getFirst() + axis, index);
}

Values RegisterTiles::over_block(Rows rows, const TermBlock* block, const Values& sums,
                                 AddTerm add_one) {
  if (block == nullptr) return over_axes(rows, 0, sums, add_one);
  for (const auto [axis, index] : llvm::enumerate(block->outer)) bind(rows, axis, index);
  return over_range(rows, blocked_, block->first, block->last, sums, add_one);
}

Values RegisterTiles::over_axes(Rows rows, std::size_t axis, Values sums, AddTerm add_one) {
  if (axis == summed_.size()) return add_one(sums, 0);
  const ir::Size terms = ir::element_count(summed_.drop_front(axis));
  if (!summed_[axis].is(1) && (!terms.is_constant() || terms > most_unrolled_terms))
    return over_range(rows, axis, builder_.integer(0), builder_.size(summed_[axis]), sums, add_one);
  for (const std::int64_t index : llvm::seq(summed_[axis].fixed())) {
    bind(rows, axis, builder_.integer(index));
    sums = over_axes(rows, axis + 1, sums, add_one);
  }
  return sums;
}

Values RegisterTiles::over_range(Rows rows, std::size_t axis, Value first, Value last,
                                 const Values& sums, AddTerm add_one) {
  const bool prefetches = cursor_ && axis + 1 == summed_.size() &&
                          always_divides(terms_for_each_prefetch, summed_[axis]);
  const auto step = [&](Value index, Values so_far) {
    bind(rows, axis, index);
    if (!prefetches) return over_axes(rows, axis + 1, so_far, add_one);
    const Value address = LLVM::LoadOp::create(builder_, cursor_.getType(), cursor_);
    LLVM::Prefetch::create(builder_, address, /*rw=*/0, /*hint=*/2, /*cache=*/1);
    LLVM::StoreOp::create(builder_, past(address, builder_.getI8Type(), cursor_step_), cursor_);
    for (const std::int64_t ahead : llvm::seq(terms_for_each_prefetch))
      so_far = add_one(so_far, ahead);
    return so_far;
  };
  return builder_.loop(first, last, sums, step,
                       builder_.integer(prefetches ? terms_for_each_prefetch : 1));
}

Values RegisterTiles::add_term(Rows rows, Values sums, std::int64_t ahead) {
  Value b;
  for (auto [row, sum] : llvm::zip_equal(rows, sums)) {
    if (!b || !shares_) b = load(row, row.b, ahead);
    const math::Lanes a({&builder_, builder_.target().arithmetic}, load(row, row.a, ahead),
                        element_);
    sum = contraction_.pairs ? add(sum, dot_pairs(builder_, a, a.with(b)))
                             : fma(a, a.with(b), a.with(sum)).value();
  }
  return sums;
}

Value RegisterTiles::add(Value a, Value b) {
  const math::Lanes first({&builder_, builder_.target().arithmetic}, a, element_);
  return (first + first.with(b)).value();
}

Values RegisterTiles::filled(std::size_t rows, double number) {
  const Value scalar = element_.isFloat()
                           ? builder_.constant(mlir::FloatAttr::get(element_, number))
                           : builder_.integer(0, 32);
  return Values(rows, builder_.spread(scalar, lanes_.extent));
}

Value RegisterTiles::past(Value address, mlir::Type unit, Value count) {
  return LLVM::GEPOp::create(builder_, address.getType(), unit, address, count);
}

}  // namespace braze::codegen::cpu
