#include "dsl/compile.h"

#include <chrono>
#include <ostream>
#include <stdexcept>
#include <utility>

#include "autosched/dense/default_schedule.h"
#include "autosched/gpu/gpu_schedule.h"
#include "autosched/query/integer_products.h"
#include "autosched/sparse/physical_plan.h"
#include "autosched/statistics/likely_data.h"
#include "codegen/cuda/lower_to_cuda.h"
#include "codegen/entry/entry.h"
#include "codegen/lower/lower.h"
#include "codegen/passes/carried_values.h"
#include "codegen/passes/edge_sizes.h"
#include "codegen/passes/estimate_work.h"
#include "codegen/passes/join_loops.h"
#include "codegen/passes/keep_teams.h"
#include "codegen/passes/known_entries.h"
#include "codegen/passes/matrix_products.h"
#include "codegen/passes/partition.h"
#include "codegen/passes/peel_edges.h"
#include "codegen/passes/prepared_scratch.h"
#include "codegen/passes/transposes.h"
#include "codegen/passes/unroll.h"
#include "codegen/passes/vectorize.h"
#include "dsl/block_programs.h"
#include "dsl/target_conditions.h"
#include "frontend/check/check.h"
#include "frontend/graph/requirements.h"
#include "frontend/loops/stopping_loops.h"
#include "frontend/range/extremes.h"
#include "frontend/range/range_checks.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "schedule/hidden_stages.h"
#include "schedule/plan.h"
#include "schedule/print.h"
#include "schedule/rewrite/rewrites.h"

