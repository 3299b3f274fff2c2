#define ZLIB_CONST

#include "core/import/input/text_input.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <limits>
#include <system_error>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::import {
namespace {

/// Bytes that come in order, and that can be looked at before they are taken.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// The next bytes: `least` or more, unless the stream ends first. Valid until the next call.
  std::string_view peek(size_t least = 1);
  /// Takes bytes that peek() gave.
  void skip(size_t count) { taken_ += count; }
  /// Fills `out`, unless the stream ends first, and returns how many bytes it gave.
  size_t read(std::span<char> out);

 private:
  /// Gives some bytes, and none only at the end. `out` has room for any one character.
  virtual size_t produce(std::span<char> out) = 0;
  size_t produce_unless_ended(std::span<char> out);

  std::string ahead_;
  size_t taken_ = 0;
  bool ended_ = false;
};

constexpr size_t kStreamStep = size_t{64} << 10;

size_t ByteStream::produce_unless_ended(std::span<char> out) {
  const size_t count = ended_ ? 0 : produce(out);
  ended_ = count == 0;
  return count;
}

std::string_view ByteStream::peek(size_t least) {
  while (ahead_.size() - taken_ < least && !ended_) {
    ahead_.erase(0, taken_);
    taken_ = 0;
    const size_t held = ahead_.size();
    ahead_.resize(held + kStreamStep);
    ahead_.resize(held + produce_unless_ended(std::span(ahead_).subspan(held)));
  }
  return std::string_view(ahead_).substr(taken_);
}

size_t ByteStream::read(std::span<char> out) {
  std::span<char> rest = out;
  while (!rest.empty()) {
    size_t count = 0;
    if (taken_ == ahead_.size() && rest.size() >= kStreamStep) {
      count = produce_unless_ended(rest);
    } else {
      count = peek().copy(rest.data(), rest.size());
      skip(count);
    }
    if (count == 0) break;
    rest = rest.subspan(count);
  }
  return out.size() - rest.size();
}

class ConvertedStream final : public ByteStream {
 public:
  ConvertedStream(std::unique_ptr<ByteStream> text, std::string encoding)
      : text_(std::move(text)), encoding_(std::move(encoding)) {
    if (encoding_.find('/') != std::string::npos) {
      fail(Fault::kUsage, "--encoding takes a name alone, such as windows-1252, and not '{}'", encoding_);
    }
    converter_ = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      fail(Fault::kUsage, "--encoding '{}' is not known; `iconv -l` lists the names", encoding_);
    }
  }
  ConvertedStream(const ConvertedStream&) = delete;
  ConvertedStream& operator=(const ConvertedStream&) = delete;
  ~ConvertedStream() override { iconv_close(converter_); }

 private:
  size_t produce(std::span<char> out) override {
    constexpr size_t kLongestCharacter = 16;
    char* to = out.data();
    size_t room = out.size();
    for (bool more = true; more && room == out.size();) {
      const std::string_view in = text_->peek(kLongestCharacter);
      more = !in.empty();
      // With no input, iconv gives up a letter that it held back for an accent to follow.
      char* from = more ? const_cast<char*>(in.data()) : nullptr;
      size_t left = in.size();
      iconv(converter_, &from, &left, &to, &room);
      if (more && left == in.size() && room == out.size()) {
        corrupt("line {}: its bytes are not valid {}; --encoding names the encoding", line_, encoding_);
      }
      text_->skip(in.size() - left);
    }
    line_ += static_cast<uint64_t>(std::count(out.data(), to, '\n'));
    return out.size() - room;
  }

  std::unique_ptr<ByteStream> text_;
  std::string encoding_;
  iconv_t converter_;
  uint64_t line_ = 1;
};

/// Reading throws, with the line, at bytes that are not valid in the encoding.
std::unique_ptr<ByteStream> converted_to_utf8(std::unique_ptr<ByteStream> text, const std::string& encoding) {
  return std::make_unique<ConvertedStream>(std::move(text), encoding);
}

class GzipStream final : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> stored) : stored_(std::move(stored)) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&zlib_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream() override { inflateEnd(&zlib_); }

 private:
  size_t produce(std::span<char> out) override {
    const auto room = static_cast<uInt>(std::min<size_t>(out.size(), std::numeric_limits<uInt>::max()));
    zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
    zlib_.avail_out = room;
    while (zlib_.avail_out == room && (in_member_ || start_member())) {
      const std::string_view in = stored_->peek();
      zlib_.next_in = reinterpret_cast<const Bytef*>(in.data());
      zlib_.avail_in = static_cast<uInt>(in.size());
      const int result = inflate(&zlib_, Z_NO_FLUSH);
      stored_->skip(in.size() - zlib_.avail_in);
      if (result == Z_BUF_ERROR) corrupt("its gzip stream is cut off");
      if (result != Z_OK && result != Z_STREAM_END) {
        corrupt("its gzip stream is damaged: {}", zlib_.msg != nullptr ? zlib_.msg : zError(result));
      }
      in_member_ = result == Z_OK;
    }
    return room - zlib_.avail_out;
  }

  /// Zeros may pad a member to the end of a block.
  bool start_member() {
    while (stored_->peek().starts_with('\0')) stored_->skip(1);
    inflateReset(&zlib_);
    return !stored_->peek().empty();
  }

  std::unique_ptr<ByteStream> stored_;
  z_stream zlib_{};
  bool in_member_ = false;
};

