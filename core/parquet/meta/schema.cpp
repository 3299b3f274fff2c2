#include "core/parquet/meta/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/parquet/meta/interner.h"
#include "core/parquet/meta/schema_element.h"

namespace parquetfs::parquet {
namespace {

/// Every leaf holds its whole path, so deep groups with long names could take far more memory than their footer.
constexpr size_t kMaxPathBytes = size_t{256} << 20;

struct SchemaNode {
  SchemaElement element;
  std::vector<SchemaNode> children;

  bool is_repeated() const { return element.repetition == Repetition::kRepeated; }
};

/// Reads the next element and all below it, of the `left` that the list still has.
SchemaNode read_node(ThriftReader& reader, Wire wire, size_t& left, int depth) {
  if (depth > kMaxSchemaDepth) past_limit("its schema is nested past the limit of {} levels", kMaxSchemaDepth);
  if (left == 0) corrupt("its schema lacks some of its elements");
  --left;
  SchemaNode node{read_schema_element(reader, wire)};
  if (depth > 0 && static_cast<uint32_t>(node.element.repetition) > static_cast<uint32_t>(Repetition::kRepeated)) {
    corrupt("the repetition of '{}' is unknown", node.element.name);
  }
  const auto child_count = static_cast<size_t>(node.element.child_count);
  if (child_count > left) corrupt("'{}' has more fields than its schema", node.element.name);
  // Only at the root, or every level could claim room for the same elements.
  if (depth == 0) node.children.reserve(child_count);
  for (size_t i = 0; i < child_count; ++i) node.children.push_back(read_node(reader, wire, left, depth + 1));
  return node;
}

/// Whether the repeated field of a LIST is itself the element, as in the older two-level forms.
bool is_own_element(const SchemaNode& repeated, std::string_view list_name) {
  return repeated.children.size() != 1 || repeated.children[0].is_repeated() || repeated.element.name == "array" ||
         repeated.element.name == std::string(list_name) + "_tuple";
}

/// Turns nodes into fields, their shapes and the file's leaves.
class SchemaBuilder {
 public:
  explicit SchemaBuilder(bool binary_as_string) : binary_as_string_(binary_as_string) {}

  FileSchema build(const SchemaNode& root) && {
    leaves_.reserve(root.children.size());
    Built all = group({}, Kind::kStruct, root.children);
    FileSchema schema{std::move(all.field.type.children), std::move(all.shape.children), std::move(leaves_)};
    schema.index = std::make_shared<const FieldIndex>(schema.fields);
    return schema;
  }

 private:
  /// A place in the tree: its levels, and the names that lead there.
  struct Nesting {
    uint8_t definition = 0;
    uint8_t exists_from = 0;
    uint8_t repetition = 0;
    const Nesting* parent = nullptr;
    std::string_view name;

    Nesting enter(const SchemaNode& node) const {
      Nesting inner{definition, exists_from, repetition, this, node.element.name};
      if (node.element.repetition != Repetition::kRequired) ++inner.definition;
      if (node.is_repeated()) {
        inner.exists_from = inner.definition;
        ++inner.repetition;
      }
      return inner;
    }
  };

  struct Built {
    Field field;
    Shape shape;

    void adopt(Built&& child) {
      shape.leaf_count += child.shape.leaf_count;
      field.type.children.push_back(std::move(child.field));
      shape.children.push_back(std::move(child.shape));
    }
  };

  Built start(const Nesting& at, Type&& type) const {
    return {{.type = std::move(type)},
            {at.definition, at.exists_from, at.repetition, static_cast<uint32_t>(leaves_.size())}};
  }

  static Built named(Built&& built, const SchemaNode& node) {
    built.field.name = node.element.name;
    built.field.id = node.element.id;
    built.field.nullable = node.element.repetition == Repetition::kOptional;
    return std::move(built);
  }

  /// A child of the group at `parent`. A repeated one is a list of itself.
  Built field(const Nesting& parent, const SchemaNode& node) {
    return named(node.is_repeated() ? list_of(parent, node) : value(parent.enter(node), node), node);
  }

  Built list_of(const Nesting& at, const SchemaNode& repeated) {
    Built list = start(at, Type::of(Kind::kList));
    list.adopt(named(value(at.enter(repeated), repeated), repeated));
    return list;
  }

  Built group(const Nesting& at, Kind kind, std::span<const SchemaNode> nodes, const Nesting* entries = nullptr) {
    Built built = start(at, Type::of(kind));
    built.field.type.children.reserve(nodes.size());
    built.shape.children.reserve(nodes.size());
    for (const SchemaNode& node : nodes) built.adopt(field(entries != nullptr ? *entries : at, node));
    return built;
  }

  /// One occurrence of the node that `at` has entered.
  Built value(const Nesting& at, const SchemaNode& node) {
    if (!node.element.is_group()) return leaf(at, node.element);
    if (node.children.empty()) return refused(at, node, "it is a group with no fields");
    switch (const Annotation::Name name = node.element.annotation.name) {
      case Annotation::Name::kNone: return group(at, Kind::kStruct, node.children);
      case Annotation::Name::kList:
      case Annotation::Name::kMap: return collection(at, node);
      case Annotation::Name::kVariant: return variant(at, node);
      default: return refused(at, node, fmt::format("its {} annotation is not valid on a group", name_of(name)));
    }
  }

