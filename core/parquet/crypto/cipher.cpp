#include "core/parquet/crypto/cipher.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "core/base/error.h"
#include "core/io/crypto.h"

namespace parquetfs::parquet {
namespace {

const EVP_CIPHER* gcm_for(std::string_view key) {
  if (key.size() == 16) return LIBCRYPTO(EVP_aes_128_gcm)();
  return key.size() == 24 ? LIBCRYPTO(EVP_aes_192_gcm)() : LIBCRYPTO(EVP_aes_256_gcm)();
}

const EVP_CIPHER* ctr_for(std::string_view key) {
  if (key.size() == 16) return LIBCRYPTO(EVP_aes_128_ctr)();
  return key.size() == 24 ? LIBCRYPTO(EVP_aes_192_ctr)() : LIBCRYPTO(EVP_aes_256_ctr)();
}

/// One pass over one text, of under 2 GiB as all that Parquet encrypts is.
class Cipher {
 public:
  enum class Way { kDecrypt = 0, kEncrypt = 1 };

  Cipher(const EVP_CIPHER* kind, Way way, std::string_view key, const char* iv)
      : context_(LIBCRYPTO(EVP_CIPHER_CTX_new)(), LIBCRYPTO(EVP_CIPHER_CTX_free)) {
    require(context_ && LIBCRYPTO(EVP_CipherInit_ex)(context_.get(), kind, nullptr, as_unsigned(key.data()),
                                                     as_unsigned(iv), static_cast<int>(way)) == 1);
  }

  /// With no `out`, the bytes are only authenticated.
  void add(std::string_view bytes, char* out) {
    int written = 0;
    require(bytes.empty() ||
            LIBCRYPTO(EVP_CipherUpdate)(context_.get(), reinterpret_cast<unsigned char*>(out), &written,
                                        as_unsigned(bytes.data()), static_cast<int>(bytes.size())) == 1);
  }

  void exchange_tag(int request, std::array<char, kTagSize>& tag) {
    require(LIBCRYPTO(EVP_CIPHER_CTX_ctrl)(context_.get(), request, kTagSize, tag.data()) == 1);
  }

  /// False if a tag was set, and is wrong.
  bool finish() {
    std::array<unsigned char, EVP_MAX_BLOCK_LENGTH> none{};
    int written = 0;
    return LIBCRYPTO(EVP_CipherFinal_ex)(context_.get(), none.data(), &written) == 1;
  }

 private:
  static const unsigned char* as_unsigned(const char* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }
  static void require(bool worked) {
    if (!worked) fail(Fault::kIo, "OpenSSL cannot run AES");
  }

  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_;
};

}  // namespace

bool decrypt_gcm(std::string_view key, std::string_view aad, std::string_view sealed, std::span<char> out) {
  Cipher cipher(gcm_for(key), Cipher::Way::kDecrypt, key, sealed.data());
  cipher.add(aad, nullptr);
  cipher.add(sealed.substr(kNonceSize, out.size()), out.data());
  std::array<char, kTagSize> tag{};
  sealed.copy(tag.data(), tag.size(), kNonceSize + out.size());
  cipher.exchange_tag(EVP_CTRL_GCM_SET_TAG, tag);
  return cipher.finish();
}

void decrypt_ctr(std::string_view key, std::string_view sealed, std::span<char> out) {
  std::array<char, kNonceSize + sizeof(uint32_t)> iv{};  // The nonce, and a big-endian counter that starts at 1.
  sealed.copy(iv.data(), kNonceSize);
  iv.back() = 1;
  Cipher(ctr_for(key), Cipher::Way::kDecrypt, key, iv.data()).add(sealed.substr(kNonceSize, out.size()), out.data());
}

bool is_gcm_signature(std::string_view key, std::string_view aad, std::string_view text, std::string_view signature) {
  Cipher cipher(gcm_for(key), Cipher::Way::kEncrypt, key, signature.data());
  cipher.add(aad, nullptr);
  std::array<char, 4096> unused{};
  for (size_t at = 0; at < text.size(); at += unused.size()) cipher.add(text.substr(at, unused.size()), unused.data());
  if (!cipher.finish()) return false;
  std::array<char, kTagSize> tag{};
  cipher.exchange_tag(EVP_CTRL_GCM_GET_TAG, tag);
  return LIBCRYPTO(CRYPTO_memcmp)(tag.data(), &signature[kNonceSize], kTagSize) == 0;
}

}  // namespace parquetfs::parquet
