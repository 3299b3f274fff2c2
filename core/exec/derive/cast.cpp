#include "core/value/cast.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/exec/derive/caster.h"
#include "core/exec/derive/kernel.h"
#include "core/json/member_finder.h"
#include "core/value/field_index.h"
#include "core/value/print/json_writer.h"
#include "core/value/print/print.h"

namespace parquetfs::exec {
namespace {

std::string json_of(const Column& column, size_t slot) {
  JsonWriter json = JsonWriter::compact();
  json.slot(column, slot);
  return std::move(json).finish();
}

bool is_narrow_number(const Type& type) {
  return (type.kind == Kind::kInt || type.kind == Kind::kDecimal) && type.storage() == Storage::kInt64 &&
         !type.is_uint64();
}

/// For a type that holds each of the input's values in the same bits.
class RetypeKernel final : public Kernel {
 public:
  using Kernel::Kernel;

  bool has_preimage() const override {
    return input().kind != Kind::kNull && input().storage() != Storage::kBytes && !input().is_nested();
  }

  void add_preimage(const Interval& results, std::vector<Interval>& inputs) const override {
    if (input().kind == Kind::kFloat) return inputs.push_back(results);
    add_inputs(std::get<Int128>(results.low), std::get<Int128>(results.high), inputs);
  }

 private:
  void run(const Column& in, Column& out, Refusals& /*refusals*/) const override {
    if (type().is_nested()) {
      Array<uint32_t> slots(in.size);
      std::iota(slots.begin(), slots.end(), 0);
      take(in, slots, out);
      out.type = &type();
      return;
    }
    copy_nulls(in, out);
    out.values.append({in.values.data(), in.size * width_of(type().storage())});
  }
};

/// A cast that may meet a value that it would change.
class CheckedKernel : public Kernel {
 public:
  using Kernel::Kernel;

  bool may_refuse() const override { return true; }

 protected:
  /// Kernel::run() for a `bool add(size_t slot)` that appends the result for a slot that is not null.
  template <typename Add>
  static void add_each(const Column& in, Column& out, Refusals& refusals, Add add) {
    for (uint32_t slot = 0; slot < in.size; ++slot) {
      if (!in.is_null(slot)) {
        if (add(slot)) continue;
        refusals.push_back(slot);
      }
      append_value(out, {});
    }
  }

 private:
  std::string refusal(const Column& in, size_t slot) const override {
    constexpr size_t kShownBytes = 128;
    const std::string value =
        input().is_nested() ? json_of(in, slot).substr(0, kShownBytes) : brief_text(input(), value_at(in, slot));
    const bool drops_clock = input().kind == Kind::kTimestamp && type().kind == Kind::kDate;
    return fmt::format("the {} value {} does not convert exactly to {}{}", type_name(input()), value, type_name(type()),
                       drops_clock ? "; 'day' gives its date" : "");
  }
};

class RescaleKernel final : public CheckedKernel {
 public:
  RescaleKernel(const Type& input, const Type& type) : CheckedKernel(input, type), rescale_(input, type) {}

  bool keeps_order() const override { return !rescale_.is_coarser(); }

 private:
  void run(const Column& in, Column& out, Refusals& refusals) const override {
    const auto convert = [rescale = rescale_]<typename To>(Int128 value, To& result) {
      const std::optional<Int128> rescaled = rescale(value);
      result = static_cast<To>(rescaled.value_or(0));
      return rescaled.has_value();
    };
    with_integer(input(), [&]<typename From>(From) {
      type().storage() == Storage::kInt128 ? map_slots<From, Int128>(in, out, refusals, convert)
                                           : map_slots<From, int64_t>(in, out, refusals, convert);
    });
  }

  Rescaler rescale_;
};

/// From a narrow number, which is the commonest cast of all.
class ToDoubleKernel final : public CheckedKernel {
 public:
  using CheckedKernel::CheckedKernel;

 private:
  void run(const Column& in, Column& out, Refusals& refusals) const override {
    const auto unit = static_cast<double>(ten_to_the(input().scale));
    map_slots<int64_t, double>(in, out, refusals, [this, unit](int64_t digits, double& result) {
      result = static_cast<double>(digits) / unit;
      if (has_few_digits(digits)) [[likely]]
        return true;
      const std::optional<Value> cast = cast_value(input(), Int128{digits}, type());
      if (cast) result = std::get<double>(*cast);
      return cast.has_value();
    });
  }
};

/// From any type to a scalar, and from a variant to any type.
class ValueCastKernel final : public CheckedKernel {
 public:
  using CheckedKernel::CheckedKernel;

  bool may_refuse() const override { return type().kind != Kind::kString || input().kind == Kind::kVariant; }

