#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/parquet/fetch/footer_loader.h"
#include "core/parquet/read/binding.h"
#include "core/parquet/read/chunk_pages.h"
#include "core/parquet/write/kept_keys.h"
#include "core/scan/plan/shard.h"
#include "core/table/footer_cursor.h"
#include "core/value/cast.h"
#include "core/value/geometry/spatial.h"
#include "views/output/written_fields.h"

namespace parquetfs::views {
namespace {

/// Each chunk repeats all of a column's categories, so many are kept only for the sake of their order.
constexpr size_t kMostUnorderedBytes = size_t{64} << 10;

/// The values of a category, from the dictionaries of its chunks.
class CategoryValues {
 public:
  /// Null stands for a chunk with values outside its dictionary.
  void add(const Dictionary* dictionary) {
    if (dictionary == nullptr) {
      is_complete = has_one_order = false;
      return;
    }
    const std::span entries(dictionary->entries.data<std::string_view>(), dictionary->entries.size);
    if (is_among(entries, values)) return;
    if (is_among(values, entries)) {
      values.assign(entries.begin(), entries.end());
    } else {
      has_one_order = false;
      const std::unordered_set<std::string> known(values.begin(), values.end());
      for (const std::string_view entry : entries) {
        if (!known.contains(std::string(entry))) values.emplace_back(entry);
      }
    }
    bytes = 0;
    for (const std::string& value : values) bytes += sizeof(uint32_t) + value.size();
  }

  std::vector<std::string> values;
  size_t bytes = 0;
  bool is_complete = true;
  bool has_one_order = true;  ///< Some dictionary has all the values, and the others agree with its order.

 private:
  /// Whether all of `some` come in `all`, in the same order.
  static bool is_among(const auto& some, const auto& all) {
    auto next = all.begin();
    return std::ranges::all_of(some, [&](std::string_view value) {
      next = std::find(next, all.end(), value);
      return next != all.end() && (++next, true);
    });
  }
};

/// A field that is written, at any depth, and what the files so far say of it.
struct WrittenPart {
  WrittenPart(Field& its_field, parquet::FieldRoute its_route, std::string its_name)
      : field(its_field), route(std::move(its_route)), name(std::move(its_name)) {
    if (field.type.kind == Kind::kVariant) return;
    children.reserve(field.type.children.size());
    for (Field& child : field.type.children) {
      parquet::FieldRoute below = route;
      below.push_back(children.size());
      children.emplace_back(child, std::move(below), name + '.' + child.name);
    }
  }

  bool is_text_category() const {
    return traits && traits->category && (field.type.kind == Kind::kString || field.type.kind == Kind::kBinary);
  }
  bool wants_dictionaries() const {
    return is_text_category() &&
           (categories.bytes <= kMostUnorderedBytes || (traits->category->is_ordered && categories.has_one_order));
  }

  void mark_gaps() {
    has_gaps = true;
    for (WrittenPart& child : children) child.mark_gaps();
  }

  /// Keeps what this file and the earlier files agree on.
  void add_traits(const parquet::ArrowTraits& other) {
    was_ordered |= other.category && other.category->is_ordered;
    if (!traits) {
      traits = other;
      return;
    }
    if (traits->form != other.form || traits->size != other.size) {
      traits->form = parquet::ArrowTraits::Form::kPlain;
      traits->size = 0;
      is_changed = true;
    }
    is_changed |= traits->count != other.count;
    traits->keys_sorted &= other.keys_sorted;
    if (traits->zone != other.zone) {
      traits->zone.clear();
      zones_differ = is_changed = true;
    }
    if (traits->category && other.category) {
      traits->category->is_ordered &= other.category->is_ordered;
      traits->category->index_bits = std::max(traits->category->index_bits, other.category->index_bits);
    } else if (traits->category || other.category) {
      traits->category.reset();
      is_changed = true;
    }
    const parquet::KeyValues before = traits->metadata;
    std::erase_if(traits->metadata, [&](const auto& pair) { return std::ranges::count(other.metadata, pair) == 0; });
    // An extension type's name is of no use without its parameters.
    if (traits->metadata != before) traits->drop_type_metadata();
  }

  Field& field;
  parquet::FieldRoute route;
  std::string name;
  std::vector<WrittenPart> children;

