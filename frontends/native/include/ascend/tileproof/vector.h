// The instructions of the vector unit.
#pragma once

#include <tileproof/elementwise.h>
