#include "codegen/cpu/register_tile.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/cpu/packed_products.h"
#include "codegen/math/cast.h"

namespace braze::codegen::cpu {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

/// With more registers of sums than this, LLVM spills if a step of a loop has several terms.
constexpr std::int64_t most_unrolled_sums = 16;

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
      summed_(contraction.fold.getShape()),
      term_(summed_.size()) {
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
  const Read wide{{builder_.past(panel, stored, before), stored},
                  (term * lanes_.extent) + IndexExpr::variable(lanes_.variable),
                  element_};
  Row row{.iteration = with_lanes(place), .b = read_of(contraction_.b, place)};
  over_block(row, block, {}, [&](const Values& none) {
    emit_store(builder_, row.iteration, wide.start, at_term(wide.offset), nullptr,
               load(row, row.b));
    return none;
  });
  widened_ = wide;
}

/// Weights lie one panel after another. A wrong address is harmless.
void RegisterTiles::prefetch_next_panel(const Iteration& place, const TermBlock* block, Value tiles,
                                        std::int64_t usual) {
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
  const Value distance = arith::MulIOp::create(builder_, next, builder_.integer(term_bytes));
  LLVM::StoreOp::create(builder_, builder_.bytes_past(panel.address, distance), cursor_);
  terms_in_a_step_ = builder_.target().registers > most_unrolled_sums ? 1 : 2;
  lines_in_a_step_ = llvm::PowerOf2Ceil(
      llvm::divideCeilSigned(terms_in_a_step_ * term_bytes, usual * cache_line_bytes));
  cursor_step_ =
      arith::DivUIOp::create(builder_, builder_.integer(terms_in_a_step_ * term_bytes),
                             arith::MaxSIOp::create(builder_, tiles, builder_.integer(1)));
}

Values RegisterTiles::sums(llvm::ArrayRef<Iteration> places, const TermBlock* block,
                           std::int64_t stride) {
  llvm::SmallVector<Row, 0> rows;
  for (const Iteration& place : places) {
    if (stride != 0 && !rows.empty()) {
      rows.push_back(Row(rows.back()));
      rows.back().a.offset = rows.back().a.offset + stride;
    } else {
      rows.push_back({with_lanes(place), read_of(contraction_.a, place),
                      widened_ ? *widened_ : read_of(contraction_.b, place)});
    }
  }
  // A run may be read past the end of its tensor, but not past the end of the scratch.
  if (stride > 0 && ir::is_scratch(contraction_.a.getSource()))
    scratch_.take(std::ssize(rows) * stride * ir::element_bytes(rows[0].a.type));
  const auto sum_of = [&](const TermBlock* terms) {
    return over_block(rows, terms, filled(rows.size(), 0.0),
                      [&](Values sums) { return add_term(rows, std::move(sums)); });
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
    memory.address = builder_.past(memory.address, memory.element, iteration.emit(builder_, part));
  return {memory, offset - start, load.getType()};
}

IndexExpr RegisterTiles::at_term(IndexExpr offset) {
  for (const auto [variable, e] : llvm::zip_equal(ir::variables_of(contraction_.fold), term_))
    offset = offset.substitute(variable, e);
  return offset;
}

Value RegisterTiles::load(const Row& row, const Read& read) {
  const Value value = emit_load(builder_, row.iteration, read.start, at_term(read.offset), nullptr);
  const math::Lanes lanes({&builder_, builder_.target().arithmetic},
                          builder_.spread(value, lanes_.extent), read.type);
  return cast(lanes, element_).value();
}

void RegisterTiles::bind(Rows rows, std::size_t axis, Value index) {
  const unsigned variable = contraction_.fold.getFirst() + axis;
  term_[axis] = IndexExpr::variable(variable);
  for (Row& row : rows) row.iteration.bind(variable, index);
}

Values RegisterTiles::over_block(Rows rows, const TermBlock* block, const Values& sums,
                                 AddTerm add_one) {
  if (block == nullptr) return over_axes(rows, 0, sums, add_one);
  for (const auto [axis, index] : llvm::enumerate(block->outer)) bind(rows, axis, index);
  return over_range(rows, blocked_, block->first, block->last, sums, add_one);
}

Values RegisterTiles::over_axes(Rows rows, std::size_t axis, Values sums, AddTerm add_one) {
  if (axis == summed_.size()) return add_one(sums);
  // Only windows gain enough from straight-line code to risk the spills of a full tile.
  const auto is_window = [&](const IndexExpr& at) {
    const unsigned variable = contraction_.fold.getFirst() + axis;
    return at.depends_on(variable) && at != IndexExpr::variable(variable);
  };
  const std::int64_t most = llvm::any_of(contraction_.a.getAt(), is_window)
                                ? most_unrolled_sums
                                : builder_.target().registers / 2;
  const bool is_large =
      std::ssize(rows) * registers_in_panel(builder_.target(), contraction_) > most;
  if (!summed_[axis].is(1) && (axis != unrolled_axis(summed_) || is_large))
    return over_range(rows, axis, builder_.integer(0), builder_.size(summed_[axis]), sums, add_one);
  for (const std::int64_t index : llvm::seq(summed_[axis].fixed())) {
    term_[axis] = index;
    sums = over_axes(rows, axis + 1, sums, add_one);
  }
  return sums;
}

Values RegisterTiles::over_range(Rows rows, std::size_t axis, Value first, Value last,
                                 const Values& sums, AddTerm add_one) {
  const bool prefetches =
      cursor_ && axis + 1 == summed_.size() && always_divides(terms_in_a_step_, summed_[axis]);
  const auto step = [&](Value index, Values so_far) {
    bind(rows, axis, index);
    // A loop that widens a panel reads no rows.
    if (row_stride_ != 0 && rows.front().a.type && axis + 1 == summed_.size())
      prefetch_rows(rows, index, prefetches ? terms_in_a_step_ : 1);
    if (!prefetches) return over_axes(rows, axis + 1, so_far, add_one);
    const Value address = LLVM::LoadOp::create(builder_, cursor_.getType(), cursor_);
    for (const std::int64_t line : llvm::seq(lines_in_a_step_))
      builder_.prefetch(builder_.bytes_past(address, builder_.integer(line * cache_line_bytes)));
    LLVM::StoreOp::create(builder_, builder_.bytes_past(address, cursor_step_), cursor_);
    for (std::int64_t done = 0; done < terms_in_a_step_; ++done) {
      so_far = add_one(so_far);
      term_[axis] = term_[axis] + 1;
    }
    return so_far;
  };
  return builder_.loop(first, last, sums, step,
                       builder_.integer(prefetches ? terms_in_a_step_ : 1));
}

/// A line of a row lasts for many steps of `terms` terms, so the rows take turns.
void RegisterTiles::prefetch_rows(Rows rows, Value term, std::int64_t terms) {
  // The rows of a run may be in descending order.
  const bool descends =
      (rows.back().a.offset - rows.front().a.offset).as_constant().value_or(0) < 0;
  const auto& [start, offset, type] = (descends ? rows.back() : rows.front()).a;
  const std::int64_t count = std::ssize(rows);
  const std::int64_t turns = cache_line_bytes / ir::element_bytes(type) / terms;
  const std::int64_t each = llvm::divideCeilSigned(count, turns);
  Iteration iteration = rows.front().iteration;
  const IndexExpr turn =
      mod(floor_div(iteration.add_symbol({0, summed_.back() - 1}, term), terms), turns);
  const IndexExpr first =
      at_term(offset) + ((min(turn * each, count - each) + count) * row_stride_);
  const Value address = builder_.past(start.address, start.element,
                                      builder_.resize(iteration.emit(builder_, first), 64));
  for (const std::int64_t row : llvm::seq(each))
    builder_.prefetch(builder_.past(address, start.element, builder_.integer(row * row_stride_)));
}

Values RegisterTiles::add_term(Rows rows, Values sums) {
  Value b;
  for (auto [row, sum] : llvm::zip_equal(rows, sums)) {
    if (!b || !shares_) b = load(row, row.b);
    const math::Lanes a({&builder_, builder_.target().arithmetic}, load(row, row.a), element_);
    sum = contraction_.packed > 1
              ? add_packed_products(builder_, contraction_, a, a.with(b), a.with(sum))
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
                           : builder_.integer(0, element_.getIntOrFloatBitWidth());
  return Values(rows, builder_.spread(scalar, lanes_.extent));
}

}  // namespace braze::codegen::cpu