namespace weft::driver {
namespace {

using namespace codegen;

/// Of loops inside one another: those over a tile's rows, its lanes and its taps, and one to spare.
constexpr int most_peeled_loops = 4;

/// One variant for each specialization, in the order in which they are tried, and one for the rest.
void plan_variants(BlockPrograms& programs, const schedule::Schedule& schedule,
                   const ir::Expr& condition, std::vector<Variant>& variants) {
  const auto& [program, check_element] = programs.of(schedule);
  for (const schedule::Specialization& special : schedule.specializations) {
    const ir::Expr narrower =
        both(condition, frontend::check_condition(program, special.condition));
    plan_variants(programs, special.schedule, narrower, variants);
  }
  // The order of a recurrence has to be valid only where the schedule is used.
  ir::Program assumed = program;
  assumed.requirements.push_back({condition->reads_memory ? ir::boolean(true) : condition});
  variants.push_back(
      {condition,
       schedule::plan(assumed, schedule::without_rewrites({schedule.chains}), check_element)});
}

/// What a lowered block may name without declaring it.
std::vector<ir::Argument> names_around(const ir::Program& program, const LoweredKernel& kernel) {
  std::vector<ir::Argument> names;
  for (const ir::Symbol& parameter : program.parameters) {
    names.push_back({parameter, program.tensor(parameter).role != ir::Role::Scalar});
  }
  for (const ir::SizeBinding& binding : program.sizes) {
    names.push_back({binding.size, false});
  }
  for (const ir::Allocate& prepared : kernel.prepared) {
    names.push_back({prepared.buffer, true});
  }
  if (kernel.arena) {
    names.push_back({kernel.arena, false});
  }
  return names;
}

ir::Block run_loop_passes(ir::Block block, ir::Facts facts, const ir::Program& program,
                          const LoweredKernel& kernel, const Options& options) {
  const auto after = [&](const char* pass, ir::Block result, ir::Form form = ir::Form::Scheduled) {
    result = simplify(std::move(result), facts);
    if (options.trace != nullptr && !result.empty()) {
      *options.trace << "# After " << pass << "\n" << to_string(result) << "\n";
    }
    if (options.verify) {
      verify(result, names_around(program, kernel), form, pass);
    }
    return result;
  };
  if (options.verify) {
    verify(block, names_around(program, kernel), ir::Form::Scheduled, "lowering");
  }
  block = keep_teams(use_matrix_unit(std::move(block), options.target));
  if (!options.always_parallel) {
    block = estimate_work(std::move(block));
  }
  for (int round = 0; round < most_peeled_loops && peel_edges(block); ++round) {
    block = after("peeling edges", std::move(block));
  }
  block = after("separating edge sizes", separate_edge_sizes(std::move(block)));
  block = after("separating full tiles", separate_full_tiles(std::move(block)));
  block = after("separating interiors", separate_interiors(std::move(block)));
  block = transpose_in_registers(vectorize(std::move(block), kernel.prepared, options.target));
  block = after("vectorizing", unroll(std::move(block)), ir::Form::Expanded);
  return join_contiguous_loops(carry_values(std::move(block), facts));
}

/// A complete schedule starts again from the whole program, just as it does when it is replayed.
Compilation lower_as(const ir::Program& checked, const ir::Program& whole,
                     const schedule::Schedule& schedule, const Options& options) {
  Compilation result;
  BlockPrograms::with(checked, whole, schedule, [&](BlockPrograms& programs) {
    std::vector<Variant> variants;
    plan_variants(programs, schedule, ir::boolean(true), variants);
    for (Variant& variant : variants) {
      if (options.target.gpu) {
        spread_hidden_stages(variant.pipeline);
      } else {
        vectorize_hidden_stages(variant.pipeline, options.target.vector_bytes);
      }
    }
    const ir::Program& program = programs.of(schedule).program;
    result = {program, schedule, lower(program, variants, options.target)};
    if (options.target.gpu) {
      // The device's limits may refuse a schedule too.
      result.kernel = cuda::lower_to_cuda(program, result.nest, *options.target.gpu, options.trace);
    }
    result.variants = std::make_shared<const std::vector<Variant>>(std::move(variants));
  });
  return result;
}

/// Adds the directives for loops and storage to a schedule that has no rewrites.
void schedule_loops(const autosched::Request& request, const schedule::Schedule& written,
                    const autosched::Verifier& verify) {
  const auto complete =
      request.target.gpu ? autosched::gpu::complete_schedule : autosched::complete_schedule;
  autosched::plan_sparse_stages(request, written, [&](const schedule::Schedule& so_far) {
    complete(request, so_far, verify);
  });
}

Compilation lower_checked(const ir::Program& checked, const ir::Program& guarded,
                          const schedule::Schedule& for_any_target, const Options& options) {
  const schedule::Schedule written = for_target(for_any_target, checked, options.target);
  const ir::Program whole = frontend::with_stopping_loops(frontend::with_simple_requirements(
      options.target.gpu ? guarded : frontend::with_screened_checks(guarded)));
  if (!options.automatic) {
    return lower_as(checked, whole, written, options);
  }
  const auto start = std::chrono::steady_clock::now();
  autosched::Choices choices(options.overrides);
  const schedule::ElementChecker no_elements;
  const autosched::Request likely = autosched::with_likely_data(
      {whole, options.target, no_elements, options.estimates, choices, options.statistics},
      written);
  std::vector<autosched::PlanRanking> rankings;
  const schedule::Schedule planned = autosched::plan_integer_products(
      likely, written, autosched::plan_queries(likely, written, rankings));

  Compilation result;
  const auto verify = [&](const schedule::Schedule& schedule) {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    result = lower_as(checked, whole, schedule, options);
    result.schedule_seconds = spent.count();
  };
  const auto complete = [&](const schedule::Schedule& schedule) {
    BlockPrograms::with(checked, whole, schedule, [&](BlockPrograms& programs) {
      const auto of_block = [&](const auto& block, const auto& loops, const auto& verify_loops) {
        const auto& [program, check_element] = programs.of(block);
        schedule_loops(
            {program, options.target, check_element, likely.estimates, choices, likely.statistics},
            loops, verify_loops);
      };
      complete_blocks(schedule, of_block, verify);
    });
  };
  try {
    complete(planned);
  } catch (const ir::Error&) {
    // A written directive may rest on a formula that the planner has changed.
    if (to_string(planned, "") == to_string(written, "") ||
        (options.verify && written.chains.empty() && written.specializations.empty())) {
      throw;
    }
    rankings.clear();
    complete(written);
  }
  result.choices = std::move(choices);
  result.rankings = std::move(rankings);
  return result;
}

Compilation compile_checked(const ir::Program& checked, const ir::Program& guarded,
                            const schedule::Schedule& written, const Options& options) {
  Compilation result = lower_checked(checked, guarded, written, options);
  const ir::Program& program = result.program;
  const LoweredKernel& nest = result.nest;
  if (!options.target.gpu) {
    result.kernel = {
        nest.prepared,
        run_loop_passes(nest.prepare, facts_for_prepare(program), program, nest, options),
        run_loop_passes(nest.run, facts_for_run(program), program, nest, options), nest.arena};
    result.kernel =
        without_unread_state(with_known_entries(std::move(result.kernel), program, options.target));
  }
  result.module = build_entry_points(program, result.kernel);
  if (options.verify) {
    verify(result.module, "building the entry points");
  }
  return result;
}

template <typename Step>
Compilation reporting_overflow(const ir::Program& program, const Step& step) {
  try {
    return step();
  } catch (const std::overflow_error& overflow) {
    throw ir::Error(program.location, overflow.what(),
                    "use smaller sizes, split factors and constants in subscripts");
  }
}

}  // namespace

Compilation compile(const ir::Program& program, const schedule::Schedule& schedule,
                    const Options& options) {
  return reporting_overflow(program, [&] {
    return compile_checked(program, frontend::add_range_checks(program), schedule, options);
  });
}

Compilation compile_guarded(const ir::Program& program, const ir::Program& guarded,
                            const schedule::Schedule& schedule, const Options& options) {
  return reporting_overflow(program,
                            [&] { return compile_checked(program, guarded, schedule, options); });
}

Compilation lower_only(const ir::Program& program, const ir::Program& guarded,
                       const schedule::Schedule& schedule, const Options& options) {
  return reporting_overflow(program,
                            [&] { return lower_checked(program, guarded, schedule, options); });
}

}  // namespace weft::driver
