#include "codegen/cpu/whole_vectors.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include <bit>
#include <utility>

namespace braze::codegen::cpu {
namespace {

using Builder = llvm::IRBuilder<>;
using llvm::Value;

/// 0 for a scalar.
unsigned lanes_of(const Value* value) {
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return type == nullptr ? 0 : type->getNumElements();
}

bool is_mask(const Value* value) {
  return lanes_of(value) > 0 && value->getType()->getScalarType()->isIntegerTy(1);
}

/// The operands that are instructions and pass `test`, but for those of phis.
llvm::SmallVector<llvm::Use*> uses_where(
    llvm::Function& function,
    llvm::function_ref<bool(llvm::Instruction& value, llvm::Instruction& user)> test) {
  llvm::SmallVector<llvm::Use*> uses;
  for (llvm::Instruction& user : llvm::instructions(function)) {
    if (llvm::isa<llvm::PHINode>(user)) continue;
    for (llvm::Use& use : user.operands()) {
      auto* value = llvm::dyn_cast<llvm::Instruction>(use.get());
      if (value != nullptr && test(*value, user)) uses.push_back(&use);
    }
  }
  return uses;
}

/// Gives values in other types. Each is made once, where the original is, and a phi gives a phi.
class Retyped {
 public:
  using Convert = Value* (*)(Retyped&, Builder&, Value*, llvm::Type*);
  explicit Retyped(Convert convert) : convert_(convert) {}

  Value* operator()(Value* value, llvm::Type* type) {
    if (Value* known = known_.lookup({value, type})) return known;
    Builder builder(value->getContext());
    if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(value))
      builder.SetInsertPoint(instruction->getNextNode());
    if (auto* argument = llvm::dyn_cast<llvm::Argument>(value))
      builder.SetInsertPoint(argument->getParent()->front().begin());
    auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
    if (phi == nullptr) {
      Value* converted = convert_(*this, builder, value, type);
      return known_[{value, type}] = converted;
    }
    llvm::PHINode* twin = builder.CreatePHI(type, phi->getNumIncomingValues());
    known_[{value, type}] = twin;
    for (const auto [incoming, block] : llvm::zip_equal(phi->incoming_values(), phi->blocks()))
      twin->addIncoming((*this)(incoming, type), block);
    return twin;
  }

 private:
  Convert convert_;
  llvm::DenseMap<std::pair<Value*, llvm::Type*>, Value*> known_;
};

/// Integers of `type` that are negative where `mask` is true.
Value* as_signs(Retyped& signs, Builder& builder, Value* mask, llvm::Type* type) {
  using namespace llvm::PatternMatch;
  const unsigned bits = type->getScalarSizeInBits();
  const auto of = [&](Value* part) {
    return signs(part, part->getType()->getWithNewBitWidth(bits));
  };
  Value* a = nullptr;
  Value* b = nullptr;
  Value* c = nullptr;
  if (match(mask, m_BitwiseLogic(m_Value(a), m_Value(b))))
    return builder.CreateBinOp(llvm::cast<llvm::BinaryOperator>(mask)->getOpcode(), of(a), of(b));
  if (match(mask, m_Select(m_Value(c), m_Value(a), m_Value(b)))) {
    if (!is_mask(c)) return builder.CreateSelect(c, of(a), of(b));
    Value* where_true = builder.CreateAnd(of(c), of(a));
    return builder.CreateOr(where_true, builder.CreateAnd(builder.CreateNot(of(c)), of(b)));
  }
  if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(mask)) {
    return builder.CreateShuffleVector(of(shuffle->getOperand(0)), of(shuffle->getOperand(1)),
                                       shuffle->getShuffleMask());
  }
  if (match(mask, m_InsertElt(m_Value(a), m_Value(b), m_Value(c))))
    return builder.CreateInsertElement(of(a), of(b), c);
  // Booleans in memory are widened as they are loaded, which a comparison would prevent.
  if (match(mask, m_SpecificICmp(llvm::ICmpInst::ICMP_NE, m_Value(a), m_Zero())) &&
      a->getType()->getScalarSizeInBits() < bits) {
    return builder.CreateNeg(builder.CreateZExt(a, type));
  }
  return builder.CreateSExt(mask, type);
}

/// The widest elements that `user` gives or takes, beside addresses. It is 1 if all are booleans.
unsigned element_bits(const llvm::Instruction& user) {
  unsigned bits = std::max(user.getType()->getScalarSizeInBits(), 1U);
  for (const Value* operand : user.operands()) {
    if (lanes_of(operand) > 0) bits = std::max(bits, operand->getType()->getScalarSizeInBits());
  }
  return bits;
}

