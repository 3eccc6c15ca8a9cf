// Why a stage of a sparse kernel is planned as it is, in a line for people.
#pragma once

#include <string>

#include "autosched/sparse/structure.h"

namespace weft::autosched {

std::string reason_for(const Model& model, const StagePlan& plan);

}  // namespace weft::autosched
