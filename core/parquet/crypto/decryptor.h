// Parquet's modular encryption. Each part of a file is a module of its own: a length, a nonce, the encrypted bytes, and
// a tag. The tag also covers the module's AAD, which names the file, the kind of module, and its row group, column and
// page. So a module cannot be altered or moved unnoticed, and a reader must know the number of a page to read it.
// AES_GCM_CTR_V1 gives the bodies of pages no tag.
//
// The footer is either a module, or plain and followed by a signature. A column has the footer's key, its own, or none.
// The footer's key is sought when the footer is loaded, and a column's only when one of its chunks is first looked at.
//
// A missing key and a failed authentication are Fault::kRefused. A wrong key cannot be told from damage, and
// `--ignore-corrupt-files` must not drop sound rows for it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/memory.h"
#include "core/base/mutex.h"
#include "core/base/runtime.h"
#include "core/io/store.h"

namespace parquetfs::parquet {

class Keyring;
struct KeyRequest;

/// By the numbers that AADs have for them.
enum class Module : uint8_t {
  kFooter,
  kColumnMetadata,
  kDataPage,
  kDictionaryPage,
  kDataPageHeader,
  kDictionaryPageHeader,
  kColumnIndex,
  kOffsetIndex,
  kBloomFilterHeader,
  kBloomFilterBitset
};

/// What a module takes beside its contents, if it has a tag.
inline constexpr size_t kModuleOverhead = 32;

/// The size of the module that `bytes` start with, by its own word. 0 if they are too few to tell.
uint64_t module_size(std::string_view bytes);

/// Throws the error for a module of a chunk whose key is known to be right.
[[noreturn]] void refuse_altered(Module module);

/// Whether a FileMetaData structure names an algorithm or has an encrypted chunk, as far as it can be parsed. One
/// altered byte can hide the algorithm, which must not turn off the check of the signature.
bool has_encrypted_parts(std::string_view thrift);

/// Opens the modules of one column chunk.
struct ChunkDecryptor {
  std::string key;
  std::string_view file_aad;
  uint16_t row_group = 0, column = 0;
  bool has_ctr_pages = false;
  SharedBytes metadata;    ///< The ColumnMetaData structure, if that is a module of its own.
  std::string why_locked;  ///< Says which key is missing. Empty if it is not.

  /// `stored` is all of a module, and `page` counts the chunk's data pages. Empty if it fails authentication.
  std::optional<SharedBytes> try_open(Module module, std::string_view stored, size_t page = 0) const;
  /// Throws if it does.
  SharedBytes open(Module module, std::string_view stored, size_t page = 0) const;
};

/// The stored bytes of an index, decrypted if they are there and their chunk has a decryptor.
inline SharedBytes decrypted(const ChunkDecryptor* decryptor, Module module, SharedBytes stored) {
  return decryptor == nullptr || stored.view.empty() ? std::move(stored) : decryptor->open(module, stored.view);
}

/// The format's union.
struct EncryptionAlgorithm {
  enum class Id { kNone, kGcm, kGcmCtr, kUnknown };

  Id id = Id::kNone;
  std::optional<std::string> aad_prefix;
  std::string file_unique;
  bool needs_aad_prefix = false;
};

/// Opens the footer and the chunks of one file. Once the footer is open, it is safe from any thread.
class FileDecryptor {
 public:
  explicit FileDecryptor(const ReadOptions& options);

  /// `stored` are the bytes that the file's trailer counts. Returns the FileMetaData structure.
  SharedBytes open_encrypted_footer(const IoContext& io, io::Store& store, const io::FileInfo& file,
                                    std::string_view stored);
  /// Checks the signature, if its key was given.
  void open_signed_footer(const IoContext& io, io::Store& store, const io::FileInfo& file, std::string_view stored);

  /// For the ColumnChunk structure of an encrypted chunk, whose column views call `name`. Lasts as long as this does.
  /// Throws if its key is wrong, or the command that is to unwrap it fails.
  const ChunkDecryptor& chunk(size_t row_group, size_t leaf, std::string_view structure, const std::string& name) const;

  /// "AES_GCM_V1, encrypted footer".
  std::string description() const;
  /// At most, once all the chunks of a footer of that size are open.
  static size_t memory_size(size_t footer_size, size_t chunks);

 private:
  void prepare(const IoContext& io, io::Store& store, const io::FileInfo& file);
  KeyRequest request(std::string_view metadata, std::vector<std::string> names) const;
  std::string footer_aad() const;
  std::string_view file_aad() const;
  std::optional<std::string> find_key(const KeyRequest& wanted, std::string_view what,
                                      const std::function<bool(std::string_view key)>& fits) const;
  ChunkDecryptor open_chunk(size_t row_group, size_t leaf, std::string_view structure, const std::string& name) const;

  Keyring& keyring_;
  const std::optional<std::string> given_prefix_;
  const std::chrono::milliseconds timeout_;
  EncryptionAlgorithm algorithm_;
  std::string footer_key_metadata_;
  bool is_footer_encrypted_ = false;
  std::string file_aad_, key_material_;
  std::optional<std::string> footer_key_;
  std::vector<uint16_t> ordinals_;  ///< Of the row groups.

  mutable Mutex mutex_;
  mutable std::map<std::pair<size_t, size_t>, ChunkDecryptor> chunks_ GUARDED_BY(mutex_);
};

}  // namespace parquetfs::parquet
