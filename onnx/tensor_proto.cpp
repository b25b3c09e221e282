#include "tensor_proto.h"

#include <braze/onnx.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <system_error>

#include "errors.h"
#include "files.h"
#include "operator.h"

namespace braze::importer {
namespace {

using onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "ONNX data is little-endian");

/// Smaller tensors are read even where mapping is allowed: a mapping takes whole pages, and Linux
/// allows a process only 65,530 mappings by default.
constexpr std::uint64_t least_mapped_bytes = 64 << 10;

std::uint64_t parse_count(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size())
    refuse("the {} of its external data, {}, is not a count of bytes", entry.key(), quote(text));
  return count;
}

bool is_whole(const TensorProto& proto) { return !proto.has_segment() && proto.has_data_type(); }

std::uint64_t byte_count(DType dtype, const Shape& shape) {
  return shape.elements() * size_of(dtype);
}

void check_byte_count(std::uint64_t present, DType dtype, const Shape& shape) {
  if (present == byte_count(dtype, shape)) return;
  refuse("has {} bytes of data, but {} {} takes {}", present, to_string(dtype), to_string(shape),
         byte_count(dtype, shape));
}

Tensor from_external(const TensorProto& proto, const Origin& origin, DType dtype,
                     const Shape& shape) {
  std::string location;
  std::uint64_t offset = 0;
  std::uint64_t length = byte_count(dtype, shape);
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_count(entry);
    if (entry.key() == "length") length = parse_count(entry);
  }
  check_byte_count(length, dtype, shape);

  return concerning("external data " + quote(location), [&] {
    if (!origin.file) refuse("needs a folder; load the model from its file");
    const std::filesystem::path path = find_external_data(*origin.file, location);
    auto [stream, size] = open_file(path);
    if (offset > size || length > size - offset)
      refuse("is truncated: it has {} bytes, and {} are wanted from {} on", size, length, offset);
    // Kernels need each element aligned to its own size.
    if (origin.map_external_data && length >= least_mapped_bytes && offset % size_of(dtype) == 0) {
      const std::shared_ptr<void> data = map_file(path, offset, length);
      return Tensor(MutableView(data.get(), dtype, Layout::dense(shape)), data);
    }
    Tensor tensor = Tensor::uninitialized(dtype, Layout::dense(shape));
    stream.seekg(static_cast<std::streamoff>(offset));
    stream.read(static_cast<char*>(tensor.data()), static_cast<std::streamsize>(length));
    if (!stream) refuse("cannot be read");
    return tensor;
  });
}

Tensor from_raw(const std::string& raw, DType dtype, const Shape& shape) {
  check_byte_count(raw.size(), dtype, shape);
  Tensor tensor = Tensor::uninitialized(dtype, Layout::dense(shape));
  std::ranges::copy(raw, static_cast<char*>(tensor.data()));
  return tensor;
}

// Narrow types, the 16-bit floats among them, are the low bytes of a wider field.
template <class T>
Tensor from_field(const google::protobuf::RepeatedField<T>& field, DType dtype,
                  const Shape& shape) {
  if (field.size() != shape.elements()) {
    refuse("has {} elements of data, but shape {} takes {}", field.size(), to_string(shape),
           shape.elements());
  }
  Tensor tensor = Tensor::uninitialized(dtype, Layout::dense(shape));
  auto* next = static_cast<std::byte*>(tensor.data());
  for (const T& value : field) {
    std::memcpy(next, &value, size_of(dtype));
    next += size_of(dtype);
  }
  return tensor;
}

}  // namespace

std::optional<DType> find_dtype(std::int64_t code) {
  switch (code) {
  case TensorProto::FLOAT16: return DType::f16;
  case TensorProto::BFLOAT16: return DType::bf16;
  case TensorProto::FLOAT: return DType::f32;
  case TensorProto::DOUBLE: return DType::f64;
  case TensorProto::INT8: return DType::i8;
  case TensorProto::INT16: return DType::i16;
  case TensorProto::INT32: return DType::i32;
  case TensorProto::INT64: return DType::i64;
  case TensorProto::UINT8: return DType::u8;
  case TensorProto::UINT16: return DType::u16;
  case TensorProto::UINT32: return DType::u32;
  case TensorProto::UINT64: return DType::u64;
  case TensorProto::BOOL: return DType::boolean;
  default: return std::nullopt;
  }
}

std::optional<DType> find_4_bit_dtype(std::int64_t code) {
  // These are newer than the ONNX 1.12 that Debian has.
  constexpr int uint4 = 21;
  constexpr int int4 = 22;
  if (code != uint4 && code != int4) return std::nullopt;
  return code == int4 ? DType::i8 : DType::u8;
}

Shape as_packed_bytes(TensorProto& proto) {
  const Shape shape(proto.dims());
  proto.set_data_type(find_4_bit_dtype(proto.data_type()) == DType::i8 ? TensorProto::INT8
                                                                       : TensorProto::UINT8);
  proto.clear_dims();
  proto.add_dims((shape.elements() + 1) / 2);
  return shape;
}

DType to_dtype(std::int64_t code) {
  if (const std::optional<DType> dtype = find_dtype(code)) return *dtype;
  refuse("braze lacks the element type {}", type_name(code));
}

std::string type_name(std::int64_t code) {
  if (code < TensorProto::DataType_MIN || code > TensorProto::DataType_MAX)
    return std::to_string(code);
  return TensorProto::DataType_Name(static_cast<TensorProto::DataType>(code));
}

Tensor to_tensor(const TensorProto& proto, const Origin& origin) {
  if (!is_whole(proto)) refuse("is truncated, or is not a tensor");
  const DType dtype = to_dtype(proto.data_type());
  const Shape shape(proto.dims());
  if (proto.data_location() == TensorProto::EXTERNAL)
    return from_external(proto, origin, dtype, shape);
  if (proto.has_raw_data()) return from_raw(proto.raw_data(), dtype, shape);
  switch (dtype) {
  case DType::f32: return from_field(proto.float_data(), dtype, shape);
  case DType::f64: return from_field(proto.double_data(), dtype, shape);
  case DType::i64: return from_field(proto.int64_data(), dtype, shape);
  case DType::u32:
  case DType::u64: return from_field(proto.uint64_data(), dtype, shape);
  default: return from_field(proto.int32_data(), dtype, shape);
  }
}

Tensor take_tensor(TensorProto& proto, const Origin& origin) {
  if (proto.raw_data().size() < least_mapped_bytes || !is_whole(proto) ||
      proto.data_location() == TensorProto::EXTERNAL)
    return to_tensor(proto, origin);
  const DType dtype = to_dtype(proto.data_type());
  const Shape shape(proto.dims());
  check_byte_count(proto.raw_data().size(), dtype, shape);
  const std::shared_ptr<std::string> raw(proto.release_raw_data());
  return {MutableView(raw->data(), dtype, Layout::dense(shape)), raw};
}

}  // namespace braze::importer

braze::Tensor braze::load_onnx_tensor(const std::string& path) {
  return importer::concerning(importer::quote(path), [&] {
    onnx::TensorProto proto;
    std::ifstream stream = importer::open_message(path).stream;
    if (!proto.ParseFromIstream(&stream))
      importer::refuse("is truncated, or is not an ONNX tensor");
    return importer::to_tensor(proto, {.file = path});
  });
}
