#include "core/parquet/read/column_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/error.h"
#include "core/parquet/meta/schema.h"
#include "core/value/cast.h"
#include "core/value/column.h"
#include "core/value/variant/variant.h"

namespace parquetfs::parquet {
namespace {

/// Each use of a dictionary's entry is a copy here, so a small file could ask for any amount of memory.
constexpr size_t kMaxRebuiltBatch = size_t{1} << 30;

const Column* part_of(const Column& group, std::string_view name) {
  const std::optional<size_t> found = find_part(*group.type, name);
  return found ? &group.children[*found] : nullptr;
}

/// The columns of one group of `value` and `typed_value`.
struct Shredded {
  Shredded(const Column& group, std::string_view field_name)
      : name(field_name), value(part_of(group, kValuePart)), typed(part_of(group, kTypedPart)) {
    if (typed == nullptr) return;
    children.reserve(typed->children.size());
    for (size_t i = 0; i < typed->children.size(); ++i) {
      children.emplace_back(typed->children[i], typed->type->children[i].name);
    }
    std::ranges::sort(children, {}, &Shredded::name);
  }

  bool has_value(size_t slot) const { return value != nullptr && !value->is_null(slot); }
  bool has_typed(size_t slot) const { return typed != nullptr && !typed->is_null(slot); }
  bool is_present(size_t slot) const { return has_value(slot) || has_typed(slot); }
  VariantValue value_at(size_t slot) const { return VariantValue(value->at<std::string_view>(slot)); }

  std::string_view name;
  const Column* value;
  const Column* typed;
  std::vector<Shredded> children;  ///< An array's element, or an object's fields in the order of their names.
};

/// Finds the ids of names. Rows mostly have the metadata of the row before, so its index is kept.
class NameIndex {
 public:
  void use(const VariantMetadata& metadata) {
    if (metadata.bytes() == indexed_) return;
    indexed_ = metadata.bytes();
    entries_.clear();
    for (size_t id = 0; id < metadata.size(); ++id) entries_.emplace_back(metadata.name(id), id);
    std::ranges::sort(entries_);
  }

  size_t id_of(std::string_view name) const {
    const auto found = std::ranges::lower_bound(entries_, name, {}, &Entry::first);
    if (found == entries_.end() || found->first != name) {
      corrupt("a variant's metadata lacks the name of its shredded field '{}'", name);
    }
    return found->second;
  }

 private:
  using Entry = std::pair<std::string_view, size_t>;

  std::string_view indexed_;
  std::vector<Entry> entries_;
};

class Rebuilder {
 public:
  /// Valid until the next call.
  std::string_view rebuild(const VariantMetadata& metadata, const Shredded& root, size_t slot) {
    metadata_ = &metadata;
    names_.use(metadata);
    out_.clear();
    add(root, slot);
    total_ += out_.bytes().size();
    if (total_ > kMaxRebuiltBatch) {
      past_limit("the shredded variants of one batch are past the limit of {} MiB", kMaxRebuiltBatch >> 20);
    }
    return out_.bytes();
  }

 private:
  void add(const Shredded& node, size_t slot) {
    if (!node.is_present(slot)) return out_.add_null();
    if (!node.has_typed(slot)) return out_.add_encoded(node.value_at(slot).bytes());
    const Kind kind = node.typed->type->kind;
    if (kind == Kind::kStruct) return add_object(node, slot);
    if (node.has_value(slot)) corrupt("a variant that is not an object has both a value and a typed_value");
    if (kind == Kind::kList) return add_array(node, slot);
    out_.add_scalar(*node.typed, slot);
  }

  void add_array(const Shredded& node, size_t slot) {
    const size_t begin = node.typed->offsets[slot];
    const size_t end = node.typed->offsets[slot + 1];
    VariantEncoder::Container array = out_.open_array(end - begin);
    for (size_t element = begin; element < end; ++element) {
      out_.start_element(array);
      add(node.children.front(), element);
    }
    out_.close(array);
  }

