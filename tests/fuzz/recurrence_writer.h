// Random kernels with recurrences.
//
// It first draws an order: axes that each have a direction, and a turn for each member at a point.
// A member then reads only what that order puts before it, so there is no cycle unless one is
// planted. The compiler is told none of this, and each member lays out the axes in its own way.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "ir/type.h"
#include "tests/fuzz/random_program.h"

namespace weft::fuzz {

class RecurrenceWriter {
 public:
  explicit RecurrenceWriter(Random& random);
  RandomProgram write();

 private:
  enum class Direction : uint8_t {
    Forward,
    Backward,
    Outward,      // From the middle to both ends.
    Alternating,  // Forward at the even positions of the axis before it.
  };

  struct Axis {
    std::string size;
    Direction direction = Direction::Forward;
  };

  /// How a member lies along an axis.
  struct Dimension {
    std::string index;
    Extent extent;
    int shift = 0;  // Its index at the axis's position 0.
    // A base case takes this many elements at each end.
    int low_margin = 0;
    int high_margin = 0;
  };

  enum class Kind : uint8_t { Output, Let, Function };

  struct Member {
    std::string name;
    Kind kind = Kind::Let;
    std::vector<Dimension> dimensions;  // For the first axes, and perhaps not all.
    std::vector<size_t> layout;         // The axis of each subscript.
    bool is_late = false;               // Whether it comes after the axes that it lacks.
    size_t turn = 0;
  };

  /// An access that is being written.
  struct Read {
    const Member& reader;
    const Member& source;
    std::vector<std::string> subscripts;  // By axis.
    std::vector<std::string> order_guards;
    std::vector<std::string> range_guards;  // A view of any mode can stand in for these.
    std::vector<std::string> binders;
    std::vector<Dimension> reduced;
  };

  // recurrence_writer.cpp: the order, the statements and the inputs.
  std::string fresh(const std::string& prefix);
  void draw_axes();
  Member draw_member(bool may_be_function);
  void add_recurrence();
  void declare(const Member& member);
  void define(Member& member, const std::vector<const Member*>& sources);
  std::string base_case(Member& member);
  void add_reader(const Member& member);
  void add_update(const Member& member);
  std::string input(const std::vector<Dimension>& dimensions, const std::string& format = "");
  std::string positions(const Dimension& along, const std::string& size);
  std::string outside_value(const Member& reader);
  std::string combined(const std::string& a, const std::string& b);
  std::string tamed(const std::string& value) const;
  void note_nest(const std::vector<Dimension>& own, const std::vector<Dimension>& reduced);
  static std::string element(const Member& member, const std::vector<std::string>& subscripts);
  static std::string own_element(const Member& member);

  // recurrence_writer_reads.cpp: reads of one member by another.
  static bool precedes(const Member& first, const Member& second);
  std::string read(const Member& reader, const Member& source);
  std::string read_along(const Member& reader, const Member& source, size_t level, int step);
  static void add_offset(Read& read, size_t axis, int distance, std::vector<std::string>& guards);
  void add_earlier(Read& read, size_t axis, int step);
  void add_anywhere(Read& read, size_t axis);
  void add_reduced(Read& read, size_t axis, const std::string& range);
  std::string reduction(const Read& read, const std::string& element);
  std::string view_of(const Member& source, const std::string& padding);
  std::string lag();

  Random& random_;
  RandomProgram program_;
  ir::Type type_;
  int variety_;  // The percent chance of the rarer features.
  int cycles_left_;
  bool needs_everything_ = false;
  int reductions_left_;
  int names_ = 0;
  std::vector<Axis> axes_;
  std::vector<Member> finished_;  // The declared members of earlier recurrences.
  std::set<std::string> bound_sizes_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::vector<std::string> statements_;
};

/// `text + offset`, written as a person would.
std::string plus(const std::string& text, int offset);

}  // namespace weft::fuzz