  std::optional<parquet::ArrowTraits> traits;
  std::optional<Type> stored;  ///< Of a geometry or a time: the files' types, merged.
  CategoryValues categories;
  bool is_changed = false;   ///< Some file stores it as another type than is written.
  bool is_unstated = false;  ///< Some file has it, and no Arrow type for it.
  bool has_gaps = false;     ///< It may be null where no file stores a null.
  bool was_geometry = false;
  bool was_duration = false;
  bool was_ordered = false;
  bool zones_differ = false;
  bool has_bloom_filter = false;
};

/// Where the files of one schema keep the written columns.
struct FileColumns {
  std::shared_ptr<const parquet::FileSchema> schema;
  std::vector<std::pair<uint32_t, WrittenPart*>> leaves;
  std::vector<parquet::KeptKeys::Column> whole;
  std::string arrow_key;  ///< Of the last such file.
  parquet::KeyValues arrow_metadata;
};

class MetadataKeeper {
 public:
  MetadataKeeper(const IoContext& io, const table::Snapshot& snapshot, const scan::Scan& scan,
                 std::vector<Field>& fields)
      : io_(io), snapshot_(snapshot), scan_(scan) {
    parts_.reserve(fields.size());
    for (const scan::ColumnRef& column : scan.query().columns) {
      Field& field = fields[parts_.size()];
      WrittenPart& part = parts_.emplace_back(field, parquet::FieldRoute{parts_.size()}, field.name);
      part.is_changed = column.origin != scan::ColumnRef::Origin::kStored;
      if (!part.is_changed) stored_names_.push_back(field.name);
    }
  }

  KeptMetadata run(KeepLayout layout) && {
    const std::vector<const table::DataFile*> files = source_files();
    bool was_encrypted = false;
    for_each_footer(files, [&](const parquet::Footer& footer) {
      was_encrypted |= footer.decryptor != nullptr;
      const FileColumns& columns = add_file(footer);
      if (layout == KeepLayout::kYes) add_layout(footer, columns);
    });
    if (was_encrypted)
      kept_.losses.emplace_back("the source has encrypted files, and what is written is not encrypted");
    read_categories();
    for (WrittenPart& part : parts_) {
      if (settle(part)) keys_->mark_unchanged(part.field);
    }
    if (has_same_columns_) keys_->mark_same_columns(stored_names_.size());
    for (size_t i = 0; i < snapshot_.partition_columns.size(); ++i) {
      const auto differs = [&](const table::DataFile* file) {
        return file->partition()[i].shown != files[0]->partition()[i].shown;
      };
      if (std::ranges::any_of(files, differs))
        kept_.partition_keys.push_back(snapshot_.partition_columns[i].field.name);
    }
    kept_.keys = std::move(keys_);
    return std::move(kept_);
  }

 private:
  using Dictionaries = std::vector<std::pair<WrittenPart*, std::shared_ptr<const Dictionary>>>;

  /// The files whose footers gave the columns their types, or that the scan reads where `--schema` did.
  std::vector<const table::DataFile*> source_files() const {
    scan::Query query = scan_.query();
    if (!snapshot_.declared) query.shard.reset();
    std::vector<const table::DataFile*> files;
    for (const scan::FileShare& share : scan::deal_files(snapshot_, query))
      files.push_back(&snapshot_.files[share.file]);
    return files;
  }

  /// A footer that cannot be read is left for the scan to report.
  void for_each_footer(std::span<const table::DataFile* const> files,
                       const std::function<void(const parquet::Footer&)>& take) {
    table::FooterCursor footers(io_, *snapshot_.store, files.size(), [&](size_t i) { return files[i]; });
    for (size_t i = 0; i < files.size(); ++i) {
      const parquet::Footer* footer = nullptr;
      try {
        footer = &footers.at(i);
        take(*footer);
      } catch (Error& error) {
        if (footer != nullptr) throw error.in_file(files[i]->path());
        if (!error.is_lasting()) throw;
      }
    }
  }

  const FileColumns& add_file(const parquet::Footer& footer) {
    const std::string_view key = footer.find_key(parquet::kArrowKey).value_or("");
    FileColumns& columns = by_schema_[footer.schema.get()];
    if (!columns.schema || columns.arrow_key != key) {
      columns = {.schema = footer.schema, .arrow_key = std::string(key)};
      add_columns(columns);
    }
    for (const auto& [leaf, part] : columns.leaves) {
      if (part->field.type.kind == Kind::kGeometry) require_crs(footer, footer.schema->leaves[leaf].type);
    }
    parquet::KeyValues keys;
    for (const auto& [name, value] : footer.key_values) {
      if (name != parquet::kArrowKey) keys.emplace(name, value);
    }
    keys.insert(columns.arrow_metadata.begin(), columns.arrow_metadata.end());
    keys_->add(std::move(keys), columns.whole, footer.rows);
    return columns;
  }