  /// Merges the shredded fields with the rest, by name.
  void add_object(const Shredded& node, size_t slot) {
    const VariantValue rest = unshredded_fields(node, slot);
    const auto present =
        std::ranges::count_if(node.children, [&](const Shredded& field) { return field.is_present(slot); });
    VariantEncoder::Container object = out_.open_object(rest.size() + static_cast<size_t>(present));
    size_t copied = 0;
    for (const Shredded& field : node.children) {
      if (!field.is_present(slot)) continue;
      while (copied < rest.size() && name_in(rest, copied) < field.name) copy_field(rest, copied++, object);
      out_.start_field(object, names_.id_of(field.name));
      add(field, slot);
    }
    while (copied < rest.size()) copy_field(rest, copied++, object);
    out_.close(object);
  }

  VariantValue unshredded_fields(const Shredded& node, size_t slot) const {
    constexpr std::string_view kEmptyObject("\x02\x00\x00", 3);
    if (!node.has_value(slot)) return VariantValue(kEmptyObject);
    const VariantValue rest = node.value_at(slot);
    if (rest.type() != VariantType::kObject) corrupt("a variant has shredded fields, but its value is not an object");
    // Copies of values that overlap would no longer do so.
    check_variant(*metadata_, rest);
    for (size_t i = 0; i < rest.size(); ++i) {
      if (std::ranges::binary_search(node.children, name_in(rest, i), {}, &Shredded::name)) {
        corrupt("a variant has its shredded field '{}' in its value too", name_in(rest, i));
      }
    }
    return rest;
  }

  std::string_view name_in(const VariantValue& object, size_t i) const { return metadata_->name(object.field_id(i)); }

  void copy_field(const VariantValue& from, size_t i, VariantEncoder::Container& object) {
    out_.start_field(object, from.field_id(i));
    out_.add_encoded(from.child(i).bytes());
  }

