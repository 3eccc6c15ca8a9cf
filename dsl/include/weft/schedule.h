// Schedules. Each method only records a directive: whether that is legal is decided when a kernel
// is compiled with it. docs/schedules.md says what each does, when it is legal and what it costs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weft/expr.h>
#include <weft/format.h>

// NOLINTBEGIN(google-explicit-constructor): the conversions capture the caller's place.
namespace weft {

namespace detail {
struct ScheduleData;
}

/// A tensor, loop or size, given as its object or by its name.
struct Name {
  Name(const Symbol& symbol, detail::Where where = detail::Where::current())
      : text(symbol.name()), where(where) {}
  Name(std::string text, detail::Where where = detail::Where::current())
      : text(std::move(text)), where(where) {}
  Name(const char* text, detail::Where where = detail::Where::current())
      : text(text), where(where) {}

  std::string text;
  detail::Where where;
};

/// What a split does with the iterations that do not fill a whole inner loop.
enum class Tail : uint8_t { Guard, Shift, RoundUp };

/// How a loop walks several sparse levels together.
enum class Merge : uint8_t { Fingers, Gallop, Lookup };

/// Where a GPU keeps a temporary.
enum class Memory : uint8_t { Global, Shared, Registers };

/// What is likely of a sparse input. Each list is empty, or has a number for each dimension.
struct Statistics {
  int64_t entries = 0;
  std::vector<int64_t> slices = {};   // The rows, columns and so on that have an entry.
  std::vector<int64_t> degrees = {};  // The entries of the fullest.
  std::vector<double> skews = {};     // The mean square of their entries, over the squared mean.
  std::vector<int64_t> fibers = {};   // The points that are left without that dimension.
  std::vector<std::pair<int64_t, int64_t>> blocks = {};  // Of a matrix: a side, and how many.
};

/// One stage of a schedule: `s[y]`, `s[y].reduction(0)`. It records into the schedule it came from.
class Stage {
 public:
  using Where = detail::Where;

  /// The stages inside this one, counted from 0 in reading order.
  [[nodiscard]] Stage reduction(int n, Where where = Where::current()) const;
  [[nodiscard]] Stage update(int n, Where where = Where::current()) const;

  // Loops.
  Stage split(const Name& loop, const Name& outer, const Name& inner, int64_t n,
              std::optional<Tail> tail = {}) const;
  /// Two splits, ordered `io, jo, ii, ji`.
  Stage tile(const Name& i, const Name& j, const Name& io, const Name& jo, const Name& ii,
             const Name& ji, int64_t ni, int64_t nj, std::optional<Tail> tail = {}) const;
  Stage fuse(const Name& outer, const Name& inner, const Name& fused) const;
  /// Outermost first.
  template <class... Rest>
  Stage reorder(const Name& first, const Rest&... rest) const {
    return record_names("reorder", {first, Name(rest, first.where)...});
  }
  Stage vectorize(const Name& loop) const;
  Stage vectorize(const Name& loop, int64_t n, std::optional<Tail> tail = {}) const;
  Stage unroll(const Name& loop) const;
  Stage unroll(const Name& loop, int64_t n, std::optional<Tail> tail = {}) const;
  Stage parallel(const Name& loop) const;
  Stage reverse(const Name& loop) const;
  /// `inner` runs over `inner + factor * outer`, and keeps its name.
  Stage skew(const Name& outer, const Name& inner, int64_t factor) const;
  /// A new loop `front`, over `outer + inner`, takes the place of `outer`.
  Stage wavefront(const Name& outer, const Name& inner, const Name& front) const;

  // Placement. Another stage is a tensor, or a part of one such as `s[y].reduction(0)`.
  Stage compute_root(Where where = Where::current()) const;
  Stage compute_inline(Where where = Where::current()) const;
  Stage compute_at(const Name& stage, const Name& loop) const;
  Stage compute_at(const Stage& stage, const Name& loop) const;
  Stage compute_with(const Name& stage, const Name& loop) const;
  Stage compute_with(const Stage& stage, const Name& loop) const;
  /// Leaves out the work that conditions make needless: all of it or none, or by values of `index`.
  Stage skip(Where where = Where::current()) const;
  Stage skip(const Name& index) const;
  /// Moves the stage to the prepare step.
  Stage prepare(Where where = Where::current()) const;

  // Storage.
  Stage store_root(Where where = Where::current()) const;
  Stage store_at(const Name& stage, const Name& loop) const;
  Stage store_at(const Stage& stage, const Name& loop) const;
  Stage fold(const Name& index) const;
  Stage fold(const Name& index, int64_t n) const;
  template <class... Rest>
  Stage layout(const Name& first, const Rest&... rest) const {
    return record_names("layout", {first, Name(rest, first.where)...});
  }
  Stage pack(const Name& tensor) const;
  Stage pack(const Name& tensor, const Name& loop) const;
  /// Makes a copy of `tensor` for this stage to read, which is then `s[new_stage]`.
  Stage cache(const Name& tensor, const Name& new_stage) const;
  Stage prefetch(const Name& tensor, const Name& loop, int64_t distance) const;
  /// As in `prefetch(x(n + 1, d), d)`.
  Stage prefetch(const Operand& element, const Name& loop) const;
  Stage stream(Where where = Where::current()) const;

