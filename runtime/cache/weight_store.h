// Lets the graphs and programs of one function share their large constants.
#pragma once

#include <braze/tensor.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace braze::runtime {

/// A dense, read-only tensor on the CPU, and the name by which the IR refers to it.
struct Weight {
  /// A store never gives one name to two different weights.
  std::string name;
  Tensor values;
};

/// An index of weights, of their copies on devices, and of the tensors computed from them. It owns
/// none of these: an entry lives for as long as a tensor that was returned for it. Thread-safe.
class WeightStore {
 public:
  /// A weight with the elements of `values`, which are copied unless the store has equal ones.
  Weight copy_of(const View& values);
  /// A weight that shares the memory of `values` if that is dense, and else a copy that is made
  /// once for each address and layout.
  Weight share(const Tensor& values);

  /// A copy on a GPU of `weight`, which nothing writes to. It is made once for each GPU.
  Tensor upload(const Tensor& weight, Device device);

  using Make = std::function<std::vector<Tensor>()>;
  /// The tensors for `key`. If several threads miss it together, one calls `make` and the others
  /// wait. `make` may use the store for other keys, and must not call a user's code.
  std::vector<Tensor> find_or_make(const std::string& key, const Make& make);

 private:
  struct Entry;

  std::shared_ptr<Entry> entry_for(const std::string& key);
  Weight find_or_make_weight(const std::string& key, const Make& make);

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Entry>> entries_;
  std::size_t size_after_sweep_ = 0;
  std::int64_t weights_named_ = 0;
};

}  // namespace braze::runtime
