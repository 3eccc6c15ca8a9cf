// The order, the statements and the inputs.
#include "tests/fuzz/recurrence_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "tests/fuzz/program_writer.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {

using ir::Scalar;

std::string plus(const std::string& text, int offset) {
  return to_string(Extent{.size = text, .offset = offset});
}

RecurrenceWriter::RecurrenceWriter(Random& random)
    : random_(random),
      type_(random.pick({Scalar::I32, Scalar::I32, Scalar::I32, Scalar::F32, Scalar::F32,
                         Scalar::F32, Scalar::I64, Scalar::I16, Scalar::F64})),
      variety_(random.pick({0, 0, 0, 8, 8, 20})),
      cycles_left_(random.percent(4) ? 1 : 0),
      reductions_left_(random.between(0, 3)) {
  program_.sizes = {"N", "M", "K"};
  program_.sizes.resize(random.pick({1, 2, 2, 3, 3}));
  program_.is_valid = cycles_left_ == 0;
}

RandomProgram RecurrenceWriter::write() {
  for (int count = random_.percent(12) ? 2 : 1; count > 0; --count) {
    add_recurrence();
  }
  for (const std::string& size : program_.sizes) {
    if (!bound_sizes_.contains(size)) {
      inputs_.push_back(size + ": i64");
    }
  }
  program_.text = fmt::format("kernel fuzzed({}) -> ({}) {{\n  {}\n}}\n", join(inputs_),
                              join(outputs_), join(statements_, "\n  "));
  return program_;
}

std::string RecurrenceWriter::fresh(const std::string& prefix) {
  return prefix + std::to_string(names_++);
}

void RecurrenceWriter::draw_axes() {
  axes_.resize(random_.pick({1, 2, 2, 2, 2, 2, 3, 3}));
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    const Direction piecewise =
        axis > 0 && random_.percent(50) ? Direction::Alternating : Direction::Outward;
    const Direction plain = random_.percent(75) ? Direction::Forward : Direction::Backward;
    axes_[axis] = {random_.pick(program_.sizes), random_.percent(variety_ / 2) ? piecewise : plain};
  }
}

RecurrenceWriter::Member RecurrenceWriter::draw_member(bool may_be_function) {
  constexpr std::array usual_names = {"t", "i", "j"};
  constexpr std::array other_names = {"s", "j", "i"};
  Member member{.kind = may_be_function && random_.percent(55)
                            ? Kind::Function
                            : (random_.percent(35) ? Kind::Output : Kind::Let),
                .is_late = random_.percent(50)};
  member.name = fresh(member.kind == Kind::Function ? "g" : "h");
  const bool is_straight = std::ranges::all_of(
      axes_, [](const Axis& axis) { return axis.direction <= Direction::Backward; });
  const auto& names = random_.percent(10) ? other_names : usual_names;
  const size_t rank = random_.percent(85) ? axes_.size() : 1 + random_.below(axes_.size());
  for (size_t axis = 0; axis < rank; ++axis) {
    member.dimensions.push_back(
        {.index = names.at(axis),
         .extent = {.size = axes_[axis].size, .offset = random_.percent(15) ? 1 : 0},
         .shift = is_straight && random_.percent(12) ? random_.pick({1, 1, 2, -1}) : 0});
    member.layout.push_back(axis);
  }
  if (random_.percent(20)) {
    random_.shuffle(member.layout);
  }
  return member;
}

/// Each member reads the one before it, and the first reads the last, which is declared.
void RecurrenceWriter::add_recurrence() {
  draw_axes();
  const size_t count = random_.pick({1, 1, 1, 2, 2, 2, 3, 3, 4});
  std::vector<size_t> turns(count);
  std::iota(turns.begin(), turns.end(), 0);
  if (random_.percent(30)) {
    random_.shuffle(turns);
  }
  std::vector<Member> members;
  for (size_t i = 0; i < count; ++i) {
    members.push_back(draw_member(i + 1 < count));
    members.back().turn = turns[i];
    declare(members.back());
  }
  for (size_t i = 0; i < count; ++i) {
    std::vector<const Member*> sources = {&members[(i + count - 1) % count]};
    for (int more = random_.pick({0, 0, 1, 1, 2, 3}); more > 0; --more) {
      const size_t other = random_.below(count);
      if (other < i || members[other].kind != Kind::Function) {
        sources.push_back(&members[other]);
      }
    }
    define(members[i], sources);
  }
  const bool has_output = std::ranges::count(members, Kind::Output, &Member::kind) > 0;
  for (const Member& member : members) {
    if (member.kind != Kind::Function && random_.percent(variety_ / 2)) {
      add_update(member);
    }
    // A cycle is an error wherever it is, but the interpreter meets only those that are needed.
    const bool is_needed = needs_everything_ && member.kind == Kind::Let;
    if (is_needed || (!has_output && &member == &members.back()) || random_.percent(15)) {
      add_reader(member);
    }
    if (member.kind != Kind::Function) {
      finished_.push_back(member);
    }
  }
}

