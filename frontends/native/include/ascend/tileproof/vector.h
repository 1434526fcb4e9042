// The instructions of the vector unit.
#pragma once

#include <tileproof/casts.h>
#include <tileproof/elementwise.h>