 private:
  void run(const Column& in, Column& out, Refusals& refusals) const override {
    const Type& from = input();
    Caster caster(out);
    const auto each = [&](auto add) { add_each(in, out, refusals, add); };
    if (is_narrow_number(from) || from.kind == Kind::kBool) {
      each([&](size_t slot) { return caster.add_number(from, in.data<int64_t>()[slot]); });
    } else if (from.kind == Kind::kFloat) {
      each([&](size_t slot) { return caster.add_float(from, in.data<double>()[slot]); });
    } else if (from.kind == Kind::kString) {
      each([&](size_t slot) { return caster.add_text(in.data<std::string_view>()[slot]); });
    } else if (from.kind == Kind::kVariant) {
      each([&](size_t slot) {
        return caster.add_variant(in.children[0].at<std::string_view>(slot),
                                  VariantValue(in.children[1].at<std::string_view>(slot)));
      });
    } else if (from.is_nested()) {
      each([&](size_t slot) { return caster.add_text(json_of(in, slot)); });
    } else {
      each([&](size_t slot) { return caster.add(from, value_at(in, slot)); });
    }
  }
};

/// From a list, a map or a struct to another of its kind.
class ChildrenCastKernel final : public CheckedKernel {
 public:
  /// Null unless each child has a cast. Fields go by their names, and a new one is null.
  static KernelPtr make(const Type& input, const Type& type) {
    auto made = std::make_shared<ChildrenCastKernel>(input, type);
    const FieldIndex fields(type.children);
    for (size_t from = 0; from < input.children.size(); ++from) {
      const Field* to = type.kind == Kind::kStruct ? fields.find(input.children[from].name) : &type.children[from];
      KernelPtr cast = to == nullptr ? nullptr : make_cast_kernel(input.children[from].type, to->type);
      if (!cast) return nullptr;
      made->children_.push_back({static_cast<size_t>(to - type.children.data()), std::move(cast)});
    }
    return made;
  }

  using CheckedKernel::CheckedKernel;

 private:
  struct Child {
    size_t place;
    KernelPtr cast;
  };

  void run(const Column& in, Column& out, Refusals& /*refusals*/) const override {
    copy_nulls(in, out);
    out.offsets.append(in.offsets);
    for (size_t i = 0; i < children_.size(); ++i)
      children_[i].cast->apply(in.children[i], out.children[children_[i].place]);
    for (Column& child : out.children) {
      if (type().kind == Kind::kStruct && child.size < in.size) fill_column(*child.type, {}, in.size, child);
    }
  }

  std::vector<Child> children_;
};

/// From text that holds JSON, or from a scalar that variants can be shredded as.
class ToVariantKernel final : public CheckedKernel {
 public:
  explicit ToVariantKernel(const Type& input) : CheckedKernel(input, Type::of(Kind::kVariant)) {}

 private:
  void run(const Column& in, Column& out, Refusals& refusals) const override {
    MemberWriter writer(in.size, out);
    if (input().kind == Kind::kString) {
      json::MemberFinder whole({}, writer);
      for (uint32_t slot = 0; slot < in.size; ++slot) {
        if (!in.is_null(slot) && !whole.take(in.data<std::string_view>()[slot], slot)) refusals.push_back(slot);
      }
    } else {
      writer.set_all(in);
    }
    writer.finish();
    out.type = &type();
  }
};

/// A cast to a nested type by way of another.
class TwoCastsKernel final : public CheckedKernel {
 public:
  static KernelPtr make(const Type& input, const Type& between, const Type& type) {
    KernelPtr first = make_cast_kernel(input, between);
    KernelPtr second = make_cast_kernel(between, type);
    return first && second ? std::make_shared<TwoCastsKernel>(std::move(first), std::move(second)) : nullptr;
  }

  TwoCastsKernel(KernelPtr first, KernelPtr second)
      : CheckedKernel(first->input(), second->type()), first_(std::move(first)), second_(std::move(second)) {}

 private:
  /// The second cast copies any text that it keeps.
  void run(const Column& in, Column& out, Refusals& /*refusals*/) const override {
    Column between;
    first_->apply(in, between);
    second_->apply(between, out);
  }

  KernelPtr first_;
  KernelPtr second_;
};

/// The type by way of which a value becomes a variant. A list, a map or a struct goes as its JSON.
std::optional<Type> kind_in_variant(const Type& type) {
  constexpr int kMostDigits = 38;
  switch (type.kind) {
    case Kind::kInt: return type.is_uint64() ? Type::decimal(20, 0) : type;
    case Kind::kDecimal: return Type::decimal(std::min(type.precision, kMostDigits), std::min(type.scale, kMostDigits));
    case Kind::kTime: return Type::time(6);
    case Kind::kTimestamp: return Type::timestamp(std::max(type.scale, 6), type.utc);
    case Kind::kInterval:
    case Kind::kGeometry: return std::nullopt;
    default: return type.is_nested() ? Type::of(Kind::kString) : type;
  }
}

KernelPtr make_nested_cast_kernel(const Type& input, const Type& type) {
  if (type.kind == Kind::kVariant) {
    const std::optional<Type> between = kind_in_variant(input);
    if (!between) return nullptr;
    return between == input ? std::make_shared<ToVariantKernel>(input) : TwoCastsKernel::make(input, *between, type);
  }
  if (input.kind == Kind::kString) return TwoCastsKernel::make(input, Type::of(Kind::kVariant), type);
  return input.kind == type.kind ? ChildrenCastKernel::make(input, type) : nullptr;
}

bool has_same_bits(const Type& from, const Type& to) {
  if (from.kind != to.kind) return false;  // Text and binary differ in their escapes.
  return from.is_nested() ? from == to || from.kind == Kind::kVariant : same_representation(from, to);
}

}  // namespace

KernelPtr make_cast_kernel(const Type& input, const Type& type) {
  if (input.kind == Kind::kNull) return make_null_kernel(type);
  if (has_same_bits(input, type)) return std::make_shared<RetypeKernel>(input, type);
  if (input.kind == Kind::kVariant) return std::make_shared<ValueCastKernel>(input, type);
  if (type.is_nested()) return make_nested_cast_kernel(input, type);
  if (rescales(input, type)) return std::make_shared<RescaleKernel>(input, type);
  if (is_narrow_number(input) && type == Type::floating(64)) return std::make_shared<ToDoubleKernel>(input, type);
  return has_scalar_cast(input, type) ? std::make_shared<ValueCastKernel>(input, type) : nullptr;
}

}  // namespace parquetfs::exec
