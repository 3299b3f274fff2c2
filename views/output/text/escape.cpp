#include "views/output/text/escape.h"

#include "core/base/text.h"
#include "views/output/text/escaper.h"

namespace parquetfs::views::format {
namespace {

struct ScalarScanner {
  static constexpr size_t kBlock = 64;

  template <Special kSet>
  static uint64_t find(const char* block, size_t size) {
    static constexpr auto kMembers = [] {
      std::array<uint8_t, 256> members{};
      for (size_t byte = 0; byte < members.size(); ++byte) members[byte] = is_special(kSet, byte) ? 1 : 0;
      return members;
    }();
    uint64_t found = 0;
    for (size_t i = std::min(size, kBlock); i-- > 0;) found = found * 2 + kMembers[static_cast<uint8_t>(block[i])];
    return found;
  }

  static void copy(char* out, const char* block) { std::memcpy(out, block, kBlock); }

  static bool is_utf8(std::string_view text) { return is_valid_utf8(text); }
};

}  // namespace

size_t print_repaired_json(char* out, std::string_view text) {
  size_t size = 0;
  while (!text.empty()) {
    const Utf8Sequence sequence = first_sequence(text);
    std::string_view shown = sequence.valid ? text.substr(0, sequence.size) : "\xEF\xBF\xBD";
    if (const auto byte = static_cast<uint8_t>(text.front()); is_special(Special::kJson, byte)) {
      shown = {kBackslashEscapes[byte].text, kBackslashEscapes[byte].size};
    }
    if (out != nullptr) shown.copy(out + size, shown.size());
    size += shown.size();
    text.remove_prefix(sequence.size);
  }
  return size;
}

EscapeKernels scalar_escape_kernels(Escaping escaping) { return escape_kernels_of<ScalarScanner>(escaping); }

std::string escaped(Escaping escaping, std::string_view text) {
  Buffer padded;
  padded.append(text);
  const std::string_view view = view_of(padded);
  Buffer out(widest_escaped(escaping, text.size()));
  char* end = out.data();
  scalar_escape_kernels(escaping).print({.count = 1}, &view, Apart{&end});
  return {out.data(), end};
}

}  // namespace parquetfs::views::format
