// Emits the innermost loop: whole vectors through its interior, and the least code that is right
// for its borders and its tail.
#pragma once

#include "codegen/cpu/borders.h"
#include "codegen/cpu/loop_plan.h"

namespace braze::codegen::cpu {

/// Emits one vector's worth of work, and returns the next values of what the loop carries.
/// `fresh` masks the lanes that no earlier vector has covered. If it is null, all may take effect.
/// For `Kind::in_turn` it is not a mask but an `i64`: how many of the first lanes are covered
/// already.
using LoopBody =
    llvm::function_ref<Values(const Iteration&, const Values& carried, mlir::Value fresh)>;

/// What the loop must know of its body.
struct BodyTraits {
  enum class Kind : std::uint8_t {
    repeatable,  ///< Running a position twice does no harm.
    in_place,    ///< It may overwrite what it reads.
    fold,        ///< Each position must count once, in any lane.
    in_turn,     ///< It adds its terms to the first lanes of a ring, which then has to turn.
  };

  Kind kind = Kind::repeatable;
  /// The block whose indices the loop has to follow, if any, and the analysis of its stage.
  mlir::Block* block = nullptr;
  const ir::Accesses* accesses = nullptr;
  /// Whether lanes can be switched off at run time.
  bool can_mask = true;
  /// Whether no term comes after this loop's.
  bool is_last = true;
};

/// Whether lanes of `body` can be switched off at run time. An address that is data would be
/// arbitrary in such a lane.
bool allows_masks(mlir::Block& body);

/// Emits the loop. If it is long enough, its tail is a last vector that overlaps the one before.
Values emit_vector_loop(VectorBuilder& builder, const Iteration& iteration, const LanePlan& plan,
                        const BodyTraits& traits, const Values& carried, LoopBody body);

}  // namespace braze::codegen::cpu
