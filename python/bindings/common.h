// What every extension shares: errors that arrive as octavo.Error, and calls that Ctrl-C stops.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <future>
#include <stop_token>
#include <string_view>
#include <thread>
#include <utility>

#include "octavo/error.h"

namespace octavo::bindings {

namespace nb = nanobind;

// Text that may hold a file name, which need not be UTF-8.
inline nb::str lenient_str(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

inline void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nb::object type =
          nb::module_::import_("octavo._errors")
              .attr(error.code() == Code::invalid_argument ? "ArgumentError" : "Error");
      const nb::object value = type(lenient_str(to_string(error.code())),
                                    lenient_str(error.cause()), lenient_str(error.remedy()));
      PyErr_SetObject(type.ptr(), value.ptr());
    }
  });
}

// Runs work(stop_token) on a thread of its own without the GIL, while this thread lets Python's
// signal handlers run. When one raises, the work is stopped and awaited, and the exception passed
// on.
template <class Work>
auto interruptible(Work work) {
  std::packaged_task<decltype(work(std::stop_token{}))(std::stop_token)> task{std::move(work)};
  auto result = task.get_future();
  std::jthread worker{std::move(task)};
  while (true) {
    {
      const nb::gil_scoped_release released;
      if (result.wait_for(std::chrono::milliseconds{50}) == std::future_status::ready) break;
    }
    if (PyErr_CheckSignals() != 0) {
      const nb::gil_scoped_release released;
      worker.request_stop();
      worker.join();
      break;
    }
  }
  if (PyErr_Occurred() != nullptr) throw nb::python_error{};
  return result.get();
}

}  // namespace octavo::bindings
