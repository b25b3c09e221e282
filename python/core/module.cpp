#include "module.h"

#include <braze/error.h>
#include <braze/version.h>

#include <cstring>

#include "gil.h"

namespace braze::python {
namespace {

void raise(const char* name, const std::exception& error) {
  // A message may quote the bytes of a file, or of its name.
  const nb::object message =
      nb::steal(PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "backslashreplace"));
  PyErr_SetObject(nb::module_::import_("braze._errors").attr(name).ptr(), message.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const PythonFailure& failure) {
    failure.raise();
  } catch (const UsageError& error) {
    raise("UsageError", error);
  } catch (const RuntimeError& error) {
    raise("RuntimeError", error);
  } catch (const Error& error) {
    raise("InternalError", error);
  }
}

}  // namespace
}  // namespace braze::python

NB_MODULE(_core, module) {
  using namespace braze::python;
  module.doc() = "braze's C++ API, for the package to build on.";
  // A daemon thread may hold objects when the interpreter exits.
  nb::set_leak_warnings(false);
  module.attr("version") = nb::str(braze::version().data(), braze::version().size());
  nb::register_exception_translator(translate);
  for (const auto define : {define_arrays, define_trace, define_function, define_kernel_cache,
                            define_collator, define_onnx, define_samples, define_primitives,
                            define_callbacks, define_layers, define_signals, define_positions})
    define(module);
}
