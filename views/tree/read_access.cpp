#include "views/tree/read_access.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <map>

#include "core/parquet/crypto/keyring.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/table/catalog/listing.h"

namespace parquetfs::views {
namespace {

constexpr mode_t kToRead = S_IROTH;
constexpr mode_t kToPass = S_IXOTH;
constexpr mode_t kToList = kToRead | kToPass;
constexpr int kMaxLinksFollowed = 40;

std::string folder_above(const std::string& path) { return path.substr(0, std::max<size_t>(path.rfind('/'), 1)); }

/// Such a list can shut out a user whom the mode lets in.
bool has_access_list(const std::string& path) {
  return getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0 ||
         getxattr(path.c_str(), "system.nfs4_acl", nullptr, 0) > 0;
}

/// Starts with everyone, and keeps those who have each right that is demanded.
class AccessFinder {
 public:
  /// Also demands passage through every folder on the way, and on the way to the target of every link.
  void demand(const std::string& path, mode_t rights, int links = 0) {
    mode_t& demanded = demanded_[path];
    if (access_.of == ReadAccess::Of::kNobody || (demanded & rights) == rights) return;
    demanded |= rights;
    look_at(path, rights, links);
  }

  /// As demand(), for a path that is not worth remembering.
  void look_at(const std::string& path, mode_t rights, int links = 0) {
    if (access_.of == ReadAccess::Of::kNobody) return;
    if (path != "/") demand(folder_above(path), kToPass, links);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return shut();
    if (S_ISLNK(status.st_mode)) return follow(path, rights, links);
    if (has_access_list(path)) return shut();
    narrow(status, rights);
  }

  ReadAccess access() const { return access_; }

 private:
  void follow(const std::string& link, mode_t rights, int links) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlink(link.c_str(), target.data(), target.size());
    if (size <= 0 || links == kMaxLinksFollowed) return shut();
    target.resize(static_cast<size_t>(size));
    demand(target.starts_with('/') ? target : folder_above(link) + "/" + target, rights, links + 1);
  }

  /// A member of the group gets the group's rights even where others have more.
  void narrow(const struct stat& status, mode_t rights) {
    if ((status.st_mode >> 3 & rights) != rights) return shut();
    if ((status.st_mode & rights) == rights || access_.of == ReadAccess::Of::kNobody) return;
    if (access_.of == ReadAccess::Of::kGroup && access_.group != status.st_gid) return shut();
    access_ = {ReadAccess::Of::kGroup, status.st_gid};
  }

  void shut() { access_ = {ReadAccess::Of::kNobody}; }

  ReadAccess access_;
  std::map<std::string, mode_t> demanded_;
};

/// A file whose footer cannot be read may be.
bool may_be_encrypted(const IoContext& io, io::Store& store, const io::FileInfo& file) {
  try {
    return parquet::is_encrypted(io, store, file);
  } catch (const Error& error) {
    if (error.fault() == Fault::kCancelled) throw;
    return true;
  }
}

/// Without keys, a view shows only what anyone who can read the files could see, and no footer need be read.
bool may_show_decrypted(const IoContext& io, const table::Snapshot& table) {
  if (!parquet::gives_keys(io.options().decryption)) return false;
  std::atomic<bool> found = false;
  parallel_for(io, table.files.size(), [&](size_t i) {
    if (!found && may_be_encrypted(io, *table.store, table.files[i].info())) found = true;
  });
  if (found || !table.log) return found;
  return std::ranges::any_of(table.log->evidence(), [&](const io::FileInfo& file) {
    return file.path.ends_with(".parquet") && may_be_encrypted(io, *table.store, file);
  });
}

}  // namespace

ReadAccess read_access_of(const IoContext& io, const table::Listing& listing) {
  // Whoever mounts an object store reads it with credentials that nobody else has.
  if (listing.snapshot->store->costs().remote) return {ReadAccess::Of::kNobody};
  AccessFinder finder;
  for (const table::DataFile& file : listing.snapshot->files) {
    finder.look_at(file.path(), kToRead);
    if (listing.of == table::Listing::Of::kFile || listing.of == table::Listing::Of::kLog) continue;
    std::string folder = file.path();
    for (auto levels = std::ranges::count(file.name(), '/'); levels >= 0; --levels) {
      folder = folder_above(folder);
      finder.demand(folder, kToList);
    }
  }
  if (const auto& log = listing.snapshot->log) {
    for (const io::FileInfo& file : log->evidence()) {
      finder.demand(file.path, kToRead);
      finder.demand(folder_above(file.path), kToList);
    }
  }
  for (const table::TableFolder& folder : listing.folders) {
    if (folder.success() != nullptr) finder.demand(folder.success()->path, kToRead);
  }
  for (const io::FileInfo& other : listing.others) finder.demand(folder_above(other.path), kToList);
  const ReadAccess access = finder.access();
  const bool is_shared = access.of != ReadAccess::Of::kNobody;
  return is_shared && may_show_decrypted(io, *listing.snapshot) ? ReadAccess{ReadAccess::Of::kNobody} : access;
}

}  // namespace parquetfs::views
