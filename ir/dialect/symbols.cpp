#include "ir/dialect/symbols.h"

#include <mlir/IR/DialectResourceBlobManager.h>

#include "ir/dialect/tensors.h"
#include "ir/dialect/weights.h"

namespace braze::ir {
namespace {

Size substitute(const Size& size, Sizes values) {
  return size.substitute(values, Size::Extremes::decide);
}

Extents substitute(Sizes sizes, Sizes values) {
  return llvm::map_to_vector<6>(sizes, [&](const Size& size) { return substitute(size, values); });
}

mlir::RankedTensorType substitute(mlir::Type type, Sizes values) {
  return tensor_type(substitute(shape_of(type), values), mlir::getElementTypeOrSelf(type));
}

mlir::Attribute substitute(mlir::Attribute attribute, Sizes values) {
  mlir::MLIRContext* context = attribute.getContext();
  if (const auto size = llvm::dyn_cast<SizeAttr>(attribute))
    return SizeAttr::get(context, substitute(size.getSize(), values));
  if (const auto sizes = llvm::dyn_cast<SizesAttr>(attribute))
    return SizesAttr::get(context, substitute(sizes.getSizes(), values));
  if (const auto map = llvm::dyn_cast<IndexMapAttr>(attribute)) {
    return IndexMapAttr::get(context, llvm::map_to_vector(map.getExprs(), [&](const IndexExpr& e) {
                               return e.map_sizes([&](auto& s) { return substitute(s, values); });
                             }));
  }
  if (auto dense = llvm::dyn_cast<mlir::DenseElementsAttr>(attribute)) {
    const mlir::RankedTensorType type = substitute(dense.getType(), values);
    return dense.isSplat() ? dense.resizeSplat(type) : dense.reshape(type);
  }
  if (const auto weight = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(attribute))
    return weight_reference(substitute(weight.getType(), values), weight.getRawHandle().getKey());
  return attribute;
}

/// Writes the details into the message, once they are all numbers.
void fill_in_fault(GatherOp gather) {
  const Sizes details = gather.getDetailsAttr().getSizes();
  if (!are_constant(details)) return;
  const Size* next = details.begin();
  std::string message;
  for (const char c : gather.getFaultAttr().getValue())
    message += c == detail_mark ? std::to_string((next++)->example()) : std::string{c};
  gather.setFault(message);
  gather.removeDetailsAttr();
}

void make_constant(NumberOp number, std::int64_t bits) {
  mlir::OpBuilder builder(number);
  const auto type = llvm::cast<mlir::RankedTensorType>(number.getType());
  const llvm::ArrayRef bytes(reinterpret_cast<const char*>(&bits), element_bytes(type));
  number.replaceAllUsesWith(
      ConstantOp::create(builder, number.getLoc(),
                         mlir::DenseElementsAttr::getFromRawBuffer(type, bytes))
          .getResult());
  number.erase();
}

void write(llvm::raw_ostream& out, Sizes sizes) {
  for (const Size& size : sizes) out << size << ',';
}

void write(llvm::raw_ostream& out, llvm::StringRef bytes) { out << bytes.size() << ':' << bytes; }

void write(llvm::raw_ostream& out, mlir::Attribute attribute) {
  if (const auto size = llvm::dyn_cast<SizeAttr>(attribute)) {
    out << size.getSize();
  } else if (const auto sizes = llvm::dyn_cast<SizesAttr>(attribute)) {
    write(out, sizes.getSizes());
  } else if (const auto map = llvm::dyn_cast<IndexMapAttr>(attribute)) {
    for (const IndexExpr& e : map.getExprs()) out << e << ',';
  } else if (const auto dense = llvm::dyn_cast<mlir::DenseElementsAttr>(attribute)) {
    write(out, llvm::StringRef(dense.getRawData().data(), dense.getRawData().size()));
  } else if (const auto weight = llvm::dyn_cast<mlir::DenseResourceElementsAttr>(attribute)) {
    write(out, weight.getRawHandle().getKey());
  } else if (const auto text = llvm::dyn_cast<mlir::StringAttr>(attribute)) {
    write(out, text.getValue());
  } else if (const auto integer = llvm::dyn_cast<mlir::IntegerAttr>(attribute)) {
    out << integer.getValue().getSExtValue();
  } else if (const auto list = llvm::dyn_cast<mlir::DenseI64ArrayAttr>(attribute)) {
    for (const std::int64_t number : list.asArrayRef()) out << number << ',';
  } else {
    out << attribute;
  }
}

}  // namespace

void for_each_size(mlir::Operation* op, llvm::function_ref<void(const Size&)> visit) {
  for (const mlir::Type type : op->getResultTypes()) {
    if (llvm::isa<mlir::RankedTensorType>(type)) llvm::for_each(shape_of(type), visit);
  }
  for (const mlir::NamedAttribute& named : op->getAttrDictionary()) {
    if (const auto size = llvm::dyn_cast<SizeAttr>(named.getValue())) visit(size.getSize());
    if (const auto sizes = llvm::dyn_cast<SizesAttr>(named.getValue()))
      llvm::for_each(sizes.getSizes(), visit);
    const auto map = llvm::dyn_cast<IndexMapAttr>(named.getValue());
    for (const IndexExpr& e : map ? map.getExprs() : llvm::ArrayRef<IndexExpr>()) {
      if (!e.has_symbols()) continue;
      e.map_sizes([&](const Size& size) {
        visit(size);
        return size;
      });
    }
  }
}

bool has_symbols(mlir::Operation* op) {
  bool found = false;
  for_each_size(op, [&](const Size& size) { found = found || !size.is_constant(); });
  return found;
}

void substitute_symbols(GraphOp graph, Sizes values) {
  for (mlir::Operation& op : llvm::make_early_inc_range(*graph.getBody())) {
    for (mlir::Value result : op.getResults()) result.setType(substitute(result.getType(), values));
    for (const mlir::NamedAttribute& named : op.getAttrDictionary())
      op.setAttr(named.getName(), substitute(named.getValue(), values));
    if (auto gather = llvm::dyn_cast<GatherOp>(op); gather && gather.getDetails()) {
      fill_in_fault(gather);
    } else if (auto number = llvm::dyn_cast<NumberOp>(op);
               number && number.getBits().is_constant()) {
      make_constant(number, number.getBits().example());
    }
  }
}

std::string symbolic_form(GraphOp graph) {
  llvm::SmallString<4096> text;
  llvm::raw_svector_ostream out(text);
  // Each value, type and attribute is written out once, and is then known by its number.
  llvm::SmallDenseMap<const void*, unsigned, 128> numbers;
  const auto is_new = [&](const void* thing) {
    const auto [entry, is_first] = numbers.try_emplace(thing, numbers.size());
    text.append(reinterpret_cast<const char*>(&entry->second),
                reinterpret_cast<const char*>(&entry->second + 1));
    return is_first;
  };
  for (mlir::Operation& op : *graph.getBody()) {
    out << '\n';
    if (is_new(op.getName().getAsOpaquePointer())) write(out, op.getName().getStringRef());
    for (const mlir::Value operand : op.getOperands()) {
      out << '%';
      is_new(operand.getAsOpaquePointer());
    }
    for (const mlir::NamedAttribute& named : op.getAttrDictionary()) {
      write(out << '#', named.getName().getValue());
      if (is_new(named.getValue().getAsOpaquePointer())) write(out, named.getValue());
    }
    for (const mlir::Value result : op.getResults()) {
      numbers.try_emplace(result.getAsOpaquePointer(), numbers.size());
      out << ':';
      if (!is_new(result.getType().getAsOpaquePointer())) continue;
      const mlir::Type element = element_of(result);
      out << element.getAbstractType().getName() << element.getIntOrFloatBitWidth()
          << (element.isUnsignedInteger() ? 'u' : ' ');
      write(out, shape_of(result));
    }
  }
  return std::string(text);
}

std::int64_t bits_of(mlir::TypedAttr number) {
  const auto real = llvm::dyn_cast<mlir::FloatAttr>(number);
  return (real ? real.getValue().bitcastToAPInt()
               : llvm::cast<mlir::IntegerAttr>(number).getValue())
      .getSExtValue();
}

}  // namespace braze::ir
