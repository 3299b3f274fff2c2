// Digests, signatures and their spellings. Bytes go in and come out as strings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/shared_library.h"

namespace parquetfs::io {

/// OpenSSL's libcrypto. Throws if it is not installed.
const SharedLibrary& libcrypto();

std::string sha1(std::string_view bytes);
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);
/// RSASSA-PKCS1-v1_5 with SHA-256. Empty if the text is not a private key in PEM.
std::optional<std::string> rsa_sha256(std::string_view pem_key, std::string_view bytes);

/// In lower case.
std::string hex_of(std::string_view bytes);
std::string base64_of(std::string_view bytes);
/// With `-` and `_`, and no padding.
std::string base64url_of(std::string_view bytes);
/// Empty if the text is not base64. Padding and white space are optional.
std::optional<std::string> base64_decoded(std::string_view text);

}  // namespace parquetfs::io

/// `LIBCRYPTO(EVP_sha256)()` calls that function.
#define LIBCRYPTO(function) LIBRARY_FUNCTION(::parquetfs::io::libcrypto(), function)
