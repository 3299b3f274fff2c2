#include "core/parquet/crypto/decryptor.h"

#include <algorithm>
#include <atomic>

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/parquet/crypto/cipher.h"
#include "core/parquet/crypto/keyring.h"
#include "core/parquet/meta/thrift.h"

namespace parquetfs::parquet {
namespace {

constexpr size_t kModuleLengthSize = sizeof(uint32_t);
constexpr size_t kSignatureSize = kNonceSize + kTagSize;
static_assert(kModuleOverhead == kModuleLengthSize + kSignatureSize);

void append_ordinal(std::string& aad, size_t ordinal) {
  aad += static_cast<char>(ordinal & 0xFF);
  aad += static_cast<char>(ordinal >> 8 & 0xFF);
}

/// Empty unless `stored` is one whole module, and authentic.
std::optional<SharedBytes> open_gcm_module(std::string_view key, std::string_view aad, std::string_view stored) {
  if (stored.size() < kModuleOverhead || module_size(stored) != stored.size()) return std::nullopt;
  Buffer plain(stored.size() - kModuleOverhead);
  if (!decrypt_gcm(key, aad, stored.substr(kModuleLengthSize), {plain.data(), plain.size()})) return std::nullopt;
  return share(std::move(plain));
}

std::optional<SharedBytes> open_ctr_module(std::string_view key, std::string_view stored) {
  if (stored.size() < kModuleLengthSize + kNonceSize || module_size(stored) != stored.size()) return std::nullopt;
  Buffer plain(stored.size() - kModuleLengthSize - kNonceSize);
  decrypt_ctr(key, stored.substr(kModuleLengthSize), {plain.data(), plain.size()});
  return share(std::move(plain));
}

EncryptionAlgorithm read_algorithm(ThriftReader& reader, Wire wire) {
  using Id = EncryptionAlgorithm::Id;
  EncryptionAlgorithm algorithm{.id = Id::kUnknown};
  reader.read_struct(wire, [&](ThriftField member) {
    if (member.id != 1 && member.id != 2) return reader.skip(member.wire);
    algorithm.id = member.id == 1 ? Id::kGcm : Id::kGcmCtr;
    reader.read_struct(member.wire, [&](ThriftField field) {
      switch (field.id) {
        case 1: algorithm.aad_prefix = reader.read_binary(field.wire); break;
        case 2: algorithm.file_unique = reader.read_binary(field.wire); break;
        case 3: algorithm.needs_aad_prefix = ThriftReader::read_bool(field.wire); break;
        default: reader.skip(field.wire);
      }
    });
  });
  return algorithm;
}

/// What decrypting needs of a FileMetaData structure.
struct FooterCrypto {
  EncryptionAlgorithm algorithm;
  std::string_view signing_key_metadata;
  std::vector<uint16_t> ordinals;  ///< Of the row groups that a Footer keeps, which are those with chunks.
};

FooterCrypto read_footer_crypto(std::string_view thrift) {
  ThriftReader reader(thrift);
  FooterCrypto crypto;
  int32_t row_groups = 0;
  const auto read_row_group = [&](Wire wire) {
    int32_t ordinal = row_groups++;
    bool has_chunks = false;
    reader.read_struct(wire, [&](ThriftField field) {
      switch (field.id) {
        case 1:
          reader.read_list(field.wire, [&](Wire chunk) {
            has_chunks = true;
            reader.skip(chunk);
          });
          break;
        case 7: ordinal = reader.read_i32(field.wire); break;
        default: reader.skip(field.wire);
      }
    });
    if (has_chunks) crypto.ordinals.push_back(static_cast<uint16_t>(ordinal));
  };
  reader.read_struct([&](ThriftField field) {
    switch (field.id) {
      case 4: reader.read_list(field.wire, read_row_group); break;
      case 8: crypto.algorithm = read_algorithm(reader, field.wire); break;
      case 9: crypto.signing_key_metadata = reader.read_binary(field.wire); break;
      default: reader.skip(field.wire);
    }
  });
  return crypto;
}

/// What decrypting needs of a ColumnChunk structure.
struct ChunkCrypto {
  bool has_own_key = false;
  std::string_view key_metadata;
  std::vector<std::string> paths;  ///< The column's, then those of the groups around it.
  std::string_view encrypted_metadata;
};

void read_column_key(ThriftReader& reader, Wire wire, ChunkCrypto& crypto) {
  constexpr size_t kMostPaths = 256;
  std::vector<std::string>& paths = crypto.paths;
  const auto add_name = [&](Wire element) {
    if (paths.size() == kMostPaths) corrupt("the path of its key is too long");
    paths.push_back((paths.empty() ? "" : paths.back() + ".").append(reader.read_binary(element)));
  };
  crypto.has_own_key = true;
  reader.read_struct(wire, [&](ThriftField field) {
    switch (field.id) {
      case 1: reader.read_list(field.wire, add_name); break;
      case 2: crypto.key_metadata = reader.read_binary(field.wire); break;
      default: reader.skip(field.wire);
    }
  });
  std::ranges::reverse(paths);
}

ChunkCrypto read_chunk_crypto(std::string_view structure) {
  ThriftReader reader(structure);
  ChunkCrypto crypto;
  const auto read_member = [&](ThriftField member) {
    member.id == 2 ? read_column_key(reader, member.wire, crypto) : reader.skip(member.wire);
  };
  reader.read_struct([&](ThriftField field) {
    switch (field.id) {
      case 8: reader.read_struct(field.wire, read_member); break;
      case 9: crypto.encrypted_metadata = reader.read_binary(field.wire); break;
      default: reader.skip(field.wire);
    }
  });
  return crypto;
}

/// Empty if there is no such file.
std::string read_key_material(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  constexpr uint64_t kLargest = uint64_t{16} << 20;
  const std::string_view folder = std::string_view(file.path).substr(0, file.path.size() - file.name().size());
  try {
    const auto found = store.stat(io, fmt::format("{}_KEY_MATERIAL_FOR_{}.json", folder, file.name()));
    return found && !found->is_folder ? io::read_whole(io, store, *found, kLargest) : "";
  } catch (const Error& error) {
    // Without a command to unwrap them, it would only lend the names of master keys to a message.
    if (!io.options().decryption.key_command.empty() || error.fault() == Fault::kCancelled) throw;
    return "";
  }
}

/// For what is read of a footer before it can be authenticated.
template <typename Read>
void read_unauthenticated(const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    if (!error.is_skippable()) throw;
    refuse_altered(Module::kFooter);
  }
}

/// Once, since a table may have thousands of such files.
void warn_of_unchecked_signature(const io::FileInfo& file, std::string_view why) {
  static std::atomic<bool> has_warned = false;
  if (has_warned.exchange(true)) return;
  log(LogLevel::kWarning, fmt::format("{}: the signature of its footer is not checked: {}", file.path, why));
}

}  // namespace

