// `--cache-dir`: ranges of remote files, kept across runs and shared by the processes of one user.
//
//   DIR/parquetfs-1-UID/        1 is the version of the format
//     ledger                    how many bytes the entries take; locked while that changes
//     HASH-STRIPE/              one version of one file, in stripes of 256 MiB so that no folder grows long
//       OFFSET-SIZE             an entry: the bytes of one read, then a checksum for each 64 KiB of them
//
// An entry holds just what was asked of the server, so the cache never reads more than a run without it. A checksum
// covers the file's version and the block's place too. Nothing is synced: an entry that a crash or anything else has
// damaged fails its checksum, and is fetched again. An entry's time of modification is that of its last use.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "core/io/store.h"

namespace parquetfs::io {

/// The file, with the version that its reads are to be held to; empty to let the first answer decide.
/// A recorded file has no version of the server's, so where there is a disk cache `look_up` is asked for one.
FileInfo version_to_read(const IoContext& io, FileInfo file, const std::function<std::optional<FileInfo>()>& look_up);

/// Reads `remote` through the cache, if there is one and the file has a version. `address` tells the file from all
/// others on any server, and only a hash of it is stored. No failure of the cache is a failure of a read.
std::unique_ptr<ByteSource> with_disk_cache(const IoContext& io, std::unique_ptr<ByteSource> remote,
                                            std::string_view address, const FileInfo& file);

}  // namespace parquetfs::io
