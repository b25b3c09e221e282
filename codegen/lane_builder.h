#pragma once

#include <mlir/IR/Builders.h>

#include "ir/index/size.h"

namespace braze::codegen {

/// What a loop carries from one step to the next, such as the running totals of a fold.
using Values = llvm::SmallVector<mlir::Value, 2>;

/// Builds code in which a value is either a vector, or a scalar that every lane shares.
class LaneBuilder : public mlir::ImplicitLocOpBuilder {
 public:
  explicit LaneBuilder(mlir::MLIRContext* context)
      : ImplicitLocOpBuilder(mlir::UnknownLoc::get(context), context) {}

  using MakeArgument = std::function<mlir::Value(const ir::Size& bits, mlir::Type)>;
  /// Must be called before anything is built.
  void start_function(mlir::Block* entry, MakeArgument make_argument);

  /// An integer constant. Each is defined once, at the start of the function.
  mlir::Value integer(std::int64_t value, unsigned bits = 64);
  /// A constant, or else the argument that holds the formula's value.
  mlir::Value size(const ir::Size& value, unsigned bits = 64);
  /// Gives the kernel a further argument with these bits, and reads it as this type.
  mlir::Value argument(const ir::Size& bits, mlir::Type type) { return make_argument_(bits, type); }

  mlir::Value integers(llvm::ArrayRef<std::int64_t> values, unsigned bits);
  /// `value` may belong to another context.
  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value zero(mlir::Type type);
  /// True in the first `count` of `width` lanes.
  mlir::Value first_lanes(std::int64_t count, std::int64_t width);
  /// The same where `count` is an `i64` that fits 32 bits.
  mlir::Value first_lanes(mlir::Value count, std::int64_t width);

  /// Converts a signed integer, or a vector of them, to 32 or 64 bits.
  mlir::Value resize(mlir::Value value, unsigned bits);
  /// A scalar in each of `width` lanes. A vector, or anything for a width of 1, stays as it is.
  mlir::Value spread(mlir::Value value, std::int64_t width);
  /// Spreads all of `values` if any is a vector.
  void unify(llvm::MutableArrayRef<mlir::Value> values);
  /// An index of -1 leaves its lane undefined.
  mlir::Value shuffle(mlir::Value a, mlir::Value b, llvm::ArrayRef<std::int64_t> indices);
  /// `count` lanes from `first` on, wrapping around at the end.
  mlir::Value slice(mlir::Value vector, std::int64_t first, std::int64_t count);
  /// `vector`, with `first` in place of its first lanes.
  mlir::Value overlay(mlir::Value vector, mlir::Value first);
  /// The first `width` lanes of `parts` end to end. The parts have one type.
  mlir::Value concatenate(llvm::ArrayRef<mlir::Value> parts, std::int64_t width);

  /// A null mask is true everywhere.
  mlir::Value both(mlir::Value a, mlir::Value b);
  mlir::Value select(mlir::Value condition, mlir::Value a, mlir::Value b);
  mlir::Value any_lane(mlir::Value mask);

  /// An `scf.if` whose two sides give values of the same types.
  Values branch_with(mlir::Value condition, llvm::function_ref<Values()> then,
                     llvm::function_ref<Values()> otherwise);
  /// An `scf.if` whose two sides give one value.
  mlir::Value branch(mlir::Value condition, llvm::function_ref<mlir::Value()> then,
                     llvm::function_ref<mlir::Value()> otherwise);
  /// Emits `body` to run where the scalar `condition` holds, which a null one always does.
  void when(mlir::Value condition, llvm::function_ref<void()> body);
  using Step = llvm::function_ref<Values(mlir::Value index, const Values& carried)>;
  /// An `scf.for` that threads `carried`, which may be empty, through `body`.
  Values loop(mlir::Value begin, mlir::Value end, const Values& carried, Step body,
              mlir::Value stride = nullptr);
  /// A loop that carries nothing.
  void for_each(mlir::Value begin, mlir::Value end,
                llvm::function_ref<void(mlir::Value index)> body, mlir::Value stride = nullptr);
  /// A loop inside a test that it runs at all, so that a load which is hoisted out of it does not
  /// run if the loop is empty.
  Values guarded_loop(mlir::Value begin, mlir::Value end, const Values& carried, Step body);

  /// Notes how the last operation created was scheduled. Most tags only serve readers of the
  /// `loops` dump and tests, but those with named constants also steer the hoisting of invariants.
  void tag(llvm::StringRef schedule);

 private:
  mlir::Block* entry_ = nullptr;
  llvm::DenseMap<std::pair<std::int64_t, unsigned>, mlir::Value> integers_;
  MakeArgument make_argument_;
  /// The formulas that are arguments so far.
  llvm::SmallVector<std::pair<ir::Size, mlir::Value>> sizes_;
};

/// What `tag` has said of `op`, if anything.
llvm::StringRef schedule_of(mlir::Operation* op);

/// 1 for a scalar.
std::int64_t width_of(mlir::Value value);
inline bool is_vector(mlir::Value value) { return llvm::isa<mlir::VectorType>(value.getType()); }

}  // namespace braze::codegen
