#include "core/io/object/key_listing.h"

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

}  // namespace

std::optional<Error> KeyListing::read(const KeyQuery& query, const std::function<bool(ListingPage&)>& take) {
  ++reads_;
  // Brent's method finds a cycle of any length by keeping one token.
  std::string token, kept_token;
  for (size_t pages = 1;; ++pages) {
    std::variant<ListingPage, Error> answer = service_.list(io_, path_, query, token);
    if (const Error* refusal = std::get_if<Error>(&answer)) return *refusal;
    auto& page = std::get<ListingPage>(answer);
    token = page.next_token;
    std::erase_if(page.objects, [&](const ListedObject& object) { return !add(object.key, query.prefix.size()); });
    std::erase_if(page.prefixes, [&](const std::string& prefix) { return !add(prefix, query.prefix.size()); });
    const bool is_thin = page.objects.size() + page.prefixes.size() < kFewKeys;
    if (!take(page) || token.empty()) return std::nullopt;

    if (token == kept_token) {
      fail(Fault::kIo, "{}: the server's listing comes back to a page that it already gave", path_.text());
    }
    if (std::has_single_bit(pages)) kept_token = token;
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
    refused("{} and another key differ only by a doubled `/`", ObjectPath{path_.root, std::string(key)}.text());
  }
  names_ += slot.read == 0 ? 1 : 0;
  slot = name;
  count_bytes(kBytesOfKey + below.size());
  return true;
}

}  // namespace parquetfs::io
