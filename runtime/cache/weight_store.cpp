#include "runtime/cache/weight_store.h"

#include "runtime/cache/digest.h"
#include "runtime/cuda/driver.h"
#include "runtime/fail.h"
#include "runtime/threads/fork.h"

namespace braze::runtime {

struct WeightStore::Entry {
  /// Fills the entry if it is empty, and returns tensors that keep it alive.
  static std::vector<Tensor> get(const std::shared_ptr<Entry>& entry, const Make& make) {
    const Lock lock(entry->mutex);
    if (entry->tensors.empty()) entry->tensors = make();
    std::vector<Tensor> tensors;
    tensors.reserve(entry->tensors.size());
    for (Tensor& tensor : entry->tensors) tensors.emplace_back(tensor.view(), entry);
    return tensors;
  }

  std::mutex mutex;
  std::vector<Tensor> tensors;
  /// Only a weight has a name. The store's mutex guards it.
  std::string name;
};

std::shared_ptr<WeightStore::Entry> WeightStore::entry_for(const std::string& key) {
  const Lock lock(mutex_);
  // Sweeping whenever the index has doubled costs a constant time for each insertion.
  if (entries_.size() > 2 * size_after_sweep_) {
    std::erase_if(entries_, [](const auto& item) { return item.second.expired(); });
    size_after_sweep_ = entries_.size();
  }
  std::weak_ptr<Entry>& listed = entries_[key];
  std::shared_ptr<Entry> entry = listed.lock();
  if (!entry) listed = entry = std::make_shared<Entry>();
  return entry;
}

std::vector<Tensor> WeightStore::find_or_make(const std::string& key, const Make& make) {
  return Entry::get(entry_for(key), make);
}

Weight WeightStore::find_or_make_weight(const std::string& key, const Make& make) {
  const std::shared_ptr<Entry> entry = entry_for(key);
  Tensor values = Entry::get(entry, make).front();
  const Lock lock(mutex_);
  if (entry->name.empty()) entry->name = fmt::format("weight_{}", weights_named_++);
  return {.name = entry->name, .values = std::move(values)};
}

Weight WeightStore::copy_of(const View& values) {
  std::optional<Tensor> copy;
  if (!values.layout().is_dense()) copy = Tensor::copy_of(values);
  const Digest contents = digest_of({static_cast<const char*>(copy ? copy->data() : values.data()),
                                     values.shape().elements() * size_of(values.dtype())});
  return find_or_make_weight(
      fmt::format("{}{} holding {}", values.dtype(), values.shape(), to_hex(contents)),
      [&] { return std::vector{copy ? *copy : Tensor::copy_of(values)}; });
}

Weight WeightStore::share(const Tensor& values) {
  return find_or_make_weight(
      fmt::format("{}{} at {}", values.dtype(), values.layout(), values.data()), [&] {
        if (values.layout().is_dense()) return std::vector{values};
        // Keeping the original stops another tensor from taking its address, and so its key.
        return std::vector{Tensor::copy_of(values), values};
      });
}

Tensor WeightStore::upload(const Tensor& weight, Device device) {
  // Keeping the original stops another tensor from taking its address, and so its key.
  const Make upload = [&] { return std::vector{cuda::upload(weight, device), weight}; };
  const std::string key =
      fmt::format("{}{} at {} on {}", weight.dtype(), weight.shape(), weight.data(), device);
  return find_or_make(key, upload).front();
}

}  // namespace braze::runtime
