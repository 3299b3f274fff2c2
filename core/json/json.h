#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/bytes.h"
#include "core/base/memory.h"
#include "core/value/column.h"

// A parsed text is packed into one Buffer, so it counts against the budget. It takes about as much as the text, and at
// most 2.5 times that. A Json is a small handle on a value in it, made when it is asked for, and keeps the buffer
// alive.
//
// A value is a head, and then a body: the text of a scalar, or the items of an array, or a key and a value for each
// member of an object. The head is one byte, with the kind in its low three bits and the size of the body above them.
// If those five bits are all set, the size is in the next four bytes. So passing over a value is one step.

namespace parquetfs::json {

struct Json;

/// A key or a scalar's text. It is valid for as long as any Json of its document is.
struct Text : std::string_view {
  Text() = default;
  template <std::convertible_to<std::string_view> String>
  Text(const String& text) : std::string_view(text) {}  // NOLINT(google-explicit-constructor)

  operator std::string() const { return {data(), size()}; }  // NOLINT(google-explicit-constructor)
};

/// The items of an array or object, in the order written.
class Items {
 public:
  class Iterator;

  Iterator begin() const;
  std::default_sentinel_t end() const { return {}; }
  bool empty() const { return body_.empty(); }
  /// Counts them, one step for each.
  size_t size() const;
  /// There must be one.
  Json front() const;
  /// The item that an iterator of these items had at that place().
  Json at_place(uint32_t place) const;

 private:
  friend struct Json;
  friend class Packer;

  std::shared_ptr<const Buffer> document_;
  std::string_view body_;
  std::string_view array_key_;
  bool have_keys_ = false;
};

/// A JSON value whose numbers keep their digits, so that no long or decimal passes through a double.
struct Json {
  enum class Is : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  Is is = Is::kNull;
  Text key;   ///< Its name in the object that holds it, or that of the array that does.
  Text text;  ///< Of a scalar.
  Items items;

  /// Copies the items into a document of their own. An object's are named by their keys.
  static Json nested(Is is, std::span<const Json> items = {});

  /// An item or a member lasts only as long as its iterator or expression. Copy the Json, which is cheap.
  void operator&() const = delete;  // NOLINT(google-runtime-operator)

  /// A handle that does not keep the document alive, nor do its items. Going through them then counts no references.
  Json borrowed() const;

  bool is_null() const { return is == Is::kNull; }
  bool is_string() const { return is == Is::kString; }
  bool is_array() const { return is == Is::kArray; }
  bool is_object() const { return is == Is::kObject; }
  bool is_nested() const { return is_array() || is_object(); }
  /// Empty unless it is a whole number from 0 to INT64_MAX.
  std::optional<int64_t> count() const;
  /// The first member of that name, or a null.
  Json operator[](std::string_view name) const;

  // All that follow throw, naming the key, at a value of another type.
  Text as_string() const;
  /// Past INT64_MAX it wraps, as the same id does in an Iceberg manifest.
  int64_t as_int64() const;
  int32_t as_int32() const;
  Items as_array() const;

  // Members that must be there.
  Json at(std::string_view name) const;
  Text string_at(std::string_view name) const;
  int64_t count_at(std::string_view name) const;

  // Members that may be absent or null, and are then empty.
  std::optional<Json> find(std::string_view name) const;
  std::optional<std::string> find_string(std::string_view name) const;
  std::optional<int64_t> find_int64(std::string_view name) const;
  std::optional<int32_t> find_int32(std::string_view name) const;
  Items array_at(std::string_view name) const;
  Items object_at(std::string_view name) const;

 private:
  friend class Items;
  friend class Items::Iterator;
  friend class Packer;

  static constexpr int kKindBits = 3;
  static constexpr size_t kLongSize = 31;

  /// Takes a packed value off the front of `rest`, and returns its body.
  static std::string_view take_body(std::string_view& rest) {
    size_t size = static_cast<uint8_t>(rest.front()) >> kKindBits;
    const char* body = rest.data() + 1;
    if (size == kLongSize) {
      size = load<uint32_t>(body);
      body += sizeof(uint32_t);
    }
    rest = {body + size, rest.data() + rest.size()};
    return {body, size};
  }

  /// Becomes the packed value at the front of `rest`, and takes it off. The key and the document are set already.
  void take_value(std::string_view& rest) {
    is = static_cast<Is>(rest.front() & ((1 << kKindBits) - 1));
    const std::string_view body = take_body(rest);
    text = is_nested() ? std::string_view("") : body;
    items.body_ = is_nested() ? body : std::string_view();
    items.array_key_ = key;
    items.have_keys_ = is_object();
  }
};

/// Holds the item that it points to.
class Items::Iterator {
 public:
  using iterator_concept = std::input_iterator_tag;
  using value_type = Json;
  using difference_type = ptrdiff_t;

  explicit Iterator(const Items& items, uint32_t place = 0)
      : first_(items.body_.data()), rest_(items.body_.substr(place)), have_keys_(items.have_keys_) {
    item_.key = items.array_key_;
    if (!rest_.empty()) item_.items.document_ = items.document_;
    ++*this;
  }

  const Json& operator*() const { return item_; }
  const Json* operator->() const { return std::addressof(item_); }
  /// For at_place().
  uint32_t place() const { return static_cast<uint32_t>(at_ - first_); }
  bool operator==(std::default_sentinel_t /*end*/) const { return at_ == rest_.data(); }

  Iterator& operator++() {
    at_ = rest_.data();
    if (rest_.empty()) return *this;
    if (have_keys_) item_.key = Json::take_body(rest_);
    item_.take_value(rest_);
    return *this;
  }
  void operator++(int) { ++*this; }

 private:
  const char* first_;
  const char* at_ = nullptr;
  std::string_view rest_;
  bool have_keys_;
  Json item_;
};

inline Items::Iterator Items::begin() const { return Iterator(*this); }
inline Json Items::at_place(uint32_t place) const { return *Iterator(*this, place); }
inline Json Items::front() const { return *begin(); }

/// "a number", "an array".
std::string_view describe(Json::Is is);

/// One slot of a column, with structs and maps as objects.
Json json_of(const Column& column, size_t slot);

/// Compact JSON.
std::string to_text(const Json& json);

/// About how many times its own size a text and what is read from it take, beside the document, which counts by itself.
inline constexpr size_t kParsedSizeFactor = 2;

struct JsonFlaw {
  size_t offset;  ///< Where the parser gave up, or the size of a text that ends too soon.
  std::string cause;
};

/// What text input reads otherwise than RFC 8259 does.
struct Dialect {
  bool has_bare_floats = false;        ///< `NaN`, `Infinity` and `-Infinity` are numbers, as Python writes them.
  std::span<const std::string> nulls;  ///< Strings that stand for null. `NaN` stands for a bare one too.
};

/// Makes `out` the one value that the text is, reusing its memory if nothing else refers to that. Throws for a text of
/// over 1 GiB, or for nesting past a limit.
std::optional<JsonFlaw> try_parse_json(std::string_view text, Json& out, const Dialect& dialect = {});

/// Throws if the text is not one JSON value. `name` stands for the whole of it in messages.
Json parse_json(std::string_view text, std::string_view name = {});

}  // namespace parquetfs::json
