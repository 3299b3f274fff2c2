#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace parquetfs::inline base {

/// Who is at fault. Decides the errno in a mount and the exit status of a command.
enum class Fault {
  kNotFound,     ///< A mistake in a path: an unknown name, operator or value.
  kBadData,      ///< A source that cannot be read, is damaged, or is past a limit.
  kUnavailable,  ///< A server that fails or refuses. It says nothing about the data, so it is never remembered.
  kStale,        ///< A file changed after the snapshot that names it was taken.
  kCancelled,    ///< The reader left.
  kUsage,        ///< A wrong command line.
};

/// The one exception that parquetfs throws. Each layer adds what it knows on the way up; the innermost wins.
class Error : public std::exception {
 public:
  Error(Fault fault, std::string cause);

  Error& in_file(std::string_view file);
  Error& in_column(std::string_view column);
  /// Puts a position, such as "row group 3", before any that is there.
  Error& at(std::string_view position);

  Fault fault() const { return fault_; }
  bool has_position() const { return !position_.empty(); }
  const std::string& cause() const { return cause_; }
  /// "file: column 'name': position: cause", less what is not known.
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  void compose();

  Fault fault_;
  std::string cause_, file_, column_, position_, message_;
};

[[noreturn]] void throw_error(Fault fault, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void fail(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(fault, format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void bad_data(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Fault::kBadData, format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void not_found(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Fault::kNotFound, format, fmt::make_format_args(args...));
}

}  // namespace parquetfs::inline base
