#include "core/parquet/meta/thrift.h"

#include <random>

#include "tests/core/parquet/thrift_model.h"

namespace parquetfs::parquet::thrift_model {
namespace {

/// Structures of one `form` differ only in their values.
std::string structure_of_form(size_t form, std::mt19937_64& random) {
  const auto number = [&] { return static_cast<int64_t>(random() % 4000 + 64); };
  const Item map{Wire::kMap, varint(1) + '\x81' + binary("a").bytes + '\1'};
  return structure({{1, i64(number())},
                    {2, binary(bytes_of(random()) + std::string(form * 7, 'x'))},
                    {3, list({i32(number()), i32(number())})},
                    {4, flag(form % 2 == 0)},
                    {5, list({flag(true), flag(random() % 2 == 0)})},
                    {300, structure({{1, {Wire::kDouble, bytes_of(random())}}, {2, list({choice(3)})}})},
                    {301, {Wire::kByte, bytes_of(static_cast<char>(random()))}},
                    {302, map}})
      .bytes;
}

std::string run_of_structures(size_t count, size_t forms, std::mt19937_64& random) {
  std::string bytes;
  for (size_t i = 0; i < count; ++i) bytes += structure_of_form(random() % forms, random);
  return bytes;
}

/// Where each structure ends, and why no more could be skipped.
template <typename Skip>
std::pair<std::vector<size_t>, std::string> ends_found(std::string_view bytes, Skip skip) {
  ThriftReader reader(bytes);
  std::vector<size_t> ends;
  const std::string refusal = refusal_of([&] {
    for (;;) {
      skip(reader);
      ends.push_back(reader.position());
    }
  });
  return {ends, refusal};
}

TEST(StructSkipper, RecognisesStructuresThatDifferOnlyInValues) {
  std::mt19937_64 random(1);
  const std::string bytes = run_of_structures(500, 5, random) + std::string(16, '\0');
  ThriftReader reader(bytes);
  StructSkipper skipper;
  for (int i = 0; i < 500; ++i) skipper.skip(reader);
  EXPECT_EQ(reader.rest().size(), 16U);
  EXPECT_EQ(skipper.recognised(), 495U);
}

TEST(StructSkipper, AgreesWithTheParserOnSoundAndDamagedBytes) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = run_of_structures(round % 100 == 0 ? 1000 : 12, round % 4 == 0 ? 40 : 2, random);
    for (int flips = round % 3; flips > 0; --flips) {
      char& damaged = bytes[random() % bytes.size()];
      damaged = static_cast<char>(damaged ^ (1 << random() % 8));
    }
    bytes.resize(bytes.size() - random() % 20);
    StructSkipper skipper;
    ASSERT_EQ(ends_found(bytes, [&](ThriftReader& reader) { skipper.skip(reader); }),
              ends_found(bytes, [](ThriftReader& reader) { reader.skip(Wire::kStruct); }))
        << round;
  }
}

}  // namespace
}  // namespace parquetfs::parquet::thrift_model
