#include "codegen/body_emitter.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/TypeUtilities.h>

#include "ir/dialect/combiners.h"

namespace braze::codegen {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;

mlir::Type shaped_like(Value value, mlir::Type element) {
  return is_vector(value) ? mlir::VectorType::get(width_of(value), element) : element;
}

/// See `Memory::widened`.
mlir::IntegerType widened_type(mlir::Value loaded) {
  const auto widens = [](mlir::Operation* user) {
    auto cast = llvm::dyn_cast<ir::CastOp>(user);
    return cast && cast.getType().getIntOrFloatBitWidth() == 32;
  };
  const mlir::Type type = loaded.getType();
  return (type.isInteger(8) || type.isInteger(16)) && llvm::all_of(loaded.getUsers(), widens)
             ? llvm::cast<mlir::IntegerType>(type)
             : nullptr;
}

/// What `value` was widened from, if that is `i32`. Otherwise null.
Value narrow_source(Value value) {
  auto widening = value.getDefiningOp<arith::ExtSIOp>();
  return widening && mlir::getElementTypeOrSelf(widening.getIn()).isInteger(32) ? widening.getIn()
                                                                                : nullptr;
}

std::optional<arith::CmpIPredicate> signed_predicate(mlir::Operation* op) {
  using enum arith::CmpIPredicate;
  if (llvm::isa<ir::EqualOp>(op)) return eq;
  if (llvm::isa<ir::NotEqualOp>(op)) return ne;
  if (llvm::isa<ir::LessOp>(op)) return slt;
  if (llvm::isa<ir::LessEqualOp>(op)) return sle;
  if (llvm::isa<ir::GreaterOp>(op)) return sgt;
  if (llvm::isa<ir::GreaterEqualOp>(op)) return sge;
  return std::nullopt;
}

/// Compares positions, or other `i64` lanes that were widened, in the 32 bits that they need. Null
/// if `op` is no such comparison.
Value compare_narrowly(LaneBuilder& builder, mlir::Operation* op, llvm::ArrayRef<Value> operands) {
  const std::optional<arith::CmpIPredicate> predicate = signed_predicate(op);
  if (!predicate || !op->getOperand(0).getType().isSignlessInteger(64) ||
      llvm::none_of(operands, is_vector) ||
      llvm::any_of(operands, [](Value x) { return is_vector(x) && !narrow_source(x); }))
    return {};
  const auto compare = [&](llvm::function_ref<Value(Value)> convert) -> Value {
    std::array sides{convert(operands[0]), convert(operands[1])};
    builder.unify(sides);
    return arith::CmpIOp::create(builder, *predicate, sides[0], sides[1]);
  };
  const Value narrow =
      compare([&](Value x) { return is_vector(x) ? narrow_source(x) : builder.resize(x, 32); });
  const Value* scalar = llvm::find_if_not(operands, is_vector);
  if (scalar == operands.end()) return narrow;

  // A scalar that does not fit is on one side of every lane, as it is of zero.
  const Value fits = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::eq, builder.resize(builder.resize(*scalar, 32), 64), *scalar);
  return builder.select(fits, narrow,
                        compare([&](Value x) { return is_vector(x) ? builder.integer(0) : x; }));
}

}  // namespace

bool BodyEmitter::is_inexact(ir::FoldOp fold) {
  return fold.getCombiner() == ir::Combiner::sum && fold.getType(0).isFloat();
}

Values BodyEmitter::identity(ir::FoldOp fold, std::int64_t width) {
  return llvm::map_to_vector<2>(ir::identities_of(fold), [&](mlir::TypedAttr value) {
    return builder_.spread(builder_.constant(value), width);
  });
}

Values BodyEmitter::combine(ir::FoldOp fold, const Values& a, Values b, TermOrder order) {
  for (Value& value : b) value = builder_.spread(value, width_of(a.front()));
  return emit_combine(builder_, arithmetic_, fold.getCombiner(), fold.getResultTypes(), a, b,
                      order);
}

Values BodyEmitter::or_identity(ir::FoldOp fold, Value mask, Values terms, std::int64_t width) {
  if (!mask) return terms;
  for (auto [term, nothing] : llvm::zip_equal(terms, identity(fold, width)))
    term = builder_.select(mask, term, nothing);
  return terms;
}

Values BodyEmitter::emit_block(mlir::Block& block, Iteration iteration) {
  for (mlir::Operation& op : block.without_terminator()) {
    auto fold = llvm::dyn_cast<ir::FoldOp>(op);
    const Values results = fold ? emit_fold(fold, iteration) : Values{emit_op(&op, iteration)};
    for (const auto [scalar, code] : llvm::zip_first(op.getResults(), results))
      values_[scalar] = code;
  }
  return llvm::map_to_vector<2>(block.getTerminator()->getOperands(),
                                [&](Value scalar) { return values_.at(scalar); });
}