uint64_t module_size(std::string_view bytes) {
  return bytes.size() < kModuleLengthSize ? 0 : kModuleLengthSize + uint64_t{load<uint32_t>(bytes.data())};
}

void refuse_altered(Module module) {
  constexpr std::string_view kNames[] = {"footer",       "metadata",      "page",
                                         "page",         "page's header", "page's header",
                                         "column index", "offset index",  "Bloom filter's header",
                                         "Bloom filter"};
  refused("the {} fails authentication: the file was altered or damaged", kNames[static_cast<size_t>(module)]);
}

bool has_encrypted_parts(std::string_view thrift) {
  ThriftReader reader(thrift);
  bool found = false;
  const auto read_chunk = [&](Wire wire) {
    reader.read_struct(wire, [&](ThriftField field) {
      found |= field.id == 8 && field.wire == Wire::kStruct;
      reader.skip(field.wire);
    });
  };
  const auto read_row_group = [&](Wire wire) {
    reader.read_struct(wire, [&](ThriftField field) {
      field.id == 1 ? reader.read_list(field.wire, read_chunk) : reader.skip(field.wire);
    });
  };
  try {
    reader.read_struct([&](ThriftField field) {
      found |= field.id == 8 && field.wire == Wire::kStruct;
      field.id == 4 ? reader.read_list(field.wire, read_row_group) : reader.skip(field.wire);
    });
  } catch (const Error& error) {
    if (!error.is_lasting()) throw;
  }
  return found;
}

