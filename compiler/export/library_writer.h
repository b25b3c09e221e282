// Gathers the parts of an export, and writes its three files.
#pragma once

#include <braze/aot.h>

#include "compiler/artifact.h"
#include "compiler/export/signature.h"
#include "compiler/export/table_writer.h"
#include "compiler/export/weights_file.h"

namespace braze::codegen {
class BackEnd;
}

namespace braze::compiler {

class LibraryWriter {
 public:
  /// Throws at once for a name, CPUs or a folder that cannot be used.
  LibraryWriter(ExportOptions options, const CompileOptions& compile_options);

  /// One for each CPU, the best first.
  std::vector<std::shared_ptr<const codegen::BackEnd>> back_ends() const;

  /// A variant refers to what it has added to these.
  TableWriter& table_writer() { return tables_; }
  WeightsFile& weights() { return weights_; }
  /// Returns the number by which launches name it.
  std::uint32_t add_kernel(const Object& object);

  /// Adds a variant for the back end at the position `cpu`.
  void add_variant(std::size_t cpu, const tables::Variant& variant);

  ExportedLibrary write(const Signature& signature) &&;

 private:
  struct Cpu {
    std::string name;
    std::shared_ptr<const codegen::BackEnd> back_end;
    std::int64_t register_bytes = 0;
    std::vector<tables::Requirement> requirements;
    std::vector<tables::Variant> variants;
  };

  void add_cpu(const std::string& name, const CompileOptions& compile_options);
  tables::Root root_for(const Signature& signature);

  ExportOptions options_;
  bool is_for_aarch64_ = false;
  std::vector<Cpu> cpus_;
  TableWriter tables_;
  WeightsFile weights_;
  std::vector<Object> kernels_;
  std::map<runtime::Digest, std::uint32_t> kernel_numbers_;
};

}  // namespace braze::compiler
