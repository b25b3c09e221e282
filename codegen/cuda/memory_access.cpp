#include "codegen/cuda/memory_access.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include <numeric>

#include "codegen/cuda/block.h"
#include "codegen/cuda/target.h"

namespace braze::codegen::cuda {
namespace {

using mlir::Value;
namespace LLVM = mlir::LLVM;

/// Each early load holds its registers until it is used.
constexpr std::int64_t max_early_registers = 48;

/// One load or store of a stage, in one thread.
class Access {
 public:
  Access(LaneBuilder& builder, const Iteration& iteration, const Memory& memory,
         const ir::IndexExpr& offset, Value condition)
      : builder_(builder),
        memory_(memory),
        element_(memory.element.isInteger(1) ? builder.getI8Type() : memory.element),
        bytes_(bytes_in_memory(element_)),
        width_(iteration.width()) {
    const ir::IndexExpr in_lanes = iteration.in_lanes(offset);
    const std::optional<LanePattern> pattern = iteration.pattern(in_lanes);
    varying_ = iteration.emit(builder, pattern ? pattern->base : in_lanes);
    constants_ = pattern ? pattern->offsets : Offsets(width_, 0);
    const bool is_plain =
        pattern && !is_vector(memory.address) && !(condition && is_vector(condition));
    is_uniform_ = is_plain && llvm::all_equal(constants_);
    if (is_plain) step_ = lanes_per_access(*pattern, bytes_, memory.alignment);
  }

  Value load(Value condition) {
    const mlir::Type type = step_ == 1 ? element_ : mlir::VectorType::get(step_, element_);
    const auto load_from = [&](std::int64_t lane) {
      const auto read = [&]() -> Value {
        auto op = LLVM::LoadOp::create(builder_, type, address(lane), step_ * bytes_);
        op.setInvariant(memory_.read_only);
        if (step_ > 1) builder_.tag("vector_load");
        return op;
      };
      if (!condition) return read();
      return builder_.branch(lane_of(builder_, condition, lane), read,
                             [&] { return builder_.zero(type); });
    };
    if (is_uniform_) return load_from(0);
    if (step_ == 1) return from_lanes(builder_, width_, load_from);
    llvm::SmallVector<Value> parts;
    for (std::int64_t lane = 0; lane < width_; lane += step_) parts.push_back(load_from(lane));
    return builder_.concatenate(parts, width_);
  }

  void store(Value condition, Value value) {
    const auto store_from = [&](std::int64_t lane) {
      const Value part = step_ == 1 ? lane_of(builder_, value, lane)
                                    : builder_.slice(builder_.spread(value, width_), lane, step_);
      LLVM::StoreOp::create(builder_, part, address(lane), step_ * bytes_);
      if (step_ > 1) builder_.tag("vector_store");
    };
    if (condition && is_vector(condition)) {
      for (const std::int64_t lane : llvm::seq(width_)) {
        builder_.when(lane_of(builder_, condition, lane), [&] { store_from(lane); });
      }
      return;
    }
    builder_.when(condition, [&] {
      for (std::int64_t lane = 0; lane < width_; lane += step_) store_from(lane);
    });
  }

  Value whole_address() { return step_ == width_ ? address(0) : nullptr; }

 private:
  /// The constant comes last, where it becomes part of the instruction.
  Value address(std::int64_t lane) {
    Value address = lane_of(builder_, memory_.address, lane);
    for (const Value offset :
         {lane_of(builder_, varying_, lane), builder_.integer(constants_[lane])}) {
      if (mlir::matchPattern(offset, mlir::m_Zero())) continue;
      address = LLVM::GEPOp::create(builder_, address.getType(), element_, address, offset);
    }
    return address;
  }

