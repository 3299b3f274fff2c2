// AES as Parquet uses it. A key has 16, 24 or 32 bytes, and a sealed text starts with its nonce.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace parquetfs::parquet {

inline constexpr size_t kNonceSize = 12;
inline constexpr size_t kTagSize = 16;

inline bool is_aes_key(std::string_view key) { return key.size() == 16 || key.size() == 24 || key.size() == 32; }

/// `sealed` is a nonce, as many bytes as `out` has, and a tag. False unless they are authentic, and `out` must then not
/// be used.
bool decrypt_gcm(std::string_view key, std::string_view aad, std::string_view sealed, std::span<char> out);

/// `sealed` is a nonce, and as many bytes as `out` has. Nothing tells whether they are authentic.
void decrypt_ctr(std::string_view key, std::string_view sealed, std::span<char> out);

/// Whether `signature` is a nonce, and the tag that encrypting the text with that nonce gives.
bool is_gcm_signature(std::string_view key, std::string_view aad, std::string_view text, std::string_view signature);

}  // namespace parquetfs::parquet
