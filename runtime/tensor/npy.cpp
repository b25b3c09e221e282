#include <braze/npy.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <functional>

#include "runtime/draft_file.h"
#include "runtime/fail.h"
#include "runtime/tensor/file_format.h"

namespace braze {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = runtime::npy_magic;
/// All that version 1 can hold. Only the structured types, which braze lacks, need more.
constexpr std::size_t max_header_bytes = 65535;

struct Header {
  DType dtype = DType::f32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// NumPy's name for a type, without its byte order.
std::string type_code(DType dtype) {
  char kind = 'f';
  if (dtype == DType::bf16) kind = 'V';
  if (dtype == DType::boolean) kind = 'b';
  if (is_signed_integer(dtype)) kind = 'i';
  if (is_unsigned_integer(dtype)) kind = 'u';
  return fmt::format("{}{}", kind, size_of(dtype));
}

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    parse_list("}", [&] {
      const std::string_view key = parse_string();
      if (std::erase(missing, key) == 0)
        fail("the header has an unknown or repeated key {}", quote(key.substr(0, excerpt_size)));
      expect(":");
      if (key == "descr") parse_type(header);
      if (key == "fortran_order") header.fortran_order = parse_bool();
      if (key == "shape") header.shape = parse_shape();
    });
    if (!missing.empty()) fail("the header has no '{}'", missing.front());
    return header;
  }

 private:
  static constexpr std::size_t excerpt_size = 24;

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void malformed(std::string_view expected) const {
    fail("the header is malformed at {}; expected {}", quote(rest_.substr(0, excerpt_size)),
         expected);
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(quote(token));
  }

  void parse_list(std::string_view close, const std::function<void()>& parse_item) {
    while (!accept(close)) {
      parse_item();
      if (accept(",")) continue;
      expect(close);
      break;
    }
  }

  std::string_view parse_string() {
    skip_spaces();
    const bool opens = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = opens ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool parse_bool() {
    if (accept("True")) return true;
    if (!accept("False")) malformed("True or False");
    return false;
  }

  Shape parse_shape() {
    std::vector<std::int64_t> extents;
    expect("(");
    parse_list(")", [&] {
      const char* const first = rest_.data();
      const auto [end, error] =
          std::from_chars(first, first + rest_.size(), extents.emplace_back());
      if (error != std::errc()) malformed("an extent below 2^46");
      rest_.remove_prefix(end - first);
      accept("L");  // As Python 2 wrote it.
    });
    return extents;
  }

  void parse_type(Header& header) {
    if (accept("[")) fail("it holds a structured array; save each field as an array of its own");
    const std::string_view descr = parse_string();
    std::string_view code = descr;
    header.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('O'))
      fail("it holds pickled Python objects; expected an array of numbers");
    for (int i = 0; i <= static_cast<int>(DType::boolean); ++i) {
      header.dtype = static_cast<DType>(i);
      if (type_code(header.dtype) == code) return;
    }
    fail("braze has no type for {}; expected bool, or floats or integers of up to 64 bits",
         quote(descr.substr(0, excerpt_size)));
  }

  std::string_view rest_;
};

/// Bytes of a known total, read in order.
class Source {
 public:
  using Reader = std::function<void(char* target, std::size_t offset, std::size_t size)>;

  Source(std::size_t size, Reader reader) : size_(size), reader_(std::move(reader)) {}

  /// Up to `size` bytes from the start.
  std::string head(std::size_t size) const {
    std::string text(std::min(size, size_), '\0');
    if (!text.empty()) reader_(text.data(), 0, text.size());
    return text;
  }

  void require(std::size_t size, std::string_view what) const {
    if (size > size_ - offset_)
      fail("it is truncated: {} needs {} bytes, but {} are left", what, size, size_ - offset_);
  }

  void read(void* target, std::size_t size) {
    if (size > 0) reader_(static_cast<char*>(target), offset_, size);
    offset_ += size;
  }

  std::string read_text(std::size_t size) {
    require(size, "the header");
    std::string text(size, '\0');
    read(text.data(), size);
    return text;
  }

 private:
  std::size_t size_;
  std::size_t offset_ = 0;
  Reader reader_;
};

