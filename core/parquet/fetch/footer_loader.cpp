#include "core/parquet/fetch/footer_loader.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/parquet/crypto/decryptor.h"
#include "core/parquet/crypto/keyring.h"
#include "core/parquet/meta/calendar.h"
#include "core/parquet/meta/key_types.h"

namespace parquetfs::parquet {
namespace {

constexpr std::string_view kPlainMagic = "PAR1";
constexpr std::string_view kEncryptedMagic = "PARE";
constexpr size_t kMagicSize = 4;
/// The footer's length, then the magic.
constexpr size_t kTrailerSize = sizeof(uint32_t) + kMagicSize;

/// Says what a file is that does not end as Parquet does.
[[noreturn]] void refuse_ending(io::ByteSource& source, uint64_t file_size) {
  std::array<char, kMagicSize> bytes{};
  const std::span<char> start(bytes.data(), std::min<uint64_t>(file_size, bytes.size()));
  if (!start.empty()) source.read(0, start);
  source.check_unchanged();
  const std::string_view head(start.data(), start.size());
  if (head.empty()) corrupt("it is not a Parquet file: it is empty");
  if (kPlainMagic.starts_with(head) || head == kEncryptedMagic) {
    corrupt("it has no Parquet footer: it is truncated, or still being written");
  }
  corrupt("it is not a Parquet file: it neither starts nor ends with PAR1");
}

size_t footer_size(io::ByteSource& source, std::string_view tail, uint64_t file_size) {
  if (file_size < kMagicSize + kTrailerSize) refuse_ending(source, file_size);
  if (!tail.ends_with(kPlainMagic) && !tail.ends_with(kEncryptedMagic)) refuse_ending(source, file_size);
  const size_t size = load<uint32_t>(&tail[tail.size() - kTrailerSize]);
  if (size > file_size - kMagicSize - kTrailerSize) {
    corrupt("it is truncated or damaged: a footer of {} bytes cannot be in a file of {}", size, file_size);
  }
  if (size > kMaxFooterSize)
    past_limit("its footer of {} bytes is past the limit of {} MiB", size, kMaxFooterSize >> 20);
  return size;
}

/// The `size` bytes before the trailer, in a buffer of their own. Reads only those that `tail` lacks.
SharedBytes complete_footer(const IoContext& io, io::ByteSource& source, std::string_view tail, size_t size,
                            uint64_t file_size, bool is_remote) {
  const size_t known = std::min(size, tail.size() - kTrailerSize);
  Buffer thrift(size);
  // Copying the megabytes of a wide file's footer is a good part of a query on one of its columns.
  constexpr size_t kWorthAThread = size_t{1} << 20;
  const size_t lacking = size - known;
  const size_t parts = is_remote ? 1 : std::clamp<size_t>(lacking / kWorthAThread, 1, io.pool().width());
  const auto read_part = [&](size_t part) {
    const size_t begin = lacking * part / parts, end = lacking * (part + 1) / parts;
    if (begin < end) source.read(file_size - kTrailerSize - size + begin, {&thrift[begin], end - begin});
  };
  parts == 1 ? read_part(0) : parallel_for(io.pool(), parts, read_part);
  std::copy_n(tail.end() - kTrailerSize - known, known, thrift.end() - known);
  return share(std::move(thrift));
}

/// What a file's footer and page index are likely to fit in, since both grow with the number of its row groups.
uint64_t metadata_guess(uint64_t file_size) {
  constexpr uint64_t kFileBytesPerByte = 512;
  constexpr uint64_t kMost = uint64_t{2} << 20;
  return std::min(file_size / kFileBytesPerByte, kMost);
}

uint64_t tail_size(const io::Store::Costs& costs, uint64_t file_size) {
  const uint64_t guess = std::max<uint64_t>(costs.footer_guess, kTrailerSize);
  if (file_size <= guess) return file_size;
  // What comes before the footer is read again, and a second local read costs next to nothing.
  constexpr uint64_t kFileBytesPerGuessedByte = 128;
  if (!costs.remote) return std::clamp<uint64_t>(file_size / kFileBytesPerGuessedByte, kTrailerSize, guess);
  // A table may have thousands of files that are too large to take whole, and whose footers are small.
  constexpr uint64_t kUsualFooter = uint64_t{32} << 10;
  return std::max(std::min(guess, kUsualFooter), metadata_guess(file_size));
}

/// Keeps what came before the footer, so that it is not fetched twice. If memory is short, it keeps only the end, where
/// writers put the page index and often the Bloom filters.
void keep_tail(const MemoryBudget& budget, Footer& footer, std::string_view tail, uint64_t footer_bytes) {
  if (tail.size() <= footer_bytes) return;
  tail.remove_suffix(footer_bytes);
  const bool has_room = budget.used() < budget.share(shares::kUseThatKeepsTails);
  const uint64_t indexes = std::max(footer_bytes, metadata_guess(footer.file_size));
  Buffer kept(has_room ? tail.size() : std::min<uint64_t>(tail.size(), indexes));
  std::copy_n(tail.end() - kept.size(), kept.size(), kept.data());
  footer.kept_offset = footer.file_size - footer_bytes - kept.size();
  footer.kept = share(std::move(kept));
}

/// Durations and GeoParquet's geometries have no annotation: only keys tell them from integers and binary.
std::shared_ptr<const FileSchema> schema_with_keys(Runtime& runtime, const Footer& footer) {
  std::vector<RetypedLeaf> leaves;
  if (const auto key = footer.find_key(kArrowKey)) leaves = find_durations(*key, *footer.schema);
  if (const auto key = footer.find_key(kGeoKey)) {
    std::ranges::move(find_geometries(*key, *footer.schema), std::back_inserter(leaves));
  }
  return retyped_schema(runtime, footer.schema, std::move(leaves));
}

struct FileEnd {
  SharedBytes tail;    ///< What the first read brought.
  SharedBytes footer;  ///< As it is stored.

