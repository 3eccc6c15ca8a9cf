// Reads and subscripts. Most are in range by construction or by a guard, and a few may not be.
#include <fmt/core.h>

#include <algorithm>

#include "tests/fuzz/program_writer.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

using ir::Scalar;

/// How far `stride * index` can be moved up and stay below `extent` at every size.
/// Negative if it is not always below it.
int slack(const Index& index, int stride, const Extent& extent) {
  const bool is_covered =
      index.extent.size.empty() ||
      (index.extent.size == extent.size && stride * index.extent.scale <= extent.scale);
  return index.is_inside && is_covered ? extent.offset - 1 - (stride * (index.extent.offset - 1))
                                       : -1;
}

bool holds_indices(const TensorInfo& tensor) {
  return tensor.name.starts_with(positions_prefix) || tensor.name.starts_with(ends_prefix);
}

}  // namespace

Term ProgramWriter::read(Scalar type) {
  const TensorInfo* known = random_.percent(45) ? fitting_tensor(type) : nullptr;
  const TensorInfo& tensor = known != nullptr ? *known : new_tensor(type);
  Term first = read(tensor, type);
  // Several reads of one tensor make the stencils that sliding windows are for.
  if (!tensor.shape.empty() && random_.percent(tensor.kind == TensorKind::Declared ? 8 : 35)) {
    return combined(type, "+", first, read(tensor, type));
  }
  return first;
}

Term ProgramWriter::read(const TensorInfo& tensor, Scalar type) {
  std::vector<std::string> guards;
  const std::string element = subscripted(tensor.name, subscripts(tensor, guards));
  note_nest(tensor.cost);
  Term value = converted(tensor.type, type, {element, tensor.spread});
  if (guards.empty()) {
    return value;
  }
  const std::string guard = join(guards, " and ");
  const std::string other = literal(type).text;
  const Spread spread = {std::max(value.spread.bound, 4.0), std::max(value.spread.fineness, 1)};
  if (random_.percent(25)) {
    return {fmt::format("(if not ({}) then {} else {})", guard, other, value.text), spread};
  }
  return {fmt::format("(if {} then {} else {})", guard, value.text, other), spread};
}

const TensorInfo& ProgramWriter::new_tensor(Scalar type) {
  const std::vector<Extent> shape = shape_from_scope();
  const Scalar own_type = random_.percent(variety_ / 2) ? any_type() : type;
  const TensorInfo& tensor = temporaries_left_ > 0 && random_.percent(65)
                                 ? add_temporary(own_type, shape)
                                 : add_input(fresh_name("a"), own_type, shape);
  const bool can_pad = tensor.kind == TensorKind::Declared && !shape.empty();
  return can_pad && random_.percent(12) ? add_view(tensor) : tensor;
}

/// A tensor that the indices in scope can mostly cover, if there is one.
const TensorInfo* ProgramWriter::fitting_tensor(Scalar type) {
  const auto is_covered = [&](const Extent& extent) {
    return random_.percent(15) || std::ranges::any_of(scope_.indices, [&](const Index& index) {
             return slack(index, 1, extent) >= 0;
           });
  };
  std::vector<const TensorInfo*> candidates;
  for (const TensorInfo& tensor : tensors_) {
    if (!holds_indices(tensor) && (tensor.is_const || !scope_.is_const) &&
        (tensor.type == type || random_.percent(30)) && tensor.cost.size() < 3 &&
        std::ranges::all_of(tensor.shape, is_covered)) {
      candidates.push_back(&tensor);
    }
  }
  return candidates.empty() ? nullptr : random_.pick(candidates);
}

std::vector<Extent> ProgramWriter::shape_from_scope() {
  std::vector<Extent> shape;
  for (const Index& index : scope_.indices) {
    if (index.is_inside && random_.percent(&index == &scope_.indices.back() ? 88 : 72)) {
      shape.push_back(index.extent);
    }
  }
  if (random_.percent(2 + (variety_ / 2))) {
    shape.push_back({random_.pick(program_.sizes)});
  }
  if (random_.percent(20) || shape.size() > 3) {
    random_.shuffle(shape);
    shape.resize(std::min<size_t>(shape.size(), 3));
  }
  for (Extent& extent : shape) {
    extent.offset = std::max(extent.offset, 0);
    if (random_.percent(15) && extent.offset < 18) {
      extent.offset += random_.between(1, 3);
    } else if (random_.percent(5) && extent.scale == 1) {
      extent = {extent.size, 2, (2 * extent.offset) + random_.between(0, 1)};
    }
  }
  return shape;
}

/// Adds to `guards` the conditions under which the subscripts are in range.
std::vector<std::string> ProgramWriter::subscripts(const TensorInfo& tensor,
                                                   std::vector<std::string>& guards) {
  scope_.is_total = scope_.is_total && (tensor.is_total || tensor.shape.empty());
  std::vector<std::string> chosen;
  std::set<std::string> used;
  for (const Extent& extent : tensor.shape) {
    const std::string end = to_string(extent);
    const auto guarded = [&] {
      const std::string subscript = stray_subscript(true);
      guards.push_back(fmt::format("0 <= {0} and {0} < {1}", subscript, end));
      return subscript;
    };
    const bool is_regular = random_.percent(98 - (variety_ * 2 / 3));
    const auto affine = is_regular ? affine_subscript(tensor, extent, used) : std::nullopt;
    chosen.push_back(
        affine
            ? *affine
            : random_.choose<std::string>({
                  {tensor.is_total ? 60 : 1, [&] { return stray_subscript(false); }},
                  {8, guarded},
                  {5,
                   [&] { return fmt::format("clamp({}, 0, {} - 1)", stray_subscript(true), end); }},
                  {3, [&] { return fmt::format("({}) % ({})", stray_subscript(true), end); }},
                  {8, [&] { return gathered_subscript(extent); }},
              }));
  }
  return chosen;
}

