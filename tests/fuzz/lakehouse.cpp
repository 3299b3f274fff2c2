#include <endian.h>

#include <bit>
#include <cstdint>
#include <vector>

#include "core/base/bytes.h"
#include "core/parquet/encoding/codec.h"
#include "core/table/deletes/position_deletes.h"
#include "core/table/iceberg/avro.h"
#include "core/table/iceberg/manifest_list.h"
#include "tests/fuzz/memory_table.h"
#include "tests/fuzz/targets.h"

namespace parquetfs::fuzz {
namespace {

std::string avro_sized(std::string_view bytes) {
  std::string out;
  append_varint(bytes.size() * 2, out);
  return out.append(bytes);
}

/// Asks a value for each type in turn, and copies what it gives, so that ASan sees every byte.
void walk(const table::iceberg::AvroValue& value) {
  if (value.is_null()) return;
  if (accepted([&] { value.scalar(); })) return;
  size_t count = 0;
  if (accepted([&] { count = value.fields().size(); })) {
    for (size_t i = 0; i < count; ++i) walk(value.field(i));
  } else if (accepted([&] { count = value.size(); })) {
    for (size_t i = 0; i < count; ++i) walk(value.item(i));
  } else {
    accepted([&] { value.for_each_pair([](int32_t /*key*/, const auto& item) { walk(item); }); });
  }
}

/// The rows in a sound vector, straight from the specification of Roaring's portable format.
class RoaringModel {
 public:
  explicit RoaringModel(std::string_view vector) : rest_(vector.substr(4)) {
    for (auto buckets = take<uint64_t>(); buckets > 0; --buckets) read_bucket(uint64_t{take<uint32_t>()} << 32);
  }

  std::vector<uint64_t> rows;

 private:
  std::string_view take_bytes(size_t count) {
    require(count <= rest_.size(), "a vector that is cut short was read");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <typename T>
  T take() {
    return load<T>(take_bytes(sizeof(T)).data());
  }

  void read_bucket(uint64_t upper) {
    constexpr uint16_t kCookieOfRuns = 12347;
    const auto cookie = take<uint32_t>();
    const bool has_runs = static_cast<uint16_t>(cookie) == kCookieOfRuns;
    const size_t containers = has_runs ? (cookie >> 16) + 1 : take<uint32_t>();
    const std::string_view is_run = take_bytes(has_runs ? (containers + 7) / 8 : 0);
    const std::string_view headers = take_bytes(4 * containers);
    if (!has_runs || containers >= 4) take_bytes(4 * containers);  // Offsets.
    for (size_t i = 0; i < containers; ++i) {
      const uint64_t base = upper | uint64_t{load<uint16_t>(&headers[4 * i])} << 16;
      const size_t count = load<uint16_t>(&headers[4 * i + 2]) + size_t{1};
      if (has_runs && (is_run[i / 8] >> i % 8 & 1) != 0) {
        read_runs(base);
      } else if (count > 4096) {
        read_bitset(base);
      } else {
        for (size_t left = count; left > 0; --left) rows.push_back(base + take<uint16_t>());
      }
    }
  }

  void read_runs(uint64_t base) {
    for (auto runs = take<uint16_t>(); runs > 0; --runs) {
      const uint64_t first = take<uint16_t>();
      const uint64_t last = first + take<uint16_t>();
      require(last <= UINT16_MAX, "a run that leaves its container was read");
      for (uint64_t row = first; row <= last; ++row) rows.push_back(base + row);
    }
  }

  void read_bitset(uint64_t base) {
    for (uint64_t row = 0; row <= UINT16_MAX; row += 64) {
      for (auto word = take<uint64_t>(); word != 0; word &= word - 1)
        rows.push_back(base + row + std::countr_zero(word));
    }
  }

  std::string_view rest_;
};

std::string big_endian(uint32_t number) {
  const uint32_t swapped = htobe32(number);
  return {reinterpret_cast<const char*>(&swapped), sizeof(swapped)};
}

}  // namespace

std::string avro_container(std::string_view input) {
  if (input.starts_with("Obj")) return std::string(input);
  const std::string marker(16, 'm');
  const std::string_view schema = take_until(input, {"\0", 1});
  std::string file = "Obj\x01\x02" + avro_sized("avro.schema") + avro_sized(schema) + '\0' + marker;
  return input.empty() ? file : file + input.front() + avro_sized(input.substr(1)) + marker;
}

void avro(std::string_view input) {
  const std::string container = avro_container(input);
  const std::vector<char> exact(container.begin(), container.end());  // So that ASan guards its end.
  const std::string_view bytes(exact.data(), exact.size());
  table::iceberg::AvroFile(bytes).for_each_record(walk);
  accepted([&] {
    table::iceberg::AvroFile file(bytes);
    table::iceberg::parse_manifest_list(file);
  });
}

void deletion_vector(std::string_view input) {
  if (input.size() < 4) return;
  const uint64_t rows = load<uint32_t>(input.data()) % (1 << 19);
  const std::string bitmap(input.substr(3));
  const std::string framed = '\1' + big_endian(bitmap.size()) + bitmap + big_endian(parquet::page_checksum(bitmap));
  const table::Snapshot snapshot{.store = std::make_shared<MemoryFiles>(MemoryFiles::Contents{{"/v", framed}})};
  Runtime runtime(one_thread());
  const table::DeletionVector vector = input.size() % 4 == 0
                                           ? table::DeletionVector{.inline_bytes = bitmap}
                                           : table::DeletionVector{.path = "/v", .offset = 1, .size = bitmap.size()};
  const table::RowMask mask = table::read_deletion_vector(IoContext(runtime), snapshot, vector, rows);

  const RoaringModel model(bitmap);
  require(mask.count() == model.rows.size(), "the number of deleted rows is wrong");
  for (const uint64_t row : model.rows) require(row < rows && mask.count_in({row, row + 1}) == 1, "a row came back");
}

void table(std::string_view input) {
  const Bundle bundle(input);
  MemoryFiles::Contents files;
  for (const auto& [name, bytes] : bundle.files) {
    files[fmt::format("/t/{}", name)] = name.ends_with(".avro") ? avro_container(bytes) : std::string(bytes);
  }
  MemoryTable table(std::move(files));
  accepted([&] { table.visit(".meta/history.csv"); });
  table.visit(".meta/schema.txt");
  accepted([&] { table.visit(bundle.head); });
  accepted([&] { table.visit(".meta/count"); });
  table.visit("@all.jsonl");
}

}  // namespace parquetfs::fuzz
