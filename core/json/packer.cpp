#include "core/json/packer.h"

#include <algorithm>

#include "core/base/error.h"

namespace parquetfs::json {
namespace {

constexpr size_t kLongHead = 1 + sizeof(uint32_t);

uint32_t checked_body_size(size_t size) {
  if (size > UINT32_MAX) past_limit("a JSON value is past the limit of 4 GiB");
  return static_cast<uint32_t>(size);
}

}  // namespace

Packer::Packer(std::string_view name, Json spent, size_t expected_size) {
  out_ = std::const_pointer_cast<Buffer>(std::move(spent.items.document_));
  if (out_.use_count() != 1 || !name.empty()) out_ = std::make_shared<Buffer>();
  out_->clear();
  out_->reserve(kLongHead + name.size() + expected_size);
  add_scalar(Json::Is::kString, name);
}

void Packer::add_scalar(Json::Is is, std::string_view text) {
  const bool is_long = text.size() >= Json::kLongSize;
  const size_t head_size = is_long ? kLongHead : 1;
  char* const head = out_->extend(head_size + text.size());
  *head = static_cast<char>(std::min(text.size(), Json::kLongSize) << Json::kKindBits | static_cast<size_t>(is));
  if (is_long) store(head + 1, checked_body_size(text.size()));
  std::ranges::copy(text, head + head_size);
}

size_t Packer::open(Json::Is is) {
  *out_->extend(kLongHead) = static_cast<char>(is);
  return out_->size() - kLongHead;
}

void Packer::close(size_t head) {
  const size_t size = out_->size() - head - kLongHead;
  char* const at = out_->data() + head;
  *at = static_cast<char>(std::min(size, Json::kLongSize) << Json::kKindBits | static_cast<size_t>(*at));
  if (size >= Json::kLongSize) return store(at + 1, checked_body_size(size));
  std::memmove(at + 1, at + kLongHead, size);
  out_->resize(head + 1 + size);
}

void Packer::add(const Json& json) { add_scalar(json.is, json.is_nested() ? json.items.body_ : json.text); }

bool Packer::add_read(Reader& reader, const Token& token, std::span<const std::string> nulls) {
  if (!token.is_nested()) {
    if (token.is == Json::Is::kNumber && is_past_any_double(token.text)) {
      return reader.refuse_number(token, "a number is too large for a double");
    }
    token.is_among(nulls) ? add_scalar(Json::Is::kNull, {}) : add_scalar(token.is, token.text);
    return true;
  }
  const size_t head = open(token.is);
  const bool is_sound = reader.items(token.is, [&](std::string_view key) {
    if (token.is == Json::Is::kObject) add_scalar(Json::Is::kString, key);
    Token first;
    return reader.next(first) && add_read(reader, first, nulls);
  });
  close(head);
  return is_sound;
}

Json Packer::finish() && {
  std::string_view rest = view_of(*out_);
  Json json{.key = Json::take_body(rest)};
  json.take_value(rest);
  json.items.document_ = std::move(out_);
  return json;
}

}  // namespace parquetfs::json
