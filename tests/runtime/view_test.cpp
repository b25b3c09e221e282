#include <braze/dlpack.h>

#include <random>

#include "runtime/tensor/dlpack_versioned.h"
#include "tests/runtime/checks.h"

namespace braze::testing {
namespace {

using boost::test_tools::per_element;

BOOST_AUTO_TEST_SUITE(layouts)

BOOST_AUTO_TEST_CASE(shapes_take_any_integer_types) {
  const Shape shape = {std::size_t{2}, 3, std::uint8_t{4}};
  BOOST_TEST(shape.elements() == 24);
  BOOST_TEST(shape[-1] == 4);
  BOOST_TEST((shape == Shape(std::vector<unsigned>{2, 3, 4})));
  BOOST_TEST(Shape().elements() == 1);
  CHECK_REFUSED(shape[3], "axis 3 is out of range for shape [2, 3, 4]; expected -3 to 2");
}

BOOST_AUTO_TEST_CASE(limits_are_named) {
  BOOST_TEST(Shape({1 << 23, 1 << 23}).elements() == max_elements);
  CHECK_REFUSED(Shape({1 << 23, (1 << 23) + 1}), "limit of 2^46 elements");
  CHECK_REFUSED(Shape({0, INT64_MAX, INT64_MAX}), "limit of 2^46 elements");
  CHECK_REFUSED(Shape({SIZE_MAX}), "limit of 2^46 elements");
  CHECK_REFUSED(Shape({2, -1}), "negative extent");
  CHECK_REFUSED(Shape(std::vector(13, 1)), "rank 13 is past the limit of 12");
  CHECK_REFUSED(Layout::strided({3}, {INT64_MIN}), "limit of a span");
  CHECK_REFUSED(Layout::strided({2, 2}, {INT64_MAX, INT64_MAX}), "limit of a span");
  CHECK_REFUSED(Layout::tiled({4, 4}, {1 << 16, 1 << 16}), "limit of 2^31 - 1");
  CHECK_REFUSED(Layout::tiled({4, 4}, {0, 1}), "expected extents of 1 or more");
  CHECK_REFUSED(Layout::strided({2, 3}, {1}), "expected 2 numbers");
  CHECK_REFUSED(Layout::ordered({2, 3}, {1, -1}), "repeats axis 1");
}

BOOST_AUTO_TEST_CASE(equal_mappings_are_equal_layouts) {
  BOOST_TEST((Layout() == Layout::dense({})));
  BOOST_TEST(Layout::strided({1, 3}, {99, 1}).is_dense());
  BOOST_TEST(Layout::strided({0, 3}, {7, -5}).is_dense());
  BOOST_TEST(Layout::tiled({4, 16}, {1, 8}).is_dense());
  BOOST_TEST((Layout::tiled({8, 5}, {8, 1}) == Layout::ordered({8, 5}, {1, 0})));
  BOOST_TEST((Layout::strided({2, 2}, {1, 2}) != Layout::strided({2, 2}, {1, 3})));
  BOOST_TEST((Layout::tiled({8, 8}, {2, 4}) != Layout::tiled({8, 8}, {4, 2})));
}

BOOST_AUTO_TEST_CASE(tiles_need_not_divide_the_shape) {
  const Layout layout = Layout::tiled({2, 11, 3, 5}, {1, 8, 1, 1});
  int wrong = 0;
  for_each_coordinate(layout.shape(), [&](const PerAxis& at) {
    const std::int64_t block = (at[0] * 2) + (at[1] / 8);
    wrong += layout.offset(at) != (((block * 15) + (at[2] * 5) + at[3]) * 8) + (at[1] % 8);
  });
  BOOST_TEST(wrong == 0);
  BOOST_TEST(layout.span() == layout.offset({1, 10, 2, 4}) + 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(views)

BOOST_AUTO_TEST_CASE(a_buffer_must_hold_the_span) {
  const std::vector<int> six = counting(6);
  CHECK_REFUSED(View(six, {2, 4}), "the buffer has 6 elements, but shape [2, 4] needs 8");
  CHECK_REFUSED(View(six, Layout::strided({2, 3}, {4, 1})), "needs 7");
  CHECK_ELEMENTS(View(six, Layout::strided({2, 3}, {-3, 1})), 3, 4, 5, 0, 1, 2);
  CHECK_ELEMENTS(View(six, {}), 0);
  CHECK_REFUSED(View(nullptr, DType::f32, Layout()), "null");
  const auto* bytes = reinterpret_cast<const char*>(six.data());
  CHECK_REFUSED(View(bytes + 2, DType::f32, Layout()), "not aligned to the 4 bytes of f32");
}

BOOST_AUTO_TEST_CASE(slices_follow_python) {
  const std::vector<int> values = counting(7);
  const View view(values, {7});
  CHECK_ELEMENTS(view.slice(0, 1, 6, 2), 1, 3, 5);
  CHECK_ELEMENTS(view.slice(-1, -2, 100), 5, 6);
  CHECK_ELEMENTS(view.slice(0, 100, -100, -3), 6, 3, 0);
  CHECK_ELEMENTS(view.slice(0, 5, 2, -1), 5, 4, 3);
  CHECK_ELEMENTS(view.slice(0, 3, INT64_MIN, INT64_MIN), 3);
  CHECK_ELEMENTS(view.flip(0).slice(0, 0, 2), 6, 5);
  BOOST_TEST(view.slice(0, 4, 4).shape().elements() == 0);
  BOOST_TEST(view.slice(0, 4, 4).flip(0).shape().elements() == 0);
  CHECK_REFUSED(view.slice(0, 0, 1, 0), "the step is 0");
  CHECK_REFUSED(view.slice(1, 0, 1), "slice: axis 1 is out of range");
}

BOOST_AUTO_TEST_CASE(axes_are_selected_permuted_and_broadcast) {
  const std::vector<int> values = counting(6);
  const View view(values, {2, 3});
  CHECK_ELEMENTS(view.permute({1, 0}), 0, 3, 1, 4, 2, 5);
  CHECK_ELEMENTS(view.select(1, -1), 2, 5);
  CHECK_ELEMENTS(view.slice(1, 1, 2).broadcast({2, 2, 2}), 1, 1, 4, 4, 1, 1, 4, 4);
  CHECK_REFUSED(view.select(0, 2), "index 2 is out of range");
  CHECK_REFUSED(view.broadcast({4, 3}), "[2, 3] does not broadcast to [4, 3]");
  CHECK_REFUSED(view.at({0, 3}), "outside shape [2, 3]");
  CHECK_REFUSED(view.at({0}), "outside shape [2, 3]");
}

BOOST_AUTO_TEST_CASE(a_tiled_axis_is_sliced_at_a_tile) {
  const std::vector<int> values = counting(24);
  const View view(values, Layout::tiled({5, 4}, {2, 2}));
  CHECK_ELEMENTS(view.slice(0, 2, 5).select(1, 3), 13, 15, 21);
  CHECK_REFUSED(view.slice(0, 1, 4), "expected the start of a tile");
  CHECK_REFUSED(view.flip(0), "is tiled");
}

BOOST_AUTO_TEST_CASE(reshape_never_moves_elements) {
  const std::vector<int> values = counting(48);
  const View rows = View(values, {4, 12}).slice(1, 0, 12, 2).slice(1, 0, 4);
  for (const Shape& shape : {Shape{2, 2, 4}, Shape{4, 1, 2, 2}})
    BOOST_TEST(elements_of(rows.reshape(shape)) == elements_of(rows), per_element());
  const View evens = View(values, {4, 12}).slice(1, 0, 12, 2);
  BOOST_TEST(elements_of(evens.reshape({3, 8})) == elements_of(evens), per_element());
  CHECK_REFUSED(rows.reshape({16}), "without moving its elements");
  CHECK_REFUSED(rows.reshape({5}), "[4, 4] has 16 elements, but [5] has 5");
}

BOOST_AUTO_TEST_CASE(values_need_the_type_and_a_dense_layout) {
  std::vector<int> values = counting(6);
  const MutableView view(values, {2, 3});
  view.select(0, 1).values<int>()[0] = -1;
  BOOST_TEST(values[3] == -1);
  CHECK_REFUSED(view.values<float>(), "the elements are i32, not f32");
  CHECK_REFUSED(view.flip(0).values<int>(), "is not dense");
}

BOOST_AUTO_TEST_CASE(views_print_as_nested_lists) {
  const std::vector<int> values = counting(2000);
  BOOST_TEST(to_string(View(values, {})) == "i32[] 0");
  BOOST_TEST(to_string(View(values, {2, 0})) == "i32[2, 0] []");
  BOOST_TEST(to_string(View(values, {2, 3})) == "i32[2, 3]\n[[0, 1, 2],\n [3, 4, 5]]");
  BOOST_TEST(to_string(View(values, {2000})) == "i32[2000] [0, 1, 2, ..., 1997, 1998, 1999]");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(tensors)

BOOST_AUTO_TEST_CASE(a_new_tensor_is_aligned_zeros_that_copies_share) {
  Tensor tensor(DType::i16, {3});
  BOOST_TEST(reinterpret_cast<std::uintptr_t>(tensor.data()) % 64 == 0U);
  const Tensor shared = tensor;
  const Tensor copied = Tensor::copy_of(tensor);
  tensor.values<std::int16_t>()[1] = 7;
  CHECK_ELEMENTS(shared, 0, 7, 0);
  CHECK_ELEMENTS(copied, 0, 0, 0);
  CHECK_ELEMENTS(Tensor(DType::f64, Layout::strided({3}, {-2})), 0, 0, 0);
}

BOOST_AUTO_TEST_CASE(copy_of_reads_any_layout) {
  const std::vector<std::int16_t> values = counting<std::int16_t>(4000);
  std::mt19937 random(2);
  const auto three = [&](int low, int high) {
    std::uniform_int_distribution pick(low, high);
    return PerAxis{pick(random), pick(random), pick(random)};
  };
  for (int i = 0; i < 400; ++i) {
    const Shape shape = three(0, 6);
    const View view(values, i % 2 == 0 ? Layout::strided(shape, three(-9, 9))
                                       : Layout::tiled(shape, three(1, 4)));
    const Tensor copy = Tensor::copy_of(view);
    BOOST_TEST(copy.layout().is_dense());
    BOOST_TEST((elements_of(copy) == elements_of(view)), view.layout());
  }
}

BOOST_AUTO_TEST_CASE(any_true_byte_is_copied_as_one) {
  const std::array<std::uint8_t, 3> bytes = {0, 2, 255};
  const Tensor copy = Tensor::copy_of({bytes.data(), DType::boolean, Layout::dense({3})});
  CHECK_ELEMENTS(View(copy.data(), DType::u8, copy.layout()), 0, 1, 1);
}

BOOST_AUTO_TEST_CASE(dlpack_round_trips_without_a_copy) {
  for (int i = 0; i <= static_cast<int>(DType::boolean); ++i) {
    const Tensor original(static_cast<DType>(i), Layout::strided({2, 3}, {1, -2}));
    const Tensor back = from_dlpack(to_dlpack(original));
    BOOST_TEST(back.data() == original.data());
    BOOST_TEST(back.dtype() == original.dtype());
    BOOST_TEST((back.layout() == original.layout()));
  }
  CHECK_REFUSED(to_dlpack(Tensor(DType::f32, Layout::tiled({4, 4}, {2, 2}))), "cannot describe");
}

BOOST_AUTO_TEST_CASE(a_dlpack_producer_is_released_once_and_only_on_success) {
  std::vector<float> values = counting<float>(5);
  std::array<std::int64_t, 2> shape = {2, 2};
  int releases = 0;
  DLManagedTensor managed = {
      .dl_tensor = {.data = values.data(),
                    .device = {kDLCPU, 0},
                    .ndim = 2,
                    .dtype = {kDLComplex, 64, 1},
                    .shape = shape.data(),
                    .strides = nullptr,
                    .byte_offset = sizeof(float)},
      .manager_ctx = &releases,
      .deleter = [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  CHECK_REFUSED(from_dlpack(&managed), "no type of code 5");

  managed.dl_tensor.dtype = {kDLFloat, 32, 1};
  Tensor tensor = from_dlpack(&managed);
  CHECK_ELEMENTS(tensor, 1, 2, 3, 4);
  BOOST_TEST(releases == 0);
  tensor = {};
  BOOST_TEST(releases == 1);
}

// The offsets that DLPack 1 fixes, on a 64-bit machine.
static_assert(offsetof(DLManagedTensorVersioned, deleter) == 16 &&
              offsetof(DLManagedTensorVersioned, flags) == 24 &&
              offsetof(DLManagedTensorVersioned, dl_tensor) == 32);

BOOST_AUTO_TEST_CASE(a_read_only_dlpack_tensor_can_be_read_and_never_written) {
  std::vector<float> values = counting<float>(3);
  const auto owner = std::make_shared<int>();
  const Tensor original(MutableView(values, {3}), owner);
  BOOST_TEST(from_dlpack_versioned(to_dlpack_versioned(original)).data() == original.data());

  DLManagedTensorVersioned* const managed = to_dlpack_versioned(original, /*read_only=*/true);
  BOOST_TEST(managed->version.major == 1);
  BOOST_TEST(managed->flags == 1);
  CHECK_REFUSED(from_dlpack_versioned(managed), "read-only; use from_dlpack_read_only");
  managed->version = {2, 1};
  CHECK_REFUSED(from_dlpack_read_only(managed), "of DLPack 2.1; expected major version 1");
  managed->version = {1, 7};
  std::shared_ptr<const View> view = from_dlpack_read_only(managed);
  CHECK_ELEMENTS(*view, 0, 1, 2);
  BOOST_TEST(owner.use_count() == 3);
  view.reset();
  BOOST_TEST(owner.use_count() == 2);
}

BOOST_AUTO_TEST_CASE(pinned_memory_is_on_the_cpu_and_managed_memory_on_the_gpu) {
  for (const auto& [kind, device] :
       {std::pair(kDLCUDAHost, Device::cpu), std::pair(kDLCUDAManaged, Device::cuda)}) {
    DLManagedTensor* const managed = to_dlpack(Tensor(DType::f32, {3}));
    managed->dl_tensor.device.device_type = kind;
    BOOST_TEST(from_dlpack(managed).device() == device);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace braze::testing