/// The width of some elements whose comparison `mask` comes from.
unsigned compared_bits(llvm::Instruction& mask) {
  llvm::SmallSetVector<llvm::Instruction*, 16> found;
  found.insert(&mask);
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (const unsigned bits = element_bits(*found[i]); bits > 1) return bits;
    for (Value* operand : found[i]->operands()) {
      if (auto* earlier = llvm::dyn_cast<llvm::Instruction>(operand); earlier && is_mask(earlier))
        found.insert(earlier);
    }
  }
  return 8;
}

/// The first `lanes` of `vector`, of which it may have fewer.
Value* with_lanes(Builder& builder, Value* vector, unsigned lanes) {
  const unsigned kept = std::min(lanes, lanes_of(vector));
  return builder.CreateShuffleVector(vector, llvm::createSequentialMask(0, kept, lanes - kept));
}

/// Whether `shuffle` gives half a register, from the middle of a vector that has an odd number of
/// such registers.
bool is_middle_slice(const llvm::ShuffleVectorInst& shuffle) {
  const unsigned lanes = lanes_of(&shuffle);
  const unsigned whole = lanes_of(shuffle.getOperand(0));
  const unsigned bits = lanes * shuffle.getType()->getScalarSizeInBits();
  if ((bits != 128 && bits != 256) || whole % (4 * lanes) != 2 * lanes || whole == 2 * lanes)
    return false;
  return llvm::any_of(shuffle.getShuffleMask(), [&](int lane) {
    return lane >= 0 && lane % whole / lanes == whole / 2 / lanes;
  });
}

/// Whether `shuffle` gives over half a register of bytes, and does more than to repeat one of them
/// or to move blocks of 16.
bool is_wide_byte_shuffle(const llvm::ShuffleVectorInst& shuffle) {
  constexpr unsigned block = 16;
  if (!shuffle.getType()->getScalarType()->isIntegerTy(8) || lanes_of(&shuffle) <= 2 * block ||
      llvm::getSplatIndex(shuffle.getShuffleMask()) >= 0) {
    return false;
  }
  return llvm::any_of(llvm::enumerate(shuffle.getShuffleMask()), [&](const auto& lane) {
    return lane.value() >= 0 &&
           lane.value() % lanes_of(shuffle.getOperand(0)) % block != lane.index() % block;
  });
}

/// `vector`, in a form that LLVM cannot look through.
Value* hidden(Builder& builder, Value* vector) {
  // Only floats can be fenced.
  llvm::Type* type = vector->getType();
  auto* floats =
      llvm::FixedVectorType::get(builder.getFloatTy(), type->getPrimitiveSizeInBits() / 32);
  return builder.CreateBitCast(
      builder.CreateArithmeticFence(builder.CreateBitCast(vector, floats), floats), type);
}

/// The same with as many lanes as `type`. A constant needs no fence.
Value* behind_a_fence(Retyped& /*others*/, Builder& builder, Value* vector, llvm::Type* type) {
  const unsigned lanes = llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
  if (lanes != lanes_of(vector)) vector = with_lanes(builder, vector, lanes);
  return llvm::isa<llvm::Constant>(vector) ? vector : hidden(builder, vector);
}

}  // namespace

void widen_masks(llvm::Function& function) {
  const auto is_roundabout = [](llvm::Instruction& mask, llvm::Instruction& user) {
    if (!is_mask(&mask) || is_mask(&user)) return false;
    return !llvm::isa<llvm::CmpInst>(mask) || mask.getParent() != user.getParent() ||
           element_bits(mask) < element_bits(user);
  };
  Retyped signs(as_signs);
  for (llvm::Use* use : uses_where(function, is_roundabout)) {
    auto* user = llvm::cast<llvm::Instruction>(use->getUser());
    auto* mask = llvm::cast<llvm::Instruction>(use->get());
    const unsigned bits = element_bits(*user) > 1 ? element_bits(*user) : compared_bits(*mask);
    Value* wide = signs(mask, mask->getType()->getWithNewBitWidth(bits));
    use->set(Builder(user).CreateIsNeg(wide));
  }
}

