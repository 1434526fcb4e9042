// The macros that operators log and check with. Only errors are kept.
#pragma once

#include <tileproof/host/errors.h>
#include <tileproof/host/printing.h>

#define OP_LOGD(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGW(...) ((void)0)
#define OP_LOGE(source, ...) ::tileproof::ascend::log_error(__VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE
#define OP_EVENT OP_LOGI
#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGI
#define D_OP_LOGW OP_LOGW
#define D_OP_LOGE OP_LOGE
#define OPS_LOG_D OP_LOGD
#define OPS_LOG_I OP_LOGI
#define OPS_LOG_W OP_LOGW
#define OPS_LOG_E OP_LOGE
#define OPS_REPORT_VECTOR_INNER_ERR OP_LOGE
#define OPS_REPORT_CUBE_INNER_ERR OP_LOGE
// Each comes with a line that has been logged.
#define REPORT_INNER_ERR_MSG(...) ((void)0)
#define REPORT_INNER_ERROR(...) ((void)0)

#define OP_CHECK_IF(condition, log, leave) \
  do {                                     \
    if (condition) {                       \
      log;                                 \
      leave;                               \
    }                                      \
  } while (0)
#define OPS_ERR_IF OP_CHECK_IF
#define OPS_CHECK OP_CHECK_IF
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
  OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)
#define OPS_LOG_E_IF_NULL(source, pointer, leave) \
  OP_CHECK_IF((pointer) == nullptr, OP_LOGE(source, "%s is null", #pointer), leave)

#define TILEPROOF_INVALID ::tileproof::ascend::log_invalid
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(source, ...) TILEPROOF_INVALID("config", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(source, ...) TILEPROOF_INVALID("type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(source, ...) TILEPROOF_INVALID("type", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(source, ...) TILEPROOF_INVALID("types", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(source, ...) TILEPROOF_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(source, ...) TILEPROOF_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(source, ...) TILEPROOF_INVALID("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(source, ...) TILEPROOF_INVALID("length", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(source, ...) TILEPROOF_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(source, ...) TILEPROOF_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(source, ...) TILEPROOF_INVALID("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(source, ...) TILEPROOF_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(source, ...) TILEPROOF_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(source, ...) TILEPROOF_INVALID("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(source, ...) TILEPROOF_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(source, ...) TILEPROOF_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(source, ...) TILEPROOF_INVALID("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_STRIDE(source, ...) TILEPROOF_INVALID("stride", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(source, ...) TILEPROOF_INVALID("count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM_WITH_REASON(source, ...) TILEPROOF_INVALID("count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(source, ...) TILEPROOF_INVALID("counts", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(source, ...) TILEPROOF_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(source, ...) TILEPROOF_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(source, ...) TILEPROOF_INVALID("values", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(source, ...) TILEPROOF_INVALID("attr", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(source, ...) TILEPROOF_INVALID("attr size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(source, ...) TILEPROOF_INVALID("input", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(source, ...) TILEPROOF_INVALID("input dtype", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(source, ...) TILEPROOF_INVALID("input shape", __VA_ARGS__)

#ifndef unlikely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

enum { DLOG_DEBUG, DLOG_INFO, DLOG_WARN, DLOG_ERROR };
#define CheckLogLevel(...) 0
#define AlogCheckDebugLevel CheckLogLevel
// Repositories make macros of their own from it.
#define OpLogSub(module, level, source, ...) ((level) == DLOG_ERROR ? OP_LOGE(source, __VA_ARGS__) : (void)0)