class ZstdStream final : public ByteStream {
 public:
  explicit ZstdStream(std::unique_ptr<ByteStream> stored) : stored_(std::move(stored)) {
    if (!context_) throw std::bad_alloc();
    // `zstd --long=31` asks for a window of 2 GiB, and the default limit is 128 MiB.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

 private:
  size_t produce(std::span<char> out) override {
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    while (to.pos == 0 && (in_frame_ || !stored_->peek().empty())) {
      const std::string_view in = stored_->peek();
      ZSTD_inBuffer from{in.data(), in.size(), 0};
      const size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
      if (ZSTD_isError(result) != 0) corrupt("its zstd stream cannot be read: {}", ZSTD_getErrorName(result));
      stored_->skip(from.pos);
      in_frame_ = result != 0;
      if (in_frame_ && in.empty() && to.pos == 0) corrupt("its zstd stream is cut off");
    }
    return to.pos;
  }

  std::unique_ptr<ByteStream> stored_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool in_frame_ = false;
};

bool starts_zstd(std::string_view start) {
  if (start.size() < sizeof(uint32_t)) return false;
  const auto magic = load<uint32_t>(start.data());
  return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

/// What a gzip or zstd stream holds, or else the stream itself. Reading throws if it is damaged or cut off.
std::unique_ptr<ByteStream> decompressed(std::unique_ptr<ByteStream> stored) {
  const std::string_view start = stored->peek(sizeof(uint32_t));
  if (start.starts_with("\x1F\x8B")) return std::make_unique<GzipStream>(std::move(stored));
  if (starts_zstd(start)) return std::make_unique<ZstdStream>(std::move(stored));
  return stored;
}

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

[[noreturn]] void fail_with_errno() { corrupt("{}", std::generic_category().message(errno)); }

/// The bytes of a source, as they are stored.
class StoredStream : public ByteStream {
 public:
  bool is_regular() const { return size_.has_value(); }

  std::optional<double> progress() const {
    if (!size_ || *size_ == 0) return std::nullopt;
    return std::min(1.0, static_cast<double>(position_) / static_cast<double>(*size_));
  }

 protected:
  std::optional<off_t> size_;
  std::atomic<off_t> position_ = 0;
};

/// A regular file is read by position, so that standard input that is one can be read again too.
class LocalStream final : public StoredStream {
 public:
  explicit LocalStream(const std::string& source)
      : file_(source == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(source.c_str(), O_RDONLY | O_CLOEXEC)) {
    struct stat status {};
    if (!file_.is_open() || fstat(file_.number(), &status) != 0) fail_with_errno();
    if (!S_ISREG(status.st_mode)) return;
    size_ = status.st_size;
    position_ = lseek(file_.number(), 0, SEEK_CUR);
  }

 private:
  size_t produce(std::span<char> out) override {
    const ssize_t count = TEMP_FAILURE_RETRY(is_regular() ? pread(file_.number(), out.data(), out.size(), position_)
                                                          : ::read(file_.number(), out.data(), out.size()));
    if (count < 0) fail_with_errno();
    position_ += count;
    return static_cast<size_t>(count);
  }

  FileDescriptor file_;
};

/// Fetches a window of several ranges at once. The first is small, since a look at the start may be all that is wanted.
class RemoteStream final : public StoredStream {
 public:
  RemoteStream(const IoContext& io, const TextFile& file) : io_(io), source_(file.remote->open(io, file.info)) {
    size_ = static_cast<off_t>(file.info.size);
  }

 private:
  static constexpr size_t kFirstWindow = size_t{1} << 20, kLongestRange = size_t{4} << 20, kMostRanges = 8;
  static constexpr Share kWindow{16};

  size_t produce(std::span<char> out) override {
    if (unread_.empty()) fetch_window();
    const size_t count = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(count);
    position_ += static_cast<off_t>(count);
    return count;
  }

  void fetch_window() {
    const size_t wanted = std::min(
        {std::max(4 * window_.size(), kFirstWindow), kLongestRange * kMostRanges, io_.budget().share(kWindow)});
    window_.clear();
    window_.resize(std::min(wanted, static_cast<size_t>(*size_ - position_)));
    parallel_for(io_, (window_.size() + kLongestRange - 1) / kLongestRange, [&](size_t i) {
      const size_t at = i * kLongestRange;
      source_->read(static_cast<uint64_t>(position_) + at,
                    {window_.data() + at, std::min(kLongestRange, window_.size() - at)});
    });
    unread_ = view_of(window_);
  }

  const IoContext io_;
  const std::unique_ptr<io::ByteSource> source_;
  Buffer window_;
  std::string_view unread_;
};

void refuse_other_formats(std::string_view start) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kFormats{{
      {"PK\x03\x04", "a zip archive or a spreadsheet, not text; unpack it, or save the sheet as CSV"},
      {"\xD0\xCF\x11\xE0", "a spreadsheet or another Office file, not text; save the sheet as CSV"},
      {"\xFD\x37zXZ", "compressed with xz, and only gzip and zstd are read; pipe it in from xzcat"},
      {"BZh91AY&SY", "compressed with bzip2, and only gzip and zstd are read; pipe it in from bzcat"},
      {"PAR1\x15", "Parquet, which is read only from a plain file and not together with text"},
  }};
  for (const auto& [magic, what] : kFormats) {
    if (start.starts_with(magic)) corrupt("it is {}", what);
  }
}

/// A server may send a sign-in page or a folder's index in place of a file, and that would pass for CSV.
void refuse_web_page(ByteStream& text) {
  constexpr size_t kEnoughToTell = 1024;
  const std::string_view start = trimmed(text.peek(kEnoughToTell));
  for (const std::string_view tag : {"<!doctype html", "<html"}) {
    if (same_letters(start.substr(0, tag.size()), tag))
      refused("it is a web page, not a file of rows; the URL may need a sign-in, or be a folder's");
  }
}

void refuse_wide_characters(std::string_view start) {
  if (start.starts_with("\xFF\xFE\0\0"sv) || start.starts_with("\0\0\xFE\xFF"sv)) {
    corrupt("it is UTF-32 text, not UTF-8; save it as UTF-8, or for a source add --encoding utf-32");
  }
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    corrupt("it is UTF-16 text, not UTF-8; save it as UTF-8, or for a source add --encoding utf-16");
  }
  if (start.substr(0, 2).find('\0') != std::string_view::npos) {
    corrupt("it starts with a zero byte, so it is not UTF-8 text; for UTF-16 add --encoding utf-16le or utf-16be");
  }
}

