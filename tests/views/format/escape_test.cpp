#include "views/output/text/escape.h"

#include <gtest/gtest.h>

#include "core/base/vector_support.h"
#include "tests/views/format/random_columns.h"
#include "tests/views/format/text_model.h"

namespace parquetfs::views::format {
namespace {

/// Special bytes follow the text, to show that they are not taken for part of it.
void expect_like_model(const EscapeKernels& kernels, Escaping escaping, const std::string& text) {
  const std::string padded = text + (text.size() % 2 == 0 ? '"' : '\x80') + std::string(kPadding - 1, '\n');
  const std::string_view view(padded.data(), text.size());
  const std::string expected = model_escaped(escaping, text);
  std::string room(expected.size() + 4 * kJunk, '#');
  char* end = room.data();
  kernels.print({.count = 1}, &view, Apart{&end});
  ASSERT_EQ(std::string(room.data(), end), expected);
  ASSERT_EQ(room.find_first_not_of('#', expected.size() + kJunk), std::string::npos);
  ASSERT_EQ(kernels.measure({.count = 1}, &view), expected.size());
  ASSERT_LE(expected.size(), widest_escaped(escaping, text.size()));
}

void expect_all_like_model(EscapeKernels (*kernels_for)(Escaping)) {
  RandomColumns random(1);
  for (const Escaping escaping : {Escaping::kCsv, Escaping::kExcel, Escaping::kTsv, Escaping::kJson}) {
    for (int i = 0; i < (escaping == Escaping::kJson ? 12'000 : 2000); ++i) {
      const std::string text = i < 256 ? std::string(1, static_cast<char>(i)) : random.text();
      ASSERT_NO_FATAL_FAILURE(expect_like_model(kernels_for(escaping), escaping, text));
    }
  }
}

TEST(Escape, ScalarKernelsAgreeWithTheModel) { expect_all_like_model(scalar_escape_kernels); }

TEST(Escape, VectorKernelsAgreeOnTheSameTexts) {
  if (!vectors_supported()) GTEST_SKIP() << "this processor lacks the vector instructions";
  expect_all_like_model(vector_escape_kernels);
}

TEST(Escape, KnownTexts) {
  EXPECT_EQ(escaped(Escaping::kCsv, ""), R"("")");
  EXPECT_EQ(escaped(Escaping::kCsv, "say \"a;b\""), R"("say ""a;b""")");
  EXPECT_EQ(escaped(Escaping::kExcel, "=1+1"), "'=1+1");
  EXPECT_EQ(escaped(Escaping::kExcel, "@a,b"), R"("'@a,b")");
  EXPECT_EQ(escaped(Escaping::kTsv, "a\\\t\n\r\""), R"(a\\\t\n\r")");
  EXPECT_EQ(escaped(Escaping::kJson, "\u00E9/\n\x1F"), "\"\u00E9/\\n\\u001f\"");
  EXPECT_EQ(escaped(Escaping::kJson, "\xE2\x82z\xED\xA0\x80"), "\"\uFFFDz\uFFFD\uFFFD\uFFFD\"");
}

}  // namespace
}  // namespace parquetfs::views::format
