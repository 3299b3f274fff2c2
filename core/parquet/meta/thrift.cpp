#include "core/parquet/meta/thrift.h"

#include <algorithm>

#include "core/base/bytes.h"
#include "core/base/error.h"

namespace parquetfs::parquet {
namespace {

/// Far deeper than any structure of the format, and shallow enough for any stack.
constexpr int kMaxThriftDepth = 64;
/// In a list's header: the size follows as a varint.
constexpr size_t kLongList = 15;
constexpr size_t kUuidBytes = 16;

/// Inside a container a boolean takes a byte.
Wire as_element(Wire wire) { return wire == Wire::kTrue || wire == Wire::kFalse ? Wire::kByte : wire; }

}  // namespace

size_t ThriftReader::list_header(Wire wire, Wire& element) {
  expect(wire == Wire::kList || wire == Wire::kSet);
  const uint8_t header = byte();
  element = static_cast<Wire>(header & 0x0F);
  const uint64_t size = header >> 4 == kLongList ? varint() : header >> 4;
  if (size > rest().size()) ended();
  return size;
}

int ThriftReader::read_union_id(Wire wire) {
  int id = 0;
  read_struct(wire, [&](ThriftField member) {
    id = member.id;
    skip(member.wire);
  });
  return id;
}

inline const char* ThriftReader::skip_varint(const char* at) {
  do {
    if (at == end_) ended();
  } while ((*at++ & 0x80) != 0);
  return at;
}

inline const char* ThriftReader::skip_bytes(const char* at, uint64_t size) {
  if (size > static_cast<size_t>(end_ - at)) ended();
  return at + size;
}

inline const char* ThriftReader::skip_binary(const char* at) {
  if (at != end_ && (*at & 0x80) == 0) return skip_bytes(at + 1, static_cast<uint8_t>(*at));
  at_ = at;
  const uint64_t size = varint();
  return skip_bytes(at_, size);
}

const char* ThriftReader::skip_value(const char* at, Wire wire, int depth) {
  switch (wire) {
    case Wire::kTrue:
    case Wire::kFalse: return at;
    case Wire::kByte: return skip_bytes(at, 1);
    case Wire::kI16:
    case Wire::kI32:
    case Wire::kI64: return skip_varint(at);
    case Wire::kDouble: return skip_bytes(at, sizeof(double));
    case Wire::kBinary: return skip_binary(at);
    case Wire::kList:
    case Wire::kSet: return skip_list(at, depth + 1);
    case Wire::kMap: return skip_map(at, depth + 1);
    case Wire::kStruct: return skip_struct(at, depth + 1);
    case Wire::kUuid: return skip_bytes(at, kUuidBytes);
    default: malformed();
  }
}

// Opening a wide file spends its time in the next two, so they test for the common wire types in place.

const char* ThriftReader::skip_struct(const char* at, int depth) {
  expect(depth <= kMaxThriftDepth);
  for (;;) {
    if (at == end_) ended();
    const auto header = static_cast<uint8_t>(*at++);
    const auto wire = static_cast<Wire>(header & 0x0F);
    if (wire == Wire::kStop) return at;
    if (header >> 4 == 0) [[unlikely]] {
      at_ = at;
      varint();
      at = at_;
    }
    if (wire == Wire::kI32 || wire == Wire::kI64) {
      at = skip_varint(at);
    } else if (wire == Wire::kBinary) {
      at = skip_binary(at);
    } else if (wire == Wire::kList) {
      at = skip_list(at, depth + 1);
    } else if (wire == Wire::kStruct) {
      at = skip_struct(at, depth + 1);
    } else if (wire > Wire::kFalse) {
      at = skip_value(at, wire, depth);
    }
  }
}

const char* ThriftReader::skip_list(const char* at, int depth) {
  expect(depth <= kMaxThriftDepth);
  at_ = at;
  Wire element = Wire::kStop;
  size_t left = list_header(Wire::kList, element);
  at = at_;
  if (element == Wire::kI32 || element == Wire::kI64) {
    for (; left > 0; --left) at = skip_varint(at);
  } else if (element == Wire::kStruct) {
    for (; left > 0; --left) at = skip_struct(at, depth + 1);
  } else {
    for (; left > 0; --left) at = skip_value(at, as_element(element), depth);
  }
  return at;
}

const char* ThriftReader::skip_map(const char* at, int depth) {
  expect(depth <= kMaxThriftDepth);
  at_ = at;
  uint64_t left = varint();
  const uint8_t wires = left == 0 ? 0 : byte();
  for (at = at_; left > 0; --left) {
    at = skip_value(at, as_element(static_cast<Wire>(wires >> 4)), depth);
    at = skip_value(at, as_element(static_cast<Wire>(wires & 0x0F)), depth);
  }
  return at;
}

void ThriftReader::ended() {
  ran_out_ = true;
  corrupt("its Thrift metadata ends too soon");
}

void ThriftReader::malformed() { corrupt("its Thrift metadata is malformed"); }

namespace {

/// Learning a layout costs as much as parsing a few structures, so it must be earned by this many.
constexpr size_t kRecognisedPerLesson = 4;
constexpr size_t kParsedPerLesson = 32;
/// Layouts are tried only now and then once this many more structures were parsed than recognised.
constexpr size_t kToleratedMisses = 256;

/// Clears the bits of one value that do not decide where it ends. The bits of rarer types stay set, which is safe.
void clear_payload(ThriftReader& reader, Wire wire, char* steering) {
  if (wire == Wire::kStruct) {
    reader.read_struct([&](ThriftField field) { clear_payload(reader, field.wire, steering); });
  } else if (wire == Wire::kList) {
    reader.read_list(wire, [&](Wire element) { clear_payload(reader, as_element(element), steering); });
  } else if (wire == Wire::kBinary) {
    const size_t size = reader.read_binary(wire).size();
    std::fill_n(steering + reader.position() - size, size, '\0');
  } else {
    char* start = steering + reader.position();
    reader.skip(wire);
    char* end = steering + reader.position();
    if (wire == Wire::kByte || wire == Wire::kDouble) {
      std::fill(start, end, '\0');
    } else if (is_integer(wire)) {
      std::fill(start, end, '\x80');
    }
  }
}

}  // namespace

void StructSkipper::Layout::learn(std::string_view structure) {
  size = structure.size();
  std::fill(std::ranges::copy(structure, example.begin()).out, example.end(), '\0');
  std::fill(std::fill_n(steering.begin(), size, '\xFF'), steering.end(), '\0');
  ThriftReader reader(structure);
  clear_payload(reader, Wire::kStruct, steering.data());
}

inline bool StructSkipper::Layout::begins(std::string_view bytes) const {
  const auto difference = [&](size_t at) {
    return (load<uint64_t>(&bytes[at]) ^ load<uint64_t>(&example[at])) & load<uint64_t>(&steering[at]);
  };
  if (bytes.size() < size + kBlock) return false;
  for (size_t at = 0; at < size; at += kBlock) {
    if ((difference(at) | difference(at + sizeof(uint64_t))) != 0) return false;
  }
  return true;
}

inline bool StructSkipper::skip_known(ThriftReader& reader) {
  const size_t known = std::min(learned_, layouts_.size());
  for (size_t tried = 0; tried < known; ++tried) {
    if (const Layout& layout = layouts_[latest_]; layout.begins(reader.rest())) {
      reader.take(layout.size);
      ++recognised_;
      return true;
    }
    if (++latest_ == known) latest_ = 0;
  }
  return false;
}

void StructSkipper::skip(ThriftReader& reader) {
  const bool worth_trying = parsed_ < recognised_ + kToleratedMisses || parsed_ % kParsedPerLesson == 0;
  if (worth_trying && skip_known(reader)) return;
  const std::string_view bytes = reader.rest();
  reader.skip(Wire::kStruct);
  ++parsed_;
  const size_t size = bytes.size() - reader.rest().size();
  const size_t earned = layouts_.size() + recognised_ / kRecognisedPerLesson + parsed_ / kParsedPerLesson;
  if (!worth_trying || size > kLongestLayout || learned_ >= earned) return;
  latest_ = learned_++ % layouts_.size();
  layouts_[latest_].learn(bytes.substr(0, size));
}

void ThriftWriter::i8(int id, int value) {
  field(id, Wire::kByte);
  bytes_ += static_cast<char>(value);
}

void ThriftWriter::i64(int id, uint64_t value) {
  field(id, Wire::kI64);
  put_integer(static_cast<int64_t>(value));
}

void ThriftWriter::binary(int id, std::string_view value) {
  field(id, Wire::kBinary);
  put_binary(value);
}

void ThriftWriter::put_binary(std::string_view value) {
  append_varint(value.size(), bytes_);
  bytes_ += value;
}

std::string ThriftWriter::finish() {
  bytes_ += static_cast<char>(Wire::kStop);
  return std::move(bytes_);
}

void ThriftWriter::field(int id, Wire wire) {
  const int step = id - std::exchange(last_id_, id);
  const bool is_near = step > 0 && step <= 15;
  bytes_ += static_cast<char>((is_near ? step << 4 : 0) | static_cast<int>(wire));
  if (!is_near) put_integer(id);
}

void ThriftWriter::list_header(int id, Wire element, size_t size) {
  field(id, Wire::kList);
  bytes_ += static_cast<char>(std::min(size, kLongList) << 4 | static_cast<size_t>(element));
  if (size >= kLongList) append_varint(size, bytes_);
}

}  // namespace parquetfs::parquet
