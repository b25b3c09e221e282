// Arguments and results. Callers write braced lists or pass vectors, and seldom name these types.
#pragma once

#include <braze/tensor.h>

namespace braze {

/// A view, a tensor (which is borrowed), or a C++ number.
class Argument {
 public:
  /// These constructors are implicit. The elements must stay valid until the call returns.
  Argument(const View& view) : view_(view) {}
  Argument(const Tensor& tensor) : view_(tensor.view()) {}
  Argument(Scalar number) : number_(number) {}
  template <Element T>
  Argument(T number) : number_(number) {}

 private:
  friend class Arguments;

  std::optional<View> view_;
  Scalar number_;
};

namespace detail {

template <class Range, class... Types>
concept RangeOf = (std::is_same_v<std::remove_const_t<ElementOf<Range>>, Types> || ...);

}  // namespace detail

/// Borrows a braced list of arguments, or a vector, array or span of arguments, views or tensors.
/// For use as a parameter only.
class Arguments {
 public:
  /// One argument. Exactly one of the two pointers is set.
  struct Item {
    const View* view = nullptr;
    const Scalar* number = nullptr;
  };

  /// No arguments.
  Arguments() = default;
  Arguments(std::initializer_list<Argument> list) : Arguments(list.begin(), list.size()) {}
  template <detail::RangeOf<Argument, View, MutableView, Tensor> Range>
  Arguments(const Range& range) : Arguments(std::data(range), std::size(range)) {}

  /// The number of arguments, and the argument at `index`, which is unchecked.
  std::size_t size() const { return size_; }
  Item operator[](std::size_t index) const { return get_(items_, index); }

 private:
  template <class T>
  Arguments(const T* items, std::size_t size) : items_(items), size_(size), get_(get<T>) {}

  template <class T>
  static Item get(const void* items, std::size_t index) {
    const T& item = static_cast<const T*>(items)[index];
    if constexpr (std::is_same_v<T, Argument>) {
      return item.view_ ? Item{.view = &*item.view_} : Item{.number = &item.number_};
    } else {
      return {.view = &static_cast<const View&>(item)};
    }
  }

  const void* items_ = nullptr;
  std::size_t size_ = 0;
  Item (*get_)(const void*, std::size_t) = nullptr;
};

/// Borrows a braced list, vector, array or span of mutable views or tensors. For use as a parameter
/// only.
class Results {
 public:
  /// No results.
  Results() = default;
  Results(std::initializer_list<MutableView> list) : Results(std::span(list)) {}
  template <detail::RangeOf<MutableView> Range>
  Results(const Range& views) : views_(std::data(views)), size_(std::size(views)) {}
  template <detail::RangeOf<Tensor> Range>
  Results(Range& tensors) : tensors_(std::data(tensors)), size_(std::size(tensors)) {}

  /// The number of results, and the result at `index`, which is unchecked.
  std::size_t size() const { return size_; }
  const MutableView& operator[](std::size_t index) const {
    return tensors_ != nullptr ? tensors_[index].view() : views_[index];
  }

 private:
  const MutableView* views_ = nullptr;
  Tensor* tensors_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace braze
