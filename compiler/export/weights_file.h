#pragma once

#include <braze/tensor.h>

#include <functional>
#include <map>

#include "runtime/cache/digest.h"
#include "runtime/standalone/tables.h"

namespace braze::compiler {

/// The constants of an export's plans, as their kernels read them. Equal ones are stored once.
class WeightsFile {
 public:
  /// Returns where `constant`, which is dense, starts in the file.
  std::size_t add(const Tensor& constant);

  runtime::standalone::WeightsHeader header() const;
  /// The size of the file without its header.
  std::size_t tensor_bytes() const { return end_ - sizeof(runtime::standalone::WeightsHeader); }
  /// Passes the file's contents to `write`, in pieces.
  void write(const std::function<void(std::string_view)>& write) const;

 private:
  /// Each tensor is kept, so that later plans find it in the weight store and at the same address.
  std::map<std::pair<const void*, std::size_t>, std::pair<Tensor, std::size_t>> known_;
  std::map<runtime::Digest, std::size_t> offsets_;
  std::vector<std::string_view> contents_;
  /// The digest of each of `contents_`, one after another.
  std::string digests_;
  std::size_t end_ = sizeof(runtime::standalone::WeightsHeader);
};

}  // namespace braze::compiler
