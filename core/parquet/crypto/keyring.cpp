#include "core/parquet/crypto/keyring.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/io/crypto.h"
#include "core/json/lenient.h"
#include "core/parquet/crypto/cipher.h"

namespace parquetfs::parquet {
namespace {

bool is_printable(std::string_view text) {
  return is_valid_utf8(text) && std::ranges::none_of(text, absl::ascii_iscntrl);
}

json::Json json_or_null(std::string_view text) {
  return text.starts_with('{') ? json::object_or_null(text) : json::Json();
}

bool is_true_member(const json::Json& object, std::string_view name) {
  const json::Json member = object[name];
  return member.is == json::Json::Is::kBool && member.text == "true";
}

/// Whether the key tools of parquet-java or Arrow wrote it. Either word will do, so that damage shows as such.
bool is_from_key_tools(std::string_view metadata) {
  return metadata.find("keyMaterialType") != std::string_view::npos || metadata.find("PKMT1") != std::string_view::npos;
}

/// How the key tools store a key. The command unwraps either the data key itself, or with double wrapping a
/// key-encryption key, which many files share.
struct KeyMaterial {
  std::string master_key;
  std::string wrapped;
  bool is_double_wrapped = false;
  std::string sealed_data_key, key_encryption_key_id;  ///< Only with double wrapping.
};

/// Null if the request lacks the material that it refers to.
json::Json material_json(const KeyRequest& request) {
  json::Json stored = json_or_null(request.metadata);
  const std::string reference = json::string_or_empty(stored, "keyReference");
  return reference.empty() ? stored
                           : json_or_null(json::string_or_empty(json_or_null(request.key_material), reference));
}

KeyMaterial key_material_of(const KeyRequest& request) {
  const json::Json stored = material_json(request);
  if (stored.is_null() && refers_to_key_material(request.metadata)) {
    refused("its wrapped key is kept in a _KEY_MATERIAL_FOR_ file beside it, which {}",
            request.key_material.empty() ? "is missing" : "lacks that key");
  }
  KeyMaterial material{.master_key = json::string_or_empty(stored, "masterKeyID"),
                       .is_double_wrapped = is_true_member(stored, "doubleWrapping")};
  material.wrapped = json::string_or_empty(stored, material.is_double_wrapped ? "wrappedKEK" : "wrappedDEK");
  if (json::string_or_empty(stored, "keyMaterialType") != "PKMT1" || material.master_key.empty() ||
      material.wrapped.empty()) {
    refused("its key material is damaged, or of another type than PKMT1");
  }
  // The name comes from the file, so it must not pass for an option of the user's command.
  constexpr size_t kLongestName = 4096;
  const std::string& name = material.master_key;
  if (name.starts_with('-') || name.size() > kLongestName || !is_printable(name)) {
    refused("the name of its master key starts with '-' or is not a line of text, so --key-command is not given it");
  }
  if (material.is_double_wrapped) {
    material.sealed_data_key = io::base64_decoded(json::string_or_empty(stored, "wrappedDEK")).value_or("");
    material.key_encryption_key_id =
        io::base64_decoded(json::string_or_empty(stored, "keyEncryptionKeyID")).value_or("");
  }
  return material;
}

/// Empty unless the key-encryption key is right.
std::optional<std::string> open_data_key(const KeyMaterial& material, std::string_view key_encryption_key) {
  const std::string& sealed = material.sealed_data_key;
  std::string key(sealed.size() - std::min(sealed.size(), kNonceSize + kTagSize), '\0');
  const bool is_right = is_aes_key(key) && decrypt_gcm(key_encryption_key, material.key_encryption_key_id, sealed, key);
  return is_right ? std::optional(key) : std::nullopt;
}

struct NamedKey {
  std::string_view name;
  std::string key;
};

/// The key is the last word, so a name may have blanks.
std::optional<NamedKey> split_named_key(std::string_view text) {
  text = trimmed(text);
  const size_t blank = text.find_last_of(" \t");
  if (blank == std::string_view::npos) return std::nullopt;
  const std::optional<std::string> key = io::base64_decoded(text.substr(blank + 1));
  if (!key || !is_aes_key(*key)) return std::nullopt;
  return NamedKey{trimmed(text.substr(0, blank)), *key};
}

/// A `#` starts a comment only after a key, since a name may have one.
std::optional<NamedKey> parse_key_line(std::string_view line) {
  for (size_t mark = line.find('#'); mark != std::string_view::npos; mark = line.find('#', mark + 1)) {
    if (std::optional<NamedKey> named = split_named_key(line.substr(0, mark))) return named;
  }
  return split_named_key(line);
}

/// The names to look for in `--keys`, the most exact first.
std::vector<std::string_view> key_names(const KeyRequest& request) {
  std::vector<std::string_view> names;
  if (!request.metadata.empty()) names.push_back(request.metadata);
  for (const std::string& name : request.names) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace

bool is_key_name(std::string_view metadata) {
  constexpr size_t kLongestName = 200;
  // The shortest key takes this many letters in base64, and more in hex.
  constexpr size_t kSpeltKey = 22;
  size_t run = 0;
  for (const char c : metadata) {
    run = absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '+' || c == '/' ? run + 1 : 0;
    if (run == kSpeltKey || c == '{') return false;
  }
  return metadata.size() <= kLongestName && is_printable(metadata);
}

bool refers_to_key_material(std::string_view metadata) {
  return is_from_key_tools(metadata) && !json::string_or_empty(json_or_null(metadata), "keyReference").empty();
}

Keyring& Keyring::of(const DecryptionOptions& options) {
  static Mutex mutex;
  // Never destroyed, since threads may still be reading when the process ends.
  static auto& all = *new std::map<std::pair<std::string, std::string>, Keyring>();
  const Lock lock(mutex);
  return all.try_emplace({options.keys_file, options.key_command}, options).first->second;
}

Keyring::Keyring(const DecryptionOptions& options) {
  if (!options.key_command.empty()) command_.emplace("--key-command", options.key_command);
  if (!options.keys_file.empty()) read_keys(options.keys_file);
}

void Keyring::read_keys(const std::string& path) {
  const std::optional<std::string> whole = read_user_file(path);
  if (!whole) fail(Fault::kUsage, "--keys {}: there is no such file that this user may read", path);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string_view text = std::string_view(*whole).substr(whole->starts_with(kByteOrderMark) ? 3 : 0);
  size_t number = 0;
  for (std::string_view line : split(text, "\n")) {
    ++number;
    line = trimmed(line);
    if (line.empty() || line.starts_with('#')) continue;
    const std::optional<NamedKey> named = parse_key_line(line);
    if (!named) {
      fail(Fault::kUsage, "--keys {}: line {} is not NAME BASE64, with a key of 16, 24 or 32 bytes", path, number);
    }
    if (named_.emplace(named->name, named->key).first->second != named->key) {
      fail(Fault::kUsage, "--keys {}: line {} gives another key for the name of an earlier line", path, number);
    }
  }
}

std::optional<std::string> Keyring::find(const KeyRequest& request, std::string_view what,
                                         const std::function<bool(std::string_view key)>& fits) {
  std::string misfit;
  for (const std::string_view name : key_names(request)) {
    const auto found = named_.find(name);
    if (found == named_.end()) continue;
    if (fits(found->second)) return found->second;
    const bool is_shown = name != request.metadata || is_key_name(name);
    if (misfit.empty()) misfit = is_shown ? fmt::format("the key '{}'", name) : "the key in --keys";
  }
  if (command_ && is_from_key_tools(request.metadata)) {
    const KeyMaterial material = key_material_of(request);
    std::optional<std::string> key = unwrap(material.master_key, material.wrapped, request.timeout);
    if (material.is_double_wrapped) key = open_data_key(material, *key);
    if (key && fits(*key)) return key;
    misfit = fmt::format("the key that --key-command gave for '{}'", material.master_key);
  }
  if (!misfit.empty()) refused("{} fails authentication: {} is wrong, or the file was altered", what, misfit);
  return std::nullopt;
}

std::string how_to_give(const KeyRequest& request) {
  if (is_from_key_tools(request.metadata)) {
    const std::string name = json::string_or_empty(material_json(request), "masterKeyID");
    return fmt::format("needs --key-command to unwrap its key with {}",
                       name.empty() || !is_printable(name) ? "a master key" : "the master key '" + name + "'");
  }
  const bool has_name = !request.metadata.empty() && is_key_name(request.metadata);
  return fmt::format("needs the key '{}' in --keys", has_name ? request.metadata : request.names.front());
}

std::string Keyring::unwrap(const std::string& master_key, const std::string& wrapped,
                            std::chrono::milliseconds timeout) {
  // All the readers that wait for a key share a failure too. A later read tries again.
  constexpr std::chrono::seconds kFailureLasts{1};
  const std::string digest = io::sha256(master_key + '\0' + wrapped);
  Lock all(mutex_);
  Unwrapped& entry = unwrapped_[digest];
  all.unlock();

  const Lock lock(entry.mutex);
  if (!entry.key.empty()) return entry.key;
  if (entry.failure && std::chrono::steady_clock::now() - entry.failed_at < kFailureLasts) throw Error(*entry.failure);
  try {
    // It is not stopped for a reader that leaves, since the key service would then be asked twice.
    const std::string key = io::base64_decoded(trimmed(command_->run({}, timeout, {master_key}, wrapped))).value_or("");
    if (!is_aes_key(key)) fail(Fault::kIo, "--key-command did not print a key of 16, 24 or 32 bytes in base64");
    return entry.key = key;
  } catch (const Error& error) {
    entry.failure.emplace(Fault::kIo, fmt::format("the master key '{}': {}", master_key, error.cause()));
    entry.failed_at = std::chrono::steady_clock::now();
    throw Error(*entry.failure);
  }
}

}  // namespace parquetfs::parquet
