#include "codegen/lower/lower.h"

#include <algorithm>
#include <span>
#include <utility>

#include "codegen/lower/bundles.h"
#include "codegen/lower/pipeline_lowering.h"
#include "codegen/lower/reducer.h"
#include "codegen/lower/row_guards.h"
#include "codegen/sparse/device_assembly.h"
#include "codegen/sparse/iteration.h"
#include "codegen/sparse/runtime_calls.h"
#include "codegen/sparse/serialize.h"
#include "codegen/sparse/whole_blocks.h"
#include "ir/entry_count.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"
#include "schedule/gpu_loops.h"
#include "schedule/index_form.h"
#include "schedule/supports.h"

namespace weft::codegen {
namespace {

using namespace ir;

Expr in_index_form(const Program& program, const Expr& condition) {
  return simplify(schedule::IndexForm(program).value(substitute(condition, program.fixed)));
}

/// Whether some output has an element. A range check, or a sparse result, is work regardless.
Expr has_work(const schedule::Pipeline& pipeline) {
  if (std::ranges::count(pipeline.stages, schedule::StageKind::Check, &schedule::Stage::kind) > 0) {
    return boolean(true);
  }
  Expr any = boolean(schedule::has_sparse_tensors(pipeline));
  for (const Symbol& parameter : pipeline.program.parameters) {
    const Role role = pipeline.program.tensor(parameter).role;
    Expr has_elements = boolean(role == Role::Output || role == Role::InOut);
    for (const Interval& range : pipeline.domains.at(parameter)) {
      has_elements = both(has_elements, less(range.begin, range.end));
    }
    any = either(any, has_elements);
  }
  return any;
}

Block lower_sparse_loops(Block block, const Program& program, const Target& target, Facts& facts,
                         PrepareStep& prepare_step) {
  std::set<Symbol> inputs;
  for (const Symbol& parameter : program.parameters) {
    if (program.tensor(parameter).role == Role::Input) {
      inputs.insert(parameter);
    }
  }
  align_searches_with_blocks(block);
  block = iterate_over_entries(std::move(block), std::move(inputs), facts, target);
  if (target.gpu) {
    block = assemble_on_device(simplify(std::move(block), facts));
  }
  block = simplify(serialize_where_needed(std::move(block)), facts);
  return target.gpu ? block : bundle_rows(std::move(block), prepare_step);
}

Block lower_variants(std::span<const Variant> variants, const Target& target, Facts& facts,
                     PrepareStep& prepare_step) {
  const schedule::Pipeline& pipeline = variants.front().pipeline;
  schedule::require_gpu_if_used(pipeline, target);
  const auto count_entries = [](const Symbol& input) {
    return call(Scalar::I64, "weft_rt_count_entries", {address_of(input)});
  };
  Branch branch{with_entry_counts(in_index_form(pipeline.program, variants.front().condition),
                                  count_entries)};
  {
    const Facts::Scope scope(facts);
    facts.assume(branch.condition);
    branch.then_body = lower_pipeline(pipeline, target, facts, prepare_step);
  }
  if (variants.size() == 1) {
    return std::move(branch.then_body);
  }
  const Facts::Scope scope(facts);
  facts.assume(branch.condition, false);
  branch.else_body = lower_variants(variants.subspan(1), target, facts, prepare_step);
  Block block;
  block.push_back({std::move(branch)});
  return block;
}

}  // namespace

LoweredKernel lower(const Program& program, const std::vector<Variant>& variants,
                    const Target& target) {
  LoweredKernel kernel;
  PrepareStep prepare_step(program, kernel);
  Facts facts = facts_for_run(program);
  const Expr wanted = has_work(variants.front().pipeline);
  Block run;
  {
    const Facts::Scope scope(facts);
    facts.assume(wanted);
    run = guarded(wanted, lower_variants(variants, target, facts, prepare_step));
  }
  kernel.run = simplify(expand_reductions(std::move(run)), facts);
  if (drop_repeated_guards(kernel.run)) {
    kernel.run = simplify(std::move(kernel.run), facts);
  }

  if (std::ranges::any_of(variants,
                          [](const Variant& one) { return has_sparse_tensors(one.pipeline); })) {
    kernel.run = lower_sparse_loops(std::move(kernel.run), program, target, facts, prepare_step);
  }
  Facts prepare_facts = facts_for_prepare(program);
  kernel.prepare = simplify(std::move(kernel.prepare), prepare_facts);
  return kernel;
}

Facts facts_for_prepare(const Program& program) {
  Facts facts;
  for (const SizeBinding& binding : program.sizes) {
    facts.assume_non_negative(Polynomial(index_var(binding.size)));
  }
  return facts;
}

Facts facts_for_run(const Program& program) {
  Facts facts = facts_for_prepare(program);
  schedule::IndexForm form(program);
  for (const auto& [symbol, tensor] : program.tensors) {
    for (const Expr& extent : tensor.shape) {
      facts.assume_non_negative(Polynomial(form.index(substitute(extent, program.fixed))));
    }
  }
  for (const Requirement& requirement : program.requirements) {
    facts.assume(in_index_form(program, requirement.condition));
  }
  return facts;
}

}  // namespace weft::codegen