std::optional<SharedBytes> ChunkDecryptor::try_open(Module module, std::string_view stored, size_t page) const {
  if (stored.size() > INT32_MAX) return std::nullopt;
  if (has_ctr_pages && (module == Module::kDataPage || module == Module::kDictionaryPage)) {
    return open_ctr_module(key, stored);
  }
  std::string aad(file_aad);
  aad += static_cast<char>(module);
  append_ordinal(aad, row_group);
  append_ordinal(aad, column);
  if (module == Module::kDataPage || module == Module::kDataPageHeader) append_ordinal(aad, page);
  return open_gcm_module(key, aad, stored);
}

SharedBytes ChunkDecryptor::open(Module module, std::string_view stored, size_t page) const {
  std::optional<SharedBytes> plain = try_open(module, stored, page);
  if (!plain) refuse_altered(module);
  return *std::move(plain);
}

FileDecryptor::FileDecryptor(const ReadOptions& options)
    : keyring_(Keyring::of(options.decryption)),
      given_prefix_(options.decryption.aad_prefix),
      timeout_(options.remote.timeout) {}

SharedBytes FileDecryptor::open_encrypted_footer(const IoContext& io, io::Store& store, const io::FileInfo& file,
                                                 std::string_view stored) {
  is_footer_encrypted_ = true;
  ThriftReader reader(stored);
  const auto read_member = [&](ThriftField field) {
    switch (field.id) {
      case 1: algorithm_ = read_algorithm(reader, field.wire); break;
      case 2: footer_key_metadata_ = reader.read_binary(field.wire); break;
      default: reader.skip(field.wire);
    }
  };
  read_unauthenticated([&] { reader.read_struct(read_member); });
  prepare(io, store, file);
  const KeyRequest wanted = request(footer_key_metadata_, {"footer"});
  std::optional<SharedBytes> thrift;
  footer_key_ = find_key(wanted, "the footer", [&](std::string_view key) {
    thrift = open_gcm_module(key, footer_aad(), reader.rest());
    return thrift.has_value();
  });
  if (!thrift) refused("its footer is encrypted, and {}", how_to_give(wanted));
  ordinals_ = read_footer_crypto(thrift->view).ordinals;
  return *std::move(thrift);
}

void FileDecryptor::open_signed_footer(const IoContext& io, io::Store& store, const io::FileInfo& file,
                                       std::string_view stored) {
  const std::string_view thrift = stored.substr(0, stored.size() - std::min(stored.size(), kSignatureSize));
  FooterCrypto crypto;
  read_unauthenticated([&] { crypto = read_footer_crypto(thrift); });
  algorithm_ = std::move(crypto.algorithm);
  footer_key_metadata_ = crypto.signing_key_metadata;
  ordinals_ = std::move(crypto.ordinals);
  prepare(io, store, file);
  if (!gives_keys(io.options().decryption)) return;

  const KeyRequest wanted = request(footer_key_metadata_, {"footer"});
  // A command that fails is an error, since it is what an altered wrapped key looks like.
  footer_key_ = find_key(wanted, "the footer's signature", [&](std::string_view key) {
    return is_gcm_signature(key, footer_aad(), thrift, stored.substr(thrift.size()));
  });
  if (!footer_key_) warn_of_unchecked_signature(file, "it " + how_to_give(wanted));
}

void FileDecryptor::prepare(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  if (algorithm_.id == EncryptionAlgorithm::Id::kNone) refuse_altered(Module::kFooter);
  if (given_prefix_ && algorithm_.aad_prefix && given_prefix_ != algorithm_.aad_prefix) {
    refused("it stores another AAD prefix than --aad-prefix gives, so it is not the file that was meant");
  }
  file_aad_ = algorithm_.aad_prefix.value_or(algorithm_.needs_aad_prefix ? given_prefix_.value_or("") : "");
  file_aad_ += algorithm_.file_unique;
  if (refers_to_key_material(footer_key_metadata_)) key_material_ = read_key_material(io, store, file);
}

