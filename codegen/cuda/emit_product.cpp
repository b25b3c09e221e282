#include "codegen/cuda/emit_product.h"

#include <mlir/Dialect/LLVMIR/NVVMDialect.h>

#include "codegen/cuda/part_sums.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace LLVM = mlir::LLVM;
namespace NVVM = mlir::NVVM;
using Side = ProductPlan::Side;

/// The lines of a slot that the block's threads fill at once.
constexpr std::int64_t lines_at_once = product_threads / chunks_in_a_step;

class ProductEmitter {
 public:
  ProductEmitter(const StageContext& context, const Chip& chip, ir::StageOp stage,
                 const ir::Accesses& accesses, Iteration iteration, ir::Coordinates origin)
      : builder_(context.builder),
        frame_(context.frame),
        accesses_(accesses),
        block_(context.block),
        chip_(chip),
        stage_(stage),
        contraction_(*ir::Contraction::of(stage)),
        plan_(contraction_, *stage.getTile(), chip),
        origin_(std::move(origin)),
        in_tile_(std::move(iteration)),
        thread_(in_tile_.add_symbol({0, product_threads - 1}, block_.thread_id())),
        sums_(PartSums::make(builder_, plan_, contraction_, chip, thread_)) {}

  void emit() {
    // A box that is wholly outside its tensor has no position to stand in for the missing ones.
    ir::Coordinates overlaps;
    for (const auto [start, size, extent] :
         llvm::zip_equal(origin_, *stage_.getTile(), stage_.getShape()))
      overlaps.append({start + (size - 1), IndexExpr(extent - 1) - start});
    builder_.when(in_tile_.emit_condition(builder_, overlaps), [&] {
      if (plan_.parts().is(1)) return emit_part(in_tile_, 0);
      count_to(plan_.parts(), in_tile_, {},
               [&](const Iteration& inside, const IndexExpr& part, const Values& none) {
                 emit_part(inside, part);
                 return none;
               });
    });
  }

 private:
  /// A position along some axes. One that does not exist is replaced by one that does.
  struct Place {
    void enter(Iteration& iteration) const {
      for (const auto [axis, coordinate] : coordinates) iteration.bind(axis, coordinate);
    }

    llvm::SmallVector<std::pair<unsigned, Value>, 4> coordinates;
    Value exists;
  };

  /// A line of a slot, of which this thread copies one chunk in each step.
  struct Line {
    ir::LoadOp source;
    Place place;
    IndexExpr number;
    /// Null, unless there are more threads than chunks.
    Value is_mine;
  };

  /// A chunk on its way through registers.
  struct Held {
    Value address;
    Value terms;
    Value is_mine;
  };

  using Body = llvm::function_ref<Values(const Iteration&, const IndexExpr&, const Values&)>;
  Values count_to(const ir::Size& count, const Iteration& outside, const Values& carried,
                  Body body) {
    const Value end = outside.emit(builder_, IndexExpr(count));
    return builder_.loop(
        builder_.zero(end.getType()), end, carried, [&](Value index, const Values& so_far) {
          Iteration inside = outside;
          const IndexExpr symbol =
              inside.add_symbol({0, count.is_constant() ? count - 1 : count}, index);
          return body(inside, symbol, so_far);
        });
  }

  Place place_of(const Iteration& iteration, const Side& side, const IndexExpr& number) {
    const ir::Domain& domain = iteration.domain();
    const auto sizes =
        llvm::map_to_vector(side.axes, [&](unsigned axis) { return (*stage_.getTile())[axis]; });
    const ir::Coordinates offsets =
        ir::delinearize(domain.simplify(min(number, IndexExpr(side.count - 1))), sizes);
    Place place;
    ir::Coordinates margins = {IndexExpr(side.count - 1) - number};
    for (const auto [axis, offset] : llvm::zip_equal(side.axes, offsets)) {
      const IndexExpr at = domain.simplify(origin_[axis] + offset);
      const ir::Size last = stage_.getShape()[axis] - 1;
      margins.append({at, IndexExpr(last) - at});
      place.coordinates.emplace_back(
          axis, iteration.emit(builder_, domain.simplify(ir::clamp(at, 0, last))));
    }
    place.exists = iteration.emit_condition(builder_, margins);
    return place;
  }