  LaneBuilder& builder_;
  const Memory& memory_;
  mlir::Type element_;
  std::int64_t bytes_;
  std::int64_t width_;
  /// A lane's offset is the sum of its parts of these.
  Value varying_;
  Offsets constants_;
  bool is_uniform_ = false;
  /// The lanes of one instruction.
  std::int64_t step_ = 1;
};

bool is_global_load(mlir::Operation& op) {
  auto load = llvm::dyn_cast<LLVM::LoadOp>(op);
  return load && load.getAddr().getType().getAddressSpace() == global_space;
}

}  // namespace

Value lane_of(LaneBuilder& builder, Value value, std::int64_t lane) {
  if (!is_vector(value)) return value;
  return LLVM::ExtractElementOp::create(builder, value, builder.integer(lane, 32));
}

Value from_lanes(LaneBuilder& builder, std::int64_t lanes,
                 llvm::function_ref<Value(std::int64_t)> make) {
  if (lanes == 1) return make(0);
  Value vector;
  for (const std::int64_t lane : llvm::seq(lanes)) {
    const Value element = make(lane);
    if (!vector) {
      vector = LLVM::PoisonOp::create(builder, mlir::VectorType::get(lanes, element.getType()));
    }
    vector = LLVM::InsertElementOp::create(builder, vector, element, builder.integer(lane, 32));
  }
  return vector;
}

std::int64_t lanes_in(const ir::Size& size, std::int64_t most) {
  // Vectors along a formula take a plan of their own, which shorter runs are not worth.
  constexpr std::int64_t least_run_with_vectors = 128;
  constexpr std::int64_t usual_lanes = 4;
  const std::int64_t always = common_factor(most, size).fixed();
  const std::int64_t wanted = std::min(most, usual_lanes);
  if (size.is_constant() || always >= wanted || size.example() < least_run_with_vectors)
    return always;
  return mod(size, usual_lanes) == 0 ? wanted : always;
}

std::int64_t lanes_per_access(const LanePattern& pattern, std::int64_t bytes,
                              std::int64_t alignment) {
  std::int64_t lanes =
      std::gcd(std::ssize(pattern.offsets), std::max<std::int64_t>(alignment / bytes, 1));
  lanes = lanes_in(pattern.base.constant_term(), lanes);
  for (const auto& term : pattern.base.terms()) lanes = lanes_in(term.coefficient, lanes);
  const auto fits = [&](std::int64_t lane) {
    const std::int64_t first = pattern.offsets[lane - (lane % lanes)];
    return first % lanes == 0 && pattern.offsets[lane] == first + (lane % lanes);
  };
  while (!llvm::all_of(llvm::seq(std::ssize(pattern.offsets)), fits)) lanes /= 2;
  return lanes;
}

Value emit_load(LaneBuilder& builder, const Iteration& iteration, const Memory& memory,
                const ir::IndexExpr& offset, Value condition) {
  if (memory.address.getType().isIntOrFloat()) return memory.address;
  const Value value = Access(builder, iteration, memory, offset, condition).load(condition);
  if (!memory.element.isInteger(1)) return value;
  return mlir::arith::CmpIOp::create(builder, mlir::arith::CmpIPredicate::ne, value,
                                     builder.zero(value.getType()));
}

void emit_store(LaneBuilder& builder, const Iteration& iteration, const Memory& memory,
                const ir::IndexExpr& offset, Value condition, Value value) {
  if (memory.element.isInteger(1)) {
    value = builder.select(value, builder.integer(1, 8), builder.integer(0, 8));
  }
  Access(builder, iteration, memory, offset, condition).store(condition, value);
}

Value global_vector_address(LaneBuilder& builder, const Iteration& iteration, const Memory& memory,
                            const ir::IndexExpr& offset) {
  const auto pointer = llvm::dyn_cast<LLVM::LLVMPointerType>(memory.address.getType());
  if (!pointer || pointer.getAddressSpace() != global_space) return nullptr;
  return Access(builder, iteration, memory, offset, nullptr).whole_address();
}

void issue_loads_early(mlir::Operation* start) {
  const auto ops = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(std::next(start->getIterator()), start->getBlock()->end())));
  llvm::DenseSet<mlir::Operation*> pinned;
  llvm::DenseSet<mlir::Operation*> early;
  std::int64_t registers = 0;
  for (mlir::Operation* op : ops) {
    const bool is_load = is_global_load(*op);
    if (op->getNumRegions() > 0 || !(is_load || mlir::isPure(op)) ||
        llvm::any_of(op->getOperands(),
                     [&](Value v) { return pinned.contains(v.getDefiningOp()); })) {
      pinned.insert(op);
    } else if (is_load) {
      const Value loaded = op->getResult(0);
      registers += llvm::divideCeilSigned(
          width_of(loaded) * bytes_in_memory(mlir::getElementTypeOrSelf(loaded)), 4);
      if (registers <= max_early_registers) early.insert(op);
    }
  }
  for (mlir::Operation* op : llvm::reverse(ops)) {
    if (!early.contains(op)) continue;
    for (const Value operand : op->getOperands()) early.insert(operand.getDefiningOp());
    op->moveAfter(start);
  }
}

}  // namespace braze::codegen::cuda
