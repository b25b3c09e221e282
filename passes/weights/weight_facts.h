// What the values of constants allow: a narrower type, or a rewrite that needs finite numbers.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <functional>

#include "ir/dialect/ops.h"

namespace braze::passes {

/// Reads each weight at most once for each question. It is not thread-safe.
class WeightFacts {
 public:
  /// Gives the bytes of the weight with a name. Without one, nothing is known of any weight.
  using Contents = std::function<llvm::ArrayRef<char>(llvm::StringRef)>;
  explicit WeightFacts(Contents contents = nullptr) : contents_(std::move(contents)) {}

  struct Bounds {
    double low = 0;
    double high = 0;

    double magnitude() const { return std::max(-low, high); }
  };
  /// Finite bounds on the elements of an `f32` or `f64` tensor, if it is a short formula of
  /// constants.
  std::optional<Bounds> bounds(mlir::Value tensor, int depth = 0);

  /// A half type that holds each element of an `f32` tensor exactly, or else the tensor's own.
  mlir::Type narrowest_type(mlir::Value tensor);

 private:
  std::optional<Bounds> bounds_of_constant(ir::ConstantOp constant);
  llvm::ArrayRef<char> bytes_of(ir::ConstantOp constant) const;

  Contents contents_;
  llvm::StringMap<std::optional<Bounds>> bounds_;
  llvm::StringMap<mlir::Type> narrowest_;
};

}  // namespace braze::passes