void join_tested_masks(llvm::Function& function, unsigned register_bits) {
  const auto is_tested = [](llvm::Instruction& mask, llvm::Instruction& user) {
    using namespace llvm::PatternMatch;
    return is_mask(&mask) && match(&user, m_Intrinsic<llvm::Intrinsic::vector_reduce_or>());
  };
  for (llvm::Use* use : uses_where(function, is_tested)) {
    auto* mask = llvm::cast<llvm::Instruction>(use->get());
    const unsigned lanes = register_bits / compared_bits(*mask);
    if (lanes_of(mask) <= lanes || lanes_of(mask) % lanes != 0) continue;
    Builder builder(llvm::cast<llvm::Instruction>(use->getUser()));
    llvm::SmallVector<Value*> parts;
    for (unsigned first = 0; first < lanes_of(mask); first += lanes)
      parts.push_back(
          builder.CreateShuffleVector(mask, llvm::createSequentialMask(first, lanes, 0)));
    use->getUser()->replaceAllUsesWith(builder.CreateOrReduce(builder.CreateOr(parts)));
  }
}

void pad_between_blocks(llvm::Function& function) {
  const auto crosses = [](llvm::Instruction& value, llvm::Instruction& user) {
    return lanes_of(&value) > 0 && !std::has_single_bit(lanes_of(&value)) &&
           (llvm::isa<llvm::PHINode>(value) || value.getParent() != user.getParent());
  };
  Retyped padded([](Retyped&, Builder& builder, Value* vector, llvm::Type*) {
    return with_lanes(builder, vector, std::bit_ceil(lanes_of(vector)));
  });
  for (llvm::Use* use : uses_where(function, crosses)) {
    const unsigned lanes = lanes_of(*use);
    auto* type =
        llvm::FixedVectorType::get(use->get()->getType()->getScalarType(), std::bit_ceil(lanes));
    Builder builder(llvm::cast<llvm::Instruction>(use->getUser()));
    use->set(with_lanes(builder, padded(*use, type), lanes));
  }
}

void fence_middle_slices(llvm::Function& function) {
  const auto needs_fence = [](llvm::Instruction& value, llvm::Instruction& /*user*/) {
    const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&value);
    return shuffle != nullptr && is_middle_slice(*shuffle);
  };
  Retyped fenced(behind_a_fence);
  for (llvm::Use* use : uses_where(function, needs_fence))
    use->set(fenced(*use, use->get()->getType()));
}

void fence_byte_shuffles(llvm::Function& function) {
  constexpr unsigned register_lanes = 64;
  llvm::SmallVector<llvm::ShuffleVectorInst*> shuffles;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&instruction);
    if (shuffle != nullptr && is_wide_byte_shuffle(*shuffle)) shuffles.push_back(shuffle);
  }
  Retyped fenced(behind_a_fence);
  for (llvm::ShuffleVectorInst* shuffle : shuffles) {
    const unsigned lanes = lanes_of(shuffle->getOperand(0));
    const unsigned padded = std::max(std::bit_ceil(lanes), register_lanes);
    Builder builder(shuffle);
    auto* type = llvm::FixedVectorType::get(builder.getInt8Ty(), padded);
    auto mask = llvm::to_vector(shuffle->getShuffleMask());
    for (int& lane : mask) {
      if (std::cmp_greater_equal(lane, lanes)) lane += static_cast<int>(padded - lanes);
    }
    Value* first = fenced(shuffle->getOperand(0), type);
    Value* second = fenced(shuffle->getOperand(1), type);
    shuffle->replaceAllUsesWith(builder.CreateShuffleVector(first, second, mask));
  }
}

void select_widened_masks(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::ZExtInst>(instruction) || !is_mask(instruction.getOperand(0))) continue;
    llvm::Type* type = instruction.getType();
    instruction.replaceAllUsesWith(Builder(&instruction)
                                       .CreateSelect(instruction.getOperand(0),
                                                     llvm::ConstantInt::get(type, 1),
                                                     llvm::ConstantInt::get(type, 0)));
  }
}

void fence_cleared_lanes(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& user : llvm::instructions(function)) {
    const bool has_fixed_lanes = llvm::isa<llvm::ShuffleVectorInst>(user) ||
                                 match(&user, m_Select(m_Constant(), m_Value(), m_Value()));
    if (!has_fixed_lanes || user.getType()->getScalarSizeInBits() < 32) continue;
    for (llvm::Use& use : user.operands()) {
      if (!llvm::isa<llvm::ConstantAggregateZero>(use) || is_mask(use)) continue;
      Builder builder(&user);
      use.set(hidden(builder, use));
    }
  }
}

}  // namespace braze::codegen::cpu
