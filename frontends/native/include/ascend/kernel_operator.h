// tileproof's own header for Ascend C on the 910B.
#pragma once

#include <tileproof/compiler.h>

#include <tileproof/collectives.h>
#include <tileproof/copies.h>
#include <tileproof/cube.h>
#include <tileproof/library.h>
#include <tileproof/matmul.h>
#include <tileproof/system.h>
#include <tileproof/utilities.h>
#include <tileproof/vector.h>
