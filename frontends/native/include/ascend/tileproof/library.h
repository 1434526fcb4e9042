// The vendor's library routines, each by its contract.
#pragma once

#include <tileproof/library/activations.h>
#include <tileproof/library/broadcast.h>
#include <tileproof/library/dequantise.h>
#include <tileproof/library/fills.h>
#include <tileproof/library/integers.h>
#include <tileproof/library/maths.h>
#include <tileproof/library/norms.h>
#include <tileproof/library/padding.h>
#include <tileproof/library/quantise.h>
#include <tileproof/library/reductions.h>
#include <tileproof/library/selection.h>
#include <tileproof/library/sequences.h>
#include <tileproof/library/softmax.h>
#include <tileproof/library/unmodelled.h>
