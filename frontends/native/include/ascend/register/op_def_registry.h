// tileproof's own header for the host side of an operator. It stands for most of the graph engine's.
#pragma once

#include <register/tilingdata_base.h>

// An operator's kernel has macros with the names of the engine's types, and may want only its tiling from here.
#ifndef DT_FLOAT
#include <tileproof/host/driver.h>
#include <tileproof/host/standard.h>
#endif
