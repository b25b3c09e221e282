// The traits that passes ask about, in place of listing operations. dialect.td declares them.
#pragma once

#include <mlir/IR/OpDefinition.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

namespace braze::ir {

// NOLINTBEGIN(bugprone-crtp-*): MLIR constructs the traits.

/// Fusion accepts the operation. All others must have been lowered by then.
template <class Op>
struct Primitive : mlir::OpTrait::TraitBase<Op, Primitive> {};

/// The operation's tensor exists before any kernel runs.
template <class Op>
struct Given : mlir::OpTrait::TraitBase<Op, Given> {};

/// The operation copies elements without arithmetic, so it is exact in any element type.
template <class Op>
struct MovesElements : mlir::OpTrait::TraitBase<Op, MovesElements> {};

/// The operation only changes which coordinates its users read, so fusing it costs nothing.
template <class Op>
struct ViewLike : mlir::OpTrait::TraitBase<Op, ViewLike> {};

/// The operation's elements depend on each other, so its result is always stored.
template <class Op>
struct InOrder : mlir::OpTrait::TraitBase<Op, InOrder> {};

/// Only the compiler makes the operation, so a saved graph cannot hold it.
template <class Op>
struct Internal : mlir::OpTrait::TraitBase<Op, Internal> {};

/// The operation takes an address or a coordinate from data.
template <class Op>
struct AddressedByData : mlir::OpTrait::TraitBase<Op, AddressedByData> {};

// NOLINTEND(bugprone-crtp-*)

/// The word through which a kernel makes its call fail. Kernels write it and never read it.
struct CallStatus : mlir::SideEffects::Resource::Base<CallStatus> {
  llvm::StringRef getName() final { return "CallStatus"; }
};

}  // namespace braze::ir
