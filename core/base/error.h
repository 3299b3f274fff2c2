#pragma once

#include <fmt/core.h>

#include <exception>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace parquetfs::inline base {

/// What went wrong. Decides the errno in a mount, the exit status of a command, and what may be passed over.
enum class Fault {
  kNotFound,     ///< A mistake in a path: an unknown name, operator or value.
  kUsage,        ///< A wrong command line.
  kCorrupt,      ///< Input that breaks its format.
  kUnsupported,  ///< Valid input that needs a feature that parquetfs lacks.
  kLimit,        ///< Valid input that is past a stated limit, or past `--memory`.
  kRefused,      ///< A request that cannot be met as things stand: no table is there, or rows would be lost.
  kDenied,       ///< A local file whose permissions shut this user out.
  kIo,           ///< The system or a server failed. It says nothing about the data, and may pass.
  kStale,        ///< A file changed after the snapshot that names it was taken.
  kCancelled,    ///< The reader left.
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
  /// Whether `--ignore-corrupt-files` may leave the file out.
  bool is_skippable() const { return fault_ == Fault::kCorrupt || fault_ == Fault::kUnsupported; }
  /// Whether another try would fail alike, so that a report may show the failure in place of the data.
  bool is_lasting() const {
    return is_skippable() || fault_ == Fault::kLimit || fault_ == Fault::kRefused || fault_ == Fault::kDenied;
  }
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
[[noreturn]] void corrupt(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Fault::kCorrupt, format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Fault::kUnsupported, format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void past_limit(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Fault::kLimit, format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void refused(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Fault::kRefused, format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void not_found(fmt::format_string<Args...> format, Args&&... args) {
  throw_error(Fault::kNotFound, format, fmt::make_format_args(args...));
}

/// Throws Fault::kCancelled once a stop was requested.
void check_stop(const std::stop_token& stop);

}  // namespace parquetfs::inline base