  void emit_part(Iteration iteration, const IndexExpr& part) {
    const ir::Coordinates where =
        ir::delinearize(part, {plan_.batch.count, ceil_div(plan_.rows.count, plan_.height),
                               ceil_div(plan_.columns.count, plan_.width)});
    const Place sample = place_of(iteration, plan_.batch, where[0]);
    sample.enter(iteration);
    const IndexExpr first_row = where[1] * plan_.height;
    const IndexExpr first_column = where[2] * plan_.width;

    llvm::SmallVector<Line> lines;
    add_lines(lines, iteration, contraction_.a, plan_.rows, first_row, 0, plan_.height);
    add_lines(lines, iteration, contraction_.b, plan_.columns, first_column, plan_.height,
              plan_.width);
    const Value staging = block_.borrow(plan_.staging_bytes(), /*repeats=*/!plan_.parts().is(1));
    const Values sums = emit_steps(iteration, staging, lines);

    const auto columns = llvm::map_to_vector<8>(sums_->columns, [&](const IndexExpr& column) {
      return place_of(iteration, plan_.columns, first_column + column);
    });
    const Memory& result = frame_.memory_of(stage_.getResult());
    const IndexExpr& offset = accesses_.value_of(stage_.getBody()->getTerminator());
    const Value* next = sums.begin();
    for (const IndexExpr& own_row : sums_->rows) {
      const Place row = place_of(iteration, plan_.rows, first_row + own_row);
      row.enter(iteration);
      for (const Place& column : columns) {
        column.enter(iteration);
        const Value exists = builder_.both(builder_.both(sample.exists, row.exists), column.exists);
        emit_store(builder_, iteration, result, offset, exists, *next++);
      }
    }
  }

  void add_lines(llvm::SmallVectorImpl<Line>& lines, const Iteration& iteration, ir::LoadOp source,
                 const Side& side, const IndexExpr& first, std::int64_t first_line,
                 std::int64_t count) {
    for (std::int64_t done = 0; done < count; done += lines_at_once) {
      const IndexExpr own = floor_div(thread_, chunks_in_a_step) + done;
      lines.push_back({source, place_of(iteration, side, first + own), own + first_line,
                       iteration.emit_condition(builder_, IndexExpr(count - 1) - own)});
    }
  }

  /// In each step, the barrier publishes that step's slot, and frees the slot of the step before.
  Values emit_steps(const Iteration& iteration, Value staging, llvm::ArrayRef<Line> lines) {
    const std::int64_t ahead = plan_.slots - 1;
    const auto slot_of = [&](const Iteration& at, const IndexExpr& step) {
      const Value offset = at.emit(builder_, mod(step, plan_.slots) * plan_.slot_bytes());
      return Slot{
          LLVM::GEPOp::create(builder_, staging.getType(), builder_.getI8Type(), staging, offset)};
    };
    for (const std::int64_t step : llvm::seq(ahead))
      finish_copies(start_copies(iteration, step, slot_of(iteration, step), lines));

    const Values zeros(
        sums_->rows.size() * sums_->columns.size(),
        builder_.zero(register_type(contraction_.fold.getType(0), builder_.getContext())));
    const Values sums =
        count_to(ceil_div(plan_.chunks, chunks_in_a_step), iteration, zeros,
                 [&](const Iteration& inside, const IndexExpr& step, const Values& so_far) {
                   await_copies(ahead - 1);
                   NVVM::Barrier0Op::create(builder_);
                   const auto held =
                       start_copies(inside, step + ahead, slot_of(inside, step + ahead), lines);
                   const Values next = sums_->add_step(inside, slot_of(inside, step), so_far);
                   finish_copies(held);
                   return next;
                 });
    await_copies(0);
    return sums;
  }

