#include "core/parquet/read/binding.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "core/base/error.h"
#include "core/base/text.h"

namespace parquetfs::parquet {
namespace {

/// Binds each part of a file's own type to itself.
std::vector<Binding> bind_parts_as_stored(const Type& stored, const Shape& shape) {
  std::vector<Binding> parts;
  parts.reserve(stored.children.size());
  for (size_t i = 0; i < stored.children.size(); ++i) {
    const Type& type = stored.children[i].type;
    const Type* present = type.kind == Kind::kNull ? nullptr : &type;
    parts.push_back({&type, present, &shape.children[i], bind_parts_as_stored(type, shape.children[i])});
  }
  return parts;
}

/// The constant with every field of its structs, in the order of the type's.
Constant completed(const Type& type, const Constant& given, const Defaults& defaults) {
  Constant whole{given.scalar, given.is_nested};
  if (!given.is_nested) return whole;
  if (type.kind != Kind::kStruct) {
    for (const Constant& part : given.parts) {
      whole.parts.push_back(completed(type.children[whole.parts.size() % type.children.size()].type, part, defaults));
    }
    return whole;
  }
  for (const Field& field : type.children) {
    Constant& part = whole.parts.emplace_back();
    if (const auto stated = std::ranges::find(given.parts, field.id, &Constant::id); stated != given.parts.end()) {
      part = completed(field.type, *stated, defaults);
    } else if (const auto own = defaults.find(field.id.value_or(-1)); own != defaults.end()) {
      part = completed(field.type, own->second, defaults);
    }
  }
  return whole;
}

Binding bind_type(const Type& wanted, const Type& stored, const Shape& shape, const Matching& matching) {
  if (stored.kind == Kind::kNull || shape.leaf_count == 0) return {&wanted};
  Binding binding{&wanted, &stored, &shape};
  binding.floors = matching.floors_times && is_finer(stored, wanted);
  if (binding.is_json()) {
    binding = bind_type(stored, stored, shape, {});
    binding.type = &wanted;
  }
  if (wanted.kind == Kind::kVariant && (stored.kind == Kind::kVariant || stored.kind == Kind::kStruct)) {
    binding.children = bind_parts_as_stored(shape.layout ? *shape.layout : stored, shape);
    return binding;
  }
  if (!wanted.is_nested() || wanted.kind != stored.kind) return binding;
  if (wanted.kind == Kind::kStruct) {
    Binder binder(wanted, stored, shape, matching);
    std::unordered_map<std::string_view, size_t> occurrences;
    for (const Field& field : wanted.children)
      binding.children.push_back(binder.bind(field, occurrences[field.name]++));
  } else {
    for (size_t i = 0; i < wanted.children.size(); ++i) {
      binding.children.push_back(
          bind_type(wanted.children[i].type, stored.children[i].type, shape.children[i], matching));
    }
  }
  return binding;
}

}  // namespace

bool is_finer(const Type& stored, const Type& wanted) {
  return (stored.kind == Kind::kTimestamp || stored.kind == Kind::kTime) && stored.kind == wanted.kind &&
         stored.scale > wanted.scale;
}

Int128 floor_ticks(const Type& stored, Int128 ticks, const Type& wanted) {
  const Int128 step = ten_to_the(stored.scale - wanted.scale);
  const Int128 rest = ticks % step;
  return ticks - rest - (rest < 0 ? step : 0);
}

bool Binding::needs_witness() const {
  return !is_missing() && stored->is_nested() && std::ranges::all_of(children, &Binding::is_missing);
}

void Binding::collect_leaves(std::vector<uint32_t>& leaves) const {
  if (is_missing()) return;
  if (!stored->is_nested() || needs_witness()) leaves.push_back(shape->first_leaf);
  for (const Binding& child : children) child.collect_leaves(leaves);
}

Binder::Binder(const Type& wanted, const Type& stored, const Shape& shape, const Matching& matching)
    : fields_(stored.children),
      shapes_(shape.children),
      matching_(matching),
      index_(std::make_shared<const FieldIndex>(fields_)),
      wanted_(wanted.children) {}

Binder::Binder(const FileSchema& schema, const Matching& matching)
    : fields_(schema.fields),
      shapes_(schema.shapes),
      matching_(matching),
      index_(schema.index),
      wanted_(matching.columns ? std::span(*matching.columns) : std::span<const Field>()) {}

Binding Binder::bind(const Field& wanted, size_t occurrence) {
  const std::optional<size_t> found = find(wanted, occurrence);
  if (found) return bind_type(wanted.type, fields_[*found].type, shapes_[*found], matching_);
  const auto given = wanted.id ? matching_.defaults.find(*wanted.id) : matching_.defaults.end();
  if (given == matching_.defaults.end() || (!given->second.is_nested && is_null(given->second.scalar))) {
    return {&wanted.type};
  }
  return {.type = &wanted.type,
          .default_value = std::make_shared<const Constant>(completed(wanted.type, given->second, matching_.defaults))};
}

std::optional<size_t> Binder::find(const Field& wanted, size_t occurrence) {
  if (matching_.by == Matching::By::kId && wanted.id) {
    if (index_->has_ids()) return only_one(index_->with_id(*wanted.id), wanted.name);
    if (matching_.stored_names.empty()) return find_position(wanted);
  }
  if (!wanted.id || matching_.stored_names.empty()) return find_spelling(wanted.name, occurrence);
  const auto names = matching_.stored_names.find(*wanted.id);
  if (names == matching_.stored_names.end()) return std::nullopt;
  for (const std::string& name : names->second) {
    if (const std::optional<size_t> found = find_spelling(name, 0)) return found;
  }
  return std::nullopt;
}

std::optional<size_t> Binder::find_position(const Field& wanted) const {
  const auto known = matching_.ordinals.find(*wanted.id);
  if (known == matching_.ordinals.end()) corrupt("it has no field ids to find '{}' by", wanted.name);
  const Ordinal& ordinal = known->second;
  const auto refuse = [&](const Field& found) {
    corrupt(
        "it has no field ids, and its '{}' is field {} where the table's '{}' is field {}; set the table's "
        "schema.name-mapping.default",
        found.name, &found - fields_.data() + 1, wanted.name, ordinal.position + 1);
  };
  if (ordinal.position < fields_.size()) {
    const Field& found = fields_[ordinal.position];
    const auto agrees = [&](const std::string& name) { return name == found.name || AnyCase(name)(found.name); };
    if (std::ranges::none_of(ordinal.names, agrees)) refuse(found);
    return ordinal.position;
  }
  if (ordinal.reuses_name) return std::nullopt;
  for (const std::string& name : ordinal.names) {
    for (const size_t namesake : index_->named_in_any_case(name)) refuse(fields_[namesake]);
  }
  return std::nullopt;
}

std::optional<size_t> Binder::find_spelling(const std::string& name, size_t occurrence) {
  const FieldIndex::Places exact = index_->named(name);
  if (matching_.by == Matching::By::kId) {
    // Namesakes that have ids are other columns of the table, which `occurrence` counts but this file may lack.
    FieldIndex::Places without_id = exact;
    std::erase_if(without_id, [&](size_t place) { return fields_[place].id.has_value(); });
    if (!without_id.empty()) return only_one(without_id, name);
  }
  if (occurrence < exact.size()) return exact[occurrence];
  if (matching_.by != Matching::By::kNameOrLetters) return std::nullopt;
  FieldIndex::Places alike = index_->named_in_any_case(name);
  // Under column mapping, the table's names are not those of its files.
  if (matching_.stored_names.empty())
    std::erase_if(alike, [&](size_t place) { return wanted_.find(fields_[place].name) != nullptr; });
  return only_one(alike, name);
}

std::optional<size_t> Binder::only_one(const FieldIndex::Places& places, const std::string& wanted) const {
  if (places.size() > 1) {
    corrupt("both '{}' and '{}' fit the table's '{}'", fields_[places[0]].name, fields_[places[1]].name, wanted);
  }
  return places.empty() ? std::nullopt : std::optional(places.front());
}

}  // namespace parquetfs::parquet
