#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

struct TotalTiling {
  int32_t first;
  int32_t weights[4];
};

ASCENDC_TPL_ARGS_DECL(Total, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32),
                      ASCENDC_TPL_UINT_DECL(count, ASCENDC_TPL_2_BW, ASCENDC_TPL_UI_RANGE, 1, 2, 4),
                      ASCENDC_TPL_BOOL_DECL(is_negated, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY),
                                     ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_INT32),
                                     ASCENDC_TPL_UINT_SEL(count, ASCENDC_TPL_UI_LIST, 2, 3),
                                     ASCENDC_TPL_BOOL_SEL(is_negated, 0, 1)));
