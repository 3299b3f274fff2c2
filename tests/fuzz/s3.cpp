#include "core/io/s3/s3_store.h"
#include "tests/fuzz/targets.h"

namespace parquetfs::fuzz {
namespace {

constexpr std::string_view kListedPrefix = "t/";

void check_page(const io::ListingPage& page) {
  for (const io::ListedObject& object : page.objects) {
    require(object.key.starts_with(kListedPrefix), "a key lies outside the listed folder");
    require(object.tag.find_first_of("\r\n") == std::string::npos, "an ETag would end its header");
  }
  for (const std::string& prefix : page.prefixes) {
    require(prefix.starts_with(kListedPrefix) && prefix.ends_with('/'), "a prefix is not a folder in the listed one");
  }
}

}  // namespace

void s3_xml(std::string_view input) {
  if (io::ContentRange::parse(input) || !io::ServerError::parse(input).code.empty()) return;
  const std::optional<io::ListingPage> page = io::parse_s3_listing(input, kListedPrefix);
  if (!page) corrupt("it is not an answer");
  check_page(*page);
  // A connection can break anywhere, and must not take keys away in silence.
  for (size_t end = input.find('>'); end != std::string_view::npos; end = input.find('>', end + 1)) {
    const std::optional<io::ListingPage> cut = io::parse_s3_listing(input.substr(0, end + 1), kListedPrefix);
    require(!cut || (cut->objects.size() == page->objects.size() && cut->prefixes == page->prefixes &&
                     cut->next_token == page->next_token),
            "a listing that is cut short was read");
  }
}

}  // namespace parquetfs::fuzz
