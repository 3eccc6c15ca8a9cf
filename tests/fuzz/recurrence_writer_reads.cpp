// Reads of one member by another. One axis carries a read: on the axes before it the source is at
// the reader's position, on that axis it is earlier, and on those after it anywhere.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "tests/fuzz/program_writer.h"
#include "tests/fuzz/recurrence_writer.h"
#include "tests/fuzz/text.h"

namespace weft::fuzz {

/// Whether `first` comes before `second` where they are at the same position on all common axes.
bool RecurrenceWriter::precedes(const Member& first, const Member& second) {
  if (first.dimensions.size() != second.dimensions.size()) {
    return first.dimensions.size() < second.dimensions.size() ? !first.is_late : second.is_late;
  }
  return first.turn < second.turn;
}

std::string RecurrenceWriter::read(const Member& reader, const Member& source) {
  const size_t common = std::min(reader.dimensions.size(), source.dimensions.size());
  if (cycles_left_ > 0 && random_.percent(50)) {
    --cycles_left_;
    needs_everything_ = true;
    const size_t level = random_.below(common + 1);
    return read_along(reader, source, level, random_.pick({-1, 1}));
  }
  if (precedes(source, reader) && random_.percent(70)) {
    return read_along(reader, source, common, 0);
  }
  const size_t level = random_.percent(50) ? 0 : random_.below(common);
  const Direction direction = axes_[level].direction;
  if (direction == Direction::Forward || direction == Direction::Backward) {
    return read_along(reader, source, level, direction == Direction::Forward ? -1 : 1);
  }
  const std::string below = read_along(reader, source, level, -1);
  const std::string above = read_along(reader, source, level, 1);
  if (direction == Direction::Alternating) {
    return fmt::format("(if {} % 2 == 0 then {} else {})", reader.dimensions[level - 1].index,
                       below, above);
  }
  // Each half reads only its own side and the middle.
  return fmt::format("(if {0} > {1} // 2 then {2} else if {0} < {1} // 2 then {3} else 1)",
                     reader.dimensions[level].index, axes_[level].size, below, above);
}

/// `step` says on which side of the reader, along the axis `level`, the earlier elements are.
std::string RecurrenceWriter::read_along(const Member& reader, const Member& source, size_t level,
                                         int step) {
  Read read{reader, source};
  for (size_t axis = 0; axis < source.dimensions.size(); ++axis) {
    if (axis < level) {
      add_offset(read, axis, 0, read.order_guards);
    } else if (axis == level && axis < reader.dimensions.size()) {
      add_earlier(read, axis, step);
    } else {
      add_anywhere(read, axis);
    }
  }
  Member accessed = source;
  std::vector<std::string> guards = read.order_guards;
  if (source.kind != Kind::Function && !read.range_guards.empty() && random_.percent(30)) {
    accessed.name = view_of(source, random_.pick({"0", "2", "edge", "wrap", "reflect"}));
  } else {
    guards.insert(guards.end(), read.range_guards.begin(), read.range_guards.end());
  }
  // A view with a value takes the place of guards that only keep a subscript in range.
  const auto is_of_range = [](const std::string& guard) { return guard.front() != '('; };
  if (source.kind != Kind::Function && accessed.name == source.name && !guards.empty() &&
      random_.percent(20)) {
    accessed.name = view_of(source, random_.pick({"0", "1"}));
    std::erase_if(guards, is_of_range);
  }
  std::string value = reduction(read, element(accessed, read.subscripts));
  if (guards.empty()) {
    return value;
  }
  const std::string base = random_.percent(70) ? random_.pick({"0", "1"}) : outside_value(reader);
  return fmt::format("(if {} then {} else {})", join(guards, " and "), value, base);
}

/// The subscript `distance` further along the axis, with the guards that keep it in range.
void RecurrenceWriter::add_offset(Read& read, size_t axis, int distance,
                                  std::vector<std::string>& guards) {
  const Dimension& own = read.reader.dimensions[axis];
  const Dimension& other = read.source.dimensions[axis];
  const int offset = other.shift - own.shift + distance;
  read.subscripts.push_back(plus(own.index, offset));
  if (own.low_margin + offset < 0) {
    guards.push_back(offset == -1 ? own.index + " != 0"
                                  : fmt::format("{} >= {}", own.index, -offset));
  }
  if (own.extent.offset - own.high_margin + offset > other.extent.offset) {
    guards.push_back(read.subscripts.back() + " < " + to_string(other.extent));
  }
}

/// A guard in brackets is one that the order depends on.
void RecurrenceWriter::add_earlier(Read& read, size_t axis, int step) {
  const Dimension& own = read.reader.dimensions[axis];
  const Dimension& other = read.source.dimensions[axis];
  const int offset = other.shift - own.shift;
  const std::string here = plus(own.index, offset);
  const std::string extent = to_string(other.extent);
  const auto computed = [&](const std::string& subscript) {
    read.subscripts.push_back(subscript);
    read.order_guards.push_back(fmt::format("({} {} {})", subscript, step < 0 ? '<' : '>', here));
    read.order_guards.push_back(fmt::format("{0} >= 0 and {0} < {1}", subscript, extent));
  };
  const auto triangle = [&] {
    const bool is_inside = own.extent.offset + offset <= other.extent.offset + 1;
    const std::string end = is_inside ? here : fmt::format("min({}, {})", here, extent);
    const std::string next = plus(own.index, offset + 1);
    const bool is_band = random_.percent(30);
    const std::string first = is_band ? fmt::format("max({} - 3, 0)", here) : "0";
    const std::string last = is_band ? fmt::format("min({} + 4, {})", here, extent) : extent;
    add_reduced(read, axis,
                step < 0 ? first + ".." + end
                         : (offset < -1 ? "max(" + next + ", 0)" : next) + ".." + last);
  };
  // From the middle outwards, a long step could land on the other side.
  const int far = axes_[axis].direction == Direction::Outward ? 0 : 1;
  random_.choose<void>({
      {70, [&] { add_offset(read, axis, step, read.order_guards); }},
      {15 * far, [&] { add_offset(read, axis, step * random_.between(2, 3), read.order_guards); }},
      {reductions_left_ > 0 ? 14 * far : 0, triangle},
      {variety_ * far / 2,
       [&] { computed(step < 0 ? own.index + " // 2" : "2 * " + own.index + " + 1"); }},
      {variety_ * far, [&] { computed(positions(own, other.extent.size)); }},
      {variety_ * far / 2,
       [&] {
         read.subscripts.push_back(fmt::format("{} {} {}", here, step < 0 ? '-' : '+', lag()));
         read.order_guards.push_back(
             fmt::format("{0} >= 0 and {0} < {1}", read.subscripts.back(), extent));
       }},
  });
}

void RecurrenceWriter::add_anywhere(Read& read, size_t axis) {
  const Dimension& other = read.source.dimensions[axis];
  const std::string extent = to_string(other.extent);
  const std::string last = plus(other.extent.size, other.extent.offset - 1);
  const bool is_shared = axis < read.reader.dimensions.size();
  const Dimension& own = is_shared ? read.reader.dimensions[axis] : read.reader.dimensions.back();
  const auto guarded = [&](const std::string& subscript) {
    read.subscripts.push_back(subscript);
    read.range_guards.push_back(fmt::format("{0} >= 0 and {0} < {1}", subscript, extent));
  };
  // These are in range unless the source is empty, or the data are wrong.
  const auto unguarded = [&](const std::string& subscript) {
    read.subscripts.push_back(subscript);
  };
  const auto state = [&] {
    std::vector<std::string> subscripts = read.subscripts;
    subscripts.resize(read.source.dimensions.size(), "0");
    return "i64(" + element(read.source, subscripts) + ")";
  };
  const int shared = is_shared ? 1 : 0;
  const int by_value =
      read.binders.empty() && read.order_guards.empty() && read.range_guards.empty() ? 1 : 0;
  random_.choose<void>({
      {45 * shared, [&] { add_offset(read, axis, 0, read.range_guards); }},
      {35 * shared,
       [&] { add_offset(read, axis, random_.pick({-1, -1, 1, 1, -2, 2}), read.range_guards); }},
      {reductions_left_ > 0 ? 30 : 0, [&] { add_reduced(read, axis, "0.." + extent); }},
      {3, [&] { guarded(last + " - " + own.index); }},
      {3, [&] { guarded(random_.pick(read.reader.dimensions).index); }},
      {3, [&] { unguarded(random_.percent(50) ? "0" : last); }},
      {2, [&] { unguarded(fmt::format("min({} + 1, {})", own.index, last)); }},
      {2, [&] { unguarded(fmt::format("({} + 1) % ({})", own.index, extent)); }},
      {variety_, [&] { unguarded(positions(own, other.extent.size)); }},
      {variety_ * by_value,
       [&] { unguarded(state() + (random_.percent(70) ? " % (" + extent + ")" : " & 1")); }},
  });
}

void RecurrenceWriter::add_reduced(Read& read, size_t axis, const std::string& range) {
  --reductions_left_;
  const std::string index = "k" + std::to_string(axis);
  read.subscripts.push_back(index);
  read.binders.push_back(index + " in " + range);
  read.reduced.push_back({index, read.source.dimensions[axis].extent});
}

/// `element` alone, or reduced over the binders of `read`, often with dense or sparse weights.
std::string RecurrenceWriter::reduction(const Read& read, const std::string& element) {
  if (read.binders.empty()) {
    return element;
  }
  note_nest(read.reader.dimensions, read.reduced);
  const std::string reducer = random_.pick({"sum", "sum", "sum", "max", "min"});
  std::string body = element;
  if (random_.percent(70)) {
    std::vector<Dimension> dimensions = {read.reader.dimensions.back(), read.reduced.back()};
    random_.shuffle(dimensions);
    std::string format;
    if (random_.percent(30)) {
      format = random_.pick({" as csr", " as csr", " as csc", " as coo", " as dcsr"});
      format += reducer == "min" && type_.is_float() ? " fill inf" : "";
    }
    body += (reducer == "sum" ? " * " : " + ") + input(dimensions, format);
  }
  std::string value = fmt::format("{}[{}]({})", reducer, join(read.binders), body);
  return reducer == "sum" || !type_.is_float() ? value : "clamp(" + value + ", -9, 9)";
}

std::string RecurrenceWriter::view_of(const Member& source, const std::string& padding) {
  std::string name = fresh("padded");
  statements_.push_back(fmt::format("let {} = pad({}, {})", name, source.name, padding));
  return name;
}

/// A distance that is a parameter. It may be 0 or negative, and so make a cycle.
std::string RecurrenceWriter::lag() {
  if (program_.subscript_parameters.empty()) {
    program_.subscript_parameters.push_back(fresh("lag"));
    inputs_.push_back(program_.subscript_parameters.back() + ": i64");
  }
  needs_everything_ = true;
  return program_.subscript_parameters.back();
}

}  // namespace weft::fuzz