void BodyEmitter::emit_position(ir::StageOp stage, const Iteration& iteration) {
  mlir::Block& body = *stage.getBody();
  for (const Value element : emit_block(body, iteration)) {
    store(iteration, frame_.memory_of(stage.getResult()), accesses_.value_of(body.getTerminator()),
          nullptr, element);
  }
}

BodyEmitter::Totals BodyEmitter::in_registers(ir::FoldOp fold, std::int64_t width) {
  return {[=, this] { return identity(fold, width); },
          [=, this](const Values& a, const Values& b) { return combine(fold, a, b); }};
}

Values BodyEmitter::emit_blocked_sum(const Totals& totals, Value begin, Value end, Value block,
                                     const Values& total, LaneBuilder::Step step) {
  const auto add_block = [&](Value from, const Values& so_far) {
    const Value next = arith::AddIOp::create(builder_, from, block);
    const Value first = builder_.createOrFold<arith::MaxSIOp>(from, begin);
    const Value to = arith::MinSIOp::create(builder_, next, end);
    const Values sums = builder_.loop(first, to, totals.start(), step);
    // The loop around this one gets the tag of the whole fold.
    builder_.tag("blocked");
    return totals.join(so_far, sums);
  };
  const Value before = builder_.createOrFold<arith::RemSIOp>(begin, block);
  return builder_.loop(builder_.createOrFold<arith::SubIOp>(begin, before), end, total, add_block,
                       block);
}

Value BodyEmitter::emit_op(mlir::Operation* op, Iteration& iteration) {
  return llvm::TypeSwitch<mlir::Operation*, Value>(op)
      .Case([&](ir::ConstantOp constant) { return builder_.constant(constant.getValue()); })
      .Case([&](ir::NumberOp number) {
        return builder_.argument(number.getBits(),
                                 register_type(number.getType(), builder_.getContext()));
      })
      .Case([&](ir::LoadOp read) {
        Memory memory = frame_.memory_of(read.getSource());
        memory.widened = widened_type(read);
        return load(iteration, memory, accesses_.value_of(op), nullptr);
      })
      .Case([&](ir::StoreOp write) {
        const Value condition = iteration.emit_condition(builder_, write.getCondition());
        store(iteration, frame_.memory_of(write.getDestination()), accesses_.value_of(op),
              condition, values_.at(write.getValue()));
        return Value();
      })
      .Case([&](ir::PutOp put) { return emit_put(put, iteration); })
      .Case([&](ir::HoldsOp holds) {
        const Value condition = iteration.emit_condition(builder_, holds.getCondition());
        return condition ? condition : builder_.integer(1, 1);
      })
      .Case([&](ir::WhereOp where) {
        if (accesses_.is_absorbed(where)) return values_.at(where.getA());
        return builder_.select(values_.at(where.getCondition()), values_.at(where.getA()),
                               values_.at(where.getB()));
      })
      .Case([&](ir::IotaOp) {
        const IndexExpr value = iteration.in_lanes(accesses_.value_of(op));
        return builder_.resize(iteration.emit(builder_, value), 64);
      })
      .Case([&](ir::FetchOp fetch) { return emit_fetch(fetch, iteration); })
      .Case([&](ir::BindOp bind) { return emit_bind(bind, iteration); })
      .Case([&](ir::SwitchOp choice) { return emit_switch(choice, iteration); })
      .Case([&](ir::Elementwise elementwise) {
        if (auto cast = llvm::dyn_cast<ir::CastOp>(op)) {
          if (const Value own = emit_cast(cast)) return own;
        }
        auto operands =
            llvm::map_to_vector(op->getOperands(), [&](Value v) { return values_.at(v); });
        if (const Value mask = compare_narrowly(builder_, op, operands)) return mask;
        builder_.unify(operands);
        return emit_elementwise(builder_, arithmetic_, elementwise, operands);
      });
}

Value BodyEmitter::emit_put(ir::PutOp put, const Iteration& iteration) {
  const Memory& memory = frame_.memory_of(put.getTarget());
  const IndexExpr& offset = accesses_.value_of(put);
  Value value = values_.at(put.getValue());
  if (const std::optional<ir::Combiner> combiner = put.getCombiner()) {
    std::array terms = {load(iteration, memory, offset, nullptr), value};
    builder_.unify(terms);
    value = emit_combine(builder_, arithmetic_, *combiner, put.getValue().getType(), terms[0],
                         terms[1], TermOrder::ascending)
                .front();
  }
  store(iteration, memory, offset, values_.at(put.getValid()), value);
  return {};
}

