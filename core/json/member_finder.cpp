#include "core/json/member_finder.h"

#include <absl/container/inlined_vector.h>

#include "core/base/error.h"
#include "core/json/packer.h"
#include "core/value/parse/number.h"
#include "core/value/print/print.h"

namespace parquetfs::json {
namespace {

/// The decimal of the least scale that is the number.
std::optional<VariantScalar> exact_decimal(std::string_view text) {
  constexpr int kMostDigits = 38;
  for (int scale = 0; scale <= kMostDigits; ++scale) {
    if (const std::optional<Value> value = parse_value(Type::decimal(kMostDigits, scale), text)) {
      return VariantScalar::decimal(std::get<Int128>(*value), scale);
    }
  }
  return std::nullopt;
}

/// A number that is written as an integer stays one. Any other is the double that prints with its digits, or else a
/// decimal.
VariantScalar number_scalar(std::string_view text) {
  // A double tells apart all numbers of 15 digits, and holds them and their power of ten, so one division rounds well.
  constexpr int64_t kTenTo15 = 1'000'000'000'000'000;
  if (const std::optional<ShortNumber> number = read_short_number(text, '.')) {
    if (number->scale == 0) return VariantScalar::integer(number->negative ? -number->digits : number->digits);
    if (number->digits < kTenTo15) {
      const double size = static_cast<double>(number->digits) / static_cast<double>(digits::kPowers[number->scale]);
      return VariantScalar::floating(number->negative ? -size : size);
    }
  }
  const bool is_integer = text.find_first_of(".eE") == std::string_view::npos;
  if (const auto whole = is_integer ? exact_decimal(text) : std::nullopt) return *whole;
  if (const std::optional<double> value = exact_double(text)) return VariantScalar::floating(*value);
  if (const std::optional<VariantScalar> decimal = exact_decimal(text)) return *decimal;
  past_limit("the number {} would change: neither a double nor a decimal of 38 digits holds it",
             brief_text(Type::of(Kind::kString), std::string(text)));
}

VariantScalar scalar_of(Json::Is is, std::string_view text) {
  switch (is) {
    case Json::Is::kString: return VariantScalar::string(text);
    case Json::Is::kNumber: return number_scalar(text);
    case Json::Is::kBool: return VariantScalar::boolean(text == "true");
    default: return VariantScalar::null();
  }
}

class JsonTree {
 public:
  explicit JsonTree(Json json) : json_(std::move(json)) {
    places_.reserve(json_.items.size());
    for (auto item = json_.items.begin(); item != json_.items.end(); ++item) places_.push_back(item.place());
  }

  bool is_nested() const { return json_.is_nested(); }
  bool is_object() const { return json_.is_object(); }
  size_t size() const { return places_.size(); }
  JsonTree child(size_t i) const { return JsonTree(json_.items.at_place(places_[i])); }
  std::string_view name(size_t i) const { return json_.items.at_place(places_[i]).key; }
  VariantScalar scalar() const { return scalar_of(json_.is, json_.text); }

 private:
  Json json_;
  absl::InlinedVector<uint32_t, 16> places_;
};

}  // namespace

bool MemberFinder::take(std::string_view text, size_t slot) {
  reader_.start(text, kMaxVariantDepth);
  return descend(0, slot) && reader_.finish();
}

bool MemberFinder::descend(size_t level, size_t slot) {
  Token token;
  if (!reader_.next(token)) return false;
  if (level == names_.size()) return keep(token, slot);
  if (token.is != Json::Is::kObject) return !token.is_nested() || reader_.skip_items(token.is);
  const std::string_view name = names_[level];
  bool is_found = false;
  return reader_.items(token.is, [&](std::string_view key) {
    if (is_found || key != name) return reader_.skip();
    is_found = true;
    return descend(level + 1, slot);
  });
}

bool MemberFinder::keep(const Token& token, size_t slot) {
  if (token.is_nested()) {
    Packer packer({}, std::exchange(tree_, {}));
    if (!packer.add_read(reader_, token)) return false;
    tree_ = std::move(packer).finish();
    out_.set_tree(slot, JsonTree(tree_));
  } else if (token.is != Json::Is::kNull) {
    out_.set(slot, scalar_of(token.is, token.text));
  }
  return true;
}

}  // namespace parquetfs::json