  const VariantMetadata* metadata_ = nullptr;
  NameIndex names_;
  VariantEncoder out_;
  size_t total_ = 0;
};

/// Gives `column` the slots and nulls of `model`.
void copy_slots(const Column& model, Column& column) {
  column.size = model.size;
  column.valid.append(model.valid);
}

std::span<std::string_view> blank_texts(const Column& model, Column& column) {
  copy_slots(model, column);
  column.values.resize(column.size * sizeof(std::string_view));
  const std::span texts(column.data<std::string_view>(), column.size);
  std::ranges::fill(texts, empty_text());
  return texts;
}

/// Makes `out` the variants of `type` that `stored`, a file's struct with no flaw in its layout, stands for. Each has
/// passed check_variant. Those that were stored whole still point into `stored`.
void unshred_variants(const std::shared_ptr<const Column>& stored, const Type& type, Column& out) {
  out.reset(type);
  out.keep.push_back(stored);
  copy_slots(*stored, out);
  const std::span metadatas = blank_texts(*stored, out.children[0]);
  const std::span values = blank_texts(*stored, out.children[1]);

  const Column& stored_metadata = *part_of(*stored, kMetadataPart);
  const Shredded root(*stored, {});
  Rebuilder rebuilder;
  for (size_t slot = 0; slot < out.size; ++slot) {
    if (out.is_null(slot)) continue;
    if (stored_metadata.is_null(slot)) corrupt("a variant's metadata is null");
    metadatas[slot] = stored_metadata.at<std::string_view>(slot);
    const VariantMetadata metadata(metadatas[slot]);
    const bool is_whole = root.has_value(slot) && !root.has_typed(slot);
    values[slot] = is_whole ? root.value->at<std::string_view>(slot)
                            : out.children[1].arena.copy(rebuilder.rebuild(metadata, root, slot));
    check_variant(metadata, VariantValue(values[slot]));
  }
}

void check_readable(const Binding& binding, const FileSchema& schema) {
  const Type& stored = *binding.stored;
  if (stored.kind == Kind::kUnreadable) unsupported("{}", stored.note);
  if (binding.is_json()) return;
  // Delta's writers may store a variant as a struct with no annotation.
  if (binding.type->kind == Kind::kVariant && stored.kind == Kind::kStruct) {
    const std::string flaw = variant_layout_flaw(stored, *binding.shape, schema.leaves);
    if (!flaw.empty()) unsupported("it is stored as {}, which cannot be read as variant: {}", type_name(stored), flaw);
    return;
  }
  if ((stored.is_nested() || binding.type->is_nested()) && stored.kind != binding.type->kind) {
    unsupported("it is stored as {}, which cannot be read as {}", type_name(stored), type_name(*binding.type));
  }
}

/// 1 if a value starts a slot of the shape.
uint32_t starts_slot(uint8_t repetition, uint8_t definition, uint8_t slot_repetition, uint8_t exists_from) {
  return static_cast<uint32_t>(repetition <= slot_repetition) & static_cast<uint32_t>(definition >= exists_from);
}

/// Finds the slots of a nested column and, if it has `elements`, where each slot's start.
void assemble_slots(const Levels& levels, const Shape& shape, const Shape* elements, Column& out) {
  constexpr size_t kBlock = 16;  // A loop over a multiple of this becomes vector code.
  const size_t count = levels.definitions.size();
  const uint8_t* definitions = levels.definitions.data();
  const uint8_t* repetitions = levels.repetitions.data();
  const uint8_t defined_from = shape.defined_from;
  const uint8_t exists_from = shape.exists_from;
  const uint8_t repetition = shape.repetition;
  out.valid.resize(count);
  uint8_t* valid = out.valid.data();
  size_t slots = 0;
  if (levels.repetitions.empty() && elements == nullptr) {
    uint8_t least = UINT8_MAX;
    for (size_t i = 0; i < count / kBlock * kBlock; ++i) least = std::min(least, definitions[i]);
    if (least >= defined_from) {
      slots = count / kBlock * kBlock;
      std::fill_n(valid, slots, 1);
    }
    for (; slots < count; ++slots) valid[slots] = definitions[slots] >= defined_from ? 1 : 0;
  } else {
    const uint8_t element_repetition = elements != nullptr ? elements->repetition : 0;
    const uint8_t element_exists_from = elements != nullptr ? elements->exists_from : 0;
    out.offsets.resize(count + 1);
    uint32_t* offsets = out.offsets.data();
    uint32_t seen = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint8_t level = definitions[i];
      const uint8_t repeats = repetitions[i];
      valid[slots] = level >= defined_from ? 1 : 0;
      offsets[slots] = seen;
      slots += starts_slot(repeats, level, repetition, exists_from);
      seen += starts_slot(repeats, level, element_repetition, element_exists_from);
    }
    offsets[slots] = seen;
    out.offsets.resize(elements != nullptr ? slots + 1 : 0);
  }
  out.size = slots;
  out.valid.resize(std::memchr(valid, 0, slots) == nullptr ? 0 : slots);
}

void append_constant(const Constant& constant, Column& out) {
  if (!constant.is_nested) return append_value(out, constant.scalar);
  if (!out.valid.empty()) out.valid.push_back(1);
  ++out.size;
  for (size_t i = 0; i < constant.parts.size(); ++i) {
    append_constant(constant.parts[i], out.children[i % out.children.size()]);
  }
  if (out.type->kind == Kind::kStruct) return;
  if (out.offsets.empty()) out.offsets.push_back(0);
  out.offsets.push_back(static_cast<uint32_t>(out.children.front().size));
}

/// `valid` is that of the struct around it, if any: a default is still null where the struct is.
void fill_missing(const Binding& missing, size_t slots, const Array<uint8_t>& valid, Column& out) {
  if (!missing.default_value || (missing.is_missing_scalar() && valid.empty())) {
    return fill_column(*missing.type, missing.missing_value(), slots, out);
  }
  const auto one = std::make_shared<Column>();
  one->reset(*missing.type);
  append_constant(*missing.default_value, *one);
  Array<uint32_t> picks(slots);
  for (size_t i = 0; i < slots; ++i) picks[i] = valid.empty() || valid[i] != 0 ? 0 : kNoSlot;
  take(*one, {picks.data(), slots}, out);
  out.keep.push_back(one);
}

template <typename T>
void floor_column(const Type& wanted, Column& column) {
  for (T& ticks : std::span(column.data<T>(), column.size)) {
    const Int128 floored = floor_ticks(*column.type, ticks, wanted);
    // The least ticks of all have none below them. They stay as they are, for the cast to refuse.
    if (static_cast<T>(floored) == floored) ticks = static_cast<T>(floored);
  }
}

}  // namespace

