// The instructions of the vector unit.
#pragma once

#include <tileproof/elementwise.h>
#include <tileproof/vector/casts.h>
#include <tileproof/vector/comparisons.h>
#include <tileproof/vector/fusions.h>
#include <tileproof/vector/gathers.h>
#include <tileproof/vector/internals.h>
#include <tileproof/vector/intrinsics.h>
#include <tileproof/vector/moves.h>
#include <tileproof/vector/operators.h>
#include <tileproof/vector/reductions.h>
#include <tileproof/vector/sorts.h>
#include <tileproof/vector/transposes.h>
