#include "frontend/export/export.h"

#include "frontend/export/variant_writer.h"

namespace braze::frontend {
namespace {

using compiler::Box;

void check_options(const CompileOptions& options) {
  if (options.device != Device::cpu)
    fail("export: the device is {}, but only code for a CPU can be exported", options.device);
  for (const std::vector<Layout>* layouts : {&options.input_layouts, &options.output_layouts}) {
    if (llvm::all_of(*layouts, std::mem_fn(&Layout::is_dense))) continue;
    fail(
        "export: the options have a layout that is not dense, but an export takes only dense "
        "arrays");
  }
}

/// Variants whose plans serve all the sizes that the survey found.
std::vector<WrittenVariant> cover_with_variants(const Survey& survey,
                                                const codegen::BackEnd& back_end,
                                                compiler::LibraryWriter& library) {
  std::vector<WrittenVariant> variants;
  for (const Route& route : survey.routes) {
    // A variant has no hull if later ones have taken all its sizes.
    std::vector<std::pair<WrittenVariant, std::optional<Box>>> made;
    const auto plan = [&](const compiler::Point& point) {
      if (variants.size() + made.size() == max_exported_plans)
        fail("export: the ranges need more than {} plans; narrow them, above all at their low ends",
             max_exported_plans);
      made.emplace_back(write_variant(route, point, back_end, survey.signature, library),
                        std::nullopt);
      return compiler::Region{made.back().first.checks};
    };
    compiler::Cover cover(plan, [&](const Box& box, std::size_t region) {
      std::optional<Box>& hull = made[region].second;
      hull = compiler::hull(hull.value_or(box), box);
    });
    for (const Box& box : route.boxes) cover.extend_over(box);

    std::vector<runtime::Interval> values;
    for (auto& [written, hull] : made) {
      if (!hull) continue;
      if (compiler::run_over(*hull, written.sizing_steps, values) < written.sizing_steps.size())
        fail("export: the size of the workspace overflows; narrow the ranges");
      written.variant.ranges = library.table_writer().list(*hull);
      variants.push_back(std::move(written));
    }
  }
  return variants;
}

/// The header promises an output in place only where every variant allows it.
void keep_common_overwrites(const WrittenVariant& written, compiler::Signature& signature) {
  for (const auto [output, allowed] : llvm::zip_equal(signature.outputs, written.overwrites)) {
    if (allowed)
      std::erase_if(output.overwrites, [&list = *allowed](std::size_t input) {
        return !llvm::is_contained(list, input);
      });
  }
}

}  // namespace

ExportedLibrary export_subject(const Subject& subject, const ExportOptions& options) {
  check_options(subject.options);
  compiler::LibraryWriter library(options, subject.options);
  const Survey found = survey(subject);

  compiler::Signature signature = found.signature;
  signature.name = options.name;
  for (compiler::Signature::Tensor& output : signature.outputs) {
    for (const auto [position, input] : llvm::enumerate(signature.inputs)) {
      if (input.extents == output.extents) output.overwrites.push_back(position);
    }
  }
  for (const auto [cpu, back_end] : llvm::enumerate(library.back_ends())) {
    for (const WrittenVariant& written : cover_with_variants(found, *back_end, library)) {
      library.add_variant(cpu, written.variant);
      keep_common_overwrites(written, signature);
    }
  }
  return std::move(library).write(signature);
}

}  // namespace braze::frontend