/// A subscript that is in range at every size. It prefers indices that are not yet `used`.
std::optional<std::string> ProgramWriter::affine_subscript(const TensorInfo& tensor,
                                                           const Extent& extent,
                                                           std::set<std::string>& used) {
  Index* index = nullptr;
  int best_score = 0;
  for (Index& candidate : scope_.indices) {
    const int score = (used.contains(candidate.name) ? 0 : 20) +
                      (candidate.extent.size == extent.size ? 10 : 0) + random_.between(1, 11);
    if (slack(candidate, 1, extent) >= 0 && score > best_score) {
      index = &candidate;
      best_score = score;
    }
  }
  if (index == nullptr) {
    return extent.offset > 0 ? std::optional(std::to_string(random_.between(0, extent.offset - 1)))
                             : std::nullopt;
  }
  used.insert(index->name);
  const int stride = slack(*index, 2, extent) >= 0 && random_.percent(75) ? 2 : 1;
  const int room = slack(*index, stride, extent);
  const std::string base = (stride == 2 ? "2 * " : "") + index->name;
  const auto window = std::ranges::find_if(scope_.indices, [&](const Index& other) {
    return &other != index && slack(other, 1, {.scale = 0, .offset = room + 1}) >= 0;
  });
  return random_.choose<std::string>({
      {20, [&] { return stride == 1 ? alone(*index, tensor, extent) : base; }},
      {room > 0 ? 30 : 0, [&] { return fmt::format("{} + {}", base, random_.between(1, room)); }},
      {window != scope_.indices.end() ? 60 : 0, [&] { return base + " + " + window->name; }},
      {tensor.is_total ? 30 : 0,
       [&] { return base + random_.pick({" - 1", " + 1", " - 2", " + 3"}); }},
      {1, [&] { return fmt::format("{} - 1 - {}", to_string(extent), base); }},
      {1, [&] { return fmt::format("{} // {}", base, random_.between(2, 3)); }},
  });
}

/// A subscript that need not be in range. A wild one may be any integer of the data.
std::string ProgramWriter::stray_subscript(bool may_be_wild) {
  if (scope_.indices.empty()) {
    return random_.percent(50) ? subscript_parameter() : std::to_string(random_.between(0, 3));
  }
  const std::string a = random_.pick(scope_.indices).name;
  const std::string b = random_.pick(scope_.indices).name;
  const int offset = random_.between(1, 3);
  const auto from_data = [&] {
    const Scalar type =
        random_.pick({Scalar::I32, Scalar::I64, Scalar::U8, Scalar::I8, Scalar::U32});
    ++scope_.conditions;
    const Term element =
        read(add_input(fresh_name("a"), type, {random_.pick(scope_.indices).extent}), type);
    --scope_.conditions;
    return "i64(" + element.text + ")";
  };
  return random_.choose<std::string>({
      {6, [&] { return fmt::format("{} - {}", a, offset); }},
      {6, [&] { return fmt::format("{} + {}", a, offset); }},
      {4, [&] { return fmt::format("{} {} {}", a, random_.pick({'+', '-'}), b); }},
      {2, [&] { return fmt::format("{} * {} - 1", offset, a); }},
      {1, [&] { return fmt::format("{} - {}", offset, a); }},
      {1, [&] { return fmt::format("({} - {}) // {}", a, offset, random_.pick({2, 3, -2})); }},
      {2, [&] { return fmt::format("{} * {} + {}", a, subscript_parameter(), b); }},
      {1, [&] { return fmt::format("{} + {}", a, subscript_parameter()); }},
      {may_be_wild ? 4 : 0, from_data},
  });
}

/// An element of a new input whose values are in range, except in cases with faulty data.
std::string ProgramWriter::gathered_subscript(const Extent& extent) {
  const std::string limit = extent.size.empty() ? to_string(extent) : extent.size;
  std::vector<Extent> shape;
  std::vector<std::string> names;
  for (const Index& index : scope_.indices) {
    if (index.is_inside && shape.size() < 2 && random_.percent(60)) {
      shape.push_back(index.extent);
      names.push_back(index.name);
    }
  }
  const std::string name = fresh_name(positions_prefix + limit + "_");
  add_input(name, random_.pick({Scalar::I32, Scalar::I32, Scalar::I64, Scalar::U8, Scalar::U16}),
            shape);
  scope_.is_total = scope_.is_total && shape.empty();
  return subscripted(name, names);
}

/// `index` as a whole subscript. For a bare index that implies a range, which must be the right
/// one.
std::string ProgramWriter::alone(Index& index, const TensorInfo& tensor, const Extent& extent) {
  if (!index.is_bare || tensor.kind == TensorKind::Function) {
    return index.name;
  }
  if (index.extent != extent) {
    return index.name + " + 0";
  }
  index.has_range = index.has_range || scope_.conditions == 0;
  return index.name;
}

}  // namespace weft::fuzz
