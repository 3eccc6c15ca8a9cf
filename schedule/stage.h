// A program as a list of stages, each with its loops and its place: what a schedule acts on, and
// what lowering reads.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/index/interval.h"
#include "ir/loop.h"
#include "ir/program.h"
#include "ir/syntax.h"

namespace weft::schedule {

struct Stage;

/// What a split does when its factor does not divide the extent.
enum class Tail : uint8_t {
  Guard,    // The last tile is shorter.
  Shift,    // The last tile moves back, and overlaps the one before it.
  RoundUp,  // The last tile is whole; its extra iterations repeat the last point.
};

// Relations derive new loop variables from old ones. Every variable counts from 0.

/// A split that counts stored entries has one part that runs over all the coordinates. The other,
/// named here, has a single iteration until sparse iteration is lowered.
enum class ByPosition : uint8_t { No, Inner, Outer };

struct Split {
  ir::Symbol parent;
  ir::Symbol outer;
  ir::Symbol inner;
  int64_t factor = 1;
  Tail tail = Tail::Guard;
  ByPosition by_position = ByPosition::No;
};

struct Fuse {
  ir::Symbol outer;
  ir::Symbol inner;
  ir::Symbol fused;
};

struct Reverse {
  ir::Symbol parent;
  ir::Symbol reversed;
};

/// `skewed` is `parent + factor * along`. `along` stays a loop.
struct Skew {
  ir::Symbol parent;
  ir::Symbol along;
  ir::Symbol skewed;
  int64_t factor = 1;
};

using Relation = std::variant<Split, Fuse, Reverse, Skew>;

struct Loop {
  ir::Symbol variable;
  bool reduces = false;  // Its iterations may write the same element.
  ir::LoopKind kind = ir::LoopKind::Serial;
  ir::Location location;        // Of the last directive that changed it.
  bool is_by_position = false;  // The part of such a split that has one iteration.
  ir::MergeMethod merge = ir::MergeMethod::Automatic;
  ir::GpuUnit unit = ir::GpuUnit::None;  // Of a parallel loop.
  int64_t rows_per_bundle = 0;           // The same.
};

/// Inside loop `level` of `stage`, or just before its loops if that is -1. With no stage: root.
struct Site {
  Stage* stage = nullptr;
  int level = -1;

  bool operator==(const Site&) const = default;
};

/// A loop that a directive names. It is looked up once the stage's loops are final.
struct LoopReference {
  syntax::Expr stage;  // Null for the directive's own stage.
  syntax::Name loop;   // Empty for no loop: root, or the whole stage.
  Site site;
};

/// The reduction whose loops are among a definition's own.
struct OwnReduction {
  ir::Reducer reducer = ir::Reducer::Sum;
  std::vector<ir::Binder> binders;
  ir::Expr body;
  ir::Expr where;      // Points at which this is false add nothing.
  ir::Symbol result;   // Stands for the reduction in the definition's value.
  ir::Symbol touched;  // Set if the definition stores only the entries that get a term.
  /// Of an online softmax, whose `body` is a block's maximum: the block's sums, weighted relative
  /// to that. Each name stands for the whole sum, relative to the maximum of all.
  std::vector<ir::Let> rescaled;
};

struct Pack {
  ir::Symbol tensor;
  LoopReference at;
};

/// Either `element`, or each read of `tensor` as it will be `distance` iterations later.
struct PrefetchRequest {
  ir::Expr element;
  ir::Symbol tensor;
  int64_t distance = 0;
  LoopReference at;
};

struct Fold {
  size_t dimension = 0;
  int64_t extent = 0;  // 0: as small as the window allows.
  ir::Location location;
};

/// The stage leaves out work that the conditions around its reads make needless.
struct Skip {
  std::optional<size_t>
      dimension;    // Its loops take only the needed values; with none, all or nothing.
  ir::Expr needed;  // Over the stage's indices. No other element is ever used.
  ir::Location location;
};

/// A box: one interval for each dimension of a tensor.
using Box = std::vector<ir::Interval>;

/// An index of a member is `sign` times index `dimension` of its leader, plus `offset`.
struct Link {
  size_t dimension = 0;
  int sign = 1;
  ir::Expr offset;
};

/// Loop `level` of a leader ends once its index `dimension` is `lag` past all of the `counts`.
struct Stop {
  int level = 0;
  size_t dimension = 0;
  int64_t lag = 0;
  std::vector<ir::Symbol> counts;
};

/// How a stage takes part in a recurrence. It is stored at root. Unless it is computed there too,
/// it runs inside the loops of another member, its leader, and follows their indices.
struct Membership {
  Box span;                                // Its domain, and what the members inside it need.
  std::vector<std::optional<Link>> links;  // For each dimension, if it has a leader.
  bool runs_last = false;                  // After the rest of the leader's iteration.
  std::vector<int64_t> folds;              // For each dimension, a proven modulus or 0.
  bool is_ordered_at_run_time = false;     // No nest of loops is known to be valid.
  /// If there are any, the dimensions that pick a node of a graph in the data. The member then runs
  /// once for each wave of nodes that do not need each other.
  std::vector<size_t> node_dimensions;
  std::vector<Stop> stops;
};

enum class StageKind : uint8_t {
  Definition,  // tensor[indices] = value
  Update,      // tensor[subscripts] combine= value where where
  Block,       // One index of a `for` block. Its members are the stages placed inside it.
  Check,       // Fails unless value is 0.
};

struct Stage {
  StageKind kind = StageKind::Definition;
  std::string name;  // As a schedule spells it; empty if the compiler made the stage up.
  ir::Location location;

