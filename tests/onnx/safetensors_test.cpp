// Weights in the safetensors format.
#include <braze/safetensors.h>

#include "tests/onnx/models.h"
#include "tests/runtime/checks.h"

namespace braze::onnx_testing {
namespace {

std::map<std::string, Tensor> load_file(const std::string& header, const std::string& data) {
  std::string length(8, '\0');
  length[0] = static_cast<char>(header.size());
  const ScratchFolder folder;
  return load_safetensors(folder.write("weights.safetensors", length + header + data));
}

std::string entry(const std::string& dtype, const std::string& shape, const std::string& offsets) {
  return R"({"w":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets +
         "}}";
}

BOOST_AUTO_TEST_SUITE(safetensors)

BOOST_AUTO_TEST_CASE(tensors_are_read_by_name) {
  const auto weights = load_file(R"({"__metadata__":{"format":"pt"},
      "é":{"dtype":"I16","shape":[],"data_offsets":[3,5]},
      "none":{"dtype":"F32","shape":[0,2],"data_offsets":[3,3]},
      "w":{"dtype":"U8","shape":[3],"data_offsets":[0,3]}}   )",
                                 "\1\2\3\4\1");
  BOOST_TEST(weights.size() == 3U);
  CHECK_ELEMENTS(weights.at("w"), 1, 2, 3);
  CHECK_ELEMENTS(weights.at("é"), 260);
  BOOST_TEST(weights.at("none").shape() == (Shape{0, 2}));
}

BOOST_AUTO_TEST_CASE(any_true_byte_becomes_one) {
  const auto weights = load_file(entry("BOOL", "[3]", "[0,3]"), std::string("\xff\0\2", 3));
  CHECK_ELEMENTS(View(weights.at("w").data(), DType::u8, Layout::dense({3})), 1, 0, 1);
}

BOOST_AUTO_TEST_CASE(malformed_files_are_refused) {
  CHECK_REFUSED(load_file(entry("F8_E4M3", "[2]", "[0,2]"), "ab"), "F8_E4M3");
  for (const std::string& header :
       {entry("U8", "[3]", "[0,3]"), entry("U8", "[1]", "[0,2]"), entry("U8", "[2]", "[2,0]"),
        entry("U8", "[-2]", "[0,2]"), entry("U8", "[2]", "[-2,0]"), entry("U8", "2", "[0,2]"),
        entry("U8", "[4294967296,4294967296]", "[0,0]"), std::string("{"), std::string("[1]")}) {
    CHECK_REFUSED(load_file(header, "ab"), "weights.safetensors");
  }
  const ScratchFolder folder;
  CHECK_REFUSED(load_safetensors(folder.write("page", "<!DOCTYPE html>")), "is not safetensors");
  CHECK_REFUSED(load_safetensors(folder.path("missing").string()), "No such file");
}

BOOST_AUTO_TEST_CASE(other_formats_are_named) {
  const ScratchFolder folder;
  CHECK_REFUSED(load_safetensors(folder.write("a", "PK\3\4 and so on")), "torch.save");
  CHECK_REFUSED(load_safetensors(folder.write("b", "\x93NUMPY and so on")), "load_npy");
  CHECK_REFUSED(load_safetensors(folder.write("c", "version https://git-lfs.github.com")), "LFS");
  CHECK_REFUSED(load_safetensors(folder.write("d", "")), "is empty");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::onnx_testing
