#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/io/store.h"

namespace parquetfs::import {

/// A local file or a pipe, or standard input for `-`; or one version of a file in a remote store.
struct TextFile {
  io::FileInfo info;  ///< Only the path, unless it is remote.
  std::shared_ptr<io::Store> remote;

  static TextFile local(std::string path) { return {{.path = std::move(path)}}; }
};

/// The text of a file: out of gzip or zstd, converted from its encoding to
/// UTF-8, and less any byte order mark. Text that is said to be UTF-8 already is not checked. Errors name the file.
class TextInput {
 public:
  /// `encoding` is a name that iconv knows, or empty.
  TextInput(const IoContext& io, const TextFile& source, const std::string& encoding);
  ~TextInput();

  /// For messages.
  const std::string& name() const;
  /// Fills `out`, unless the text ends first, and returns how many bytes it gave.
  size_t read(std::span<char> out);
  /// The next `count` bytes, or all that are left, without taking them. Valid until the next call.
  std::string_view peek(size_t count);
  /// Whether another TextInput of this source would give the same text, as one of a pipe would not.
  bool can_be_read_again() const;
  /// The share of the stored bytes that have been read, if their number is known. Safe from any thread.
  std::optional<double> progress() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace parquetfs::import