  /// Chunks past the end of the sum become zeros.
  llvm::SmallVector<Held> start_copies(Iteration iteration, const IndexExpr& step, const Slot& slot,
                                       llvm::ArrayRef<Line> lines) {
    const IndexExpr in_step = mod(thread_, chunks_in_a_step);
    const IndexExpr chunk = (step * chunks_in_a_step) + in_step;
    const Value exists = iteration.emit_condition(builder_, IndexExpr(plan_.chunks - 1) - chunk);
    const auto targets = llvm::map_to_vector(lines, [&](const Line& line) {
      return slot.address_of(builder_, iteration, line.number, in_step);
    });
    enter_chunk(iteration, iteration.domain().simplify(min(chunk, IndexExpr(plan_.chunks - 1))));

    llvm::SmallVector<Held> held;
    for (const auto [line, target] : llvm::zip_equal(lines, targets)) {
      line.place.enter(iteration);
      ir::LoadOp source = line.source;
      const Memory& memory = frame_.memory_of(source.getSource());
      const IndexExpr& offset = accesses_.value_of(source);
      if (const Value address = chip_.has_async_copies()
                                    ? global_vector_address(builder_, iteration, memory, offset)
                                    : nullptr) {
        const Value bytes = builder_.select(exists, builder_.integer(abi::vector_bytes, 32),
                                            builder_.integer(0, 32));
        builder_.when(line.is_mine, [&, to = target] {
          NVVM::CpAsyncOp::create(builder_, to, address, abi::vector_bytes,
                                  NVVM::LoadCacheModifierKind::CG, bytes);
          builder_.tag("async_copy");
        });
        continue;
      }
      const Value terms = builder_.spread(emit_load(builder_, iteration, memory, offset, nullptr),
                                          plan_.chunk_terms);
      held.push_back(
          {target, builder_.select(exists, terms, builder_.zero(terms.getType())), line.is_mine});
    }
    if (chip_.has_async_copies()) NVVM::CpAsyncCommitGroupOp::create(builder_);
    return held;
  }

  void finish_copies(llvm::ArrayRef<Held> held) {
    for (const Held& chunk : held)
      builder_.when(chunk.is_mine, [&] {
        LLVM::StoreOp::create(builder_, chunk.terms, chunk.address, abi::vector_bytes);
      });
  }

  /// Waits until this thread's copies have arrived, but for those of its `latest` steps.
  void await_copies(std::int64_t latest) {
    if (chip_.has_async_copies()) NVVM::CpAsyncWaitGroupOp::create(builder_, latest);
  }

  /// Makes the terms of a chunk the lanes of `iteration`.
  void enter_chunk(Iteration& iteration, const IndexExpr& chunk) {
    Runs runs;
    ir::Extents sizes(contraction_.fold.getShape());
    for (const auto [variable, extent] :
         llvm::zip_equal(ir::variables_of(contraction_.fold), sizes))
      runs.push_back({.variables = {variable}, .extent = extent});
    sizes.back() = floor_div(sizes.back(), plan_.chunk_terms);
    const auto coordinates =
        llvm::map_to_vector(ir::delinearize(chunk, sizes), [&](const IndexExpr& at) {
          return iteration.emit(builder_, iteration.domain().simplify(at));
        });
    enter_item(iteration, runs, plan_.chunk_terms, coordinates);
  }

  LaneBuilder& builder_;
  KernelFrame& frame_;
  const ir::Accesses& accesses_;
  Block& block_;
  const Chip& chip_;
  ir::StageOp stage_;
  ir::Contraction contraction_;
  const ProductPlan plan_;
  const ir::Coordinates origin_;
  Iteration in_tile_;
  const IndexExpr thread_;
  std::unique_ptr<PartSums> sums_;
};

}  // namespace

void emit_product(const StageContext& context, const Chip& chip, ir::StageOp stage,
                  const ir::Accesses& accesses, const Iteration& iteration,
                  const ir::Coordinates& origin) {
  ProductEmitter(context, chip, stage, accesses, iteration, origin).emit();
}

}  // namespace braze::codegen::cuda