  /// An annotation may name the key that holds its system.
  void require_crs(const parquet::Footer& footer, const Type& stored) {
    constexpr std::string_view kPrefix = "projjson:";
    const std::optional<Spatial> spatial = stored.kind == Kind::kGeometry ? spatial_of(stored) : std::nullopt;
    if (!spatial || !spatial->crs.starts_with(kPrefix)) return;
    const std::string key(spatial->crs.substr(kPrefix.size()));
    if (const std::optional<std::string_view> value = footer.find_key(key)) keys_->require(key, *value);
  }

  void add_columns(FileColumns& columns) {
    const parquet::FileSchema& schema = *columns.schema;
    std::vector<Field> fields = schema.fields;
    columns.arrow_metadata = parquet::read_arrow_traits(columns.arrow_key, fields);
    has_same_columns_ &= std::ranges::equal(fields, stored_names_, {}, &Field::name);
    parquet::Binder binder(schema, snapshot_.matching);
    for (size_t i = 0; i < parts_.size(); ++i) {
      const scan::ColumnRef& column = scan_.query().columns[i];
      const bool is_stored = column.origin == scan::ColumnRef::Origin::kStored;
      const std::optional<size_t> place = is_stored ? binder.find(column.root, column.occurrence) : std::nullopt;
      if (!place) {
        parts_[i].mark_gaps();
        continue;
      }
      if (column.path.empty()) {
        columns.whole.push_back({schema.fields[*place].name, parts_[i].name});
      } else {
        parts_[i].mark_gaps();
      }
      add_below(parts_[i], column.root.type, column.path, fields[*place], schema.shapes[*place], columns);
    }
  }

  /// The place in a file's nested type of a child of the table's.
  std::optional<size_t> find_child(const Type& wanted, size_t child, const Type& stored,
                                   const parquet::Shape& shape) const {
    if (wanted.kind != stored.kind) return std::nullopt;
    if (wanted.kind != Kind::kStruct) return child;
    const auto before = std::span(wanted.children).first(child);
    const auto namesakes = std::ranges::count(before, wanted.children[child].name, &Field::name);
    return parquet::Binder(wanted, stored, shape, snapshot_.matching)
        .find(wanted.children[child], static_cast<size_t>(namesakes));
  }

  /// find_child() for each child, in linear time.
  std::vector<std::optional<size_t>> find_children(const Type& wanted, const Type& stored,
                                                   const parquet::Shape& shape) const {
    std::vector<std::optional<size_t>> places(wanted.children.size());
    if (wanted.kind != stored.kind) return places;
    parquet::Binder binder(wanted, stored, shape, snapshot_.matching);
    std::unordered_map<std::string_view, size_t> namesakes;
    for (size_t i = 0; i < places.size(); ++i) {
      const Field& child = wanted.children[i];
      places[i] = wanted.kind == Kind::kStruct ? binder.find(child, namesakes[child.name]++) : i;
    }
    return places;
  }

  /// Follows `path` down from a column of the type `wanted`, and then takes all that is there.
  void add_below(WrittenPart& part, const Type& wanted, std::span<const scan::ColumnRef::Access> path,
                 const Field& stored, const parquet::Shape& shape, FileColumns& columns) {
    if (path.empty()) return add_part(part, wanted, stored, shape, columns);
    if (path[0].member) return;
    if (const std::optional<size_t> place = find_child(wanted, path[0].child, stored.type, shape)) {
      add_below(part, wanted.children[path[0].child].type, path.subspan(1), stored.type.children[*place],
                shape.children[*place], columns);
    }
  }

