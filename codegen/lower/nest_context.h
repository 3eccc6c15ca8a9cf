// What the parts that build one stage's loop nest share.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include <variant>
#include "codegen/lower/loop_headers.h"
#include "codegen/lower/lowered_kernel.h"
#include "codegen/lower/storage.h"
#include "codegen/sparse/assembly.h"
#include "codegen/sparse/device_list.h"
#include "schedule/loop_space.h"

namespace weft::codegen {

/// What takes the entries of a sparse definition, on a CPU or on a GPU.
using EntrySink = std::variant<Assembly, DeviceList>;

/// The lowering of a whole pipeline, as one stage sees it.
class Surroundings {
 public:
  Surroundings() = default;
  Surroundings(const Surroundings&) = delete;
  Surroundings& operator=(const Surroundings&) = delete;
  virtual ~Surroundings() = default;

  virtual const schedule::Pipeline& pipeline() const = 0;
  virtual Memory& memory() = 0;
  virtual ir::Facts& facts() = 0;

  /// The `weft_rt_arena` of a run.
  virtual ir::Expr arena() = 0;
  /// Where the entries go of a sparse definition that is being lowered.
  virtual const EntrySink& sink_of(const schedule::Stage& stage) const = 0;
  virtual int next_workspace() = 0;

  /// The loops of a stage that is being lowered around this point.
  virtual const LoopSpace& loops_of(const schedule::Stage& stage) const = 0;

  /// The stages placed at `site`, and then what `rest` makes.
  virtual ir::Block at_site(const schedule::Site& site, const LoopSpace& space,
                            const std::function<ir::Block()>& rest) = 0;

  /// If the buffer that `make` allocates and fills depends on `const` inputs alone, has the prepare
  /// step do that, and gives the buffer. `make` is given the facts that hold there.
  virtual ir::Symbol try_to_prepare(const std::function<ir::Block(ir::Facts&)>& make) = 0;
};

struct NestContext {
  const schedule::Stage& stage;
  const LoopSpace& space;
  Surroundings& surroundings;

  /// A nest of some of the loops inside loop `site`, with symbols of its own.
  ir::Block partial_nest(const Header& header, ir::Facts& facts,
                         const std::function<ir::Block()>& body) const;

  /// The most iterations that loop `level` has within one iteration of loop `site`. Throws an
  /// `ir::Error` at `cause` if only data that is read further in could tell.
  ir::Expr extent_inside(int site, size_t level, const ir::Location& cause, ir::Facts& facts) const;
};

/// A buffer with one element for each iteration of some loops.
struct LoopBuffer {
  ir::Block declarations;  // Names for its extents.
  std::vector<ir::Expr> extents;
  ir::Expr offset;
};

LoopBuffer loop_buffer(const NestContext& context, int site, const std::vector<size_t>& levels,
                       const ir::Location& cause, ir::Facts& facts);

}  // namespace weft::codegen
