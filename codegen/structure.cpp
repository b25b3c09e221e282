#include "codegen/structure.h"

#include <llvm/Support/LEB128.h>
#include <mlir/IR/BuiltinAttributes.h>

namespace braze::codegen {
namespace {

class Writer {
 public:
  Writer(std::string& bytes, Spellings& spellings) : out_(bytes), spellings_(spellings) {
    numbers_.reserve(2048);
  }

  void write(mlir::Operation& op) {
    write_text_once(op.getName());
    write_text_once(properties_of(op));
    write_text_once(op.getRawDictionaryAttrs());
    write_count(op.getNumOperands());
    for (const mlir::Value operand : op.getOperands()) write_number(operand.getAsOpaquePointer());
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
    std::string& text = spellings_[identity];
    if (text.empty() && identity != nullptr) llvm::raw_string_ostream(text) << thing;
    (out_ += text) += '\0';
  }

  void define(mlir::ValueRange values) {
    write_count(values.size());
    for (const mlir::Value value : values) {
      write_number(value.getAsOpaquePointer());
      write_text_once(value.getType());
    }
  }

  std::string& out_;
  Spellings& spellings_;
  llvm::DenseMap<const void*, std::uint64_t> numbers_;
  llvm::DenseMap<std::pair<mlir::OperationName, llvm::hash_code>,
                 std::pair<mlir::Operation*, mlir::Attribute>>
      properties_;
};

}  // namespace

std::string structure_of(mlir::Operation* root, Spellings& spellings) {
  std::string bytes;
  Writer(bytes, spellings).write(*root);
  return bytes;
}

}  // namespace braze::codegen
