#include "core/base/error.h"

namespace parquetfs::inline base {

Error::Error(Fault fault, std::string cause) : fault_(fault), cause_(std::move(cause)) { compose(); }

Error& Error::in_file(std::string_view file) {
  if (file_.empty()) file_ = file;
  compose();
  return *this;
}

Error& Error::in_column(std::string_view column) {
  if (column_.empty()) column_ = column;
  compose();
  return *this;
}

Error& Error::at(std::string_view position) {
  position_ = position_.empty() ? std::string(position) : fmt::format("{}, {}", position, position_);
  compose();
  return *this;
}

void Error::compose() {
  message_.clear();
  if (!file_.empty()) message_ += file_ + ": ";
  if (!column_.empty()) message_ += "column '" + column_ + "': ";
  if (!position_.empty()) message_ += position_ + ": ";
  message_ += cause_;
}

void throw_error(Fault fault, fmt::string_view format, fmt::format_args args) {
  throw Error(fault, fmt::vformat(format, args));
}

void check_stop(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Fault::kCancelled, "the read was cancelled");
}

}  // namespace parquetfs::inline base