KeyRequest FileDecryptor::request(std::string_view metadata, std::vector<std::string> names) const {
  return {metadata, std::move(names), key_material_, timeout_};
}

/// Throws if nothing can be opened, whatever the key.
std::string_view FileDecryptor::file_aad() const {
  if (algorithm_.id == EncryptionAlgorithm::Id::kUnknown) {
    refused("it is encrypted with another algorithm than AES_GCM_V1 and AES_GCM_CTR_V1");
  }
  if (algorithm_.needs_aad_prefix && !algorithm_.aad_prefix && !given_prefix_) {
    refused("it is encrypted with an AAD prefix that it does not store; give that with --aad-prefix");
  }
  return file_aad_;
}

std::string FileDecryptor::footer_aad() const { return std::string(file_aad()) + static_cast<char>(Module::kFooter); }

std::optional<std::string> FileDecryptor::find_key(const KeyRequest& wanted, std::string_view what,
                                                   const std::function<bool(std::string_view key)>& fits) const {
  const bool is_prefix_in_doubt = algorithm_.needs_aad_prefix && !footer_key_;
  return keyring_.find(wanted, fmt::format("{}{}", is_prefix_in_doubt ? "with this --aad-prefix, " : "", what), fits);
}

const ChunkDecryptor& FileDecryptor::chunk(size_t row_group, size_t leaf, std::string_view structure,
                                           const std::string& name) const {
  Lock lock(mutex_);
  if (const auto known = chunks_.find({row_group, leaf}); known != chunks_.end()) return known->second;
  lock.unlock();
  ChunkDecryptor opened = open_chunk(row_group, leaf, structure, name);
  lock.lock();
  return chunks_.try_emplace({row_group, leaf}, std::move(opened)).first->second;
}

ChunkDecryptor FileDecryptor::open_chunk(size_t row_group, size_t leaf, std::string_view structure,
                                         const std::string& name) const {
  ChunkCrypto crypto = read_chunk_crypto(structure);
  ChunkDecryptor chunk{.row_group = ordinals_.at(row_group),
                       .column = static_cast<uint16_t>(leaf),
                       .has_ctr_pages = algorithm_.id == EncryptionAlgorithm::Id::kGcmCtr};
  const auto fits = [&](std::string_view key) {
    chunk.key = key;
    chunk.file_aad = file_aad();
    if (crypto.encrypted_metadata.empty()) return true;
    chunk.metadata = chunk.try_open(Module::kColumnMetadata, crypto.encrypted_metadata).value_or(SharedBytes{});
    return chunk.metadata.owner != nullptr;
  };
  if (!crypto.has_own_key && footer_key_) {
    if (!fits(*footer_key_)) refuse_altered(Module::kColumnMetadata);
    return chunk;
  }
  crypto.paths.insert(crypto.paths.begin(), name);
  const KeyRequest wanted = crypto.has_own_key ? request(crypto.key_metadata, std::move(crypto.paths))
                                               : request(footer_key_metadata_, {"footer"});
  try {
    if (find_key(wanted, "its metadata", fits)) return chunk;
  } catch (const Error& error) {
    // A key service denies some users some columns, and a report can still describe the others.
    refused("{}", error.cause());
  }
  return {.why_locked = "the column is encrypted, and " + how_to_give(wanted)};
}

std::string FileDecryptor::description() const {
  using Id = EncryptionAlgorithm::Id;
  const std::string_view algorithm = algorithm_.id == Id::kGcm      ? "AES_GCM_V1"
                                     : algorithm_.id == Id::kGcmCtr ? "AES_GCM_CTR_V1"
                                                                    : "an unknown algorithm";
  if (is_footer_encrypted_) return fmt::format("{}, encrypted footer", algorithm);
  return fmt::format("{}, plain footer, signature {}", algorithm, footer_key_ ? "checked" : "not checked");
}

size_t FileDecryptor::memory_size(size_t footer_size, size_t chunks) {
  constexpr size_t kBesideEachChunk = 256;
  return sizeof(FileDecryptor) + footer_size + chunks * (sizeof(ChunkDecryptor) + kBesideEachChunk);
}

}  // namespace parquetfs::parquet
