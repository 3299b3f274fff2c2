#pragma once

#include <map>
#include <string>

#include "core/write/layout/table_writer.h"

namespace parquetfs::write {

/// The rows of a source that is expected to be in a layout's order within each of its partitions. At the first row that
/// is not, read() stops and returns false. Its arguments must outlive it.
class OrderCheck final : public exec::RowSource {
 public:
  OrderCheck(exec::RowSource& source, const Layout& layout) : source_(source), layout_(layout) {}

  std::span<const Field> fields() const override { return source_.fields(); }
  bool read(const exec::TakeBatch& take) override;
  std::optional<double> progress() const override { return source_.progress(); }

  bool has_failed() const { return has_failed_; }

 private:
  bool follows(const Batch& batch);

  exec::RowSource& source_;
  const Layout& layout_;
  std::map<std::string, std::string, std::less<>> last_keys_;  ///< By the key of their partition.
  bool has_failed_ = false;
};

}  // namespace parquetfs::write
