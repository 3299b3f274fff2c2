#include "core/io/crypto.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>

#include <memory>

#include "core/base/error.h"

namespace parquetfs::io {
namespace {

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* unsigned_room(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string digest(const EVP_MD* kind, std::string_view bytes) {
  std::string out(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  if (LIBCRYPTO(EVP_Digest)(bytes.data(), bytes.size(), unsigned_room(out), &size, kind, nullptr) != 1) {
    fail(Fault::kIo, "OpenSSL cannot make a digest");
  }
  out.resize(size);
  return out;
}

}  // namespace

const SharedLibrary& libcrypto() {
  static const SharedLibrary library("libcrypto.so.3", "signing and decrypting need OpenSSL 3 (the package libssl3)");
  return library;
}

std::string sha1(std::string_view bytes) { return digest(LIBCRYPTO(EVP_sha1)(), bytes); }

std::string sha256(std::string_view bytes) { return digest(LIBCRYPTO(EVP_sha256)(), bytes); }

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string out(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  if (LIBCRYPTO(HMAC)(LIBCRYPTO(EVP_sha256)(), key.data(), static_cast<int>(key.size()), unsigned_bytes(bytes),
                      bytes.size(), unsigned_room(out), &size) == nullptr) {
    fail(Fault::kIo, "OpenSSL cannot make an HMAC");
  }
  out.resize(size);
  return out;
}

std::optional<std::string> rsa_sha256(std::string_view pem_key, std::string_view bytes) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(
      LIBCRYPTO(BIO_new_mem_buf)(pem_key.data(), static_cast<int>(pem_key.size())), LIBCRYPTO(BIO_free));
  // Without a passphrase, OpenSSL would ask the terminal for that of a locked key.
  char no_passphrase[] = "";
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      pem ? LIBCRYPTO(PEM_read_bio_PrivateKey)(pem.get(), nullptr, nullptr, no_passphrase) : nullptr,
      LIBCRYPTO(EVP_PKEY_free));
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(LIBCRYPTO(EVP_MD_CTX_new)(),
                                                                        LIBCRYPTO(EVP_MD_CTX_free));
  if (!key || !context) return std::nullopt;
  auto size = static_cast<size_t>(LIBCRYPTO(EVP_PKEY_get_size)(key.get()));
  std::string signature(size, '\0');
  const bool is_signed =
      LIBCRYPTO(EVP_DigestSignInit)(context.get(), nullptr, LIBCRYPTO(EVP_sha256)(), nullptr, key.get()) == 1 &&
      LIBCRYPTO(EVP_DigestSign)(context.get(), unsigned_room(signature), &size, unsigned_bytes(bytes), bytes.size()) ==
          1;
  return is_signed ? std::optional(signature.substr(0, size)) : std::nullopt;
}

std::string hex_of(std::string_view bytes) { return absl::BytesToHexString({bytes.data(), bytes.size()}); }

std::string base64_of(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

std::string base64url_of(std::string_view bytes) { return absl::WebSafeBase64Escape({bytes.data(), bytes.size()}); }

std::optional<std::string> base64_decoded(std::string_view text) {
  std::string bytes;
  return absl::Base64Unescape({text.data(), text.size()}, &bytes) ? std::optional(bytes) : std::nullopt;
}

}  // namespace parquetfs::io