Value BodyEmitter::emit_fetch(ir::FetchOp fetch, const Iteration& iteration) {
  const Value address = values_.at(fetch.getAddress());
  const auto pointer = mlir::LLVM::LLVMPointerType::get(builder_.getContext());
  const Memory memory{
      .address = mlir::LLVM::IntToPtrOp::create(builder_, shaped_like(address, pointer), address),
      .element = register_type(fetch.getType(), builder_.getContext())};
  Value valid = values_.at(fetch.getValid());
  // A spare lane's address is arbitrary, so it must be masked off.
  if (is_vector(address)) valid = builder_.spread(valid, width_of(address));
  return load(iteration, memory, accesses_.value_of(fetch), valid);
}

Value BodyEmitter::emit_bind(ir::BindOp bind, Iteration& iteration) {
  Value index = values_.at(bind.getValue());
  unsigned bits = 64;
  // An index that was widened is clamped in 32 bits, so a register holds twice as many.
  auto natural = index.getDefiningOp<arith::ExtUIOp>();
  if (const Value narrow = natural ? natural.getIn() : narrow_source(index);
      narrow && assume_at_most(bind.getExtent(), INT32_MAX)) {
    bits = 32;
    const mlir::Type type = shaped_like(index, builder_.getI32Type());
    index = narrow.getType() == type ? narrow : arith::ExtUIOp::create(builder_, type, narrow);
    // A table with an entry for every byte needs no check.
    if (natural && mlir::getElementTypeOrSelf(narrow).isInteger(8) &&
        bind.getExtent().as_constant() > UINT8_MAX) {
      iteration.bind(bind.getVariable(), index);
      return {};
    }
  }
  const auto constant = [&](const ir::Size& value) {
    return builder_.spread(builder_.size(value, bits), width_of(index));
  };
  if (!bind.getFault()) {
    const Value last = constant(bind.getExtent() - 1);
    const Value raised = natural ? index : arith::MaxSIOp::create(builder_, index, constant(0));
    iteration.bind(bind.getVariable(), arith::MinUIOp::create(builder_, raised, last));
    return {};
  }
  // After a fault any element will do, so one comparison serves for both ends.
  const Value outside =
      arith::CmpIOp::create(builder_, arith::CmpIPredicate::uge, index, constant(bind.getExtent()));
  iteration.bind(bind.getVariable(), builder_.select(outside, constant(0), index));
  builder_.when(builder_.any_lane(builder_.both(outside, iteration.mask(builder_))), [&] {
    frame_.report_fault({bind.getFaultAttr(), bind.getDetailsAttr()});
    builder_.tag(fault_tag);
  });
  return {};
}

Value BodyEmitter::emit_switch(ir::SwitchOp choice, const Iteration& iteration) {
  const ir::Interval range =
      iteration.domain().range(iteration.in_loops(choice.getSelector().front()));
  const ir::Sizes starts = choice.getStarts();
  const auto arm_of = [&](const ir::Size& value) -> std::size_t {
    const ir::Sizes later = starts.drop_front();
    return std::ranges::upper_bound(later, value.example(), {}, &ir::Size::example) - later.begin();
  };
  const std::size_t first = arm_of(range.lo);
  const std::size_t last = arm_of(range.hi);
  if (first > 0) assume_at_most(starts[first], range.lo);
  if (last + 1 < starts.size()) assume_at_most(range.hi, starts[last + 1] - 1);
  return emit_arms(choice, first, last, iteration);
}

/// Chooses among the arms from `first` to `last` by bisection: with branches if all lanes agree.
Value BodyEmitter::emit_arms(ir::SwitchOp choice, std::size_t first, std::size_t last,
                             const Iteration& iteration) {
  if (first == last) return emit_block(choice.getArms()[first].front(), iteration).front();
  const std::size_t middle = (first + last + 1) / 2;
  const IndexExpr margin = choice.getSelector().front() - choice.getStarts()[middle];
  const Value is_later = iteration.emit_condition(builder_, margin);
  if (!is_later) return emit_arms(choice, middle, last, iteration);
  if (is_vector(is_later)) {
    const Value earlier = emit_arms(choice, first, middle - 1, iteration);
    return builder_.select(is_later, emit_arms(choice, middle, last, iteration), earlier);
  }
  const auto side = [&](std::size_t from, std::size_t to, const IndexExpr& fact) {
    Iteration inside = iteration;
    inside.assume(fact);
    return builder_.spread(emit_arms(choice, from, to, inside), iteration.width());
  };
  const Value value = builder_.branch(
      is_later, [&] { return side(middle, last, margin); },
      [&] { return side(first, middle - 1, -margin - 1); });
  builder_.tag("switch");
  return value;
}

}  // namespace braze::codegen