  Built collection(const Nesting& at, const SchemaNode& node) {
    const Annotation::Name name = node.element.annotation.name;
    const SchemaNode& repeated = node.children[0];
    if (node.children.size() != 1 || !repeated.is_repeated()) {
      return refused(at, node, fmt::format("a {} must hold one repeated field", name_of(name)));
    }
    if (name == Annotation::Name::kList && is_own_element(repeated, node.element.name)) return list_of(at, repeated);
    const size_t parts = repeated.children.size();
    if (parts != 1 && parts != 2) return refused(at, node, "a MAP must hold a key and at most one value");
    const Nesting entries = at.enter(repeated);
    return group(at, parts == 1 ? Kind::kList : Kind::kMap, repeated.children, &entries);
  }

  Built variant(const Nesting& at, const SchemaNode& node) {
    // Binary in a variant is binary, whether or not it was shredded.
    const bool outside = std::exchange(binary_as_string_, false);
    Built built = group(at, Kind::kStruct, node.children);
    binary_as_string_ = outside;
    std::string flaw = variant_layout_flaw(built.field.type, built.shape, leaves_);
    if (!flaw.empty()) return refused(std::move(built), std::move(flaw));
    built.shape.layout = std::make_shared<Type>(std::exchange(built.field.type, Type::of(Kind::kVariant)));
    return built;
  }

  /// The group's leaves still take their places among the file's.
  Built refused(const Nesting& at, const SchemaNode& node, std::string why) {
    return refused(group(at, Kind::kStruct, node.children), std::move(why));
  }

  static Built refused(Built built, std::string why) {
    built.field.type = Type::unreadable(std::move(why));
    built.shape.children.clear();
    return built;
  }

  Built leaf(const Nesting& at, const SchemaElement& element) {
    Built built = start(at, leaf_type(element, binary_as_string_));
    built.shape.leaf_count = 1;
    const Physical physical = element.physical.value_or(Physical{});
    const int32_t length = physical == Physical::kFixedLenByteArray ? std::max(element.type_length, 0) : 0;
    leaves_.push_back({path_to(at), physical, static_cast<size_t>(length), built.field.type, at.definition,
                       at.repetition, element.unknown_annotation});
    return built;
  }

  std::vector<std::string> path_to(const Nesting& at) {
    if (at.parent == nullptr) return {};
    path_bytes_ += sizeof(std::string) + at.name.size();
    if (path_bytes_ > kMaxPathBytes) past_limit("its columns' names are past the limit of {} MiB", kMaxPathBytes >> 20);
    std::vector<std::string> path = path_to(*at.parent);
    path.emplace_back(at.name);
    return path;
  }

  bool binary_as_string_;
  std::vector<Leaf> leaves_;
  size_t path_bytes_ = 0;
};

FileSchema parse_schema(ThriftReader& reader, bool binary_as_string) {
  Wire wire = Wire::kStop;
  size_t left = reader.list_header(Wire::kList, wire);
  if (left > kMaxSchemaElements)
    past_limit("its schema has {} elements, past the limit of {}", left, kMaxSchemaElements);
  const SchemaNode root = read_node(reader, wire, left, 0);
  if (left != 0) corrupt("its schema has elements that belong to no group");
  return SchemaBuilder(binary_as_string).build(root);
}

struct InternedSchema {
  std::string thrift;
  bool binary_as_string = false;
  FileSchema schema;
};

struct RetypedSchema {
  RetypedSchema(std::shared_ptr<const FileSchema> from, std::vector<RetypedLeaf> changes)
      : stored(std::move(from)), leaves(std::move(changes)), schema(*stored) {
    schema.index = std::make_shared<const FieldIndex>(schema.fields);
    for (const RetypedLeaf& change : leaves) schema.leaves[change.leaf].type = change.type;
    for (size_t i = 0; i < schema.fields.size(); ++i) take_leaf_types(schema.fields[i].type, schema.shapes[i]);
  }

  void take_leaf_types(Type& type, const Shape& shape) {
    if (type.kind == Kind::kVariant || type.kind == Kind::kUnreadable) return;
    if (!type.is_nested()) type = schema.leaves[shape.first_leaf].type;
    for (size_t i = 0; i < type.children.size(); ++i) take_leaf_types(type.children[i].type, shape.children[i]);
  }