  void add_part(WrittenPart& part, const Type& wanted, const Field& stored, const parquet::Shape& shape,
                FileColumns& columns) {
    const Type& type = stored.type;
    if (type.kind == Kind::kNull && wanted.kind != Kind::kNull) return part.mark_gaps();
    part.was_geometry |= type.kind == Kind::kGeometry;
    part.was_duration |= type.duration_scale.has_value();
    if (stored.arrow && type.kind == wanted.kind) {
      part.add_traits(*stored.arrow);
    } else {
      part.is_unstated = true;
    }
    if (!type.is_nested()) {
      columns.leaves.emplace_back(shape.first_leaf, &part);
      if (type.kind == wanted.kind && (type.kind == Kind::kGeometry || type.kind == Kind::kTime)) {
        part.stored = widen(part.stored.value_or(type), type).value_or(wanted);
      }
      part.is_changed |= type_name(parquet::written_type(type)) != type_name(parquet::written_type(wanted)) ||
                         (type.kind != Kind::kGeometry && type.note != wanted.note);
      return;
    }
    part.is_changed |= type.kind != wanted.kind || type.children.size() != wanted.children.size();
    const std::vector<std::optional<size_t>> places = find_children(wanted, type, shape);
    for (size_t i = 0; i < part.children.size(); ++i) {
      const std::optional<size_t> place = places[i];
      part.is_changed |= place != i;
      if (place) {
        add_part(part.children[i], wanted.children[i].type, stored.type.children[*place], shape.children[*place],
                 columns);
      } else {
        part.children[i].mark_gaps();
      }
    }
  }

  void add_layout(const parquet::Footer& footer, const FileColumns& columns) {
    for (size_t group = 0; group < footer.row_groups.size(); ++group) {
      if (footer.row_groups[group].rows == 0) continue;
      for (const auto& [leaf, part] : columns.leaves) {
        part->has_bloom_filter = part->has_bloom_filter || footer.chunk(group, leaf).bloom_filter.offset != 0;
      }
      const std::vector<parquet::SortColumn> order = declared_order(footer.row_groups[group], columns);
      if (kept_.row_groups++ == 0) kept_.sorted_by = order;
      kept_.sorted_by.erase(std::ranges::mismatch(kept_.sorted_by, order).in1, kept_.sorted_by.end());
    }
  }

  /// As far as its keys are written, as types that order the same way.
  static std::vector<parquet::SortColumn> declared_order(const parquet::RowGroup& group, const FileColumns& columns) {
    std::vector<parquet::SortColumn> order;
    for (const parquet::SortingColumn& key : group.sorting) {
      const auto found =
          std::ranges::find_if(columns.leaves, [&](const auto& leaf) { return std::cmp_equal(leaf.first, key.leaf); });
      if (found == columns.leaves.end()) break;
      const parquet::Leaf& leaf = columns.schema->leaves[found->first];
      const WrittenPart& part = *found->second;
      if (leaf.max_repetition > 0 || part.was_ordered || !keeps_order(leaf.type, part.field.type)) break;
      order.push_back({part.route, key.descending, key.nulls_first});
    }
    return order;
  }

  void read_categories() {
    const auto has_category = [](const auto& entry) {
      return std::ranges::any_of(entry.second.leaves, [](const auto& leaf) { return leaf.second->is_text_category(); });
    };
    if (std::ranges::none_of(by_schema_, has_category)) return;
    const auto groups = scan_.row_groups_left(io_);
    for (size_t first = 0; first < groups.size(); first += io_.pool().width()) {
      io_.check_stop();
      std::vector<Dictionaries> found(std::min(io_.pool().width(), groups.size() - first));
      parallel_for(io_, found.size(),
                   [&](size_t i) { found[i] = read_dictionaries(*groups[first + i].first, groups[first + i].second); });
      for (const Dictionaries& of_group : found) {
        for (const auto& [part, dictionary] : of_group) part->categories.add(dictionary.get());
      }
    }
  }

  Dictionaries read_dictionaries(const table::DataFile& file, size_t group) const {
    const std::shared_ptr<const parquet::Footer> footer = parquet::load_footer(io_, *snapshot_.store, file.info());
    parquet::RangeReader reader(io_, *snapshot_.store, file.info(), *footer);
    Dictionaries found;
    for (const auto& [leaf, part] : by_schema_.at(footer->schema.get()).leaves) {
      if (!part->wants_dictionaries()) continue;
      try {
        parquet::ChunkPages pages(*footer, group, leaf, {io_.budget()});
        const parquet::Chunk& chunk = pages.chunk();
        const bool is_text = pages.format().leaf.type.kind == part->field.type.kind;
        std::shared_ptr<const Dictionary> dictionary = is_text ? pages.dictionary(reader) : nullptr;
        const bool has_values = chunk.statistics.null_count != chunk.value_count;
        if (has_values && (!dictionary || !chunk.is_all_dictionary())) found.emplace_back(part, nullptr);
        if (dictionary) found.emplace_back(part, std::move(dictionary));
      } catch (Error& error) {
        error.in_column(part->name).in_file(file.path());
        throw;
      }
    }
    reader.check_unchanged();
    return found;
  }

