#include "core/io/s3/key_listing.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>

namespace parquetfs::io {
namespace {

/// S3 sends a short or empty page when it has passed over many delete markers, so a long run of them is no fault.
constexpr size_t kMostThinPages = 10'000;
constexpr size_t kFewKeys = 100;
constexpr size_t kMostRepeatedKeys = 100'000;
/// What a key counts for, beside its name.
constexpr size_t kBytesOfKey = 32;
constexpr size_t kLeastListingBytes = size_t{64} << 20;

/// In the order of their names, as a signature needs them.
std::string parameters_of(const KeyQuery& query, const std::string& token) {
  return fmt::format("{}{}encoding-type=url&list-type=2&{}prefix={}{}",
                     token.empty() ? "" : "continuation-token=" + url_encoded(token) + '&',
                     query.one_level ? "delimiter=%2F&" : "", query.one_key ? "max-keys=1&" : "",
                     url_encoded(query.prefix),
                     query.after.empty() ? "" : "&start-after=" + url_encoded(query.prefix + query.after));
}

}  // namespace

std::optional<Error> KeyListing::read(const KeyQuery& query, const std::function<bool(ListingPage&)>& take) {
  ++reads_;
  ListingPage page;
  S3Request request{.path = path_};
  request.find_flaw = [&](const HttpResponse& response) -> std::string {
    std::optional<ListingPage> parsed = ListingPage::parse(response.body, query.prefix);
    if (!parsed) return "a listing that cannot be read";
    page = std::move(*parsed);
    return {};
  };
  // Brent's method finds a cycle of any length by keeping one token.
  std::string kept_token;
  for (size_t pages = 1;; ++pages) {
    request.query = parameters_of(query, page.next_token);
    const HttpResponse response = client_.send(request, io_.stop());
    if (!response.succeeded()) return client_.refusal(path_, response);
    std::erase_if(page.objects, [&](const ListedObject& object) { return !add(object.key, query.prefix.size()); });
    std::erase_if(page.prefixes, [&](const std::string& prefix) { return !add(prefix, query.prefix.size()); });
    const bool is_thin = page.objects.size() + page.prefixes.size() < kFewKeys;
    if (!take(page) || page.next_token.empty()) return std::nullopt;

    if (page.next_token == kept_token) {
      fail(Fault::kIo, "{}: the server's listing comes back to a page that it already gave", path_.text());
    }
    if (std::has_single_bit(pages)) kept_token = page.next_token;
    if (is_thin && ++thin_pages_ > kMostThinPages) {
      past_limit("{}: the server's listing goes on past the limit of {} pages that bring fewer than {} new keys",
                 path_.text(), kMostThinPages, kFewKeys);
    }
  }
}

bool KeyListing::has_given(std::string_view name) const { return !empty() && table_[slot_of(hashed(name))].read != 0; }

void KeyListing::count_bytes(size_t bytes) {
  bytes_ += bytes;
  const size_t limit = std::max(io_.budget().limit(), kLeastListingBytes);
  if (bytes_ <= limit) return;
  past_limit("{}: after {} keys, the server's listing goes on past the limit that --memory sets, {} MiB", path_.text(),
             names_, limit >> 20);
}

KeyListing::Name KeyListing::hashed(std::string_view name) {
  const XXH128_hash_t hash = XXH3_128bits(name.data(), name.size());
  return {.high = hash.high64, .low = hash.low64 >> 16};
}

size_t KeyListing::slot_of(Name name) const {
  for (size_t probe = name.high;; ++probe) {
    const size_t slot = probe & (table_.size() - 1);
    if (table_[slot].read == 0 || (table_[slot].high == name.high && table_[slot].low == name.low)) return slot;
  }
}

void KeyListing::grow_table() {
  Array<Name> old;
  old.swap(table_);
  table_.assign(std::max<size_t>(2 * old.size(), 16), {});
  for (const Name& name : old) {
    if (name.read != 0) table_[slot_of(name)] = name;
  }
}

bool KeyListing::add(std::string_view key, size_t prefix_size) {
  if (4 * names_ >= 3 * table_.size()) grow_table();
  const std::string_view below = key.substr(prefix_size);
  Name name = hashed(below);
  name.read = reads_;
  Name& slot = table_[slot_of(name)];
  if (slot.read == reads_) {
    if (++repeats_ <= kMostRepeatedKeys) return false;
    past_limit("{}: the server's listing goes on past the limit of {} repeated keys", path_.text(), kMostRepeatedKeys);
  }
  // Each level of slashes may have a marker, and a next level.
  if (slot.read != 0 && !below.empty() && below != "/") {
    refused("{} and another key differ only by a doubled `/`", S3Path{path_.bucket, std::string(key)}.text());
  }
  names_ += slot.read == 0 ? 1 : 0;
  slot = name;
  count_bytes(kBytesOfKey + below.size());
  return true;
}

}  // namespace parquetfs::io