  std::shared_ptr<const FileSchema> stored;
  std::vector<RetypedLeaf> leaves;
  FileSchema schema;
};

}  // namespace

std::shared_ptr<const FileSchema> retyped_schema(Runtime& runtime, std::shared_ptr<const FileSchema> stored,
                                                 std::vector<RetypedLeaf> leaves) {
  if (leaves.empty()) return stored;
  auto& recent = runtime.shared<Interner<RetypedSchema>>();
  const std::shared_ptr<const RetypedSchema> retyped = recent.get(
      std::hash<const FileSchema*>()(stored.get()),
      [&](const RetypedSchema& known) { return known.stored == stored && known.leaves == leaves; },
      [&] { return std::make_shared<const RetypedSchema>(std::move(stored), std::move(leaves)); });
  return {retyped, &retyped->schema};
}

std::string Leaf::name() const {
  std::string joined;
  for (const std::string& part : path) joined += &part == path.data() ? part : "." + part;
  return joined;
}

std::shared_ptr<const FileSchema> read_schema(Runtime& runtime, ThriftReader& reader) {
  auto& recent = runtime.shared<Interner<InternedSchema>>();
  thread_local std::weak_ptr<const InternedSchema> latest;  // Spares most files the lock.
  const bool binary_as_string = runtime.options().binary_as_string;
  const std::string_view thrift = reader.rest();
  // Thrift delimits itself, so a known schema whose bytes come next is the schema of this file.
  const auto fits = [&](const InternedSchema& known) {
    return known.binary_as_string == binary_as_string && thrift.starts_with(known.thrift);
  };
  std::shared_ptr<const InternedSchema> interned = latest.lock();
  if (!interned || !fits(*interned)) interned = recent.find(fits);
  if (interned) {
    reader.take(interned->thrift.size());
  } else {
    FileSchema schema = parse_schema(reader, binary_as_string);
    const std::string_view used = thrift.substr(0, thrift.size() - reader.rest().size());
    interned = recent.get(std::hash<std::string_view>()(used), fits, [&] {
      return std::make_shared<InternedSchema>(InternedSchema{std::string(used), binary_as_string, std::move(schema)});
    });
  }
  latest = interned;
  return {interned, &interned->schema};
}

namespace {

bool is_variant_scalar(const Leaf& leaf) {
  const Type& type = leaf.type;
  if (leaf.unknown_annotation || !type.note.empty()) return false;
  switch (type.kind) {
    case Kind::kNull:
    case Kind::kBool:
    case Kind::kDate:
    case Kind::kString:
    case Kind::kUuid: return true;
    case Kind::kInt: return type.is_signed;
    case Kind::kFloat: return type.bits != 16;
    case Kind::kDecimal: return type.storage() != Storage::kBytes;
    case Kind::kTime: return type.scale == 6;
    case Kind::kTimestamp: return type.scale != 3 && !type.int96;
    case Kind::kBinary: return leaf.physical == Physical::kByteArray;
    default: return false;
  }
}

std::string group_flaw(const Type& group, const Shape& shape, std::span<const Leaf> leaves, bool is_root);

std::string typed_value_flaw(const Type& type, const Shape& shape, std::span<const Leaf> leaves) {
  if (type.kind == Kind::kList || type.kind == Kind::kStruct) {
    for (size_t i = 0; i < type.children.size(); ++i) {
      std::string flaw = group_flaw(type.children[i].type, shape.children[i], leaves, false);
      if (!flaw.empty()) return flaw;
    }
    return {};
  }
  if (type.is_nested()) return fmt::format("a variant cannot be shredded as {}", type_name(type));
  const Leaf& leaf = leaves[shape.first_leaf];
  if (is_variant_scalar(leaf)) return {};
  return fmt::format("a variant cannot be shredded as {} on {}", type_name(type), name_of(leaf.physical));
}

std::string group_flaw(const Type& group, const Shape& shape, std::span<const Leaf> leaves, bool is_root) {
  if (group.kind != Kind::kStruct) {
    return fmt::format("a shredded variant has {} in place of a group of value and typed_value", type_name(group));
  }
  for (size_t i = 0; i < group.children.size(); ++i) {
    const Field& part = group.children[i];
    if (find_part(group, part.name) != i) return fmt::format("a variant has the part '{}' twice", part.name);
    if (part.name == kTypedPart) {
      std::string flaw = typed_value_flaw(part.type, shape.children[i], leaves);
      if (!flaw.empty()) return flaw;
    } else if (part.name != kValuePart && (part.name != kMetadataPart || !is_root)) {
      return fmt::format("a variant has the unknown part '{}'", part.name);
    } else if (part.type.kind != Kind::kBinary) {
      return fmt::format("a variant's {} must be binary, not {}", part.name, type_name(part.type));
    }
  }
  return {};
}

}  // namespace

std::optional<size_t> find_part(const Type& group, std::string_view name) {
  const auto found = std::ranges::find(group.children, name, &Field::name);
  if (found == group.children.end()) return std::nullopt;
  return static_cast<size_t>(found - group.children.begin());
}

std::string variant_layout_flaw(const Type& group, const Shape& shape, std::span<const Leaf> leaves) {
  if (const Type* unreadable = find_unreadable(group)) return unreadable->note;
  if (!find_part(group, kMetadataPart)) return "a variant must have metadata";
  if (group.children.size() == 1) return "a variant must have a value or a typed_value";
  return group_flaw(group, shape, leaves, true);
}

}  // namespace parquetfs::parquet
