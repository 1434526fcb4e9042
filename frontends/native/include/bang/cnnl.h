// The types of Cambricon's closed library that kernels' headers name. None of its functions is modelled.
#pragma once

#include <cnrt.h>

typedef enum { CNNL_STATUS_SUCCESS, CNNL_STATUS_NOT_INITIALIZED, CNNL_STATUS_ALLOC_FAILED, CNNL_STATUS_BAD_PARAM,
               CNNL_STATUS_INTERNAL_ERROR, CNNL_STATUS_ARCH_MISMATCH, CNNL_STATUS_EXECUTION_FAILED,
               CNNL_STATUS_NOT_SUPPORTED } cnnlStatus_t;
typedef enum { CNNL_DTYPE_INVALID, CNNL_DTYPE_HALF, CNNL_DTYPE_FLOAT, CNNL_DTYPE_INT8, CNNL_DTYPE_INT16,
               CNNL_DTYPE_INT31, CNNL_DTYPE_INT32, CNNL_DTYPE_UINT8, CNNL_DTYPE_BOOL, CNNL_DTYPE_INT64,
               CNNL_DTYPE_UINT16, CNNL_DTYPE_UINT32, CNNL_DTYPE_UINT64, CNNL_DTYPE_DOUBLE,
               CNNL_DTYPE_COMPLEX_HALF, CNNL_DTYPE_COMPLEX_FLOAT, CNNL_DTYPE_BFLOAT16 } cnnlDataType_t;
typedef enum { CNNL_LAYOUT_NCHW, CNNL_LAYOUT_NHWC, CNNL_LAYOUT_HWCN, CNNL_LAYOUT_NDHWC, CNNL_LAYOUT_ARRAY,
               CNNL_LAYOUT_NCDHW, CNNL_LAYOUT_TNC, CNNL_LAYOUT_NTC, CNNL_LAYOUT_NC, CNNL_LAYOUT_NLC,
               CNNL_LAYOUT_NCL } cnnlTensorLayout_t;
typedef enum { CNNL_POINTER_MODE_HOST, CNNL_POINTER_MODE_DEVICE } cnnlPointerMode_t;
typedef enum { CNNL_OP_TENSOR_ADD, CNNL_OP_TENSOR_SUB, CNNL_OP_TENSOR_MUL } cnnlOpTensorDesc_t;
typedef struct cnnlContext *cnnlHandle_t;
typedef struct cnnlTensorStruct *cnnlTensorDescriptor_t;
typedef struct cnnlOpTensorStruct *cnnlOpTensorDescriptor_t;
typedef struct cnnlTransposeStruct *cnnlTransposeDescriptor_t;
typedef struct cnnlMatMulStruct *cnnlMatMulDescriptor_t;
typedef struct cnnlMatMulAlgoStruct *cnnlMatMulAlgo_t;
typedef struct cnnlMatMulHeuristicResult *cnnlMatMulHeuristicResult_t;
