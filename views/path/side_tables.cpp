#include "views/path/side_tables.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <map>

#include "core/exec/sort/record.h"
#include "core/import/text_source.h"
#include "core/io/local/local_store.h"
#include "core/scan/filter/list_matcher.h"
#include "core/table/catalog/listing_cache.h"
#include "core/value/parse/ddl.h"
#include "core/value/parse/parse.h"
#include "core/value/print/print.h"
#include "views/output/written_fields.h"
#include "views/path/columns.h"
#include "views/path/names.h"
#include "views/path/selection.h"
#include "views/tree/read_access.h"

namespace parquetfs::views {
namespace {

namespace files = std::filesystem;

/// Less any suffix of compression.
files::path plain_name(const files::path& path) {
  return is_one_of(path.extension().native(), {".gz", ".zst"}) ? path.stem() : path.filename();
}

/// The files that `--with` names at this moment. One that was given a name hides those in folders.
std::multimap<std::string, std::string> named_files(const IoContext& io) {
  std::multimap<std::string, std::string> given;
  std::multimap<std::string, std::string> found;
  for (const std::string& source : io.options().with) {
    if (!source.starts_with('/')) {
      given.emplace(source.substr(0, source.find('=')), source.substr(source.find('=') + 1));
      continue;
    }
    if (!io::local_store()->stat(io, source)) continue;
    for (io::FileInfo& file : io::local_store()->list(io, source)) {
      const std::string name = plain_name(file.path).stem();
      if (!file.is_folder && !name.starts_with('.')) found.emplace(name, std::move(file.path));
    }
  }
  std::erase_if(found, [&](const auto& entry) { return given.contains(entry.first); });
  given.merge(found);
  return given;
}

/// A run of its own, since options such as `--schema` are about the main table.
ReadOptions side_options(const IoContext& io) {
  return {.threads = 1,
          .memory = io.budget().limit(),
          .binary_as_string = io.options().binary_as_string,
          .remote = {.timeout = io.options().remote.timeout},
          .decryption = io.options().decryption};
}

std::shared_ptr<const table::Listing> list_table(const IoContext& own, const std::string& path) {
  table::ListingCache listings(own.options(), io::local_store(), {path});
  listings.require_data(own, path);
  std::shared_ptr<const table::Listing> listing = listings.part(own, listings.root(own)).listing;
  if (listing->failure) throw Error(*listing->failure);
  if (!table::is_table(own, *listing)) refused("{}: is a folder of tables, and --with takes one", path);
  return listing;
}

SideTable current_version(const IoContext& io, std::string name, const std::string& path) {
  const std::optional<io::FileInfo> file = io::local_store()->stat(io, path);
  if (!file) not_found("the side table '{}' is gone: there is no {}", name, path);
  if (!file->is_folder) {
    const auto snapshot = std::make_shared<table::Snapshot>(table::Snapshot{.store = io::local_store()});
    snapshot->add_file(io.budget(), *file);
    const table::Listing alone{table::Listing::Of::kFile, snapshot};
    const bool is_public = read_access_of(io, alone).of == ReadAccess::Of::kEveryone;
    return {std::move(name), path, file->version, file->mtime_ns, is_public};
  }
  Runtime runtime(side_options(io));
  const std::shared_ptr<const table::Listing> listing = list_table(IoContext(runtime, io.stop()), path);
  return {std::move(name), path, listing->snapshot->version, listing->folders.front().newest_ns,
          read_access_of(io, *listing).of == ReadAccess::Of::kEveryone};
}

struct SideRows {
  std::vector<Field> fields;
  Buffer records;
  Batch batch;  ///< Points into both.
  bool is_text = false;
};

void pack_batch(const IoContext& io, const Batch& batch, const SideTable& side, Buffer& records) {
  for (size_t row = 0; row < batch.rows; ++row) {
    const auto append_values = [&] {
      for (const Column& column : batch.columns) exec::pack_value(column, row, records);
    };
    exec::append_record(
        records, [] {}, append_values);
  }
  if (records.size() > io.budget().share(shares::kSideTable)) {
    past_limit("{}: a side table is held whole, and this one needs a larger --memory", side.path);
  }
}

void pack_rows(const IoContext& io, const exec::Rows& rows, const SideTable& side, SideRows& out) {
  out.fields.assign(rows.fields().begin(), rows.fields().end());
  exec::read_in_order(io, rows, [&](const Batch& batch) { pack_batch(io, batch, side, out.records); });
}

void read_lines(const IoContext& io, const SideTable& side, SideRows& out) {
  constexpr size_t kBlock = size_t{64} << 10;
  out.fields = {{"value", Type::of(Kind::kString)}};
  import::TextInput input(io, import::TextFile::local(side.path), {});
  Batch batch{.columns = std::vector<Column>(1)};
  Buffer text;
  for (bool is_last = false; !is_last;) {
    io.check_stop();
    const size_t held = text.size();
    text.resize(held + input.read({text.extend(kBlock), kBlock}));
    is_last = text.size() < held + kBlock;
    if (text.size() > io.budget().share(shares::kSideTable)) past_limit("{}: a line is too long", side.path);
    std::string_view rest = view_of(text);
    batch.columns.front().reset(out.fields.front().type);
    while (!rest.empty()) {
      const size_t end = rest.find_first_of("\r\n");
      if (end == std::string_view::npos && !is_last) break;
      const std::string_view line = rest.substr(0, end);
      if (!trimmed(line).empty()) append_value(batch.columns.front(), std::string(line));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    batch.rows = batch.columns.front().size;
    pack_batch(io, batch, side, out.records);
    std::memmove(text.data(), rest.data(), rest.size());
    text.resize(rest.size());
  }
}

void read_text(const IoContext& own, const SideTable& side, std::vector<Field> expected, SideRows& out) {
  const import::TextSource source(own, {import::TextFile::local(side.path)}, {.expected = std::move(expected)},
                                  [](const std::string&) {});
  out.is_text = true;
  for (bool is_whole = false; !is_whole;) {
    try {
      pack_rows(own, source, side, out);
      is_whole = true;
    } catch (const exec::FieldsChanged&) {
      out.records.clear();
    }
  }
}

void read_table(const IoContext& own, const SideTable& side, SideRows& out) {
  const std::string all(kAllColumns);
  TableQuery bound = Selection{list_table(own, side.path)->snapshot}.bind(own, {&all, 1}, Output::kParquet);
  prepare_written_fields(bound);
  pack_rows(own, scan::Scan(own, bound.snapshot, bound.query), side, out);
}

Cached<SideRows> read_side_table(const IoContext& io, const SideTable& side, const std::vector<Field>& expected) {
  Runtime runtime(side_options(io));
  const IoContext own(runtime, io.stop());
  const auto rows = std::make_shared<SideRows>();
  if (same_letters(plain_name(side.path).extension().native(), ".txt")) {
    read_lines(own, side, *rows);
  } else if (import::is_text_source(side.path)) {
    read_text(own, side, expected, *rows);
  } else {
    read_table(own, side, *rows);
  }
  if (current_version(io, side.name, side.path).version != side.version) {
    fail(Fault::kStale, "{}: the side table has changed", side.path);
  }
  std::vector<exec::Record> records;
  exec::for_each_record(view_of(rows->records), [&](exec::Record record) { records.push_back(record); });
  if (records.size() >= kNoSlot) past_limit("{}: a side table has too many rows", side.path);
  rows->batch = exec::unpack_records(rows->fields, records);
  return {rows, rows->records.capacity() + records.size() * rows->fields.size() * sizeof(std::string_view)};
}

std::string key_of(const SideTable& side) { return side.path + '\0' + side.version + '\0'; }

std::string key_of(const SideTable& side, size_t column, const Type& type) {
  return fmt::format("{}{} {} {} {}", key_of(side), column, type_name(type), type.scale, type.wide);
}

std::shared_ptr<const SideRows> rows_of(const IoContext& io, const SideTable& side) {
  return io.cached<SideRows>(key_of(side), [&] { return read_side_table(io, side, {}); });
}

/// For a subject of text, a column of CSV is read as text too: `1.50` is not the number that it looks like.
std::shared_ptr<const SideRows> rows_for(const IoContext& io, const SideTable& side, size_t column, const Type& type) {
  std::shared_ptr<const SideRows> rows = rows_of(io, side);
  const Field& field = rows->fields[column];
  if (field.type.is_nested()) not_found("'{}' of the side table '{}' is not a single value", field.name, side.name);
  if (!rows->is_text || (type.kind != Kind::kString && type.kind != Kind::kBinary) || field.type.kind == Kind::kString)
    return rows;
  return io.cached<SideRows>(key_of(side) + field.name, [&] {
    return read_side_table(io, side, {{field.name, Type::of(Kind::kString)}});
  });
}

std::string operand_at(const Column& values, size_t row, const Type& type) {
  const Value value = value_at(values, row);
  if (values.type->kind != Kind::kString) return value_text(*values.type, value);
  const auto& text = std::get<std::string>(value);
  return type.kind == Kind::kString || type.kind == Kind::kBinary ? text : std::string(trimmed(text));
}

enum class Match { kOneValue, kNoValue, kManyValues };

/// Replaces `key` by the one value of the type that a side table's value is, if there is just one.
Match read_key(const SideTable& side, const Column& values, size_t row, const Type& type, Column& key) {
  key.reset(type);
  if (*values.type == type) {
    append_value(key, value_at(values, row));
    return Match::kOneValue;
  }
  const std::string text = operand_at(values, row, type);
  const std::optional<Literal> literal = parse_literal(type, text);
  if (!literal) not_found("{}: '{}' is not a value of type {}", side.path, text, type_name(type));
  if (is_null(literal->floor) || is_null(literal->ceiling) ||
      std::is_lt(compare(type, literal->floor, literal->ceiling)))
    return Match::kNoValue;
  append_value(key, literal->ceiling);
  return std::is_gt(compare(type, literal->floor, literal->ceiling)) ? Match::kManyValues : Match::kOneValue;
}

/// Null where a date stands for all the times of its day.
std::shared_ptr<const exec::KeyIndex> index_of_list(const SideTable& side, const Column& values, const Type& type) {
  auto keys = std::make_shared<exec::KeyIndex>();
  Column key;
  for (size_t row = 0; row < values.size; ++row) {
    const Match match = values.is_null(row) ? Match::kNoValue : read_key(side, values, row, type, key);
    if (match == Match::kManyValues) return nullptr;
    if (match == Match::kOneValue) keys->insert(key, 0);
  }
  return keys;
}

/// The punctuation of some text, with each run of letters and digits as one `a`.
std::string outline_of(std::string_view text) {
  std::string outline;
  for (const char c : text) {
    const char mark = std::ispunct(static_cast<uint8_t>(c)) != 0 && c != '_' ? c : 'a';
    if (mark != 'a' || !outline.ends_with('a')) outline += mark;
  }
  return outline;
}

bool header_looks_like_value(const SideRows& rows, const Type& subject) {
  const Field& field = rows.fields.front();
  for (const Type& type : {Type::floating(64), field.type, subject}) {
    const bool takes_any_text = type.kind == Kind::kString || type.kind == Kind::kBinary;
    if (!takes_any_text && !type.is_nested() && parse_literal(type, field.name)) return true;
  }
  if (field.type.kind != Kind::kString || rows.batch.rows == 0) return false;
  const auto first = rows.batch.columns.front().at<std::string_view>(0);
  const auto has_digit = [](std::string_view text) {
    return text.find_first_of("0123456789") != std::string_view::npos;
  };
  const std::string outline = outline_of(field.name);
  const bool is_same_form =
      outline == outline_of(first) &&
      (outline != "a" || (has_digit(field.name) && has_digit(first) && field.name.size() == first.size()));
  return is_same_form || (field.name.find('@') != std::string::npos && first.find('@') != std::string_view::npos);
}

void refuse_second_name(std::span<const std::string> sources, const std::string& name) {
  if (std::ranges::any_of(sources, [&](const std::string& source) { return source.starts_with(name + "="); })) {
    fail(Fault::kUsage, "--with: the name '{}' is given twice", name);
  }
}

}  // namespace

std::vector<std::string> checked_side_sources(const std::vector<std::string>& typed) {
  std::vector<std::string> sources;
  for (const std::string& source : typed) {
    std::error_code missing;
    if (files::is_directory(source, missing)) {
      sources.push_back(files::canonical(source));
      continue;
    }
    if (source.find("://") != std::string::npos) fail(Fault::kUsage, "--with takes a local file or folder, not a URL");
    const size_t equals = source.find('=');
    const bool has_name = equals != std::string::npos && !files::exists(source, missing);
    const std::string path = has_name ? source.substr(equals + 1) : source;
    const std::string name = has_name ? source.substr(0, equals) : plain_name(path).stem().native();
    if (!files::exists(path, missing)) fail(Fault::kUsage, "--with: {}: no such file or folder", path);
    if (files::is_other(path, missing))
      fail(Fault::kUsage, "--with: {}: is a pipe or a device; save it as a file", path);
    if (name.empty() || name.find_first_of("/=") != std::string::npos) {
      fail(Fault::kUsage, "--with: '{}' is not NAME=FILE or a folder", source);
    }
    refuse_second_name(sources, name);
    sources.push_back(name + "=" + files::absolute(path).native());
  }
  return sources;
}

std::vector<std::string> side_table_names(const IoContext& io) {
  std::vector<std::string> names;
  for (const auto& [name, path] : named_files(io)) names.push_back(name);
  return names;
}

SideTable SideTable::find(const IoContext& io, std::string_view name) {
  if (io.options().with.empty()) not_found("no side table '{0}': name one with --with {0}=FILE", name);
  const std::multimap<std::string, std::string> known = named_files(io);
  const auto [first, end] = known.equal_range(std::string(name));
  if (first == end) {
    std::vector<std::string_view> names;
    for (const auto& entry : known) names.emplace_back(entry.first);
    not_found("no side table '{}' among those of --with{}", name, suggestion(name, names));
  }
  const auto other = std::find_if(first, end, [one = first->second](const auto& entry) { return entry.second != one; });
  if (other != end) not_found("the side table '{}' could be {} or {}", name, first->second, other->second);
  return current_version(io, first->first, first->second);
}

std::vector<std::string> SideTable::column_names(const IoContext& io) const {
  const std::shared_ptr<const SideRows> rows = rows_of(io, *this);
  std::vector<std::string> names(rows->fields.size());
  std::ranges::transform(rows->fields, names.begin(), &Field::name);
  return names;
}

std::optional<size_t> SideTable::find_column(const IoContext& io, std::string_view typed) const {
  const std::shared_ptr<const SideRows> rows = rows_of(io, *this);
  const std::optional<scan::ColumnRef> found = Columns(rows->fields, {}).find(typed);
  if (!found || !found->path.empty() || found->origin != scan::ColumnRef::Origin::kStored) return std::nullopt;
  return place_of(rows->fields, *found);
}

size_t SideTable::column(const IoContext& io, std::string_view typed) const {
  if (const std::optional<size_t> found = find_column(io, typed)) return *found;
  const std::vector<std::string> names = column_names(io);
  const std::string wanted = percent_decoded(typed);
  const std::string near = suggestion(wanted, std::vector<std::string_view>(names.begin(), names.end()));
  not_found("the side table '{}' has no column '{}'{}", name, wanted,
            near.empty() ? "; its columns are " + listed_briefly(names) : near);
}

size_t SideTable::column_like(const IoContext& io, const std::string& label, std::string_view source) const {
  const bool has_label = find_column(io, escape(label)).has_value();
  return column(io, !has_label && find_column(io, source) ? std::string(source) : escape(label));
}

size_t SideTable::list_column(const IoContext& io, const Field& subject, std::string_view source) const {
  const std::shared_ptr<const SideRows> rows = rows_of(io, *this);
  if (rows->fields.size() != 1) return column_like(io, subject.name, source);
  // Were it taken for a header, the first value would be lost without a word.
  if (rows->is_text && !find_column(io, source) && header_looks_like_value(*rows, subject.type)) {
    not_found("{}: its first line, '{}', looks like a value and not a header; add one, or name the file .txt", path,
              rows->fields.front().name);
  }
  return 0;
}

std::vector<std::string> SideTable::operands(const IoContext& io, size_t column, const Type& type) const {
  const std::shared_ptr<const SideRows> rows = rows_for(io, *this, column, type);
  const Column& values = rows->batch.columns[column];
  std::vector<std::string> texts;
  for (size_t row = 0; row < values.size; ++row) {
    if (!values.is_null(row)) texts.push_back(operand_at(values, row, type));
  }
  return texts;
}

scan::Predicate SideTable::predicate(const IoContext& io, size_t column, const Type& type, scan::Operator op) const {
  // Up to this many keys go as those of `in` do, which also asks Bloom filters. More would nearly always pass one.
  constexpr size_t kLongestShortList = 16'384;
  constexpr size_t kBytesOfRange = 160;
  const auto make = [&]() -> Cached<scan::Predicate> {
    const std::shared_ptr<const SideRows> rows = rows_for(io, *this, column, type);
    const Column& values = rows->batch.columns[column];
    const bool has_order = !type.is_nested() && type.kind != Kind::kInterval && type.kind != Kind::kGeometry;
    const auto keys = has_order && type.kind != Kind::kNull ? index_of_list(*this, values, type) : nullptr;
    if (keys && keys->size() > kLongestShortList) {
      return {std::make_shared<const scan::Predicate>(scan::long_list_predicate(type, op, keys)), keys->bytes()};
    }
    const std::vector<std::string> texts = operands(io, column, type);
    const scan::Predicate made = texts.empty() ? scan::long_list_predicate(type, op, std::make_shared<exec::KeyIndex>())
                                               : scan::Predicate(type, op, texts);
    return {std::make_shared<const scan::Predicate>(made), texts.size() * kBytesOfRange};
  };
  return *io.cached<scan::Predicate>(key_of(*this, column, type) + (op == scan::Operator::kIn ? "+" : "-"), make);
}

std::shared_ptr<const scan::LookupTable> SideTable::keyed_by(const IoContext& io, size_t column,
                                                             const Type& type) const {
  return io.cached<scan::LookupTable>(key_of(*this, column, type), [&]() -> Cached<scan::LookupTable> {
    const std::shared_ptr<const SideRows> rows = rows_for(io, *this, column, type);
    const Column& values = rows->batch.columns[column];
    const auto table = std::make_shared<scan::LookupTable>(scan::LookupTable{rows->fields, {rows, &rows->batch}});
    Column key;
    for (uint32_t row = 0; row < values.size && type.kind != Kind::kNull; ++row) {
      if (values.is_null(row) || read_key(*this, values, row, type, key) == Match::kNoValue) continue;
      if (!table->keys.insert(key, 0)) {
        throw Error(Fault::kRefused, fmt::format("the key '{}' is there twice, so @join cannot tell which row is meant",
                                                 operand_at(values, row, type)))
            .in_file(path)
            .in_column(rows->fields[column].name);
      }
      table->row_of_key.push_back(row);
    }
    return {table, table->keys.bytes() + rows->records.capacity()};
  });
}

}  // namespace parquetfs::views