void RecurrenceWriter::declare(const Member& member) {
  std::vector<std::string> extents;
  for (const size_t axis : member.layout) {
    extents.push_back(to_string(member.dimensions[axis].extent));
  }
  const std::string declaration = member.name + ": " + subscripted(ir::to_string(type_), extents);
  if (member.kind == Kind::Output) {
    outputs_.push_back(declaration);
  } else if (member.kind == Kind::Let) {
    statements_.push_back("let " + declaration);
  }
}

void RecurrenceWriter::define(Member& member, const std::vector<const Member*>& sources) {
  note_nest(member.dimensions, {});
  const std::string start = random_.percent(45) ? base_case(member) : "";
  std::string value = outside_value(member);
  for (const Member* source : sources) {
    value = combined(read(member, *source), value);
  }
  statements_.push_back(own_element(member) + " = " + start + tamed(value));
}

/// The beginning of a definition, such as `if t == 0 then x[i] else `.
std::string RecurrenceWriter::base_case(Member& member) {
  std::vector<std::string> conditions;
  for (size_t axis = 0; axis < member.dimensions.size(); ++axis) {
    Dimension& dimension = member.dimensions[axis];
    if (axis > 0 && random_.percent(60)) {
      continue;
    }
    const int width = random_.pick({1, 1, 1, 2});
    const bool is_backward = axes_[axis].direction == Direction::Backward;
    const bool has_both_ends = axis > 0 && random_.percent(50);
    if (!is_backward || has_both_ends) {
      dimension.low_margin = width;
      conditions.push_back(dimension.index + (width == 1 ? " == 0" : " < 2"));
    }
    if (is_backward || has_both_ends) {
      dimension.high_margin = width;
      conditions.push_back(dimension.index + (width == 1 ? " == " : " >= ") +
                           plus(dimension.extent.size, dimension.extent.offset - width));
    }
  }
  return fmt::format("if {} then {} else ", join(conditions, " or "), tamed(outside_value(member)));
}

/// An output that takes, along each axis, every element, some of them, or their sum.
void RecurrenceWriter::add_reader(const Member& member) {
  Member reader{.name = fresh("y"), .kind = Kind::Output};
  std::vector<std::string> subscripts;
  std::vector<std::string> binders;
  for (size_t axis = 0; axis < member.dimensions.size(); ++axis) {
    const Dimension& dimension = member.dimensions[axis];
    const std::string last = plus(dimension.extent.size, dimension.extent.offset - 1);
    const auto kept = [&](const std::string& subscript) {
      reader.layout.push_back(reader.dimensions.size());
      reader.dimensions.push_back(dimension);
      return subscript;
    };
    const int partly = needs_everything_ ? 0 : 1;
    subscripts.push_back(random_.choose<std::string>({
        {10, [&] { return kept(dimension.index); }},
        {1, [&] { return kept(last + " - " + dimension.index); }},
        {partly, [&] { return kept(dimension.index + " // 2"); }},
        {partly * (axis == 0 ? 14 : 2),
         [&] { return axes_[axis].direction == Direction::Backward ? "0" : last; }},
        {2,
         [&] {
           binders.push_back(dimension.index + " in 0.." + to_string(dimension.extent));
           return dimension.index;
         }},
    }));
  }
  const std::string value = element(member, subscripts);
  declare(reader);
  statements_.push_back(
      own_element(reader) + " = " +
      (binders.empty() ? value : fmt::format("sum[{}]({})", join(binders), value)));
}

void RecurrenceWriter::add_update(const Member& member) {
  const char* kind = random_.pick({" += ", " max= "});
  statements_.push_back(own_element(member) + kind + input(member.dimensions));
}