  // What it computes.
  ir::Symbol tensor;
  std::vector<ir::Binder> indices;  // A definition's have no ranges: its readers decide them.
  std::vector<ir::Expr> subscripts;
  std::optional<ir::Op> combine;
  ir::Expr value;
  ir::Expr where;               // A definition is computed only where this holds.
  ir::Expr keeps;               // Which of its computed entries a sparse definition stores.
  bool is_mostly_fill = false;  // It is one constant wherever its operands are absent.
  bool is_conversion = false;   // A copy of a whole sparse tensor in another format.
  std::optional<OwnReduction> reduction;
  Stage* block = nullptr;    // The innermost block that it cannot leave.
  bool is_gathered = false;  // Some reader inlines it, for want of bounds on its subscripts.

  // Its part in a recurrence.
  int recurrence = 0;                // Stages that depend on each other share a number, from 1.
  std::optional<Membership> member;  // Not for a temporary that is computed where it is read.

  // Its loops.
  std::vector<Loop> loops;  // Outermost first.
  std::vector<Relation> relations;
  std::vector<ir::Symbol> written_order;  // The reducing loops, in the program's order.
  ir::Location first_disorder;            // Of the first directive that departed from it.
  bool is_disordered = false;

  // Its place. The sites are filled in from the references when the schedule is complete.
  std::optional<LoopReference> compute_at;
  std::optional<LoopReference> store_at;
  std::optional<LoopReference> compute_with;
  Site compute_site;
  Site store_site;

  // Its storage and the way it touches memory.
  std::vector<size_t> layout;  // Dimensions, outermost first. Empty: row-major.
  std::vector<Fold> folds;
  std::vector<Pack> packs;
  std::vector<PrefetchRequest> prefetches;
  std::optional<LoopReference> accumulate;
  std::optional<Skip> skip;

  // Each holds the position of the directive that asked for it.
  std::optional<ir::Location> inlined;
  std::optional<ir::Location> atomic;
  std::optional<ir::Location> strict;
  std::optional<ir::Location> streamed;
  std::optional<ir::Location> prepared;

  // On a GPU.
  ir::MemoryKind memory = ir::MemoryKind::Automatic;
  std::optional<ir::Location> stored_in;
  std::optional<ir::Location> double_buffered;
  std::optional<ir::Location> persistent;  // It shares a kernel with its neighbours that say so.
  std::optional<ir::Location> tensorized;  // Its five innermost loops are one `mma`.
  int gpu_lanes = 1;  // The threads that each iteration of its thread loops takes.
};

struct Pipeline {
  Pipeline() = default;
  Pipeline(Pipeline&&) = default;  // Stages point at each other, so there is no copy.
  Pipeline& operator=(Pipeline&&) = default;

  ir::Program program;      // For its tensors, to which rewrites add; it has no statements.
  std::list<Stage> stages;  // Each comes after what it reads, and after what is placed inside it.
  /// No needed element of a tensor lies outside its domain: its shape, or for a function what its
  /// reads imply, with any side possibly missing.
  std::map<ir::Symbol, Box> domains;
};

/// Calls `visit` on each non-empty expression of a stage.
void for_each_expr(Stage& stage, const std::function<void(ir::Expr&)>& visit);
void for_each_expr(const Stage& stage, const std::function<void(const ir::Expr&)>& visit);

/// The stage's indices and then those of its own reduction.
std::vector<ir::Binder> all_indices(const Stage& stage);

/// The indices that a loop variable was made from.
std::vector<ir::Symbol> origins_of(const Stage& stage, const ir::Symbol& variable);

/// A name for messages, in backquotes.
std::string describe(const Stage& stage);

Stage* find_stage(Pipeline& pipeline, const std::string& name);
const Stage* find_definition(const Pipeline& pipeline, const ir::Symbol& tensor);
std::list<Stage>::iterator position_of(Pipeline& pipeline, const Stage& stage);

/// Whether only the elements that are read have to be computed: true of the definition of a
/// temporary that is never updated.
bool is_on_demand(const Pipeline& pipeline, const Stage& stage);

/// Whether `stage` runs at `site` or further inside it. The site's own stage does.
bool runs_inside(const Stage& stage, const Site& site);

/// Adds a function with new indices that have the names of `indices`, which `value` uses.
Stage& add_function(Pipeline& pipeline, std::list<Stage>::iterator before, const std::string& name,
                    const std::vector<ir::Symbol>& indices, const ir::Expr& value);

/// Directives know loops by name, so an index that shadows an outer one gets a trailing `_`.
void rename_shadowing_indices(Stage& stage);

/// The loops of a stage that no directive has touched yet.
void reset_loops(Stage& stage);

}  // namespace weft::schedule
