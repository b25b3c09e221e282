#include "ir/analysis/structure.h"

#include <llvm/Support/LEB128.h>
#include <mlir/IR/BuiltinAttributes.h>

#include "ir/analysis/stages.h"

namespace braze::ir {
namespace {

/// No instruction needs an address to be a multiple of more bytes than this.
constexpr std::uint64_t widest_alignment = 16;
constexpr std::size_t typical_values_in_loops = 2048;

class Writer {
 public:
  /// Without `spellings`, addresses stand for types, attributes and names.
  explicit Writer(Spellings* spellings) : spellings_(spellings) {
    if (spellings != nullptr) numbers_.reserve(typical_values_in_loops);
  }

  Structure take() { return {std::move(out_), std::move(tensors_)}; }

  void write(mlir::Operation& op) {
    write_text_once(op.getName());
    write_text_once(properties_of(op));
    write_text_once(op.getRawDictionaryAttrs());
    write_count(op.getNumOperands());
    for (const mlir::Value operand : op.getOperands()) {
      if (write_value(operand)) describe_outside(operand);
    }
    define(op.getResults());
    write_count(op.getNumSuccessors());
    for (const mlir::Block* successor : op.getSuccessors()) write_number(successor);
    write_count(op.getNumRegions());
    for (mlir::Region& region : op.getRegions()) {
      write_count(region.getBlocks().size());
      for (mlir::Block& block : region) {
        write_number(&block);
        define(block.getArguments());
        write_count(block.getOperations().size());
        for (mlir::Operation& inner : block) write(inner);
      }
    }
  }

 private:
  /// Making the attribute is slow, and most operations have the properties of an earlier one.
  mlir::Attribute properties_of(mlir::Operation& op) {
    if (op.getPropertiesStorageSize() == 0) return {};
    auto& [like, attribute] = properties_[{op.getName(), op.hashProperties()}];
    if (like == nullptr || !op.getName().compareOpProperties(like->getPropertiesStorage(),
                                                             op.getPropertiesStorage())) {
      like = &op;
      attribute = op.getPropertiesAsAttribute();
    }
    return attribute;
  }

  void write_count(std::uint64_t count) {
    std::array<std::uint8_t, 10> digits;
    for (const unsigned i : llvm::seq(llvm::encodeULEB128(count, digits.data()))) {
      out_ += static_cast<char>(digits[i]);
    }
  }

  /// Things are numbered as they first appear. Returns whether this is the first time.
  bool write_number(const void* thing) {
    const auto [entry, is_new] = numbers_.try_emplace(thing, numbers_.size());
    write_count(entry->second);
    return is_new;
  }

  template <class Uniqued>
  void write_text_once(Uniqued thing) {
    const void* identity = thing.getAsOpaquePointer();
    if (!write_number(identity)) return;
    if (spellings_ == nullptr) return write_count(reinterpret_cast<std::uintptr_t>(identity));
    std::string& text = (*spellings_)[identity];
    if (text.empty() && identity != nullptr) llvm::raw_string_ostream(text) << thing;
    (out_ += text) += '\0';
  }

  /// Returns whether this is the value's first appearance.
  bool write_value(mlir::Value value) {
    if (!write_number(value.getAsOpaquePointer())) return false;
    write_text_once(value.getType());
    if (llvm::isa<mlir::TensorType>(value.getType())) tensors_.push_back(value);
    return true;
  }

  void define(mlir::ValueRange values) {
    write_count(values.size());
    for (const mlir::Value value : values) write_value(value);
  }

  /// Writes all that a cost model or an emitter may ask about a tensor that is defined elsewhere.
  void describe_outside(mlir::Value tensor) {
    mlir::Operation* source = tensor.getDefiningOp();
    write_text_once(source->getName());
    const IndexExpr offset = memory_offset(tensor, identity_coordinates(shape_of(tensor).size()));
    write_text_once(IndexMapAttr::get(tensor.getContext(), llvm::ArrayRef(offset)));
    write_count(llvm::isa<DestinationOp>(source) && tensor.hasOneUse() ? 1 : 0);
    const auto [buffer, byte_offset] = place_of(tensor);
    write_text_once(buffer.getDefiningOp()->getName());
    write_count(common_factor(widest_alignment, byte_offset).example());
  }

  Spellings* spellings_;
  std::string out_;
  llvm::SmallVector<mlir::Value> tensors_;
  llvm::DenseMap<const void*, std::uint64_t> numbers_;
  llvm::DenseMap<std::pair<mlir::OperationName, llvm::hash_code>,
                 std::pair<mlir::Operation*, mlir::Attribute>>
      properties_;
};

}  // namespace

Structure structure_of(llvm::ArrayRef<mlir::Operation*> ops) {
  Writer writer(nullptr);
  for (mlir::Operation* op : ops) writer.write(*op);
  return writer.take();
}

std::string portable_structure_of(mlir::Operation* root, Spellings& spellings) {
  Writer writer(&spellings);
  writer.write(*root);
  return writer.take().key;
}

}  // namespace braze::ir
