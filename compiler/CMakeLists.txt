add_library(braze_compiler STATIC
  artifact_builder.cpp
  bind_layouts.cpp
  buffer_plan.cpp
  choose_back_end.cpp
  coincidences.cpp
  compiler.cpp
  dtypes.cpp
  dump_files.cpp
  export/archive.cpp
  export/c_names.cpp
  export/cover.cpp
  export/entry_points.cpp
  export/formula_text.cpp
  export/header.cpp
  export/library_writer.cpp
  export/standalone_files.cpp
  export/weights_file.cpp
  formula_writer.cpp
  jit/link_object.cpp
  jit/loader.cpp
  jit/symbols.cpp
  kernel_facts.cpp
  kernel_key.cpp
  pipeline.cpp
  ports.cpp
  print.cpp
  size_class.cpp
  spare_context.cpp
  stage_names.cpp
  tape.cpp
  weights.cpp)
braze_use_mlir(braze_compiler)
braze_export_folder(braze_compiler)
target_link_libraries(braze_compiler
  PUBLIC braze_ir braze_runtime
  PRIVATE braze_codegen_cpu braze_codegen_cuda braze_passes LLVMObjCopy)
braze_embed_standalone_runtime(export/standalone_files.cpp)