/// Throws unless the file starts as an .npy file does. The error says what it is instead.
void check_magic(const Source& source) {
  using enum runtime::FileFormat;
  const std::string head = source.head(runtime::bytes_to_guess_format);
  if (head.empty()) fail("the file is empty");
  if (magic.starts_with(head)) return;  // It will be reported as truncated.
  switch (runtime::guess_format(head)) {
  case npy: return;
  case safetensors: fail("it is a safetensors file; write the array with numpy.save");
  case zip:
    fail(
        "it is an .npz or another zip archive, such as torch.save writes; write one array with "
        "numpy.save");
  case pickle: fail("it is a Python pickle; write the array with numpy.save");
  case lfs_pointer: fail("it is a Git LFS pointer; run `git lfs pull` to fetch the data");
  case unknown: fail("it is not an .npy file; write the array with numpy.save");
  }
}

Header read_header(Source& source) {
  check_magic(source);
  const std::string start = source.read_text(magic.size() + 2);
  const int major = static_cast<unsigned char>(start[magic.size()]);
  const int minor = static_cast<unsigned char>(start[magic.size() + 1]);
  if (major < 1 || major > 3 || minor != 0)
    fail("its format version is {}.{}; expected 1.0, 2.0 or 3.0", major, minor);

  const std::string length = source.read_text(major == 1 ? 2 : 4);
  const auto size =
      Scalar::load(major == 1 ? DType::u16 : DType::u32, length.data()).as<std::size_t>();
  if (size > max_header_bytes)
    fail("its header of {} bytes is past the limit of {}", size, max_header_bytes);
  return HeaderParser(source.read_text(size)).parse();
}

Tensor read_array(Source source) {
  const Header header = read_header(source);
  const std::size_t element_size = size_of(header.dtype);
  const std::size_t bytes = header.shape.elements() * element_size;
  source.require(bytes, fmt::format("{}{}", header.dtype, header.shape));

  PerAxis order;
  const int rank = header.shape.rank();
  for (int i = 0; i < rank; ++i) order.push_back(header.fortran_order ? rank - 1 - i : i);
  Tensor stored = Tensor::uninitialized(header.dtype, Layout::ordered(header.shape, order));
  source.read(stored.data(), bytes);
  if (header.big_endian) {
    auto* data = static_cast<std::byte*>(stored.data());
    for (std::size_t i = 0; i < bytes; i += element_size)
      std::reverse(data + i, data + i + element_size);
  }
  // The copy also turns every true byte into the 1 that C++ requires of a bool.
  const bool ready = stored.layout().is_dense() && header.dtype != DType::boolean;
  return ready ? stored : Tensor::copy_of(stored);
}

std::string format_header(DType dtype, const Shape& shape) {
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(dtype) == 1 ? '|' : '<', type_code(dtype),
                                 fmt::join(shape, ", "), shape.rank() == 1 ? "," : "");
  // The format aligns the elements to 64 bytes.
  const std::size_t start_size = magic.size() + 4;
  text.append(63 - ((start_size + text.size()) % 64), ' ');
  text += '\n';
  return fmt::format("{}{}{}{}{}{}", magic, '\1', '\0', static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

}  // namespace

Tensor parse_npy(std::span<const std::byte> contents) {
  try {
    return read_array({contents.size(), [&](char* target, std::size_t offset, std::size_t size) {
                         std::memcpy(target, contents.data() + offset, size);
                       }});
  } catch (const UsageError& error) {
    fail("cannot read .npy data: {}", error.what());
  }
}

Tensor load_npy(const std::string& path) {
  try {
    std::error_code error;
    const std::size_t file_size = fs::file_size(path, error);
    if (error == std::errc::not_supported) fail("it is not a regular file");
    if (error) fail("{}", error.message());
    std::ifstream file(path, std::ios::binary);
    if (!file) fail("{}", std::generic_category().message(errno));
    return read_array({file_size, [&](char* target, std::size_t offset, std::size_t size) {
                         file.seekg(static_cast<std::streamoff>(offset));
                         if (!file.read(target, static_cast<std::streamsize>(size)))
                           fail<RuntimeError>("cannot read {}: it ended early", quote(path));
                       }});
  } catch (const UsageError& error) {
    fail("cannot read {}: {}", quote(path), error.what());
  }
}

void save_npy(const std::string& path, const View& view) {
  if (view.device() != Device::cpu)
    fail("save_npy: the elements are on {}; expected the cpu", view.device());
  const bool ready = view.layout().is_dense() && view.dtype() != DType::boolean;
  const Tensor copy = ready ? Tensor() : Tensor::copy_of(view);
  const View& dense = ready ? view : copy.view();

  runtime::DraftFile file(path);
  file.write(format_header(dense.dtype(), dense.shape()));
  file.write(
      {static_cast<const char*>(dense.data()), dense.shape().elements() * size_of(dense.dtype())});
  file.commit();
}

}  // namespace braze
