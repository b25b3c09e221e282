#include "compiler/export/weights_file.h"

#include "compiler/dense_bytes.h"
#include "runtime/tensor/memory.h"

namespace braze::compiler {

using runtime::buffer_alignment;
using runtime::standalone::WeightsHeader;

std::size_t WeightsFile::add(const Tensor& constant) {
  const std::string_view bytes = dense_bytes(constant);
  const std::pair<const void*, std::size_t> memory(bytes.data(), bytes.size());
  if (const auto found = known_.find(memory); found != known_.end()) return found->second.second;

  const runtime::Digest digest = runtime::digest_of(bytes);
  const auto [entry, is_new] = offsets_.try_emplace(digest, end_);
  if (is_new) {
    contents_.push_back(bytes);
    digests_ += runtime::to_hex(digest);
    end_ += runtime::round_up(bytes.size(), buffer_alignment);
  }
  known_.try_emplace(memory, constant, entry->second);
  return entry->second;
}

WeightsHeader WeightsFile::header() const {
  const auto [high, low] = runtime::digest_of(digests_);
  return {.file_bytes = end_, .digest = {high, low}};
}

void WeightsFile::write(const std::function<void(std::string_view)>& write) const {
  const WeightsHeader first = header();
  write({reinterpret_cast<const char*>(&first), sizeof first});
  for (const std::string_view bytes : contents_) {
    write(bytes);
    write(std::string(runtime::round_up(bytes.size(), buffer_alignment) - bytes.size(), '\0'));
  }
}

}  // namespace braze::compiler
