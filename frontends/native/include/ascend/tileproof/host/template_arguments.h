// The macros that declare the parameters of a template kernel. Only the host needs what they say.
#pragma once

#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
// Each stands for the type of an operand. `python/tileproof/_operator_host.py` reads them.
#define ASCENDC_TPL_INPUT(operand) (100000000 + (operand))
#define ASCENDC_TPL_OUTPUT(operand) (900000000 + (operand))

#ifdef __CCE_AICORE__

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)

#else

#include <tileproof/host/template_keys.h>
#include <tileproof/host/types.h>

#define TILEPROOF_PARAMETER(kind, name, bits, ...) \
  ::tileproof::ascend::Parameter { ::tileproof::ascend::Parameter::kind, name, bits, {__VA_ARGS__} }

#define ASCENDC_TPL_UINT_DECL(name, bits, form, ...) \
  ::tileproof::ascend::listed_parameter(#name, bits, form, {__VA_ARGS__})
#define ASCENDC_TPL_BOOL_DECL(name, ...) TILEPROOF_PARAMETER(number, #name, 1, __VA_ARGS__)
#define ASCENDC_TPL_DTYPE_DECL(name, ...) TILEPROOF_PARAMETER(number, #name, 8, __VA_ARGS__)
#define ASCENDC_TPL_FORMAT_DECL(name, ...) TILEPROOF_PARAMETER(number, #name, 8, __VA_ARGS__)
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) TILEPROOF_PARAMETER(type, #name, 8, __VA_ARGS__)
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) TILEPROOF_PARAMETER(shared_task_type, #name, 8, __VA_ARGS__)

#define ASCENDC_TPL_UINT_SEL(name, form, ...) ::tileproof::ascend::listed_parameter(#name, 0, form, {__VA_ARGS__})
#define ASCENDC_TPL_BOOL_SEL ASCENDC_TPL_BOOL_DECL
#define ASCENDC_TPL_DTYPE_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_SEL ASCENDC_TPL_FORMAT_DECL
#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_DATATYPE_DECL
#define ASCENDC_TPL_SHARED_KERNEL_TYPE_SEL ASCENDC_TPL_KERNEL_TYPE_DECL
#define ASCENDC_TPL_KERNEL_TYPE_SEL(type) TILEPROOF_PARAMETER(task_type, "", 0, type)
#define ASCENDC_TPL_TILING_STRUCT_SEL(Tiling, ...) TILEPROOF_PARAMETER(tiling, #Tiling, 0)
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) TILEPROOF_PARAMETER(number, "", 0)

#define ASCENDC_TPL_ARGS_DECL(Type, ...) \
  static ::tileproof::ascend::Template tileproof_template = {#Type, {__VA_ARGS__}, {}}
#define ASCENDC_TPL_ARGS_SEL(...) ::tileproof::ascend::Parameters { __VA_ARGS__ }
#define ASCENDC_TPL_SEL(...)                                                                                   \
  static const bool tileproof_is_selected = (tileproof_template.selections = {__VA_ARGS__},                    \
                                             ::tileproof::ascend::templates().push_back(&tileproof_template), true)

#define GET_TPL_TILING_KEY(...) ::tileproof::ascend::key_of(tileproof_template.parameters, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))

#endif