  bool is_footer_encrypted() const { return tail.view.ends_with(kEncryptedMagic); }
};

FileEnd read_file_end(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  const std::unique_ptr<io::ByteSource> source = store.open(io, file);
  Buffer buffer(tail_size(store.costs(), file.size));
  if (!buffer.empty()) source->read(file.size - buffer.size(), {buffer.data(), buffer.size()});
  const SharedBytes tail = share(std::move(buffer));
  const bool is_whole = tail.view.size() == file.size;

  const size_t size = footer_size(*source, tail.view, file.size);
  SharedBytes footer = is_whole ? tail.slice(file.size - kTrailerSize - size, size)
                                : complete_footer(io, *source, tail.view, size, file.size, store.costs().remote);
  source->check_unchanged();
  return {tail, std::move(footer)};
}

std::shared_ptr<Footer> open_footer(const IoContext& io, io::Store& store, const io::FileInfo& file,
                                    const FileEnd& end) {
  std::shared_ptr<FileDecryptor> decryptor;
  SharedBytes thrift = end.footer;
  const auto open_as_signed = [&] {
    decryptor = std::make_shared<FileDecryptor>(io.options());
    decryptor->open_signed_footer(io, store, file, end.footer.view);
  };
  if (end.is_footer_encrypted()) {
    decryptor = std::make_shared<FileDecryptor>(io.options());
    thrift = decryptor->open_encrypted_footer(io, store, file, end.footer.view);
  } else if (gives_keys(io.options().decryption) && has_encrypted_parts(end.footer.view)) {
    open_as_signed();
  }
  auto footer = std::make_shared<Footer>(io.runtime(), std::move(thrift), file.size);
  // With no keys there is no signature to check, and plain files are spared a pass over their footers.
  if (footer->is_signed && !decryptor) open_as_signed();
  footer->decryptor = std::move(decryptor);
  return footer;
}

std::shared_ptr<const Footer> fetch_footer(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  const FileEnd end = read_file_end(io, store, file);
  const SharedBytes& tail = end.tail;
  const size_t footer_bytes = end.footer.view.size() + kTrailerSize;
  const std::shared_ptr<Footer> footer = open_footer(io, store, file, end);
  footer->schema = schema_with_keys(io.runtime(), *footer);
  footer->schema = schema_with_calendar(io.runtime(), *footer);
  footer->bytes_read = std::max(tail.view.size(), footer_bytes);
  footer->requests = footer->bytes_read > tail.view.size() ? 2 : 1;
  if (tail.view.size() == file.size) {
    footer->kept = tail;
  } else if (store.costs().remote) {
    keep_tail(io.budget(), *footer, tail.view, footer_bytes);
  }
  return footer;
}

/// Asks the store for the file's size only once the recorded one has failed.
std::shared_ptr<const Footer> fetch_footer_at_true_size(const IoContext& io, io::Store& store, io::FileInfo file) {
  try {
    return fetch_footer(io, store, file);
  } catch (const Error& error) {
    if (!file.recorded_rows || !error.is_lasting()) throw;
    const std::optional<io::FileInfo> real = store.stat(io, file.path);
    if (!real || real->size == file.size) throw;
    file.size = real->size;
    std::shared_ptr<const Footer> footer = fetch_footer(io, store, file);
    if (footer->rows != file.recorded_rows) throw;
    return footer;
  }
}

bool is_worth_caching(const IoContext& io, size_t bytes, size_t among) {
  constexpr size_t kEntryBytes = 384;
  const MemoryBudget& budget = io.budget();
  const size_t free = budget.limit() - std::min(budget.limit(), budget.used());
  const size_t room = std::clamp(free, budget.share(shares::kCachesAtLeast), budget.share(shares::kCaches));
  bytes += kEntryBytes;
  // A quarter is left for what is made of the footers, such as their merged schema.
  return among == 1 || bytes * among <= room || io.runtime().caches().charged() + bytes <= room / 4 * 3;
}

/// A file that was cut short may still start as an encrypted one.
bool looks_encrypted(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  try {
    const FileEnd end = read_file_end(io, store, file);
    return end.is_footer_encrypted() || has_encrypted_parts(end.footer.view);
  } catch (const Error& error) {
    if (error.fault() != Fault::kCorrupt || file.size < kMagicSize) throw;
    std::string start(kMagicSize, '\0');
    store.open(io, file)->read(0, start);
    if (start != kEncryptedMagic) throw;
    return true;
  }
}

struct KnownEncryption {
  bool is_encrypted = false;
};

}  // namespace

bool is_encrypted(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  const auto find_out = [&] {
    const KnownEncryption known{looks_encrypted(io, store, file)};
    return Cached<KnownEncryption>{std::make_shared<const KnownEncryption>(known)};
  };
  try {
    return io.cached<KnownEncryption>(file.identity(), find_out)->is_encrypted;
  } catch (Error& error) {
    throw error.in_file(file.path);
  }
}

std::shared_ptr<const Footer> load_footer(const IoContext& io, io::Store& store, const io::FileInfo& file,
                                          size_t among) {
  try {
    std::shared_ptr<const Footer> footer = io.cached<Footer>(file.identity(), [&] {
      const std::shared_ptr<const Footer> fetched = fetch_footer_at_true_size(io, store, file);
      const size_t bytes = fetched->memory_size();
      return Cached<Footer>{fetched, is_worth_caching(io, bytes, among) ? bytes : Cached<Footer>::kNotKept,
                            /*fades=*/!store.costs().remote};
    });
    if (io.counts_reads()) io.tally()->add_once(file.path, footer->bytes_read, footer->requests);
    return footer;
  } catch (Error& error) {
    error.in_file(file.path);
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(Fault::kIo, "there is not enough memory to read its footer").in_file(file.path);
  }
}

}  // namespace parquetfs::parquet