ColumnReader::ColumnReader(const Binding& binding, const RowGroupPages& pages, RangeReader& reader, RowRange rows,
                           bool keep_levels)
    : binding_(binding) {
  if (binding.is_missing()) return;
  check_readable(binding, *pages.footer().schema);
  const bool is_scalar = !binding.stored->is_nested();
  if (is_scalar || binding.needs_witness()) {
    converts_ = is_scalar && *binding.stored != *binding.type;
    leaf_ = std::make_unique<LeafReader>(
        pages.chunk(binding.shape->first_leaf), reader,
        LeafReader::Wanted{rows, is_scalar, keep_levels || !is_scalar, binding.shape->exists_from});
  }
  const auto& children = binding.children;
  witness_ = static_cast<size_t>(std::ranges::find_if_not(children, &Binding::is_missing) - children.begin());
  children_.reserve(children.size());
  for (size_t i = 0; i < children.size(); ++i) {
    children_.push_back(ColumnReader(children[i], pages, reader, rows, i == witness_));
  }
}

void ColumnReader::read(const RowSelection& rows, Column& out) {
  if (binding_.is_missing()) return fill_missing(binding_, rows.count, {}, out);
  if (binding_.stored->is_nested()) {
    const Type& type = binding_.is_json() ? *binding_.stored : *binding_.type;
    if (type.kind == Kind::kVariant) {
      read_variants(type, rows, out);
    } else {
      read_nested(type, rows, out);
    }
    if (binding_.is_json()) cast_column(out, *binding_.type);
    return;
  }
  leaf_->read(rows, out);
  if (converts_) {
    if (out.dictionary) out.flatten();
    if (binding_.floors) (binding_.stored->wide ? floor_column<Int128> : floor_column<int64_t>)(*binding_.type, out);
    cast_column(out, *binding_.type);
  }
}

void ColumnReader::read_variants(const Type& type, const RowSelection& rows, Column& out) {
  if (!shredded_) shredded_ = std::make_shared<Column>();
  read_nested(binding_.shape->layout ? *binding_.shape->layout : *binding_.stored, rows, *shredded_);
  unshred_variants(shredded_, type, out);
}

void ColumnReader::read_nested(const Type& type, const RowSelection& rows, Column& out) {
  if (leaf_) leaf_->read(rows, out);
  out.reset(type);
  out.children.resize(children_.size());
  for (size_t i = 0; i < children_.size(); ++i) {
    if (!binding_.children[i].is_missing()) children_[i].read(rows, out.children[i]);
  }

  const bool repeats = type.kind == Kind::kList || type.kind == Kind::kMap;
  assemble_slots(levels(), *binding_.shape, repeats ? binding_.shape->children.data() : nullptr, out);
  const size_t child_slots = repeats ? out.offsets[out.size] : out.size;
  for (size_t i = 0; i < children_.size(); ++i) {
    if (binding_.children[i].is_missing()) fill_missing(binding_.children[i], child_slots, out.valid, out.children[i]);
    if (out.children[i].size != child_slots) corrupt("the levels of its fields disagree");
  }
  if (repeats && out.offsets[0] != 0) corrupt("its levels have an element outside any list");
}

}  // namespace parquetfs::parquet
