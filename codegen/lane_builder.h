#pragma once

#include <mlir/IR/Builders.h>

namespace braze::codegen {

/// Builds code in which a value is either a vector, or a scalar that every lane shares.
class LaneBuilder : public mlir::ImplicitLocOpBuilder {
 public:
  explicit LaneBuilder(mlir::MLIRContext* context)
      : ImplicitLocOpBuilder(mlir::UnknownLoc::get(context), context) {}

  using MakeArgument = std::function<mlir::Value(std::int64_t bits, mlir::Type)>;
  /// Comes before all else.
  void start_function(mlir::Block* entry, MakeArgument make_argument, bool takes_sizes);

  /// Each is defined once, at the start of the function.
  mlir::Value integer(std::int64_t value, unsigned bits = 64);
  /// An integer that follows from shapes: a constant, unless sizes are taken as arguments.
  mlir::Value size(std::int64_t value, unsigned bits = 64);
  bool takes_sizes() const { return takes_sizes_; }
  /// Gives the kernel a further argument with these bits, and reads it as this type.
  mlir::Value argument(std::int64_t bits, mlir::Type type) { return make_argument_(bits, type); }

  mlir::Value integers(llvm::ArrayRef<std::int64_t> values, unsigned bits);
  /// `value` may belong to another context.
  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value zero(mlir::Type type);
  /// True in the first `count` of `width` lanes.
  mlir::Value first_lanes(std::int64_t count, std::int64_t width);

  /// Signed integers, as 32 or 64 bits.
  mlir::Value resize(mlir::Value value, unsigned bits);
  /// A scalar in each of `width` lanes. A vector, or anything for a width of 1, stays as it is.
  mlir::Value spread(mlir::Value value, std::int64_t width);
  /// Spreads all of `values` if any is a vector.
  void unify(llvm::MutableArrayRef<mlir::Value> values);
  /// An index of -1 leaves its lane undefined.
  mlir::Value shuffle(mlir::Value a, mlir::Value b, llvm::ArrayRef<std::int64_t> indices);
  /// `count` lanes from `first` on, wrapping around at the end.
  mlir::Value slice(mlir::Value vector, std::int64_t first, std::int64_t count);
  /// The first `width` lanes of `parts` end to end. The parts have one type.
  mlir::Value concatenate(llvm::ArrayRef<mlir::Value> parts, std::int64_t width);

  /// A null mask is true everywhere.
  mlir::Value both(mlir::Value a, mlir::Value b);
  mlir::Value select(mlir::Value condition, mlir::Value a, mlir::Value b);
  mlir::Value any_lane(mlir::Value mask);

  /// An `scf.if`. Both functions return a value of one type, or both return null.
  mlir::Value branch(mlir::Value condition, llvm::function_ref<mlir::Value()> then,
                     llvm::function_ref<mlir::Value()> otherwise);
  /// Emits `body` to run where the scalar `condition` holds, which a null one always does.
  void when(mlir::Value condition, llvm::function_ref<void()> body);
  using Step = llvm::function_ref<mlir::Value(mlir::Value index, mlir::Value carried)>;
  /// An `scf.for` that threads `carried`, which may be null, through `body`.
  mlir::Value loop(mlir::Value begin, mlir::Value end, mlir::Value carried, Step body,
                   mlir::Value stride = nullptr);
  /// For a body whose addresses rest on the loop's bounds: what is hoisted out of it still does not
  /// run if the loop is empty.
  mlir::Value guarded_loop(mlir::Value begin, mlir::Value end, mlir::Value carried, Step body);

  /// Notes how the last operation created was scheduled, for readers of the `loops` dump.
  void tag(llvm::StringRef schedule);

 private:
  mlir::Block* entry_ = nullptr;
  llvm::DenseMap<std::pair<std::int64_t, unsigned>, mlir::Value> integers_;
  MakeArgument make_argument_;
  bool takes_sizes_ = false;
};

/// What `tag` has said of `op`, if anything.
llvm::StringRef schedule_of(mlir::Operation* op);

/// 1 for a scalar.
std::int64_t width_of(mlir::Value value);
inline bool is_vector(mlir::Value value) { return llvm::isa<mlir::VectorType>(value.getType()); }

}  // namespace braze::codegen
