#include <braze/npy.h>

#include "tests/runtime/checks.h"
#include "tests/runtime/scratch_folder.h"

namespace braze::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& data = "", char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& descr, const std::string& shape,
                   const std::string& fortran = "False") {
  return "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

Tensor parse(const std::string& contents) { return parse_npy(std::as_bytes(std::span(contents))); }

BOOST_AUTO_TEST_SUITE(npy_files)

BOOST_AUTO_TEST_CASE(every_version_is_read) {
  for (const char version : {'\1', '\2', '\3'})
    CHECK_ELEMENTS(parse(npy(header("|i1", "(2,)"), "\x01\xff", version)), 1, -1);
}

BOOST_AUTO_TEST_CASE(either_byte_order_and_axis_order_is_read) {
  CHECK_ELEMENTS(parse(npy(header("<u2", "(1,)"), "\1\2")), 513);
  CHECK_ELEMENTS(parse(npy(header(">u2", "(1,)"), "\1\2")), 258);
  CHECK_ELEMENTS(parse(npy(header(">f4", "()"), "\x3f\xc0\0\0"s)), 1.5);
  const Tensor fortran = parse(npy(header("|u1", "(2, 3)", "True"), "\1\2\3\4\5\6"));
  BOOST_TEST(fortran.layout().is_dense());
  CHECK_ELEMENTS(fortran, 1, 3, 5, 2, 4, 6);
}

BOOST_AUTO_TEST_CASE(headers_from_other_writers_are_read) {
  CHECK_ELEMENTS(parse(npy(header("|u1", "(1L, 2L)"), "\7\6")), 7, 6);
  CHECK_ELEMENTS(parse(npy(R"({"shape":( 1 , 1 ),"fortran_order":False,"descr":"u1"})", "\5")), 5);
  BOOST_TEST(parse(npy(header("<V2", "(0, 4)"))).dtype() == DType::bf16);
}

BOOST_AUTO_TEST_CASE(other_kinds_of_file_are_named) {
  CHECK_REFUSED(parse(""), "is empty");
  CHECK_REFUSED(parse("PK\3\4 and so on"), ".npz");
  CHECK_REFUSED(parse("version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
  CHECK_REFUSED(parse("\x80\4\x95"), "pickle");
  CHECK_REFUSED(parse("\x80\0\0\0\0\0\0\0{}"s), "a safetensors file");
  CHECK_REFUSED(parse("1,2,3\n"), "not an .npy file");
  CHECK_REFUSED(parse(npy(header("|O", "(1,)"))), "pickled Python objects");
  CHECK_REFUSED(parse(npy("{'descr': [('a', '<f4')]}")), "structured array");
  CHECK_REFUSED(parse(npy(header("<c8", "(1,)"))), "no type for \"<c8\"");
  CHECK_REFUSED(parse(npy(header("<f4", "(1,)"), "", 4)), "version is 4.0");
}

BOOST_AUTO_TEST_CASE(damage_is_refused_before_any_large_allocation) {
  const std::string whole = npy(header("<f4", "(2,)"), "12345678");
  for (std::size_t size = 1; size < whole.size(); ++size)
    CHECK_REFUSED(parse(whole.substr(0, size)), "truncated");
  CHECK_REFUSED(parse(npy(header("<f8", "(1000000, 1000000)"))), "needs 8000000000000 bytes");
  CHECK_REFUSED(parse(npy(header("<f8", "(4294967296, 4294967296)"))), "limit of 2^46");
  CHECK_REFUSED(parse(npy(header("<f8", "(99999999999999999999,)"))), "malformed");
  CHECK_REFUSED(parse(npy(header("<f8", "(-1,)"))), "negative extent");
  CHECK_REFUSED(parse("\x93NUMPY\2\0\xff\xff\xff\xff"s), "past the limit of 65535");
  CHECK_REFUSED(parse(npy("{'descr': '<f4', 'shape': ()}")), "no 'fortran_order'");
  CHECK_REFUSED(parse(npy("{'a\nb': 1}")), R"("a\nb")");
}

BOOST_FIXTURE_TEST_CASE(a_saved_file_has_the_specified_bytes, ScratchFolder) {
  const std::vector<std::int16_t> values = {1, 258};
  save_npy(path() + "/a.npy", View(values, {2}).flip(0));
  std::string padded = header("<i2", "(2,)");
  padded.insert(padded.size() - 1, 118 - padded.size(), ' ');
  BOOST_TEST(read("a.npy") == npy(padded, "\2\1\1\0"s));
}

BOOST_FIXTURE_TEST_CASE(every_type_and_rank_round_trips, ScratchFolder) {
  const std::string file = path() + "/a b=é.npy";
  std::vector<std::uint64_t> words(6);
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = 0x3132333400363738 + (i * 0x0101010100010101);
  for (int i = 0; i <= static_cast<int>(DType::boolean); ++i) {
    for (const Shape& shape : {Shape{}, Shape{0, 2}, Shape{6}, Shape{1, 2, 3}}) {
      const View view(words.data(), static_cast<DType>(i), Layout::dense(shape));
      save_npy(file, view);
      BOOST_TEST(to_string(load_npy(file)) == to_string(view));
    }
  }
  BOOST_TEST(std::distance(fs::directory_iterator(path()), {}) == 1);
}

BOOST_FIXTURE_TEST_CASE(a_private_file_stays_private, ScratchFolder) {
  const std::string file = write("a.npy", "");
  constexpr fs::perms own = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(file, own);
  save_npy(file, View());
  BOOST_TEST((fs::status(file).permissions() == own));
}

BOOST_FIXTURE_TEST_CASE(file_errors_name_the_path, ScratchFolder) {
  CHECK_REFUSED(load_npy(path() + "/missing.npy"), "missing.npy\": No such file");
  CHECK_REFUSED(load_npy(path()), "Is a directory");
  CHECK_REFUSED(load_npy(write("a.npz", "PK")), "a.npz\": it is an .npz");
  CHECK_REFUSED(save_npy(path(), View()), "not a regular file");
  BOOST_TEST(contains(message_of<RuntimeError>([&] { save_npy(path() + "/no/a.npy", View()); }),
                      "no/a.npy\": No such file"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
