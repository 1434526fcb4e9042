// The small things of Ascend C that are no instructions.
#pragma once

#include <tileproof/utilities/constants.h>
#include <tileproof/utilities/debugging.h>
#include <tileproof/utilities/intrinsics.h>
#include <tileproof/utilities/scalars.h>
#include <tileproof/utilities/tensor_list.h>
#include <tileproof/utilities/traits.h>
#include <tileproof/utilities/unmodelled.h>