  void settle_category(WrittenPart& part) {
    parquet::ArrowTraits::Category& category = *part.traits->category;
    CategoryValues& found = part.categories;
    const bool is_listed = part.is_text_category() && part.wants_dictionaries();
    category.is_ordered &= is_listed && found.has_one_order;
    if (is_listed) category.values = std::move(found.values);
    category.is_complete = is_listed && found.is_complete;
    const bool indices_fit = category.is_complete && category.values.size() < size_t{1} << (category.index_bits - 1);
    if (!indices_fit) category.index_bits = std::max(category.index_bits, 32);
  }

  /// Gives the field what holds for all the files. Returns whether it is written as each of them stores it.
  bool settle(WrittenPart& part) {
    Type& type = part.field.type;
    if (part.stored && type.kind == Kind::kTime) type.utc = part.stored->utc;
    if (part.stored && type.kind == Kind::kGeometry && is_geography(type) == is_geography(*part.stored))
      type = *part.stored;
    for (WrittenPart& child : part.children) part.is_changed |= !settle(child);
    if (part.has_bloom_filter) kept_.bloom.push_back(part.route);
    const auto lose = [&](std::string_view what) { kept_.losses.push_back(fmt::format("'{}' {}", part.name, what)); };
    if (part.was_geometry && type.kind == Kind::kBinary && !snapshot_.declared) {
      lose("is written as plain binary, since only some of its files say that it is geometry");
    }
    if (part.was_duration && !type.duration_scale && !snapshot_.declared) {
      lose("is written as a plain number, since only some of its files say that it is a duration");
    }
    if (!part.traits) return !part.is_changed;

    parquet::ArrowTraits& traits = *part.traits;
    if (traits.form == parquet::ArrowTraits::Form::kFixedSize && (part.has_gaps || part.is_unstated)) {
      traits.form = parquet::ArrowTraits::Form::kPlain;
      part.is_changed = true;
    }
    if (part.is_unstated || part.is_changed) {
      traits.keys_sorted = false;
      traits.count = parquet::ArrowTraits::Count::kNone;
    }
    if (traits.category) settle_category(part);
    if (part.was_ordered && !(traits.category && traits.category->is_ordered)) {
      // Polars lists an Enum's categories in the field's metadata.
      const auto lists_them = [](const auto& pair) { return pair.first.starts_with("_PL_ENUM"); };
      if (part.is_unstated || std::ranges::none_of(traits.metadata, lists_them)) {
        lose(type.kind == Kind::kString || type.kind == Kind::kBinary
                 ? "loses the order of its categories, since its files do not all store one order"
                 : "loses the order of its categories, which Parquet stores only for text");
      }
      part.is_changed = true;
    }
    if (part.zones_differ) lose("is in several time zones, so it is written in UTC; its instants are the same");
    if (part.is_unstated || (part.is_changed && !part.was_ordered)) traits.drop_type_metadata();
    part.field.arrow = std::make_shared<const parquet::ArrowTraits>(std::move(traits));
    return !part.is_changed;
  }

  const IoContext io_;
  const table::Snapshot& snapshot_;
  const scan::Scan& scan_;
  std::vector<WrittenPart> parts_;
  std::vector<std::string> stored_names_;  ///< Of the columns that files store, not folders.
  std::unordered_map<const parquet::FileSchema*, FileColumns> by_schema_;
  std::shared_ptr<parquet::KeptKeys> keys_ = std::make_shared<parquet::KeptKeys>();
  bool has_same_columns_ = true;
  KeptMetadata kept_;
};

}  // namespace

KeptMetadata keep_metadata(const IoContext& io, const table::Snapshot& snapshot, const scan::Scan& scan,
                           std::vector<Field>& fields, KeepLayout layout) {
  return snapshot.log ? KeptMetadata() : MetadataKeeper(io, snapshot, scan, fields).run(layout);
}

}  // namespace parquetfs::views