/// An element of a new input.
std::string RecurrenceWriter::input(const std::vector<Dimension>& dimensions,
                                    const std::string& format) {
  const std::string name = fresh("x");
  std::vector<std::string> extents;
  std::vector<std::string> indices;
  for (const Dimension& dimension : dimensions) {
    extents.push_back(to_string(dimension.extent));
    indices.push_back(dimension.index);
    bound_sizes_.insert(dimension.extent.size);
  }
  inputs_.push_back(fmt::format("{}{}: {}{}", random_.percent(20) ? "const " : "", name,
                                subscripted(ir::to_string(type_), extents), format));
  return subscripted(name, indices);
}

/// An element of a new input of positions in `0..size`.
std::string RecurrenceWriter::positions(const Dimension& along, const std::string& size) {
  const std::string name = fresh(positions_prefix + size + "_");
  inputs_.push_back(fmt::format("{}: i32[{}]", name, to_string(along.extent)));
  bound_sizes_.insert(along.extent.size);
  return subscripted(name, {along.index});
}

/// Something that `reader` can use and that is no part of its recurrence.
std::string RecurrenceWriter::outside_value(const Member& reader) {
  std::vector<Dimension> some = reader.dimensions;
  if (some.size() > 1 && random_.percent(50)) {
    some.erase(some.begin() + static_cast<ptrdiff_t>(random_.below(some.size())));
  }
  const auto gathered = [&] {
    const std::string size = random_.pick(program_.sizes);
    return input({{positions(random_.pick(some), size), {size}}});
  };
  const auto temporary = [&] {
    Member feed{.name = fresh("feed"), .dimensions = some};
    feed.layout.resize(some.size());
    std::iota(feed.layout.begin(), feed.layout.end(), 0);
    const Dimension inner{"k", {random_.pick(program_.sizes)}};
    const std::string weight = input({some.back(), inner});
    some.back() = inner;
    note_nest(reader.dimensions, {inner});
    statements_.push_back(own_element(feed) + " = " +
                          tamed(fmt::format("sum[k]({} * {})", weight, input(some))));
    return own_element(feed);
  };
  const auto earlier_result = [&] {
    Member view = random_.pick(finished_);
    view.name = view_of(view, "1");
    std::vector<std::string> subscripts(view.dimensions.size());
    std::ranges::generate(subscripts, [&] { return random_.pick(some).index; });
    return element(view, subscripts);
  };
  return random_.choose<std::string>({
      {60, [&] { return input(some); }},
      {8,
       [&] { return fmt::format("{}({} % 5)", ir::to_string(type_), random_.pick(some).index); }},
      {8, temporary},
      {variety_, gathered},
      {finished_.empty() ? 0 : 80, earlier_result},
  });
}

/// Keeps floats exact: a factor is tamed first.
std::string RecurrenceWriter::combined(const std::string& a, const std::string& b) {
  const char* form = random_.pick({"({0} + {1})", "({0} + {1})", "({0} + {1})", "({0} - {1})",
                                   "(3 * {0} + {1})", "({2} * {3} + 1)", "(max({0}, {1}) - 1)",
                                   "(min({0}, {1}) + 1)", "(if {1} > 0 then {0} else 2)"});
  return fmt::format(fmt::runtime(form), a, b, tamed(a), tamed(b));
}

/// Integers wrap in any order. A float is brought back to a small whole number at each step.
std::string RecurrenceWriter::tamed(const std::string& value) const {
  return type_.is_float() ? fmt::format("(floor({}) % 8 - 3)", value) : value;
}

void RecurrenceWriter::note_nest(const std::vector<Dimension>& own,
                                 const std::vector<Dimension>& reduced) {
  Nest& nest = program_.nests.emplace_back();
  for (const auto* dimensions : {&own, &reduced}) {
    for (const Dimension& dimension : *dimensions) {
      nest.push_back(dimension.extent);
    }
  }
  nest.push_back({.scale = 0, .offset = 4});  // A recurrence has more reads than most statements.
}

std::string RecurrenceWriter::element(const Member& member,
                                      const std::vector<std::string>& subscripts) {
  std::vector<std::string> laid_out;
  for (const size_t axis : member.layout) {
    laid_out.push_back(subscripts[axis]);
  }
  return subscripted(member.name, laid_out);
}

std::string RecurrenceWriter::own_element(const Member& member) {
  std::vector<std::string> indices;
  for (const Dimension& dimension : member.dimensions) {
    indices.push_back(dimension.index);
  }
  return element(member, indices);
}

}  // namespace weft::fuzz
