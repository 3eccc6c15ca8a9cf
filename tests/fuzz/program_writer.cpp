// Parameters and statements.
#include "tests/fuzz/program_writer.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "tests/fuzz/text.h"

namespace weft::fuzz {
namespace {

using ir::Scalar;

/// Holds any number of small terms that a program's updates can add up.
constexpr Spread updated_spread{1 << 22, 1};

std::string declaration(const TensorInfo& tensor) {
  std::vector<std::string> extents;
  extents.reserve(tensor.shape.size());
  for (const Extent& extent : tensor.shape) {
    extents.push_back(to_string(extent));
  }
  return tensor.name + ": " + subscripted(ir::to_string(tensor.type), extents);
}

/// A 16-bit float is too narrow to be added to exactly.
bool can_add_to(ir::Type type) {
  return !type.is_bool() && (!type.is_float() || type.bits() > 16);
}

}  // namespace

std::string to_string(const Extent& extent) {
  if (extent.size.empty()) {
    return std::to_string(extent.offset);
  }
  std::string scaled =
      extent.scale == 1 ? extent.size : fmt::format("{} * {}", extent.scale, extent.size);
  if (extent.offset == 0) {
    return scaled;
  }
  return fmt::format("{} {} {}", scaled, extent.offset < 0 ? '-' : '+', std::abs(extent.offset));
}

ProgramWriter::ProgramWriter(Random& random)
    : random_(random),
      main_type_(random.percent(70) ? Scalar::F32 : Scalar::I32),
      variety_(random.pick({0, 0, 5, 5, 15, 30})),
      temporaries_left_(random.between(0, 5)),
      reductions_left_(random.between(0, 4)) {
  if (random.percent(30)) {
    main_type_ = static_cast<Scalar>(random.between(0, static_cast<int>(Scalar::F64)));
  }
  program_.sizes = {"N", "M", "K"};
  program_.sizes.resize(random.pick({1, 2, 2, 3, 3}));
}

RandomProgram ProgramWriter::write() {
  for (int count = random_.pick({1, 1, 1, 1, 1, 2, 2, 3}); count > 0; --count) {
    add_result();
  }
  for (const std::string& size : program_.sizes) {
    if (!bound_sizes_.contains(size)) {
      inputs_.push_back(size + (random_.percent(50) ? ": i64" : ": i32"));
    }
  }
  program_.text = fmt::format("kernel fuzzed({}) -> ({}) {{\n  {}\n}}\n", join(inputs_),
                              join(outputs_), join(statements_, "\n  "));
  return program_;
}

Scalar ProgramWriter::any_type() {
  return random_.percent(variety_)
             ? static_cast<Scalar>(random_.between(0, static_cast<int>(Scalar::F64)))
             : main_type_;
}

Extent ProgramWriter::any_extent() {
  if (random_.percent(15)) {
    return {.scale = 0, .offset = random_.pick({1, 2, 3, 3, 4, 5, 8, 16})};
  }
  return {.size = random_.pick(program_.sizes), .offset = random_.percent(8) ? 1 : 0};
}

std::vector<Extent> ProgramWriter::any_shape() {
  std::vector<Extent> shape(random_.pick({0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3}));
  for (Extent& extent : shape) {
    extent = any_extent();
  }
  return shape;
}

std::string ProgramWriter::fresh_name(const std::string& prefix) {
  return prefix + std::to_string(names_++);
}

std::string ProgramWriter::fresh_index() {
  constexpr std::array letters = {"k", "r", "s", "p", "q"};
  const size_t number = indices_++;
  return number < letters.size() ? letters[number] : fmt::format("k{}", number);
}

TensorInfo& ProgramWriter::add_input(const std::string& name, Scalar type,
                                     const std::vector<Extent>& shape) {
  const bool is_const = scope_.is_const || random_.percent(15);
  TensorInfo& input = tensors_.emplace_back(
      TensorInfo{.name = name, .type = type, .shape = shape, .is_const = is_const});
  inputs_.push_back((is_const ? "const " : "") + declaration(input));
  for (const Extent& extent : shape) {
    bound_sizes_.insert(extent.size);
  }
  return input;
}

TensorInfo& ProgramWriter::add_temporary(Scalar type, const std::vector<Extent>& shape) {
  --temporaries_left_;
  const bool is_updated = random_.percent(variety_ == 0 ? 3 : 15);
  const bool is_declared = is_updated || random_.percent(20);
  TensorInfo tensor{.name = fresh_name("t"),
                    .type = type,
                    .shape = shape,
                    .kind = is_declared ? TensorKind::Declared : TensorKind::Function,
                    .is_const = scope_.is_const || random_.percent(10)};
  if (is_declared) {
    statements_.push_back("let " + declaration(tensor));
  }
  define(tensor, is_updated);
  TensorInfo& added = tensors_.emplace_back(tensor);
  if (is_updated) {
    add_updates(added);
  }
  return added;
}

TensorInfo& ProgramWriter::add_view(const TensorInfo& source) {
  TensorInfo view = source;
  view.name = fresh_name("padded");
  view.kind = TensorKind::Padded;
  view.is_total = true;
  const std::string filling =
      random_.percent(50) ? literal(source.type).text : random_.pick({"edge", "reflect", "wrap"});
  statements_.push_back(fmt::format("let {} = pad({}, {})", view.name, source.name, filling));
  return tensors_.emplace_back(view);
}

std::string ProgramWriter::subscript_parameter() {
  std::vector<std::string>& parameters = program_.subscript_parameters;
  if (parameters.empty() || random_.percent(30)) {
    parameters.push_back(fresh_name("step"));
    inputs_.push_back(parameters.back() + random_.pick({": i32", ": i64"}));
  }
  return random_.pick(parameters);
}

void ProgramWriter::add_result() {
  TensorInfo result{.name = fresh_name("y"), .type = any_type(), .shape = any_shape()};
  const bool is_inout = random_.percent(10);
  const bool is_updated = is_inout || random_.percent(20);
  if (is_inout) {
    inputs_.push_back("inout " + declaration(result));
    for (const Extent& extent : result.shape) {
      bound_sizes_.insert(extent.size);
    }
    result.spread = can_add_to(result.type) ? updated_spread : Spread();
  } else {
    if (!is_updated && !result.shape.empty() && random_.percent(4)) {
      --result.shape.back().offset;  // Negative when the size is 0.
    }
    outputs_.push_back(declaration(result));
    define(result, is_updated);
  }
  result.cost.clear();
  const TensorInfo& added = tensors_.emplace_back(result);
  if (is_updated) {
    add_updates(added);
  }
}

void ProgramWriter::define(TensorInfo& tensor, bool will_be_updated) {
  constexpr std::array letters = {"i", "j", "l", "m"};
  Scope outer =
      std::exchange(scope_, {.own_indices = tensor.shape.size(), .is_const = tensor.is_const});
  std::vector<std::string> names;
  for (const Extent& extent : tensor.shape) {
    names.emplace_back(letters.at(names.size()));
    scope_.indices.push_back({names.back(), extent});
  }
  note_nest({});
  const int depth = random_.between(1, 3);
  Term value = random_.choose<Term>({
      {will_be_updated ? 8 : 0, [&] { return literal(tensor.type); }},
      {reductions_left_ > 0 ? 3 : 0, [&] { return reduction(tensor.type, depth); }},
      {5, [&] { return term(tensor.type, depth); }},
  });
  tensor.spread = value.spread;
  if (will_be_updated) {
    value = fitted(tensor.type, value, can_add_to(tensor.type) ? Spread{1 << 10, 1} : Spread());
    tensor.spread = can_add_to(tensor.type) ? updated_spread : Spread();
  }
  tensor.cost = scope_.cost;
  tensor.is_total = tensor.kind == TensorKind::Function && scope_.is_total;
  statements_.push_back(subscripted(tensor.name, names) + " = " + value.text);
  scope_ = std::move(outer);
}

void ProgramWriter::add_updates(const TensorInfo& tensor) {
  Scope outer = std::exchange(scope_, {.is_const = tensor.is_const});
  for (int count = random_.pick({1, 1, 1, 2, 2, 3}); count > 0; --count) {
    const std::string statement = random_.percent(25) ? for_block(tensor) : update(tensor);
    statements_.push_back(statement);
  }
  scope_ = std::move(outer);
}

std::string ProgramWriter::update(const TensorInfo& tensor) {
  const size_t first_free = scope_.indices.size();
  const auto add_free_index = [&](const Extent& extent) {
    scope_.indices.push_back({.name = fresh_index(), .extent = extent, .is_bare = true});
  };
  for (const Extent& extent : tensor.shape) {
    if (random_.percent(65)) {
      add_free_index(extent);
    }
  }
  for (int count = random_.pick({0, 0, 1, 1, 2}); count > 0 && scope_.indices.size() < 3; --count) {
    add_free_index(any_extent());
  }
  scope_.own_indices = scope_.indices.size();
  note_nest({});

  std::vector<std::string> guards;
  const std::string target = subscripted(tensor.name, subscripts(tensor, guards));
  Term value = term(tensor.type, random_.between(0, 2));
  if (random_.percent(25)) {
    value = combined(tensor.type, "+", read(tensor, tensor.type), value);
  }
  if (random_.percent(25)) {
    ++scope_.conditions;
    guards.push_back(term(Scalar::Bool, 1).text);
    --scope_.conditions;
  }
  value = tamed(tensor.type, anchored(tensor.type, value, first_free));
  const char* kind = can_add_to(tensor.type) && random_.percent(55)
                         ? "+="
                         : random_.pick({":=", ":=", "max=", "min="});
  scope_.indices.resize(first_free);
  return fmt::format("{} {} {}{}", target, kind, value.text,
                     guards.empty() ? "" : " where " + join(guards, " and "));
}

std::string ProgramWriter::for_block(const TensorInfo& tensor) {
  const size_t outer_indices = scope_.indices.size();
  std::string binder = bind_index();
  if (Index& index = scope_.indices.back(); std::exchange(index.is_bare, false)) {
    binder += " in 0.." + to_string(index.extent);
  }
  // A second target lets the block's updates read one another.
  std::vector<const TensorInfo*> targets = {&tensor};
  if (!scope_.is_const && random_.percent(35)) {
    TensorInfo other{.name = fresh_name("t"), .type = tensor.type, .shape = any_shape()};
    statements_.push_back("let " + declaration(other));
    define(other, true);
    targets.push_back(&tensors_.emplace_back(other));
  }
  std::vector<std::string> body = {update(tensor)};
  for (size_t count = targets.size() - 1 + random_.below(2); count > 0; --count) {
    const TensorInfo& target = *targets[count % targets.size()];
    body.push_back(outer_indices == 0 && random_.percent(20) ? for_block(target) : update(target));
  }
  random_.shuffle(body);
  scope_.indices.resize(outer_indices);
  return fmt::format("for {} {{ {} }}", binder, join(body, "\n    "));
}

void ProgramWriter::note_nest(const Nest& inner) {
  Nest nest;
  for (const Index& index : scope_.indices) {
    nest.push_back(index.extent);
  }
  nest.insert(nest.end(), inner.begin(), inner.end());
  if (nest.size() > scope_.own_indices + scope_.cost.size()) {
    scope_.cost.assign(nest.begin() + static_cast<ptrdiff_t>(scope_.own_indices), nest.end());
  }
  program_.nests.push_back(nest);
}

}  // namespace weft::fuzz