  // Rewrites, which come before all other directives.
  /// Puts the definition of `temporary` in place of this stage's reads of it.
  Stage substitute(const Name& temporary) const;
  Stage flatten(Where where = Where::current()) const;
  /// Makes the stages `s[new_stages + "_0"]` and so on.
  Stage expand(const Name& new_stages) const;
  /// Reduces over these indices first, in `s[new_stage]`.
  template <class... Rest>
  Stage factor(const Name& new_stage, const Name& index, const Rest&... rest) const {
    return record_names("factor", {new_stage, index, Name(rest, index.where)...});
  }

  /// Sums narrow products several at a time along `index`, with the factors held as those types.
  /// Makes the stages `s[new_stages + "_left"]` and so on.
  Stage dot(const Name& index, const Name& new_stages, Type left, Type right) const;
  /// Sums 64-bit products by their 32-bit halves. Makes stages as `dot` does.
  Stage halve(const Name& new_stages) const;

  // Reductions and updates.
  Stage accumulate(Where where = Where::current()) const;
  Stage accumulate(const Name& loop) const;
  /// Makes a stage, which is then `s[new_stage]`.
  Stage rfactor(const Name& loop, const Name& new_stage) const;
  /// Takes the keys `n` at a time. Makes the stages `s["block_max"]` and so on.
  Stage online_softmax(const Name& block, int64_t n) const;
  Stage atomic(Where where = Where::current()) const;
  Stage strict(Where where = Where::current()) const;

  // Sparse tensors.
  /// Stores a temporary in `format`, which has no fill.
  Stage format(const Format& format, Where where = Where::current()) const;
  /// Splits a loop into runs of `n` stored entries.
  Stage split_pos(const Name& loop, const Name& outer, const Name& inner, int64_t n) const;
  /// Like `parallel`, and takes `n` rows of a `const` matrix at once, one in each lane.
  Stage bundle(const Name& loop, int64_t n) const;
  Stage merge(const Name& loop, Merge method) const;
  /// Reads a sparse input from a copy in `format`, which has no fill.
  Stage convert(const Name& input, const Format& format) const;
  /// Makes the stage `s[new_stage]`, which takes over the reduction whenever less than one in `n`
  /// of the elements of `operand` is active.
  Stage if_sparse(const Name& operand, const Name& new_stage, int64_t n) const;

  // GPUs.
  template <class... Rest>
  Stage gpu_blocks(const Name& first, const Rest&... rest) const {
    return record_names("gpu_blocks", {first, Name(rest, first.where)...});
  }
  Stage gpu_threads(const Name& loop) const;
  Stage gpu_threads(const Name& loop, int64_t n) const;
  Stage gpu_lanes(const Name& loop) const;
  Stage gpu_lanes(const Name& loop, int64_t n) const;
  Stage store_in(Memory memory, Where where = Where::current()) const;
  Stage double_buffer(Where where = Where::current()) const;
  Stage persistent(Where where = Where::current()) const;
  Stage tensorize(const Name& rows, const Name& columns, const Name& depth) const;

  // The automatic scheduler.
  /// A size, or the entries of a sparse input.
  Stage estimate(const Name& size, int64_t n) const;
  Stage estimate(const Name& tensor, const Statistics& statistics) const;
  /// The text's `auto()`.
  Stage automatic(Where where = Where::current()) const;

 private:
  friend class Schedule;
  Stage(std::shared_ptr<detail::ScheduleData> schedule, const Expr& path)
      : schedule_(std::move(schedule)), path_(path) {}

  Stage part(const char* kind, int n, Where where) const;
  Stage record(const char* directive, const std::vector<Expr>& arguments, Where where) const;
  Stage record_names(const char* directive, const std::vector<Name>& names) const;

  std::shared_ptr<detail::ScheduleData> schedule_;
  Expr path_;
};

/// The number of values that a sparse input stores, for the condition of `specialize`.
Expr entries(const Name& input);

/// The width of the target's vectors, for the same.
Expr vector_bits(detail::Where where = detail::Where::current());

/// A value: a copy goes its own way. Stages that it does not mention are scheduled automatically.
class Schedule {
 public:
  Schedule();
  Schedule(const Schedule& other);
  Schedule& operator=(const Schedule& other);
  explicit Schedule(const detail::ScheduleData& data);

  /// The schedule in a `.weft` file; `kernel` picks one if there are several.
  static Schedule load(const std::string& path, const std::string& kernel = {},
                       detail::Where where = detail::Where::current());

  Stage operator[](const Name& tensor);

  /// When `condition`, over sizes, scalars and `entries`, holds, `other` replaces this whole
  /// schedule. The first that holds wins.
  Schedule& specialize(const Operand& condition, const Schedule& other);

  const detail::ScheduleData& data() const { return *data_; }

 private:
  std::shared_ptr<detail::ScheduleData> data_;
};

}  // namespace weft
// NOLINTEND(google-explicit-constructor)