std::unique_ptr<ByteStream> text_of(std::unique_ptr<ByteStream> stored, const std::string& encoding) {
  constexpr size_t kLongestMagic = 10;
  std::unique_ptr<ByteStream> text = decompressed(std::move(stored));
  const std::string_view start = text->peek(kLongestMagic);
  const bool says_utf8 = start.starts_with(kByteOrderMark);
  refuse_other_formats(start);
  if (encoding.empty()) {
    refuse_wide_characters(start);
  } else {
    text = converted_to_utf8(std::move(text), encoding);
  }
  if (text->peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) {
    text->skip(kByteOrderMark.size());
  } else if (says_utf8) {
    corrupt("it starts with the byte order mark of UTF-8, so it is not {}; leave out --encoding", encoding);
  }
  return text;
}

}  // namespace

struct TextInput::State {
  std::string name;
  std::unique_ptr<ByteStream> text;
  const StoredStream* stored = nullptr;  ///< Owned by `text`.

  template <typename Work>
  auto naming_the_file(Work work) const {
    try {
      return work();
    } catch (Error& error) {
      if (error.fault() != Fault::kUsage) error.in_file(name);
      throw;
    }
  }
};

TextInput::TextInput(const IoContext& io, const TextFile& source, const std::string& encoding)
    : state_(std::make_unique<State>()) {
  state_->name = source.info.path == "-" ? "standard input" : source.info.path;
  state_->naming_the_file([&] {
    std::unique_ptr<StoredStream> stored;
    if (source.remote) {
      stored = std::make_unique<RemoteStream>(io, source);
    } else {
      stored = std::make_unique<LocalStream>(source.info.path);
    }
    state_->stored = stored.get();
    state_->text = text_of(std::move(stored), encoding);
    if (source.remote) refuse_web_page(*state_->text);
  });
}

TextInput::~TextInput() = default;

const std::string& TextInput::name() const { return state_->name; }

size_t TextInput::read(std::span<char> out) {
  return state_->naming_the_file([&] { return state_->text->read(out); });
}

std::string_view TextInput::peek(size_t count) {
  return state_->naming_the_file([&] { return state_->text->peek(count).substr(0, count); });
}

bool TextInput::can_be_read_again() const { return state_->stored->is_regular(); }

std::optional<double> TextInput::progress() const { return state_->stored->progress(); }

}  // namespace parquetfs::import
