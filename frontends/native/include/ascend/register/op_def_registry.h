// tileproof's own header for the host side of an operator. It stands for most of the graph engine's.
#pragma once

#include <register/tilingdata_base.h>
#include <tileproof/host/driver.h>
#include <tileproof/host/standard.h>
