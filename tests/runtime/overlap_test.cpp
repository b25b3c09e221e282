#include "runtime/tensor/overlap.h"

#include <random>
#include <set>

#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

using runtime::Overlap;

class RandomViews {
 public:
  Layout layout() {
    const int rank = pick(0, 3);
    const bool tiled = pick(0, 3) == 0;
    PerAxis extents;
    PerAxis steps;
    for (int axis = 0; axis < rank; ++axis) {
      extents.push_back(pick(1, 5));
      steps.push_back(tiled ? pick(1, 4) : pick(-16, 16));
    }
    return tiled ? Layout::tiled(extents, steps) : Layout::strided(extents, steps);
  }

  View view() {
    const DType dtype = std::array{DType::u8, DType::f16, DType::f32}[pick(0, 2)];
    const auto* middle = reinterpret_cast<const std::byte*>(&memory_[memory_.size() / 2]);
    return {middle + (pick(0, 24) * size_of(dtype)), dtype, layout()};
  }

 private:
  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  std::mt19937 random_{3};
  std::vector<float> memory_ = std::vector<float>(2048);
};

std::set<std::uintptr_t> bytes_of(const View& view) {
  std::set<std::uintptr_t> bytes;
  const std::size_t size = size_of(view.dtype());
  for_each_coordinate(view.shape(), [&](const PerAxis& at) {
    for (std::size_t byte = 0; byte < size; ++byte)
      bytes.insert(reinterpret_cast<std::uintptr_t>(view.data()) +
                   (view.layout().offset(at) * size) + byte);
  });
  return bytes;
}

Overlap answer(bool overlaps) { return overlaps ? Overlap::yes : Overlap::no; }

BOOST_AUTO_TEST_SUITE(overlaps)

BOOST_FIXTURE_TEST_CASE(answers_match_enumerating_the_bytes, RandomViews) {
  constexpr int trials = 40'000;
  int shared = 0;
  int repeated = 0;
  for (int i = 0; i < trials; ++i) {
    const View a = view();
    const View b = view();
    std::set<std::uintptr_t> all = bytes_of(a);
    const bool repeats = all.size() < a.shape().elements() * size_of(a.dtype());
    std::set<std::uintptr_t> duplicates = bytes_of(b);
    all.merge(duplicates);
    shared += !duplicates.empty();
    repeated += repeats;
    if (runtime::overlap(a, b) != answer(!duplicates.empty()))
      BOOST_FAIL(a.layout() << " and " << b.layout());
    if (runtime::self_overlap(a.layout()) != answer(repeats)) BOOST_FAIL(a.layout());
  }
  // Both answers were given often.
  BOOST_TEST((shared > trials / 10 && shared < trials * 9 / 10), shared);
  BOOST_TEST((repeated > trials / 20 && repeated < trials / 2), repeated);
}

BOOST_AUTO_TEST_CASE(huge_interleaved_views_are_decided) {
  // No element is read, and a search that visited the rows would give up.
  const View whole(reinterpret_cast<const void*>(4096), DType::f32,
                   Layout::dense({1 << 30, 1000, 10}));
  BOOST_TEST((runtime::overlap(whole.slice(2, 0, 3), whole.slice(2, 3, 10)) == Overlap::no));
  BOOST_TEST((runtime::overlap(whole.slice(2, 0, 10, 2), whole.slice(2, 1, 10, 4).flip(0)) ==
              Overlap::no));
  BOOST_TEST(
      (runtime::overlap(whole.slice(0, 0, INT64_MAX, 3).slice(1, 0, 400),
                        whole.slice(0, 1, INT64_MAX, 7).slice(1, 400, 1000)) == Overlap::no));
  BOOST_TEST((runtime::overlap(whole.slice(1, 0, 501), whole.slice(1, 500, 1000)) == Overlap::yes));
  BOOST_TEST((runtime::self_overlap(whole.permute({2, 0, 1}).flip(1).layout()) == Overlap::no));
}

BOOST_AUTO_TEST_CASE(an_empty_view_overlaps_nothing) {
  const std::vector<int> values(8);
  const View view(values, {8});
  BOOST_TEST((runtime::overlap(view, view.slice(0, 3, 3)) == Overlap::no));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
