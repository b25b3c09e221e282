// Giving up the GIL, and taking it back in a way that survives the interpreter's exit.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>

namespace braze::python {

namespace nb = nanobind;

/// Runs a function of Python's C API that may wait for the GIL. An exiting interpreter ends such a
/// thread with `pthread_exit`, whose unwinding aborts the process at the first destructor or
/// `catch (...)`. So the thread sleeps here instead, as Python 3.14 makes it do.
template <class Call>
auto surviving_exit(Call call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// Lets other Python threads run for a scope.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    surviving_exit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <class Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// Holds the GIL for a scope, whether or not the thread had it.
class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = surviving_exit(PyGILState_Ensure);
};

/// Calls Python code, which may give up the GIL at any time.
template <class... Args>
nb::object call_python(nb::handle function, const Args&... arguments) {
  const nb::tuple packed = nb::make_tuple(arguments...);
  PyObject* const result =
      surviving_exit([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// A Python exception on its way through braze, which may keep it and throw it again on several
/// threads. A `python_error` can be raised only once.
class PythonFailure : public std::exception {
 public:
  explicit PythonFailure(const nb::python_error& error)
      : value_(error.value().inc_ref().ptr(), [](PyObject* value) {
          const WithGil held;
          surviving_exit([&] { Py_DECREF(value); });
        }) {}

  bool is_a(nb::handle type) const {
    return PyErr_GivenExceptionMatches(value_.get(), type.ptr()) != 0;
  }
  void raise() const {
    PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(value_.get())), value_.get());
  }

 private:
  std::shared_ptr<PyObject> value_;
};

}  // namespace braze::python
