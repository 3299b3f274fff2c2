#include "core/exec/derive/derivation.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/exec/derive/kernel.h"
#include "core/value/parse/ddl.h"

namespace parquetfs::exec {
namespace {

Type type_named(const std::string& name) {
  try {
    std::vector<Field> fields = parse_ddl("value " + name);
    if (fields.size() == 1) return std::move(fields.front().type);
  } catch (const Error& error) {
    if (error.fault() != Fault::kUsage) throw;
  }
  not_found("'cast' takes a type such as bigint, double, decimal~10~2, date, timestamp or string, not '{}'", name);
}

KernelPtr kernel_for(const Type& input, const Call& call) {
  if (const Type* unreadable = find_unreadable(input)) unsupported("{}", unreadable->note);
  const auto require = [&](KernelPtr kernel, std::string_view word, std::string_view takes) {
    if (kernel) return kernel;
    if (input.kind == Kind::kVariant) not_found("'{}' needs a cast first, since the column is a variant", word);
    not_found("'{}' takes {}, not {}", word, takes, type_name(input));
  };
  const auto of_date = [&](std::string_view word) {
    return require(make_time_kernel(input, call.function), word, "a date or a timestamp");
  };
  const auto of_clock = [&](std::string_view word) {
    return require(make_time_kernel(input, call.function), word, "a timestamp or a time");
  };
  switch (call.function) {
    case Call::Function::kYear: return of_date("year");
    case Call::Function::kQuarter: return of_date("quarter");
    case Call::Function::kMonth: return of_date("month");
    case Call::Function::kWeek: return of_date("week");
    case Call::Function::kDay: return of_date("day");
    case Call::Function::kWeekday: return of_date("weekday");
    case Call::Function::kHour: return of_clock("hour");
    case Call::Function::kMinute: return of_clock("minute");
    case Call::Function::kSecond: return of_clock("second");
    case Call::Function::kZone: return require(make_zone_kernel(input, call.argument), "tz", "a timestamp in UTC");
    case Call::Function::kBin: return require(make_bin_kernel(input, call.argument), "bin", "a number");
    case Call::Function::kLower: return require(make_case_kernel(input, /*to_upper=*/false), "lower", "text");
    case Call::Function::kUpper: return require(make_case_kernel(input, /*to_upper=*/true), "upper", "text");
    case Call::Function::kLength: return require(make_length_kernel(input), "length", "text, binary, a list or a map");
    case Call::Function::kCast: break;
  }
  const Type type = type_named(call.argument);
  KernelPtr cast = make_cast_kernel(input, type);
  if (!cast) not_found("there is no cast from {} to {}", type_name(input), type_name(type));
  return cast;
}

}  // namespace

struct Derivation::State {
  std::vector<KernelPtr> kernels;  ///< At least one.
};

Derivation::Derivation(const Type& input, std::span<const Call> calls) {
  State state;
  for (const Call& call : calls) {
    state.kernels.push_back(kernel_for(state.kernels.empty() ? input : state.kernels.back()->type(), call));
  }
  if (calls.empty()) state.kernels.push_back(make_cast_kernel(input, input));
  state_ = std::make_shared<const State>(std::move(state));
}

const Type& Derivation::input() const { return state_->kernels.front()->input(); }

const Type& Derivation::type() const { return state_->kernels.back()->type(); }

void Derivation::apply(const Column& in, Column& out) const {
  const std::vector<KernelPtr>& kernels = state_->kernels;
  if (kernels.size() == 1) return kernels.front()->apply(in, out);
  auto between = std::make_shared<std::vector<Column>>(kernels.size() - 1);
  const Column* last = &in;
  for (size_t i = 0; i < between->size(); last = &(*between)[i++]) kernels[i]->apply(*last, (*between)[i]);
  kernels.back()->apply(*last, out);
  // The result's text may belong to any column on the way.
  if (type().storage() == Storage::kBytes || type().is_nested()) out.keep.push_back(std::move(between));
}

Value Derivation::apply(const Value& in) const {
  Column before;
  Column after;
  before.reset(input());
  append_value(before, in);
  apply(before, after);
  return value_at(after, 0);
}

const Dictionary* Derivation::apply(const Dictionary& dictionary) const {
  const Dictionary* results = &dictionary;
  for (const KernelPtr& kernel : state_->kernels) {
    if (results != nullptr) results = kernel->apply(*results);
  }
  return results;
}

bool Derivation::may_refuse() const { return std::ranges::any_of(state_->kernels, &Kernel::may_refuse); }

bool Derivation::keeps_order() const { return std::ranges::all_of(state_->kernels, &Kernel::keeps_order); }

std::optional<Bounds> Derivation::image(Bounds bounds) const {
  if (!keeps_order()) return std::nullopt;
  for (const KernelPtr& kernel : state_->kernels) {
    bounds.min = kernel->bound_for(bounds.min, /*is_upper=*/false);
    bounds.max = kernel->bound_for(bounds.max, /*is_upper=*/true);
    if (kernel->may_refuse() && (is_null(bounds.min) || is_null(bounds.max))) return std::nullopt;
  }
  return bounds;
}

std::optional<std::vector<Interval>> Derivation::preimage(std::vector<Interval> results) const {
  const std::vector<KernelPtr>& kernels = state_->kernels;
  if (!std::ranges::all_of(kernels, &Kernel::has_preimage)) return std::nullopt;
  for (size_t i = kernels.size(); i-- > 0;) {
    std::vector<Interval> inputs;
    for (const Interval& interval : results) kernels[i]->add_preimage(interval, inputs);
    results = std::move(inputs);
  }
  return results;
}

}  // namespace parquetfs::exec
